//! Knowing a process again later, though its number may have gone to another.

use serde::{Deserialize, Serialize};
use sysinfo::{Pid, ProcessRefreshKind, ProcessStatus, ProcessesToUpdate, System, UpdateKind};

/// An agent starts each hook through one of these.
const SHELLS: [&str; 6] = ["sh", "dash", "bash", "zsh", "fish", "ksh"];

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct ProcessIdentity {
    pub pid: u32,
    /// Seconds since 1970. Setting the clock can shift it.
    started: u64,
    name: String,
}

fn look<T>(pid: u32, read: impl FnOnce(&sysinfo::Process) -> T) -> Option<T> {
    let mut system = System::new().ok()?;
    let pid = Pid::from_u32(pid);
    let kind = ProcessRefreshKind::nothing().without_tasks().with_cmd(UpdateKind::Always);
    system.refresh_processes_specifics(ProcessesToUpdate::Some(&[pid]), false, kind);
    system.process(pid).filter(|process| process.status() != ProcessStatus::Zombie).map(read)
}

impl ProcessIdentity {
    pub fn of(pid: u32) -> Option<Self> {
        look(pid, Self::new)
    }

    fn new(process: &sysinfo::Process) -> Self {
        Self {
            pid: process.pid().as_u32(),
            started: process.start_time(),
            name: process.name().to_string_lossy().into(),
        }
    }

    /// The agent that started this process, and its arguments.
    pub fn caller() -> Option<(Self, Vec<String>)> {
        let mut pid = std::os::unix::process::parent_id();
        loop {
            let (known, parent, arguments) = look(pid, |process| {
                (
                    Self::new(process),
                    process.parent(),
                    process.cmd().iter().map(|word| word.to_string_lossy().into_owned()).collect::<Vec<_>>(),
                )
            })?;
            match parent {
                Some(parent) if SHELLS.contains(&known.name.as_str()) => pid = parent.as_u32(),
                _ => return Some((known, arguments)),
            }
        }
    }

    /// When in doubt it is, since that keeps its worktree.
    pub fn is_alive(&self) -> bool {
        Self::of(self.pid).is_some_and(|now| now.name == self.name || self.began_with(&now))
    }

    /// Sure enough to send it a signal.
    pub fn is_surely_alive(&self) -> bool {
        Self::of(self.pid).is_some_and(|now| self.began_with(&now))
    }

    fn began_with(&self, other: &Self) -> bool {
        self.started.abs_diff(other.started) <= 2
    }
}

/// Returns the process, those that were noted and still live, those that have the mark in their environment, and
/// all below any of them. An agent gives each tool call a process group of its own.
pub fn family(pid: Option<u32>, mark: Option<&str>, noted: &[ProcessIdentity]) -> Vec<ProcessIdentity> {
    let Ok(mut system) = System::new() else { return Vec::new() };
    system.refresh_processes_specifics(
        ProcessesToUpdate::All,
        false,
        ProcessRefreshKind::nothing().without_tasks().with_environ(if mark.is_some() {
            UpdateKind::Always
        } else {
            UpdateKind::Never
        }),
    );
    let descends = |process: &&sysinfo::Process| {
        let lineage = std::iter::successors(Some(*process), |child| system.process(child.parent()?));
        lineage.take(64).any(|each| {
            Some(each.pid().as_u32()) == pid
                || mark.is_some_and(|mark| each.environ().iter().any(|variable| variable == mark))
                || noted.iter().any(|known| {
                    known.pid == each.pid().as_u32() && known.began_with(&ProcessIdentity::new(each))
                })
        })
    };
    system.processes().values().filter(descends).map(ProcessIdentity::new).collect()
}

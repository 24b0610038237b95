//! Which processes have their working directory where. Other users' are out of sight, unless Crewdeck
//! runs as root.

use std::path::{Path, PathBuf};
use std::process::Stdio;

use crewdeck_model::reclaim::Process;
use crewdeck_model::text::one_line;
use sysinfo::{Pid, ProcessRefreshKind, ProcessesToUpdate, System, UpdateKind};

use super::{LocalHost, blocking};
use crate::{HostError, Result};

/// How many of a worktree's processes are named.
const NAMED: usize = 20;

pub struct Processes(Vec<(PathBuf, Process)>);

impl Processes {
    pub fn inside(&self, folder: &Path) -> Vec<Process> {
        self.0
            .iter()
            .filter(|(directory, _)| directory.starts_with(folder))
            .map(|(_, process)| process.clone())
            .take(NAMED)
            .collect()
    }
}

impl LocalHost {
    /// A probe that sees nothing looks just like an idle machine, so it must first find a child that
    /// was put in a known place.
    pub(super) async fn processes(&self) -> Result<Processes> {
        let failed = |cause: &dyn std::fmt::Display| {
            HostError::Failed(format!("the processes on this machine cannot be seen ({cause})"))
        };
        let mut shell = self.env.command("sh");
        shell
            .args(["-c", "read line"])
            .current_dir("/")
            .stdin(Stdio::piped())
            .stdout(Stdio::null())
            .stderr(Stdio::null());
        let mut witness =
            shell.kill_on_drop(true).spawn().map_err(|error| failed(&format_args!("sh: {error}")))?;
        let mut seen = blocking(list).await.map_err(|error| failed(&error))?;
        let proven = seen
            .iter()
            .any(|(directory, process)| Some(process.pid) == witness.id() && directory == Path::new("/"));
        let _ = witness.kill().await;
        // An agent can work in another folder than its process stands in.
        seen.extend(self.agents_at_work().await?);
        proven.then_some(Processes(seen)).ok_or_else(|| failed(&"the probe missed a process of its own"))
    }
}

fn list() -> Result<Vec<(PathBuf, Process)>> {
    let mut system = System::new().map_err(|error| HostError::Failed(error.to_string()))?;
    system.refresh_processes_specifics(
        ProcessesToUpdate::All,
        true,
        ProcessRefreshKind::nothing().without_tasks().with_cwd(UpdateKind::Always),
    );
    let this = Pid::from_u32(std::process::id());
    // Crewdeck's own git calls, and their helpers, work in the folders that they look at.
    let is_own_git = |process: &sysinfo::Process| {
        let mut lineage =
            std::iter::successors(Some(process), |child| system.process(child.parent()?)).take(16);
        lineage.any(|each| each.name() == "git" && each.parent() == Some(this))
    };
    let others = system.processes().values().filter(|process| !is_own_git(process));
    let described = |process: &sysinfo::Process| Process {
        pid: process.pid().as_u32(),
        name: one_line(&process.name().to_string_lossy(), 60),
    };
    let mut seen: Vec<_> =
        others.filter_map(|process| Some((process.cwd()?.to_owned(), described(process)))).collect();
    seen.sort_by_key(|(_, process)| process.pid);
    Ok(seen)
}

/// This is right for other users' processes too.
pub fn is_gone(pid: i32) -> bool {
    rustix::process::Pid::from_raw(pid)
        .is_some_and(|pid| rustix::process::test_kill_process(pid) == Err(rustix::io::Errno::SRCH))
}

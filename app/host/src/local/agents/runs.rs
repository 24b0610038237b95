//! A run's process. It writes to files and has a process group of its own, so it outlives a crash or a
//! restart of Crewdeck, which then picks it up where it is.

use std::collections::HashSet;
use std::fs::{self, File};
use std::io;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use chrono::Utc;
use crewdeck_agents::cli;
use crewdeck_agents::profile::Profile;
use crewdeck_model::history::Agent;
use crewdeck_model::id::RunId;
use crewdeck_model::{Time, TimeDelta};
use crewdeck_system::files;
use parking_lot::{Mutex, MutexGuard};
use rustix::process::{Pid, Signal, kill_process, kill_process_group};
use serde::{Deserialize, Serialize};
use tokio::process::Command;

use super::process::ProcessIdentity;
use super::{command, outcome, process};
use crate::local::profile::root_of;
use crate::local::{LocalHost, blocking, is_plain};
use crate::{HostError, Result, RunEnd, RunOrder, RunStatus};

/// Stop finds what a run left in the background by this variable.
const RUN_VARIABLE: &str = "CREWDECK_RUN";
const DESCENDANTS: &str = "descendants";
const NOTE_EVERY: Duration = Duration::from_secs(1);
const TIME_TO_CLOSE: Duration = Duration::from_secs(8);
const TIME_TO_STOP: Duration = Duration::from_secs(3);

/// The runs that this process started, until it has written down how each ended.
#[derive(Clone, Default)]
pub struct Children(Arc<Mutex<HashSet<RunId>>>);

impl Children {
    fn all(&self) -> MutexGuard<'_, HashSet<RunId>> {
        self.0.lock()
    }
}

#[derive(Serialize, Deserialize)]
struct Started {
    agent: Agent,
    /// `None` when it ended at once.
    process: Option<ProcessIdentity>,
    /// The minutes that it may take, and when they are over.
    limit: Option<(u32, Time)>,
}

impl Started {
    fn read(folder: &Path) -> Option<Self> {
        serde_json::from_slice(&fs::read(folder.join("started")).ok()?).ok()
    }
}

impl LocalHost {
    pub(in crate::local) async fn start_run(&self, order: &RunOrder) -> Result<()> {
        let folder = self.folder("runs", order.run.as_str())?;
        if folder.join("started").exists() {
            return Ok(());
        }
        if self.children.all().len() >= self.terms.max_runs as usize {
            return Err(HostError::TooManyRuns { limit: self.terms.max_runs });
        }
        let (worktree, others) = self.find(&order.worktree).await?;
        let worktree = worktree.filter(|entry| !entry.is_gone());
        let worktree = worktree.ok_or(HostError::Refused("Its worktree is not on disk.".into()))?;
        if let Some(own_id) = &order.own_id
            && self.stays_live(order.agent, own_id).await?
        {
            return Err(HostError::Refused(
                "Its session is open in a terminal, but no hook has said so. \
                 Prompt it there; if that does not help, run `crewdeck doctor`."
                    .into(),
            ));
        }
        let profile = if command::runs_as_worker(order, &worktree) {
            self.profile_of(root_of(&worktree.common_dir, &others))?
        } else {
            Profile::default()
        };
        let mut command = self.agent_command(order, &worktree, &profile, &folder)?;
        command.env(RUN_VARIABLE, order.run.as_str());
        let launched = self.launch(command, order, profile.minutes, &folder);
        launched.map_err(|error| {
            HostError::Failed(format!("{} could not be started: {error}.", order.agent.name()))
        })
    }

    /// An agent's last hook fires a moment before it lets go of its session.
    async fn stays_live(&self, agent: Agent, own_id: &str) -> Result<bool> {
        let began = std::time::Instant::now();
        while self.is_live(agent, own_id).await? {
            if began.elapsed() > TIME_TO_CLOSE {
                return Ok(true);
            }
            tokio::time::sleep(Duration::from_millis(100)).await;
        }
        Ok(false)
    }

    /// Resuming a session that is open elsewhere would branch it unseen.
    async fn is_live(&self, agent: Agent, own_id: &str) -> Result<bool> {
        let is_alive = |pid| ProcessIdentity::of(pid).is_some();
        let is_open = is_plain(own_id)
            && cli(agent).home(&self.env).is_some_and(|home| cli(agent).is_open(&home, own_id, &is_alive));
        Ok(is_open || self.records().await?.iter().any(|record| record.own_id == own_id))
    }

    fn launch(
        &self,
        mut command: Command,
        order: &RunOrder,
        minutes: Option<u32>,
        folder: &Path,
    ) -> io::Result<()> {
        crewdeck_system::private::create_folder(folder)?;
        fs::write(folder.join("prompt"), &order.prompt)?;
        command.stdin(File::open(folder.join("prompt"))?).process_group(0);
        let mut child = command
            .stdout(File::create(folder.join("out"))?)
            .stderr(File::create(folder.join("err"))?)
            .spawn()?;
        let started = Started {
            agent: order.agent,
            process: child.id().and_then(ProcessIdentity::of),
            limit: minutes.map(|minutes| (minutes, Utc::now() + TimeDelta::minutes(minutes.into()))),
        };
        if let Err(error) = fs::write(folder.join("started"), serde_json::to_vec(&started)?) {
            // Nothing could ever stop it.
            child.id().and_then(as_pid).map(|group| kill_process_group(group, Signal::KILL));
            return Err(error);
        }
        let children = self.children.clone();
        let run = order.run.clone();
        let exit = folder.join("exit");
        children.all().insert(run.clone());
        tokio::spawn(async move {
            if let Ok(status) = child.wait().await {
                let _ = fs::write(exit, if status.success() { String::new() } else { status.to_string() });
            }
            children.all().remove(&run);
        });
        Ok(())
    }

    pub(in crate::local) async fn run_status(&self, run: &RunId) -> Result<RunStatus> {
        let folder = self.folder("runs", run.as_str())?;
        if let Some((minutes, _)) =
            Started::read(&folder).and_then(|started| started.limit).filter(|(_, end)| Utc::now() > *end)
            && !folder.join("exit").exists()
        {
            let _ = fs::write(folder.join(outcome::OUT_OF_TIME), minutes.to_string());
            self.stop_run(run).await?;
        }
        let is_child = self.children.all().contains(run);
        blocking(move || {
            let Some(Started { agent, process, .. }) = Started::read(&folder) else {
                let error = Some("Its machine has no record of it.".into());
                return Ok(RunStatus { own_id: None, end: Some(RunEnd { error, denied: Vec::new() }) });
            };
            let is_alive = is_child
                || !folder.join("exit").exists()
                    && process.as_ref().is_some_and(|process| process.is_alive());
            if let Some(process) = process.filter(|_| is_alive) {
                note_descendants(&folder, &process);
            }
            Ok(RunStatus {
                end: (!is_alive).then(|| outcome::end(agent, &folder)),
                own_id: outcome::session(agent, &folder),
            })
        })
        .await
    }

    pub(in crate::local) async fn stop_run(&self, run: &RunId) -> Result<()> {
        let folder = self.folder("runs", run.as_str())?;
        let is_child = self.children.all().contains(run);
        let mark = format!("{RUN_VARIABLE}={run}");
        blocking(move || {
            let leader = Started::read(&folder).and_then(|started| started.process);
            end_family(
                leader.filter(|leader| is_child || leader.is_surely_alive()).map(|leader| leader.pid),
                &mark,
                noted_descendants(&folder),
            );
            Ok(())
        })
        .await
    }

    pub(in crate::local) fn drop_run(&self, run: &RunId) -> Result<()> {
        fs::remove_dir_all(self.folder("runs", run.as_str())?)
            .map_err(|error| HostError::Failed(error.to_string()))
    }
}

fn noted_descendants(folder: &Path) -> Vec<ProcessIdentity> {
    fs::read(folder.join(DESCENDANTS))
        .ok()
        .and_then(|noted| serde_json::from_slice(&noted).ok())
        .unwrap_or_default()
}

/// An orphan has no parent to be found by, and macOS hides the environment of its own shells. So whatever is below
/// the run is noted while it lives.
fn note_descendants(folder: &Path, leader: &ProcessIdentity) {
    let file = folder.join(DESCENDANTS);
    if files::age(&file).is_none_or(|age| age >= NOTE_EVERY) {
        let family = process::family(Some(leader.pid), None, &noted_descendants(folder));
        let _ = serde_json::to_vec(&family).map(|noted| fs::write(file, noted));
    }
}

fn end_family(leader: Option<u32>, mark: &str, noted: Vec<ProcessIdentity>) {
    let family = process::family(leader, Some(mark), &noted);
    for signal in [Signal::TERM, Signal::KILL] {
        leader.and_then(as_pid).map(|group| kill_process_group(group, signal));
        for member in family.iter().filter(|member| member.is_surely_alive()) {
            as_pid(member.pid).map(|pid| kill_process(pid, signal));
        }
        let began = std::time::Instant::now();
        while began.elapsed() < TIME_TO_STOP && family.iter().any(ProcessIdentity::is_surely_alive) {
            std::thread::sleep(Duration::from_millis(20));
        }
    }
}

fn as_pid(id: u32) -> Option<Pid> {
    Pid::from_raw(id.try_into().ok()?)
}

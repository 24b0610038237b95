//! A run's process. It writes to files and has a process group of its own, so it outlives a crash or a
//! restart of Crewdeck, which then picks it up where it is.

use std::collections::HashSet;
use std::fs::{self, File};
use std::io::{self, ErrorKind};
use std::path::Path;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use crewdeck_model::history::Agent;
use crewdeck_model::id::RunId;
use rustix::process::{Pid, Signal, kill_process, kill_process_group};
use serde::{Deserialize, Serialize};
use tokio::process::Command;

use super::process::{self, Known};
use super::{outcome, signs};
use crate::host::local::git::REPOSITORY_VARIABLES;
use crate::host::local::{LocalHost, blocking, is_plain};
use crate::host::{RunEnd, RunOrder, RunStatus};
use crate::transcript::Folders;

/// By which Stop finds what a run left in the background.
const RUN_VARIABLE: &str = "CREWDECK_RUN";
const TIME_TO_STOP: Duration = Duration::from_secs(3);
/// Set when Crewdeck was itself started from Claude Code. A run must not pass for part of that session.
const SESSION_VARIABLES: [&str; 8] = [
    "CLAUDECODE",
    "CLAUDE_PID",
    "CLAUDE_CODE_ENTRYPOINT",
    "CLAUDE_CODE_SESSION_ID",
    "CLAUDE_CODE_CHILD_SESSION",
    "CLAUDE_CODE_SESSION_ATTENDED",
    "CLAUDE_CODE_MESSAGING_SOCKET",
    "CLAUDE_CODE_MESSAGING_TOKEN",
];

/// The runs that this process started, until it has written down how each ended.
#[derive(Clone, Default)]
pub struct Children(Arc<Mutex<HashSet<RunId>>>);

impl Children {
    fn all(&self) -> MutexGuard<'_, HashSet<RunId>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

#[derive(Serialize, Deserialize)]
struct Started {
    agent: Agent,
    /// `None` when it ended at once.
    process: Option<Known>,
}

impl Started {
    fn read(folder: &Path) -> Option<Self> {
        serde_json::from_slice(&fs::read(folder.join("started")).ok()?).ok()
    }
}

impl LocalHost {
    pub(in crate::host::local) async fn start_run(&self, order: &RunOrder) -> Result<(), String> {
        let folder = self.folder("runs", order.run.as_str())?;
        if folder.join("started").exists() {
            return Ok(());
        }
        if self.children.all().len() >= self.terms.max_runs as usize {
            return Err(format!("This machine allows {} runs at once.", self.terms.max_runs));
        }
        let worktree = self.find(&order.worktree).await?.0.filter(|entry| !entry.is_gone());
        let worktree = worktree.ok_or("Its worktree is not on disk.")?;
        if let Some(own_id) = &order.own_id
            && self.is_live(own_id).await?
        {
            return Err("Its session is open in a terminal, but no hook has said so. Prompt it there; if that does not help, run `crewdeck doctor`.".into());
        }
        let mut command = self.agent_command(order)?;
        command.current_dir(worktree.path()).env(RUN_VARIABLE, order.run.as_str());
        self.launch(command, order, &folder).map_err(|error| match error.kind() {
            ErrorKind::NotFound => {
                format!("There is no command {} on the PATH that Crewdeck has on {}.", order.agent, self.name)
            }
            _ => format!("{} could not be started: {error}.", order.agent.name()),
        })
    }

    /// Resuming a live session of Claude Code would branch it unseen.
    async fn is_live(&self, own_id: &str) -> Result<bool, String> {
        let folders = Folders::new(&self.env);
        let mut processes = signs::claude_processes(&folders).into_iter();
        Ok(processes.any(|status| status.session_id == own_id && Known::of(status.pid).is_some())
            || is_plain(own_id) && signs::is_open_in_codex(&folders, own_id)
            || self.records().await?.iter().any(|record| record.own_id == own_id))
    }

    /// No flag here touches permissions: the user's own settings decide what a run may do.
    fn agent_command(&self, order: &RunOrder) -> Result<Command, String> {
        let mut command = self.env.command(order.agent.as_str());
        SESSION_VARIABLES.iter().chain(&REPOSITORY_VARIABLES).for_each(|name| _ = command.env_remove(name));
        match (order.agent, order.own_id.as_deref().filter(|id| is_plain(id)), order.resumes) {
            (Agent::Claude, Some(id), true) => {
                command.args(["-p", "--output-format", "json", "--resume", id])
            }
            (Agent::Claude, Some(id), false) => {
                command.args(["-p", "--output-format", "json", "--session-id", id])
            }
            (Agent::Codex, Some(id), true) => command.args(["exec", "--json", "resume", id, "-"]),
            (Agent::Codex, None, false) => command.args(["exec", "--json", "-"]),
            _ => return Err("Its session has no id that can be resumed.".into()),
        };
        Ok(command)
    }

    fn launch(&self, mut command: Command, order: &RunOrder, folder: &Path) -> io::Result<()> {
        crate::private::create_folder(folder)?;
        fs::write(folder.join("prompt"), &order.prompt)?;
        command.stdin(File::open(folder.join("prompt"))?).process_group(0);
        let mut child = command
            .stdout(File::create(folder.join("out"))?)
            .stderr(File::create(folder.join("err"))?)
            .spawn()?;
        let started = Started { agent: order.agent, process: child.id().and_then(Known::of) };
        if let Err(error) = fs::write(folder.join("started"), serde_json::to_vec(&started)?) {
            // Nothing could ever stop it.
            child.id().and_then(as_pid).map(|group| kill_process_group(group, Signal::KILL));
            return Err(error);
        }
        let (children, run, exit) = (self.children.clone(), order.run.clone(), folder.join("exit"));
        children.all().insert(run.clone());
        tokio::spawn(async move {
            if let Ok(status) = child.wait().await {
                let _ = fs::write(exit, if status.success() { String::new() } else { status.to_string() });
            }
            children.all().remove(&run);
        });
        Ok(())
    }

    pub(in crate::host::local) async fn run_status(&self, run: &RunId) -> Result<RunStatus, String> {
        let (folder, is_child) = (self.folder("runs", run.as_str())?, self.children.all().contains(run));
        blocking(move || {
            let Some(Started { agent, process }) = Started::read(&folder) else {
                let error = Some("Its machine has no record of it.".into());
                return Ok(RunStatus { own_id: None, end: Some(RunEnd { error, denied: Vec::new() }) });
            };
            let is_alive = is_child
                || !folder.join("exit").exists() && process.is_some_and(|process| process.is_alive());
            Ok(RunStatus {
                end: (!is_alive).then(|| outcome::end(agent, &folder)),
                own_id: outcome::session(&folder),
            })
        })
        .await
    }

    pub(in crate::host::local) async fn stop_run(&self, run: &RunId) -> Result<(), String> {
        let (folder, is_child) = (self.folder("runs", run.as_str())?, self.children.all().contains(run));
        let mark = format!("{RUN_VARIABLE}={run}");
        blocking(move || {
            let leader = Started::read(&folder).and_then(|started| started.process);
            end_family(
                leader.filter(|leader| is_child || leader.is_surely_alive()).map(|leader| leader.pid),
                &mark,
            );
            Ok(())
        })
        .await
    }

    pub(in crate::host::local) fn drop_run(&self, run: &RunId) -> Result<(), String> {
        fs::remove_dir_all(self.folder("runs", run.as_str())?).map_err(|error| error.to_string())
    }
}

fn end_family(leader: Option<u32>, mark: &str) {
    let family = process::family(leader, mark);
    for signal in [Signal::TERM, Signal::KILL] {
        leader.and_then(as_pid).map(|group| kill_process_group(group, signal));
        for member in family.iter().filter(|member| member.is_surely_alive()) {
            as_pid(member.pid).map(|pid| kill_process(pid, signal));
        }
        let began = std::time::Instant::now();
        while began.elapsed() < TIME_TO_STOP && family.iter().any(Known::is_surely_alive) {
            std::thread::sleep(Duration::from_millis(20));
        }
    }
}

fn as_pid(id: u32) -> Option<Pid> {
    Pid::from_raw(id.try_into().ok()?)
}

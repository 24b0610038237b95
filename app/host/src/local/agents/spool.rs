//! The folder in which hooks leave each live session's state, one file each. It is the truth on its
//! machine, so a report that never reached the server costs nothing but a moment.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};
use std::time::Duration;

use crewdeck_agents::cli;
use crewdeck_model::agent::Activity;
use crewdeck_model::history::Agent;
use crewdeck_model::watch::digest::Route;
use crewdeck_system::files::{age, is_locked};
use crewdeck_system::{Environment, private};
use serde::{Deserialize, Serialize};

use super::process::ProcessIdentity;
use crate::local::is_plain;
use crate::{LiveAgent, Location, locate};

const LISTEN_EVERY: Duration = Duration::from_millis(250);
const LEFT_OVER_AFTER: Duration = Duration::from_secs(60);
/// The extensions of the files of a listener that is for one session.
const SESSION_EAR: &str = "session-ear";
const SESSION_BELL: &str = "session-bell";

pub struct Spool(PathBuf);

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct SessionRecord {
    pub agent: Agent,
    pub own_id: String,
    pub location: Location,
    pub transcript: Option<PathBuf>,
    pub activity: Activity,
    pub process: ProcessIdentity,
    /// Nobody sits at it, and it ends with its turn.
    pub(super) headless: bool,
    pub stamp: i64,
}

pub fn stamp() -> i64 {
    chrono::Utc::now().timestamp_micros()
}

impl Spool {
    pub fn new(data_dir: &Path) -> Self {
        Self(data_dir.join("agents"))
    }

    /// For a hook: notes what the agent that started this process is doing.
    pub fn note(
        &self,
        (agent, own_id): (Agent, &str),
        (cwd, transcript): (&Path, Option<&Path>),
        activity: Activity,
        env: &Environment,
    ) -> io::Result<SessionRecord> {
        let (process, arguments) =
            ProcessIdentity::caller().ok_or(io::Error::other("the agent's process is not to be seen"))?;
        let headless = cli(agent).is_headless(env, &arguments);
        let usual_transcript = || cli(agent).transcript_path(&cli(agent).home(env)?, own_id);
        let record = SessionRecord {
            agent,
            own_id: own_id.into(),
            location: locate(cwd).ok_or(io::Error::other("cwd is not a full path"))?,
            transcript: transcript.map(Path::to_owned).or_else(usual_transcript),
            // With nobody to ask, a permission is refused at once.
            activity: if headless && activity == Activity::Permission { Activity::Working } else { activity },
            process,
            headless,
            stamp: stamp(),
        };
        self.keep(&record).map(|()| record)
    }

    pub fn keep(&self, record: &SessionRecord) -> io::Result<()> {
        private::replace_file(&self.file(&record.own_id)?, &serde_json::to_vec(record)?)
    }

    pub fn activity(&self, own_id: &str) -> Option<Activity> {
        read(&self.file(own_id).ok()?).map(|record| record.activity)
    }

    pub fn remove(&self, own_id: &str) -> io::Result<()> {
        fs::remove_file(self.file(own_id)?)
    }

    /// Waits, in an agent's background hook, for a text to wake it with. Returns `None` when the agent
    /// has ended, has a listener already, or is headless and so would wait for this. Without `session`, it listens
    /// for whichever session the agent's process has open.
    pub fn listen(&self, env: &Environment, session: Option<&str>) -> io::Result<Option<String>> {
        let Some((process, arguments)) = ProcessIdentity::caller() else { return Ok(None) };
        let would_wait = |agent: &Agent| listens(*agent) && cli(*agent).is_headless(env, &arguments);
        let ear = match session {
            Some(own_id) => self.file(own_id)?.with_extension(SESSION_EAR),
            None if Agent::ALL.iter().any(would_wait) => return Ok(None),
            None => self.ear_of_process(&process),
        };
        private::create_folder(&self.0)?;
        let bell = bell_of(&ear);
        let ear = File::create(ear)?;
        // The host takes the lock for an instant whenever it looks for a listener.
        if !(0..5).any(|_| ear.try_lock().inspect_err(|_| std::thread::sleep(LISTEN_EVERY / 10)).is_ok()) {
            return Ok(None);
        }
        let _ = fs::remove_file(&bell);
        for round in 0u64.. {
            if let Ok(text) = fs::read_to_string(&bell) {
                return fs::remove_file(&bell).map(|()| Some(text));
            }
            if round % 20 == 0 && !process.is_alive() {
                break;
            }
            std::thread::sleep(LISTEN_EVERY);
        }
        Ok(None)
    }

    pub(super) fn ring(&self, record: &SessionRecord, text: &str) -> io::Result<()> {
        let ear = self.listening_ear(record).ok_or(io::Error::other("its background hook is not running"))?;
        private::replace_file(&bell_of(&ear), text.as_bytes())
    }

    /// Returns the file that the session's listener has locked, if it has one.
    fn listening_ear(&self, record: &SessionRecord) -> Option<PathBuf> {
        let of_session = self.file(&record.own_id).ok()?.with_extension(SESSION_EAR);
        [of_session, self.ear_of_process(&record.process)].into_iter().find(|ear| is_locked(ear))
    }

    /// Clears away the files of those that have ended.
    pub(super) fn living(&self) -> Vec<SessionRecord> {
        let mut living = Vec::new();
        for file in fs::read_dir(&self.0).into_iter().flatten().flatten().map(|entry| entry.path()) {
            let pid = || file.file_stem()?.to_str()?.parse().ok();
            let is_over = match file.extension().and_then(|extension| extension.to_str()) {
                Some("json") => read(&file)
                    .filter(|record| record.process.is_alive())
                    .map(|record| living.push(record))
                    .is_none(),
                Some("ear" | "bell") => pid().and_then(ProcessIdentity::of).is_none(),
                // A listener locks its file just after it has made it.
                Some(SESSION_EAR | SESSION_BELL) => age(&file) > Some(LEFT_OVER_AFTER) && !is_locked(&file),
                _ => false,
            };
            if is_over {
                let _ = fs::remove_file(file);
            }
        }
        living
    }

    pub fn describe(&self, record: &SessionRecord) -> LiveAgent {
        LiveAgent {
            agent: record.agent,
            own_id: record.own_id.clone(),
            location: record.location.clone(),
            activity: record.activity,
            reachable: !record.headless && (!listens(record.agent) || self.listening_ear(record).is_some()),
            stamp: record.stamp,
        }
    }

    fn file(&self, own_id: &str) -> io::Result<PathBuf> {
        is_plain(own_id)
            .then(|| self.0.join(format!("{own_id}.json")))
            .ok_or(io::Error::other("session_id is not an id"))
    }

    /// The file is named for the process, since a listener outlives `/clear`.
    fn ear_of_process(&self, process: &ProcessIdentity) -> PathBuf {
        self.0.join(format!("{}.ear", process.pid))
    }
}

/// Returns the file in which a listener finds its text.
fn bell_of(ear: &Path) -> PathBuf {
    ear.with_extension(if ear.extension().is_some_and(|kind| kind == SESSION_EAR) {
        SESSION_BELL
    } else {
        "bell"
    })
}

fn read(file: &Path) -> Option<SessionRecord> {
    serde_json::from_slice(&fs::read(file).ok()?).ok()
}

/// Says whether the agent is woken by a hook that waits in the background.
fn listens(agent: Agent) -> bool {
    cli(agent).capabilities().wake_route == Route::Listener
}

//! The agents' own folders, and the transcripts in them. Links are not followed out of them.

use std::collections::HashMap;
use std::fs::Metadata;
use std::io;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use crewdeck_model::Time;
use crewdeck_model::history::Agent;
use crewdeck_model::path::HostPath;
use crewdeck_system::{Environment, host_path};
use serde::{Deserialize, Serialize};
use walkdir::{DirEntry, WalkDir};

use crate::cli;
use crate::transcript::{SessionFacts, StoredSession};

#[derive(Debug, Clone)]
pub struct Folders {
    homes: Vec<(Agent, PathBuf)>,
    /// The files of the databases that are there.
    databases: Vec<(Agent, PathBuf)>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct SessionFile {
    pub agent: Agent,
    /// See [`crate::AgentCli::transcript_key`].
    pub key: String,
    pub path: HostPath,
    pub bytes: u64,
    pub modified_at: Time,
}

#[derive(Default)]
pub struct Listing {
    /// The newest is the first.
    pub files: Vec<SessionFile>,
    /// Each is a sentence that says why an agent's sessions are missing.
    pub problems: Vec<String>,
}

impl SessionFile {
    /// Returns the id that its agent has for the session.
    pub fn own_id(&self, facts: &SessionFacts) -> Option<String> {
        cli(self.agent).session_id(&self.key, facts)
    }
}

impl Folders {
    pub fn new(env: &Environment) -> Self {
        let home = |agent: &Agent| Some((*agent, cli(*agent).home(env)?));
        let database = |agent: &Agent| {
            let database = cli(*agent).database()?;
            let file = database.folder(env)?.canonicalize().ok()?.join(database.file_name());
            file.is_file().then_some((*agent, file))
        };
        Self {
            homes: Agent::ALL.iter().filter_map(home).collect(),
            databases: Agent::ALL.iter().filter_map(database).collect(),
        }
    }

    /// Returns the agent's own folder, which may not exist.
    pub fn home(&self, agent: Agent) -> Option<&Path> {
        self.homes.iter().find(|(owner, _)| *owner == agent).map(|(_, home)| home.as_path())
    }

    /// Returns the transcripts that were written or moved since then, or all of them.
    pub fn list(&self, since: Option<Time>) -> Listing {
        let mut listing = Listing::default();
        for (agent, root) in self.roots() {
            let entries = WalkDir::new(root).max_depth(cli(agent).transcript_format().depth);
            listing
                .files
                .extend(entries.into_iter().flatten().filter_map(|entry| in_file(agent, &entry, since)));
        }
        for (agent, file) in &self.databases {
            match in_database(*agent, file, since) {
                Ok(sessions) => listing.files.extend(sessions),
                Err(cause) => {
                    listing.problems.push(format!("{}'s sessions cannot be read: {cause}.", agent.name()))
                }
            }
        }
        listing.files.sort_by(|a, b| (b.modified_at, &b.path).cmp(&(a.modified_at, &a.path)));
        listing
    }

    /// Returns the path with its links resolved, if that is a file in one of the folders or a session in one of
    /// the databases.
    pub fn admit(&self, path: &Path) -> io::Result<PathBuf> {
        if path.file_name().is_some() && self.databases.iter().any(|(_, file)| path.parent() == Some(file)) {
            return Ok(path.to_owned());
        }
        let path = path.canonicalize()?;
        if !path.is_file() || !self.roots().iter().any(|(_, root)| path.starts_with(root)) {
            return Err(io::Error::other("it is not a file in an agent's own folder"));
        }
        Ok(path)
    }

    /// Returns the names that are kept outside the transcripts, by session id, if they have changed since then.
    pub fn names(&self, since: Option<Time>) -> HashMap<String, String> {
        self.homes.iter().flat_map(|(agent, home)| cli(*agent).session_names(home, since)).collect()
    }

    fn roots(&self) -> Vec<(Agent, PathBuf)> {
        let mut roots = Vec::new();
        for (agent, home) in &self.homes {
            for folder in cli(*agent).transcript_format().folders {
                if let Ok(root) = home.join(folder).canonicalize() {
                    roots.push((*agent, root));
                }
            }
        }
        roots
    }
}

fn in_file(agent: Agent, entry: &DirEntry, since: Option<Time>) -> Option<SessionFile> {
    let name = entry.file_name().to_string_lossy();
    let stem =
        name.trim_end_matches(".zst").strip_suffix(".jsonl").filter(|_| entry.file_type().is_file())?;
    let metadata = entry.metadata().ok().filter(|metadata| changed_since(metadata, since))?;
    Some(SessionFile {
        agent,
        key: cli(agent).transcript_key(entry.path(), stem)?,
        path: host_path(entry.path()),
        bytes: metadata.len(),
        modified_at: Time::from_timestamp(metadata.mtime(), metadata.mtime_nsec() as u32).unwrap_or_default(),
    })
}

fn in_database(agent: Agent, file: &Path, since: Option<Time>) -> io::Result<Vec<SessionFile>> {
    let Some(database) = cli(agent).database() else { return Ok(Vec::new()) };
    let as_file = |StoredSession { id, bytes, modified_at }| {
        let path = file.join(&id);
        let key = cli(agent).transcript_key(&path, &id)?;
        Some(SessionFile { agent, key, path: host_path(&path), bytes, modified_at })
    };
    Ok(database.sessions(file, since)?.into_iter().filter_map(as_file).collect())
}

/// Goes by the time of the file's inode, which a move or a copy sets too.
pub(crate) fn changed_since(file: &Metadata, since: Option<Time>) -> bool {
    since.is_none_or(|since| file.ctime() >= since.timestamp() - 1)
}

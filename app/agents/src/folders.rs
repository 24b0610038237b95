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
use walkdir::WalkDir;

use crate::cli;
use crate::transcript::SessionFacts;

#[derive(Debug, Clone)]
pub struct Folders(Vec<(Agent, PathBuf)>);

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct SessionFile {
    pub agent: Agent,
    /// See [`crate::AgentCli::transcript_key`].
    pub key: String,
    pub path: HostPath,
    pub bytes: u64,
    pub modified_at: Time,
}

impl SessionFile {
    /// Returns the id that its agent has for the session.
    pub fn own_id(&self, facts: &SessionFacts) -> Option<String> {
        cli(self.agent).session_id(&self.key, facts)
    }
}

impl Folders {
    pub fn new(env: &Environment) -> Self {
        Self(Agent::ALL.iter().filter_map(|agent| Some((*agent, cli(*agent).home(env)?))).collect())
    }

    /// Returns the agent's own folder, which may not exist.
    pub fn home(&self, agent: Agent) -> Option<&Path> {
        self.0.iter().find(|(owner, _)| *owner == agent).map(|(_, home)| home.as_path())
    }

    /// Returns the transcripts that were written or moved since then, or all of them, the newest first.
    pub fn list(&self, since: Option<Time>) -> Vec<SessionFile> {
        let mut files = Vec::new();
        for (agent, root) in self.roots() {
            for entry in WalkDir::new(root).max_depth(6).into_iter().flatten() {
                let name = entry.file_name().to_string_lossy();
                if let Some(stem) = name.trim_end_matches(".zst").strip_suffix(".jsonl")
                    && entry.file_type().is_file()
                    && let Ok(metadata) = entry.metadata()
                    && changed_since(&metadata, since)
                {
                    let modified_at = Time::from_timestamp(metadata.mtime(), metadata.mtime_nsec() as u32);
                    files.push(SessionFile {
                        agent,
                        key: cli(agent).transcript_key(entry.path(), stem),
                        path: host_path(entry.path()),
                        bytes: metadata.len(),
                        modified_at: modified_at.unwrap_or_default(),
                    });
                }
            }
        }
        files.sort_by(|a, b| (b.modified_at, &b.path).cmp(&(a.modified_at, &a.path)));
        files
    }

    /// Returns the path with its links resolved, if that is a file in one of the folders.
    pub fn admit(&self, path: &Path) -> io::Result<PathBuf> {
        let path = path.canonicalize()?;
        if !path.is_file() || !self.roots().iter().any(|(_, root)| path.starts_with(root)) {
            return Err(io::Error::other("it is not a file in an agent's own folder"));
        }
        Ok(path)
    }

    /// Returns the names that are kept outside the transcripts, by session id, if they have changed since then.
    pub fn names(&self, since: Option<Time>) -> HashMap<String, String> {
        self.0.iter().flat_map(|(agent, home)| cli(*agent).session_names(home, since)).collect()
    }

    fn roots(&self) -> Vec<(Agent, PathBuf)> {
        let mut roots = Vec::new();
        for (agent, home) in &self.0 {
            for folder in cli(*agent).transcript_format().folders {
                if let Ok(root) = home.join(folder).canonicalize() {
                    roots.push((*agent, root));
                }
            }
        }
        roots
    }
}

/// Goes by the time of the file's inode, which a move or a copy sets too.
pub(crate) fn changed_since(file: &Metadata, since: Option<Time>) -> bool {
    since.is_none_or(|since| file.ctime() >= since.timestamp() - 1)
}

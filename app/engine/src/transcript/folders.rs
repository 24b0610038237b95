//! The agents' own folders, and the transcripts in them. Links are not followed out of them.

use std::collections::HashMap;
use std::fs::Metadata;
use std::io;
use std::ops::ControlFlow;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use crewdeck_model::Time;
use crewdeck_model::history::Agent;
use crewdeck_model::limits::MESSAGE_ID_CHARS;
use crewdeck_model::path::HostPath;
use crewdeck_model::text::one_line;
use serde::{Deserialize, Serialize};
use walkdir::WalkDir;

use super::lines::Lines;
use super::reader::Facts;
use crate::Environment;
use crate::host::host_path;

#[derive(Debug, Clone)]
pub struct Folders {
    claude: Option<PathBuf>,
    codex: Option<PathBuf>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct SessionFile {
    pub agent: Agent,
    /// What it is known by. Codex's stays the same when the file is archived or compressed.
    pub key: String,
    pub path: HostPath,
    pub bytes: u64,
    pub modified_at: Time,
}

impl SessionFile {
    /// What its agent calls the session. Claude Code goes by the file's name.
    pub fn own_id(&self, facts: &Facts) -> Option<String> {
        match self.agent {
            Agent::Claude => self.key.rsplit('/').next().map(str::to_owned),
            Agent::Codex => facts.id.as_deref().map(|id| one_line(id, MESSAGE_ID_CHARS)),
        }
    }
}

impl Folders {
    pub fn new(env: &Environment) -> Self {
        let folder = |variable, name| env.path(variable).or_else(|| Some(env.path("HOME")?.join(name)));
        Self { claude: folder("CLAUDE_CONFIG_DIR", ".claude"), codex: folder("CODEX_HOME", ".codex") }
    }

    /// Where Claude Code keeps a file for each of its live processes.
    pub fn claude_processes(&self) -> Option<PathBuf> {
        Some(self.claude.as_ref()?.join("sessions"))
    }

    /// The agent's own folder, which may not exist.
    pub fn home(&self, agent: Agent) -> Option<&Path> {
        if agent == Agent::Claude { self.claude.as_deref() } else { self.codex.as_deref() }
    }

    fn roots(&self) -> impl Iterator<Item = (Agent, PathBuf)> {
        [
            (Agent::Claude, &self.claude, "projects"),
            (Agent::Codex, &self.codex, "sessions"),
            (Agent::Codex, &self.codex, "archived_sessions"),
        ]
        .into_iter()
        .filter_map(|(agent, home, name)| Some((agent, home.as_ref()?.join(name).canonicalize().ok()?)))
    }

    /// The transcripts that were written or moved since then, or all of them; the newest first.
    pub fn list(&self, since: Option<Time>) -> Vec<SessionFile> {
        let mut files = Vec::new();
        for (agent, root) in self.roots() {
            for entry in WalkDir::new(root).max_depth(6).into_iter().flatten() {
                let name = entry.file_name().to_string_lossy();
                if let Some(key) = name.trim_end_matches(".zst").strip_suffix(".jsonl")
                    && entry.file_type().is_file()
                    && let Ok(metadata) = entry.metadata()
                    && since.is_none_or(|since| changed_since(&metadata, since))
                {
                    let modified_at = Time::from_timestamp(metadata.mtime(), metadata.mtime_nsec() as u32);
                    files.push(SessionFile {
                        agent,
                        key: match agent {
                            Agent::Claude => host_path(&entry.path().with_extension("")).to_string(),
                            Agent::Codex => key.to_owned(),
                        },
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

    /// The path with its links resolved, if that is a file in one of the folders.
    pub fn admit(&self, path: &Path) -> io::Result<PathBuf> {
        let path = path.canonicalize()?;
        match path.is_file() && self.roots().any(|(_, root)| path.starts_with(root)) {
            true => Ok(path),
            false => Err(io::Error::other("it is not a file in an agent's own folder")),
        }
    }

    /// The names that people gave Codex's threads, by id, if that list has changed since then.
    pub fn names(&self, since: Option<Time>) -> HashMap<String, String> {
        #[derive(Deserialize)]
        struct Named {
            id: String,
            thread_name: String,
        }
        let mut names = HashMap::new();
        let is_news = |index: &PathBuf| {
            let metadata = index.symlink_metadata();
            metadata.is_ok_and(|file| file.is_file() && since.is_none_or(|since| changed_since(&file, since)))
        };
        if let Some(index) = self.codex.as_ref().map(|home| home.join("session_index.jsonl")).filter(is_news)
        {
            // An index that cannot be read names nothing.
            let _ = Lines::open(&index, 0).and_then(|lines| {
                lines.each(|line| {
                    let named = serde_json::from_slice::<Named>(line.trimmed().unwrap_or_default());
                    names.extend(named.map(|named| (named.id, named.thread_name)));
                    ControlFlow::Continue(())
                })
            });
        }
        names
    }
}

/// By the time of its inode, which a move or a copy sets too.
fn changed_since(file: &Metadata, since: Time) -> bool {
    file.ctime() >= since.timestamp() - 1
}

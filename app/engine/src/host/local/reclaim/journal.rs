//! One reclaim's record on its host: a private folder with `journal.json` and the saved files.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::PathBuf;

use crewdeck_model::id::DeedId;
use crewdeck_model::path::HostPath;
use serde::{Deserialize, Serialize};

use super::files;
use crate::host::Identity;
use crate::host::local::entry::Entry;
use crate::host::local::{host_path, local_path};

const FILE: &str = "journal.json";

/// Stored as JSON.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Journal {
    #[serde(skip)]
    pub folder: PathBuf,
    pub deed: DeedId,
    pub step: Step,
    pub identity: Identity,
    pub path: HostPath,
    pub head: Option<String>,
    pub branch: Option<String>,
    /// Set when the branch is to be deleted: its settings, as keys and values.
    pub deleted_branch: Option<Vec<(String, String)>>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Step {
    Begun,
    /// All that is needed to restore it is on disk.
    Saved,
    Removed,
    /// With the new worktree's identity, once it is whole.
    Restoring(Option<Identity>),
    Restored(Identity),
}

impl Journal {
    pub fn begin(folder: PathBuf, deed: &DeedId, entry: &Entry) -> Result<Self, String> {
        let mut journal = Self {
            folder,
            deed: deed.clone(),
            step: Step::Begun,
            identity: entry.identity(),
            path: host_path(entry.path()),
            head: entry.listed.head.clone(),
            branch: entry.listed.branch.clone(),
            deleted_branch: None,
        };
        journal.advance(Step::Begun)?;
        Ok(journal)
    }

    pub fn open(folder: PathBuf) -> Result<Option<Self>, String> {
        let unreadable = |error: &dyn std::fmt::Display| {
            format!("The journal in {} cannot be read: {error}.", folder.display())
        };
        let text = match fs::read(folder.join(FILE)) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(None),
            text => text.map_err(|error| unreadable(&error))?,
        };
        let journal: Self = serde_json::from_slice(&text).map_err(|error| unreadable(&error))?;
        Ok(Some(Self { folder, ..journal }))
    }

    /// The step counts only once it is on disk.
    pub fn advance(&mut self, step: Step) -> Result<(), String> {
        let next = Self { step, ..self.clone() };
        next.write().map_err(|error| {
            format!("The journal in {} cannot be written: {error}.", self.folder.display())
        })?;
        *self = next;
        Ok(())
    }

    fn write(&self) -> io::Result<()> {
        crate::private::create_folder(&self.folder)?;
        let draft = self.folder.join("journal.draft");
        let mut file = files::create_private(&draft)?;
        file.write_all(&serde_json::to_vec_pretty(self)?)?;
        file.sync_all()?;
        fs::rename(draft, self.folder.join(FILE))?;
        self.folder.ancestors().take(2).try_for_each(|folder| File::open(folder)?.sync_all())
    }

    pub fn discard(&self) -> Result<(), String> {
        files::delete(&self.folder)
    }

    pub fn repo(&self) -> PathBuf {
        local_path(&self.identity.common_dir)
    }

    /// Where git's admin directory for the worktree waits, out of git's sight, with its reflog and settings.
    pub fn old_entry(&self) -> PathBuf {
        self.repo().join(format!("crewdeck-{}", self.deed))
    }

    /// Beside the worktree, so that moving it there is one rename, and a relative `.git` link holds.
    pub fn aside(&self) -> PathBuf {
        local_path(&self.path).with_file_name(format!(".crewdeck-{}", self.deed))
    }
}

//! One reclaim's record on its host. It holds all that a restore needs, so that no store is.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::PathBuf;

use crewdeck_model::Time;
use crewdeck_model::id::OperationId;
use crewdeck_model::path::HostPath;
use crewdeck_model::reclaim::Aside;
use crewdeck_system::{host_path, local_path};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::files;
use crate::local::entry::Entry;
use crate::{HostError, Identity, ReclaimOrder, Result};

pub const FILE: &str = "journal.json";
pub const FORMAT: u32 = 2;

/// Stored as JSON.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Journal {
    #[serde(skip)]
    pub folder: PathBuf,
    pub format: u32,
    #[serde(rename = "deed")]
    pub operation: OperationId,
    pub step: Step,
    /// This time is by the server's clock.
    pub at: Time,
    pub identity: Identity,
    pub path: HostPath,
    pub head: Option<String>,
    pub branch: Option<String>,
    /// Set when the branch is to be deleted: its settings, as keys and values.
    pub deleted_branch: Option<Vec<(String, String)>>,
    /// The mode of the worktree's folder, which has to be writable to be moved.
    pub mode: Option<u32>,
    /// `None` for a worktree that had lost its folder, and was only forgotten.
    pub aside: Option<Aside>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Step {
    /// After a crash, it is moved back.
    Begun,
    SetAside,
    /// It is being moved back, to get this admin directory.
    Restoring(HostPath),
    Restored(Identity),
}

impl Journal {
    pub fn new(folder: PathBuf, order: &ReclaimOrder, entry: &Entry) -> Self {
        Self {
            folder,
            format: FORMAT,
            operation: order.operation.clone(),
            step: Step::Begun,
            at: order.at,
            identity: entry.identity(),
            path: host_path(entry.path()),
            head: entry.listed.head.clone(),
            branch: entry.listed.branch.clone(),
            deleted_branch: None,
            mode: None,
            aside: None,
        }
    }

    /// A change counts only once it is on disk.
    pub fn update(&mut self, change: impl FnOnce(&mut Self)) -> Result<()> {
        let mut next = self.clone();
        change(&mut next);
        next.write(FILE, &next)?;
        *self = next;
        Ok(())
    }

    pub fn advance(&mut self, step: Step) -> Result<()> {
        self.update(|journal| journal.step = step)
    }

    /// Replaces a file in the journal's folder, and waits until that would outlast a power cut.
    pub fn write(&self, name: &str, content: &impl Serialize) -> Result<()> {
        let write = || -> io::Result<()> {
            crewdeck_system::private::create_folder(&self.folder)?;
            let draft = self.folder.join("journal.draft");
            let mut file = files::create_private(&draft)?;
            file.write_all(&serde_json::to_vec_pretty(content)?)?;
            file.sync_all()?;
            fs::rename(draft, self.folder.join(name))?;
            self.folder.ancestors().take(2).try_for_each(|folder| File::open(folder)?.sync_all())
        };
        write().map_err(|error| {
            HostError::Failed(format!("The journal in {} cannot be written: {error}.", self.folder.display()))
        })
    }

    pub fn repo(&self) -> PathBuf {
        local_path(&self.identity.common_dir)
    }

    /// Returns where git's admin directory for the worktree waits, with its index, reflog and settings.
    /// git does not list or prune it there, but its `../..` still leads to the repository.
    pub fn entry(&self) -> PathBuf {
        self.repo().join("crewdeck").join(self.operation.as_str())
    }

    /// Returns the folder that the worktree's files wait in.
    pub fn files(&self) -> Option<PathBuf> {
        let recorded = local_path(&self.aside.as_ref()?.place);
        // The data folder may have been moved since.
        let is_in_data_folder =
            recorded.parent().is_some_and(|place| place.ends_with(self.operation.as_str()));
        Some(if is_in_data_folder { self.folder.join("files") } else { recorded })
    }
}

/// Returns `None` when there is no such file.
pub fn read<T: DeserializeOwned>(file: &std::path::Path) -> Result<Option<T>> {
    let unreadable = |error: &dyn std::fmt::Display| {
        HostError::Failed(format!("{} cannot be read: {error}.", file.display()))
    };
    match fs::read(file) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
        text => serde_json::from_slice(&text.map_err(|error| unreadable(&error))?)
            .map(Some)
            .map_err(|error| unreadable(&error)),
    }
}

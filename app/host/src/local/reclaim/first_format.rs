//! Reclaims in the first format. Those copied the ignored files to `files`, listed every mode in
//! `modes.json`, kept git's entry as `crewdeck-ID` in the git directory, and deleted the rest.

use std::fs;
use std::path::{Path, PathBuf};

use crewdeck_model::id::OperationId;
use crewdeck_model::path::HostPath;
use crewdeck_model::reclaim::Aside;
use crewdeck_system::{host_path, local_path};
use serde::Deserialize;

use super::files::exists;
use super::journal::{Journal, Step};
use super::{files, journal};
use crate::local::LocalHost;
use crate::{HostError, Identity, Result};

const MODES: &str = "modes.json";

#[derive(Deserialize)]
struct FirstJournal {
    #[serde(rename = "deed")]
    operation: OperationId,
    step: FirstStep,
    identity: Identity,
    path: HostPath,
    head: Option<String>,
    branch: Option<String>,
    deleted_branch: Option<Vec<(String, String)>>,
}

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
enum FirstStep {
    Begun,
    Saved,
    Removed,
    /// With the new worktree's identity, once that was whole.
    Restoring(Option<Identity>),
    Restored(Identity),
}

/// Each path with its mode, and whether it is a folder. The root comes first.
type Modes = Vec<(HostPath, u32, bool)>;

pub fn old_entry(journal: &Journal) -> PathBuf {
    journal.repo().join(format!("crewdeck-{}", journal.operation))
}

impl LocalHost {
    /// Settles whatever was cut off, and rewrites the journal as that of a worktree that has been freed.
    pub(super) async fn upgrade(&self, folder: &Path, first: serde_json::Value) -> Result<Journal> {
        let failed = |error: &dyn std::fmt::Display| {
            HostError::Failed(format!("The journal in {} cannot be read: {error}.", folder.display()))
        };
        let FirstJournal { operation, step, identity, path, head, branch, deleted_branch } =
            serde_json::from_value(first).map_err(|error| failed(&error))?;
        let written = folder
            .join(journal::FILE)
            .metadata()
            .and_then(|file| file.modified())
            .map_err(|error| failed(&error))?;
        let renamed = local_path(&path).with_file_name(format!(".crewdeck-{operation}"));
        let mut journal = Journal {
            folder: folder.to_owned(),
            format: journal::FORMAT,
            step: Step::SetAside,
            at: written.into(),
            mode: None,
            aside: None,
            operation,
            identity,
            path,
            head,
            branch,
            deleted_branch,
        };
        let step = match step {
            FirstStep::Begun => {
                fs::rename(&renamed, local_path(&journal.path)).or_else(files::unless_absent).map_err(
                    |error| {
                        HostError::Failed(format!(
                            "The worktree is whole in {}, but cannot be moved back to {}: {error}.",
                            renamed.display(),
                            journal.path
                        ))
                    },
                )?;
                Step::Begun
            }
            FirstStep::Saved | FirstStep::Removed => {
                if !exists(&old_entry(&journal))
                    && let Some(entry) = self.find(&journal.identity).await.ok().and_then(|found| found.0)
                {
                    fs::rename(entry.admin_dir, old_entry(&journal)).map_err(|error| failed(&error))?;
                }
                files::delete(&renamed)?;
                Step::SetAside
            }
            FirstStep::Restoring(made) => {
                self.drop_draft(&journal, &renamed.with_added_extension("restoring"), made).await?
            }
            FirstStep::Restored(identity) => Step::Restored(identity),
        };
        if let (Step::SetAside, Some(modes)) = (&step, journal::read::<Modes>(&folder.join(MODES))?) {
            let root = folder.join("files");
            crewdeck_system::private::create_folder(&root).map_err(|error| failed(&error))?;
            journal.mode = modes.first().map(|(_, mode, _)| *mode);
            journal.aside =
                Some(Aside { place: host_path(&root), bytes: files::bytes_in(&root), ..Aside::default() });
        }
        journal.advance(step)?;
        Ok(journal)
    }

    /// A restore built a new worktree in `workshop`. If that has not reached its path, nobody has seen it.
    async fn drop_draft(&self, journal: &Journal, workshop: &Path, made: Option<Identity>) -> Result<Step> {
        let (drafts, others): (Vec<_>, Vec<_>) = self
            .entries(&journal.repo())
            .await?
            .into_iter()
            .partition(|entry| entry.path().starts_with(workshop));
        drafts.iter().try_for_each(|draft| files::delete(&draft.admin_dir))?;
        files::delete(workshop)?;
        let in_place = made.filter(|made| others.iter().any(|entry| entry.identity() == *made));
        Ok(in_place.map_or(Step::SetAside, Step::Restored))
    }

    /// Has git check out the tracked files that were not saved. It does nothing for a later format.
    pub(super) async fn check_out_first_format(&self, journal: &Journal, root: &Path) -> Result<()> {
        let Some(modes) = journal::read::<Modes>(&journal.folder.join(MODES))? else { return Ok(()) };
        let prepare = || -> std::io::Result<()> {
            fs::create_dir_all(journal.repo().join("crewdeck"))?;
            fs::rename(old_entry(journal), journal.entry()).or_else(files::unless_absent)?;
            let mut folders = modes
                .iter()
                .filter(|(.., is_folder)| *is_folder)
                .map(|(path, ..)| root.join(local_path(path)));
            folders.try_for_each(|folder| {
                fs::create_dir_all(&folder).and_then(|()| files::make_writable(&folder))
            })
        };
        prepare().map_err(|error| HostError::Failed(error.to_string()))?;
        let git = |args: &[&str]| self.git.between(&journal.entry(), root, args).slow();
        let missing = git(&["ls-files", "--deleted", "-z"]).stdout().await?;
        git(&["checkout-index", "--index", "-z", "--stdin"]).input(missing).stdout().await?;
        // Children go first, while their folders are still writable.
        let mut inside = modes.iter().skip(1).rev();
        inside
            .try_for_each(|(path, mode, _)| files::set_mode(&root.join(local_path(path)), *mode))
            .map_err(|error| HostError::Failed(error.to_string()))
    }
}

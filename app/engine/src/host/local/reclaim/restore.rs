//! Undoing a reclaim. The worktree is built out of sight and moved into place whole.

use std::ffi::OsStr;
use std::fs;
use std::path::PathBuf;

use crewdeck_model::id::DeedId;

use super::files;
use super::journal::{Journal, Step};
use crate::host::local::entry::Entry;
use crate::host::local::{LocalHost, blocking, local_path};
use crate::host::{Identity, Standing};

impl LocalHost {
    pub(in crate::host::local) async fn restore(&self, deed: &DeedId) -> Result<Standing, String> {
        let mut journal = Journal::open(self.folder_of(deed)?)?
            .ok_or("What was saved of it is gone from the data folder, so it cannot be restored.")?;
        if let Standing::Restored(identity) = self.settle(&mut journal).await? {
            return Ok(Standing::Restored(identity));
        }
        if !journal.repo().is_dir() {
            return Err(format!(
                "Its repository is no longer at {}. Put it back, and restore again.",
                journal.identity.common_dir
            ));
        }
        let path = local_path(&journal.path);
        // An empty folder is all that a tool leaves when it recreates a path that it knew.
        if fs::remove_dir(&path).is_err() && path.symlink_metadata().is_ok() {
            return Err(format!(
                "Something else is at {} now. Move it away, and restore again.",
                journal.path
            ));
        }
        journal.advance(Step::Restoring(None))?;
        let rebuilt = self
            .rebuild(&mut journal)
            .await
            .map_err(|cause| format!("It could not be restored: {cause}. What was saved is still there."));
        let standing = self.settle(&mut journal).await;
        rebuilt.and(standing)
    }

    async fn rebuild(&self, journal: &mut Journal) -> Result<(), String> {
        let (repo, draft, path) = (journal.repo(), draft_path(journal), local_path(&journal.path));
        let head = journal.head.clone().ok_or("it had no commit")?;
        let add = ["worktree", "add", "--quiet", "--detach", "--no-checkout", "--"].map(OsStr::new);
        self.git.at(&repo, add.into_iter().chain([draft.as_os_str(), head.as_ref()])).stdout().await?;
        let entries = self.entries(&repo).await?;
        let entry =
            entries.iter().find(|entry| entry.path() == draft).ok_or("git does not list the new worktree")?;
        files::carry_over(
            &["config.worktree", "info/sparse-checkout"],
            &journal.old_entry(),
            &entry.admin_dir,
        )?;
        self.git
            .at(&draft, ["read-tree", "--reset", "-u", "--no-recurse-submodules", "HEAD"])
            .slow()
            .stdout()
            .await?;
        if let Some(branch) = self.branch_to_restore(journal, &entries).await? {
            self.git.at(&draft, ["symbolic-ref", "HEAD", &branch]).stdout().await?;
        }
        let (folder, into) = (journal.folder.clone(), draft.clone());
        let root_mode =
            blocking(move || files::put_back(&folder, &into).map_err(|error| error.to_string())).await?;
        // Until git has read a converted file again, its new size makes it look modified.
        self.git.at(&draft, ["add", "--update"]).slow().stdout().await?;
        files::carry_over(&["logs/HEAD"], &journal.old_entry(), &entry.admin_dir)?;

        journal.advance(Step::Restoring(Some(entry.identity())))?;
        // git would move it into a folder that has appeared there.
        if path.symlink_metadata().is_ok() {
            return Err("something else has taken its path".into());
        }
        self.git
            .at(&repo, ["worktree".as_ref(), "move".as_ref(), draft.as_os_str(), path.as_os_str()])
            .stdout()
            .await?;
        root_mode.map_or(Ok(()), |mode| fs::set_permissions(&path, mode).map_err(|error| error.to_string()))
    }

    /// A worktree that reached its place is restored. Any other was never in anyone's sight, and goes.
    pub(super) async fn settle_restore(
        &self,
        journal: &mut Journal,
        made: Option<Identity>,
    ) -> Result<Standing, String> {
        let draft = draft_path(journal);
        let entries = self.entries(&journal.repo()).await?;
        let in_place = made
            .filter(|made| entries.iter().any(|entry| entry.identity() == *made && entry.path() != draft));
        let unfinished: Vec<Entry> = entries.into_iter().filter(|entry| entry.path() == draft).collect();
        let (folder, workshop, is_restored) = (
            journal.folder.clone(),
            draft.parent().map(PathBuf::from).unwrap_or_default(),
            in_place.is_some(),
        );
        blocking(move || {
            unfinished.iter().try_for_each(|entry| files::delete(&entry.admin_dir))?;
            files::delete(&workshop)?;
            if is_restored { files::drop_saved(&folder) } else { Ok(()) }
        })
        .await?;
        journal.advance(in_place.clone().map_or(Step::Removed, Step::Restored))?;
        Ok(in_place.map_or(Standing::Reclaimed, Standing::Restored))
    }
}

/// Under its own name, which git gives to its admin directory too.
fn draft_path(journal: &Journal) -> PathBuf {
    let path = local_path(&journal.path);
    journal.aside().with_added_extension("restoring").join(path.file_name().unwrap_or("worktree".as_ref()))
}

//! Undoing a reclaim. What was freed is written back out of sight, and the worktree then moves back whole.

use std::path::Path;

use crewdeck_model::id::OperationId;
use crewdeck_system::{host_path, local_path};

use super::journal::{Journal, Step};
use super::{GONE, files, journal, tracked};
use crate::local::LocalHost;
use crate::{HostError, Identity, ReclaimState, Result};

impl LocalHost {
    pub(in crate::local) async fn restore(&self, operation: &OperationId) -> Result<ReclaimState> {
        let mut journal = self.journal(operation).await?.ok_or(HostError::Refused(GONE.into()))?;
        if let Step::Restored(identity) = journal.step {
            return Ok(ReclaimState::Restored(identity));
        }
        let root = journal.files().filter(|root| root.is_dir()).ok_or(HostError::Refused(GONE.into()))?;
        if !journal.repo().is_dir() {
            return Err(HostError::Refused(format!(
                "Its repository is no longer at {}. Put it back, and restore again. Its files are in {}.",
                journal.identity.common_dir,
                root.display()
            )));
        }
        if journal.is_path_taken() {
            return Err(HostError::Refused(format!(
                "Something else is at {} now. Move it away, and restore again.",
                journal.path
            )));
        }
        let failed = |cause: String| {
            HostError::Failed(format!(
                "It could not be restored: {}. Its files are still in {}.",
                cause.trim_end_matches('.'),
                root.display()
            ))
        };
        self.make_whole(&journal, &root).await.map_err(|error| failed(error.to_string()))?;
        let admin_dir = journal.free_admin_dir();
        journal.advance(Step::Restoring(host_path(&admin_dir)))?;
        let moved = journal.move_back(&admin_dir).map_err(|error| failed(error.to_string()));
        let state = self.settle_restore(&mut journal, &admin_dir);
        moved.and(state)
    }

    async fn make_whole(&self, journal: &Journal, root: &Path) -> Result<()> {
        self.check_out_first_format(journal, root).await?;
        if !journal.entry().is_dir() {
            return Err(HostError::Refused(format!(
                "git's entry for it is no longer in {}",
                journal.entry().display()
            )));
        }
        let git = |args: &[&str]| self.git.between(&journal.entry(), root, args);
        if let Some(tracked) = journal::read(&journal.folder.join(tracked::FILE))? {
            self.write_back(journal, root, &tracked)
                .await
                .map_err(|error| HostError::Failed(error.to_string()))?;
            // This only spares each later `git status` from reading every file.
            let _ = git(&["update-index", "-q", "--refresh"]).slow().stdout().await;
        }
        let others = self.entries(&journal.repo()).await?;
        match (self.branch_to_restore(journal, &others).await?, &journal.head) {
            (Some(branch), _) => git(&["symbolic-ref", "HEAD", &branch]).stdout().await.map(drop),
            (None, Some(head)) => git(&["update-ref", "--no-deref", "HEAD", head]).stdout().await.map(drop),
            (None, None) => Ok(()),
        }
        .map_err(HostError::Git)
    }

    /// A worktree whose files have reached their path is restored. Any other stays set aside.
    pub(super) fn settle_restore(&self, journal: &mut Journal, admin_dir: &Path) -> Result<ReclaimState> {
        if journal.files().is_some_and(|root| files::exists(&root)) {
            return journal.advance(Step::SetAside).map(|()| ReclaimState::Reclaimed);
        }
        // A worktree that was made since the crash may have taken the name.
        let is_taken = files::exists(&journal.entry()) && files::exists(admin_dir);
        let admin_dir = &if is_taken { journal.free_admin_dir() } else { admin_dir.to_owned() };
        journal.advance(Step::Restoring(host_path(admin_dir)))?;
        journal.move_back(admin_dir).map_err(|error| {
            HostError::Failed(format!(
                "Its files are back in {}, but git's entry for them is not: {error}.",
                local_path(&journal.path).display()
            ))
        })?;
        let identity = Identity { admin_dir: host_path(admin_dir), ..journal.identity.clone() };
        journal.advance(Step::Restored(identity.clone()))?;
        journal.delete_place()?;
        Ok(ReclaimState::Restored(identity))
    }
}

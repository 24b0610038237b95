//! Making a thread on a worktree that no scan may have seen yet.

use crewdeck_host::{AddedWorktree, Host, NewWorktree};
use crewdeck_model::id::{PersonId, ThreadId, WorktreeId};
use crewdeck_model::limits::PATH_BYTES;
use crewdeck_model::path::HostPath;
use crewdeck_model::text::quoted;

use crate::steps::threads::{NewThread, checked_title};
use crate::store::tables;
use crate::worker::HostWorker;
use crate::{Error, Result, steps};

impl HostWorker {
    /// A worktree that was made since the last pass is found by a scan of its own.
    pub(crate) async fn create_thread(&self, by: &PersonId, new: NewThread) -> Result<ThreadId> {
        // Held so that a pass cannot give the worktree a second thread.
        let scanning = self.lock_scans().await;
        checked_title(&new.title)?;
        let path = resolve_path(&*self.host, new.worktree.as_deref().unwrap_or_default()).await?;
        if path.is_some() {
            self.scan(&scanning, crewdeck_host::Look::AtChanges).await?;
        }
        self.create_at(by, new, path).await
    }

    /// Makes a worktree and its thread, or neither.
    pub(crate) async fn spawn_thread(
        &self,
        by: &PersonId,
        new: NewThread,
        make: NewWorktree,
    ) -> Result<(ThreadId, AddedWorktree)> {
        let scanning = self.lock_scans().await;
        checked_title(&new.title)?;
        let added = self.host.add_worktree(make).await.map_err(|error| Error::Conflict(error.to_string()))?;
        let created = async {
            self.scan(&scanning, crewdeck_host::Look::AtChanges).await?;
            self.create_at(by, new, Some(added.path.clone())).await
        };
        match created.await {
            Ok(id) => Ok((id, added)),
            Err(error) => {
                // If this fails too, the next pass shows the worktree as a thread of its own.
                let _ = self.host.take_back_worktree(added.path).await;
                Err(error)
            }
        }
    }

    async fn create_at(&self, by: &PersonId, new: NewThread, path: Option<HostPath>) -> Result<ThreadId> {
        let name = new.worktree.as_deref().unwrap_or_default();
        let caller = tables::people::get(&mut self.read().await?, by).await?;
        let found = sql!(
            "SELECT id FROM worktrees WHERE host_id = ? AND state = 'present' AND path = ? ORDER BY seq DESC",
            self.id,
            path
        );
        let worktree: WorktreeId = self.read().await?.value(found).await?.ok_or_else(|| {
            Error::Invalid(format!(
                "{} is not a worktree of a repository that Crewdeck scans. Give the full path that `git \
                 worktree list` prints, or add its repository in settings.",
                quoted(name, 200)
            ))
        })?;
        steps::threads::create(&self.services, &caller, new, &self.id, Some(&worktree)).await
    }
}

pub async fn resolve_path(host: &dyn Host, path: &str) -> Result<Option<HostPath>> {
    if path.len() > PATH_BYTES {
        return Err(Error::Invalid(format!("The path is too long: the limit is {PATH_BYTES} bytes.")));
    }
    Ok(host.resolve(path.to_owned().into()).await?)
}

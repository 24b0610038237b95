//! Making a thread on a worktree that no scan may have seen yet.

use crewdeck_host::{Host, NewWorktree};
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
    pub(crate) async fn create_thread(
        &self,
        by: &PersonId,
        new: NewThread,
        make: Option<NewWorktree>,
    ) -> Result<ThreadId> {
        // Held so that a pass cannot give the worktree a second thread.
        let scanning = self.lock_scans().await;
        let name = new.worktree.as_deref().unwrap_or_default();
        checked_title(&new.title)?;
        let caller = tables::people::get(&mut self.read().await?, by).await?;
        let path = match make {
            Some(make) => {
                Some(self.host.add_worktree(make).await.map_err(|error| Error::Conflict(error.to_string()))?)
            }
            None => resolve_path(&*self.host, name).await?,
        };
        if path.is_some() {
            self.scan(&scanning).await?;
        }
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

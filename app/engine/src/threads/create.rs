//! New threads.

use crewdeck_model::id::{HostId, WorktreeId};
use crewdeck_model::person::Need;
use crewdeck_model::thread::Thread;

use crate::fleet::jobs;
use crate::steps::threads::{NewThread, create};
use crate::store::tables;
use crate::store::tables::threads::get;
use crate::{Caller, Engine, Result, boxed};

impl Engine {
    #[boxed]
    pub async fn create_thread(&self, caller: &Caller, new: NewThread) -> Result<Thread> {
        caller.require(Need::Member, "create a thread")?;
        let mut db = self.read().await?;
        let local = tables::hosts::local(&mut db).await?.id;
        // Machines have paths in common, so a path means one of the caller's own, or else the server's.
        let known: Option<(WorktreeId, HostId)> = db
            .optional(sql!(
                "SELECT w.id, w.host_id FROM worktrees w JOIN hosts h ON h.id = w.host_id \
                 WHERE w.state = 'present' AND (w.id = ? OR w.path = ? AND h.is_local = 0 AND h.owner_id = ?) \
                 ORDER BY w.seq DESC",
                new.worktree,
                new.worktree,
                caller.id
            ))
            .await?;
        drop(db);
        let id = match (known, &new.worktree) {
            (Some((worktree, host)), _) => {
                create(&self.services, caller, new, &host, Some(&worktree)).await?
            }
            (None, None) => create(&self.services, caller, new, &local, None).await?,
            (None, Some(_)) => {
                self.fleet.on_host(&local, jobs::CreateThread { by: caller.id.clone(), new }).await?
            }
        };
        Ok(get(&mut self.read().await?, &id).await?.seen_by(&caller.id))
    }
}

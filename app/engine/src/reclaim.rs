//! Reclaiming, restoring and tidying worktrees by hand. Each host's worker carries that out.

use crewdeck_model::id::WorktreeId;
use crewdeck_model::limits::SELECTION;
use crewdeck_model::person::Need;
use crewdeck_model::reclaim::Action;
use crewdeck_model::worktree::Worktree;

use crate::error::is_out_of_room;
use crate::fleet::jobs;
use crate::store::tables;
use crate::store::tables::worktrees;
use crate::{Caller, Engine, Error, Result, boxed};
use crewdeck_model::inventory::Listing;

impl Engine {
    /// Returns the worktree as it is afterwards.
    #[boxed]
    pub async fn act_on_worktree(&self, caller: &Caller, id: &WorktreeId, action: Action) -> Result<Listing> {
        let worktree = worktrees::get(&mut self.read().await?, id).await?.worktree;
        caller.require(Need::OwnerOrAdmin(&worktree.host_owner), "change a worktree")?;
        check_allowed(&worktree)?;
        self.fleet
            .on_host(&worktree.host_id, jobs::Act { worktree: id.clone(), action, by: caller.id.clone() })
            .await?;
        worktrees::get(&mut self.read().await?, id).await
    }

    /// The worktrees are reclaimed in the background, one by one, each behind the guard.
    #[boxed]
    pub async fn queue_reclaims(&self, caller: &Caller, ids: &[WorktreeId]) -> Result<()> {
        let mut ids = ids;
        loop {
            match (self.try_to_queue(caller, ids).await, ids) {
                // A store on a full disk cannot take the list until one of them has made room.
                (Err(Error::Store(error)), [first, rest @ ..]) if is_out_of_room(&error) => {
                    let outcome = self.act_on_worktree(caller, first, Action::Reclaim).await;
                    if rest.is_empty() {
                        return outcome.map(drop);
                    }
                    ids = rest;
                }
                (outcome, _) => return outcome,
            }
        }
    }

    async fn try_to_queue(&self, caller: &Caller, ids: &[WorktreeId]) -> Result<()> {
        if !(1..=SELECTION).contains(&ids.len()) {
            return Err(Error::Invalid(format!(
                "{} worktrees are selected. Select from 1 to {SELECTION}.",
                ids.len()
            )));
        }
        let mut tx = self.write().await?;
        for id in ids {
            let worktree = worktrees::get(&mut tx, id).await?.worktree;
            caller.require(Need::OwnerOrAdmin(&worktree.host_owner), "reclaim a worktree")?;
            check_allowed(&worktree)?;
        }
        tables::worktrees::queue(&mut tx, ids, &caller.id).await?;
        tx.commit().await
    }
}

fn check_allowed(worktree: &Worktree) -> Result<()> {
    if worktree.may_change {
        return Ok(());
    }
    Err(Error::Conflict(format!(
        "{} does not allow changes to its worktrees. Its owner can start `crewdeck host` with --allow-reclaim.",
        worktree.host
    )))
}

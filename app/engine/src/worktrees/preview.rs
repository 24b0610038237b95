//! Looking at worktrees afresh, before a person acts on them.

use std::collections::HashMap;

use crewdeck_host::Inspection;
use crewdeck_model::id::{HostId, WorktreeId};
use crewdeck_model::person::Need;
use crewdeck_model::worktree::WorktreeState;

use super::Listing;
use crate::fleet::jobs;
use crate::{Caller, Engine, Result, boxed};

impl Engine {
    /// Returns these worktrees as they are now, for a person who is about to act on them.
    #[boxed]
    pub async fn inspected_afresh(&self, caller: &Caller, ids: &[WorktreeId]) -> Result<Vec<Listing>> {
        let mut listings = self.selected_worktrees(caller, ids).await?;
        listings.sort_by_key(|listing| listing.worktree.inspected_at);
        let mut by_host = HashMap::<HostId, Vec<WorktreeId>>::new();
        for Listing { worktree, .. } in listings {
            if worktree.state == WorktreeState::Present
                && caller.meets(Need::OwnerOrAdmin(&worktree.host_owner))
            {
                by_host.entry(worktree.host_id).or_default().push(worktree.id);
            }
        }
        let mut found = HashMap::<WorktreeId, Option<Inspection>>::new();
        for (host, ids) in by_host {
            found.extend(ids.iter().map(|id| (id.clone(), None)));
            // The pages already say that a host is offline.
            let inspections: Vec<(WorktreeId, Inspection)> =
                self.fleet.on_host(&host, jobs::Inspect { ids }).await.unwrap_or_default();
            found.extend(inspections.into_iter().map(|(id, inspection)| (id, Some(inspection))));
        }
        // A store whose disk is full has not recorded them, and that is when a preview is needed most.
        let mut listings = self.selected_worktrees(caller, ids).await?;
        for Listing { worktree, .. } in &mut listings {
            match found.remove(&worktree.id) {
                Some(Some(Inspection { glance, depth })) => {
                    (worktree.glance, worktree.depth, worktree.depth_is_current) =
                        (glance, Some(depth), true);
                }
                Some(None) => worktree.depth_is_current = false,
                None => {}
            }
        }
        Ok(listings)
    }
}

//! Worktrees: the lists that pages and the API show.

mod inventory;
mod preview;

use crewdeck_model::id::WorktreeId;
pub use crewdeck_model::inventory::{DiskUse, Listing, Stage};
use crewdeck_model::worktree::Worktree;

pub use self::inventory::{Inventory, InventoryFilter, SelectionResult, StageGroup};
use crate::store::tables::worktrees::{list, select};
use crate::{Caller, Engine, Page, PageRequest, Result, boxed};

impl Engine {
    /// Those of the repositories that are scanned, oldest first.
    #[boxed]
    pub async fn worktrees(&self, _caller: &Caller, page: PageRequest) -> Result<Page<Listing>> {
        Ok(page.cut(list(&mut self.read().await?, page.oldest_first(sql!("w.seq"))).await?, |listing| {
            listing.worktree.seq
        }))
    }

    /// Those that a form can offer for a new thread: on the caller's own machines first, and the newest first.
    #[boxed]
    pub async fn worktree_choices(&self, caller: &Caller) -> Result<Vec<Worktree>> {
        let present = sql!(
            " WHERE r.scanned = 1 AND w.state = 'present' ORDER BY h.owner_id <> ?, w.seq DESC LIMIT ?",
            caller.id,
            crewdeck_model::limits::LARGEST_PAGE
        );
        self.read().await?.all(select().then(present)).await
    }

    /// Those of these that are in the inventory.
    #[boxed]
    pub async fn selected_worktrees(&self, _caller: &Caller, ids: &[WorktreeId]) -> Result<Vec<Listing>> {
        let ids = &ids[..ids.len().min(crewdeck_model::limits::SELECTION)];
        list(&mut self.read().await?, sql!(" AND w.id IN (?) ORDER BY w.seq", ids)).await
    }
}

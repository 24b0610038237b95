//! Threads: reading them, changing them, and their leases and PRs.

mod change;
mod create;
mod detail;
mod find;
mod lease;

use crewdeck_model::id::ThreadId;
use crewdeck_model::thread::Thread;

pub use self::detail::ThreadDetail;
use crate::steps::threads::seen_by;
pub use crate::steps::threads::{NewThread, ThreadChange};
use crate::store::tables::threads::{get_untrashed, select};
use crate::{Caller, Engine, Page, PageRequest, Result, boxed};

/// Narrows the list of threads. Each field that is set must match.
#[derive(Debug, Clone, Default)]
pub struct ThreadFilter {
    pub lead_id: Option<ThreadId>,
    pub archived: Option<bool>,
    pub watched: Option<bool>,
    pub running: Option<bool>,
    /// Words in the title, the branch, the PR or what was said.
    pub search: Option<String>,
    pub trashed: bool,
}

impl Engine {
    #[boxed]
    pub async fn thread(&self, caller: &Caller, id: &ThreadId) -> Result<Thread> {
        self.services.store.try_to_catch_up().await;
        Ok(get_untrashed(&mut self.read().await?, id).await?.seen_by(&caller.id))
    }

    /// Returns the threads, oldest first.
    #[boxed]
    pub async fn threads(
        &self,
        caller: &Caller,
        filter: &ThreadFilter,
        page: PageRequest,
    ) -> Result<Page<Thread>> {
        self.services.store.try_to_catch_up().await;
        let matching = sql!(" JOIN board_rows b ON b.thread_id = t.id WHERE t.trashed = ?", filter.trashed)
            .then_unless_null(sql!(" AND t.lead_id = ?", filter.lead_id))
            .then_unless_null(sql!(" AND t.host_id = ?", caller.host))
            .then_unless_null(sql!(" AND t.archived = ?", filter.archived))
            .then_unless_null(sql!(" AND t.watched = ?", filter.watched))
            .then_unless_null(sql!(" AND b.running = ?", filter.running))
            .then(crate::board::searching(caller, filter.search.as_deref().unwrap_or_default())?);
        let threads: Vec<Thread> =
            self.read().await?.all(select().then(matching).then(page.oldest_first(sql!("t.seq")))).await?;
        Ok(page.cut(seen_by(caller, threads), |thread| thread.seq))
    }
}

//! All that a thread's own page shows.

use crewdeck_model::id::ThreadId;
use crewdeck_model::pr::{Check, PullRequest};
use crewdeck_model::thread::Thread;

use crate::steps::threads::seen_by;
use crate::steps::twins;
use crate::store::Json;
use crate::store::tables::threads::{get, select, title_as_seen_by};
use crate::store::tables::{prs, worktrees};
use crate::worktrees::Listing;
use crate::{Caller, Engine, Result, boxed};

const MOST_WORKERS: usize = 100;
const MOST_LEAD_CHOICES: usize = 300;

pub struct ThreadDetail {
    pub thread: Thread,
    pub checks: Vec<Check>,
    pub earlier_prs: Vec<PullRequest>,
    pub worktree: Option<Listing>,
    /// The workers that are on the board come first.
    pub workers: Vec<Thread>,
    /// The other threads of its PR or its worktree.
    pub twins: Vec<Thread>,
}

impl Engine {
    /// Also for a thread in the trash, so that it can be restored.
    #[boxed]
    pub async fn thread_detail(&self, caller: &Caller, id: &ThreadId) -> Result<ThreadDetail> {
        let mut db = self.read().await?;
        let thread = get(&mut db, id).await?.seen_by(&caller.id);
        let current = thread.pr.as_ref().map(|pr| pr.id.clone());
        let checks: Option<Json<Vec<Check>>> =
            db.value(sql!("SELECT checks FROM prs WHERE id = ? AND checks IS NOT NULL", current)).await?;
        let earlier = sql!(
            " FROM thread_prs tp JOIN prs p ON p.id = tp.pr_id \
             WHERE tp.thread_id = ? AND tp.detached = 0 AND p.id <> COALESCE(?, '') ORDER BY tp.seq DESC",
            id,
            current
        );
        let workers = sql!(
            " JOIN board_rows b ON b.thread_id = t.id WHERE t.lead_id = ? AND t.trashed = 0 \
             ORDER BY b.shelf, b.urgency, b.place LIMIT ?",
            id,
            MOST_WORKERS
        );
        let mut twins =
            twins::of(&mut db, thread.worktree.as_ref().map(|worktree| &worktree.id), current.as_ref())
                .await?;
        twins.retain(|twin| twin.id != thread.id);
        Ok(ThreadDetail {
            twins: seen_by(caller, twins),
            checks: checks.map(|json| json.0).unwrap_or_default(),
            earlier_prs: db.all(sql!("SELECT ").then(sql!(prs::COLUMNS)).then(earlier)).await?,
            worktree: match &thread.worktree {
                Some(worktree) => Some(worktrees::get(&mut db, &worktree.id).await?),
                None => None,
            },
            workers: seen_by(caller, db.all(select().then(workers)).await?),
            thread,
        })
    }

    /// Threads that a form can offer as a lead, by id and title. The caller's own come first, and among
    /// both those and the others', present leads and then the newest.
    #[boxed]
    pub async fn lead_choices(&self, caller: &Caller) -> Result<Vec<(ThreadId, String)>> {
        let mut db = self.read().await?;
        let mut leads: Vec<(ThreadId, String)> = db
            .all(sql!(
                "SELECT t.id, t.title FROM threads t JOIN board_rows b ON b.thread_id = t.id \
                 WHERE t.trashed = 0 AND t.archived = 0 \
                 ORDER BY t.owner_id <> ?, CASE WHEN b.crew_id = t.id THEN 0 ELSE 1 END, b.shelf, \
                     b.place LIMIT ?",
                caller.id,
                MOST_LEAD_CHOICES
            ))
            .await?;
        title_as_seen_by(&mut db, &caller.id, leads.iter_mut().map(|(id, title)| (&*id, title)).collect())
            .await?;
        Ok(leads)
    }
}

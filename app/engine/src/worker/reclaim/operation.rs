//! An operation's two transactions. The first checks that no thread holds the worktree and marks it busy, and
//! a lease checks that mark in its own transaction. Writers take turns, so only one of the two succeeds.

use crewdeck_host::{Attempt, ReclaimState, Subject};
use crewdeck_model::Time;
use crewdeck_model::id::{OperationId, PersonId, ThreadId, WorktreeId};
use crewdeck_model::path::HostPath;
use crewdeck_model::reclaim::{Action, Holds, RESTORABLE_FOR};
use crewdeck_model::text::size;

use super::check_state;
use crate::ids::new_id;
use crate::store::tables::audit::Topic;
use crate::store::tables::{audit, worktrees};
use crate::store::{Tx, tables};
use crate::worker::{HostWorker, ScanLock};
use crate::{Result, boxed, steps};
use crewdeck_model::inventory::Listing;

row_struct! {
    pub struct Underway {
        pub id: OperationId,
        pub action: Action,
        worktree_id: WorktreeId,
        /// The reclaim that a restore undoes, or that is freed.
        pub reclaim_id: Option<OperationId>,
        person: Option<String>,
    }
}

const SELECT_OPERATION: &str = "SELECT d.id, d.action, d.worktree_id, w.reclaim_id, p.name AS person \
    FROM deeds d JOIN worktrees w ON w.id = d.worktree_id LEFT JOIN people p ON p.id = d.person_id";

impl Underway {
    /// The id under which the host keeps its journal.
    pub fn journal(&self) -> OperationId {
        match &self.reclaim_id {
            Some(reclaim) if self.action == Action::Restore => reclaim.clone(),
            _ => self.id.clone(),
        }
    }
}

pub struct Begun {
    pub operation: Underway,
    pub subject: Subject,
}

pub enum Outcome {
    Attempted(Box<Attempt>),
    Journal(ReclaimState),
    Done,
}

/// `Err` gives the threads that hold the worktree.
pub async fn begin(
    worker: &HostWorker,
    id: &WorktreeId,
    action: Action,
    by: Option<&PersonId>,
) -> Result<Result<Begun, Holds>> {
    let mut tx = worker.write().await?;
    let listing = worktrees::get(&mut tx, id).await?;
    if let Some(holds) = holds_against(&listing, action, tx.now)? {
        return Ok(Err(holds));
    }
    if by.is_none() && !worker.is_due(&mut tx, &listing).await? {
        return Ok(Err(Holds::default()));
    }
    let operation = tables::operations::begin(&mut tx, id, action, by).await?;
    let begun = Begun {
        operation: tx.one(sql!(SELECT_OPERATION).then(sql!(" WHERE d.id = ?", operation))).await?,
        subject: crate::worker::inspect::subject(&mut tx, id, action == Action::Reclaim).await?,
    };
    tx.commit().await?;
    Ok(Ok(begun))
}

/// For a store that cannot be written, and so grants no lease either. The host's journal is the record
/// until there is room again.
pub async fn begin_unrecorded(
    worker: &HostWorker,
    id: &WorktreeId,
    action: Action,
) -> Result<Result<Begun, Holds>> {
    let mut db = worker.read().await?;
    if let Some(holds) = holds_against(&worktrees::get(&mut db, id).await?, action, worker.now())? {
        return Ok(Err(holds));
    }
    let reclaim_id = db.value(sql!("SELECT reclaim_id FROM worktrees WHERE id = ?", id)).await?.flatten();
    let operation = Underway { id: new_id()?, action, worktree_id: id.clone(), reclaim_id, person: None };
    Ok(Ok(Begun {
        operation,
        subject: crate::worker::inspect::subject(&mut db, id, action == Action::Reclaim).await?,
    }))
}

fn holds_against(listing: &Listing, action: Action, now: Time) -> Result<Option<Holds>> {
    check_state(listing, action)?;
    let holds = Holds::of(&listing.threads, now);
    let is_held = match action {
        Action::Reclaim => holds != Holds::default(),
        Action::FreeBuildOutput => !holds.running.is_empty(),
        _ => false,
    };
    Ok(is_held.then_some(holds))
}

#[boxed]
pub async fn finish(worker: &HostWorker, operation: &Underway, outcome: Outcome) -> Result<()> {
    let mut tx = worker.write().await?;
    let id = &operation.worktree_id;
    if let Outcome::Attempted(attempt) = &outcome {
        tables::worktrees::store_inspection(&mut tx, id, &attempt.inspection).await?;
    }
    let depth = worktrees::get(&mut tx, id).await?.worktree.depth.unwrap_or_default();
    let aside = match &outcome {
        Outcome::Attempted(attempt) => attempt.aside.clone(),
        _ => None,
    };
    let happened = match &outcome {
        Outcome::Attempted(attempt) => attempt.carried_out,
        Outcome::Journal(standing) => *standing == ReclaimState::Reclaimed,
        Outcome::Done => true,
    };
    let (bytes, words) = match (operation.action, outcome) {
        (Action::Restore, Outcome::Journal(ReclaimState::Restored(made))) => {
            worktrees::mark_restored(&mut tx, id, &made).await?;
            (0, "was restored".to_owned())
        }
        (Action::Reclaim, _) if happened => {
            worktrees::mark_reclaimed(&mut tx, id, &operation.id, aside.clone()).await?;
            match aside {
                Some(aside) if !aside.is_whole => {
                    (aside.freed_bytes, format!("was reclaimed, which freed {}", size(aside.freed_bytes)))
                }
                _ => (0, "was reclaimed, and set aside".to_owned()),
            }
        }
        (Action::FreeNow, _) if happened => {
            worktrees::clear_trouble(&mut tx, id).await?;
            (0, "had its space freed".to_owned())
        }
        (Action::FreeBuildOutput, _) if happened => {
            worktrees::forget_inspection(&mut tx, id).await?;
            (depth.build_bytes, format!("lost {} of build output", size(depth.build_bytes)))
        }
        (Action::Unlock, _) if happened => {
            worktrees::outdate_inspection_where(&mut tx, sql!("id = ?", id)).await?;
            (0, "was unlocked".to_owned())
        }
        (Action::Forget, _) if happened => {
            worktrees::mark_forgotten(&mut tx, id).await?;
            (0, "was forgotten".to_owned())
        }
        _ => {
            tables::operations::delete(&mut tx, &operation.id).await?;
            return tx.commit().await;
        }
    };
    let expires_at =
        matches!(operation.action, Action::Reclaim | Action::Forget).then_some(tx.now + RESTORABLE_FOR);
    tables::operations::finish(&mut tx, &operation.id, bytes, expires_at).await?;
    let by: Option<PersonId> = tx
        .value(sql!("SELECT person_id FROM deeds WHERE id = ? AND person_id IS NOT NULL", operation.id))
        .await?;
    let path: HostPath = tx.one::<(_,)>(sql!("SELECT path FROM worktrees WHERE id = ?", id)).await?.0;
    audit::record(
        &mut tx,
        by.as_ref(),
        Topic::Worktree,
        format!("{} the worktree {path}", operation.action.verb()),
    )
    .await?;
    let who = operation.person.as_ref().map_or("automatically".into(), |name| format!("by {name}"));
    tell_threads(&mut tx, id, &format!("{words} ({who})")).await?;
    tx.commit().await
}

/// Adds a line to the history of each of the worktree's threads. `words` follow "The worktree".
pub async fn tell_threads(tx: &mut Tx<'_>, id: &WorktreeId, words: &str) -> Result<()> {
    let threads: Vec<ThreadId> = tx.column(sql!("SELECT id FROM threads WHERE worktree_id = ?", id)).await?;
    for thread in &threads {
        steps::history::add_activity(tx, thread, &format!("[worktree] The worktree {words}.")).await?;
    }
    Ok(())
}

impl HostWorker {
    /// Settles, by the host's journal, every operation that was cut off. Returns what could not be settled.
    pub(crate) async fn settle_operations(&self, _: &ScanLock<'_>) -> Result<Vec<String>> {
        let cut_off: Vec<Underway> = self
            .read()
            .await?
            .all(sql!(SELECT_OPERATION).then(sql!(" WHERE d.done = 0 AND w.host_id = ?", self.id)))
            .await?;
        let mut errors = Vec::new();
        for operation in cut_off {
            match self.host.recover(operation.journal()).await {
                Ok(standing) => finish(self, &operation, Outcome::Journal(standing)).await?,
                Err(error) => errors.push(error.to_string()),
            }
        }
        Ok(errors)
    }
}

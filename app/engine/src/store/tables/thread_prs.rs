//! The `thread_prs` table: which PRs each thread has, and what its watch has told of them.

use crewdeck_model::id::{PrId, ThreadId, WorktreeId};
use crewdeck_model::watch::Told;

use crate::Result;
use crate::store::{Json, Sql, Tx};

/// How a thread came by a PR.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum PrSource {
    Person,
    Branch,
    /// One of its sessions opened it.
    Session,
    /// Only by what its branch tracks, which may turn out to be its base.
    Upstream,
}

impl PrSource {
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Person => "person",
            Self::Branch => "branch",
            Self::Session => "session",
            Self::Upstream => "upstream",
        }
    }
}

/// Returns false when the thread has it already, or had it taken off.
pub async fn insert(tx: &mut Tx<'_>, thread: &ThreadId, pr: &PrId, source: PrSource) -> Result<bool> {
    let seq = tx.next_seq();
    let insert = sql!(
        "INSERT INTO thread_prs (thread_id, pr_id, seq, source) VALUES (?, ?, ?, ?) ON CONFLICT DO NOTHING",
        thread,
        pr,
        seq,
        source.as_str()
    );
    change(tx, insert).await
}

pub async fn mark_chosen(tx: &mut Tx<'_>, thread: &ThreadId, pr: &PrId) -> Result<()> {
    let update = sql!(
        "UPDATE thread_prs SET source = ?, detached = 0 WHERE thread_id = ? AND pr_id = ?",
        PrSource::Person.as_str(),
        thread,
        pr
    );
    change(tx, update).await.map(drop)
}

pub async fn uncover_others(tx: &mut Tx<'_>, thread: &ThreadId, pr: &PrId) -> Result<()> {
    let update =
        sql!("UPDATE thread_prs SET covered = 0, told = NULL WHERE thread_id = ? AND pr_id <> ?", thread, pr);
    change(tx, update).await.map(drop)
}

/// Has the thread's watch cover this PR too.
pub async fn cover(tx: &mut Tx<'_>, thread: &ThreadId, pr: &PrId) -> Result<()> {
    let update = sql!("UPDATE thread_prs SET covered = 1 WHERE thread_id = ? AND pr_id = ?", thread, pr);
    change(tx, update).await.map(drop)
}

pub async fn detach(tx: &mut Tx<'_>, thread: &ThreadId, pr: &PrId) -> Result<()> {
    let update = sql!(
        "UPDATE thread_prs SET detached = 1, covered = 0, told = NULL WHERE thread_id = ? AND pr_id = ?",
        thread,
        pr
    );
    change(tx, update).await.map(drop)
}

pub async fn delete(tx: &mut Tx<'_>, thread: &ThreadId, pr: &PrId) -> Result<()> {
    change(tx, sql!("DELETE FROM thread_prs WHERE thread_id = ? AND pr_id = ?", thread, pr)).await.map(drop)
}

pub async fn delete_tracked_except(tx: &mut Tx<'_>, thread: &ThreadId, pr: &PrId) -> Result<()> {
    let delete = sql!(
        "DELETE FROM thread_prs WHERE thread_id = ? AND pr_id <> ? AND source = ?",
        thread,
        pr,
        PrSource::Upstream.as_str()
    );
    change(tx, delete).await.map(drop)
}

pub async fn set_produced_in(
    tx: &mut Tx<'_>,
    thread: &ThreadId,
    prs: &[PrId],
    worktree: &WorktreeId,
) -> Result<()> {
    let update = sql!(
        "UPDATE thread_prs SET produced_in = ? WHERE thread_id = ? AND pr_id IN (?) AND \
         COALESCE(produced_in, '') <> ?",
        worktree,
        thread,
        prs,
        worktree
    );
    change(tx, update).await.map(drop)
}

pub async fn set_told(
    tx: &mut Tx<'_>,
    thread: &ThreadId,
    pr: &PrId,
    told: &Option<Json<Told>>,
) -> Result<()> {
    let update = sql!(
        "UPDATE thread_prs SET told = ?, told_at = ? WHERE thread_id = ? AND pr_id = ?",
        told,
        tx.now,
        thread,
        pr
    );
    tx.run_quietly(update).await.map(drop)
}

pub async fn owe_ends_of_open_prs(tx: &mut Tx<'_>, thread: &ThreadId) -> Result<()> {
    let update = sql!(
        "UPDATE thread_prs SET told = ? WHERE thread_id = ? AND covered = 1 AND (SELECT state FROM prs \
         WHERE id = pr_id) = 'open'",
        Json(Told::default()),
        thread
    );
    tx.run_quietly(update).await.map(drop)
}

/// Returns the PRs that the thread's watch covers.
pub async fn forget_told(tx: &mut Tx<'_>, thread: &ThreadId) -> Result<Vec<PrId>> {
    tx.column(sql!(
        "UPDATE thread_prs SET told = NULL, told_at = NULL WHERE thread_id = ? AND covered = 1 RETURNING pr_id",
        thread
    )).await
}

/// A thread that has both PRs keeps what it was told of the one that it knew first.
pub async fn replace_pr(tx: &mut Tx<'_>, old: &PrId, new: &PrId) -> Result<()> {
    let delete_later_twins = sql!(
        "DELETE FROM thread_prs WHERE pr_id IN (?, ?) AND EXISTS (SELECT 1 FROM thread_prs twin \
         WHERE twin.thread_id = thread_prs.thread_id AND twin.pr_id IN (?, ?) AND twin.seq < thread_prs.seq)",
        old,
        new,
        old,
        new
    );
    change(tx, delete_later_twins).await?;
    change(tx, sql!("UPDATE thread_prs SET pr_id = ? WHERE pr_id = ?", new, old)).await?;
    let cover_current = sql!(
        "UPDATE thread_prs SET detached = 0, covered = 1 WHERE pr_id = ? \
         AND thread_id IN (SELECT id FROM threads WHERE pr_id IN (?, ?))",
        new,
        old,
        new
    );
    change(tx, cover_current).await.map(drop)
}

/// Runs a statement, and has the board follow the rows that it changes. Returns whether there were any.
async fn change(tx: &mut Tx<'_>, statement: Sql) -> Result<bool> {
    let changed: Vec<(ThreadId, PrId)> =
        tx.run_returning(statement.then(sql!(" RETURNING thread_id, pr_id"))).await?;
    for (thread, pr) in &changed {
        tx.touched.threads.insert(thread.clone());
        tx.touched.verdicts.insert(pr.clone());
    }
    Ok(!changed.is_empty())
}

//! The columns of `agent_sessions` that are about what a session spent, ran and edited.

use crewdeck_agents::work::WorkCursor;
use crewdeck_model::cost::Recorded;
use crewdeck_model::id::{HostId, RepoId, SessionId, ThreadId};

use crate::Result;
use crate::store::{Json, Tx};

pub async fn store_progress(tx: &mut Tx<'_>, id: &SessionId, cursor: WorkCursor, at_end: bool) -> Result<()> {
    let update = sql!(
        "UPDATE agent_sessions SET work_reading = ?, work_pending = ? WHERE id = ?",
        Json(cursor),
        !at_end,
        id
    );
    tx.run(update).await.map(drop)
}

pub async fn set_recorded(tx: &mut Tx<'_>, id: &SessionId, recorded: Recorded) -> Result<()> {
    let update = sql!(
        "UPDATE agent_sessions SET recorded_since = ?, recorded = ? WHERE id = ?",
        recorded.since,
        Json(recorded),
        id
    );
    tx.run_quietly(update).await.map(drop)
}

/// Returns those that were not marked yet.
pub async fn mark_having_copies(tx: &mut Tx<'_>, ids: &[SessionId]) -> Result<Vec<SessionId>> {
    tx.column(sql!(
        "UPDATE agent_sessions SET has_copies = 1 WHERE id IN (?) AND has_copies = 0 RETURNING id",
        ids
    ))
    .await
}

/// `None` leaves the one that is stored.
pub async fn set_gist(
    tx: &mut Tx<'_>,
    id: &SessionId,
    task: Option<String>,
    answer: Option<String>,
) -> Result<()> {
    let update = sql!(
        "UPDATE agent_sessions SET task = COALESCE(?, task), answer = COALESCE(?, answer) WHERE id = ?",
        task,
        answer,
        id
    );
    tx.run(update).await.map(drop)
}

pub async fn read_again(tx: &mut Tx<'_>, repos: &[RepoId]) -> Result<()> {
    let update = sql!(
        "UPDATE agent_sessions SET work_reading = NULL, work_pending = 1 WHERE file_key IS NOT NULL \
         AND COALESCE(root_id, id) IN (SELECT s.id FROM agent_sessions s JOIN threads t ON t.id = s.thread_id \
         JOIN worktrees w ON w.id = t.worktree_id WHERE w.repo_id IN (?))",
        repos
    );
    tx.run(update).await.map(drop)
}

/// A cursor can hold a command, so it goes too. Reading again counts nothing twice.
pub async fn purge(tx: &mut Tx<'_>, thread: &ThreadId) -> Result<()> {
    let update = sql!(
        "UPDATE agent_sessions SET task = NULL, answer = NULL, work_reading = NULL WHERE work_thread_id = ? \
         OR COALESCE(root_id, id) IN (SELECT id FROM agent_sessions WHERE thread_id = ?)",
        thread,
        thread
    );
    tx.run(update).await.map(drop)
}

/// Clears these words wherever a session on the host has them as its task or its answer.
pub async fn purge_gist(tx: &mut Tx<'_>, host: &HostId, text: &str) -> Result<()> {
    let update = sql!(
        "UPDATE agent_sessions SET task = NULLIF(task, ?), answer = NULLIF(answer, ?) WHERE host_id = ? AND ? IN (task, answer)",
        text,
        text,
        host,
        text
    );
    tx.run(update).await.map(drop)
}

//! The `operations` table, which holds each operation on a worktree: a reclaim, a restore and the like.

use crewdeck_host::Reclaim;
use crewdeck_model::Time;
use crewdeck_model::id::{OperationId, PersonId, WorktreeId};
use crewdeck_model::reclaim::Action;

use crate::Result;
use crate::ids::new_id;
use crate::store::Tx;

pub async fn begin(
    tx: &mut Tx<'_>,
    worktree: &WorktreeId,
    action: Action,
    by: Option<&PersonId>,
) -> Result<OperationId> {
    let id: OperationId = new_id()?;
    let seq = tx.next_seq();
    let insert = sql!(
        "INSERT INTO deeds (id, seq, worktree_id, action, person_id, created_at) VALUES (?, ?, ?, ?, ?, ?)",
        id,
        seq,
        worktree,
        action,
        by.cloned(),
        tx.now
    );
    // The automatic pass tries kept worktrees again and again, which nobody needs to watch.
    if by.is_some() {
        tx.run(insert).await?
    } else {
        tx.run_quietly(insert).await?
    };
    Ok(id)
}

/// Adds a finished operation that only its journal knows of.
pub async fn insert_from_journal(
    tx: &mut Tx<'_>,
    reclaim: &Reclaim,
    worktree: &WorktreeId,
    action: Action,
    by: Option<&PersonId>,
    expires_at: Time,
) -> Result<()> {
    let seq = tx.next_seq();
    let bytes = reclaim.aside.as_ref().map_or(0, |aside| aside.freed_bytes);
    let insert = sql!(
        "INSERT INTO deeds (id, seq, worktree_id, action, person_id, done, bytes, created_at, expires_at, \
             is_adopted) \
         VALUES (?, ?, ?, ?, ?, 1, ?, ?, ?, ?)",
        reclaim.operation,
        seq,
        worktree,
        action,
        by.cloned(),
        bytes,
        reclaim.at,
        expires_at,
        by.is_none()
    );
    tx.run(insert).await.map(drop)
}

pub async fn finish(tx: &mut Tx<'_>, id: &OperationId, bytes: u64, expires_at: Option<Time>) -> Result<()> {
    let update = sql!(
        "UPDATE deeds SET done = 1, bytes = ?, created_at = ?, expires_at = ? WHERE id = ?",
        bytes,
        tx.now,
        expires_at,
        id
    );
    tx.run(update).await.map(drop)
}

pub async fn raise_bytes(tx: &mut Tx<'_>, id: &OperationId, bytes: u64) -> Result<()> {
    tx.run(sql!("UPDATE deeds SET bytes = ? WHERE id = ? AND bytes < ?", bytes, id, bytes)).await.map(drop)
}

pub async fn mark_expired(tx: &mut Tx<'_>, id: &OperationId) -> Result<()> {
    tx.run(sql!("UPDATE deeds SET expires_at = NULL WHERE id = ?", id)).await.map(drop)
}

pub async fn delete(tx: &mut Tx<'_>, id: &OperationId) -> Result<()> {
    tx.run(sql!("DELETE FROM deeds WHERE id = ?", id)).await.map(drop)
}

//! The `leases` table. A thread is running until its last lease ends. Requests take named leases, and a
//! thread holds one more for as long as its agent is in a turn or a run.

use crewdeck_model::id::ThreadId;
use crewdeck_model::{Time, TimeDelta};

use crate::Result;
use crate::store::{Sql, Tx};

pub const NAMED: &str = "named";
pub const TURN: &str = "turn";
/// A turn has no known end, so its lease gets one that never comes.
const NEVER: TimeDelta = TimeDelta::days(1_000 * 365);

pub async fn insert_named(
    tx: &mut Tx<'_>,
    thread: &ThreadId,
    name: &str,
    expires_at: Time,
    ttl_seconds: i64,
) -> Result<()> {
    let insert = sql!(
        "INSERT INTO leases (thread_id, kind, name, expires_at, ttl_seconds) VALUES (?, ?, ?, ?, ?)",
        thread,
        NAMED,
        name,
        expires_at,
        ttl_seconds
    );
    change(tx, insert).await.map(drop)
}

pub async fn delete_named(tx: &mut Tx<'_>, thread: &ThreadId, name: &str) -> Result<()> {
    let delete =
        sql!("DELETE FROM leases WHERE thread_id = ? AND kind = ? AND name = ?", thread, NAMED, name);
    change(tx, delete).await.map(drop)
}

pub async fn delete_expired(tx: &mut Tx<'_>, thread: &ThreadId) -> Result<()> {
    let delete = sql!("DELETE FROM leases WHERE thread_id = ? AND expires_at <= ?", thread, tx.now);
    change(tx, delete).await.map(drop)
}

pub async fn begin_turn(tx: &mut Tx<'_>, thread: &ThreadId) -> Result<()> {
    let expires_at = Time::UNIX_EPOCH + NEVER;
    let extend =
        sql!("UPDATE leases SET expires_at = ? WHERE thread_id = ? AND kind = ?", expires_at, thread, TURN);
    if !change(tx, extend).await? {
        let insert = sql!(
            "INSERT INTO leases (thread_id, kind, name, expires_at) VALUES (?, ?, '', ?)",
            thread,
            TURN,
            expires_at
        );
        change(tx, insert).await?;
    }
    Ok(())
}

pub async fn end_turn(tx: &mut Tx<'_>, thread: &ThreadId) -> Result<()> {
    change(tx, sql!("DELETE FROM leases WHERE thread_id = ? AND kind = ?", thread, TURN)).await.map(drop)
}

pub async fn end_turns_at(tx: &mut Tx<'_>, threads: &[ThreadId], at: Time) -> Result<()> {
    let update =
        sql!("UPDATE leases SET expires_at = ? WHERE kind = ? AND thread_id IN (?)", at, TURN, threads);
    change(tx, update).await.map(drop)
}

/// Runs a statement, and has the board follow the rows that it changes. Returns whether there were any.
async fn change(tx: &mut Tx<'_>, statement: Sql) -> Result<bool> {
    let changed: Vec<(ThreadId,)> = tx.run_returning(statement.then(sql!(" RETURNING thread_id"))).await?;
    let has_changed = !changed.is_empty();
    tx.touched.threads.extend(changed.into_iter().map(|(id,)| id));
    Ok(has_changed)
}

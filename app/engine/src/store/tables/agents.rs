//! The `agents` table: the sessions whose processes live.

use crewdeck_host::LiveAgent;
use crewdeck_model::id::{HostId, ThreadId};

use crate::Result;
use crate::store::{Sql, Tx};

/// The thread of a row of `agents`: its session's, its run's, or before there is a transcript its worktree's.
pub fn its_thread() -> Sql {
    sql!(
        "COALESCE((SELECT s.thread_id FROM agent_sessions s WHERE s.own_id = agents.own_id \
             AND s.host_id = agents.host_id AND s.thread_id IS NOT NULL \
             ORDER BY s.modified_at DESC LIMIT 1), \
             (SELECT r.thread_id FROM runs r WHERE r.own_id = agents.own_id \
             AND r.host_id = agents.host_id LIMIT 1), \
             (SELECT t.id FROM worktrees w JOIN threads t ON t.worktree_id = w.id \
             JOIN hosts h ON h.id = w.host_id AND h.owner_id = t.owner_id \
             WHERE w.host_id = agents.host_id AND w.state = 'present' AND w.path = agents.checkout \
             AND w.is_main = 0 ORDER BY t.trashed, t.seq LIMIT 1))"
    )
}

/// Returns the thread that the session had before, and the one that it has now.
pub async fn upsert(tx: &mut Tx<'_>, host: &HostId, agent: &LiveAgent) -> Result<[Option<ThreadId>; 2]> {
    let upsert = sql!(
        "INSERT INTO agents (host_id, own_id, agent, checkout, activity, reachable, stamp, since) \
         VALUES (?, ?, ?, ?, ?, ?, ?, ?) \
         ON CONFLICT (host_id, own_id) DO UPDATE SET checkout = excluded.checkout, \
             activity = excluded.activity, reachable = excluded.reachable, stamp = excluded.stamp, \
             since = CASE WHEN agents.activity = excluded.activity THEN agents.since ELSE excluded.since \
             END \
         RETURNING thread_id",
        host,
        agent.own_id,
        agent.agent,
        agent.location.checkout,
        agent.activity,
        agent.reachable,
        agent.stamp,
        tx.now
    );
    let (before,) = tx.one(upsert).await?;
    let place = sql!("UPDATE agents SET thread_id = ").then(its_thread()).then(sql!(
        " WHERE host_id = ? AND own_id = ? RETURNING thread_id",
        host,
        agent.own_id
    ));
    let (now,) = tx.one(place).await?;
    Ok([before, now])
}

/// Returns the thread that the session had. A later report than `up_to_stamp` stays.
pub async fn delete(
    tx: &mut Tx<'_>,
    host: &HostId,
    own_id: &str,
    up_to_stamp: i64,
) -> Result<Option<ThreadId>> {
    let delete = sql!(
        "DELETE FROM agents WHERE host_id = ? AND own_id = ? AND stamp <= ? RETURNING thread_id",
        host,
        own_id,
        up_to_stamp
    );
    Ok(tx.value(delete).await?.flatten())
}

/// Returns false when the session has been marked before.
pub async fn mark_offered(tx: &mut Tx<'_>, host: &HostId, own_id: &str) -> Result<bool> {
    tx.run_quietly(sql!(
        "UPDATE agents SET was_offered = 1 WHERE host_id = ? AND own_id = ? AND was_offered = 0",
        host,
        own_id
    ))
    .await
}

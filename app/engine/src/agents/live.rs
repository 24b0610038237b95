//! The sessions whose processes live, and the lease that stands for their turns.

use crewdeck_model::agent::Activity;
use crewdeck_model::id::{HostId, ThreadId};
use crewdeck_model::limits::{MESSAGE_ID_CHARS, SELECTION};
use crewdeck_model::path::HostPath;
use crewdeck_model::{Time, TimeDelta};

use crate::board::project;
use crate::fleet::Link;
use crate::host::LiveAgent;
use crate::store::{Sql, Tx};
use crate::{Engine, Result};

/// For how long a turn on a host that has gone offline still counts as running.
const AFTER_LEAVING: TimeDelta = TimeDelta::minutes(5);
/// A report from further in a listing's future than this is from before its clock was set back.
const OVERTAKES_BY_MICROS: i64 = 30_000_000;

row_struct! {
    struct Stored {
        own_id: String,
        checkout: Option<HostPath>,
        activity: Activity,
        reachable: bool,
        stamp: i64,
        thread_id: Option<ThreadId>,
        belongs_to: Option<ThreadId>,
    }
}

/// The thread of a row of `agents`: its session's, its run's, or before there is a transcript its worktree's.
fn its_thread() -> Sql {
    sql!(
        "COALESCE((SELECT s.thread_id FROM agent_sessions s WHERE s.own_id = agents.own_id AND s.host_id = agents.host_id AND s.thread_id IS NOT NULL \
                ORDER BY s.modified_at DESC LIMIT 1), \
            (SELECT r.thread_id FROM runs r WHERE r.own_id = agents.own_id AND r.host_id = agents.host_id LIMIT 1), \
            (SELECT t.id FROM worktrees w JOIN threads t ON t.worktree_id = w.id JOIN hosts h ON h.id = w.host_id AND h.owner_id = t.owner_id \
                WHERE w.host_id = agents.host_id AND w.state = 'present' AND w.path = agents.checkout AND w.is_main = 0 ORDER BY t.trashed, t.seq LIMIT 1))"
    )
}

impl Engine {
    /// Makes the store say what the host does. This is what notices a killed agent, or a hook that was
    /// not heard. True when the host has any.
    pub(crate) async fn look_at_agents(&self, link: &Link) -> Result<bool> {
        let mut live = link.host.agents(()).await?;
        live.agents.truncate(SELECTION);
        let select = sql!("SELECT *, ")
            .then(its_thread())
            .then(sql!(" AS belongs_to FROM agents WHERE host_id = ?", link.id));
        let stored: Vec<Stored> = self.read().await?.all(select).await?;
        let is_current = |agent: &LiveAgent| {
            stored.iter().any(|row| {
                (&row.own_id, &row.checkout, row.activity, row.reachable, &row.thread_id)
                    == (
                        &agent.own_id,
                        &agent.location.checkout,
                        agent.activity,
                        agent.reachable,
                        &row.belongs_to,
                    )
            })
        };
        let changed = Vec::from_iter(live.agents.iter().filter(|agent| !is_current(agent)));
        let ended = Vec::from_iter(
            stored.iter().filter(|row| live.agents.iter().all(|agent| agent.own_id != row.own_id)),
        );
        if !changed.is_empty() || !ended.is_empty() {
            let mut tx = self.write_for(link).await?;
            // A hook's report can overtake the listing.
            let overtaken = sql!(
                "SELECT own_id FROM agents WHERE host_id = ? AND stamp > ? AND stamp < ?",
                link.id,
                live.stamp,
                live.stamp.saturating_add(OVERTAKES_BY_MICROS)
            );
            let overtaken: Vec<String> = tx.column(overtaken).await?;
            for agent in changed.into_iter().filter(|agent| !overtaken.contains(&agent.own_id)) {
                record(&mut tx, &link.id, agent).await?;
            }
            for row in ended.into_iter().filter(|row| !overtaken.contains(&row.own_id)) {
                forget(&mut tx, &link.id, &row.own_id, row.stamp).await?;
            }
            tx.commit().await?;
        }
        Ok(!live.agents.is_empty())
    }
}

/// Gives its thread, if it has one yet.
pub(super) async fn record(tx: &mut Tx<'_>, host: &HostId, agent: &LiveAgent) -> Result<Option<ThreadId>> {
    if agent.own_id.len() > MESSAGE_ID_CHARS {
        return Ok(None);
    }
    let before: Option<(Option<ThreadId>,)> = tx.returning(sql!(
        "INSERT INTO agents (host_id, own_id, agent, checkout, activity, reachable, stamp, since) VALUES (?, ?, ?, ?, ?, ?, ?, ?) \
         ON CONFLICT (host_id, own_id) DO UPDATE SET checkout = excluded.checkout, activity = excluded.activity, reachable = excluded.reachable, \
            stamp = excluded.stamp, since = CASE WHEN agents.activity = excluded.activity THEN agents.since ELSE excluded.since END RETURNING thread_id",
        host, agent.own_id, agent.agent, agent.location.checkout, agent.activity, agent.reachable, agent.stamp, tx.now
    )).await?;
    let place = sql!("UPDATE agents SET thread_id = ").then(its_thread()).then(sql!(
        " WHERE host_id = ? AND own_id = ? RETURNING thread_id",
        host,
        agent.own_id
    ));
    let (before, now): (_, Option<ThreadId>) =
        (before.and_then(|row| row.0), tx.value(place).await?.flatten());
    for thread in before.iter().filter(|_| before != now).chain(&now) {
        hold(tx, thread).await?;
    }
    Ok(now)
}

pub(super) async fn forget(tx: &mut Tx<'_>, host: &HostId, own_id: &str, up_to_stamp: i64) -> Result<()> {
    let gone = sql!(
        "DELETE FROM agents WHERE host_id = ? AND own_id = ? AND stamp <= ? RETURNING thread_id",
        host,
        own_id,
        up_to_stamp
    );
    match tx.value::<Option<ThreadId>>(gone).await?.flatten() {
        Some(thread) => hold(tx, &thread).await,
        None => Ok(()),
    }
}

/// A thread holds the lease with the empty name, which no request can, for as long as it has a turn or a
/// run under way. So all that asks whether it is running asks its leases alone.
pub async fn hold(tx: &mut Tx<'_>, thread: &ThreadId) -> Result<()> {
    let turns: Vec<Activity> = tx
        .column(sql!(
            "SELECT activity FROM agents WHERE thread_id = ? AND activity <> 'idle' \
         UNION SELECT 'working' FROM runs WHERE thread_id = ? AND state = 'running' AND handed = 0",
            thread,
            thread
        ))
        .await?;
    tx.run(sql!("DELETE FROM leases WHERE thread_id = ? AND name = ''", thread)).await?;
    if !turns.is_empty() {
        let never = Time::UNIX_EPOCH + TimeDelta::days(1_000 * 365);
        tx.run(sql!("INSERT INTO leases (thread_id, name, expires_at) VALUES (?, '', ?)", thread, never))
            .await?;
    }
    if turns.contains(&Activity::Working) {
        tx.run(sql!("UPDATE threads SET run_failed = 0 WHERE id = ?", thread)).await?;
    }
    let waits_for = turns.into_iter().find(|activity| activity.needs_a_person());
    tx.run(sql!("UPDATE threads SET waits_for = ? WHERE id = ?", waits_for, thread)).await?;
    project(tx, vec![thread.clone()]).await
}

async fn held_on(tx: &mut Tx<'_>, host: &HostId) -> Result<Vec<ThreadId>> {
    tx.column(sql!(
        "SELECT t.id FROM leases l JOIN threads t ON t.id = l.thread_id WHERE l.name = '' AND t.host_id = ?",
        host
    ))
    .await
}

/// Nothing will say when its turns end.
pub async fn host_left(tx: &mut Tx<'_>, host: &HostId) -> Result<()> {
    let threads = held_on(tx, host).await?;
    tx.run(sql!(
        "UPDATE leases SET expires_at = ? WHERE name = '' AND thread_id IN (?)",
        tx.now + AFTER_LEAVING,
        threads
    ))
    .await?;
    tx.run(sql!("UPDATE threads SET waits_for = NULL WHERE id IN (?)", threads)).await?;
    project(tx, threads).await
}

pub async fn host_returned(tx: &mut Tx<'_>, host: &HostId) -> Result<()> {
    let at_work = sql!(
        "SELECT thread_id FROM agents WHERE host_id = ? AND thread_id IS NOT NULL UNION SELECT thread_id FROM runs WHERE host_id = ? AND state = 'running'",
        host,
        host
    );
    for thread in tx.column::<ThreadId, Vec<_>>(at_work).await? {
        hold(tx, &thread).await?;
    }
    Ok(())
}

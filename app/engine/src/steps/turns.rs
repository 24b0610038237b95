//! Keeping a thread running for as long as its agent is in a turn.

use crewdeck_host::LiveAgent;
use crewdeck_model::TimeDelta;
use crewdeck_model::agent::Activity;
use crewdeck_model::id::{HostId, ThreadId};
use crewdeck_model::limits::MESSAGE_ID_CHARS;
use crewdeck_model::reclaim::Action;
use crewdeck_model::thread::Thread;
use crewdeck_model::worktree::WorktreeState;

use crate::store::{Tx, tables};
use crate::{Error, Result, boxed};

/// For how long a turn on a host that has gone offline still counts as running.
const AFTER_LEAVING: TimeDelta = TimeDelta::minutes(5);

/// Returns its thread, if it has one yet.
pub async fn record(tx: &mut Tx<'_>, host: &HostId, agent: &LiveAgent) -> Result<Option<ThreadId>> {
    if agent.own_id.len() > MESSAGE_ID_CHARS {
        return Ok(None);
    }
    let [before, now] = tables::agents::upsert(tx, host, agent).await?;
    if before != now
        && let Some(thread) = &before
    {
        update_lease(tx, thread).await?;
    }
    if let Some(thread) = &now {
        update_lease(tx, thread).await?;
    }
    Ok(now)
}

pub async fn forget(tx: &mut Tx<'_>, host: &HostId, own_id: &str, up_to_stamp: i64) -> Result<()> {
    tables::notices::release_displaced(tx, host, own_id).await?;
    match tables::agents::delete(tx, host, own_id, up_to_stamp).await? {
        Some(thread) => update_lease(tx, &thread).await,
        None => Ok(()),
    }
}

/// Has the thread hold a lease for just as long as it has a turn or a run under way. So whatever asks whether
/// it is running asks its leases alone.
#[boxed]
pub async fn update_lease(tx: &mut Tx<'_>, thread: &ThreadId) -> Result<()> {
    let turns: Vec<Activity> = tx
        .column(sql!(
            "SELECT activity FROM agents WHERE thread_id = ? AND activity <> 'idle' \
             UNION SELECT 'working' FROM runs WHERE thread_id = ? AND state = 'running' AND handed = 0",
            thread,
            thread
        ))
        .await?;
    if turns.is_empty() {
        tables::leases::end_turn(tx, thread).await?;
    } else {
        tables::leases::begin_turn(tx, thread).await?;
    }
    if turns.contains(&Activity::Working) {
        tables::threads::begin_turn(tx, thread).await?;
    }
    let waits_for = turns.into_iter().find(|activity| activity.needs_a_person());
    tables::threads::set_waits_for(tx, std::slice::from_ref(thread), waits_for).await
}

async fn held_on(tx: &mut Tx<'_>, host: &HostId) -> Result<Vec<ThreadId>> {
    tx.column(sql!(
        "SELECT t.id FROM leases l JOIN threads t ON t.id = l.thread_id WHERE l.kind = ? AND t.host_id = ?",
        tables::leases::TURN,
        host
    ))
    .await
}

/// Nothing will say when its turns end.
pub async fn host_left(tx: &mut Tx<'_>, host: &HostId) -> Result<()> {
    let threads = held_on(tx, host).await?;
    let until = tx.now + AFTER_LEAVING;
    tables::leases::end_turns_at(tx, &threads, until).await?;
    tables::threads::set_waits_for(tx, &threads, None).await?;
    Ok(())
}

pub async fn host_returned(tx: &mut Tx<'_>, host: &HostId) -> Result<()> {
    let at_work = sql!(
        "SELECT thread_id FROM agents WHERE host_id = ? AND thread_id IS NOT NULL UNION SELECT thread_id \
         FROM runs WHERE host_id = ? AND state = 'running'",
        host,
        host
    );
    for thread in tx.column::<ThreadId, Vec<_>>(at_work).await? {
        update_lease(tx, &thread).await?;
    }
    Ok(())
}

/// Whoever takes a lease is about to work in the thread's worktree.
pub async fn refuse_lease_unless_present(tx: &mut Tx<'_>, thread: &Thread) -> Result<()> {
    let Some(worktree) = &thread.worktree else { return Ok(()) };
    if tx
        .exists(sql!(
            "SELECT 1 FROM deeds WHERE worktree_id = ? AND done = 0 AND action <> ?",
            worktree.id,
            Action::Unlock
        ))
        .await?
    {
        return Err(Error::Conflict(
            "The thread's worktree is being reclaimed or restored. Try again in a moment.".into(),
        ));
    }
    if worktree.state == WorktreeState::Reclaimed
        && tx
            .exists(sql!("SELECT 1 FROM worktrees WHERE id = ? AND reclaim_id IS NOT NULL", worktree.id))
            .await?
    {
        return Err(Error::Conflict(format!(
            "The thread's worktree was reclaimed. Restore it first, on its page or with POST \
             /api/v1/worktrees/{}/restore.",
            worktree.id
        )));
    }
    Ok(())
}

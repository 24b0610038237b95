//! The loop that moves one host's deliveries and runs on. It goes by what is stored, so it does the same
//! after a crash, on another replica, or when the host comes back.

use std::time::Duration;

use crewdeck_model::agent::{Activity, RunState};
use crewdeck_model::history::Agent;
use crewdeck_model::id::{DigestId, NoticeId, RunId, ThreadId};
use crewdeck_model::thread::Thread;
use crewdeck_model::watch::digest::Route;
use crewdeck_model::worktree::WorktreeState;
use crewdeck_model::{Time, TimeDelta};

use super::{Claim, release, still_true, waking};
use crate::fleet::Link;
use crate::host::WakeOrder;
use crate::store::Tx;
use crate::{Engine, Result, history, runs, threads};

const DURING_A_RUN: Duration = Duration::from_millis(300);
const WITH_AGENTS: Duration = Duration::from_secs(1);
const OTHERWISE: Duration = Duration::from_secs(10);
/// A listener starts just after its turn ends, and a headless agent exits just after.
const TO_BECOME_REACHABLE: TimeDelta = TimeDelta::seconds(10);
/// An idle agent that has not written a digest down after this long never will.
const TO_ARRIVE: TimeDelta = TimeDelta::seconds(30);

row_struct! {
    struct Live {
        own_id: String,
        agent: Agent,
        activity: Activity,
        reachable: bool,
        since: Time,
    }
}

impl Engine {
    pub(crate) async fn keep_tending(&self, link: &Link) {
        let mut has_work = self.0.store.stirs(&link.id);
        loop {
            let wait = self.host_step(link, "agents", Box::pin(self.tend(link))).await;
            has_work.wait(wait.unwrap_or(WITH_AGENTS * 2)).await;
        }
    }

    /// For tests, which run no background tasks: one round on each host of this server's.
    pub async fn tend_agents(&self) -> Result<()> {
        for link in self.links().await? {
            self.tend(&link).await?;
        }
        Ok(())
    }

    /// Gives how long to wait before the next round.
    async fn tend(&self, link: &Link) -> Result<Duration> {
        let _tending = link.tending.lock().await;
        let has_agents = self.look_at_agents(link).await?;
        self.settle_digests(link).await?;
        let waiting: Vec<(ThreadId, i64)> = self.read().await?.all(sql!(
            "SELECT thread_id, MIN(seq) FROM (SELECT thread_id, seq FROM runs WHERE host_id = ? AND state = 'queued' \
                UNION ALL SELECT n.to_id, n.seq FROM notices n JOIN threads t ON t.id = n.to_id JOIN people p ON p.id = t.owner_id \
                WHERE n.state = 'pending' AND n.wakes = 1 AND n.held IS NULL AND n.digest_id IS NULL \
                    AND n.seq > p.waking_from AND p.waking LIKE '%\"on\"%' AND t.host_id = ? AND t.archived = 0 AND t.trashed = 0) work GROUP BY thread_id ORDER BY 2",
            link.id, link.id
        )).await?;
        for (thread, _) in &waiting {
            self.move_on(link, thread).await?;
        }
        Ok(match self.follow_runs(link).await? {
            true => DURING_A_RUN,
            false if has_agents || !waiting.is_empty() => WITH_AGENTS,
            false => OTHERWISE,
        })
    }

    /// Gives an idle thread what waits for it: through its live session if it has one, and only else by a run.
    async fn move_on(&self, link: &Link, id: &ThreadId) -> Result<()> {
        let mut tx = self.write_for(link).await?;
        let thread = threads::get(&mut tx, id).await?;
        let live: Vec<Live> = tx
            .all(sql!("SELECT * FROM agents WHERE thread_id = ? ORDER BY reachable DESC, since DESC", id))
            .await?;
        // A digest that is on its way is a turn about to begin.
        let is_taken = sql!(
            "SELECT 1 FROM runs WHERE thread_id = ? AND state = 'running' UNION SELECT 1 FROM digests WHERE thread_id = ? AND created_at BETWEEN ? AND ?",
            id,
            id,
            tx.now - TO_ARRIVE,
            tx.now
        );
        if live.iter().any(|agent| agent.activity.is_in_a_turn()) || tx.exists(is_taken).await? {
            return Ok(());
        }
        let has_queued =
            tx.exists(sql!("SELECT 1 FROM runs WHERE thread_id = ? AND state = 'queued'", id)).await?;
        let (notices, session) = (still_true(&mut tx, id).await?, live.first());
        let run = match session {
            Some(session) => runs::next_to_hand_over(&mut tx, id, session.agent).await?,
            None => None,
        };
        let wakes_for = waking::allowed(&mut tx, &thread, &notices).await?;
        let woken = Vec::from_iter(wakes_for.iter().map(|index| notices[*index].id.clone()));
        // The news rides along with a message, which would start a turn anyway.
        let wakes_for = if has_queued { Vec::new() } else { wakes_for };
        match session {
            _ if !has_queued && woken.is_empty() => {}
            Some(session) if !has_queued && session.activity == Activity::Quota => {
                waking::hold_back(&mut tx, &woken, "it has hit its usage limit").await?
            }
            Some(session) if run.is_some() || !has_queued => {
                if session.reachable {
                    let route = if session.agent == Agent::Codex { Route::Queue } else { Route::Listener };
                    let claim = Claim {
                        thread: &thread,
                        own_id: Some(&session.own_id),
                        route,
                        run: run.as_ref(),
                        wakes_for,
                    };
                    let (digest, text) = claim.make(&mut tx, notices).await?;
                    tx.commit().await?;
                    return self
                        .wake(link, &digest, WakeOrder { own_id: session.own_id.clone(), text })
                        .await;
                }
                if tx.now - session.since >= TO_BECOME_REACHABLE {
                    waking::hold_back(&mut tx, &woken, "its open session cannot be woken").await?;
                }
            }
            _ => {
                let can_run = has_queued || can_resume(&mut tx, &thread, &woken).await?;
                tx.commit().await?;
                return if can_run { Box::pin(self.begin_run(link, id)).await } else { Ok(()) };
            }
        }
        tx.commit().await
    }

    async fn wake(&self, link: &Link, digest: &DigestId, order: WakeOrder) -> Result<()> {
        // If the link broke it may have arrived, which only the transcript can tell.
        if let Some(error) = link.host.wake(order).await.err().filter(|_| link.host.is_connected()) {
            let mut tx = self.write().await?;

            release(&mut tx, sql!("id = ?", digest), Some(error.to_string().trim_end_matches('.'))).await?;
            tx.commit().await?;
        }
        Ok(())
    }

    /// Looks into each digest whose agent has had the time to write it down, and is not at work.
    async fn settle_digests(&self, link: &Link) -> Result<()> {
        let overdue: Vec<(DigestId, ThreadId, Route, Option<RunId>)> = self.read().await?.all(sql!(
            "SELECT d.id, d.thread_id, d.route, d.run_id FROM digests d WHERE d.host_id = ? AND d.route <> 'run' AND d.own_id IS NOT NULL AND d.created_at < ? \
                AND NOT EXISTS (SELECT 1 FROM agents WHERE thread_id = d.thread_id AND activity IN ('working', 'permission'))",
            link.id, self.now() - TO_ARRIVE
        )).await?;
        for (digest, thread, route, run) in overdue {
            self.catch_up_on(link, Some(&thread)).await?;
            let mut tx = self.write_for(link).await?;
            let was_read = sql!(
                "SELECT 1 FROM digests d JOIN agent_sessions s ON s.own_id = d.own_id AND s.host_id = d.host_id \
                 WHERE d.id = ? AND s.pending = 0 AND s.error IS NULL AND s.reading IS NOT NULL",
                digest
            );
            if route != Route::Queue && tx.exists(was_read).await? {
                release(&mut tx, sql!("id = ?", digest), None).await?;
            } else if tx.run(sql!("UPDATE digests SET own_id = NULL WHERE id = ?", digest)).await? > 0 {
                // It may yet arrive, or has arrived unseen, so it stays claimed and is not looked into again.
                let reason = if route == Route::Queue {
                    "it waits in Codex's own queue"
                } else {
                    "its transcript cannot be read"
                };
                let notices: Vec<NoticeId> =
                    tx.column(sql!("SELECT id FROM notices WHERE digest_id = ?", digest)).await?;
                waking::hold_back(&mut tx, &notices, reason).await?;
                if let Some(run) = run {
                    runs::finish(
                        &mut tx,
                        &run,
                        RunState::Failed,
                        Some(format!("The message is not known to have arrived: {reason}.")),
                        Vec::new(),
                    )
                    .await?;
                    history::add_activity(
                        &mut tx,
                        &thread,
                        "[run] A message is not known to have reached the agent.",
                    )
                    .await?;
                }
            }
            tx.commit().await?;
        }
        Ok(())
    }
}

/// Whether bad news can be the cause of a run. If not, it is set aside for the next turn.
async fn can_resume(tx: &mut Tx<'_>, thread: &Thread, woken: &[NoticeId]) -> Result<bool> {
    if !tx
        .exists(sql!("SELECT 1 FROM agent_sessions WHERE thread_id = ? AND parent_id IS NULL", thread.id))
        .await?
    {
        // No agent has worked in it, so nobody expects one to be woken.
        tx.run(sql!("UPDATE notices SET wakes = 0 WHERE id IN (?)", woken)).await?;
        return Ok(false);
    }
    let is_on_disk =
        thread.worktree.as_ref().is_some_and(|worktree| worktree.state == WorktreeState::Present);
    if !is_on_disk {
        waking::hold_back(tx, woken, "its worktree is gone").await?;
    }
    Ok(is_on_disk)
}

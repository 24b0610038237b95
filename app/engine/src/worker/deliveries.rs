//! The loop that moves a host's digests and runs on.

use std::collections::HashSet;
use std::time::Duration;

use crewdeck_agents::cli;
use crewdeck_host::WakeOrder;
use crewdeck_model::agent::{Activity, RunState};
use crewdeck_model::delivery::{self, Delivery, Message, Recipient, Waiting};
use crewdeck_model::history::Agent;
use crewdeck_model::id::{DigestId, NoticeId, RunId, ThreadId};
use crewdeck_model::watch::digest::Route;
use crewdeck_model::watch::waking::{Switch, Waking};
use crewdeck_model::worktree::WorktreeState;
use crewdeck_model::{Time, TimeDelta};

use crate::steps::digests::NewDigest;
use crate::steps::news::still_true;
use crate::steps::{runs, wakes};
use crate::store::tables::threads;
use crate::store::{Channel, Json, tables};
use crate::worker::HostWorker;
use crate::{Result, steps};

const DURING_A_RUN: Duration = Duration::from_millis(300);
const WITH_AGENTS: Duration = Duration::from_secs(1);
const OTHERWISE: Duration = Duration::from_secs(10);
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

impl Live {
    fn route(&self) -> Result<Route, &'static str> {
        let agent = cli(self.agent).capabilities();
        if self.reachable {
            Ok(agent.wake_route)
        } else {
            Err(agent.waking_needs.unwrap_or(delivery::UNREACHABLE))
        }
    }
}

impl HostWorker {
    pub(crate) async fn keep_delivering(&self) {
        let mut has_work = self.services.store.subscribe(Channel::Deliveries(self.id.clone()));
        loop {
            let wait = self.step("agents", Box::pin(self.deliver())).await;
            has_work.wait(wait.unwrap_or(WITH_AGENTS * 2)).await;
        }
    }

    /// Takes one round. Returns how long to wait before the next round.
    pub async fn deliver(&self) -> Result<Duration> {
        let _delivering = self.delivering.lock().await;
        let has_agents = self.look_at_agents().await?;
        self.settle_digests().await?;
        let waiting = self.threads_with_work().await?;
        for thread in &waiting {
            self.deliver_next(thread).await?;
        }
        if self.follow_runs().await? {
            return Ok(DURING_A_RUN);
        }
        Ok(if has_agents || !waiting.is_empty() { WITH_AGENTS } else { OTHERWISE })
    }

    /// Returns the threads that have a queued run, or bad news that may wake them, the longest waiting first.
    async fn threads_with_work(&self) -> Result<Vec<ThreadId>> {
        let mut db = self.read().await?;
        let mut work: Vec<(i64, ThreadId)> = db
            .all(sql!("SELECT seq, thread_id FROM runs WHERE host_id = ? AND state = 'queued'", self.id))
            .await?;
        let bad_news = sql!(
            "SELECT MIN(n.seq), n.to_id, p.waking FROM notices n JOIN threads t ON t.id = n.to_id \
             JOIN people p ON p.id = t.owner_id \
             WHERE n.state = 'pending' AND n.wakes = 1 AND n.held IS NULL AND n.digest_id IS NULL \
             AND n.seq > p.waking_from AND t.host_id = ? AND t.archived = 0 AND t.trashed = 0 GROUP BY 2, 3",
            self.id
        );
        for (seq, thread, Json(terms)) in db.all::<(i64, ThreadId, Json<Waking>)>(bad_news).await? {
            if terms.state == Switch::On {
                work.push((seq, thread));
            }
        }
        work.sort();
        let mut seen = HashSet::new();
        Ok(work.into_iter().map(|(_, thread)| thread).filter(|thread| seen.insert(thread.clone())).collect())
    }

    /// Gathers what the delivery rule needs to know of a thread, and takes the step that it gives.
    async fn deliver_next(&self, id: &ThreadId) -> Result<()> {
        let mut tx = self.write().await?;
        let live: Vec<Live> = tx
            .all(sql!("SELECT * FROM agents WHERE thread_id = ? ORDER BY reachable DESC, since DESC", id))
            .await?;
        // A digest that is on its way is a turn about to begin.
        let is_taken = sql!(
            "SELECT 1 FROM runs WHERE thread_id = ? AND state = 'running' \
             UNION SELECT 1 FROM digests WHERE thread_id = ? AND created_at BETWEEN ? AND ?",
            id,
            id,
            tx.now - TO_ARRIVE,
            tx.now
        );
        if live.iter().any(|agent| agent.activity.is_in_a_turn()) || tx.exists(is_taken).await? {
            return Ok(());
        }
        let thread = threads::get(&mut tx, id).await?;
        let session = live.first();
        let run = match session {
            Some(session) => runs::next_to_hand_over(&mut tx, id, session.agent).await?,
            None => None,
        };
        let notices = still_true(&mut tx, id).await?;
        let wakes_for = wakes::allowed(&mut tx, &thread, &notices).await?;
        let bad_news: Vec<_> = wakes_for.iter().map(|index| notices[*index].id.clone()).collect();
        let message = if run.is_some() {
            Message::ForSession
        } else if tx.exists(sql!("SELECT 1 FROM runs WHERE thread_id = ? AND state = 'queued'", id)).await? {
            Message::ForNewRun
        } else {
            Message::None
        };
        let recipient = match session {
            Some(session) => Recipient::Idle {
                route: session.route(),
                idle_for: tx.now - session.since,
                is_out_of_quota: session.activity == Activity::Quota,
            },
            None if steps::crews::is_displaced(&mut tx, &thread).await? => Recipient::Displaced,
            None => Recipient::Closed {
                has_had_agent: tx
                    .exists(sql!(
                        "SELECT 1 FROM agent_sessions WHERE thread_id = ? AND parent_id IS NULL",
                        id
                    ))
                    .await?,
                has_worktree: thread
                    .worktree
                    .as_ref()
                    .is_some_and(|worktree| worktree.state == WorktreeState::Present),
            },
        };
        let waiting = Waiting { message, has_news: !notices.is_empty(), may_wake: !bad_news.is_empty() };
        match delivery::decide(recipient, waiting) {
            Delivery::Wait => {}
            Delivery::HoldBack(reason) => wakes::hold_back(&mut tx, &bad_news, reason).await?,
            Delivery::StopWaking => tables::notices::stop_waking(&mut tx, &bad_news).await?,
            Delivery::StartRun => {
                tx.commit().await?;
                return Box::pin(self.begin_run(id)).await;
            }
            Delivery::Send { route, counts_as_wake } => {
                let own_id = session.map(|session| session.own_id.clone()).unwrap_or_default();
                let wakes_for = if counts_as_wake { wakes_for } else { Vec::new() };
                let new =
                    NewDigest { thread: &thread, own_id: Some(&own_id), route, run: run.as_ref(), wakes_for };
                let (digest, text) = new.make(&mut tx, notices).await?;
                tx.commit().await?;
                return self.wake(&digest, WakeOrder { own_id, text }).await;
            }
        }
        tx.commit().await
    }

    async fn wake(&self, digest: &DigestId, order: WakeOrder) -> Result<()> {
        // If the link broke it may have arrived, which only the transcript can tell.
        if let Err(error) = self.host.wake(order).await
            && self.host.is_connected()
        {
            let mut tx = self.write().await?;

            runs::release_digests(
                &mut tx,
                sql!("id = ?", digest),
                Some(error.to_string().trim_end_matches('.')),
            )
            .await?;
            tx.commit().await?;
        }
        Ok(())
    }

    /// Looks into each digest whose agent has had the time to write it down, and is not at work.
    async fn settle_digests(&self) -> Result<()> {
        let overdue: Vec<(DigestId, ThreadId, Route, Option<RunId>)> = self
            .read()
            .await?
            .all(sql!(
                "SELECT d.id, d.thread_id, d.route, d.run_id FROM digests d \
                 WHERE d.host_id = ? AND d.route <> 'run' AND d.own_id IS NOT NULL AND d.created_at < ? \
                     AND NOT EXISTS (SELECT 1 FROM agents WHERE thread_id = d.thread_id AND activity IN (?))",
                self.id,
                self.now() - TO_ARRIVE,
                Activity::IN_A_TURN
            ))
            .await?;
        for (digest, thread, route, run) in overdue {
            self.catch_up_on(Some(&thread)).await?;
            let mut tx = self.write().await?;
            let was_read = sql!(
                "SELECT 1 FROM digests d \
                 JOIN agent_sessions s ON s.own_id = d.own_id AND s.host_id = d.host_id \
                 WHERE d.id = ? AND s.pending = 0 AND s.error IS NULL AND s.reading IS NOT NULL",
                digest
            );
            if route != Route::Queue && tx.exists(was_read).await? {
                runs::release_digests(&mut tx, sql!("id = ?", digest), None).await?;
            } else if tables::digests::stop_looking_for(&mut tx, &digest).await? {
                // It may yet arrive, or has arrived unseen, so it stays claimed and is not looked into again.
                let reason = if route == Route::Queue {
                    &format!(
                        "it waits in {}'s own queue",
                        runs::last_agent(&mut tx, &thread).await?.map_or("its agent", Agent::name)
                    )
                } else {
                    "its transcript cannot be read"
                };
                let notices: Vec<NoticeId> =
                    tx.column(sql!("SELECT id FROM notices WHERE digest_id = ?", digest)).await?;
                wakes::hold_back(&mut tx, &notices, reason).await?;
                if let Some(run) = run {
                    runs::finish(
                        &mut tx,
                        &run,
                        RunState::Failed,
                        Some(format!("The message is not known to have arrived: {reason}.")),
                        Vec::new(),
                    )
                    .await?;
                    steps::history::add_activity(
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

//! Starting a run: choosing its session, taking its lease, and writing its prompt.

use crewdeck_model::agent::{self, Activity, Cause, RunState};
use crewdeck_model::brief;
use crewdeck_model::history::Agent;
use crewdeck_model::id::{DigestId, ThreadId};
use crewdeck_model::path::HostPath;
use crewdeck_model::reclaim::Action;
use crewdeck_model::thread::Thread;
use crewdeck_model::watch::digest::{self, Route};
use crewdeck_model::worktree::WorktreeState;

use super::{Run, finish, insert, last_agent, words};
use crate::agents::{self, Claim};
use crate::fleet::Link;
use crate::history::Freshness;
use crate::host::RunOrder;
use crate::ids::new_uuid;
use crate::store::{Db, Json, Sql};
use crate::{Engine, Error, Result, people, reclaim, threads, worktrees};

impl Engine {
    /// Starts the thread's next run, or else one for its bad news, unless it has to wait.
    pub(crate) async fn begin_run(&self, link: &Link, id: &ThreadId) -> Result<()> {
        let mut db = self.read().await?;
        let thread = threads::get(&mut db, id).await?;
        let queued: Option<Run> = db
            .optional(sql!(
                "SELECT * FROM runs WHERE thread_id = ? AND state = 'queued' ORDER BY seq LIMIT 1",
                id
            ))
            .await?;
        if !has_room(&mut db, &thread, self).await? {
            return Ok(());
        }
        let agent = queued
            .as_ref()
            .and_then(|run| run.agent)
            .or(last_agent(&mut db, id).await?)
            .unwrap_or(Agent::Claude);
        drop(db);
        if let (Some(run), Some(worktree)) =
            (&queued, thread.worktree.as_ref().filter(|worktree| worktree.state == WorktreeState::Reclaimed))
            && let Err(error) = self.act(link, &worktree.id, Action::Restore, &thread.owner_id).await
            && threads::get(&mut self.read().await?, id)
                .await?
                .worktree
                .is_some_and(|now| now.state != WorktreeState::Present)
        {
            return self.fail_unless_cut_off(link, run, error).await;
        }
        let resumed = match queued.as_ref().is_some_and(|run| run.hand_over.is_some()) {
            true => None,
            false => self.session_to_resume(link, id, agent).await?,
        };
        let own_id =
            if resumed.is_none() && agent == Agent::Claude { Some(new_uuid()?) } else { resumed.clone() };

        let mut tx = self.write_for(link).await?;
        let thread = threads::get(&mut tx, id).await?;
        let is_live = sql!("SELECT 1 FROM agents WHERE host_id = ? AND own_id = ?", link.id, own_id);
        if !has_room(&mut tx, &thread, self).await?
            || tx.exists(is_live).await?
            || reclaim::refuse_lease_unless_present(&mut tx, &thread).await.is_err()
        {
            return Ok(());
        }
        let notices = agents::still_true(&mut tx, id).await?;
        let wakes_for = if queued.is_none() {
            agents::wakes_allowed(&mut tx, &thread, &notices).await?
        } else {
            Vec::new()
        };
        let run = match queued {
            Some(run) => run,
            None if wakes_for.is_empty() => return tx.commit().await,
            None => insert(&mut tx, &thread, Cause::Notice, None, None).await?,
        };
        let seq = tx.next_seq();
        let begin = sql!(
            "UPDATE runs SET state = 'running', agent = ?, own_id = ?, resumes = ?, began_seq = ? WHERE id = ? AND state = 'queued'",
            agent,
            own_id,
            resumed.is_some(),
            seq,
            run.id
        );
        if tx.run(begin).await? == 0 {
            return Ok(());
        }
        if !notices.is_empty() {
            Claim { thread: &thread, own_id: None, route: Route::Run, run: Some(&run.id), wakes_for }
                .make(&mut tx, notices)
                .await?;
        }
        agents::hold(&mut tx, id).await?;
        tx.commit().await
    }

    /// The agent's newest session in the thread, if it has not deleted the transcript.
    async fn session_to_resume(
        &self,
        link: &Link,
        thread: &ThreadId,
        agent: Agent,
    ) -> Result<Option<String>> {
        let newest: Option<(String, HostPath)> = self.read().await?.optional(sql!(
            "SELECT own_id, path FROM agent_sessions WHERE thread_id = ? AND agent = ? AND own_id IS NOT NULL AND parent_id IS NULL AND file_key IS NOT NULL \
             ORDER BY modified_at DESC LIMIT 1",
            thread, agent
        )).await?;
        let Some((own_id, path)) = newest else { return Ok(None) };
        // After a restore, a host has to report the transcript again before it takes its name.
        self.look_for_sessions(link, false).await?;
        match link.host.probe(vec![path]).await {
            Err(error) if !link.host.is_connected() => Err(error),
            found => Ok(found.ok().and_then(|mut found| found.pop()?).map(|_| own_id)),
        }
    }

    /// The host starts a run once, however often it is asked.
    pub(super) async fn launch(&self, link: &Link, run: &Run) -> Result<()> {
        if let Err(error) = async { link.host.start_run(self.order(run).await?).await }.await {
            return self.fail_unless_cut_off(link, run, error).await;
        }
        let mut tx = self.write().await?;
        tx.run(sql!("UPDATE runs SET launched = 1 WHERE id = ?", run.id)).await?;
        tx.commit().await
    }

    async fn order(&self, run: &Run) -> Result<RunOrder> {
        let mut db = self.read().await?;
        let thread = threads::get(&mut db, &run.thread_id).await?;
        let owner = people::get(&mut db, &thread.owner_id).await?;
        let worktree = thread.worktree.ok_or(Error::Conflict("The thread has no worktree.".into()))?;
        let worktree = worktrees::subject(&mut db, &worktree.id, false).await?.identity;
        let news: Option<(DigestId, Json<Vec<String>>)> =
            db.optional(sql!("SELECT id, lines FROM digests WHERE run_id = ?", run.id)).await?;
        let (turns, has_missed) = (words(&mut db, &run.id).await?, db.exists(unseen_turns(run)).await?);
        drop(db);
        let wanted = match &run.hand_over {
            Some(Json(hand_over)) => Some((&hand_over.of, hand_over.request)),
            None => has_missed
                .then_some((&thread.id, brief::Request { resume: run.resumes, ..brief::Request::default() })),
        };
        let brief = match wanted {
            Some((of, request)) => {
                self.brief_where(&owner, of, request, not_waiting(), Freshness::Now).await?.text
            }
            None => String::new(),
        };
        let news = news.map(|(id, lines)| digest::write(&id, &lines.0, None)).unwrap_or_default();
        Ok(RunOrder {
            run: run.id.clone(),
            worktree,
            agent: run.agent.unwrap_or(Agent::Claude),
            own_id: run.own_id.clone(),
            resumes: run.resumes,
            prompt: agent::prompt(&[brief, turns, news], &run.id),
        })
    }

    /// What a broken link or the database cut off is tried again.
    async fn fail_unless_cut_off(&self, link: &Link, run: &Run, error: Error) -> Result<()> {
        if !link.host.is_connected() || matches!(error, Error::Store(_)) {
            return Err(error);
        }
        let mut tx = self.write_for(link).await?;
        finish(&mut tx, &run.id, RunState::Failed, Some(error.to_string()), Vec::new()).await?;
        tx.commit().await
    }
}

/// Nothing else runs in the thread, and its host is under its cap.
async fn has_room(db: &mut Db<'_>, thread: &Thread, engine: &Engine) -> Result<bool> {
    let is_under_cap = sql!(
        "SELECT 1 FROM hosts h WHERE h.id = ? AND h.max_runs > (SELECT COUNT(*) FROM runs WHERE host_id = h.id AND state = 'running' AND handed = 0) \
            AND NOT EXISTS (SELECT 1 FROM runs WHERE thread_id = ? AND state = 'running')",
        thread.host_id,
        thread.id
    );
    // An agent that is out of quota is just the one to hand over from.
    Ok((!thread.is_running(engine.now()) || thread.waits_for == Some(Activity::Quota))
        && db.exists(is_under_cap).await?)
}

/// Leaves out the turns that are in this run's own prompt or in a later one's, and those that Stop dropped.
fn not_waiting() -> Sql {
    sql!(
        " AND NOT EXISTS (SELECT 1 FROM runs w WHERE w.id = h.run_id AND w.launched = 0 AND w.state IN ('queued', 'running', 'stopped'))"
    )
}

/// The turns since the run's session last wrote that it was never sent. For a new session, that is all.
fn unseen_turns(run: &Run) -> Sql {
    sql!(
        "SELECT 1 FROM history h WHERE h.thread_id = ? AND h.kind IN ('user', 'assistant') AND h.withdrawn = 0 \
            AND h.seq > (SELECT COALESCE(MAX(o.seq), 0) FROM agent_sessions s JOIN history o ON o.session_id = s.id WHERE s.own_id = ? AND s.thread_id = ?) \
            AND NOT EXISTS (SELECT 1 FROM runs r WHERE r.id = h.run_id AND r.own_id = ? AND r.launched = 1)",
        run.thread_id, run.own_id, run.thread_id, run.own_id
    )
    .then(not_waiting())
}

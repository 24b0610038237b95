//! Starting a run: choosing its session, taking its lease, and writing its prompt.

use crewdeck_agents::cli;
use crewdeck_host::RunOrder;
use crewdeck_model::Time;
use crewdeck_model::agent::{self, Activity, Requester, RunState};
use crewdeck_model::brief::{self, Workspace};
use crewdeck_model::history::Agent;
use crewdeck_model::id::{DigestId, ThreadId};
use crewdeck_model::path::HostPath;
use crewdeck_model::reclaim::Action;
use crewdeck_model::thread::Thread;
use crewdeck_model::watch::digest;
use crewdeck_model::watch::digest::Route;
use crewdeck_model::worktree::WorktreeState;

use crate::ids::new_uuid;
use crate::steps::digests::NewDigest;
use crate::steps::runs::{finish, last_agent, not_waiting, words};
use crate::store::tables::runs::{Run, insert};
use crate::store::tables::{people, threads};
use crate::store::{Db, Json, Sql, tables};
use crate::worker::HostWorker;
use crate::{Caller, Error, Result, steps};

impl HostWorker {
    /// Starts the thread's next run, or else one for its bad news, unless it has to wait.
    pub(crate) async fn begin_run(&self, id: &ThreadId) -> Result<()> {
        let mut db = self.read().await?;
        let thread = threads::get(&mut db, id).await?;
        let queued: Option<Run> = db
            .optional(sql!(
                "SELECT * FROM runs WHERE thread_id = ? AND state = 'queued' ORDER BY seq LIMIT 1",
                id
            ))
            .await?;
        if !has_room(&mut db, &thread, self.now()).await? {
            return Ok(());
        }
        let agent = queued
            .as_ref()
            .and_then(|run| run.agent)
            .or(last_agent(&mut db, id).await?)
            .unwrap_or(Agent::DEFAULT.or_first_of(&thread.host_agents));
        drop(db);
        if let (Some(run), Some(worktree)) =
            (&queued, thread.worktree.as_ref().filter(|worktree| worktree.state == WorktreeState::Reclaimed))
            && let Err(error) = self.act(&worktree.id, Action::Restore, &thread.owner_id).await
            && threads::get(&mut self.read().await?, id)
                .await?
                .worktree
                .is_some_and(|now| now.state != WorktreeState::Present)
        {
            return self.fail_unless_cut_off(run, error).await;
        }
        let resumed = if queued.as_ref().is_some_and(|run| run.hand_over.is_some()) {
            None
        } else {
            self.session_to_resume(id, agent).await?
        };
        let own_id = if resumed.is_none() && cli(agent).capabilities().takes_session_id {
            Some(new_uuid()?)
        } else {
            resumed.clone()
        };

        let mut tx = self.write().await?;
        let thread = threads::get(&mut tx, id).await?;
        let is_live = sql!("SELECT 1 FROM agents WHERE host_id = ? AND own_id = ?", self.id, own_id);
        if !has_room(&mut tx, &thread, self.now()).await?
            || tx.exists(is_live).await?
            || steps::crews::is_displaced(&mut tx, &thread).await?
            || steps::turns::refuse_lease_unless_present(&mut tx, &thread).await.is_err()
        {
            return Ok(());
        }
        let notices = steps::news::still_true(&mut tx, id).await?;
        let wakes_for = if queued.is_none() {
            steps::wakes::allowed(&mut tx, &thread, &notices).await?
        } else {
            Vec::new()
        };
        let run = match queued {
            Some(run) => run,
            None if wakes_for.is_empty() => return tx.commit().await,
            None => insert(&mut tx, &thread, Requester::Notice, None, None, true).await?,
        };
        if !tables::runs::begin(&mut tx, &run.id, agent, own_id, resumed.is_some()).await? {
            return Ok(());
        }
        if !notices.is_empty() {
            NewDigest { thread: &thread, own_id: None, route: Route::Run, run: Some(&run.id), wakes_for }
                .make(&mut tx, notices)
                .await?;
        }
        threads::set_agent(&mut tx, id, agent).await?;
        steps::turns::update_lease(&mut tx, id).await?;
        tx.commit().await
    }

    /// The agent's newest session in the thread, if it has not deleted the transcript.
    async fn session_to_resume(&self, thread: &ThreadId, agent: Agent) -> Result<Option<String>> {
        let newest: Option<(String, HostPath)> = self
            .read()
            .await?
            .optional(sql!(
                "SELECT own_id, path FROM agent_sessions \
                 WHERE thread_id = ? AND agent = ? AND own_id IS NOT NULL AND parent_id IS NULL \
                     AND file_key IS NOT NULL \
                 ORDER BY modified_at DESC LIMIT 1",
                thread,
                agent
            ))
            .await?;
        let Some((own_id, path)) = newest else { return Ok(None) };
        // After a restore, a host has to report the transcript again before it takes its name.
        self.look_for_sessions(false).await?;
        match self.host.probe(vec![path]).await {
            Err(error) if !self.host.is_connected() => Err(error.into()),
            found => Ok(found.ok().and_then(|mut found| found.pop()?).map(|_| own_id)),
        }
    }

    /// The host starts a run once, however often it is asked.
    #[tracing::instrument(name = "run", skip_all, fields(id = %run.id))]
    pub(super) async fn launch(&self, run: &Run) -> Result<()> {
        if let Err(error) =
            async { Result::<()>::Ok(self.host.start_run(self.order(run).await?).await?) }.await
        {
            return self.fail_unless_cut_off(run, error).await;
        }
        let mut tx = self.write().await?;
        tables::runs::mark_launched(&mut tx, &run.id).await?;
        tx.commit().await
    }

    async fn order(&self, run: &Run) -> Result<RunOrder> {
        let mut db = self.read().await?;
        let thread = threads::get(&mut db, &run.thread_id).await?;
        let owner = people::get(&mut db, &thread.owner_id).await?;
        let is_worker = thread.is_worker();
        let worktree = thread.worktree.ok_or(Error::Conflict("The thread has no worktree.".into()))?;
        let worktree = crate::worker::inspect::subject(&mut db, &worktree.id, false).await?.identity;
        let news: Option<(DigestId, Json<Vec<String>>)> =
            db.optional(sql!("SELECT id, lines FROM digests WHERE run_id = ?", run.id)).await?;
        let turns = words(&mut db, &run.id).await?;
        let has_missed = db.exists(unseen_turns(run)).await?;
        drop(db);
        let wanted = match &run.hand_over {
            Some(Json(hand_over)) => Some((&hand_over.of, hand_over.request)),
            None => has_missed
                .then_some((&thread.id, brief::Request { resume: run.resumes, ..brief::Request::default() })),
        };
        let brief = match wanted {
            Some((of, request)) => self.brief(&owner, of, request).await?,
            None => String::new(),
        };
        let news = news.map(|(id, lines)| digest::write(&id, &lines.0, None)).unwrap_or_default();
        Ok(RunOrder {
            run: run.id.clone(),
            worktree,
            agent: run.agent.unwrap_or(Agent::DEFAULT),
            own_id: run.own_id.clone(),
            resumes: run.resumes,
            is_worker,
            prompt: agent::prompt(&[brief, turns, news], &run.id),
        })
    }

    /// Both the run's thread and the one that it takes over from are on this host.
    async fn brief(&self, reader: &Caller, of: &ThreadId, request: brief::Request) -> Result<String> {
        let draft = steps::brief::draft(&mut self.read().await?, reader, of, request).await?;
        let workspace = match &draft.thread.worktree {
            Some(worktree) if draft.wants_workspace && worktree.state == WorktreeState::Present => {
                self.host.workspace(worktree.path.clone()).await.unwrap_or(Workspace::Unknown)
            }
            _ => Workspace::Unknown,
        };
        Ok(draft.write(&workspace, None, self.now()).text)
    }

    /// What a broken link or the database cut off is tried again.
    async fn fail_unless_cut_off(&self, run: &Run, error: Error) -> Result<()> {
        if !self.host.is_connected() || matches!(error, Error::Store(_)) {
            return Err(error);
        }
        let mut tx = self.write().await?;
        finish(&mut tx, &run.id, RunState::Failed, Some(error.to_string()), Vec::new()).await?;
        tx.commit().await
    }
}

/// Nothing else runs in the thread, its host is under its cap, and its owner's budget is not spent.
async fn has_room(db: &mut Db<'_>, thread: &Thread, now: Time) -> Result<bool> {
    let is_under_cap = sql!(
        "SELECT 1 FROM hosts h \
         WHERE h.id = ? AND h.max_runs > (SELECT COUNT(*) FROM runs WHERE host_id = h.id \
             AND state = 'running' AND handed = 0) \
             AND NOT EXISTS (SELECT 1 FROM runs WHERE thread_id = ? AND state = 'running')",
        thread.host_id,
        thread.id
    );
    // An agent that is out of quota is just the one to hand over from.
    Ok((!thread.is_running(now) || thread.waits_for == Some(Activity::Quota))
        && db.exists(is_under_cap).await?
        && steps::budget::stop(db, thread).await?.is_none())
}

/// The turns since the run's session last wrote that it was never sent. For a new session, that is all.
fn unseen_turns(run: &Run) -> Sql {
    sql!(
        "WITH own AS (SELECT id FROM agent_sessions WHERE own_id = ? AND thread_id = ?) \
         SELECT 1 FROM history h \
         WHERE h.thread_id = ? AND h.kind IN ('user', 'assistant') AND h.withdrawn = 0 \
             AND h.created_at >= (SELECT COALESCE(MAX(created_at), 0) FROM history WHERE session_id IN (SELECT id FROM own)) \
             AND NOT EXISTS (SELECT 1 FROM own WHERE own.id = h.session_id) \
             AND NOT EXISTS (SELECT 1 FROM runs r WHERE r.id = h.run_id AND r.own_id = ? AND r.launched = 1)",
        run.own_id,
        run.thread_id,
        run.thread_id,
        run.own_id
    )
    .then(not_waiting())
}

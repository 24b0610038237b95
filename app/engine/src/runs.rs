//! Runs: turns that Crewdeck has a thread's agent take. This file queues, stops and lists them; the server
//! that has the host's link starts and follows them.

use crewdeck_model::agent::Requester;
use crewdeck_model::history::Agent;
use crewdeck_model::id::{PrId, RunId, ThreadId};
use crewdeck_model::limits::{AGENT_RUNS_PER_DAY, CAUSE_CHARS, LIVE_MESSAGE_CHARS, QUEUED_RUNS};
use crewdeck_model::person::Need;
use crewdeck_model::reclaim::Action;
use crewdeck_model::run_place::Obstacle;
use crewdeck_model::text::{number, quoted};
use crewdeck_model::thread::Thread;
use crewdeck_model::worktree::WorktreeState;
use crewdeck_model::{Time, TimeDelta, watch};

use crate::history::Posted;
use crate::steps::reader::Audience;
use crate::steps::runs::stop_where;
use crate::store::tables::runs::insert;
pub use crate::store::tables::runs::{HandOver, Run};
use crate::store::tables::threads;
use crate::store::{Db, Json, Tx, tables};
use crate::{Caller, Engine, Error, Page, PageRequest, Result, boxed, history, steps};

#[derive(Debug, Default)]
pub struct NewRun {
    pub turns: Vec<Posted>,
    /// When this is not set, the thread's last agent runs, or else [`Agent::DEFAULT`].
    pub agent: Option<Agent>,
    pub hand_over: Option<HandOver>,
    /// The agent that asks, if no person does.
    pub sender: Option<String>,
    /// Its words are made by a button, so nothing is queued while a run for the same ones is under way.
    pub canned: Option<Canned>,
    /// It is a task that a person hands to a worker, so its end is told to the lead. What an agent asks for always is.
    pub is_task: bool,
}

/// What makes two presses of a button the same.
#[derive(Debug)]
pub enum Canned {
    Words,
    /// The rest can differ, as when a log has come in between.
    Opening(String),
}

impl Run {
    /// Returns what would allow the calls that it was denied.
    pub fn cure(&self, thread: &Thread) -> Option<String> {
        steps::reports::cure(self, thread)
    }

    fn seen_by(self, reader: Option<Audience>) -> Self {
        let Some(reader) = reader else { return Self { error: None, denied: None, ..self } };
        let denied =
            self.denied.map(|calls| Json(calls.0.into_iter().map(|call| reader.sees(call)).collect()));
        Self { error: self.error.map(|error| reader.sees(error)), denied, ..self }
    }
}

impl Engine {
    /// Stores the new turns and queues a run for them. `None` when none of them is new, or when they are
    /// a worker's message that has to wait.
    #[boxed]
    pub async fn start_run(&self, caller: &Caller, id: &ThreadId, new: NewRun) -> Result<Option<Run>> {
        let mut tx = self.write().await?;
        let thread = threads::get_untrashed(&mut tx, id).await?;
        let run = queue(&mut tx, caller, &thread, new).await?;
        tx.commit().await?;
        let Some(run) = run else { return Ok(None) };
        // The run would do this too, but its caller should find the worktree there.
        if let Some(worktree) = thread.worktree.filter(|worktree| worktree.state == WorktreeState::Reclaimed)
        {
            let _ = self.act_on_worktree(caller, &worktree.id, Action::Restore).await;
        }
        Ok(Some(run))
    }

    /// Queues a run that tells the thread's agent what is wrong with one of its PRs now, and why. Nothing is
    /// queued while such a run is under way.
    #[boxed]
    pub async fn send_failure(&self, caller: &Caller, id: &ThreadId, pr: &PrId) -> Result<Option<Run>> {
        let mut db = self.read().await?;
        caller.require(
            Need::Owner(&threads::get_untrashed(&mut db, id).await?.owner_id),
            "start a thread's agent",
        )?;
        if !db
            .exists(sql!(
                "SELECT 1 FROM thread_prs WHERE thread_id = ? AND pr_id = ? AND detached = 0",
                id,
                pr
            ))
            .await?
        {
            return Err(Error::Conflict(
                "That pull request is no longer this thread's. Reload the page.".into(),
            ));
        }
        let pr = tables::prs::get(&mut db, pr).await?;
        if let Some(error) = pr.error() {
            return Err(Error::Conflict(format!(
                "Its pull request's state is not known now. {}",
                error.message
            )));
        }
        let causes = match steps::code::audience(&mut db, &caller.id, &pr.reference.repo.key()).await? {
            Some(_) => steps::causes::of_pr(&mut db, &pr).await?,
            None => Vec::new(),
        };
        drop(db);
        let content = watch::failure(&pr, &causes)
            .ok_or(Error::Conflict("Nothing is wrong with its pull request now.".into()))?;
        let canned = Canned::Opening(watch::failure_opening(&pr.reference));
        self.start_run(
            caller,
            id,
            NewRun {
                turns: vec![Posted { id: None, content }],
                canned: Some(canned),
                is_task: true,
                ..NewRun::default()
            },
        )
        .await
    }

    /// Stops the thread's run, and drops those that wait. Their turns stay in its history.
    #[boxed]
    pub async fn stop_runs(&self, caller: &Caller, id: &ThreadId) -> Result<()> {
        let mut tx = self.write().await?;
        caller.require(Need::OwnerOrAdmin(&threads::get(&mut tx, id).await?.owner_id), "stop a run")?;
        stop_where(&mut tx, sql!("thread_id = ?", id)).await?;
        tx.commit().await
    }

    /// Returns the runs, newest first. Errors and denied calls are left out for those who may not read the thread.
    #[boxed]
    pub async fn runs(&self, caller: &Caller, id: &ThreadId, page: PageRequest) -> Result<Page<Run>> {
        let mut db = self.read().await?;
        let reader = Audience::of(&threads::get(&mut db, id).await?, caller);
        let runs: Vec<Run> = db
            .all(sql!("SELECT * FROM runs WHERE thread_id = ?", id).then(page.newest_first(sql!("seq"))))
            .await?;
        let runs = runs.into_iter().map(|run| run.seen_by(reader));
        Ok(page.cut(runs.collect(), |run| run.seq))
    }

    #[boxed]
    pub async fn run_of(&self, caller: &Caller, id: &RunId) -> Result<Run> {
        let mut db = self.read().await?;
        let run: Option<Run> = db.optional(sql!("SELECT * FROM runs WHERE id = ?", id)).await?;
        let run =
            run.ok_or_else(|| Error::NotFound(format!("There is no run {}.", quoted(id.as_str(), 40))))?;
        let (_, reader) = steps::reader::readable(&mut db, caller, &run.thread_id).await?;
        Ok(run.seen_by(Some(reader)))
    }
}

/// Does the work of [`Engine::start_run`] inside a transaction.
#[boxed]
pub(crate) async fn queue(
    tx: &mut Tx<'_>,
    caller: &Caller,
    thread: &Thread,
    new: NewRun,
) -> Result<Option<Run>> {
    let id = &thread.id;
    caller.require(Need::Owner(&thread.owner_id), "start a thread's agent")?;
    if is_under_way(tx, id, &new).await? {
        return Ok(None);
    }
    let mut sender = None;
    if let Some(from) = &new.sender {
        sender = threads::load(tx, &[from.clone().into()]).await?.pop();
    }
    let worker = sender.filter(|sender| sender.lead.as_ref().is_some_and(|lead| lead.id == *id));
    if let Some(worker) = &worker
        && (!steps::wakes::may_wake_for_message(tx, thread, &worker.id).await?
            || steps::crews::is_displaced(tx, thread).await?)
    {
        return keep_for_later(tx, thread, worker, new).await.map(|()| None);
    }
    let cause = if new.sender.is_some() { Requester::Agent } else { Requester::Person };
    let turns = history::add_turns(tx, id, new.turns, new.sender).await?;
    let Some(first) = turns.first() else {
        return Ok(None);
    };
    check_may_run(tx, caller, thread).await?;
    steps::budget::require_room(tx, thread).await?;
    let length = turns.iter().map(|turn| turn.text.chars().count()).sum::<usize>();
    if length > LIVE_MESSAGE_CHARS
        && new.hand_over.is_none()
        && tx.exists(sql!("SELECT 1 FROM agents WHERE thread_id = ?", id)).await?
    {
        let limit = number(LIVE_MESSAGE_CHARS as u64);
        return Err(Error::Invalid(format!(
            "A live session takes {limit} characters at most. Put the rest into a file, and name that."
        )));
    }
    if let Some(hand_over) = &new.hand_over {
        steps::reader::readable(tx, caller, &hand_over.of).await?;
        hand_over.request.checked().map_err(|error| Error::Invalid(error.to_string()))?;
    }
    if tx.value(sql!("SELECT COUNT(*) FROM runs WHERE thread_id = ? AND state = 'queued'", id)).await?
        >= Some(QUEUED_RUNS)
    {
        return Err(Error::Conflict(format!(
            "The thread has {QUEUED_RUNS} runs waiting, which is the limit. Wait, or stop them."
        )));
    }
    // A spawn has asked before it made anything.
    if cause == Requester::Agent && !new.is_task {
        let now = tx.now;
        check_agents_allowance(tx, caller, now).await?;
    }
    let run =
        insert(tx, thread, cause, new.agent, new.hand_over, new.is_task || cause == Requester::Agent).await?;
    if let Some(agent) = new.agent.filter(|_| thread.agent.is_none()) {
        threads::set_agent(tx, id, agent).await?;
    }
    if let Some(worker) = worker {
        tables::digests::count_wake(tx, thread, run.id.as_str(), worker.id.as_str()).await?;
    }
    tables::history::set_run(tx, id, first.seq, &run.id).await?;
    Ok(Some(run))
}

/// A worker's message becomes a report, which wakes its lead once the caps allow. One that is too long for a report
/// is also added to the lead's history.
async fn keep_for_later(tx: &mut Tx<'_>, lead: &Thread, worker: &Thread, new: NewRun) -> Result<()> {
    let waiting = sql!(
        "SELECT COUNT(*) FROM notices WHERE about_id = ? AND pr_id IS NULL AND state = 'pending'",
        worker.id
    );
    if tx.value(waiting).await? >= Some(QUEUED_RUNS) {
        return Err(Error::Conflict(format!(
            "{QUEUED_RUNS} of your messages wait for your lead, which is the limit. Say it in your answer."
        )));
    }
    for turn in new.turns {
        history::check_content(&turn.content)?;
        steps::reports::keep_message(tx, worker, &turn.content).await?;
        if turn.content.len() > CAUSE_CHARS {
            history::add_turns(tx, &lead.id, vec![turn], new.sender.clone()).await?;
        }
    }
    Ok(())
}

async fn is_under_way(db: &mut Db<'_>, thread: &ThreadId, new: &NewRun) -> Result<bool> {
    let words = match &new.canned {
        Some(Canned::Words) => sql!("h.content = ?", new.turns.first().map(|turn| turn.content.clone())),
        Some(Canned::Opening(opening)) => sql!("h.content LIKE ?", format!("{opening}%")),
        None => return Ok(false),
    };
    let same = sql!(
        "SELECT 1 FROM runs r JOIN history h ON h.run_id = r.id \
         WHERE r.thread_id = ? AND r.state IN ('queued', 'running') AND r.stop_asked = 0 AND ",
        thread
    )
    .then(words);
    db.exists(same.then_unless_null(sql!(" AND r.agent = ?", new.agent))).await
}

/// An agent runs under its host's owner's account, so the thread must be theirs on a machine of theirs.
#[boxed]
pub(crate) async fn check_may_run(db: &mut Db<'_>, caller: &Caller, thread: &Thread) -> Result<()> {
    caller.require(Need::Owner(&thread.owner_id), "start a thread's agent")?;
    let Some(obstacle) = thread.obstacle_to_runs() else { return Ok(()) };
    let is_local = sql!("SELECT 1 FROM hosts WHERE id = ? AND is_local = 1", thread.host_id);
    let refusal = match obstacle {
        Obstacle::NoWorktree => {
            format!("Thread {} has no worktree for an agent to work in. Make a thread on one.", thread.id)
        }
        Obstacle::OthersHost => {
            return Err(caller.refusal(Need::Owner(&thread.host_owner), "start an agent on a machine"));
        }
        Obstacle::HostRevoked => format!("{} was revoked. Join it again under Settings, Hosts.", thread.host),
        Obstacle::RunsNotAllowed if db.exists(is_local).await? => {
            "The demo starts no agents. Run `crewdeck` in a repository of yours.".into()
        }
        Obstacle::RunsNotAllowed => format!(
            "{} does not allow starting agents. Start `crewdeck host` there with --allow-runs.",
            thread.host
        ),
        Obstacle::WorktreeGone => format!(
            "The worktree of thread {} is gone, and cannot be restored. Spawn a new worker.",
            thread.id
        ),
    };
    Err(Error::Conflict(refusal))
}

pub(crate) async fn check_agents_allowance(db: &mut Db<'_>, caller: &Caller, now: Time) -> Result<()> {
    if steps::wakes::is_paused(db, &caller.id).await? {
        return Err(Error::Conflict(
            "The user has paused waking, so no agent may start another. Tell them what you wanted.".into(),
        ));
    }
    let today = sql!(
        "SELECT COUNT(*) FROM runs r JOIN hosts h ON h.id = r.host_id \
         WHERE h.owner_id = ? AND r.cause = 'agent' AND r.created_at > ?",
        caller.id,
        now - TimeDelta::days(1)
    );
    if db.value(today).await? >= Some(AGENT_RUNS_PER_DAY) {
        return Err(Error::Conflict(format!(
            "Your agents have asked for {AGENT_RUNS_PER_DAY} runs in a day, which is the limit. Tell the user."
        )));
    }
    Ok(())
}

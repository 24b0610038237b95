//! Runs: turns that Crewdeck has a thread's agent take. This file queues, stops and lists them; the server
//! that has the host's link starts and follows them.

mod begin;
mod follow;

use crewdeck_model::agent::{Cause, RunState, run_of};
use crewdeck_model::history::{Agent, Entry, Kind};
use crewdeck_model::id::{HostId, RunId, ThreadId};
use crewdeck_model::limits::{AGENT_RUNS_PER_DAY, LIVE_MESSAGE_CHARS, QUEUED_RUNS};
use crewdeck_model::person::Need;
use crewdeck_model::reclaim::Action;
use crewdeck_model::text::{number, quoted};
use crewdeck_model::thread::Thread;
use crewdeck_model::worktree::WorktreeState;
use crewdeck_model::{Time, TimeDelta, brief, watch};
use serde::{Deserialize, Serialize};

pub(crate) use self::follow::finish;
use crate::history::{self, Posted, Reader};
use crate::ids::new_id;
use crate::store::{Db, Json, Sql, Tx};
use crate::{Caller, Engine, Error, Page, PageRequest, Result, agents, threads};

#[derive(Debug, Default)]
pub struct NewRun {
    pub turns: Vec<Posted>,
    /// By default the thread's last, or else Claude Code.
    pub agent: Option<Agent>,
    pub hand_over: Option<HandOver>,
    /// The agent that asks, if no person does.
    pub sender: Option<String>,
}

/// A new session that opens with this brief. Stored as JSON.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct HandOver {
    pub of: ThreadId,
    pub request: brief::Request,
}

row_struct! {
    #[derive(Debug, Clone)]
    pub struct Run {
        pub id: RunId,
        pub seq: i64,
        pub thread_id: ThreadId,
        pub cause: Cause,
        pub agent: Option<Agent>,
        pub state: RunState,
        /// Its words went to a live session.
        pub handed: bool,
        pub stop_asked: bool,
        pub error: Option<String>,
        pub created_at: Time,
        pub ended_at: Option<Time>,
        denied: Option<Json<Vec<String>>>,
        hand_over: Option<Json<HandOver>>,
        own_id: Option<String>,
        resumes: bool,
        launched: bool,
    }
}

impl Run {
    /// The tool calls that its owner's settings did not allow.
    pub fn denied(&self) -> &[String] {
        self.denied.as_ref().map_or(&[], |denied| &denied.0)
    }

    fn seen_by(self, reader: Option<Reader>) -> Self {
        let Some(reader) = reader else { return Self { error: None, denied: None, ..self } };
        let denied =
            self.denied.map(|calls| Json(calls.0.into_iter().map(|call| reader.sees(call)).collect()));
        Self { error: self.error.map(|error| reader.sees(error)), denied, ..self }
    }
}

impl Engine {
    /// Stores the new turns and queues a run for them. `None` when none of them is new.
    pub async fn start_run(&self, caller: &Caller, id: &ThreadId, new: NewRun) -> Result<Option<Run>> {
        let mut tx = self.write().await?;
        let thread = threads::get_untrashed(&mut tx, id).await?;
        caller.require(Need::Owner(&thread.owner_id), "start a thread's agent")?;
        let sender = new.sender.clone();
        let cause = if new.sender.is_some() { Cause::Agent } else { Cause::Person };
        let turns = history::add_turns(&mut tx, id, new.turns, new.sender).await?;
        let Some(first) = turns.first() else {
            return Ok(None);
        };
        check_may_run(&mut tx, caller, &thread).await?;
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
            history::readable(&mut tx, caller, &hand_over.of).await?;
            hand_over.request.checked().map_err(|error| Error::Invalid(error.to_string()))?;
        }
        if tx.value(sql!("SELECT COUNT(*) FROM runs WHERE thread_id = ? AND state = 'queued'", id)).await?
            >= Some(QUEUED_RUNS)
        {
            return Err(Error::Conflict(format!(
                "The thread has {QUEUED_RUNS} runs waiting, which is the limit. Wait, or stop them."
            )));
        }
        if cause == Cause::Agent {
            let now = tx.now;
            check_agents_allowance(&mut tx, caller, now).await?;
        }
        let run = insert(&mut tx, &thread, cause, new.agent, new.hand_over).await?;
        if let Some(worker) = sender
            && tx.exists(sql!("SELECT 1 FROM threads WHERE id = ? AND lead_id = ?", worker, id)).await?
        {
            agents::wake_for_message(&mut tx, &thread, &worker, &run.id).await?;
        }
        tx.run(sql!("UPDATE history SET run_id = ? WHERE thread_id = ? AND seq >= ?", run.id, id, first.seq))
            .await?;
        tx.commit().await?;
        // The run would do this too, but its caller should find the worktree there.
        if let Some(worktree) = thread.worktree.filter(|worktree| worktree.state == WorktreeState::Reclaimed)
        {
            let _ = self.act_on_worktree(caller, &worktree.id, Action::Restore).await;
        }
        Ok(Some(run))
    }

    /// Queues a run that tells the thread's agent what is wrong with its PR now.
    pub async fn send_failure(&self, caller: &Caller, id: &ThreadId) -> Result<Option<Run>> {
        let thread = self.thread(caller, id).await?;
        caller.require(Need::Owner(&thread.owner_id), "start a thread's agent")?;
        if let Some(error) = thread.pr.as_ref().and_then(|pr| pr.error()) {
            return Err(Error::Conflict(format!(
                "Its pull request's state is not known now. {}",
                error.message
            )));
        }
        let content = thread
            .pr
            .as_ref()
            .and_then(watch::failure)
            .ok_or(Error::Conflict("Nothing is wrong with its pull request now.".into()))?;
        self.start_run(caller, id, NewRun { turns: vec![Posted { id: None, content }], ..NewRun::default() })
            .await
    }

    /// Stops the thread's run, and drops those that wait. Their turns stay in its history.
    pub async fn stop_runs(&self, caller: &Caller, id: &ThreadId) -> Result<()> {
        let mut tx = self.write().await?;
        caller.require(Need::OwnerOrAdmin(&threads::get(&mut tx, id).await?.owner_id), "stop a run")?;
        stop_where(&mut tx, sql!("thread_id = ?", id)).await?;
        tx.commit().await
    }

    /// Newest first. Those who may not read the thread's words get no errors and no denied calls.
    pub async fn runs(&self, caller: &Caller, id: &ThreadId, page: PageRequest) -> Result<Page<Run>> {
        let mut db = self.read().await?;
        let reader = Reader::of(&threads::get(&mut db, id).await?, caller);
        let runs: Vec<Run> =
            db.all(sql!("SELECT * FROM runs WHERE thread_id = ?", id).then(page.newest_first("seq"))).await?;
        let runs = runs.into_iter().map(|run| run.seen_by(reader));
        Ok(page.cut(runs.collect(), |run| run.seq))
    }

    pub async fn run_of(&self, caller: &Caller, id: &RunId) -> Result<Run> {
        let mut db = self.read().await?;
        let run: Option<Run> = db.optional(sql!("SELECT * FROM runs WHERE id = ?", id)).await?;
        let run =
            run.ok_or_else(|| Error::NotFound(format!("There is no run {}.", quoted(id.as_str(), 40))))?;
        let (_, reader) = history::readable(&mut db, caller, &run.thread_id).await?;
        Ok(run.seen_by(Some(reader)))
    }
}

/// An agent runs under its host's owner's account, so the thread must be theirs on a machine of theirs.
pub(crate) async fn check_may_run(db: &mut Db<'_>, caller: &Caller, thread: &Thread) -> Result<()> {
    caller.require(Need::Owner(&thread.owner_id), "start a thread's agent")?;
    let Some(worktree) = &thread.worktree else {
        return Err(Error::Conflict(format!(
            "Thread {} has no worktree for an agent to work in. Make a thread on one.",
            thread.id
        )));
    };
    caller.require(Need::Owner(&thread.host_owner), "start an agent on a machine")?;
    let (is_local, allows_runs, allows_reclaims, is_saved): (bool, bool, bool, Option<String>) = db.one(sql!(
        "SELECT h.is_local, h.allows_runs, h.allows_reclaims, w.reclaim_id FROM worktrees w JOIN hosts h ON h.id = w.host_id WHERE w.id = ?", worktree.id
    )).await?;
    let refusal = match worktree.state {
        _ if !allows_runs && is_local => {
            "The demo starts no agents. Run `crewdeck` in a repository of yours.".into()
        }
        _ if !allows_runs => format!(
            "{} does not allow starting agents. Start `crewdeck host` there with --allow-runs.",
            thread.host
        ),
        WorktreeState::Present => return Ok(()),
        WorktreeState::Reclaimed if is_saved.is_some() && allows_reclaims => return Ok(()),
        _ => format!(
            "The worktree of thread {} is gone, and cannot be restored. Spawn a new worker.",
            thread.id
        ),
    };
    Err(Error::Conflict(refusal))
}

pub(crate) async fn check_agents_allowance(db: &mut Db<'_>, caller: &Caller, now: Time) -> Result<()> {
    if agents::is_paused(db, &caller.id).await? {
        return Err(Error::Conflict(
            "The user has paused waking, so no agent may start another. Tell them what you wanted.".into(),
        ));
    }
    let today = sql!(
        "SELECT COUNT(*) FROM runs r JOIN hosts h ON h.id = r.host_id WHERE h.owner_id = ? AND r.cause = 'agent' AND r.created_at > ?",
        caller.id,
        now - TimeDelta::days(1)
    );
    match db.value(today).await? >= Some(AGENT_RUNS_PER_DAY) {
        true => Err(Error::Conflict(format!(
            "Your agents have asked for {AGENT_RUNS_PER_DAY} runs in a day, which is the limit. Tell the user."
        ))),
        false => Ok(()),
    }
}

async fn insert(
    tx: &mut Tx<'_>,
    thread: &Thread,
    cause: Cause,
    agent: Option<Agent>,
    hand_over: Option<HandOver>,
) -> Result<Run> {
    let (id, seq, now): (RunId, _, _) = (new_id()?, tx.next_seq(), tx.now);
    tx.stir(&thread.host_id);
    tx.announce();
    tx.one(sql!(
        "INSERT INTO runs (id, seq, thread_id, host_id, cause, agent, hand_over, state, created_at) VALUES (?, ?, ?, ?, ?, ?, ?, 'queued', ?) RETURNING *",
        id, seq, thread.id, thread.host_id, cause, agent, hand_over.map(Json), now
    )).await
}

pub(crate) async fn stop_where(tx: &mut Tx<'_>, which: Sql) -> Result<()> {
    let asked = sql!("UPDATE runs SET stop_asked = 1 WHERE state IN ('queued', 'running') AND ").then(which);
    for (run, host, state, handed) in tx
        .all::<(RunId, HostId, RunState, bool)>(asked.then(sql!(" RETURNING id, host_id, state, handed")))
        .await?
    {
        if state == RunState::Queued {
            finish(tx, &run, RunState::Stopped, None, Vec::new()).await?;
        } else if handed {
            let error = "Its message has gone to the open session, and cannot be recalled. Interrupt the agent there.";
            finish(tx, &run, RunState::Stopped, Some(error.into()), Vec::new()).await?;
        }
        tx.stir(host);
        tx.announce();
    }
    Ok(())
}

pub(crate) async fn last_agent(db: &mut Db<'_>, thread: &ThreadId) -> Result<Option<Agent>> {
    db.value(sql!(
        "SELECT agent FROM agent_sessions WHERE thread_id = ? ORDER BY modified_at DESC LIMIT 1",
        thread
    ))
    .await
}

/// The thread's next run, if it is its turn and a live session of this agent can take it.
pub(crate) async fn next_to_hand_over(
    tx: &mut Tx<'_>,
    thread: &ThreadId,
    agent: Agent,
) -> Result<Option<RunId>> {
    let next: Option<Run> = tx
        .optional(sql!(
            "SELECT * FROM runs WHERE thread_id = ? AND state IN ('queued', 'running') ORDER BY seq LIMIT 1",
            thread
        ))
        .await?;
    let fits = |run: &Run| {
        run.state == RunState::Queued
            && run.hand_over.is_none()
            && run.agent.is_none_or(|wanted| wanted == agent)
    };
    Ok(next.filter(fits).map(|run| run.id))
}

/// The turns that a run is for. Those that an agent sent say so.
pub(crate) async fn words(db: &mut Db<'_>, run: &RunId) -> Result<String> {
    let turns: Vec<(String, Option<String>)> =
        db.all(sql!("SELECT content, sender FROM history WHERE run_id = ? ORDER BY seq", run)).await?;
    let said = |(text, sender): (String, Option<String>)| match sender {
        Some(sender) => format!("From another agent ({sender}), not from the user:\n{text}"),
        None => text,
    };
    Ok(Vec::from_iter(turns.into_iter().map(said)).join("\n\n"))
}

/// A run's turns were stored when it was asked for, so the transcript's copy of its prompt is left out.
pub(crate) async fn drop_prompts(tx: &mut Tx<'_>, host: &HostId, entries: &mut Vec<Entry>) -> Result<()> {
    let sent_by = |entry: &Entry| run_of(&entry.text).filter(|_| entry.kind == Kind::User);
    let marked = Vec::from_iter(entries.iter().filter_map(sent_by));
    if !marked.is_empty() {
        let known: Vec<RunId> =
            tx.column(sql!("SELECT id FROM runs WHERE host_id = ? AND id IN (?)", host, marked)).await?;
        entries.retain(|entry| sent_by(entry).is_none_or(|run| !known.contains(&run)));
    }
    Ok(())
}

//! Ending and stopping runs, and what the use cases and the workers both ask about them.

use crewdeck_model::agent::{RunState, run_of};
use crewdeck_model::brief::redact;
use crewdeck_model::history::{Agent, Entry, Kind};
use crewdeck_model::id::{DigestId, HostId, NoticeId, RunId, SessionId, ThreadId};
use crewdeck_model::limits::{DENIALS_KEPT, TITLE_CHARS};
use crewdeck_model::text::one_line;
use crewdeck_model::watch::digest::Route;
use crewdeck_model::{Time, TimeDelta};

use crate::store::tables::runs::Run;
use crate::store::{Db, Sql, Tx, tables};
use crate::{Result, boxed, steps};

/// A run's prompt that is recorded this long after the run has ended was sent again by a person, who may have changed it.
const SENT_AGAIN_AFTER: TimeDelta = TimeDelta::seconds(10);

/// Does nothing to a run that is over already.
#[boxed]
pub async fn finish(
    tx: &mut Tx<'_>,
    run: &RunId,
    state: RunState,
    error: Option<String>,
    denied: Vec<String>,
) -> Result<()> {
    let denied: Vec<_> =
        denied.iter().take(DENIALS_KEPT).map(|call| one_line(&redact(call), TITLE_CHARS)).collect();
    let error = error.map(|error| one_line(&redact(&error), 2 * TITLE_CHARS));
    let Some(ended) = tables::runs::end(tx, run, state, error, denied).await? else { return Ok(()) };
    let thread = ended.thread_id.clone();
    if state != RunState::Done {
        let words =
            if state == RunState::Failed { "[run] A run failed." } else { "[run] A run was stopped." };
        steps::history::add_end_of_run(tx, &thread, run, words).await?;
        steps::exchange::note_broken_run(tx, &thread, run).await?;
    }
    steps::reports::note_end(tx, &ended).await?;
    // Its transcript has been read to the end. Another wake would most likely go the same way.
    let unconfirmed = sql!("run_id = ? AND route = 'run'", run);
    release_digests(tx, unconfirmed, Some("the run that was to tell it ended first")).await?;

    super::turns::update_lease(tx, &thread).await
}

/// Puts the notices of these digests back into the outbox. With a reason, they wait for the next turn
/// and the people are told; with none, they may wake again.
pub async fn release_digests(tx: &mut Tx<'_>, which: Sql, reason: Option<&str>) -> Result<()> {
    let released: Vec<(DigestId, Option<RunId>, Route)> = tables::digests::delete_where(tx, which).await?;
    for (id, run, route) in released {
        let notices: Vec<NoticeId> = tables::notices::take_out_of_digest(tx, &id).await?;
        if let Some(reason) = reason {
            super::wakes::hold_back(tx, &notices, reason).await?;
            // It woke nobody, and is not tried again.
            tables::digests::uncount_wakes(tx, &id).await?;
        }
        if route != Route::Run
            && let Some(run) = run
        {
            let error = format!(
                "The message did not reach the live session: {}.",
                reason.unwrap_or("its transcript never showed it")
            );
            Box::pin(finish(tx, &run, RunState::Failed, Some(error), Vec::new())).await?;
        }
    }
    Ok(())
}

pub async fn stop_where(tx: &mut Tx<'_>, which: Sql) -> Result<()> {
    for run in tables::runs::ask_to_stop_where(tx, which).await? {
        if run.state == RunState::Queued {
            finish(tx, &run.id, RunState::Stopped, None, Vec::new()).await?;
        } else if run.handed {
            let error = "Its message has gone to the open session, and cannot be recalled. Interrupt the \
                agent there.";
            finish(tx, &run.id, RunState::Stopped, Some(error.into()), Vec::new()).await?;
        }
    }
    Ok(())
}

/// Returns the agent of the thread's newest session. Before there is any, it is the one that was last asked for.
pub async fn last_agent(db: &mut Db<'_>, thread: &ThreadId) -> Result<Option<Agent>> {
    let of_session = sql!(
        "SELECT agent FROM agent_sessions WHERE thread_id = ? ORDER BY modified_at DESC LIMIT 1",
        thread
    );
    if let Some(agent) = db.value(of_session).await? {
        return Ok(Some(agent));
    }
    db.value(sql!(
        "SELECT agent FROM runs WHERE thread_id = ? AND agent IS NOT NULL ORDER BY seq DESC LIMIT 1",
        thread
    ))
    .await
}

/// The thread's next run, if it is its turn and a live session of this agent can take it.
pub async fn next_to_hand_over(tx: &mut Tx<'_>, thread: &ThreadId, agent: Agent) -> Result<Option<RunId>> {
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
    let Some(run) = next.filter(fits) else { return Ok(None) };
    let thread = tables::threads::get(tx, thread).await?;
    Ok(steps::budget::stop(tx, &thread).await?.is_none().then_some(run.id))
}

/// The turns that a run is for. Those that an agent sent say so.
pub async fn words(db: &mut Db<'_>, run: &RunId) -> Result<String> {
    let turns: Vec<(String, Option<String>)> = db
        .all(sql!(
            "SELECT content, sender FROM history WHERE run_id = ? AND kind = ? ORDER BY seq",
            run,
            Kind::User
        ))
        .await?;
    let said = |(text, sender): (String, Option<String>)| match sender {
        Some(sender) => format!("From another agent ({sender}), not from the user:\n{text}"),
        None => text,
    };
    Ok(turns.into_iter().map(said).collect::<Vec<_>>().join("\n\n"))
}

/// A run's turns were stored when it was asked for, so the transcript's copy of its prompt is left out. It
/// only says when the agent got them.
#[boxed]
pub async fn drop_prompts(
    tx: &mut Tx<'_>,
    host: &HostId,
    session: &SessionId,
    entries: &mut Vec<Entry>,
) -> Result<()> {
    let sent_by = |entry: &Entry| if entry.kind == Kind::User { run_of(&entry.text) } else { None };
    let marked: Vec<_> = entries.iter().filter_map(sent_by).collect();
    if marked.is_empty() {
        return Ok(());
    }
    let known: Vec<(RunId, Option<SessionId>, Option<Time>)> = tx
        .all(sql!(
            "SELECT r.id, s.id AS ran_in, r.ended_at FROM runs r \
         LEFT JOIN agent_sessions s ON s.id = ? AND s.own_id = r.own_id WHERE r.host_id = ? AND r.id IN (?)",
            session,
            host,
            marked
        ))
        .await?;
    let mut kept = Vec::new();
    for entry in entries.drain(..) {
        let run = sent_by(&entry);
        let Some((run, ran_in, ended_at)) = known.iter().find(|(id, ..)| Some(id) == run.as_ref()) else {
            kept.push(entry);
            continue;
        };
        // A fork's copy of the prompt has the fork's time.
        let Some(at) = entry.at.filter(|_| ran_in.is_some()) else { continue };
        if ended_at.is_some_and(|ended_at| at > ended_at + SENT_AGAIN_AFTER) {
            kept.push(entry);
        } else {
            tables::history::set_delivered(tx, run, at).await?;
        }
    }
    *entries = kept;
    Ok(())
}

/// Leaves out of `history h` the turns that still wait for their run, and those that Stop cancelled.
pub fn not_waiting() -> Sql {
    sql!(
        " AND NOT EXISTS (SELECT 1 FROM runs w WHERE w.id = h.run_id AND w.launched = 0 \
             AND w.state IN ('queued', 'running', 'stopped'))"
    )
}

//! Actions that start, stop and wake agents.

use crewdeck_engine::agents::WakingChange;
use crewdeck_engine::history::Posted;
use crewdeck_engine::runs::{Canned, HandOver, NewRun, Run};
use crewdeck_engine::threads::ThreadChange;
use crewdeck_model::brief::NO_TASK;
use crewdeck_model::history::Agent;
use crewdeck_model::id::{PrId, ThreadId};
use crewdeck_model::live::Done;
use crewdeck_model::watch::waking::Switch;
use leptos::prelude::server;

use super::{ActionError, chosen, filled, request_context, whole_number};
use crate::pages::BriefChoice;

/// A form sends each line's end as CRLF.
fn turn(content: &str) -> Vec<Posted> {
    vec![Posted { id: None, content: content.replace("\r\n", "\n") }]
}

fn at_composer() -> Done {
    Done { anchor: Some("composer".into()), ..Done::default() }
}

fn started(run: Option<Run>) -> Done {
    let message =
        run.is_none().then(|| "The same is under way already. To send it again, stop that first.".into());
    Done { message, ..at_composer() }
}

#[server(prefix = "/actions", endpoint = "send-message")]
pub async fn send_message(
    thread: ThreadId,
    content: String,
    agent: Option<String>,
) -> Result<Done, ActionError> {
    let (engine, caller) = request_context()?;
    let agent = chosen(agent.unwrap_or_default())?;
    engine.start_run(&caller, &thread, NewRun { turns: turn(&content), agent, ..NewRun::default() }).await?;
    Ok(at_composer())
}

#[server(prefix = "/actions", endpoint = "send-failure")]
pub async fn send_failure(thread: ThreadId, pr: PrId) -> Result<Done, ActionError> {
    let (engine, caller) = request_context()?;
    let done = started(engine.send_failure(&caller, &thread, &pr).await?);
    Ok(Done { message: done.message.or(Some("Sent to the worker.".into())), ..done })
}

#[server(prefix = "/actions", endpoint = "tell-workers")]
pub async fn tell_workers(lead: ThreadId, wanted: bool) -> Result<Done, ActionError> {
    let (engine, caller) = request_context()?;
    engine
        .change_thread(
            &caller,
            &lead,
            ThreadChange { tells_workers: Some(wanted), ..ThreadChange::default() },
        )
        .await?;
    Ok(Done::default())
}

/// It sends the brief that the form's own controls show.
#[server(prefix = "/actions", endpoint = "hand-over")]
pub async fn hand_to_agent(
    thread: ThreadId,
    agent: Agent,
    task: String,
    mode: String,
    turns: String,
    max_chars: String,
) -> Result<Done, ActionError> {
    let (engine, caller) = request_context()?;
    let hand_over =
        Some(HandOver { of: thread.clone(), request: BriefChoice { mode, turns, max_chars }.request()? });
    let turns = turn(filled(task).as_deref().unwrap_or(NO_TASK));
    let run = engine
        .start_run(
            &caller,
            &thread,
            NewRun {
                turns,
                agent: Some(agent),
                hand_over,
                sender: None,
                canned: Some(Canned::Words),
                is_task: true,
            },
        )
        .await?;
    Ok(started(run))
}

#[server(prefix = "/actions", endpoint = "stop-runs")]
pub async fn stop_runs(thread: ThreadId) -> Result<Done, ActionError> {
    let (engine, caller) = request_context()?;
    engine.stop_runs(&caller, &thread).await?;
    Ok(at_composer())
}

#[server(prefix = "/actions", endpoint = "switch-waking")]
pub async fn switch_waking(state: Switch) -> Result<Done, ActionError> {
    let (engine, caller) = request_context()?;
    engine.change_waking(&caller, WakingChange { state: Some(state), ..WakingChange::default() }).await?;
    Ok(Done::default())
}

#[server(prefix = "/actions", endpoint = "cap-waking")]
pub async fn cap_waking(
    cooldown_seconds: String,
    per_pr: String,
    per_day: String,
) -> Result<Done, ActionError> {
    let (engine, caller) = request_context()?;
    let caps = WakingChange {
        state: None,
        cooldown_seconds: Some(whole_number(&cooldown_seconds, "The time between wakes")?),
        per_pr: Some(whole_number(&per_pr, "The cap for a PR")?),
        per_day: Some(whole_number(&per_day, "The cap for a day")?),
    };
    engine.change_waking(&caller, caps).await?;
    Ok(Done::saying("Saved."))
}

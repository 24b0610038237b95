//! Writing to a thread's agent, and how its runs stand.

use crewdeck_engine::runs::Run;
use crewdeck_engine::sessions::Session;
use crewdeck_model::agent::RunState;
use crewdeck_model::history::Agent;
use crewdeck_model::person::Need;
use crewdeck_model::text::counted;
use crewdeck_model::thread::Thread;
use crewdeck_model::watch;
use crewdeck_model::worktree::WorktreeState;
use leptos::prelude::*;
use leptos::server_fn::ServerFn;

use crate::actions::agents::{SendFailure, SendMessage, StopRuns};
use crate::parts::forms::{action, button, hidden, select};
use crate::parts::{callout, hint, icon, prose};
use crate::site::Visit;

/// For showing only the controls that will work.
pub fn may_run(thread: &Thread, visit: &Visit) -> bool {
    let has_worktree =
        thread.worktree.as_ref().is_some_and(|worktree| worktree.state != WorktreeState::Missing);
    has_worktree
        && !thread.trashed
        && visit.may(Need::Owner(&thread.owner_id))
        && thread.host_owner == thread.owner_id
}

/// `runs` are the newest first.
pub fn composer(thread: &Thread, sessions: &[Session], runs: &[Run], visit: &Visit) -> Option<AnyView> {
    let under_way = Vec::from_iter(runs.iter().filter(|run| !run.state.is_over()));
    let can_stop = visit.may(Need::OwnerOrAdmin(&thread.owner_id)) && under_way.iter().any(|run| !run.handed);
    let stop = || {
        can_stop.then(
            || view! { <button type="submit" class="button" form="stop">{icon("stop")} "Stop"</button> },
        )
    };
    let status = || view! { <span class="hint grow" id="run-status" role="status">{standing(thread, &under_way, visit)}</span> };
    let outcome = runs.first().filter(|run| run.state.is_over()).map(outcome).unwrap_or_default();
    let controls = match may_run(thread, visit) {
        true => {
            let (agent, others) = (
                sessions.last().map(|session| session.agent),
                [(Agent::Codex.to_string(), Agent::Codex.name().to_owned())],
            );
            let label = format!("Message {}", agent.map_or("the agent", Agent::name));
            view! {
                <form class="composer" method="post" action=SendMessage::PATH>
                    {hidden(&[("thread", thread.id.as_str())])}
                    <textarea class="input" name="content" rows="3" aria-label=label.clone() placeholder=label required></textarea>
                    <div class="cluster">
                        {status()}
                        {(agent.is_none() && runs.is_empty()).then(|| select("agent", "Agent", Agent::Claude.name(), others, ""))}
                        {stop()}
                        <button type="submit" class="button primary" id="send">"Send"</button>
                    </div>
                </form>
            }
            .into_any()
        }
        false if under_way.is_empty() && outcome.is_empty() => return None,
        false => view! { <div class="cluster">{status()} {stop()}</div> }.into_any(),
    };
    let stop_form = view! { <form id="stop" method="post" action=StopRuns::PATH hidden>{hidden(&[("thread", thread.id.as_str())])}</form> };
    Some(
        view! { <div class="card-body composing" id="composer">{outcome} {controls} {stop_form}</div> }
            .into_any(),
    )
}

pub fn send_failure(thread: &Thread, runs: &[Run], visit: &Visit) -> Option<AnyView> {
    let is_wanted = may_run(thread, visit)
        && thread.pr.as_ref().and_then(watch::failure).is_some()
        && runs.iter().all(|run| run.state.is_over());
    is_wanted.then(|| {
        action::<SendFailure>(
            "",
            &[("thread", thread.id.as_str())],
            button("primary", Some("hand"), "Send the failure to the worker"),
        )
    })
}

fn standing(thread: &Thread, under_way: &[&Run], visit: &Visit) -> String {
    let waiting =
        counted(under_way.iter().filter(|run| run.state == RunState::Queued).count() as u64, "message");
    let is_busy = thread.is_running(visit.overview.now);
    match under_way.last() {
        _ if thread.host_away_since.is_some() => {
            format!("{} is offline. A message waits until it is back.", thread.host)
        }
        Some(run) if run.stop_asked => "Stopping…".into(),
        Some(run) if run.state == RunState::Queued && is_busy => {
            format!("{waiting} waiting for this turn to end.")
        }
        Some(run) if run.state == RunState::Queued => {
            format!("{waiting} waiting: for a free place, or for the open session’s next prompt.")
        }
        Some(_) if under_way.len() > 1 => format!("{waiting} waiting for this run to end."),
        Some(run) if run.handed => "Sent to the open session.".into(),
        _ if is_busy => "A message sent now waits until this turn ends.".into(),
        _ if thread.worktree.as_ref().is_some_and(|worktree| worktree.state == WorktreeState::Reclaimed) => {
            "Sending restores its worktree.".into()
        }
        _ => "It runs within your own permission settings.".into(),
    }
}

fn outcome(run: &Run) -> Vec<AnyView> {
    let failed = run
        .error
        .as_ref()
        .map(|error| callout("bad", "fail", view! { <b>{if run.state == RunState::Failed { "The last run failed." } else { "Not stopped." }}</b> " " {prose(error)} }));
    let calls = run.denied().iter().map(|call| view! { <li><code>{call.clone()}</code></li> }).collect_view();
    let denied = view! {
        <b>{format!("The last run was denied {}.", counted(run.denied().len() as u64, "tool call"))}</b> " "
        {hint("Change the agent’s own permissions, then send again.")}
        <ul class="denied">{calls}</ul>
    };
    failed.into_iter().chain((!run.denied().is_empty()).then(|| callout("warn", "lock", denied))).collect()
}

//! Writing to a thread's agent, and how its runs stand.

use crewdeck_engine::history::Session;
use crewdeck_engine::runs::Run;
use crewdeck_model::agent::RunState;
use crewdeck_model::history::Agent;
use crewdeck_model::person::Need;
use crewdeck_model::run_place::Obstacle;
use crewdeck_model::text::counted;
use crewdeck_model::thread::Thread;
use crewdeck_model::watch;
use crewdeck_model::worktree::WorktreeState;
use leptos::prelude::*;
use leptos::server_fn::ServerFn;

use crate::actions::agents::{SendMessage, StopRuns};
use crate::markup::{Draw, Markup};
use crate::parts::cause::SendFailureButton;
use crate::parts::forms::{Hidden, PressKey};
use crate::parts::state::Tone;
use crate::parts::{Callout, Icon, Prose};
use crate::site::Visit;

/// Says whether to show the controls that start its agent.
pub fn may_run(thread: &Thread, visit: &Visit) -> bool {
    is_own(thread, visit) && thread.obstacle_to_runs().is_none()
}

fn is_own(thread: &Thread, visit: &Visit) -> bool {
    !thread.trashed && visit.may(Need::Owner(&thread.owner_id))
}

/// Tells the owner why there is nowhere to write.
fn why_no_runs(thread: &Thread, visit: &Visit) -> Option<String> {
    if !is_own(thread, visit) || thread.obstacle_to_runs() != Some(Obstacle::RunsNotAllowed) {
        None
    } else if visit.site.is_demo {
        Some(
            "The demo starts no agents. With a repository of yours, you write to a thread’s agent here."
                .into(),
        )
    } else {
        Some(format!(
            "To write to its agent from here, start `crewdeck host` on {} with `--allow-runs`.",
            thread.host
        ))
    }
}

#[component]
pub fn NoAgentHint<'a>(thread: &'a Thread) -> Markup {
    let text = format!(
        "{} has no agent that Crewdeck can start. Install one, and run `crewdeck setup` there.",
        thread.host
    );
    view! {
        <span class="hint">
            <Prose text />
        </span>
    }
    .draw()
}

/// Until a session has begun, or when its agent is gone, the agent can be chosen. The last choice stays.
fn agent_choice(thread: &Thread, runs: &[Run]) -> Markup {
    if thread.host_agents.is_empty() {
        return view! { <NoAgentHint thread /> }.draw();
    }
    let chosen =
        runs.iter().find_map(|run| run.agent).unwrap_or(Agent::DEFAULT).or_first_of(&thread.host_agents);
    let option = |agent: &Agent| {
        let is_chosen = *agent == chosen;
        view! {
            <option value=agent.as_str() selected=is_chosen>
                {agent.name()}
            </option>
        }
    };
    view! {
        <span class="select">
            <select class="input" name=field!(SendMessage.agent).as_str() aria-label="Agent">
                {thread.host_agents.iter().map(option).collect_view()}
            </select>
        </span>
    }
    .draw()
}

/// `runs` are the newest first.
#[component]
pub fn Composer<'a>(
    thread: &'a Thread,
    sessions: &'a [Session],
    runs: &'a [Run],
    visit: &'a Visit,
) -> Option<Markup> {
    let under_way: Vec<_> = runs.iter().filter(|run| !run.state.is_over()).collect();
    let can_stop = visit.may(Need::OwnerOrAdmin(&thread.owner_id)) && under_way.iter().any(|run| !run.handed);
    let stop = || {
        can_stop.then(|| {
            view! {
                <button type="submit" class="button" form="stop">
                    <Icon name="stop" />
                    "Stop"
                </button>
            }
        })
    };
    let status = || {
        view! {
            <span class="hint grow" id="run-status" role="status">
                {standing(thread, sessions, &under_way, visit)}
            </span>
        }
    };
    let outcome =
        runs.first().filter(|run| run.state.is_over()).map(|run| outcome(run, thread)).unwrap_or_default();
    let controls = if may_run(thread, visit) {
        let agent =
            sessions.last().map(|session| session.agent).filter(|agent| thread.host_agents.contains(agent));
        let label = format!("Message {}", agent.map_or("the agent", Agent::name));
        view! {
            <form class="composer" method="post" action=SendMessage::PATH>
                <PressKey />
                <Hidden name=field!(SendMessage.thread) value=thread.id.as_str() />
                <textarea
                    class="input"
                    name=field!(SendMessage.content).as_str()
                    rows="3"
                    aria-label=label.clone()
                    placeholder=label
                    required
                ></textarea>
                <div class="cluster">
                    {status()} {agent.is_none().then(|| agent_choice(thread, runs))} {stop()}
                    <button type="submit" class="button primary" id="send">
                        "Send"
                    </button>
                </div>
            </form>
        }
        .draw()
    } else if under_way.is_empty() && outcome.is_empty() {
        let text = why_no_runs(thread, visit)?;
        view! {
            <p class="hint">
                <Prose text />
            </p>
        }
        .draw()
    } else {
        view! { <div class="cluster">{status()} {stop()}</div> }.draw()
    };
    let stop_form = can_stop.then(|| {
        view! {
            <form id="stop" method="post" action=StopRuns::PATH hidden>
                <PressKey />
                <Hidden name=field!(StopRuns.thread) value=thread.id.as_str() />
            </form>
        }
    });
    Some(
        view! {
            <div class="card-body composing" id="composer">
                {outcome}
                {controls}
                {stop_form}
            </div>
        }
        .draw(),
    )
}

#[component]
pub fn SendFailureOffer<'a>(thread: &'a Thread, runs: &'a [Run], visit: &'a Visit) -> Option<Markup> {
    let pr = thread.pr.as_ref().filter(|pr| watch::failure(pr, &[]).is_some())?;
    (may_run(thread, visit) && runs.iter().all(|run| run.state.is_over()))
        .then(|| view! { <SendFailureButton worker=&thread.id pr=&pr.id /> }.draw())
}

fn standing(thread: &Thread, sessions: &[Session], under_way: &[&Run], visit: &Visit) -> String {
    let waiting =
        counted(under_way.iter().filter(|run| run.state == RunState::Queued).count() as u64, "message");
    let is_busy = thread.is_running(visit.overview.now);
    match under_way.last() {
        _ if thread.host_is_revoked => format!("{} was revoked.", thread.host),
        _ if thread.host_away_since.is_some() => {
            format!("{} is offline. A message waits until it is back.", thread.host)
        }
        Some(run) if run.stop_asked => "Stopping…".into(),
        Some(run) if run.state == RunState::Queued && is_busy => {
            format!("{waiting} waiting for this turn to end.")
        }
        _ if !is_busy && let Some(reason) = sessions.iter().find_map(|session| session.cannot_be_woken) => {
            format!("{reason}, so messages wait for your next prompt there.")
        }
        Some(run) if run.state == RunState::Queued => {
            format!(
                "{waiting} waiting: for a free place, for room in its owner’s budget, or for a session that is open in its checkout."
            )
        }
        Some(_) if under_way.len() > 1 => format!("{waiting} waiting for this run to end."),
        Some(run) if run.handed => "Sent to the open session.".into(),
        _ if is_busy => "A message sent now waits until this turn ends.".into(),
        _ if thread.worktree.as_ref().is_some_and(|worktree| worktree.state == WorktreeState::Reclaimed) => {
            "Sending restores its worktree.".into()
        }
        _ if thread.is_worker() => "It runs within your settings for workers.".into(),
        _ => "It runs within your own permission settings.".into(),
    }
}

fn outcome(run: &Run, thread: &Thread) -> Vec<Markup> {
    let failed = run.error.as_ref().map(|error| {
        view! {
            <Callout tone=Tone::Bad icon="fail">
                <b>{if run.state == RunState::Failed { "The last run failed." } else { "Not stopped." }}</b>
                " "
                <Prose text=error />
            </Callout>
        }
        .draw()
    });
    let calls = run
        .denied()
        .iter()
        .map(|call| {
            view! {
                <li>
                    <code>{call.clone()}</code>
                </li>
            }
        })
        .collect_view();
    let denied = view! {
        <b>{format!("The last run was denied {}.", counted(run.denied().len() as u64, "tool call"))}</b>
        <ul class="denied">{calls}</ul>
        <p>
            <Prose text=run.cure(thread).unwrap_or_default() />
        </p>
    };
    failed
        .into_iter()
        .chain((!run.denied().is_empty()).then(|| {
            view! {
                <Callout tone=Tone::Warn icon="lock">
                    {denied}
                </Callout>
            }
            .draw()
        }))
        .collect()
}

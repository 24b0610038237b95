//! A thread's history, with the newest in view.

use crewdeck_engine::history::{Message, ShownHistory, ToolUse};
use crewdeck_model::agent::Undelivered;
use crewdeck_model::history::{Agent, Kind, UNKNOWN_SENDER};
use crewdeck_model::text::{abridged, counted, one_line, visible};
use crewdeck_model::thread::Thread;
use leptos::prelude::*;

use super::BriefChoice;
use crate::actions::history::{PurgeHistory, ShareThread};
use crate::markup::{Draw, Markup};
use crate::parts::forms::{Button, Hidden, Look, ServerForm};
use crate::parts::markdown::Markdown;
use crate::parts::state::{State, Tone};
use crate::parts::{Age, Callout, Card, Fold, Hint, Icon, Prose, Tag};
use crate::site::Visit;

/// A longer run of tool calls is folded into one line.
const TOOLS_UNFOLDED: usize = 3;
/// A longer turn has its middle on a page of its own.
const SHOWN_CHARS: usize = 20_000;
const FAILURE_CHARS: usize = 1_000;

#[component]
pub fn HistoryCard<'a>(
    thread: &'a Thread,
    shown: &'a ShownHistory,
    choice: &'a BriefChoice,
    is_newest_page: bool,
    composer: Option<Markup>,
    visit: &'a Visit,
) -> Markup {
    let path = format!("/threads/{}", thread.id);
    let may_read = thread.is_readable_by(&visit.caller.id);
    let mut messages: Vec<_> = shown.messages.items.iter().rev().collect();
    // The agent gets what waits only after all that it says now.
    messages.sort_by_key(|message| message.undelivered == Some(Undelivered::Waiting));
    let beside = view! {
        {sharing(thread, visit)}
        {(shown.sessions.len() > 1)
            .then(|| view! { <Hint text=counted(shown.sessions.len() as u64, "session") /> }.draw())}
        <span class="cluster push">
            {shown
                .messages
                .next
                .as_ref()
                .map(|next| view! { <a href=choice.link(&path, next)>"Earlier turns"</a> })}
            {(!is_newest_page).then(|| view! { <a href=choice.link(&path, "")>"Newest turns"</a> })}
        </span>
    };
    let private = (!may_read).then(|| {
        view! {
            <Callout slim=true icon="lock">
                {format!("{} has not shared this conversation.", thread.owner)}
            </Callout>
        }
        .draw()
    });
    let problems = shown.sessions.iter().filter_map(|session| {
        let problem = session.problem.as_ref()?;
        Some(
            view! {
                <Callout tone=Tone::Warn slim=true icon="warning">
                    {format!("In a transcript of {}, {problem}.", session.agent.name())}
                </Callout>
            }
            .draw(),
        )
    });
    let mut notes: Vec<_> = private.into_iter().chain(problems).collect();
    if may_read && thread.worktree.is_some() && !thread.host_shares_words {
        let text = format!(
            "{} does not share its conversations, so they do not show here. Its owner can start `crewdeck host` there with `--share-conversations`.",
            thread.host
        );
        notes.push(
            view! {
                <Callout slim=true icon="lock">
                    <Prose text />
                </Callout>
            }
            .draw(),
        );
    } else if messages.is_empty() && may_read {
        let advice = match thread.worktree {
            Some(_) => {
                format!("Nothing yet. Start {} in its worktree, and the session shows here.", Agent::any_of())
            }
            None => {
                "Nothing yet. Notices to this thread show here, and so do turns that are posted to it.".into()
            }
        };
        notes.push(view! { <p class="muted">{advice}</p> }.draw());
    }
    let is_agents = |message: &Message| matches!(message.kind, Kind::Assistant | Kind::ToolCall);
    let turns = messages
        .chunk_by(|a, b| {
            is_agents(a) && is_agents(b) && (&a.session, a.withdrawn) == (&b.session, b.withdrawn)
        })
        .map(|run| turn(run, thread, visit));
    let body = view! {
        {(!notes.is_empty()).then(|| view! { <div class="card-body">{notes}</div> })}
        {(!messages.is_empty())
            .then(|| {
                view! {
                    <div
                        class="history"
                        id="turns"
                        tabindex="0"
                        role="group"
                        aria-label="Turns, the newest last"
                    >
                        <ol>{turns.collect_view()}</ol>
                    </div>
                }
            })}
        {composer}
    };
    view! {
        <Card id="history" title="History" beside=beside.draw()>
            {body}
        </Card>
    }
    .draw()
}

fn sharing(thread: &Thread, visit: &Visit) -> Option<Markup> {
    if thread.owner_id != visit.caller.id || thread.trashed {
        return None;
    }
    let (state, label) = if thread.shared {
        (
            view! {
                <Tag tone=Tone::Live icon="eye">
                    "Shared with the team"
                </Tag>
            }
            .draw(),
            "Make private",
        )
    } else {
        (view! { <Tag icon="lock">"Only you"</Tag> }.draw(), "Share")
    };
    // Sharing again what was held back follows the owner's choice for all, so that it ends when that does.
    let choice = if thread.shared {
        "false"
    } else if visit.caller.shares_words {
        ""
    } else {
        "true"
    };
    let form = view! {
        <ServerForm<ShareThread>>
            <Hidden name=field!(ShareThread.thread) value=thread.id.as_str() />
            <Hidden name=field!(ShareThread.shared) value=choice />
            <Button small=true look=Look::Ghost label />
        </ServerForm<ShareThread>>
    }
    .draw();
    Some((state, form).draw())
}

/// One message, or all that an agent said and did in a row.
fn turn(run: &[&Message], thread: &Thread, visit: &Visit) -> Markup {
    let first = run[0];
    let (class, mark) = match first.kind {
        Kind::User if first.sender.is_some() => ("user", "agent"),
        Kind::User => ("user", "person"),
        Kind::Activity => ("activity", "bell"),
        Kind::Compaction => ("activity", "archive"),
        Kind::Rewind => ("activity", "refresh"),
        Kind::Failure => ("activity", "fail"),
        Kind::Assistant | Kind::ToolCall | Kind::ToolResult => ("agent", "agent"),
    };
    let is_dropped = first.withdrawn || first.undelivered == Some(Undelivered::Cancelled);
    let parts = run.chunk_by(|a, b| a.tool.is_some() && b.tool.is_some()).map(|part| match part[0].kind {
        Kind::ToolCall => tools(part),
        Kind::Activity => view! {
            <p class="notice">
                <code>{part[0].text.clone()}</code>
            </p>
            {part[0].reason.as_deref().map(failure)}
        }
        .draw(),
        _ if part[0].text.is_empty() => ().draw(),
        Kind::Failure => failure(&one_line(&first.text, FAILURE_CHARS)),
        Kind::Compaction => view! {
            <Fold class="tool" id=format!("summary-{}", first.seq) summary="The agent’s summary".draw()>
                {said(first, thread)}
            </Fold>
        }
        .draw(),
        _ => said(part[0], thread),
    });
    view! {
        <li
            class=format!("turn {class}{}", if is_dropped { " withdrawn" } else { "" })
            id=format!("turn-{}", first.seq)
        >
            <span class="turn-mark">
                <Icon name=mark />
            </span>
            <div class="turn-main">
                <p class="turn-head">
                    <b>{speaker(first, thread)}</b>
                    {first.withdrawn.then(|| view! { <Tag>"Rewound"</Tag> }.draw())}
                    {first.undelivered.map(delivery)}
                    <span class="hint push">
                        <Age since=first.created_at now=visit.overview.now />
                        " ago"
                    </span>
                </p>
                {parts.collect_view()}
            </div>
        </li>
    }
    .draw()
}

pub fn speaker(message: &Message, thread: &Thread) -> String {
    let agent = message.agent.map_or("Agent", Agent::name);
    let lead = thread.lead.as_ref().map(|lead| lead.id.as_str());
    match (message.kind, message.sender.as_deref()) {
        (Kind::User, None) => thread.owner.clone(),
        (Kind::User, sender) if sender == lead => "Its lead".into(),
        (Kind::User, Some(name)) if message.session.is_some() && name != UNKNOWN_SENDER => {
            format!("Another agent, {name}")
        }
        (Kind::User, Some(_)) => "Another agent".into(),
        (Kind::Activity, _) => "Crewdeck".into(),
        (Kind::Compaction, _) => "Compacted".into(),
        (Kind::Rewind, _) => "Rewound to an earlier turn".into(),
        (Kind::Failure, _) => format!("{agent} could not answer"),
        (Kind::Assistant | Kind::ToolCall | Kind::ToolResult, _) => agent.into(),
    }
}

fn delivery(undelivered: Undelivered) -> Markup {
    let (tone, words) = match undelivered {
        Undelivered::Waiting => (Tone::Live, "Waiting"),
        Undelivered::Cancelled => (Tone::Plain, "Cancelled, never sent"),
        Undelivered::Failed => (Tone::Warn, "Its run did not start"),
    };
    view! { <Tag tone>{words}</Tag> }.draw()
}

fn failure(reason: &str) -> Markup {
    view! { <p class="reason">{reason}</p> }.draw()
}

/// A prompt shows as it was typed, and an answer as Markdown with a link to its source.
fn said(message: &Message, thread: &Thread) -> Markup {
    let text = abridged(&message.text, SHOWN_CHARS);
    let body = if message.kind == Kind::User {
        view! { <p class="typed">{visible(&text)}</p> }.draw()
    } else {
        view! { <Markdown text=&text /> }.draw()
    };
    let href = format!("/threads/{}/turns/{}", thread.id, message.seq);
    let link = if text != message.text {
        let label = format!("Open all {}", counted(message.text.chars().count() as u64, "character"));
        Some(
            view! {
                <a class="whole" href=href>
                    {label}
                </a>
            }
            .draw(),
        )
    } else {
        (message.kind != Kind::User).then(|| {
            view! {
                <a class="source" href=href>
                    "Source"
                </a>
            }
            .draw()
        })
    };
    view! {
        <div class="said" id=format!("text-{}", message.seq)>
            {body}
            {link}
        </div>
    }
    .draw()
}

fn tools(calls: &[&Message]) -> Markup {
    let each =
        calls.iter().filter_map(|call| Some(tool(call.seq, call.tool.as_ref()?))).collect_view().draw();
    if calls.len() <= TOOLS_UNFOLDED {
        return each;
    }
    let failed = calls.iter().filter(|call| call.tool.as_ref().is_some_and(|tool| tool.failed)).count();
    let summary = view! {
        {counted(calls.len() as u64, "tool call")}
        {(failed > 0).then(|| State::new(Tone::Bad, "fail", format!("{failed} failed")).view())}
    };
    view! {
        <Fold class="muted" id=format!("tools-{}", calls[0].seq) summary=summary.draw()>
            <div class="turn-main">{each}</div>
        </Fold>
    }
    .draw()
}

fn tool(seq: i64, tool: &ToolUse) -> Markup {
    let input = tool.input.as_deref().unwrap_or_default();
    let outcome = match &tool.output {
        None => Some(State::new(Tone::Quiet, "pending", "No result")),
        Some(_) => tool.failed.then(|| State::new(Tone::Bad, "fail", "Failed")),
    };
    let summary = view! {
        <b>{tool.name.clone().unwrap_or("Tool".into())}</b>
        " "
        <code>{one_line(input.lines().next().unwrap_or_default(), 160)}</code>
        <span class="push">{outcome.map(State::view)}</span>
    };
    let texts = [Some(input), tool.output.as_deref()].into_iter().flatten().filter(|text| !text.is_empty());
    view! {
        <Fold class="tool" id=format!("tool-{seq}") summary=summary.draw()>
            {texts.map(|text| view! { <pre>{visible(text)}</pre> }).collect_view()}
        </Fold>
    }
    .draw()
}

/// Behind a fold, so that it takes two steps.
#[component]
pub fn PurgeForm<'a>(thread: &'a Thread) -> Markup {
    let warning = view! {
        <Hint text="Removes every turn and notice from this thread, for good. The agents’ own files stay." />
    }
    .draw();
    let form = view! {
        <ServerForm<PurgeHistory> class="inline-form">
            <Hidden name=field!(PurgeHistory.thread) value=thread.id.as_str() />
            {warning}
            <Button look=Look::Danger label="Purge" />
        </ServerForm<PurgeHistory>>
    }
    .draw();
    view! {
        <Fold class="muted" id="purge".into() summary="Purge the history".draw()>
            {form}
        </Fold>
    }
    .draw()
}

//! A thread's history, with the newest in view.

use crewdeck_engine::history::{Message, Story, ToolUse};
use crewdeck_model::history::{Agent, Kind};
use crewdeck_model::text::{counted, one_line, visible};
use crewdeck_model::thread::Thread;
use leptos::prelude::*;

use crate::actions::history::{PurgeHistory, ShareThread};
use crate::parts::forms::{action, button};
use crate::parts::markdown::markdown;
use crate::parts::state::{State, Tone};
use crate::parts::{age, callout, card, fold, hint, icon, link_to, tag};
use crate::site::Visit;

/// A longer run of tool calls is folded into one line.
const TOOLS_UNFOLDED: usize = 3;

pub fn history(
    thread: &Thread,
    story: &Story,
    is_newest_page: bool,
    composer: Option<AnyView>,
    visit: &Visit,
) -> AnyView {
    let (path, may_read) = (format!("/threads/{}", thread.id), thread.is_readable_by(&visit.caller.id));
    let messages: Vec<_> = story.messages.items.iter().rev().collect();
    let beside = view! {
        {sharing(thread, visit)}
        {(story.sessions.len() > 1).then(|| hint(counted(story.sessions.len() as u64, "session")))}
        <span class="cluster push">
            {story.messages.next.as_ref().map(|next| view! { <a href=link_to(&path, &[("before", next)])>"Earlier turns"</a> })}
            {(!is_newest_page).then(|| view! { <a href=path.clone()>"Newest turns"</a> })}
        </span>
    };
    let private = (!may_read)
        .then(|| callout("slim", "lock", format!("{} has not shared this conversation.", thread.owner)));
    let problems = story.sessions.iter().filter_map(|session| {
        let problem = session.problem.as_ref()?;
        Some(callout(
            "warn slim",
            "warning",
            format!("In a transcript of {}, {problem}.", session.agent.name()),
        ))
    });
    let mut notes: Vec<_> = private.into_iter().chain(problems).collect();
    if messages.is_empty() && may_read {
        let advice = match thread.worktree {
            Some(_) => "Nothing yet. Start Claude Code or Codex in its worktree, and the session shows here.",
            None => "Nothing yet. Notices to this thread show here, and so do turns that are posted to it.",
        };
        notes.push(view! { <p class="muted">{advice}</p> }.into_any());
    }
    let is_agents = |message: &Message| matches!(message.kind, Kind::Assistant | Kind::ToolCall);
    let turns = messages
        .chunk_by(|a, b| {
            is_agents(a) && is_agents(b) && (&a.session, a.withdrawn) == (&b.session, b.withdrawn)
        })
        .map(|run| turn(run, thread, visit));
    let body = view! {
        {(!notes.is_empty()).then(|| view! { <div class="card-body">{notes}</div> })}
        {(!messages.is_empty()).then(|| view! {
            <div class="history" id="turns" tabindex="0" role="group" aria-label="Turns, the newest last"><ol>{turns.collect_view()}</ol></div>
        })}
        {composer}
    };
    card("history", "History", beside, body)
}

fn sharing(thread: &Thread, visit: &Visit) -> Option<AnyView> {
    if thread.owner_id != visit.caller.id || thread.trashed {
        return None;
    }
    let (state, label) = match thread.shared {
        true => (tag("live", Some("eye"), "Shared with the team"), "Make private"),
        false => (tag("", Some("lock"), "Only you"), "Share"),
    };
    // Sharing again what was held back follows the owner's choice for all, so that it ends when that does.
    let choice = match thread.shared {
        true => "false",
        false if visit.caller.shares_words => "",
        false => "true",
    };
    let form = action::<ShareThread>(
        "",
        &[("thread", thread.id.as_str()), ("shared", choice)],
        button("small ghost", None, label),
    );
    Some((state, form).into_any())
}

/// One message, or all that an agent said and did in a row.
fn turn(run: &[&Message], thread: &Thread, visit: &Visit) -> AnyView {
    let first = run[0];
    let (class, mark, who) = match first.kind {
        Kind::User if first.sender.is_some() => ("user", "agent", sender(first, thread)),
        Kind::User => ("user", "person", thread.owner.as_str()),
        Kind::Activity => ("activity", "bell", "Crewdeck"),
        Kind::Compaction => ("activity", "archive", "Compacted"),
        Kind::Rewind => ("activity", "refresh", "Rewound to an earlier turn"),
        _ => ("agent", "agent", first.agent.map_or("Agent", Agent::name)),
    };
    let parts = run.chunk_by(|a, b| a.tool.is_some() && b.tool.is_some()).map(|part| match part[0].kind {
        Kind::ToolCall => tools(part),
        Kind::Activity => view! { <p class="notice"><code>{part[0].text.clone()}</code></p> }.into_any(),
        _ if part[0].text.is_empty() => ().into_any(),
        Kind::Compaction => {
            fold("tool", format!("summary-{}", first.seq), "The agent’s summary", markdown(&first.text))
        }
        _ => view! { <div id=format!("text-{}", part[0].seq)>{markdown(&part[0].text)}</div> }.into_any(),
    });
    view! {
        <li class=format!("turn {class}{}", if first.withdrawn { " withdrawn" } else { "" }) id=format!("turn-{}", first.seq)>
            <span class="turn-mark">{icon(mark)}</span>
            <div class="turn-main">
                <p class="turn-head">
                    <b>{who.to_owned()}</b> {first.withdrawn.then(|| tag("", None, "Rewound"))}
                    <span class="hint push">{age(first.created_at, visit.overview.now)} " ago"</span>
                </p>
                {parts.collect_view()}
            </div>
        </li>
    }
    .into_any()
}

fn sender(message: &Message, thread: &Thread) -> &'static str {
    let lead = thread.lead.as_ref().map(|lead| lead.id.as_str());
    if message.sender.as_deref() == lead { "Its lead" } else { "Another agent" }
}

fn tools(calls: &[&Message]) -> AnyView {
    let each =
        calls.iter().filter_map(|call| Some(tool(call.seq, call.tool.as_ref()?))).collect_view().into_any();
    if calls.len() <= TOOLS_UNFOLDED {
        return each;
    }
    let failed = calls.iter().filter(|call| call.tool.as_ref().is_some_and(|tool| tool.failed)).count();
    let summary = view! {
        {counted(calls.len() as u64, "tool call")}
        {(failed > 0).then(|| State::new(Tone::Bad, "fail", format!("{failed} failed")).view())}
    };
    fold("muted", format!("tools-{}", calls[0].seq), summary, view! { <div class="turn-main">{each}</div> })
}

fn tool(seq: i64, tool: &ToolUse) -> AnyView {
    let input = tool.input.as_deref().unwrap_or_default();
    let outcome = match &tool.output {
        None => Some(State::new(Tone::Quiet, "pending", "No result")),
        Some(_) => tool.failed.then(|| State::new(Tone::Bad, "fail", "Failed")),
    };
    let summary = view! {
        <b>{tool.name.clone().unwrap_or("Tool".into())}</b> " " <code>{one_line(input.lines().next().unwrap_or_default(), 160)}</code>
        <span class="push">{outcome.map(State::view)}</span>
    };
    let texts = [Some(input), tool.output.as_deref()].into_iter().flatten().filter(|text| !text.is_empty());
    fold(
        "tool",
        format!("tool-{seq}"),
        summary,
        texts.map(|text| view! { <pre>{visible(text)}</pre> }).collect_view(),
    )
}

/// Behind a fold, so that it takes two steps.
pub fn purge(thread: &Thread) -> AnyView {
    let warning =
        hint("Removes every turn and notice from this thread, for good. The agents’ own files stay.");
    let form = action::<PurgeHistory>(
        "inline-form",
        &[("thread", thread.id.as_str())],
        (warning, button("danger", None, "Purge")),
    );
    fold("muted", "purge".into(), "Purge the history", form)
}

//! One comment, with its replies and what can be done with it.

use crewdeck_code::file_key;
use crewdeck_model::Time;
use crewdeck_model::agent::RunState;
use crewdeck_model::comment::{Comment, CommentState, Place, split_suggestion};
use crewdeck_model::diff::short;
use crewdeck_model::discussion::AGENTS_ANSWER;
use crewdeck_model::person::Need;
use crewdeck_model::text::one_line;
use leptos::prelude::*;

use super::address::{Address, Editor, WHOLE_PR};
use super::editor;
use super::editor::{DraftEditor, NewCommentEditor, ReopenEditor};
use super::github_thread::TopicActions;
use super::lines::CodeText;
use super::marks::{LineMark, RemarkCard};
use super::shown::ShownDiff;
use crate::actions::comments::{DiscardDraft, ResolveComment};
use crate::markup::{Content, Draw, Markup};
use crate::parts::forms::{Button, Hidden, Look, ServerForm};
use crate::parts::markdown::Markdown;
use crate::parts::state::Tone;
use crate::parts::{Age, Icon, Tag};
use crate::site::Visit;

/// Also takes the comments whose file is no longer part of the PR.
#[component]
pub fn GeneralComments<'a>(diff: &'a ShownDiff, visit: &'a Visit) -> Option<Markup> {
    let address = diff.address.for_file(WHOLE_PR);
    let comments = diff.comments.iter().filter(|comment| key_of(diff, comment) == WHOLE_PR);
    let marks = diff
        .marks
        .iter()
        .filter(|mark| mark.path.is_none())
        .map(|mark| view! { <LineMark diff mark visit /> }.draw());
    let parts: Vec<_> = marks
        .chain(comments.filter_map(|each| {
            view! { <CommentCard diff address=&address comment=each is_away=true visit /> }.into_inner()
        }))
        .chain(view! { <NewCommentEditor diff address=&address visit /> }.into_inner())
        .collect();
    (!parts.is_empty()).then(|| {
        view! {
            <div class="card remarks" id="f-pr">
                {parts}
            </div>
        }
        .draw()
    })
}

/// Returns the key of the file that a comment is drawn in.
pub fn key_of(diff: &ShownDiff, comment: &Comment) -> String {
    comment.path().filter(|path| diff.has_file(path)).map_or(WHOLE_PR.into(), file_key)
}

/// `is_away` says that it does not stand under its line. It is `None` while the editor has its place.
#[component]
pub fn CommentCard<'a>(
    diff: &'a ShownDiff,
    address: &'a Address,
    comment: &'a Comment,
    is_away: bool,
    visit: &'a Visit,
) -> Option<Markup> {
    let is_in_editor =
        address.editor == Some(Editor::On(comment.id.clone())) && comment.author_id == visit.caller.id;
    if is_in_editor && !comment.is_shared {
        return view! { <DraftEditor diff address draft=comment /> }.into_inner();
    }
    if comment.is_blank() || editor::has_taken(diff, address, comment) {
        return None;
    }
    let now = visit.overview.now;
    let is_gone = matches!(comment.place, Place::Gone { .. });
    let quoted =
        ((is_away || is_gone) && !comment.code.is_empty()).then(|| excerpt(comment.code.lines(), "src"));
    let tags = view! { <CommentTags comment is_away /> }.draw();
    let body = text(comment);
    let first = view! {
        <Post author=Some(&comment.author) at=comment.created_at now tags>
            {quoted}
            {body}
        </Post>
    }
    .draw();
    let replies = comment.replies.iter().map(|reply| {
        view! {
            <Post author=reply.author.as_deref() at=reply.created_at now>
                <Markdown text=&reply.body />
            </Post>
        }
        .draw()
    });
    let ending = if is_in_editor {
        view! { <ReopenEditor diff address comment /> }.into_inner()
    } else {
        actions(diff, address, comment, visit)
    };
    let content = (first, replies.collect_view(), ending, on_github(diff, comment, visit)).draw();
    let id = comment.id.to_string();
    if comment.state.is_closed() && !is_in_editor {
        let opening = opening(comment);
        let (tone, icon, word) = state(comment);
        return Some(
            view! {
                <details class="talk fold resolved" id=id>
                    <summary>
                        <Icon name="chevron" />
                        <Tag tone icon>
                            {word}
                        </Tag>
                        <span class="hint">{format!("{}: {opening}", comment.author)}</span>
                    </summary>
                    {content}
                </details>
            }
            .draw(),
        );
    }
    let class = if comment.state == CommentState::Draft { "talk draft" } else { "talk" };
    Some(
        view! {
            <article class=class id=id aria-label=format!("Comment by {}", comment.author)>
                {content}
            </article>
        }
        .draw(),
    )
}

/// Draws what was said in the comment's thread on GitHub, if it went there too.
fn on_github(diff: &ShownDiff, comment: &Comment, visit: &Visit) -> Option<Markup> {
    let (topic, waiting) = diff.copies.get(&comment.id)?;
    let replies = topic
        .remarks
        .iter()
        .skip(1)
        .map(|remark| view! { <RemarkCard remark place=None waiting visit /> }.draw());
    let answers: Vec<_> = comment.replies.iter().filter(|reply| reply.author.is_none()).collect();
    let posted = topic.remarks.iter().filter(|remark| remark.body.starts_with(AGENTS_ANSWER)).count();
    let answer = answers.last().filter(|_| posted < answers.len()).map(|reply| reply.body.as_str());
    let back = &diff.address.unpicked().link();
    let actions = view! { <TopicActions diff topic answer back visit /> }.into_inner();
    Some(
        view! {
            <div class="on-github">
                <p class="hint">"Also on GitHub"</p>
                {replies.collect_view()}
                {actions}
            </div>
        }
        .draw(),
    )
}

/// Returns the start of a comment, for a list.
pub fn opening(comment: &Comment) -> String {
    match split_suggestion(&comment.body) {
        Some((before, ..)) if before.trim().is_empty() => "A suggested change".into(),
        Some((before, ..)) => one_line(&before, 80),
        None => one_line(&comment.body, 80),
    }
}

/// Draws one comment or reply under its author's name. Without an author, it is the agent's.
#[component]
pub fn Post<'a>(
    author: Option<&'a str>,
    at: Time,
    now: Time,
    #[prop(optional)] tags: Option<Markup>,
    children: Content,
) -> Markup {
    view! {
        <div class="say">
            <span class="say-mark">
                <Icon name=if author.is_some() { "person" } else { "agent" } />
            </span>
            <p class="say-head">
                <b>{author.unwrap_or("Agent").to_owned()}</b>
                <span class="hint">
                    <Age since=at now />
                    " ago"
                </span>
                {tags}
            </p>
            <div class="say-text">{children}</div>
        </div>
    }
    .draw()
}

/// Returns how a comment stands, as a tone, an icon and a word.
pub fn state(comment: &Comment) -> (Tone, &'static str, &'static str) {
    match (comment.state, comment.run) {
        (CommentState::Draft, _) if comment.is_shared => (Tone::Warn, "reply", "Reopened, not sent yet"),
        (CommentState::Draft, _) => (Tone::Plain, "draft", "Draft, not sent"),
        (CommentState::Waiting, _) => (Tone::Warn, "clock", "Waits to be sent on"),
        (CommentState::Sent, None) => (Tone::Plain, "hand", "Passed on by hand"),
        (CommentState::Sent, Some(RunState::Queued)) => (Tone::Plain, "clock", "Queued for the agent"),
        (CommentState::Sent, Some(RunState::Failed)) => (Tone::Bad, "fail", "Its run failed"),
        (CommentState::Sent, Some(RunState::Stopped)) => (Tone::Warn, "stop", "Its run was stopped"),
        (CommentState::Sent, Some(RunState::Running | RunState::Done)) => {
            (Tone::Plain, "hand", "Sent to the agent")
        }
        (CommentState::Answered, _) => (Tone::Live, "reply", "Answered"),
        (CommentState::Resolved, _) => (Tone::Good, "check", "Resolved"),
        (CommentState::Posted, _) => (Tone::Plain, "out", "Sent to GitHub"),
    }
}

#[component]
fn CommentTags<'a>(comment: &'a Comment, is_away: bool) -> Markup {
    let (tone, icon, word) = state(comment);
    let then = || {
        comment
            .anchor
            .as_ref()
            .map(|anchor| format!("{} of {}", anchor.in_words(), short(&comment.head)))
            .unwrap_or_default()
    };
    let place = match &comment.place {
        Place::WholePr => "on the whole PR".to_owned(),
        Place::Found(anchor) => match anchor.lines {
            None => format!("on {}", anchor.in_words()),
            Some(_) if is_away => format!("on {}", anchor.in_words()),
            Some(lines) => format!("on {}", lines.in_words()),
        },
        Place::Gone { .. } | Place::Unknown => format!("was on {}", then()),
    };
    let change = match comment.place {
        Place::Gone { .. } if comment.code.is_empty() && comment.blob.is_none() => Some("Its file is gone"),
        Place::Gone { .. } => Some("Its line is gone"),
        Place::Unknown => Some("Its place is not known now"),
        Place::WholePr | Place::Found(_) => None,
    };
    view! {
        <span class="hint">{place}</span>
        <Tag tone icon>
            {word}
        </Tag>
        {change.map(|change| view! { <Tag>{change}</Tag> }.draw())}
    }
    .draw()
}

fn text(comment: &Comment) -> Markup {
    let (Some((before, suggested, after)), Some(_)) = (split_suggestion(&comment.body), &comment.blob) else {
        return view! { <Markdown text=&comment.body /> }.draw();
    };
    view! {
        <Markdown text=&before />
        <div class="suggestion">
            <p class="hint">"Suggested change"</p>
            {excerpt(comment.code.split('\n'), "src removed")}
            {excerpt(suggested.into_iter(), "src added")}
        </div>
        <Markdown text=&after />
    }
    .draw()
}

fn excerpt<'a>(lines: impl Iterator<Item = &'a str>, class: &'static str) -> Markup {
    view! {
        <div class="excerpt">
            {lines
                .map(|line| {
                    view! {
                        <div class=class>
                            <CodeText text=line />
                        </div>
                    }
                })
                .collect_view()}
        </div>
    }
    .draw()
}

fn actions(diff: &ShownDiff, address: &Address, comment: &Comment, visit: &Visit) -> Option<Markup> {
    let (Some(summary), true) = (diff.summary(), visit.may(Need::Member)) else { return None };
    let key = key_of(diff, comment);
    let back = format!("{}#{}", address.picking(&key, None, None).link(), comment.id);
    let is_own = comment.author_id == visit.caller.id;
    let open_editor = |label: &'static str, icon: &'static str| {
        let href = address.picking(&key, diff.lines_of(comment), Some(Editor::On(comment.id.clone()))).link()
            + "#picked";
        view! {
            <a class="button small" href=href data-in-place>
                <Icon name=icon />
                {label}
            </a>
        }
        .draw()
    };
    if !comment.is_shared {
        let back = format!("{}#f-{key}", address.picking(&key, None, None).link());
        let discard = view! {
            <ServerForm<DiscardDraft>>
                <Hidden name=field!(DiscardDraft.pr) value=summary.pr.id.as_str() />
                <Hidden name=field!(DiscardDraft.comment) value=comment.id.as_str() />
                <Hidden name=field!(DiscardDraft.back) value=back />
                <Button small=true look=Look::Ghost label="Discard" />
            </ServerForm<DiscardDraft>>
        };
        return Some(
            view! { <div class="say-actions">{open_editor("Edit", "draft")} {discard}</div> }.draw(),
        );
    }
    let owns_thread = summary
        .threads
        .iter()
        .any(|thread| Some(&thread.id) == comment.thread_id.as_ref() && thread.owner_id == visit.caller.id);
    let may_resolve = !comment.state.is_closed() && (is_own || owns_thread || visit.may(Need::Admin));
    let resolve = may_resolve.then(|| {
        view! {
            <ServerForm<ResolveComment>>
                <Hidden name=field!(ResolveComment.pr) value=summary.pr.id.as_str() />
                <Hidden name=field!(ResolveComment.comment) value=comment.id.as_str() />
                <Hidden name=field!(ResolveComment.back) value=back />
                <Button small=true icon="check" label="Resolve" />
            </ServerForm<ResolveComment>>
        }
        .draw()
    });
    let reopen = is_own.then(|| match comment.state {
        CommentState::Draft => open_editor("Add to it", "reply"),
        CommentState::Waiting => open_editor("Take back", "reply"),
        _ => open_editor("Reopen", "reply"),
    });
    Some(view! { <div class="say-actions">{resolve} {reopen}</div> }.draw())
}

//! The bar at the foot of the window: sending comments, ending the review, and word of a new push. It lies over
//! the page, so nothing that appears in it moves the code.

use crewdeck_engine::code_review::PrSummary;
use crewdeck_model::comment::CommentState;
use crewdeck_model::diff::short;
use crewdeck_model::person::Need;
use crewdeck_model::pr::Turn;
use crewdeck_model::text::{counted, some_of};
use leptos::prelude::*;

use super::head::NewerPush;
use super::shown::ShownDiff;
use crate::actions::code::MarkReviewed;
use crate::actions::comments::{ReleaseComments, SendComments, as_seen};
use crate::markup::{Draw, Markup};
use crate::pages::step_link;
use crate::parts::Icon;
use crate::parts::forms::{Button, Hidden, Look, ServerForm};
use crate::parts::github::UnansweredWrite;
use crate::site::Visit;

#[component]
pub fn ReviewBar<'a>(diff: &'a ShownDiff, visit: &'a Visit) -> Option<Markup> {
    let summary = diff.summary()?;
    let head = &diff.address.head;
    let is_reviewed = summary.reviewed.as_ref() == Some(head);
    let mark = view! {
        <button type="submit" class="button" data-key="m" aria-pressed=is_reviewed.to_string()>
            <Icon name=if is_reviewed { "check" } else { "eye" } />
            {if is_reviewed { "Reviewed" } else { "Mark reviewed" }}
        </button>
    };
    Some(
        view! {
            <section class="review-bar" id="review-bar" aria-label="Your review">
                <div class="bar-news" id="newer-push" role="status">
                    <NewerPush diff />
                </div>
                <div class="bar-news" id="unanswered" role="status">
                    <UnansweredWrite summary />
                </div>
                {waiting(diff, summary, visit)}
                <div class="bar-row" id="bar-actions">
                    {drafts(diff, summary, visit)}
                    <span class="hint push">"Commit " <code>{short(head).to_owned()}</code></span>
                    <ServerForm<MarkReviewed>>
                        <Hidden name=field!(MarkReviewed.pr) value=summary.pr.id.as_str() />
                        <Hidden name=field!(MarkReviewed.head) value=head />
                        <Hidden name=field!(MarkReviewed.reviewed) value=(!is_reviewed).to_string() />
                        <Hidden name=field!(MarkReviewed.back) value=diff.address.link() />
                        {mark}
                    </ServerForm<MarkReviewed>>
                    {finish(summary, head, visit)}
                </div>
            </section>
        }
        .draw(),
    )
}

fn finish(summary: &PrSummary, head: &str, visit: &Visit) -> Option<Markup> {
    let is_ready = summary.pr.verdict()?.turn() == Turn::Merger;
    let link = |below| step_link(&summary.pr.id, below, head);
    visit.may(Need::Member).then(|| {
        view! {
            <a class="button" href=link("/review") data-key="f">
                "Finish review"
            </a>
            <a class=if is_ready { "button primary" } else { "button" } href=link("/merge") data-key="g">
                "Merge…"
            </a>
        }
        .draw()
    })
}

fn drafts(diff: &ShownDiff, summary: &PrSummary, visit: &Visit) -> Markup {
    let count = diff.comments.iter().filter(|comment| comment.is_draft_of(&visit.caller.id)).count();
    if count == 0 {
        return view! { <span class="hint">"No drafts"</span> }.draw();
    }
    let send = summary.recipient().map(|thread| {
        let label = if thread.owner_id == visit.caller.id {
            "Send to the agent".to_owned()
        } else {
            format!("Send to {}’s agent", thread.owner)
        };
        let button = view! {
            <button type="submit" class="button primary" data-key="s" data-focus-only>
                <Icon name="hand" />
                {label}
            </button>
        };
        view! {
            <ServerForm<SendComments>>
                <Hidden name=field!(SendComments.pr) value=summary.pr.id.as_str() />
                <Hidden name=field!(SendComments.head) value=&diff.address.head />
                <Hidden name=field!(SendComments.back) value=diff.address.unpicked().link() />
                {button}
            </ServerForm<SendComments>>
        }
        .draw()
    });
    let class = if send.is_some() { "button ghost" } else { "button primary" };
    view! {
        <a class="title" href="#comments">
            {counted(count as u64, "draft")}
        </a>
        {send}
        <a class=class href=format!("/prs/{}/prompt", summary.pr.id) data-key="s" data-focus-only>
            "Copy as a prompt"
        </a>
    }
    .draw()
}

fn waiting(diff: &ShownDiff, summary: &PrSummary, visit: &Visit) -> Option<Markup> {
    summary.recipient().filter(|thread| thread.owner_id == visit.caller.id)?;
    let waiting: Vec<_> =
        diff.comments.iter().filter(|comment| comment.state == CommentState::Waiting).collect();
    if waiting.is_empty() {
        return None;
    }
    let mut authors: Vec<_> = waiting.iter().map(|comment| comment.author.as_str()).collect();
    authors.sort_unstable();
    authors.dedup();
    let ids = waiting.iter().map(|comment| as_seen(comment)).collect::<Vec<_>>().join(" ");
    let words =
        format!("Waiting for you: {} by {}.", counted(waiting.len() as u64, "comment"), some_of(&authors, 3));
    Some(
        view! {
            <div class="bar-news" id="waiting">
                <Icon name="comment" />
                <span class="grow">
                    <a href="#comments">{words}</a>
                    " Resolve any that your agent should not get."
                </span>
                <ServerForm<ReleaseComments>>
                    <Hidden name=field!(ReleaseComments.pr) value=summary.pr.id.as_str() />
                    <Hidden name=field!(ReleaseComments.comments) value=ids />
                    <Hidden name=field!(ReleaseComments.back) value=diff.address.link() />
                    <Button small=true look=Look::Primary label="Send to my agent" />
                </ServerForm<ReleaseComments>>
                <a class="button small" href=format!("/prs/{}/prompt", summary.pr.id)>
                    "Copy as a prompt"
                </a>
            </div>
        }
        .draw(),
    )
}

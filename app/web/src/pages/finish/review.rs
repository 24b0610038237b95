//! Sending a review to GitHub.

use axum::extract::Path;
use axum::response::Response;
use crewdeck_engine::github_writes::Outgoing;
use crewdeck_model::comment::Place;
use crewdeck_model::id::PrId;
use crewdeck_model::text::counted;
use crewdeck_model::write::ReviewVerdict;
use leptos::prelude::*;
use leptos::server_fn::ServerFn;

use super::{Step, step_link};
use crate::actions::code::MarkReviewed;
use crate::actions::github::{SaveSummary, SubmitReview};
use crate::markup::{Draw, Markup};
use crate::pages::pr::opening;
use crate::parts::forms::{Hidden, ServerForm, for_textarea};
use crate::parts::github::UnansweredWrite;
use crate::parts::state::{State, Tone};
use crate::parts::{Callout, Card, Hint, Icon, Prose, Tag};
use crate::shell::{Page, Section};
use crate::site::Visit;

/// The first two are for a PR that the visitor can approve.
const KEYS: &[(&str, &str)] = &[
    ("a", "go to Approve"),
    ("r", "go to Request changes"),
    ("w", "write"),
    ("c", "go to Comment"),
    ("g", "merge page"),
    ("d", "diff"),
];

/// What the form holds.
struct Review {
    summary: String,
    drafts: Vec<Outgoing>,
    is_own: bool,
    has_auto_merge: bool,
}

pub async fn finish_review(visit: Visit, Path(id): Path<PrId>) -> Response {
    let step = match Step::load(&visit, &id, "/review").await {
        Ok(step) => step,
        Err(response) => return response,
    };
    let engine = &visit.site.engine;
    let caller = &visit.caller;
    let loaded = async {
        let seen = engine.as_seen_on_github(caller, &step.summary, visit.is_redraw).await?;
        let review = Review {
            summary: engine.review_summary(caller, &id).await?,
            drafts: engine.outgoing_drafts(caller, &id).await?,
            is_own: seen.as_ref().is_some_and(|seen| seen.is_own),
            has_auto_merge: seen.is_some_and(|seen| seen.has_auto_merge),
        };
        Ok((review, engine.review_warnings(caller, &id, &step.head).await?))
    };
    visit.respond(Section::Review, loaded.await, |(review, warnings)| {
        let status = step.summary.pr.last_known();
        let newer = status
            .and_then(|status| step.newer_push(&status.head, "A review of the older commit is not sent."));
        let warning = (!warnings.is_empty()).then(|| {
            let text = format!("Your last review is on GitHub. {}", warnings.join(" "));
            view! {
                <Callout tone=Tone::Warn icon="warning">
                    <Prose text />
                </Callout>
            }
            .draw()
        });
        let beside = step
            .summary
            .connected_as
            .as_ref()
            .map(|login| view! { <Hint text=format!("On GitHub, as {login}") /> });
        let body = step.connect(&visit).unwrap_or_else(|| form(&step, &review, &visit));
        let merge = status.filter(|status| status.is_open()).map(|_| {
            view! {
                <p>
                    <a href=step_link(&id, "/merge", &step.head) data-key="g">
                        "Go to the merge without a review"
                    </a>
                </p>
            }
        });
        let content = view! {
            <div class="stack readable" id="finish">
                <div class="stack" id="news">
                    {newer}
                    {warning}
                    <UnansweredWrite summary=&step.summary />
                </div>
                <Card id="review" title="Finish your review" beside=beside.draw()>
                    {body}
                </Card>
                {merge}
            </div>
        };
        Page {
            title: format!("Finish your review · {}", step.title),
            top: step.top(),
            content: content.draw(),
            keys: if can_judge(&step, &review) { KEYS } else { &KEYS[2..] },
        }
    })
}

fn can_judge(step: &Step, review: &Review) -> bool {
    !review.is_own && step.summary.pr.is_unfinished() && step.summary.connected_as.is_some()
}

fn form(step: &Step, review: &Review, visit: &Visit) -> Markup {
    let summary = &step.summary;
    let is_outdated = summary.pr.last_known().is_some_and(|status| status.head != step.head);
    let button = |verdict: ReviewVerdict,
                  class: &'static str,
                  key: &'static str,
                  icon: &'static str,
                  label: &'static str| {
        view! {
            <button
                type="submit"
                class=class
                name=field!(SubmitReview.verdict).as_str()
                value=verdict.as_str()
                formaction=SubmitReview::PATH
                disabled=is_outdated
                data-key=key
                data-focus-only
            >
                <Icon name=icon />
                {label}
            </button>
        }
        .draw()
    };
    let verdicts = can_judge(step, review).then(|| {
        (
            button(ReviewVerdict::Approve, "button primary", "a", "check", "Approve"),
            button(ReviewVerdict::RequestChanges, "button", "r", "reply", "Request changes"),
        )
    });
    let to_agent = summary.recipient().filter(|_| !summary.access.is_refused()).map(|thread| {
        let is_owner = thread.owner_id == visit.caller.id;
        let label = if is_owner {
            "Also send it to the agent now. An approval’s summary is not sent.".to_owned()
        } else {
            format!("Also send it to {0}’s agent, once {0} lets it through.", thread.owner)
        };
        view! {
            <label class="checkbox" id="to-agent">
                <input
                    type="checkbox"
                    name=field!(SubmitReview.to_agent).as_str()
                    value="true"
                    checked=is_owner
                />
                <span>{label}</span>
            </label>
        }
    });
    let content = view! {
        <Hidden name=field!(SubmitReview.pr) value=summary.pr.id.as_str() />
        <Hidden name=field!(SubmitReview.head) value=&step.head />
        <label class="field" id="summary">
            <span class="hint">"Summary"</span>
            <textarea
                class="input"
                name=field!(SubmitReview.body).as_str()
                rows="4"
                inner_html=for_textarea(&review.summary)
                data-key="w"
                data-focus-only
            ></textarea>
        </label>
        {list(&review.drafts)}
        {to_agent}
        {review
            .has_auto_merge
            .then(|| {
                State::new(Tone::Warn, "merged", "Auto-merge is on, so an approval may merge it at once.")
                    .view()
            })}
        <div class="cluster" id="verdicts">
            {verdicts}
            {button(ReviewVerdict::Comment, "button", "c", "comment", "Comment")}
            <span class="hint push" role="status" data-saved data-browser-state></span>
        </div>
    }
    .draw();
    view! {
        <ServerForm<SaveSummary> id="review-form" class="card-body" autosaves=true>
            {content}
        </ServerForm<SaveSummary>>
        {(review.is_own && !summary.access.is_refused()).then(|| own(step))}
    }
    .draw()
}

fn list(drafts: &[Outgoing]) -> Option<Markup> {
    let row = |Outgoing { comment, on_lines }: &Outgoing| {
        let place = match (&comment.place, &comment.anchor) {
            (Place::Found(anchor), _) | (_, Some(anchor)) => anchor.in_words(),
            (_, None) => "The whole PR".into(),
        };
        view! {
            <li>
                <code>{place}</code>
                {on_lines.is_none().then(|| view! { <Tag>"Goes into the review’s text"</Tag> }.draw())}
                <span class="detail">{opening(comment)}</span>
            </li>
        }
    };
    (!drafts.is_empty()).then(|| {
        view! {
            <div id="drafts">
                <h3>{format!("With your {}", counted(drafts.len() as u64, "draft"))}</h3>
                <ul class="outgoing">{drafts.iter().map(row).collect_view()}</ul>
            </div>
        }
        .draw()
    })
}

fn own(step: &Step) -> Markup {
    let is_reviewed = step.summary.reviewed.as_ref() == Some(&step.head);
    let button = view! {
        <button type="submit" class="button" data-key="m" aria-pressed=is_reviewed.to_string()>
            <Icon name=if is_reviewed { "check" } else { "eye" } />
            {if is_reviewed { "Reviewed" } else { "Mark reviewed" }}
        </button>
    };
    view! {
        <div class="card-body" id="own">
            <p class="muted">
                "This pull request is your own, and GitHub lets nobody approve their own. Crewdeck can note that you have read it."
            </p>
            <ServerForm<MarkReviewed>>
                <Hidden name=field!(MarkReviewed.pr) value=step.summary.pr.id.as_str() />
                <Hidden name=field!(MarkReviewed.head) value=&step.head />
                <Hidden name=field!(MarkReviewed.reviewed) value=(!is_reviewed).to_string() />
                <Hidden name=field!(MarkReviewed.back) value=&step.link />
                {button}
            </ServerForm<MarkReviewed>>
        </div>
    }
    .draw()
}

//! The PR's checks and reviews, and the thread's earlier PRs.

use crewdeck_engine::threads::ThreadDetail;
use crewdeck_model::cause::Cause;
use crewdeck_model::person::Need;
use crewdeck_model::pr::{Check, Doubt, Outcome, PullRequest, Review, Status};
use crewdeck_model::text::counted;
use crewdeck_model::thread::Thread;
use leptos::prelude::*;

use crate::actions::threads::DetachPr;
use crate::markup::{Draw, Markup};
use crate::parts::cause::CausesCard;
use crate::parts::forms::{Button, Hidden, ServerForm};
use crate::parts::pr::PrFacts;
use crate::parts::state::{State, Tone};
use crate::parts::{Age, Card, Hint, Icon};
use crate::site::Visit;

/// With more checks than this, those that need no look are folded away.
const CHECKS_SHOWN: usize = 12;

fn read_pr(thread: &Thread) -> Option<(&PullRequest, &Status)> {
    thread.pr.as_ref().and_then(|pr| Some((pr, pr.last_known()?)))
}

#[component]
pub fn ThreadCauses<'a>(thread: &'a Thread, causes: &'a [Cause]) -> Option<Markup> {
    let pr = thread.pr.as_ref()?;
    let beside = view! {
        <a class="push" href=format!("/prs/{}", pr.id)>
            "See it in the diff"
        </a>
    };
    view! { <CausesCard causes is_current=pr.current().is_some() unfolded=0 beside=beside.draw() /> }
        .into_inner()
}

#[component]
pub fn ChecksCard<'a>(detail: &'a ThreadDetail, visit: &'a Visit) -> Option<Markup> {
    let (pr, status) = read_pr(&detail.thread)?;
    let stale = pr.current().is_none();
    let list = |checks: &[Check]| {
        view! {
            <ul class="rows">
                {checks.iter().map(|check| view! { <CheckRow check status stale /> }.draw()).collect_view()}
            </ul>
        }
    };
    let notable =
        detail.checks.iter().take_while(|check| check.outcome < Outcome::Passed && !check.ignored).count();
    let (shown, folded) = detail.checks.split_at(if detail.checks.len() > CHECKS_SHOWN {
        notable
    } else {
        detail.checks.len()
    });
    let why_none = match status.checks.doubt {
        _ if !detail.checks.is_empty() => None,
        Some(Doubt::Forbidden) => Some(
            "The token cannot read this repository’s checks. A fine-grained token never can on a private \
             repository; use gh’s login or a classic token.",
        ),
        Some(Doubt::OlderCommit) => {
            Some("GitHub still has an older commit’s results. They are read again shortly.")
        }
        Some(_) => Some("GitHub did not give all of the checks. They are read again on the next pass."),
        None => Some("No check has reported on this commit."),
    };
    let commit: String = status.head.chars().take(7).collect();
    let beside = view! {
        <span class="hint">
            "on " <code>{commit}</code>
            {pr
                .read_at()
                .map(|at| {
                    view! {
                        ", read "
                        <Age since=at now=visit.overview.now />
                        " ago"
                    }
                })}
        </span>
        <a class="push" href=format!("{}/checks", pr.reference.url())>
            "Checks on GitHub"
        </a>
    };
    let body = view! {
        {why_none.map(|why| view! { <p class="card-body muted">{why}</p> })}
        {(!shown.is_empty()).then(|| list(shown))}
        {(!folded.is_empty())
            .then(|| {
                view! {
                    <details class="fold rows-fold">
                        <summary>
                            <Icon name="chevron" />
                            {format!("{} passed, skipped or ignored", counted(folded.len() as u64, "check"))}
                        </summary>
                        {list(folded)}
                    </details>
                }
            })}
    };
    Some(
        view! {
            <Card id="checks" title="Checks" beside=beside.draw()>
                {body}
            </Card>
        }
        .draw(),
    )
}

#[component]
fn CheckRow<'a>(check: &'a Check, status: &'a Status, stale: bool) -> Markup {
    let on_base = check.outcome == Outcome::Failed && status.checks.on_base.contains(&check.name);
    let state = match check.outcome {
        outcome @ (Outcome::Failed | Outcome::Passed) if stale => {
            State::new(Tone::Quiet, "unknown", format!("Had {outcome}"))
        }
        outcome if stale => State::new(Tone::Quiet, "unknown", format!("Was {outcome}")),
        Outcome::Failed => {
            State::new(if on_base || check.ignored { Tone::Quiet } else { Tone::Bad }, "fail", "Failed")
        }
        Outcome::Pending => State::new(Tone::Plain, "pending", "Pending"),
        Outcome::Cancelled => State::new(Tone::Quiet, "closed", "Cancelled"),
        Outcome::Passed => State::new(Tone::Good, "pass", "Passed"),
        Outcome::Skipped => State::new(Tone::Quiet, "dash", "Skipped"),
    };
    let asides = [
        check.workflow.clone().filter(|workflow| *workflow != check.name),
        check.absence.map(|absence| absence.words().into()),
        on_base.then(|| format!("also fails on {}", status.base)),
        check.ignored.then(|| "ignored".into()),
    ];
    let asides = asides.into_iter().flatten().collect::<Vec<_>>().join(" · ");
    view! {
        <li>
            <span class="row-state">{state.view()}</span>
            <span class="grow">
                <b class="title">{check.name.clone()}</b>
                " "
                <Hint text=asides />
            </span>
            {check
                .url
                .clone()
                .map(|url| {
                    view! {
                        <a href=url rel="noreferrer">
                            "Details"
                            <span class="visually-hidden">{format!(" of {}", check.name)}</span>
                        </a>
                    }
                })}
        </li>
    }
    .draw()
}

#[component]
pub fn ReviewsCard<'a>(thread: &'a Thread, visit: &'a Visit) -> Option<Markup> {
    let (pr, status) = read_pr(thread)?;
    let row = |review: &Review| {
        let is_outdated = status.changed_since(review);
        let state = match (review.approves, pr.current().is_none() || is_outdated) {
            (true, false) => State::new(Tone::Good, "check", "Approved"),
            (false, false) => State::new(Tone::Warn, "changes", "Changes requested"),
            (true, true) => State::new(Tone::Quiet, "clock", "Had approved"),
            (false, true) => State::new(Tone::Quiet, "clock", "Had asked for changes"),
        };
        let outdated = is_outdated.then(|| view! { <Hint text="on an older commit" /> }.draw());
        let link = format!(
            "{}{}",
            pr.reference.url(),
            review.number.map(|number| format!("#pullrequestreview-{number}")).unwrap_or_default()
        );
        view! {
            <li>
                <span class="row-state wide">{state.view()}</span>
                <span class="grow">
                    <b class="title">{review.author.clone()}</b>
                    " "
                    {review
                        .submitted_at
                        .map(|at| {
                            view! {
                                <span class="hint">
                                    <Age since=at now=visit.overview.now />
                                    " ago "
                                </span>
                            }
                        })}
                    {outdated}
                </span>
                <a href=link>
                    "Read" <span class="visually-hidden">{format!(" the review by {}", review.author)}</span>
                </a>
            </li>
        }
    };
    let body = if status.reviews.is_empty() {
        view! { <p class="card-body muted">"Nobody has approved or requested changes."</p> }.draw()
    } else {
        view! { <ul class="rows">{status.reviews.iter().map(row).collect_view()}</ul> }.draw()
    };
    Some(
        view! {
            <Card
                id="reviews"
                title="Reviews"
                beside=view! {
                    <a class="push" href=format!("/prs/{}", pr.id)>
                        "Review the changes"
                    </a>
                }
                    .draw()
            >
                {body}
            </Card>
        }
        .draw(),
    )
}

#[component]
pub fn EarlierPrs<'a>(detail: &'a ThreadDetail, visit: &'a Visit) -> Option<Markup> {
    let thread = &detail.thread;
    let row = |pr: &PullRequest| {
        let detach = (visit.may(Need::OwnerOrAdmin(&thread.owner_id)) && !thread.trashed).then(|| {
            view! {
                <ServerForm<DetachPr>>
                    <Hidden name=field!(DetachPr.thread) value=thread.id.as_str() />
                    <Hidden name=field!(DetachPr.pr) value=pr.id.as_str() />
                    <Button small=true label="Detach" subject=pr.reference.to_string() />
                </ServerForm<DetachPr>>
            }
            .draw()
        });
        view! {
            <li id=pr.id.to_string()>
                <span class="grow">{PrFacts::new(pr, &visit.overview).identity()}</span>
                {detach}
            </li>
        }
    };
    let list = view! { <ul class="rows">{detail.earlier_prs.iter().map(row).collect_view()}</ul> };
    (!detail.earlier_prs.is_empty()).then(|| {
        view! {
            <Card
                id="earlier"
                title="Earlier pull requests"
                beside=view! { <Hint text="Polled while open" /> }.draw()
            >
                {list}
            </Card>
        }
        .draw()
    })
}

//! The one question before a merge, with all that is still failing or unresolved.

use axum::extract::Path;
use axum::response::Response;
use crewdeck_engine::github_writes::{MergeOffer, Merging};
use crewdeck_model::diff::short;
use crewdeck_model::id::PrId;
use crewdeck_model::pr::{Obstacle, PrState, Status};
use crewdeck_model::write::MergeMethod;
use leptos::prelude::*;

use super::aftermath::{AftermathCard, NextToMerge};
use super::{Step, step_link};
use crate::actions::github::{MergePr, StopAutoMerge};
use crate::markup::{Draw, Markup};
use crate::parts::evidence::TestChangeTags;
use crate::parts::forms::{Button, Hidden, ServerForm};
use crate::parts::github::{UnansweredWrite, UpkeepButtons};
use crate::parts::pr::PrFacts;
use crate::parts::state::{State, Tone};
use crate::parts::{Callout, Card, Hint, Icon, Prose};
use crate::shell::{Page, Section};
use crate::site::Visit;

const KEYS: &[(&str, &str)] = &[("m", "go to Merge"), ("x", "next PR"), ("d", "diff")];

pub async fn merge(visit: Visit, Path(id): Path<PrId>) -> Response {
    if !visit.is_redraw
        && let Err(error) = visit.site.engine.poll_before_merging(&visit.caller, &id).await
    {
        return visit.respond(Section::Review, Err(error), |page| page);
    }
    let step = match Step::load(&visit, &id, "/merge").await {
        Ok(step) => step,
        Err(response) => return response,
    };
    let loaded = async {
        Ok((
            visit.site.engine.merging(&visit.caller, &step.summary, visit.is_redraw).await?,
            step.summary.status()?,
        ))
    };
    visit.respond(Section::Review, loaded.await, |(merging, status)| {
        let can_merge = status.is_open() && step.summary.connected_as.is_some();
        let card = match (&merging.aftermath, status.state) {
            (Some(after), _) => view! { <AftermathCard after status /> }.draw(),
            (None, PrState::Open) => question(&step, status, &merging, &visit),
            (None, _) => view! {
                <Card id="merge" title="Closed">
                    <p class="card-body muted">
                        "This pull request was closed without a merge. Reopen it on GitHub."
                    </p>
                </Card>
            }
            .draw(),
        };
        let content = view! {
            <div class="stack readable" id="finish">
                <UnansweredWrite summary=&step.summary />
                {card}
                <NextToMerge id=&id merging=&merging />
            </div>
        };
        Page {
            title: format!("Merge · {}", step.title),
            top: step.top(),
            content: content.draw(),
            keys: if can_merge { KEYS } else { &KEYS[1..] },
        }
    })
}

fn question(step: &Step, status: &Status, merging: &Merging, visit: &Visit) -> Markup {
    let offer = merging.offer.as_ref().and_then(|offer| offer.as_ref().ok());
    let newest =
        offer.map(|offer| &offer.snapshot.head).filter(|_| status.head == step.head).unwrap_or(&status.head);
    if let Some(newer) = step.newer_push(newest, "Nothing is merged until you have seen it.") {
        return newer;
    }
    if status.base != step.base {
        let words = format!("It now goes into {}, and no longer into {}. ", status.base, step.base);
        let link = step_link(&step.summary.pr.id, "/merge", &step.head);
        return view! {
            <Callout tone=Tone::Warn icon="refresh">
                {words}
                <a href=link>"Look at it again"</a>
            </Callout>
        }
        .draw();
    }
    let action = step.connect(visit).unwrap_or_else(|| match &merging.offer {
        Some(Ok(offer)) => view! {
            <div class="card-body" id="merge-action">
                {action(step, status, offer)}
            </div>
        }
        .draw(),
        Some(Err(why)) => view! {
            <div class="card-body" id="merge-action">
                <p role="status">
                    <Prose text=why />
                </p>
                <p>
                    <a class="button" href=step.link.clone()>
                        "Try again"
                    </a>
                </p>
            </div>
        }
        .draw(),
        None => ().draw(),
    });
    let beside = step
        .summary
        .connected_as
        .as_ref()
        .map(|login| view! { <Hint text=format!("On GitHub, as {login}") /> });
    let facts = view! {
        <div class="card-body" id="concerns">
            <p>
                "Merge " <code>{short(&step.head).to_owned()}</code> " of "
                <code>{status.branch.clone()}</code> " into " <code>{status.base.clone()}</code> "?"
            </p>
            {concerns(step, status, merging, offer, visit)}
            <div class="cluster">
                <UpkeepButtons summary=&step.summary head=&step.head back=&step.link visit />
            </div>
        </div>
    }
    .draw();
    view! {
        <Card id="merge" title="Merge" beside=beside.draw()>
            {facts}
            {action}
        </Card>
    }
    .draw()
}

fn concerns(
    step: &Step,
    status: &Status,
    merging: &Merging,
    offer: Option<&MergeOffer>,
    visit: &Visit,
) -> Markup {
    let warn = |words: String| State::new(Tone::Warn, "warning", words).view();
    let stale = PrFacts::new(&step.summary.pr, &visit.overview).stale_note(true);
    let default_branch = offer.and_then(|offer| offer.snapshot.rules.default_branch.as_ref());
    let aside = default_branch
        .filter(|branch| **branch != status.base)
        .map(|branch| warn(format!("It goes into {}, and not into {branch}.", status.base)));
    let all: Vec<_> = stale
        .into_iter()
        .chain(merging.concerns.iter().cloned().map(warn))
        .chain(view! { <TestChangeTags counts=merging.test_changes /> }.into_inner())
        .chain(aside)
        .collect();
    let clear = all.is_empty().then(|| {
        State::new(Tone::Good, "check", "Approved, its checks pass, and nothing is unresolved.").view()
    });
    let is_own = |author: &String| {
        step.summary.connected_as.as_ref().is_some_and(|login| login.eq_ignore_ascii_case(author))
    };
    let own = if status
        .reviews
        .iter()
        .any(|review| review.approves && is_own(&review.author) && !status.changed_since(review))
    {
        Some(State::new(Tone::Good, "check", "You have approved this commit.").view())
    } else {
        (step.summary.reviewed.as_ref() != Some(&step.head))
            .then(|| State::new(Tone::Plain, "eye", "You have not reviewed this commit.").view())
    };
    let rows = all.into_iter().chain(clear).chain(own).map(|row| view! { <li>{row}</li> });
    view! { <ul class="concerns">{rows.collect_view()}</ul> }.draw()
}

fn action(step: &Step, status: &Status, offer: &MergeOffer) -> Markup {
    let pr = &step.summary.pr;
    let snapshot = &offer.snapshot;
    let say = |icon, words: String| State::new(Tone::Plain, icon, words).view();
    if snapshot.state != PrState::Open {
        return say("clock", format!("It has just been {} on GitHub.", snapshot.state));
    }
    if snapshot.is_queued {
        return State::new(Tone::Live, "clock", "It is in the merge queue.").view();
    }
    if offer.is_in_a_stack {
        return view! {
            <p>
                "It is in a stack on GitHub, where a merge takes every pull request below it along. GitHub shows which those are."
            </p>
            <p>
                <a class="button" href=pr.reference.url() target="_blank" rel="noreferrer">
                    "Merge it on GitHub"
                </a>
            </p>
        }
        .draw();
    }
    if !snapshot.rules.may_push {
        return say(
            "lock",
            format!(
                "You have no write access to {}, so someone else has to merge it.",
                pr.reference.repo.full_name()
            ),
        );
    }
    let auto = snapshot.has_auto_merge.then(|| {
        let state = State::new(Tone::Live, "clock", "Auto-merge is on.").view();
        view! {
            <ServerForm<StopAutoMerge> id="stop-auto-merge" class="cluster">
                <Hidden name=field!(StopAutoMerge.pr) value=pr.id.as_str() />
                <Hidden name=field!(StopAutoMerge.head) value=&step.head />
                {state}
                <Button small=true label="Turn it off" />
            </ServerForm<StopAutoMerge>>
        }
        .draw()
    });
    let form = if status.draft {
        say("draft", "GitHub merges no draft. Mark it ready first.".into())
    } else if status.conflict_of_head() == Some(true) {
        say("conflict", "GitHub cannot merge it until the conflict is resolved.".into())
    } else {
        form(step, status, offer)
    };
    (auto, form).draw()
}

fn form(step: &Step, status: &Status, MergeOffer { snapshot, .. }: &MergeOffer) -> Markup {
    let rules = &snapshot.rules;
    let name = field!(MergePr.method).as_str();
    let choice = |(index, method): (usize, &MergeMethod)| {
        let label = match method {
            MergeMethod::Merge => "Merge commit",
            MergeMethod::Squash => "Squash",
            MergeMethod::Rebase => "Rebase",
        };
        view! {
            <label>
                <input type="radio" name=name value=method.as_str() checked=index == 0 />
                {label}
            </label>
        }
    };
    let method = if rules.has_queue {
        view! {
            <Hidden
                name=field!(MergePr.method)
                value=rules.methods.first().unwrap_or(&MergeMethod::Merge).as_str()
            />
        }
        .draw()
    } else {
        view! {
            <div class="segmented" id="method" role="radiogroup" aria-label="Method">
                {rules.methods.iter().enumerate().map(choice).collect_view()}
            </div>
        }
        .draw()
    };
    // GitHub turns auto-merge on only for a PR that it would not merge now.
    let is_held = matches!(status.obstacle, Some(Obstacle::Blocked | Obstacle::Behind));
    let can_wait = rules.allows_auto_merge && is_held && !snapshot.has_auto_merge;
    let later = can_wait.then(|| {
        view! {
            <button
                type="submit"
                class="button primary"
                name=field!(MergePr.when_ready).as_str()
                value="true"
            >
                "Turn on auto-merge"
            </button>
        }
    });
    let caveat = can_wait.then(|| {
        view! {
            <p class="hint">
                "Auto-merge starts only on this commit. GitHub then keeps it on after a push by anyone with write access, such as its agent."
            </p>
        }
    });
    let content = view! {
        <Hidden name=field!(MergePr.pr) value=step.summary.pr.id.as_str() />
        <Hidden name=field!(MergePr.head) value=&step.head />
        <Hidden name=field!(MergePr.base) value=&step.base />
        {method}
        <div class="cluster" id="merge-buttons">
            <button
                type="submit"
                class=if is_held { "button" } else { "button primary" }
                data-key="m"
                data-focus-only
            >
                <Icon name="merged" />
                {if rules.has_queue { "Add to the merge queue" } else { "Merge now" }}
            </button>
            {later}
        </div>
        {caveat}
    }
    .draw();
    view! {
        <ServerForm<MergePr> id="merge-form" class="merge-form">
            {content}
        </ServerForm<MergePr>>
    }
    .draw()
}

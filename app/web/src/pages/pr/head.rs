//! The top of a PR's page, and what stands in place of code that cannot be shown.

use crewdeck_engine::code_review::{CodeAccess, PrSummary};
use crewdeck_engine::evidence::Evidence;
use crewdeck_model::cause::Cause;
use crewdeck_model::diff::short;
use crewdeck_model::person::Need;
use crewdeck_model::pr::{PrState, Turn};
use crewdeck_model::text::{counted, size, some_of};
use leptos::prelude::*;

use super::address::{Address, BASE};
use super::evidence::EvidenceInShort;
use super::files::counts;
use super::shown::{Code, ShownDiff};
use crate::actions::code::AskForCode;
use crate::actions::review::Claim;
use crate::markup::{Content, Draw, Markup};
use crate::parts::cause::{CausesCard, SendFailureButton};
use crate::parts::forms::{Button, Hidden, Look, ServerForm};
use crate::parts::github::UpkeepButtons;
use crate::parts::pr::{PrFacts, why};
use crate::parts::state::{State, Tone};
use crate::parts::{Callout, Icon, Prose, Tag, ThreadLink};
use crate::site::Visit;

pub fn title(summary: &PrSummary) -> String {
    summary.pr.last_known().map_or_else(|| summary.pr.reference.to_string(), |status| status.title.clone())
}

#[component]
pub fn PrTitle<'a>(summary: &'a PrSummary, address: &'a Address, visit: &'a Visit) -> Markup {
    let pr = &summary.pr;
    let state = pr.last_known().map(|status| {
        let (icon, word) = match status.state {
            PrState::Open if status.draft => ("draft", "Draft"),
            PrState::Open => ("open", "Open"),
            PrState::Merged => ("merged", "Merged"),
            PrState::Closed => ("closed", "Closed"),
        };
        view! { <Tag icon>{word}</Tag> }.draw()
    });
    let branches = pr.last_known().map(|status| {
        view! {
            " · "
            <code>{status.branch.clone()}</code>
            " into "
            <code>{status.base.clone()}</code>
        }
    });
    let back = &address.link();
    view! {
        <div class="pr-name">
            <div class="cluster">
                <h1>{title(summary)}</h1>
                {state}
            </div>
            <p class="detail">
                <a href=pr.reference.url() target="_blank" rel="noreferrer">
                    {format!("{} on GitHub", pr.reference)}
                </a>
                {branches}
            </p>
        </div>
        <div class="cluster pr-actions">
            {summary
                .stuck_worker
                .as_ref()
                .map(|worker| view! { <SendFailureButton worker pr=&summary.pr.id /> }.draw())}
            <UpkeepButtons summary head=&address.head back visit /> {claim(summary, visit)}
            <a class="button" href=address.comparing("", "").link_under("/next") data-key="x">
                "Next PR"
                <Icon name="chevron" />
            </a>
        </div>
    }
    .draw()
}

fn claim(summary: &PrSummary, visit: &Visit) -> Option<Markup> {
    let is_own = match &summary.claim {
        Some(claim) if claim.person_id != visit.caller.id => {
            return Some(State::new(Tone::Live, "person", format!("{} is on it", claim.person)).view());
        }
        _ if !visit.may(Need::Member) || !summary.pr.is_unfinished() => return None,
        claim => claim.is_some(),
    };
    let button = view! {
        <button type="submit" class="button" aria-pressed=is_own.to_string()>
            <Icon name="person" />
            {if is_own { "On it" } else { "Claim" }}
        </button>
    };
    Some(
        view! {
            <ServerForm<Claim>>
                <Hidden name=field!(Claim.pr) value=summary.pr.id.as_str() />
                <Hidden name=field!(Claim.claimed) value=(!is_own).to_string() />
                {button}
            </ServerForm<Claim>>
        }
        .draw(),
    )
}

#[component]
pub fn PrFactList<'a>(
    summary: &'a PrSummary,
    evidence: &'a Evidence,
    #[prop(optional)] diff: Option<&'a ShownDiff>,
    visit: &'a Visit,
) -> Markup {
    let fact = |name: &'static str, value: Markup| {
        view! {
            <div>
                <dt>{name}</dt>
                <dd>{value}</dd>
            </div>
        }
        .draw()
    };
    let facts = PrFacts::new(&summary.pr, &visit.overview);
    let turn = summary.pr.verdict().map(|verdict| {
        let whose = match verdict.turn() {
            Turn::Reviewer => "Reviewer’s turn",
            Turn::Merger => "Merger’s turn",
            Turn::Agent => "Agent’s turn",
            Turn::Waiting => "Waiting",
        };
        fact(whose, why(&verdict, false).view())
    });
    let size = diff.and_then(|diff| match &diff.code {
        Code::Pr(_, comparison) => Some(&comparison.whole),
        Code::Worktree(_) => None,
    });
    let size = size.map(|whole| {
        let detail = format!("{}, at {}", counted(whole.files.len() as u64, "file"), short(&whole.head));
        fact("Size", State::new(Tone::Plain, "size", counts(&whole.files)).detail(detail).view())
    });
    let thread = summary.threads.first().map(|thread| {
        let detail = if summary.recipient().is_some() {
            format!("{}, on {}", thread.owner, thread.host)
        } else {
            format!("{}, with no agent here", thread.owner)
        };
        fact(
            "Thread",
            view! {
                <ThreadLink id=&thread.id title=&thread.title />
                <span class="detail">{detail}</span>
            }
            .draw(),
        )
    });
    view! {
        {facts.stale_note(false).map(|note| view! { <p class="callout warn">{note}</p> })}
        <dl class="facts pr-facts" id="facts">
            {turn}
            {fact("Checks", facts.checks().view())}
            {fact("Review", facts.review().view())}
            {fact("Evidence", view! { <EvidenceInShort evidence diff now=visit.overview.now /> }.draw())}
            {size}
            {thread}
        </dl>
    }
    .draw()
}

/// They are folded, so that the code stays on the first screen.
#[component]
pub fn PrCauses<'a>(summary: &'a PrSummary, causes: &'a [Cause]) -> Option<Markup> {
    view! { <CausesCard causes is_current=summary.pr.current().is_some() unfolded=0 beside=().draw() /> }
        .into_inner()
}

#[component]
pub fn DiffWarnings<'a>(diff: &'a ShownDiff) -> Markup {
    let Code::Pr(summary, comparison) = &diff.code else { return ().draw() };
    let warn = |text: String| {
        view! {
            <Callout tone=Tone::Warn slim=true icon="warning">
                <Prose text />
            </Callout>
        }
        .draw()
    };
    let base = summary.pr.last_known().map_or("its base", |status| &status.base);
    let guessed = comparison.whole.is_base_guessed.then(|| {
        warn(format!("GitHub’s commit of {base} could not be fetched, so this is compared with {base} as a clone on the server last saw it."))
    });
    let since = comparison.since.as_ref().and_then(|since| since.as_ref().err());
    let since = since.map(|error| {
        warn(format!("This is the whole PR, since the earlier commit cannot be compared. {}", error.report()))
    });
    (guessed, since).draw()
}

/// Says that the page shows an older commit, and links to what is new.
#[component]
pub fn NewerPush<'a>(diff: &'a ShownDiff) -> Option<Markup> {
    let summary = diff.summary()?;
    let shown = &diff.address.head;
    let newest = &summary.pr.last_known()?.head;
    if newest == shown {
        return None;
    }
    let since = summary.reviewed.as_ref().filter(|reviewed| *reviewed != newest).unwrap_or(shown);
    Some(
        view! {
            <Icon name="refresh" />
            <span class="grow">
                <b>{format!("{} was pushed.", short(newest))}</b>
                {format!(" You are still reading {}.", short(shown))}
            </span>
            <a class="button small primary" href=diff.address.comparing(since, newest).link() data-key="u">
                "Show what changed"
            </a>
            <a class="button small" href=diff.address.comparing(BASE, newest).link()>
                "Whole PR"
            </a>
        }
        .draw(),
    )
}

/// An open tab keeps its code in place of `no-code`, but not of `refused`.
#[component]
fn InPlaceOfCode(
    id: &'static str,
    heading: &'static str,
    #[prop(optional)] is_pending: bool,
    actions: Markup,
    children: Content,
) -> Markup {
    view! {
        <div class="card empty" id=id data-pending=is_pending>
            <h2>{heading}</h2>
            <p class="muted" role="status">
                {children}
            </p>
            <div class="cluster">{actions}</div>
        </div>
    }
    .draw()
}

#[component]
pub fn CodeRefused<'a>(summary: &'a PrSummary, visit: &'a Visit) -> Markup {
    let CodeAccess::Refused { admins, has_asked } = &summary.access else { return ().draw() };
    let admins = some_of(admins, 3);
    let text = format!(
        "The code of {} is not shared with you. An admin can share it: {admins}.",
        summary.pr.reference.repo.full_name()
    );
    let action = if visit.may(Need::Admin) {
        view! {
            <a class="button primary" href="/settings/code">
                "Choose who sees it"
            </a>
        }
        .draw()
    } else if *has_asked {
        State::new(Tone::Plain, "clock", "You have asked. This page shows the code once it is shared.").view()
    } else {
        view! {
            <ServerForm<AskForCode>>
                <Hidden name=field!(AskForCode.pr) value=summary.pr.id.as_str() />
                <Button look=Look::Primary label="Ask for access" />
            </ServerForm<AskForCode>>
        }
        .draw()
    };
    view! {
        <InPlaceOfCode id="refused" heading="You cannot see this code" actions=action>
            {text}
        </InPlaceOfCode>
    }
    .draw()
}

#[component]
pub fn CodeFailed<'a>(summary: &'a PrSummary, address: &'a Address, cause: String) -> Markup {
    let actions = view! {
        <a class="button primary" href=address.comparing("", "").link()>
            "Try again"
        </a>
        <a class="button" href=format!("{}/files", summary.pr.reference.url()) rel="noreferrer">
            "Read it on GitHub"
        </a>
    };
    view! {
        <InPlaceOfCode id="no-code" heading="The code cannot be shown" actions=actions.draw()>
            <Prose text=cause />
        </InPlaceOfCode>
    }
    .draw()
}

#[component]
pub fn CodeFetching<'a>(address: &'a Address, bytes: u64) -> Markup {
    let text = format!(
        "{} so far. A repository’s history is fetched once; after that, only what is new.",
        size(bytes)
    );
    let actions = view! {
        <progress aria-label="Fetching the code"></progress>
        <a class="button" href=address.link()>
            "Reload"
        </a>
    };
    view! {
        <InPlaceOfCode id="no-code" heading="Fetching the code" is_pending=true actions=actions.draw()>
            {text}
        </InPlaceOfCode>
    }
    .draw()
}

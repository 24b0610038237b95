//! How fresh the facts are, and whatever keeps them from being fresher.

use crewdeck_engine::overview::Overview;
use crewdeck_model::person::Need;
use crewdeck_model::text::{self, number};
use leptos::prelude::*;

use super::Section;
use crate::actions::threads::RefreshNow;
use crate::parts::forms::action;
use crate::parts::{age, callout, icon, meter, prose};
use crate::site::Visit;

pub fn freshness(visit: &Visit) -> AnyView {
    let Overview { now, refreshed_at, github, .. } = &visit.overview;
    let failing = github.iter().any(|(_, state)| state.error.is_some());
    let when = match refreshed_at {
        Some(at) => {
            view! { {if failing { "Last tried " } else { "Refreshed " }} {age(*at, *now)} " ago" }.into_any()
        }
        None => "First refresh under way".into_any(),
    };
    let pause = github.iter().filter_map(|(_, state)| state.paused_until(*now)).max();
    let quota = github.iter().filter_map(|(_, state)| state.quota(*now)).min_by_key(|quota| quota.remaining);
    let detail = match (pause, quota) {
        (Some(until), _) => Some(format!("Paused by GitHub for {}", text::age((until - *now).num_seconds()))),
        (None, Some(quota)) => Some(format!(
            "GitHub quota: {} left{}",
            number(quota.remaining),
            if quota.is_low() { ", slowed" } else { "" }
        )),
        (None, None) => None,
    };
    view! {
        <div class="freshness">
            <p>{when} {detail.map(|detail| view! { " " <span class="detail">{detail}</span> })}</p>
            {visit.may(Need::Member).then(|| action::<RefreshNow>("refresh", &[], view! { <button type="submit" class="button">{icon("refresh")} <span class="wide-only">"Refresh now"</span></button> }))}
        </div>
    }
    .into_any()
}

pub fn problems(overview: &Overview, section: Section) -> AnyView {
    let mut causes: Vec<_> = overview.github.iter().filter_map(|(_, state)| state.error.clone()).collect();
    causes.extend(overview.store_failure.clone());
    if causes.is_empty() && overview.stale_prs > 0 {
        causes.push(format!(
            "No recent refresh has reached {}. Refresh now; if this stays, check the server's log.",
            text::counted(overview.stale_prs, "pull request")
        ));
    }
    let github = causes.iter().map(|cause| {
        callout(
            "warn",
            "warning",
            view! { <b>"Pull requests are not being refreshed."</b> " " {prose(cause)} },
        )
    });
    // Settings lists these beside each repository.
    let about_repos = |_: &&String| matches!(section, Section::Board | Section::Worktrees);
    let errors = overview.repo_errors.iter().filter(about_repos).map(|error| {
        callout("warn", "warning", view! { <b>"A repository is not being scanned."</b> " " {prose(error)} })
    });
    let notes = overview
        .repo_notes
        .iter()
        .filter(|_| section == Section::Board)
        .map(|note| callout("slim", "unknown", prose(note)));
    let import = overview.import.map(|import| {
        let progress = format!(
            " {} of {} read, newest first; {} to go.",
            text::size(import.read), text::size(import.bytes), text::counted(import.sessions_left, "session")
        );
        let bar = meter(import.read, import.bytes, "Transcripts read");
        callout("live slim", "running", view! { <div class="brief-size"><p><b>"Importing agent sessions."</b> {progress}</p> {bar}</div> })
    });
    let is_about_notices = matches!(section, Section::Board | Section::Inbox);
    let held = (is_about_notices && overview.held > 0).then(|| {
        let cause = format!("No agent was woken for {}.", text::counted(overview.held, "notice"));
        callout("warn", "bell", view! { <b>{cause}</b> " The " <a href="/inbox">"inbox"</a> " says why. A lead is told when you next prompt it." })
    });
    let paused = (is_about_notices && overview.waking_is_paused).then(|| {
        callout(
            "slim",
            "clock",
            view! { "Waking is paused. " <a href="/settings/agents">"Resume it in settings"</a> "." },
        )
    });
    github.chain(held).chain(paused).chain(errors).chain(notes).chain(import).collect_view().into_any()
}

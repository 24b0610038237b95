//! How fresh the facts are, and whatever keeps them from being fresher.

use crewdeck_engine::overview::Overview;
use crewdeck_model::person::Need;
use crewdeck_model::text::{self, number};
use leptos::prelude::*;

use super::Section;
use crate::actions::threads::RefreshNow;
use crate::markup::{Draw, Markup};
use crate::parts::forms::ServerForm;
use crate::parts::state::Tone;
use crate::parts::{Age, Callout, Icon, Meter, Prose};
use crate::site::Visit;

#[component]
pub fn Freshness<'a>(visit: &'a Visit) -> Markup {
    let Overview { now, refreshed_at, refresh_progress, github, .. } = &visit.overview;
    let failing = github.iter().any(|(_, state)| state.error.is_some());
    let when = match (refresh_progress, refreshed_at) {
        (Some((done, total)), _) if done == total => "Refreshing branches and comments".draw(),
        (Some((done, total)), _) => {
            format!("Refreshing: {} of {}", number(*done), text::counted(*total, "PR")).draw()
        }
        (None, Some(at)) => view! {
            {if failing { "Last tried " } else { "Refreshed " }}
            <Age since=*at now=*now />
            " ago"
        }
        .draw(),
        (None, None) => "First refresh under way".draw(),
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
            <p>
                {when}
                {detail
                    .map(|detail| {
                        view! {
                            " "
                            <span class="detail">{detail}</span>
                        }
                    })}
            </p>
            {visit
                .may(Need::Member)
                .then(|| {
                    view! {
                        <ServerForm<RefreshNow> class="refresh">
                            <button type="submit" class="button">
                                <Icon name="refresh" />
                                <span class="wide-only">"Refresh now"</span>
                            </button>
                        </ServerForm<RefreshNow>>
                    }
                        .draw()
                })}
        </div>
    }
    .draw()
}

#[component]
pub fn Problems<'a>(overview: &'a Overview, section: Section) -> Markup {
    let mut causes: Vec<_> = overview.github.iter().filter_map(|(_, state)| state.error.clone()).collect();
    causes.extend(overview.store_failure.clone());
    if causes.is_empty() && overview.stale_prs > 0 {
        causes.push(format!(
            "No recent refresh has reached {}. Refresh now; if this stays, check the server's log.",
            text::counted(overview.stale_prs, "pull request")
        ));
    }
    let github = causes.iter().map(|cause| {
        view! {
            <Callout tone=Tone::Warn icon="warning">
                <b>"Pull requests are not being refreshed."</b>
                " "
                <Prose text=cause />
            </Callout>
        }
        .draw()
    });
    // Settings lists these beside each repository.
    let about_repos = |_: &&String| matches!(section, Section::Board | Section::Worktrees);
    let errors = overview.repo_errors.iter().filter(about_repos).map(|error| {
        view! {
            <Callout tone=Tone::Warn icon="warning">
                <b>"A repository is not being scanned."</b>
                " "
                <Prose text=error />
            </Callout>
        }
        .draw()
    });
    let notes = if section == Section::Board { &overview.repo_notes[..] } else { &[] };
    let notes = notes.iter().map(|note| {
        view! {
            <Callout slim=true icon="unknown">
                <Prose text=note />
            </Callout>
        }
        .draw()
    });
    let import = overview.import.map(|import| {
        let progress = format!(
            " {} of {} read, newest first; {} to go.",
            text::size(import.read),
            text::size(import.bytes),
            text::counted(import.sessions_left, "session")
        );
        let bar = view! { <Meter value=import.read max=import.bytes label="Transcripts read" /> }.draw();
        view! {
            <Callout tone=Tone::Live slim=true icon="running">
                <div class="brief-size" data-pending>
                    <p>
                        <b>"Importing agent sessions."</b>
                        {progress}
                    </p>
                    {bar}
                </div>
            </Callout>
        }
        .draw()
    });
    let is_about_notices = matches!(section, Section::Board | Section::Inbox);
    let held = (is_about_notices && overview.held > 0).then(|| {
        let cause = format!("No agent was woken for {}.", text::counted(overview.held, "notice"));
        view! {
            <Callout tone=Tone::Warn icon="bell">
                <b>{cause}</b>
                " The "
                <a href="/inbox">"inbox"</a>
                " says why. A lead is told when you next prompt it."
            </Callout>
        }
        .draw()
    });
    let paused = (is_about_notices && overview.waking_is_paused).then(|| {
        view! {
            <Callout slim=true icon="clock">
                "Waking is paused. "
                <a href="/settings/agents">"Resume it in settings"</a>
                "."
            </Callout>
        }
        .draw()
    });
    github.chain(held).chain(paused).chain(errors).chain(notes).chain(import).collect_view().draw()
}

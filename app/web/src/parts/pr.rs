//! A PR's facts in words. What could not be refreshed is drawn as unknown, with what it last was.

use crewdeck_engine::overview::Overview;
use crewdeck_model::pr::{ChecksState, Doubt, Obstacle, PrState, PullRequest, ReviewState, Status};
use crewdeck_model::text::some_of;
use crewdeck_model::thread::Thread;
use leptos::prelude::*;

use super::state::{State, Tone};
use super::{age, icon, prose};

pub struct PrFacts<'a> {
    pr: &'a PullRequest,
    overview: &'a Overview,
    stale: bool,
}

impl<'a> PrFacts<'a> {
    pub fn new(pr: &'a PullRequest, overview: &'a Overview) -> Self {
        let overdue = pr.checked_at.is_some_and(|at| overview.now - at > overview.overdue_after);
        Self { pr, overview, stale: pr.is_unfinished() && (pr.error.is_some() || overdue) }
    }

    pub fn is_stale(&self) -> bool {
        self.stale
    }

    /// The number as a link, the state, and the repository.
    pub fn identity(&self) -> AnyView {
        let (icon_name, word) = match &self.pr.status {
            None if self.pr.error.is_some() => ("unknown", "Unknown"),
            None => ("clock", "Not read yet"),
            Some(status) => match status.state {
                PrState::Open if status.draft => ("draft", "Draft"),
                PrState::Open => ("open", "Open"),
                PrState::Merged => ("merged", "Merged"),
                PrState::Closed => ("closed", "Closed"),
            },
        };
        let reference = &self.pr.reference;
        let detail = match self.pr.checked_at.filter(|_| self.stale) {
            Some(at) => view! { "as of " {age(at, self.overview.now)} " ago" }.into_any(),
            None => reference.repo.name.clone().into_any(),
        };
        view! {
            <span class="state quiet">
                {icon(icon_name)}
                <span><a class="title" href=reference.url() title=reference.to_string()>{format!("#{}", reference.number)}</a> {format!(" {word}")}</span>
            </span>
            " " <span class="detail">{detail}</span>
        }
        .into_any()
    }

    pub fn checks(&self) -> State {
        let state = self.known(checks);
        // The one fact that a narrow screen keeps, to say that the others are unknown too.
        if self.stale { State { tone: Tone::Quiet, ..state } } else { state }
    }

    pub fn review(&self) -> State {
        self.known(review)
    }

    /// `None` once there is nothing left to merge.
    pub fn merge(&self) -> Option<State> {
        self.pr.is_unfinished().then(|| self.known(merge))
    }

    /// Why the facts are old, unless the whole host is in trouble and `also_host_wide` is false.
    pub fn stale_note(&self, also_host_wide: bool) -> Option<AnyView> {
        let reason = match &self.pr.error {
            Some(error) if error.host_wide && !also_host_wide => return None,
            Some(error) => &error.message,
            None if self.stale && also_host_wide => {
                "No pass has reached it since. Refresh now, or check the server's log."
            }
            None => return None,
        };
        let lead_in = match self.pr.checked_at {
            Some(at) => view! { "Stale for " {age(at, self.overview.now)} "." }.into_any(),
            None => "Could not be read.".into_any(),
        };
        Some(note("clock", lead_in, prose(reason)))
    }

    fn known(&self, fact: fn(&Status) -> State) -> State {
        let unknown = State::new(Tone::Nothing, "unknown", "Unknown");
        match self.pr.status.as_ref().map(fact) {
            Some(state) if !self.stale => state,
            Some(state) if state.icon != "unknown" => {
                unknown.detail(format!("was {}", state.word.to_lowercase()))
            }
            _ => unknown,
        }
    }
}

/// A warning's few words, then its explanation.
pub fn note(icon_name: &str, lead_in: AnyView, explanation: AnyView) -> AnyView {
    view! { <span class="state warn">{icon(icon_name)} <span>{lead_in} " " <span class="explanation">{explanation}</span></span></span> }.into_any()
}

/// For a thread without a PR: "none" is a fact only once GitHub has been asked.
pub fn no_pr(thread: &Thread) -> State {
    match thread.worktree.as_ref().and_then(|worktree| worktree.search_error.as_ref()) {
        Some(error) => {
            State::new(Tone::Quiet, "unknown", "Pull request unknown").detail(error.replace('`', ""))
        }
        None => State::new(Tone::Quiet, "dash", "No pull request"),
    }
}

fn checks(status: &Status) -> State {
    let checks = &status.checks;
    match checks.state {
        ChecksState::Passing if checks.cancelled > 0 => {
            State::new(Tone::Good, "pass", "Passing").detail(format!("{} cancelled", checks.cancelled))
        }
        ChecksState::Passing => State::new(Tone::Good, "pass", "Passing"),
        ChecksState::Failing => {
            let own: Vec<_> = checks.own_failures().collect();
            let on_base = (!checks.on_base.is_empty())
                .then(|| format!("{} (also on {})", some_of(&checks.on_base, 3), status.base));
            let names: Vec<_> =
                (!own.is_empty()).then(|| some_of(&own, 3)).into_iter().chain(on_base).collect();
            let tone = if own.is_empty() || !status.is_open() { Tone::Quiet } else { Tone::Bad };
            State::new(tone, "fail", format!("{} failing", checks.failing.len())).detail(names.join("; "))
        }
        ChecksState::Pending if !status.is_open() => State::new(Tone::Quiet, "pending", "Unfinished"),
        ChecksState::Pending => State::new(Tone::Plain, "pending", "Pending").detail(format!(
            "{} of {} done",
            checks.total - checks.pending,
            checks.total
        )),
        ChecksState::None => State::new(Tone::Quiet, "dash", "No checks")
            .detail(if checks.unchecked || !status.is_open() { "" } else { "none reported yet" }),
        ChecksState::Unknown => State::new(Tone::Quiet, "unknown", "Unknown").detail(match checks.doubt {
            _ if !checks.failing.is_empty() => format!("unreadable; was {} failing", checks.failing.len()),
            Some(Doubt::Forbidden) => "unreadable with this token".into(),
            Some(Doubt::OlderCommit) => "just pushed".into(),
            Some(Doubt::AllCancelled) => "all cancelled".into(),
            Some(Doubt::Incomplete) | None => "could not be read".into(),
        }),
    }
}

fn review(status: &Status) -> State {
    let reviewers: Vec<_> = status.deciding_reviews().map(|review| &review.author).collect();
    let by = if reviewers.is_empty() { String::new() } else { format!("by {}", some_of(&reviewers, 2)) };
    match status.review {
        ReviewState::Approved => State::new(Tone::Good, "check", "Approved").detail(by),
        ReviewState::ChangesRequested if status.is_open() && status.changed_since_verdict() => {
            State::new(Tone::Plain, "changes", "Pushed since review").detail(by)
        }
        ReviewState::ChangesRequested => State::new(
            if status.is_open() { Tone::Warn } else { Tone::Quiet },
            "changes",
            "Changes requested",
        )
        .detail(by),
        _ if status.is_ready_for_review() => State::new(Tone::Plain, "eye", "Ready for review"),
        ReviewState::Required if status.is_open() => State::new(Tone::Quiet, "eye", "Review required"),
        ReviewState::Required | ReviewState::None => State::new(Tone::Nothing, "dash", "No review"),
    }
}

fn merge(status: &Status) -> State {
    if let Some(ejection) = status.queue.ejection() {
        return State::new(Tone::Bad, "fail", "Left the queue").detail(&ejection.reason);
    }
    match (status.conflict, status.obstacle) {
        (Some(true), _) => {
            State::new(Tone::Warn, "conflict", "Conflict").detail(format!("with {}", status.base))
        }
        _ if status.queue.queued => State::new(Tone::Plain, "pending", "In the queue")
            .detail(status.queue.position.map(|place| format!("place {place}")).unwrap_or_default()),
        (None, _) => State::new(Tone::Nothing, "unknown", "Unknown").detail("GitHub is checking"),
        _ if status.is_ready_to_merge() => State::new(Tone::Good, "ready", "Ready to merge"),
        (_, Some(Obstacle::Behind)) => State::new(Tone::Quiet, "clock", "Behind").detail(&status.base),
        (_, Some(Obstacle::Blocked))
            if status.review == ReviewState::Approved
                && status.checks.state == ChecksState::Passing
                && !status.draft =>
        {
            State::new(Tone::Plain, "lock", "Blocked").detail("by a branch rule")
        }
        _ => State::new(Tone::Nothing, "dash", "No conflict"),
    }
}

//! A PR's facts in words. What could not be refreshed is drawn as unknown, with what it last was.

use crewdeck_engine::overview::Overview;
use crewdeck_model::comment::Exchange;
use crewdeck_model::pr::{
    ChecksState, Doubt, Facts, Obstacle, PrState, PullRequest, Reason, ReviewState, Status, Verdict,
};
use crewdeck_model::text::some_of;
use crewdeck_model::thread::Thread;
use leptos::prelude::*;

use super::state::{State, Tone};
use crate::markup::{Content, Draw, Markup};
use crate::parts::{Age, Icon, Prose};

pub struct PrFacts<'a> {
    pr: &'a PullRequest,
    overview: &'a Overview,
}

impl<'a> PrFacts<'a> {
    pub fn new(pr: &'a PullRequest, overview: &'a Overview) -> Self {
        Self { pr, overview }
    }

    /// The number as a link to its page, the state, and the repository.
    pub fn identity(&self) -> Markup {
        let (icon_name, word) = match self.pr.last_known() {
            None if self.pr.error().is_some() => ("unknown", "Unknown"),
            None => ("clock", "Not read yet"),
            Some(status) => match status.state {
                PrState::Open if status.draft => ("draft", "Draft"),
                PrState::Open => ("open", "Open"),
                PrState::Merged => ("merged", "Merged"),
                PrState::Closed => ("closed", "Closed"),
            },
        };
        let reference = &self.pr.reference;
        let detail = match self.pr.facts {
            Facts::Old { read_at, .. } => view! {
                <Age since=read_at now=self.overview.now />
                " old"
            }
            .draw(),
            Facts::Unread(_) | Facts::Current { .. } => reference.repo.name.clone().draw(),
        };
        let title = self
            .pr
            .last_known()
            .map_or_else(|| reference.to_string(), |status| format!("{reference}: {}", status.title));
        view! {
            <span class="state quiet">
                <Icon name=icon_name />
                <span>
                    <a class="title" href=format!("/prs/{}", self.pr.id) title=title>
                        {format!("#{}", reference.number)}
                    </a>
                    {format!(" {word}")}
                </span>
            </span>
            " "
            <span class="detail">{detail}</span>
        }
        .draw()
    }

    pub fn checks(&self) -> State {
        let state = self.known(|status, _| checks(status));
        // The one fact that a narrow screen keeps, to say that the others are unknown too.
        if self.pr.error().is_some() { State { tone: Tone::Quiet, ..state } } else { state }
    }

    pub fn review(&self) -> State {
        match self.pr.exchange {
            Exchange::Sent(_) if self.pr.is_unfinished() && self.pr.current().is_some() => {
                State::new(Tone::Warn, "comment", "Comments sent").detail("with the agent")
            }
            _ => self.known(review),
        }
    }

    /// `None` once there is nothing left to merge.
    pub fn merge(&self) -> Option<State> {
        self.pr.is_unfinished().then(|| self.known(merge))
    }

    /// Why the facts are old, unless the whole host is in trouble and `also_host_wide` is false.
    pub fn stale_note(&self, also_host_wide: bool) -> Option<Markup> {
        let error = self.pr.error().filter(|error| also_host_wide || !error.host_wide)?;
        let lead_in = match self.pr.read_at() {
            Some(at) => view! {
                "Stale for "
                <Age since=at now=self.overview.now />
                "."
            }
            .draw(),
            None => "Could not be read.".draw(),
        };
        Some(
            view! {
                <Note icon="clock" lead_in>
                    <Prose text=&error.message />
                </Note>
            }
            .draw(),
        )
    }

    /// `fact` is given the verdict's reason, unless the PR is finished.
    fn known(&self, fact: fn(&Status, Option<Reason>) -> State) -> State {
        let unknown = State::new(Tone::Nothing, "unknown", "Unknown");
        let reason = self.pr.last_verdict().map(|Verdict { reason, .. }| reason);
        match &self.pr.facts {
            Facts::Current { status, .. } => fact(status, reason),
            Facts::Old { status, .. } => match fact(status, reason) {
                state if state.icon == "unknown" => unknown,
                state => unknown.detail(format!("was {}", state.word.to_lowercase())),
            },
            Facts::Unread(_) => unknown,
        }
    }
}

/// Draws a warning's few words, and then its children as the explanation.
#[component]
pub fn Note(icon: &'static str, lead_in: impl RenderHtml, children: Content) -> Markup {
    view! {
        <span class="state warn">
            <Icon name=icon />
            <span>{lead_in.draw()} " " <span class="explanation">{children}</span></span>
        </span>
    }
    .draw()
}

/// Returns what a thread without a PR shows in its place.
pub fn no_pr(thread: &Thread) -> State {
    match thread.why_pr_is_unknown() {
        Some(error) => {
            State::new(Tone::Quiet, "unknown", "Pull request unknown").detail(error.replace('`', ""))
        }
        None => State::new(Tone::Quiet, "dash", "No pull request"),
    }
}

/// Returns why it is whose turn.
pub fn why(verdict: &Verdict, is_stuck: bool) -> State {
    let (tone, icon) = match verdict.reason {
        Reason::Stale | Reason::Unknown => (Tone::Quiet, "unknown"),
        Reason::Failing | Reason::Ejected => (Tone::Bad, "fail"),
        Reason::Conflict => (Tone::Warn, "conflict"),
        Reason::ChangesRequested => (Tone::Warn, "changes"),
        Reason::Draft => (Tone::Plain, "draft"),
        Reason::Running => (Tone::Live, "running"),
        Reason::Queued | Reason::ChecksRunning => (Tone::Plain, "pending"),
        Reason::BaseBroken | Reason::ChecksAwaited | Reason::Held => (Tone::Plain, "clock"),
        Reason::Commented => (Tone::Warn, "comment"),
        Reason::CommentsWait => (Tone::Plain, "comment"),
        Reason::HandedBack => (Tone::Plain, "reply"),
        Reason::Changed => (Tone::Plain, "refresh"),
        Reason::Unreviewed => (Tone::Plain, "eye"),
        Reason::Ready => (Tone::Good, "ready"),
    };
    let Verdict { headline, detail, .. } = verdict;
    // A check's name keeps its own case.
    let mut letters = headline.chars();
    let first = letters
        .next()
        .map(|first| if verdict.reason == Reason::Failing { first } else { first.to_ascii_uppercase() });
    let detail = match (is_stuck, detail.replace('`', "").as_str()) {
        (true, "") => "Stuck: nobody is on it".to_owned(),
        (true, more) => format!("Stuck; {more}"),
        (false, more) => more.to_owned(),
    };
    State::new(tone, icon, first.into_iter().chain(letters).collect::<String>()).detail(detail)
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
        ChecksState::Pending => match checks.awaited() {
            Some(awaited) => State::new(Tone::Plain, "clock", "Waiting").detail(awaited),
            None => State::new(Tone::Plain, "pending", "Pending").detail(format!(
                "{} of {} done",
                checks.total - checks.pending,
                checks.total
            )),
        },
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

fn review(status: &Status, reason: Option<Reason>) -> State {
    let by = |reviewers: &[String]| {
        if reviewers.is_empty() { String::new() } else { format!("by {}", some_of(reviewers, 2)) }
    };
    let commenters = status.commenters();
    let was_pushed_to = status.pushed_since_review();
    let deciding = status.deciding_reviews().filter(|review| was_pushed_to || !status.changed_since(review));
    let deciding: Vec<_> = deciding.map(|review| review.author.clone()).collect();
    match (status.review, reason) {
        (_, Some(Reason::Changed)) => {
            State::new(Tone::Plain, "eye", "Ready for review").detail("pushed since review")
        }
        (_, Some(Reason::CommentsWait)) => {
            State::new(Tone::Plain, "comment", "Comments wait").detail("for its owner")
        }
        (_, Some(Reason::HandedBack)) => {
            State::new(Tone::Plain, "eye", "Ready for review").detail("a second look")
        }
        (_, Some(Reason::Unreviewed)) => State::new(Tone::Plain, "eye", "Ready for review"),
        _ if !commenters.is_empty() && status.objectors().is_none() => {
            State::new(Tone::Warn, "comment", "Comments").detail(by(&commenters))
        }
        (ReviewState::Approved | ReviewState::ChangesRequested, _) if was_pushed_to => {
            State::new(Tone::Quiet, "refresh", "Pushed since review").detail(by(&deciding))
        }
        (ReviewState::Approved, _) => State::new(Tone::Good, "check", "Approved").detail(by(&deciding)),
        (ReviewState::ChangesRequested, _) => {
            let tone = if status.is_open() { Tone::Warn } else { Tone::Quiet };
            State::new(tone, "changes", "Changes requested")
                .detail(by(&status.objectors().unwrap_or_default()))
        }
        (ReviewState::Required, Some(_)) => State::new(Tone::Quiet, "eye", "Review required"),
        (ReviewState::Required | ReviewState::None, _) => State::new(Tone::Nothing, "dash", "No review"),
    }
}

fn merge(status: &Status, reason: Option<Reason>) -> State {
    if let Some(ejection) = status.queue.ejection() {
        return State::new(Tone::Bad, "fail", "Left the queue").detail(&ejection.reason);
    }
    let checking = State::new(Tone::Nothing, "unknown", "Unknown").detail("GitHub is checking");
    match (status.conflict_of_head(), status.obstacle, reason) {
        (Some(true), ..) => {
            State::new(Tone::Warn, "conflict", "Conflict").detail(format!("with {}", status.base))
        }
        _ if status.queue.queued => State::new(Tone::Plain, "pending", "In the queue")
            .detail(status.queue.position.map(|place| format!("place {place}")).unwrap_or_default()),
        (None, ..) | (_, Some(Obstacle::Unknown), _) => checking,
        (.., Some(Reason::Ready)) => State::new(Tone::Good, "ready", "Ready to merge"),
        (.., Some(Reason::Held)) if status.checks.cancelled > 0 => {
            State::new(Tone::Plain, "clock", "Held").detail("a check was cancelled")
        }
        (_, Some(Obstacle::Behind), _) => State::new(Tone::Quiet, "clock", "Behind").detail(&status.base),
        (.., Some(Reason::Held)) => State::new(Tone::Plain, "lock", "Blocked").detail("by a branch rule"),
        _ => State::new(Tone::Nothing, "dash", "No conflict"),
    }
}

//! Pull requests: what GitHub said of one, and what follows from it.

pub mod binding;
pub mod cadence;
mod checks;
mod details;
mod queue;
mod reading;
mod reference;
#[cfg(test)]
pub(crate) mod sample;

use serde::{Deserialize, Serialize};

pub use self::checks::{Check, CheckRow, Checks, ChecksReading, ChecksState, Doubt, Outcome, base_failures};
pub use self::details::{Details, OpenThread, Size};
pub use self::queue::{Queue, QueueRemoval};
pub(crate) use self::reading::CHECKS_REPORT_WITHIN;
pub use self::reading::{Reading, Surroundings};
pub use self::reference::{BadPrUrl, PrRef};
use crate::Time;
use crate::id::PrId;

/// A pull request as stored: one row, however many threads point at it.
#[derive(Debug, Clone, PartialEq)]
pub struct PullRequest {
    pub id: PrId,
    pub reference: PrRef,
    /// `None` until GitHub has answered once.
    pub status: Option<Status>,
    pub checked_at: Option<Time>,
    /// Why the last attempt to read it failed. The status is then as old as `checked_at`.
    pub error: Option<ReadError>,
}

impl PullRequest {
    pub fn state(&self) -> Option<PrState> {
        self.status.as_ref().map(|status| status.state)
    }

    /// Open, or not read yet.
    pub fn is_unfinished(&self) -> bool {
        self.state().is_none_or(|state| state == PrState::Open)
    }
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct ReadError {
    pub message: String,
    /// The cause is the same for all of the host's PRs (no token, GitHub down), so pages say it once.
    pub host_wide: bool,
}

text_enum! {
    pub enum PrState {
        Open = "open",
        Merged = "merged",
        Closed = "closed",
    }
}

text_enum! {
    pub enum ReviewState {
        Approved = "approved",
        ChangesRequested = "changes_requested",
        Required = "required",
        None = "none",
    }
}

text_enum! {
    /// What branch protection still holds against a merge.
    pub enum Obstacle {
        Behind = "behind",
        Blocked = "blocked",
    }
}

/// The facts that a board row needs. Stored as JSON: a new field needs a default.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Status {
    pub title: String,
    pub state: PrState,
    pub draft: bool,
    pub created_at: Time,
    /// When it was merged or closed, by GitHub's clock.
    pub finished_at: Option<Time>,
    pub base: String,
    pub branch: String,
    pub head: String,
    /// When Crewdeck first saw this head.
    pub head_seen_at: Time,
    /// When any of these facts last changed.
    pub changed_at: Time,
    /// When a push, a break, a recovery or an approval last put it in other hands.
    #[serde(default)]
    pub handed_over_at: Option<Time>,
    pub checks: Checks,
    pub review: ReviewState,
    /// Each reviewer's standing verdict.
    pub reviews: Vec<Review>,
    /// The last definite answer.
    pub conflict: Option<bool>,
    /// GitHub is still working out whether it conflicts.
    pub conflict_pending: bool,
    /// That answer was given before the last push.
    #[serde(default)]
    pub conflict_predates_head: bool,
    pub obstacle: Option<Obstacle>,
    pub queue: Queue,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Review {
    pub id: String,
    pub author: String,
    /// Otherwise it requests changes.
    pub approves: bool,
    pub submitted_at: Option<Time>,
    pub commit: Option<String>,
    /// Its anchor on the PR's page.
    pub number: Option<i64>,
}

impl Status {
    pub fn is_open(&self) -> bool {
        self.state == PrState::Open
    }

    /// The conflict as of this reading, with no answer carried over from an earlier one.
    pub fn fresh_conflict(&self) -> Option<bool> {
        self.conflict.filter(|_| !self.conflict_pending)
    }

    /// The last answer, unless a push has come since.
    pub fn conflict_of_head(&self) -> Option<bool> {
        self.conflict.filter(|_| !self.conflict_predates_head)
    }

    /// Something is wrong that the PR's own worker has to fix.
    pub fn is_broken(&self) -> bool {
        self.is_open()
            && (self.checks.own_failures().next().is_some()
                || self.conflict_of_head() == Some(true)
                || self.review == ReviewState::ChangesRequested && !self.changed_since_verdict()
                || self.queue.ejection().is_some())
    }

    pub fn is_ready_to_merge(&self) -> bool {
        self.is_green()
            && self.is_approved()
            && self.conflict_of_head() == Some(false)
            && self.obstacle.is_none()
            && self.checks.cancelled == 0
    }

    pub fn is_ready_for_review(&self) -> bool {
        self.is_green() && !self.is_approved()
    }

    /// Approved as it is now. GitHub goes on saying "approved" after a push, unless it is told not to.
    pub fn is_approved(&self) -> bool {
        self.review == ReviewState::Approved && !self.changed_since_verdict()
    }

    /// A push came after the approvals, or after every request for changes.
    pub fn changed_since_verdict(&self) -> bool {
        let mut deciding = self.deciding_reviews().peekable();
        deciding.peek().is_some() && deciding.all(|review| self.changed_since(review))
    }

    pub fn changed_since(&self, review: &Review) -> bool {
        review.commit.as_ref().is_some_and(|commit| *commit != self.head)
    }

    fn is_green(&self) -> bool {
        let checks_pass = self.checks.state == ChecksState::Passing || self.checks.unchecked;
        self.is_open() && !self.draft && !self.is_broken() && !self.queue.queued && checks_pass
    }

    /// Who holds the verdict that decides [`Status::review`].
    pub fn deciding_reviews(&self) -> impl Iterator<Item = &Review> {
        self.reviews.iter().filter(|review| match self.review {
            ReviewState::Approved => review.approves,
            ReviewState::ChangesRequested => !review.approves,
            ReviewState::Required | ReviewState::None => false,
        })
    }
}

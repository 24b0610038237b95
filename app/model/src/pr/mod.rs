//! Pull requests: what GitHub said of one, and what follows from it.

pub mod binding;
pub mod cadence;
mod checks;
mod details;
mod facts;
mod queue;
mod reading;
mod reference;
mod rows;
#[cfg(test)]
pub(crate) mod sample;
mod verdict;

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

pub use self::checks::{Absence, Check, Checks, ChecksState, Doubt, Outcome, base_failures, runs_to_repeat};
pub use self::details::{Details, OpenThread, Size};
pub use self::facts::{AsOf, Facts, PullRequest, ReadError};
pub use self::queue::{MergeQueue, QueueRemoval};
pub use self::reading::{Fingerprint, Reading, Surroundings};
pub use self::reference::{BadPrUrl, PrRef};
pub use self::rows::{CheckRow, ChecksReading, WorkflowRun};
pub use self::verdict::{Readiness, Reason, Turn, Verdict};
use crate::Time;
use crate::discussion::Unanswered;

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
        /// GitHub has not worked it out yet.
        Unknown = "unknown",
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
    /// When one of the facts that `reading::activity` lists last changed.
    pub changed_at: Time,
    /// When a push, a break, a recovery or an approval last put it in other hands.
    pub handed_over_at: Time,
    pub checks: Checks,
    pub review: ReviewState,
    /// Each reviewer's standing verdict.
    pub reviews: Vec<Review>,
    /// The last definite answer.
    pub conflict: Option<bool>,
    /// GitHub is still working out whether it conflicts.
    pub conflict_pending: bool,
    /// That answer was given before the last push.
    pub conflict_predates_head: bool,
    pub obstacle: Option<Obstacle>,
    pub queue: MergeQueue,
    /// It is read apart from the rest, and carried from one reading to the next.
    #[serde(default)]
    pub unanswered: Unanswered,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Review {
    pub id: String,
    pub author: String,
    /// A review that does not approve requests changes.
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
        if self.conflict_pending { None } else { self.conflict }
    }

    /// The last answer, unless a push has come since.
    pub fn conflict_of_head(&self) -> Option<bool> {
        if self.conflict_predates_head { None } else { self.conflict }
    }

    /// Approved as it is now. GitHub goes on saying "approved" after a push, unless it is told not to.
    pub fn is_approved(&self) -> bool {
        self.review == ReviewState::Approved && !self.pushed_since_review()
    }

    /// GitHub's decision, except that an open PR whose approvals are of older commits needs a review.
    pub fn review_of_head(&self) -> ReviewState {
        if self.is_open() && self.review == ReviewState::Approved && !self.is_approved() {
            return ReviewState::Required;
        }
        self.review
    }

    /// Returns who requested changes to the present commit, or `None` when no request stands.
    pub fn objectors(&self) -> Option<Vec<String>> {
        if self.review != ReviewState::ChangesRequested || self.pushed_since_review() {
            return None;
        }
        let unanswered = self.deciding_reviews().filter(|review| !self.changed_since(review));
        Some(unanswered.map(|review| review.author.clone()).collect())
    }

    /// Returns the id and the author of each comment on GitHub that waits for the agent.
    pub fn unanswered_comments(&self) -> &[(String, String)] {
        if self.unanswered.head == self.head && self.is_open() { &self.unanswered.comments } else { &[] }
    }

    /// Returns the authors of those, less anyone who has requested changes.
    pub fn commenters(&self) -> Vec<String> {
        let objectors = self.objectors().unwrap_or_default();
        let authors: BTreeSet<_> = self.unanswered_comments().iter().map(|(_, author)| author).collect();
        authors.into_iter().filter(|author| !objectors.contains(author)).cloned().collect()
    }

    /// Part of the last reading did not arrive, so what differs from the one before may be no change.
    pub fn is_partial(&self) -> bool {
        self.checks.doubt == Some(Doubt::Incomplete)
    }

    /// A push came after the approvals, or after every request for changes.
    pub fn pushed_since_review(&self) -> bool {
        let mut deciding = self.deciding_reviews().peekable();
        deciding.peek().is_some() && deciding.all(|review| self.changed_since(review))
    }

    pub fn changed_since(&self, review: &Review) -> bool {
        review.commit.as_ref().is_some_and(|commit| *commit != self.head)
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

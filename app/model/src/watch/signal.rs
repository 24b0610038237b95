//! The things that a notice can say.

use crate::cost::budget::Stop;
use serde::{Deserialize, Serialize};

use super::Observed;
use crate::pr::{PrState, ReviewState};

/// Stored as JSON in each notice.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "signal", rename_all = "snake_case")]
pub enum Signal {
    Merged,
    Closed,
    Conflict {
        base: String,
    },
    ChangesRequested {
        by: Vec<String>,
    },
    Commented {
        by: Vec<String>,
        /// The ids of the comments on GitHub that made this news.
        comments: Vec<String>,
    },
    ChecksFailed {
        /// Every check that fails on this PR alone.
        own: Vec<String>,
        /// Every check that fails on the base branch too.
        on_base: Vec<String>,
        /// One of `own` is what made this news.
        own_is_new: bool,
    },
    ChecksRecovered {
        recovered: Vec<String>,
        still_failing: Vec<String>,
    },
    /// The merge queue's own run failed, or it gave up on the PR.
    Ejected {
        event: String,
        reason: String,
    },
    /// A turn that Crewdeck started in a worker has ended.
    WorkerDone,
    WorkerBlocked,
    WorkerFailed,
    /// A worker wrote to a lead that could not be woken then.
    WorkerWrote,
    /// A run has used up a cap of its owner's budget. This is for people alone.
    BudgetSpent {
        stop: Stop,
    },
}

text_enum! {
    /// A signal's name in the API.
    pub enum SignalKind {
        Merged = "merged",
        Closed = "closed",
        Conflict = "conflict",
        ChangesRequested = "changes_requested",
        Commented = "commented",
        ChecksFailed = "checks_failed",
        ChecksRecovered = "checks_recovered",
        WorkerDone = "worker_done",
        WorkerBlocked = "worker_blocked",
        WorkerFailed = "worker_failed",
        WorkerWrote = "worker_wrote",
        BudgetSpent = "budget_spent",
    }
}

impl Signal {
    pub fn kind(&self) -> SignalKind {
        match self {
            Self::Merged => SignalKind::Merged,
            Self::Closed => SignalKind::Closed,
            Self::Conflict { .. } => SignalKind::Conflict,
            Self::ChangesRequested { .. } => SignalKind::ChangesRequested,
            Self::Commented { .. } => SignalKind::Commented,
            Self::ChecksFailed { .. } | Self::Ejected { .. } => SignalKind::ChecksFailed,
            Self::ChecksRecovered { .. } => SignalKind::ChecksRecovered,
            Self::WorkerDone => SignalKind::WorkerDone,
            Self::WorkerBlocked => SignalKind::WorkerBlocked,
            Self::WorkerFailed => SignalKind::WorkerFailed,
            Self::WorkerWrote => SignalKind::WorkerWrote,
            Self::BudgetSpent { .. } => SignalKind::BudgetSpent,
        }
    }

    /// Bad news that the worker can fix, and a worker's own reports. The rest waits for the recipient's next turn.
    pub fn wakes(&self) -> bool {
        match self {
            Self::Conflict { .. }
            | Self::ChangesRequested { .. }
            | Self::Commented { .. }
            | Self::Ejected { .. } => true,
            Self::WorkerDone | Self::WorkerBlocked | Self::WorkerFailed | Self::WorkerWrote => true,
            Self::ChecksFailed { own_is_new, .. } => *own_is_new,
            Self::Merged | Self::Closed | Self::ChecksRecovered { .. } | Self::BudgetSpent { .. } => false,
        }
    }

    /// Worth a person's attention in chat or on the desktop: the PR broke or finished, or a worker cannot go on.
    pub fn alerts(&self) -> bool {
        match self {
            Self::Merged | Self::Closed | Self::BudgetSpent { .. } => true,
            Self::WorkerDone | Self::WorkerWrote => false,
            _ => self.wakes(),
        }
    }

    /// False only when `observed` shows that it ended: unknown is not a change.
    pub fn holds(&self, observed: Observed<'_>) -> bool {
        let status = observed.status;
        match self {
            Self::Merged => status.state == PrState::Merged,
            Self::Closed => status.state == PrState::Closed,
            Self::ChecksRecovered { recovered, .. } => {
                recovered.iter().any(|name| !status.checks.failing.contains(name))
            }
            Self::WorkerDone | Self::WorkerBlocked | Self::WorkerFailed | Self::WorkerWrote => true,
            Self::BudgetSpent { .. } => true,
            // Bad news ends with the PR.
            _ if !status.is_open() => false,
            Self::Conflict { .. } => status.conflict != Some(false),
            Self::ChangesRequested { .. } => status.review == ReviewState::ChangesRequested,
            Self::Commented { comments, .. } => {
                status.unanswered_comments().iter().any(|(id, _)| comments.contains(id))
            }
            Self::ChecksFailed { own, on_base, .. } => {
                own.iter().chain(on_base).any(|name| !observed.has_cleared(name))
            }
            Self::Ejected { event, .. } => {
                status.queue.ejection().is_some_and(|ejection| ejection.id == *event)
            }
        }
    }

    /// A request for changes holds until its reviewer looks again, but a push has answered it.
    pub fn is_dealt_with(&self, observed: Observed<'_>) -> bool {
        !self.holds(observed)
            || matches!(self, Self::ChangesRequested { .. }) && observed.status.pushed_since_review()
    }
}

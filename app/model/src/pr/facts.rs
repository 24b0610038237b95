//! A stored pull request. Its facts come only as current, or as old with their age and the reason.

use crate::comment::Exchange;
use serde::{Deserialize, Serialize};

use super::{PrRef, PrState, Readiness, Status, Verdict};
use crate::id::PrId;
use crate::{Time, TimeDelta};

/// One row in the store, however many threads point at it.
#[derive(Debug, Clone, PartialEq)]
pub struct PullRequest {
    pub id: PrId,
    pub reference: PrRef,
    pub facts: Facts,
    /// Set while a thread that has it as its current PR is running.
    pub worked_on_until: Option<Time>,
    pub exchange: Exchange,
}

#[derive(Debug, Clone, PartialEq)]
pub enum Facts {
    /// GitHub has never answered for it. The error is `None` until it has been asked.
    Unread(Option<ReadError>),
    Current {
        status: Status,
        read_at: Time,
    },
    Old {
        status: Status,
        read_at: Time,
        why: ReadError,
    },
}

/// Why a PR was not read. Stored as JSON.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct ReadError {
    pub message: String,
    /// The cause is not this PR's own (no token, GitHub down, a full disk), so pages say it once.
    pub host_wide: bool,
}

/// What decides whether stored facts are still current.
#[derive(Debug, Clone, Default)]
pub struct AsOf {
    pub now: Time,
    /// An open PR that was read longer ago than this has missed several polls.
    pub overdue_after: TimeDelta,
    /// Why nothing that GitHub says can be saved now.
    pub store_failure: Option<String>,
}

impl Facts {
    /// Takes the last reading with its time, and the error of the last attempt if that failed.
    pub fn new(last: Option<(Status, Time)>, error: Option<ReadError>, as_of: &AsOf) -> Self {
        let general = |message: &str| ReadError { message: message.into(), host_wide: true };
        let unsaved = as_of.store_failure.as_deref().map(general);
        let Some((status, read_at)) = last else { return Self::Unread(unsaved.or(error)) };
        let why = match status.state {
            PrState::Merged => None,
            PrState::Closed => error,
            PrState::Open if as_of.now - read_at >= as_of.overdue_after => unsaved.or(error).or_else(|| {
                Some(general("No refresh has reached it since. Refresh now, or check the server's log."))
            }),
            PrState::Open => unsaved.or(error),
        };
        match why {
            Some(why) => Self::Old { status, read_at, why },
            None => Self::Current { status, read_at },
        }
    }
}

impl PullRequest {
    pub fn current(&self) -> Option<&Status> {
        match &self.facts {
            Facts::Current { status, .. } => Some(status),
            Facts::Unread(_) | Facts::Old { .. } => None,
        }
    }

    /// Returns its facts at any age: to name it, or to say what it was. Never draw these as current.
    pub fn last_known(&self) -> Option<&Status> {
        match &self.facts {
            Facts::Current { status, .. } | Facts::Old { status, .. } => Some(status),
            Facts::Unread(_) => None,
        }
    }

    pub fn read_at(&self) -> Option<Time> {
        match &self.facts {
            Facts::Current { read_at, .. } | Facts::Old { read_at, .. } => Some(*read_at),
            Facts::Unread(_) => None,
        }
    }

    /// Returns why its facts are old or missing.
    pub fn error(&self) -> Option<&ReadError> {
        match &self.facts {
            Facts::Unread(error) => error.as_ref(),
            Facts::Current { .. } => None,
            Facts::Old { why, .. } => Some(why),
        }
    }

    pub fn state(&self) -> Option<PrState> {
        self.last_known().map(|status| status.state)
    }

    /// Open, or not read yet.
    pub fn is_unfinished(&self) -> bool {
        self.state().is_none_or(|state| state == PrState::Open)
    }

    /// Returns whose turn it is and why, or `None` once it is finished. Every page, count, command and
    /// route goes by this.
    pub fn verdict(&self) -> Option<Verdict> {
        if !self.is_unfinished() {
            return None;
        }
        Some(match self.current() {
            Some(status) => Verdict::of(status, self.worked_on_until.is_some(), self.exchange),
            None => Verdict::unread(self.error(), self.last_verdict().and_then(|last| last.since)),
        })
    }

    /// Returns its address and how it stands, for an agent to read.
    pub fn in_words(&self) -> String {
        let state = match (self.current(), self.verdict()) {
            (None, _) => "its state is not known now".to_owned(),
            (Some(status), None) => status.state.to_string(),
            (Some(status), Some(verdict)) => format!("{}. {}", status.state, verdict.why),
        };
        format!("{}, {state}", self.reference.url())
    }

    /// Returns the verdict that it would have if its facts were current.
    pub fn last_verdict(&self) -> Option<Verdict> {
        let status = self.last_known().filter(|status| status.is_open())?;
        Some(Verdict::of(status, self.worked_on_until.is_some(), self.exchange))
    }

    /// Returns what a snooze of it holds for. An outage does not change that.
    pub fn last_readiness(&self) -> Readiness {
        self.last_verdict().map_or(Readiness::Unknown, |verdict| verdict.readiness())
    }
}

//! What is remembered about a GitHub host from one pass to the next, and across restarts.

use std::collections::BTreeSet;

use crewdeck_model::{Time, TimeDelta};
use serde::{Deserialize, Serialize};

use super::batches::BatchSize;
use super::fingerprint::COUNTS;
use super::prune::Missing;

/// A server may have been upgraded by then.
const RETRY_MISSING_AFTER: TimeDelta = TimeDelta::days(7);
/// A wrong header must not stop polling for good.
const LONGEST_PAUSE: TimeDelta = TimeDelta::hours(2);

/// Stored as JSON.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct ApiState {
    pub(super) quota: Option<Quota>,
    paused_until: Option<Time>,
    /// Rate limits in a row.
    pub(super) strikes: u32,
    /// What kept the last pass from reading this host.
    pub error: Option<String>,
    pub batch: BatchSize,
    pub(super) missing: BTreeSet<Missing>,
    pub(super) missing_since: Option<Time>,
}

/// The hour's points, which the token's user shares with `gh` and their agents.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Quota {
    pub remaining: u64,
    pub limit: u64,
    pub resets_at: Time,
}

impl Quota {
    /// Under a fifth left: every PR is polled as if it were quiet.
    pub fn is_low(&self) -> bool {
        self.remaining < self.limit / 5
    }

    /// The last tenth is for the user's other tools. Only a refresh that a person asks for spends it.
    pub fn is_in_reserve(&self) -> bool {
        self.remaining <= self.limit / 10
    }
}

impl ApiState {
    /// Nothing once its hour is over.
    pub fn quota(&self, now: Time) -> Option<Quota> {
        self.quota.filter(|quota| quota.resets_at > now)
    }

    /// The pause that GitHub asked for.
    pub fn paused_until(&self, now: Time) -> Option<Time> {
        self.paused_until.filter(|until| *until > now)
    }

    /// Returns false for a server that is too old to give a PR's checks in a fingerprint.
    pub fn has_fingerprints(&self) -> bool {
        !self.missing.iter().any(|missing| match missing {
            Missing::Field { name, .. } => name == "statusCheckRollup" || COUNTS.contains(&name.as_str()),
            Missing::Type(name) => name.starts_with("StatusCheckRollup"),
        })
    }

    pub fn without_error(self) -> Self {
        Self { error: None, ..self }
    }

    pub(super) fn pause(&mut self, until: Time, now: Time) {
        self.paused_until = Some(until.min(now + LONGEST_PAUSE));
    }

    /// Waits as GitHub's documentation says: `Retry-After`, else the reset when no point is left,
    /// else a minute, doubling each time.
    pub(super) fn back_off(&mut self, retry_after: Option<TimeDelta>, now: Time) {
        let reset = self.quota(now).filter(|quota| quota.remaining == 0).map(|quota| quota.resets_at);
        let growing = now + TimeDelta::minutes(1 << self.strikes.min(6));
        self.pause(retry_after.map(|wait| now + wait).or(reset).unwrap_or(growing), now);
        self.strikes += 1;
    }

    pub(super) fn forget_old_gaps(&mut self, now: Time) {
        if self.missing_since.take_if(|since| now - *since > RETRY_MISSING_AFTER).is_some() {
            self.missing.clear();
        }
    }
}

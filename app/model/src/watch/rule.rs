//! The watch rule: from what was told and what is observed, to what is news.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use super::Signal;
use crate::pr::{Check, ChecksState, Outcome, PrState, ReviewState, Status};
use crate::repo::RepoRules;
use crate::{Time, TimeDelta};

/// A failed check that a new commit still lacks after this long has been renamed or removed.
const GONE_AFTER: TimeDelta = TimeDelta::minutes(30);

/// What a watch's recipient was last told. Stored as JSON.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Told {
    finished: Option<PrState>,
    conflict: bool,
    /// The reviews behind a request for changes.
    change_requests: Option<BTreeSet<String>>,
    /// Each failing check, with the commit that it failed on.
    failing: BTreeMap<String, String>,
    ejection: Option<String>,
    /// The ids of the comments that were told, on the commit that they wait on.
    comments: BTreeSet<String>,
    commented_on: String,
}

/// One successful reading of a PR. A failed request is no observation at all.
#[derive(Debug, Clone, Copy)]
pub struct Observed<'a> {
    pub status: &'a Status,
    pub checks: &'a [Check],
    pub rules: &'a RepoRules,
    pub now: Time,
}

/// The signals that are due, and what has been told once they are. `told` is `None` for the first
/// look after arming, which is silent unless the PR is already bad.
pub fn advance(told: Option<&Told>, observed: Observed<'_>) -> (Vec<Signal>, Told) {
    let state = observed.status.state;
    if state != PrState::Open {
        let signal = if state == PrState::Merged { Signal::Merged } else { Signal::Closed };
        let is_news = told.is_some_and(|told| told.finished != Some(state));
        // All else is forgotten, so a reopened PR that is still bad is news again.
        return (
            is_news.then_some(signal).into_iter().collect::<Vec<_>>(),
            Told { finished: Some(state), ..Told::default() },
        );
    }
    let mut told = Told { finished: None, ..told.cloned().unwrap_or_default() };
    let signals = [
        told.conflict(observed.status),
        told.reviews(observed.status),
        told.comments(observed.status),
        told.checks(observed),
        told.ejection(observed.status),
    ];
    (signals.into_iter().flatten().collect(), told)
}

impl Told {
    fn conflict(&mut self, status: &Status) -> Option<Signal> {
        let conflict = status.fresh_conflict()?;
        let was = std::mem::replace(&mut self.conflict, conflict);
        (conflict && !was).then(|| Signal::Conflict { base: status.base.clone() })
    }

    fn reviews(&mut self, status: &Status) -> Option<Signal> {
        if status.review != ReviewState::ChangesRequested {
            self.change_requests = None;
            return None;
        }
        let entering = self.change_requests.is_none();
        let known = self.change_requests.get_or_insert_default();
        let by: Vec<_> = status
            .deciding_reviews()
            .filter(|review| known.insert(review.id.clone()))
            .map(|review| review.author.clone())
            .collect();
        (entering || !by.is_empty()).then_some(Signal::ChangesRequested { by })
    }

    fn comments(&mut self, status: &Status) -> Option<Signal> {
        let waiting = status.unanswered_comments();
        if waiting.is_empty() {
            return None;
        }
        if self.commented_on != status.head {
            self.commented_on.clone_from(&status.head);
            self.comments.clear();
        }
        let new = waiting.iter().filter(|(id, _)| self.comments.insert(id.clone())).cloned();
        let (comments, by): (Vec<_>, BTreeSet<_>) = new.unzip();
        (!comments.is_empty()).then(|| Signal::Commented { by: by.into_iter().collect(), comments })
    }

    fn checks(&mut self, observed: Observed<'_>) -> Option<Signal> {
        let Status { checks, head, .. } = observed.status;
        self.failing.retain(|name, _| !observed.rules.ignores(name));
        if checks.state == ChecksState::Unknown {
            return None;
        }
        let gone = |name: &str, commit: &str| commit == head && observed.lacks(name);
        let recovered: Vec<_> = self
            .failing
            .extract_if(.., |name, commit| observed.has_cleared(name) || gone(name, commit))
            .map(|(name, _)| name)
            .collect();
        let new: Vec<_> = checks
            .failing
            .iter()
            .filter(|name| self.failing.insert((*name).clone(), head.clone()).as_ref() != Some(head))
            .collect();

        if !new.is_empty() {
            let own: Vec<_> = checks.own_failures().cloned().collect();
            let own_is_new = own.iter().any(|name| new.contains(&name));
            return Some(Signal::ChecksFailed { own, on_base: checks.on_base.clone(), own_is_new });
        }
        (!recovered.is_empty())
            .then(|| Signal::ChecksRecovered { recovered, still_failing: checks.failing.clone() })
    }

    fn ejection(&mut self, status: &Status) -> Option<Signal> {
        let ejection = status.queue.ejection()?;
        let told = self.ejection.replace(ejection.id.clone());
        (told != self.ejection)
            .then(|| Signal::Ejected { event: ejection.id.clone(), reason: ejection.reason.clone() })
    }
}

impl Observed<'_> {
    /// The check is known not to fail. One that runs again, was cancelled or has not reported is not.
    pub(super) fn has_cleared(&self, name: &str) -> bool {
        let worst = self.checks.iter().filter(|check| check.name == name).map(|check| check.outcome).min();
        self.rules.ignores(name)
            || match worst {
                Some(outcome) => outcome >= Outcome::Passed,
                None => {
                    self.lacks(name)
                        && (self.is_workflow(name) || self.now - self.status.head_seen_at >= GONE_AFTER)
                }
            }
    }

    /// A workflow that cannot start fails as soon as it is pushed, so there is nothing to wait for.
    /// GitHub names one by its path when it cannot read the file.
    fn is_workflow(&self, name: &str) -> bool {
        name.starts_with(".github/workflows/")
            || self.checks.iter().any(|check| check.workflow.as_deref() == Some(name))
    }

    /// The commit's checks have all finished, and this one is not among them.
    fn lacks(&self, name: &str) -> bool {
        let checks = &self.status.checks;
        matches!(checks.state, ChecksState::Passing | ChecksState::Failing)
            && checks.pending == 0
            && self.checks.iter().all(|check| check.name != name)
    }
}

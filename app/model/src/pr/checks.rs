//! From GitHub's rows of check runs and commit statuses to one verdict.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use crate::Time;
use crate::repo::RepoRules;

text_enum! {
    /// Worst first.
    pub enum Outcome {
        Failed = "failed",
        Pending = "pending",
        Cancelled = "cancelled",
        Passed = "passed",
        Skipped = "skipped",
    }
}

impl Outcome {
    /// From a status's state, a run's status, or a completed run's conclusion.
    pub fn from_github(word: &str) -> Self {
        match word {
            "SUCCESS" => Self::Passed,
            "SKIPPED" | "NEUTRAL" => Self::Skipped,
            // Not a failure: a cancelled matrix job can keep a name that no later run replaces.
            "CANCELLED" => Self::Cancelled,
            "FAILURE" | "ERROR" | "TIMED_OUT" | "ACTION_REQUIRED" | "STARTUP_FAILURE" => Self::Failed,
            _ => Self::Pending,
        }
    }
}

/// One row as GitHub lists it. A new workflow run adds rows and leaves the old ones.
#[derive(Debug, Clone, PartialEq)]
pub struct CheckRow {
    pub name: String,
    /// `None` for a commit status.
    pub app: Option<String>,
    pub workflow: Option<String>,
    pub event: Option<String>,
    /// When its suite, or the status, was made. Queued runs have no start time to go by.
    pub created_at: Option<Time>,
    pub run_id: i64,
    pub outcome: Outcome,
    pub url: Option<String>,
}

#[derive(Debug, Clone, PartialEq)]
pub enum ChecksReading {
    /// Every row of the head commit.
    Complete(Vec<CheckRow>),
    Doubtful(Doubt),
}

text_enum! {
    /// Why the checks are unknown.
    pub enum Doubt {
        /// GitHub's last commit trails the PR's head.
        OlderCommit = "older_commit",
        Forbidden = "forbidden",
        /// A page of them could not be read.
        Incomplete = "incomplete",
        AllCancelled = "all_cancelled",
    }
}

text_enum! {
    pub enum ChecksState {
        Passing = "passing",
        Failing = "failing",
        Pending = "pending",
        None = "none",
        Unknown = "unknown",
    }
}

/// A check that still counts. Stored as JSON.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Check {
    pub name: String,
    pub workflow: Option<String>,
    pub outcome: Outcome,
    pub url: Option<String>,
    pub ignored: bool,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Checks {
    pub state: ChecksState,
    pub doubt: Option<Doubt>,
    /// Sorted. While the checks cannot be read, the last set that could.
    pub failing: Vec<String>,
    /// Those of `failing` that fail on the base branch too.
    pub on_base: Vec<String>,
    pub total: usize,
    pub pending: usize,
    pub cancelled: usize,
    /// Nothing has reported for so long after the push that nothing will.
    pub unchecked: bool,
}

impl Checks {
    pub(super) fn judge(checks: &[Check], base_failing: &BTreeSet<String>) -> Self {
        let counted = || checks.iter().filter(|check| !check.ignored);
        let having = |outcome| counted().filter(move |check| check.outcome == outcome);
        let failing: BTreeSet<_> = having(Outcome::Failed).map(|check| check.name.clone()).collect();
        let (total, pending, cancelled) =
            (counted().count(), having(Outcome::Pending).count(), having(Outcome::Cancelled).count());
        let state = match total {
            0 => ChecksState::None,
            _ if !failing.is_empty() => ChecksState::Failing,
            _ if pending > 0 => ChecksState::Pending,
            _ if cancelled > 0 && having(Outcome::Passed).next().is_none() => ChecksState::Unknown,
            _ => ChecksState::Passing,
        };
        Self {
            state,
            doubt: (state == ChecksState::Unknown).then_some(Doubt::AllCancelled),
            on_base: failing.intersection(base_failing).cloned().collect(),
            failing: failing.into_iter().collect(),
            total,
            pending,
            cancelled,
            unchecked: false,
        }
    }

    pub(super) fn in_doubt(doubt: Doubt, earlier: Option<&Checks>) -> Self {
        let kept = earlier.filter(|_| doubt != Doubt::OlderCommit);
        Self {
            state: ChecksState::Unknown,
            doubt: Some(doubt),
            failing: kept.map(|checks| checks.failing.clone()).unwrap_or_default(),
            on_base: kept.map(|checks| checks.on_base.clone()).unwrap_or_default(),
            ..Self::judge(&[], &BTreeSet::new())
        }
    }

    pub fn own_failures(&self) -> impl Iterator<Item = &String> {
        self.failing.iter().filter(|name| !self.on_base.contains(name))
    }
}

impl ChecksReading {
    /// The rows that no later run has replaced, worst first. None when the reading is in doubt.
    pub fn current(&self, rules: &RepoRules) -> Vec<Check> {
        let Self::Complete(rows) = self else { return Vec::new() };
        let mut oldest_first: Vec<_> = rows.iter().collect();
        oldest_first.sort_by_key(|row| (row.created_at, row.run_id));
        let mut latest = BTreeMap::new();
        for row in oldest_first {
            let standing = latest.entry((&row.name, &row.app, &row.workflow, &row.event)).or_insert(row);
            // A run that was cancelled has not answered a failure.
            if (standing.outcome, row.outcome) != (Outcome::Failed, Outcome::Cancelled) {
                *standing = row;
            }
        }
        let mut checks: Vec<_> = latest
            .into_values()
            .map(|row| Check {
                name: row.name.clone(),
                workflow: row.workflow.clone(),
                outcome: row.outcome,
                url: row.url.clone(),
                ignored: rules.ignores(&row.name),
            })
            .collect();
        checks.sort_by_key(|check| (check.ignored, check.outcome));
        checks
    }

    pub(super) fn newest(&self) -> Option<Time> {
        let Self::Complete(rows) = self else { return None };
        rows.iter().filter_map(|row| row.created_at).max()
    }
}

/// What fails on a base branch. Each push to it starts its checks again, so a failure holds until
/// the check passes, or a finished run no longer has it.
pub fn base_failures(earlier: &BTreeSet<String>, reading: &ChecksReading) -> BTreeSet<String> {
    let checks = reading.current(&RepoRules::default());
    let unfinished = checks.is_empty() || checks.iter().any(|check| check.outcome == Outcome::Pending);
    let holds = |name: &&String| match checks.iter().find(|check| check.name == **name) {
        Some(worst) => worst.outcome < Outcome::Passed,
        None => unfinished,
    };
    let failing = checks.iter().filter(|check| check.outcome == Outcome::Failed).map(|check| &check.name);
    failing.chain(earlier.iter().filter(holds)).cloned().collect()
}

#[cfg(test)]
mod tests {
    use super::Outcome::*;
    use super::*;
    use crate::pr::sample::{at, row, rows};

    fn judged(rows: Vec<CheckRow>) -> (ChecksState, Vec<String>) {
        let checks =
            Checks::judge(&ChecksReading::Complete(rows).current(&RepoRules::default()), &BTreeSet::new());
        (checks.state, checks.failing)
    }

    #[test]
    fn the_worst_outcome_decides() {
        for (outcomes, state) in [
            (&[][..], ChecksState::None),
            (&[Passed, Skipped], ChecksState::Passing),
            (&[Passed, Cancelled], ChecksState::Passing),
            (&[Cancelled, Skipped], ChecksState::Unknown),
            (&[Passed, Pending, Cancelled], ChecksState::Pending),
            (&[Failed, Pending], ChecksState::Failing),
        ] {
            let rows = outcomes.iter().map(|outcome| row(outcome.as_str(), *outcome)).collect();
            assert_eq!(judged(rows).0, state, "{outcomes:?}");
        }
    }

    #[test]
    fn githubs_words_fall_into_outcomes() {
        assert_eq!(
            ["STARTUP_FAILURE", "ERROR", "STALE", "EXPECTED", "NEW_WORD", "NEUTRAL"]
                .map(Outcome::from_github),
            [Failed, Failed, Pending, Pending, Pending, Skipped]
        );
    }

    #[test]
    fn a_later_run_replaces_an_earlier_one_in_any_order() {
        let later = CheckRow { created_at: Some(at(5)), ..row("test", Passed) };
        assert_eq!(judged(vec![later.clone(), row("test", Failed)]).0, ChecksState::Passing);
        assert_eq!(judged(vec![row("test", Failed), later]).0, ChecksState::Passing);
        let cancelled = CheckRow { run_id: 2, ..row("test", Cancelled) };
        assert_eq!(judged(vec![row("test", Failed), cancelled, row("lint", Passed)]).0, ChecksState::Failing);
        let retried = CheckRow { run_id: 1 << 40, ..row("test", Pending) };
        assert_eq!(judged(vec![retried, row("test", Failed)]).0, ChecksState::Pending);
    }

    #[test]
    fn the_same_name_from_another_event_or_app_is_another_check() {
        let later = CheckRow { created_at: Some(at(5)), ..row("test", Passed) };
        for other in
            [CheckRow { event: Some("push".into()), ..later.clone() }, CheckRow { app: None, ..later }]
        {
            assert_eq!(judged(vec![row("test", Failed), other]), (ChecksState::Failing, vec!["test".into()]));
        }
    }

    #[test]
    fn a_base_failure_holds_while_the_base_runs_again() {
        let broken = base_failures(&BTreeSet::new(), &rows(&[("e2e", Failed), ("unit", Passed)]));
        assert_eq!(broken, BTreeSet::from(["e2e".into()]));
        assert_eq!(base_failures(&broken, &rows(&[("e2e", Pending)])), broken);
        assert_eq!(base_failures(&broken, &rows(&[])), broken);
        assert_eq!(base_failures(&broken, &ChecksReading::Doubtful(Doubt::Forbidden)), broken);
        assert!(base_failures(&broken, &rows(&[("e2e", Passed)])).is_empty());
        assert!(base_failures(&broken, &rows(&[("unit", Passed)])).is_empty());
    }
}

//! From a commit's checks to one result.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use super::{ChecksReading, Surroundings};
use crate::{Time, TimeDelta};

/// "Re-run failed jobs" withdraws their rows for some seconds. One that is missing this long is gone.
const WITHDRAWN_FOR: TimeDelta = TimeDelta::minutes(1);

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

text_enum! {
    /// Why a check has no job that ran.
    pub enum Absence {
        /// Its workflow is invalid, or ended before the job was made.
        CouldNotStart = "could_not_start",
        AwaitsApproval = "awaits_approval",
        /// The base branch requires it.
        NotReported = "not_reported",
        /// Its workflow is under way, or it is being run again.
        Starting = "starting",
    }
}

impl Absence {
    pub fn words(self) -> &'static str {
        match self {
            Self::CouldNotStart => "the workflow could not start its jobs",
            Self::AwaitsApproval => "must be approved to run",
            Self::NotReported => "required, and has not reported",
            Self::Starting => "about to run",
        }
    }
}

/// A check that still counts. Stored as JSON.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Check {
    pub name: String,
    pub workflow: Option<String>,
    pub outcome: Outcome,
    #[serde(default)]
    pub absence: Option<Absence>,
    pub url: Option<String>,
    pub ignored: bool,
    /// GitHub's id of its check run. A commit status has none.
    #[serde(default)]
    pub run_id: Option<i64>,
    /// It is a job of Actions, so it has a log.
    #[serde(default)]
    pub has_log: bool,
}

/// Returns the ids of the workflow runs in which a job failed or was cancelled.
pub fn runs_to_repeat(checks: &[Check]) -> Vec<u64> {
    let failed = checks
        .iter()
        .filter(|check| check.has_log && matches!(check.outcome, Outcome::Failed | Outcome::Cancelled));
    let run =
        |check: &Check| check.url.as_ref()?.split_once("/actions/runs/")?.1.split('/').next()?.parse().ok();
    failed.filter_map(run).collect::<BTreeSet<_>>().into_iter().collect()
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Checks {
    pub state: ChecksState,
    pub doubt: Option<Doubt>,
    /// Sorted. While the checks cannot be read, the last set that could.
    pub failing: Vec<String>,
    /// The failing checks that fail on the base branch too.
    pub on_base: Vec<String>,
    pub total: usize,
    pub pending: usize,
    pub cancelled: usize,
    /// Nothing has reported for so long after the push that nothing will.
    pub unchecked: bool,
    /// The pending checks that wait for a person to approve their run.
    #[serde(default)]
    pub awaiting_approval: Vec<String>,
    /// The pending checks that the base branch requires, and that have not reported.
    #[serde(default)]
    pub unreported: Vec<String>,
    #[serde(default)]
    unanswered: Vec<Failure>,
}

/// A job that failed on this commit, and has not passed since.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
struct Failure {
    name: String,
    workflow: Option<String>,
    /// How many jobs had this name. The failed one may be withdrawn while its passed twin stays.
    jobs: usize,
    missing_since: Option<Time>,
}

impl Checks {
    /// Returns the result, and the checks behind it, worst first. `earlier` is of the same commit.
    pub(super) fn judge(
        reading: &ChecksReading,
        earlier: Option<&Checks>,
        required: &[String],
        around: Surroundings<'_>,
    ) -> (Self, Vec<Check>) {
        let mut checks = reading.current();
        let unanswered = hold_withdrawn(&mut checks, earlier, around.now);
        for name in required {
            if checks.iter().all(|check| check.name != *name || check.absence == Some(Absence::CouldNotStart))
            {
                checks.push(Check::pending(name, None, Absence::NotReported));
            }
        }
        for check in &mut checks {
            check.ignored = around.rules.ignores(&check.name);
        }
        checks.sort_by_key(|check| (check.ignored, check.outcome));
        (Self { unanswered, ..Self::count(&checks, around.base_failing) }, checks)
    }

    fn count(checks: &[Check], base_failing: &BTreeSet<String>) -> Self {
        let counted = || checks.iter().filter(|check| !check.ignored);
        let having = |outcome| counted().filter(move |check| check.outcome == outcome);
        let absent = |absence| {
            counted().filter(|check| check.absence == Some(absence)).map(|check| check.name.clone()).collect()
        };
        let failing: BTreeSet<_> = having(Outcome::Failed).map(|check| check.name.clone()).collect();
        let total = counted().count();
        let pending = having(Outcome::Pending).count();
        let cancelled = having(Outcome::Cancelled).count();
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
            awaiting_approval: absent(Absence::AwaitsApproval),
            unreported: absent(Absence::NotReported),
            unanswered: Vec::new(),
        }
    }

    /// `earlier` is of the same commit.
    pub(super) fn in_doubt(doubt: Doubt, earlier: Option<&Checks>) -> Self {
        let mut checks =
            Self { state: ChecksState::Unknown, doubt: Some(doubt), ..Self::count(&[], &BTreeSet::new()) };
        if let Some(earlier) = earlier {
            checks.unanswered.clone_from(&earlier.unanswered);
            if doubt != Doubt::OlderCommit {
                checks.failing.clone_from(&earlier.failing);
                checks.on_base.clone_from(&earlier.on_base);
            }
        }
        checks
    }

    pub fn own_failures(&self) -> impl Iterator<Item = &String> {
        self.failing.iter().filter(|name| !self.on_base.contains(name))
    }

    /// Returns how many of the pending checks will end without anyone's help.
    pub fn running(&self) -> usize {
        self.pending.saturating_sub(self.awaiting_approval.len() + self.unreported.len())
    }
}

impl Check {
    /// It fails on this PR alone, and counts.
    pub fn is_own_failure(&self, checks: &Checks) -> bool {
        self.outcome == Outcome::Failed && !self.ignored && !checks.on_base.contains(&self.name)
    }

    /// Returns the id under which Actions keeps its log. That is in its URL, and is also its check run's.
    pub fn job_id(&self) -> Option<i64> {
        let in_url = self.url.as_ref().and_then(|url| {
            url.split_once("/actions/runs/")?.1.split_once("/job/")?.1.split(['?', '#']).next()?.parse().ok()
        });
        in_url.or(if self.has_log { self.run_id } else { None })
    }

    fn pending(name: &str, workflow: Option<String>, absence: Absence) -> Self {
        Self {
            name: name.into(),
            workflow,
            outcome: Outcome::Pending,
            absence: Some(absence),
            url: None,
            ignored: false,
            run_id: None,
            has_log: false,
        }
    }
}

/// Adds a pending check for each failed job whose row has just been withdrawn. Returns the failures
/// that the next reading has to look for.
fn hold_withdrawn(checks: &mut Vec<Check>, earlier: Option<&Checks>, now: Time) -> Vec<Failure> {
    let outcomes = |name: &str, workflow: &Option<String>| -> Vec<Outcome> {
        let is_its_job =
            |check: &&Check| check.name == name && check.workflow == *workflow && check.absence.is_none();
        checks.iter().filter(is_its_job).map(|check| check.outcome).collect()
    };
    let mut unanswered = Vec::new();
    for job in checks.iter().filter(|check| check.outcome == Outcome::Failed && check.absence.is_none()) {
        let jobs = outcomes(&job.name, &job.workflow).len();
        unanswered.push(Failure {
            name: job.name.clone(),
            workflow: job.workflow.clone(),
            jobs,
            missing_since: None,
        });
    }
    unanswered.dedup();
    for failure in earlier.iter().flat_map(|earlier| &earlier.unanswered) {
        let outcomes = outcomes(&failure.name, &failure.workflow);
        let missing_since = match outcomes.iter().min() {
            Some(Outcome::Failed) => continue,
            Some(Outcome::Pending | Outcome::Cancelled) => None,
            _ if outcomes.len() >= failure.jobs => continue,
            _ => failure.missing_since.or(Some(now)),
        };
        if missing_since.is_none_or(|since| now - since < WITHDRAWN_FOR) {
            unanswered.push(Failure { missing_since, ..failure.clone() });
        }
    }
    for failure in unanswered.iter().filter(|failure| failure.missing_since.is_some()) {
        // Meanwhile its workflow can still read as failed, with no failed job to show for it.
        checks.retain(|check| {
            check.workflow != failure.workflow || check.absence != Some(Absence::CouldNotStart)
        });
        checks.push(Check::pending(&failure.name, failure.workflow.clone(), Absence::Starting));
    }
    unanswered
}

/// What fails on a base branch. Each push to it starts its checks again, so a failure holds until
/// the check passes, or a finished run no longer has it.
pub fn base_failures(earlier: &BTreeSet<String>, reading: &ChecksReading) -> BTreeSet<String> {
    let checks = reading.current();
    let unfinished = checks.is_empty() || checks.iter().any(|check| check.outcome == Outcome::Pending);
    let holds = |name: &&String| {
        let worst = checks.iter().filter(|check| check.name == **name).map(|check| check.outcome).min();
        worst.map_or(unfinished, |outcome| outcome < Outcome::Passed)
    };
    let failing = checks.iter().filter(|check| check.outcome == Outcome::Failed).map(|check| &check.name);
    failing.chain(earlier.iter().filter(holds)).cloned().collect()
}

#[cfg(test)]
mod tests {
    use super::Outcome::*;
    use super::*;
    use crate::pr::CheckRow;
    use crate::pr::sample::{Story, at, row, rows};

    fn judged(rows: Vec<CheckRow>) -> (ChecksState, Vec<String>) {
        let checks =
            Story::new().then(|pr| pr.checks = ChecksReading::Complete { rows, runs: Vec::new() }).checks;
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
        let cancelled = CheckRow { suite: Some("later".into()), run_id: 2, ..row("test", Cancelled) };
        assert_eq!(judged(vec![row("test", Failed), cancelled, row("lint", Passed)]).0, ChecksState::Failing);
        let retried = CheckRow { suite: Some("again".into()), run_id: 1 << 40, ..row("test", Pending) };
        assert_eq!(judged(vec![retried, row("test", Failed)]).0, ChecksState::Pending);
    }

    #[test]
    fn like_named_rows_of_one_suite_are_twins_in_actions_and_attempts_elsewhere() {
        for (app, later, state) in [
            ("github-actions", Skipped, ChecksState::Failing),
            ("github-actions", Passed, ChecksState::Failing),
            ("buildomat", Passed, ChecksState::Passing),
        ] {
            let of_app = |outcome, run_id| CheckRow { app: Some(app.into()), run_id, ..row("test", outcome) };
            assert_eq!(judged(vec![of_app(later, 2), of_app(Failed, 1)]).0, state, "{app} {later}");
        }
    }

    #[test]
    fn where_workflows_are_hidden_no_suite_replaces_another() {
        let failed = CheckRow { workflow: None, event: None, ..row("test", Failed) };
        let other = CheckRow { suite: Some("other".into()), run_id: 2, outcome: Passed, ..failed.clone() };
        assert_eq!(judged(vec![failed, other]).0, ChecksState::Failing);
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

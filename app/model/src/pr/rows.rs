//! GitHub's rows of check runs and commit statuses, and which of them still count.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::{Absence, Check, Doubt, Outcome};
use crate::Time;

const ACTIONS: &str = "github-actions";

/// One row as GitHub lists it. A new workflow run adds rows and leaves the old ones.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct CheckRow {
    pub name: String,
    /// `None` for a commit status.
    pub app: Option<String>,
    /// The id of its check suite. For Actions, a suite is one run of a workflow.
    pub suite: Option<String>,
    pub workflow: Option<String>,
    pub event: Option<String>,
    /// When its suite, or the status, was made. Queued runs have no start time to go by.
    pub created_at: Option<Time>,
    pub run_id: i64,
    pub outcome: Outcome,
    /// Why a pending row has not begun, where GitHub says.
    pub absence: Option<Absence>,
    /// GitHub has it as completed. It leaves some rows in progress although they have ended.
    pub is_completed: bool,
    pub url: Option<String>,
}

/// One run of an Actions workflow. It can fail, or wait, without having any row.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct WorkflowRun {
    pub suite: String,
    pub workflow: String,
    pub event: Option<String>,
    pub created_at: Option<Time>,
    pub outcome: Outcome,
    pub awaits_approval: bool,
    pub url: Option<String>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub enum ChecksReading {
    /// Every row and every workflow run of the commit.
    Complete {
        rows: Vec<CheckRow>,
        runs: Vec<WorkflowRun>,
    },
    Doubtful(Doubt),
}

impl ChecksReading {
    /// Returns the checks that no later run has replaced, or none when the reading is in doubt.
    pub fn current(&self) -> Vec<Check> {
        let Self::Complete { rows, runs } = self else { return Vec::new() };
        let jobs = standing_rows(rows).into_iter().map(|row| Check {
            name: row.name.clone(),
            workflow: row.workflow.clone(),
            outcome: row.outcome,
            absence: row.absence,
            url: row.url.clone(),
            ignored: false,
            run_id: (row.run_id > 0).then_some(row.run_id),
            has_log: row.app.as_deref() == Some(ACTIONS),
        });
        jobs.chain(standing_runs(runs).filter_map(|run| run.beyond_its_rows(rows))).collect()
    }

    pub(super) fn rows(&self) -> &[CheckRow] {
        match self {
            Self::Complete { rows, .. } => rows,
            Self::Doubtful(_) => &[],
        }
    }

    pub(super) fn newest(&self) -> Option<Time> {
        self.rows().iter().filter_map(|row| row.created_at).max()
    }
}

/// For each check, returns the rows of its newest attempt.
fn standing_rows(rows: &[CheckRow]) -> Vec<&CheckRow> {
    let mut by_check = BTreeMap::<_, BTreeMap<_, Vec<&CheckRow>>>::new();
    for (index, row) in rows.iter().enumerate() {
        let is_actions = row.app.as_deref() == Some(ACTIONS);
        // A token may be refused the workflows. Two suites may then be two workflows, so both count.
        let unnamed_workflow = if is_actions && row.workflow.is_none() { row.suite.as_ref() } else { None };
        // Actions withdraws the rows that it runs again, so like-named rows of one suite are different
        // jobs. Other apps add a row to the same suite for each attempt.
        let attempt = (row.created_at, &row.suite, if is_actions { 0 } else { index });
        let check = (&row.name, &row.app, &row.workflow, &row.event, unnamed_workflow);
        by_check.entry(check).or_default().entry(attempt).or_default().push(row);
    }
    let worst = |attempt: &Vec<&CheckRow>| attempt.iter().map(|row| row.outcome).min();
    let mut standing = Vec::new();
    for attempts in by_check.into_values() {
        let mut attempts: Vec<_> = attempts.into_values().collect();
        attempts.sort_by_key(|rows| rows.iter().map(|row| (row.created_at, row.run_id)).max());
        standing.extend(last_answer(attempts, worst).into_iter().flatten());
    }
    standing
}

fn standing_runs(runs: &[WorkflowRun]) -> impl Iterator<Item = &WorkflowRun> {
    let mut by_workflow = BTreeMap::<_, Vec<&WorkflowRun>>::new();
    for run in runs {
        by_workflow.entry((&run.workflow, &run.event)).or_default().push(run);
    }
    by_workflow.into_values().filter_map(|mut attempts| {
        attempts.sort_by_key(|run| run.created_at);
        last_answer(attempts, |run| Some(run.outcome))
    })
}

/// Returns the last attempt, except that a cancelled one has not answered a failure.
fn last_answer<T>(oldest_first: Vec<T>, outcome: impl Fn(&T) -> Option<Outcome>) -> Option<T> {
    oldest_first.into_iter().reduce(|standing, later| match (outcome(&standing), outcome(&later)) {
        (Some(Outcome::Failed), Some(Outcome::Cancelled)) => standing,
        _ => later,
    })
}

impl WorkflowRun {
    /// Returns a check in the workflow's name, if its rows make it look better than it is.
    fn beyond_its_rows(&self, rows: &[CheckRow]) -> Option<Check> {
        let own: Vec<_> = rows.iter().filter(|row| row.suite.as_ref() == Some(&self.suite)).collect();
        let absence = match self.outcome {
            Outcome::Pending if own.iter().any(|row| !row.is_completed) => return None,
            Outcome::Pending if self.awaits_approval => Absence::AwaitsApproval,
            Outcome::Pending => Absence::Starting,
            Outcome::Failed if own.iter().any(|row| row.outcome <= Outcome::Pending) => return None,
            Outcome::Failed => Absence::CouldNotStart,
            Outcome::Cancelled if own.is_empty() => Absence::CouldNotStart,
            Outcome::Cancelled | Outcome::Passed | Outcome::Skipped => return None,
        };
        Some(Check {
            name: self.workflow.clone(),
            workflow: Some(self.workflow.clone()),
            outcome: self.outcome,
            absence: Some(absence),
            url: self.url.clone(),
            ignored: false,
            run_id: None,
            has_log: false,
        })
    }
}

//! Builders for the rules' tests.

use std::collections::BTreeSet;

use super::*;
use crate::TimeDelta;
use crate::repo::RepoRules;

pub fn at(minute: i64) -> Time {
    Time::UNIX_EPOCH + TimeDelta::days(20_000) + TimeDelta::minutes(minute)
}

pub fn row(name: &str, outcome: Outcome) -> CheckRow {
    CheckRow {
        name: name.into(),
        app: Some("github-actions".into()),
        suite: Some("suite".into()),
        workflow: Some("CI".into()),
        event: Some("pull_request".into()),
        created_at: Some(at(0)),
        run_id: 1,
        outcome,
        absence: None,
        is_completed: outcome != Outcome::Pending,
        url: None,
    }
}

pub fn rows(checks: &[(&str, Outcome)]) -> ChecksReading {
    ChecksReading::Complete {
        rows: checks.iter().map(|(name, outcome)| row(name, *outcome)).collect(),
        runs: Vec::new(),
    }
}

pub fn review(id: &str, approves: bool) -> Review {
    Review {
        id: id.into(),
        author: format!("dev-{id}"),
        approves,
        submitted_at: Some(at(0)),
        commit: None,
        number: None,
    }
}

/// A green, unreviewed PR that is read again after each change, a minute apart.
pub struct Story {
    pub reading: Reading,
    pub rules: RepoRules,
    pub base_failing: BTreeSet<String>,
    pub now: Time,
    pub checks: Vec<Check>,
    status: Option<Status>,
}

impl Story {
    pub fn new() -> Self {
        let reading = Reading {
            node_id: "PR_7".into(),
            reference: PrRef::from_url("https://github.com/acme/shop/pull/7").unwrap(),
            title: "Fix cart totals".into(),
            state: PrState::Open,
            draft: false,
            created_at: at(0),
            updated_at: None,
            base_head: None,
            finished_at: None,
            base: "main".into(),
            branch: "fix/cart".into(),
            head: "a".into(),
            conflict: Some(false),
            obstacle: None,
            decision: None,
            reviews: Vec::new(),
            checks: rows(&[("test", Outcome::Passed)]),
            queued: false,
            queue_position: None,
            queue_removal: None,
            fingerprint: None,
        };
        Self {
            reading,
            rules: RepoRules::default(),
            base_failing: BTreeSet::new(),
            now: at(0),
            checks: Vec::new(),
            status: None,
        }
    }

    pub fn then(&mut self, change: impl FnOnce(&mut Reading)) -> Status {
        change(&mut self.reading);
        self.now += TimeDelta::minutes(1);
        let around = Surroundings {
            rules: &self.rules,
            base_failing: &self.base_failing,
            required: &[],
            now: self.now,
        };
        let (status, checks) = self.reading.apply(self.status.as_ref(), around);
        (self.status, self.checks) = (Some(status.clone()), checks);
        status
    }
}

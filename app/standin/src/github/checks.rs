//! A commit's check runs, statuses and suites, and a branch's rules, as GraphQL objects.

use std::collections::BTreeMap;

use chrono::TimeDelta;
use serde_json::{Value, json};

use super::jobs::first_run_id;
use super::objects::time;
use super::{Check, Pr, Run, World};

const ACTIONS: &str = "github-actions";
const WORKFLOW: &str = "CI";

pub fn head_commit(world: &World, repo: usize, pr: &Pr) -> Value {
    let id = format!("HEAD_{repo}_{}", pr.number);
    let commit = Commit {
        id,
        first_run_id: first_run_id(repo, pr.number),
        world,
        repo: &world.repos[repo].full_name,
        pr,
        checks: &pr.checks,
        runs: &pr.runs,
    };
    let mut object = commit.json(pr.checks_commit.as_ref().unwrap_or(&pr.head), pr.checks_forbidden);
    object["committedDate"] = time(pr.committed_at.unwrap_or(world.now())).into();
    object
}

pub fn base_commit(world: &World, repo: usize, pr: &Pr) -> Value {
    let checks = world.repos[repo].branch_checks.get(&pr.base).map_or(&[][..], Vec::as_slice);
    let id = format!("BASE_{repo}_{}", pr.number);
    Commit {
        id,
        first_run_id: first_run_id(repo, 0),
        world,
        repo: &world.repos[repo].full_name,
        pr,
        checks,
        runs: &[],
    }
    .json(&"b".repeat(40), false)
}

/// As someone who is no admin of the repository sees it.
pub fn base_ref(world: &World, repo: usize, pr: &Pr) -> Value {
    let protection = world.repos[repo].required_checks.get(&pr.base);
    let rule = |names: &Vec<String>| {
        let checks: Vec<_> = names
            .iter()
            .map(|name| json!({ "__typename": "StatusCheckConfiguration", "context": name }))
            .collect();
        json!({ "__typename": "RepositoryRule", "parameters": { "__typename": "RequiredStatusChecksParameters", "requiredStatusChecks": checks } })
    };
    json!({
        "__typename": "Ref", "target": base_commit(world, repo, pr), "branchProtectionRule": null,
        "refUpdateRule": protection.map(|names| json!({ "__typename": "RefUpdateRule", "requiredStatusCheckContexts": names })),
        "rules": Value::from_iter(world.repos[repo].ruleset_checks.get(&pr.base).map(rule)),
    })
}

struct Commit<'a> {
    id: String,
    first_run_id: u64,
    world: &'a World,
    repo: &'a str,
    pr: &'a Pr,
    checks: &'a [Check],
    runs: &'a [Run],
}

impl Commit<'_> {
    fn json(&self, oid: &str, is_forbidden: bool) -> Value {
        let mut rows: Vec<_> =
            self.checks.iter().enumerate().map(|(index, check)| self.row(index, check)).collect();
        let mut suites = self.suites();
        if is_forbidden {
            let forbidden = json!({ "__error": { "type": "FORBIDDEN", "message": "Resource not accessible by personal access token" } });
            rows.fill(forbidden.clone());
            suites.fill(forbidden);
        }
        let counts = json!({
            "__typename": "StatusCheckRollupContextConnection",
            "checkRunCountsByState": self.counts(false), "statusContextCountsByState": self.counts(true),
        });
        let rollup = (!rows.is_empty())
            .then(|| json!({ "__typename": "StatusCheckRollup", "contexts": rows, "__contexts": counts }));
        json!({ "__typename": "Commit", "id": self.id, "oid": oid, "statusCheckRollup": rollup, "checkSuites": suites })
    }

    /// Counts the commit statuses, or else the check runs, by state.
    fn counts(&self, of_statuses: bool) -> Vec<Value> {
        let mut counts = BTreeMap::from([("SUCCESS", 0), ("FAILURE", 0), ("PENDING", 0)]);
        for check in self.checks.iter().filter(|check| check.is_status == of_statuses) {
            *counts.entry(if check.left_in_progress { "IN_PROGRESS" } else { &check.result }).or_default() +=
                1;
        }
        counts.into_iter().map(|(state, count)| json!({ "state": state, "count": count })).collect()
    }

    fn row(&self, index: usize, check: &Check) -> Value {
        let id = self.first_run_id + index as u64;
        let page = if check.is_job() {
            format!("actions/runs/{}/job/{id}", self.first_run_id + u64::from(check.run))
        } else {
            format!("runs/{id}")
        };
        let url = check.url.clone().unwrap_or_else(|| format!("https://github.com/{}/{page}", self.repo));
        let created_at = self.created_at(check.run);
        if check.is_status {
            return json!({ "__typename": "StatusContext", "context": check.name, "state": check.result, "createdAt": created_at, "targetUrl": url, "description": check.summary });
        }
        let (status, conclusion) = status_and_conclusion(&check.result);
        json!({
            "__typename": "CheckRun", "databaseId": id, "name": check.name, "detailsUrl": url, "title": null, "text": null, "summary": check.summary,
            "status": if check.left_in_progress { "IN_PROGRESS" } else { status },
            "conclusion": conclusion, "completedAt": conclusion.map(|_| created_at),
            "checkSuite": self.suite(check.app.as_deref().unwrap_or(ACTIONS), WORKFLOW, check.run),
        })
    }

    /// An installed app gets a suite on every commit, and most leave it queued for good.
    fn suites(&self) -> Vec<Value> {
        let mut results = BTreeMap::new();
        for job in self.checks.iter().filter(|check| check.is_job()) {
            let result = results.entry((job.run, WORKFLOW)).or_insert("SUCCESS");
            *result = match (*result, job.result.as_str()) {
                ("IN_PROGRESS", _) => "IN_PROGRESS",
                (_, own) if job.left_in_progress || status_and_conclusion(own).1.is_none() => "IN_PROGRESS",
                ("FAILURE", _) | (_, "FAILURE" | "TIMED_OUT") => "FAILURE",
                (_, "CANCELLED") => "CANCELLED",
                (so_far, _) => so_far,
            };
        }
        results.extend(self.runs.iter().map(|run| ((run.run, run.workflow.as_str()), run.result.as_str())));
        let of_actions =
            results.into_iter().map(|((run, workflow), result)| (self.suite(ACTIONS, workflow, run), result));
        let with_result = |(mut suite, result): (Value, &str)| {
            let (status, conclusion) = status_and_conclusion(result);
            suite["status"] = json!(status);
            suite["conclusion"] = json!(conclusion);
            suite
        };
        [(self.suite("idle-app", "", 0), "QUEUED")].into_iter().chain(of_actions).map(with_result).collect()
    }

    fn suite(&self, app: &str, workflow: &str, run: u32) -> Value {
        let given = self.runs.iter().find(|given| (given.workflow.as_str(), given.run) == (workflow, run));
        let workflow_run = json!({
            "__typename": "WorkflowRun", "event": given.and_then(|given| given.event.as_deref()).unwrap_or("pull_request"), "url": format!("https://github.com/{}/actions/runs/{run}", self.repo),
            "workflow": { "__typename": "Workflow", "name": workflow },
        });
        json!({
            "__typename": "CheckSuite", "id": format!("SUITE_{app}_{workflow}_{run}"), "createdAt": self.created_at(run),
            "app": { "__typename": "App", "slug": app }, "workflowRun": (app == ACTIONS && !self.world.hides_actions).then_some(workflow_run),
        })
    }

    fn created_at(&self, run: u32) -> String {
        time(self.pr.created_at + TimeDelta::seconds(run.into()))
    }
}

fn status_and_conclusion(result: &str) -> (&str, Option<&str>) {
    match result {
        "QUEUED" | "IN_PROGRESS" | "WAITING" | "PENDING" | "REQUESTED" => (result, None),
        conclusion => ("COMPLETED", Some(conclusion)),
    }
}

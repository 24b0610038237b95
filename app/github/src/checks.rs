//! GitHub's JSON for a commit's checks, and for those that a branch requires.

use crewdeck_model::Time;
use crewdeck_model::limits::{CHECK_NAME_CHARS, URL_CHARS};
use crewdeck_model::pr::{self, Absence, CheckRow, Outcome};
use crewdeck_model::text::one_line;
use serde::Deserialize;

use super::wire::{Connection, Named, items};

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Commit {
    pub id: Option<String>,
    pub oid: String,
    /// Null when nothing has reported.
    pub status_check_rollup: Option<Rollup>,
    pub check_suites: Option<Connection<Suite>>,
}

#[derive(Deserialize)]
pub struct Rollup {
    pub contexts: Connection<Context>,
}

/// A check run or a commit status.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Context {
    #[serde(alias = "context")]
    name: String,
    #[serde(alias = "state")]
    status: String,
    conclusion: Option<String>,
    completed_at: Option<Time>,
    database_id: Option<i64>,
    created_at: Option<Time>,
    #[serde(alias = "targetUrl")]
    details_url: Option<String>,
    check_suite: Option<Suite>,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Suite {
    id: Option<String>,
    created_at: Option<Time>,
    status: Option<String>,
    conclusion: Option<String>,
    app: Option<Named>,
    workflow_run: Option<WorkflowRun>,
}

#[derive(Default, Deserialize)]
struct WorkflowRun {
    event: Option<String>,
    url: Option<String>,
    workflow: Option<Named>,
}

impl From<Context> for CheckRow {
    fn from(row: Context) -> Self {
        let is_run = row.check_suite.is_some();
        let suite = row.check_suite.unwrap_or_default();
        let run = suite.workflow_run.unwrap_or_default();
        let is_completed = row.status == "COMPLETED";
        let word = match row.conclusion {
            Some(conclusion) if is_completed || row.completed_at.is_some() => conclusion,
            _ => row.status,
        };
        Self {
            name: one_line(&row.name, CHECK_NAME_CHARS),
            app: is_run.then(|| suite.app.map(|app| app.name).unwrap_or_default()),
            suite: suite.id,
            workflow: run.workflow.map(|workflow| one_line(&workflow.name, CHECK_NAME_CHARS)),
            event: run.event,
            created_at: suite.created_at.or(row.created_at),
            run_id: row.database_id.unwrap_or_default(),
            outcome: Outcome::from_github(&word),
            absence: match word.as_str() {
                "EXPECTED" => Some(Absence::NotReported),
                "WAITING" => Some(Absence::AwaitsApproval),
                _ => None,
            },
            is_completed,
            url: safe_link(row.details_url),
        }
    }
}

impl Suite {
    /// Returns `None` for another app's suite, since apps leave those queued for good, and for a run that
    /// is not about the commit, such as a manual or a scheduled one. GitHub lists no rows for those.
    pub fn into_run(self) -> Option<pr::WorkflowRun> {
        let run = self.workflow_run.unwrap_or_default();
        let status = self.status?;
        let word = if status == "COMPLETED" { self.conclusion? } else { status };
        if run.event.as_ref().is_some_and(|event| event != "push" && !event.starts_with("pull_request")) {
            return None;
        }
        let is_bad = matches!(word.as_str(), "STARTUP_FAILURE" | "FAILURE" | "ACTION_REQUIRED");
        let workflow = match run.workflow {
            Some(workflow) => one_line(&workflow.name, CHECK_NAME_CHARS),
            // A token that may not read Actions is given the suite without its run.
            None if is_bad && self.app?.name == "github-actions" => "an unnamed workflow".into(),
            None => return None,
        };
        let awaits_approval = matches!(word.as_str(), "ACTION_REQUIRED" | "WAITING");
        Some(pr::WorkflowRun {
            suite: self.id?,
            workflow,
            event: run.event,
            created_at: self.created_at,
            outcome: if awaits_approval { Outcome::Pending } else { Outcome::from_github(&word) },
            awaits_approval,
            url: safe_link(run.url),
        })
    }
}

/// Any app can set a check's URL, and it becomes a link.
pub fn safe_link(url: Option<String>) -> Option<String> {
    url.filter(|url| url.len() <= URL_CHARS && (url.starts_with("https://") || url.starts_with("http://")))
}

/// The rules that protect a branch. Those that the token may not read are null.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Protection {
    branch_protection_rule: Option<ClassicRule>,
    ref_update_rule: Option<ClassicRule>,
    rules: Option<Connection<Rule>>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct ClassicRule {
    required_status_check_contexts: Option<Vec<Option<String>>>,
}

#[derive(Deserialize)]
struct Rule {
    parameters: Option<Parameters>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Parameters {
    required_status_checks: Option<Vec<Named>>,
}

impl Protection {
    /// Returns their names, sorted.
    pub fn required_checks(self) -> Vec<String> {
        let classic = [self.branch_protection_rule, self.ref_update_rule]
            .into_iter()
            .filter_map(|rule| rule?.required_status_check_contexts)
            .flatten()
            .flatten();
        let of_rulesets =
            items(self.rules).filter_map(|rule| rule.parameters?.required_status_checks).flatten();
        let names = classic.chain(of_rulesets.map(|check| check.name));
        let mut names: Vec<_> = names.map(|name| one_line(&name, CHECK_NAME_CHARS)).collect();
        names.sort();
        names.dedup();
        names
    }
}

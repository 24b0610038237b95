//! Reading the logs of failed checks, and working out conflicts. Each has a task of its own, so that a large log or
//! a first fetch holds up no pass.

use std::collections::HashSet;
use std::sync::Arc;
use std::time::Duration;

use crewdeck_code::Push;
use crewdeck_github::RestFailure;
use crewdeck_model::cause::Finding;
use crewdeck_model::cause::log::Excerpt;
use crewdeck_model::pr::{Check, Details, PullRequest};
use crewdeck_model::{Time, TimeDelta};
use futures_util::future::join_all;
use tokio::sync::Semaphore;

use crate::services::Services;
use crate::steps::{causes, code};
use crate::store::Json;
use crate::store::tables::findings::{self, StoredFinding};
use crate::store::tables::prs;
use crate::{Error, Result};

const BEGUN_AT_ONCE: usize = 200;
const CHECKS_AT_ONCE: usize = 6;
const CONFLICTS_AT_ONCE: usize = 2;
/// A pass waits this long for what it has begun, so that a notice usually appears with its causes.
const PASS_WAITS: Duration = Duration::from_secs(2);
const REFRESH_WAITS: Duration = Duration::from_secs(5);
/// The seconds before each further attempt.
const RETRIES: [i64; 6] = [10, 30, 120, 600, 3_600, 6 * 3_600];
/// The base goes on moving under a conflict.
const CONFLICT_LASTS: TimeDelta = TimeDelta::hours(1);

pub struct FindingReader {
    services: Arc<Services>,
    /// The PR and the key of each finding that has a task.
    begun: parking_lot::Mutex<HashSet<String>>,
    checks: Semaphore,
    conflicts: Semaphore,
}

enum Next {
    Never,
    Retry,
    At(Time),
}

impl FindingReader {
    pub fn new(services: Arc<Services>) -> Self {
        Self {
            services,
            begun: Default::default(),
            checks: Semaphore::new(CHECKS_AT_ONCE),
            conflicts: Semaphore::new(CONFLICTS_AT_ONCE),
        }
    }

    /// When a person has asked, what has failed so far is tried again at once.
    pub async fn read_due(self: &Arc<Self>, is_asked: bool) -> Result<()> {
        let now = self.services.store.now();
        // This is copied before the rows are read, or one that ended in between would be read twice.
        let begun = self.begun.lock().clone();
        let select = sql!(
            "SELECT f.* FROM findings f JOIN prs p ON p.id = f.pr_id WHERE f.due_at <= ? AND p.error IS NULL \
             AND EXISTS (SELECT 1 FROM thread_prs WHERE pr_id = p.id AND detached = 0) \
             ORDER BY f.attempts, (SELECT COUNT(*) FROM notices WHERE pr_id = p.id AND state = 'pending' AND waits_until > ?) DESC, f.due_at \
             LIMIT ?",
            if is_asked { Time::MAX_UTC } else { now },
            now,
            BEGUN_AT_ONCE
        );
        let due: Vec<StoredFinding> = self.services.store.read().await?.all(select).await?;
        let mut tasks = Vec::new();
        for row in due {
            let name = format!("{} {}", row.pr_id, row.finding_key);
            if begun.contains(&name) {
                continue;
            }
            self.begun.lock().insert(name.clone());
            let reader = self.clone();
            tasks.push(tokio::spawn(async move {
                reader.services.tasks.step("causes", Box::pin(reader.read(&row))).await;
                reader.begun.lock().remove(&name);
            }));
        }
        // Those that take longer go on by themselves.
        let _ =
            tokio::time::timeout(if is_asked { REFRESH_WAITS } else { PASS_WAITS }, join_all(tasks)).await;
        Ok(())
    }

    async fn read(&self, row: &StoredFinding) -> Result<()> {
        let _place = if row.failed_check.is_some() {
            self.checks.acquire().await
        } else {
            self.conflicts.acquire().await
        };
        let store = &self.services.store;
        let Some(pr) = prs::load(&mut store.read().await?, std::slice::from_ref(&row.pr_id)).await?.pop()
        else {
            return Ok(());
        };
        let (finding, next) = match &row.failed_check {
            Some(Json(check)) => self.of_check(&pr, check).await?,
            None => self.of_conflict(&pr, row).await?,
        };
        let mut tx = store.write().await?;
        let again_at = match next {
            Next::Never => None,
            Next::Retry => {
                RETRIES.get(row.attempts as usize).map(|seconds| tx.now + TimeDelta::seconds(*seconds))
            }
            Next::At(time) => Some(time),
        };
        if findings::store(&mut tx, row, finding, again_at).await? {
            causes::attach(&mut tx, &row.pr_id).await?;
        }
        tx.commit().await
    }

    async fn of_check(&self, pr: &PullRequest, check: &Check) -> Result<(Finding, Next)> {
        let Services { github, store, .. } = &*self.services;
        let repo = &pr.reference.repo;
        let log = match check.job_id() {
            Some(job) => Some(github.job_log(repo, job, store.now()).await),
            None => None,
        };
        let annotations = match (check.run_id, &log) {
            // GitHub is in trouble, and a second wait would only hold up the notice.
            (_, Some(Err(RestFailure::Failed(_)))) | (None, _) => Ok(Vec::new()),
            (Some(run), _) => github.annotations(repo, run, store.now()).await,
        };
        let listed = annotations.as_deref().unwrap_or_default();
        let failure = match log {
            Some(Ok(log)) if !log.failed_steps.is_empty() => {
                let finding = Finding::of_log(Excerpt::of(&log.failed_steps, &check.name), listed);
                return Ok((Finding { note: log.cut, ..finding }, Next::Never));
            }
            Some(Err(failure)) => Some(failure),
            Some(Ok(_)) | None => None,
        };

        let current = sql!(
            "SELECT d.details FROM pr_details d JOIN prs p ON p.id = d.pr_id WHERE p.id = ? AND p.details_mark = p.change_mark",
            pr.id
        );
        let details: Option<Json<Details>> = store.read().await?.value(current).await?;
        let summary = details.as_ref().and_then(|details| details.0.summaries.get(&check.name));
        let finding = Finding::of_summary(&check.name, summary.map_or("", String::as_str), listed);
        // A job can also report a check of its own, which has a summary and never a log.
        let is_a_job = check.url.as_ref().is_some_and(|url| url.contains("/job/")) || summary.is_none();
        let (note, next) = match (failure, annotations) {
            (Some(failure), _) if is_a_job => (Some(format!("Its log {failure}.")), next_after(&failure)),
            _ if details.is_none() => (Some("Its summary has not been read yet.".into()), Next::Retry),
            (_, Err(failure @ (RestFailure::Paused(_) | RestFailure::Failed(_)))) => {
                (Some(format!("Its list of annotations {failure}.")), next_after(&failure))
            }
            _ => (None, Next::Never),
        };
        Ok((Finding { note, ..finding }, next))
    }

    async fn of_conflict(&self, pr: &PullRequest, row: &StoredFinding) -> Result<(Finding, Next)> {
        let store = &self.services.store;
        let (base_branch, base_head) = store
            .read()
            .await?
            .one(sql!("SELECT base, base_head FROM pr_pushes WHERE pr_id = ? AND head = ?", pr.id, row.head))
            .await?;
        let push = Push { head: row.head.clone(), base_branch, base_head };
        let worked_out = async {
            Ok::<_, Error>(code::open_repo(&self.services, &pr.reference.repo).await?.conflicts(&push).await?)
        };
        let later = Next::At(store.now() + CONFLICT_LASTS);
        let mut files = match (worked_out.await, &row.finding) {
            (Ok(files), _) => files,
            (Err(_), Some(Json(earlier))) if !earlier.text.is_empty() => return Ok((earlier.clone(), later)),
            (Err(error), _) => {
                let note = format!("Its files could not be worked out. {}", error.report());
                let next = if (row.attempts as usize) < RETRIES.len() { Next::Retry } else { later };
                return Ok((Finding { note: Some(note), ..Finding::default() }, next));
            }
        };
        let mut db = store.read().await?;
        for change in
            files.iter_mut().flat_map(|file| &mut file.changes).filter(|change| change.pr_number.is_none())
        {
            let merged = sql!(
                "SELECT number FROM prs WHERE repo_key = ? AND state = 'merged' AND head = ?",
                pr.reference.repo.key(),
                change.merged
            );
            change.pr_number = db.value(merged).await?;
        }
        Ok((Finding::of_conflict(&files), later))
    }
}

fn next_after(failure: &RestFailure) -> Next {
    match failure {
        RestFailure::Expired | RestFailure::UnsafeRedirect => Next::Never,
        RestFailure::Late | RestFailure::Forbidden | RestFailure::Failed(_) => Next::Retry,
        RestFailure::Paused(until) => Next::At(*until),
    }
}

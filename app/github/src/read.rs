//! The questions that a pass asks. A fault inside one item of an answer stays with that item.

use std::collections::HashMap;

use crewdeck_model::discussion::Discussion;
use crewdeck_model::pr::binding::Candidate;
use crewdeck_model::pr::{
    CheckRow, ChecksReading, Details, Doubt, Fingerprint, PrRef, ReadError, Reading, WorkflowRun,
};
use crewdeck_model::repo::RepoRef;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use super::answer::{Answer, Fault};
use super::checks::{Commit, Protection, Suite};
use super::client::Failure;
use super::query::{Poll, Query, alias};
use super::{ApiClient, details, discussion, fingerprint, wire};

/// 3,000 checks on one commit, and as many suites.
const MOST_CHECK_PAGES: usize = 30;
/// The newest 1,000 open PRs of a repository.
const MOST_OPEN_PAGES: usize = 10;

type Each<T> = Vec<Result<T, ReadError>>;

/// A repository under its present name, with some of its PRs.
pub struct BranchPrs {
    pub repo: RepoRef,
    pub default_branch: Option<String>,
    pub parent: Option<RepoRef>,
    pub prs: Vec<Candidate>,
}

/// One of each for each id that was asked about.
pub struct Polled {
    pub readings: Each<Reading>,
    /// These are by the PR's id. One that GitHub did not give whole is left out.
    pub fingerprints: HashMap<String, Fingerprint>,
    pub bases: Vec<ChecksReading>,
    /// `None` where GitHub failed to say.
    pub requirements: Vec<Option<Vec<String>>>,
    pub details: Vec<Option<Details>>,
    pub discussions: Vec<Option<Discussion>>,
}

impl ApiClient<'_> {
    pub async fn poll(&mut self, poll: &Poll) -> Result<Polled, Failure> {
        let answer = self.ask(Query::Poll(poll)).await?;
        let mut readings = Vec::new();
        let mut base_checks = Vec::new();
        for n in 0..poll.facts.len() {
            readings.push(self.reading(&answer, &[json!("nodes"), json!(n)]).await);
        }
        for n in 0..poll.bases.len() {
            let place = [json!("bases"), json!(n), json!("baseRef"), json!("target")];
            let doubt = doubt(answer.faults_under(&place));
            let mut commit = parse::<Commit>(&answer, &place).ok();
            // Scheduled runs pile up on a base branch's head. Those of its push come first.
            commit
                .iter_mut()
                .flat_map(|commit| &mut commit.check_suites)
                .for_each(wire::Connection::end_here);
            base_checks.push(self.checks(commit, doubt).await);
        }
        let details = (0..poll.details.len()).map(|n| {
            parse::<details::Details>(&answer, &[json!("details"), json!(n)]).ok().map(Details::from)
        });
        let requirements = (0..poll.requirements.len()).map(|n| {
            let place = [json!("requirements"), json!(n), json!("baseRef")];
            // A base that is gone or hidden requires nothing that could be named.
            let has_failed = answer.faults_under(&place[..2]).any(|fault| !fault.is("FORBIDDEN"));
            (!has_failed).then(|| parse(&answer, &place).map(Protection::required_checks).unwrap_or_default())
        });
        let discussions = (0..poll.discussions.len()).map(|n| {
            let place = [json!(format!("discussion{n}"))];
            // A thread that failed to load would read as one that was resolved.
            let is_whole = answer.faults_under(&place).all(|fault| {
                ["author", "commit", "commits", "originalCommit"]
                    .iter()
                    .any(|field| fault.passes_through(field))
            });
            parse::<discussion::Discussion>(&answer, &place).ok().filter(|_| is_whole).map(Discussion::from)
        });
        let mut fingerprints = HashMap::new();
        for (key, ids) in [("fingerprints", &poll.fingerprints), ("withRows", &poll.fingerprints_with_rows)] {
            for (n, id) in ids.iter().enumerate() {
                let pr = &answer.data[key][n];
                if answer.faults_under(&[json!(key), json!(n)]).next().is_none()
                    && let Some(fingerprint) = fingerprint::of(pr, pr.get("statusCheckRollup"))
                {
                    fingerprints.insert(id.clone(), fingerprint);
                }
            }
        }
        Ok(Polled {
            fingerprints,
            discussions: discussions.collect(),
            readings,
            bases: base_checks,
            requirements: requirements.collect(),
            details: details.collect(),
        })
    }

    pub async fn by_number(&mut self, prs: &[PrRef]) -> Result<Each<Reading>, Failure> {
        let answer = self.ask(Query::ByNumber(prs)).await?;
        let mut readings = Vec::new();
        for n in 0..prs.len() {
            readings.push(self.reading(&answer, &[json!(alias(n)), json!("pullRequest")]).await);
        }
        Ok(readings)
    }

    pub async fn by_branch(&mut self, branches: &[(RepoRef, String)]) -> Result<Each<BranchPrs>, Failure> {
        self.search(Query::ByBranch(branches), branches.len()).await
    }

    pub async fn by_commit(&mut self, commits: &[(RepoRef, String)]) -> Result<Each<BranchPrs>, Failure> {
        self.search(Query::ByCommit(commits), commits.len()).await
    }

    async fn search(&mut self, query: Query<'_>, repos: usize) -> Result<Each<BranchPrs>, Failure> {
        let answer = self.ask(query).await?;
        let of = |n| {
            parse::<wire::Repository>(&answer, &[json!(alias(n))])?.into_prs(&self.host).ok_or_else(senseless)
        };
        Ok((0..repos).map(of).collect())
    }

    /// Returns `None` when the repository has no PR.
    pub async fn newest_pr(&mut self, repo: &RepoRef) -> Result<Option<Reading>, ReadError> {
        let answer = self.ask(Query::Newest(repo)).await.map_err(|failure| failure.error)?;
        let place = [json!(alias(0)), json!("pullRequests"), json!("nodes"), json!(0)];
        if parse::<Vec<Value>>(&answer, &place[..3])?.is_empty() {
            return Ok(None);
        }
        self.reading(&answer, &place).await.map(Some)
    }

    pub async fn open_prs(&mut self, repo: &RepoRef) -> Result<Vec<Candidate>, ReadError> {
        let mut prs = Vec::new();
        let mut after = None;
        for _ in 0..MOST_OPEN_PAGES {
            let answer = self
                .ask(Query::OpenPrs { repo, after: after.as_deref() })
                .await
                .map_err(|failure| failure.error)?;
            let page: wire::Repository = parse(&answer, &[json!(alias(0))])?;
            after = page.pull_requests.as_ref().and_then(wire::Connection::next_cursor);
            prs.extend(page.into_prs(&self.host).ok_or_else(senseless)?.prs);
            if after.is_none() {
                break;
            }
        }
        Ok(prs)
    }

    async fn reading(&mut self, answer: &Answer, place: &[Value]) -> Result<Reading, ReadError> {
        let mut facts: wire::Facts = parse(answer, place)?;
        // Reviews that failed to load would read as reviews that were withdrawn.
        let hides_reviews = |fault: &&Fault| {
            fault.passes_through("reviewDecision")
                || fault.passes_through("latestOpinionatedReviews")
                    && !fault.passes_through("author")
                    && !fault.passes_through("commit")
        };
        if let Some(fault) = answer.faults_under(place).find(hides_reviews) {
            return Err(own_error(fault.explain()));
        }
        let commit = facts.take_last_commit();
        let lagging =
            commit.as_ref().is_some_and(|commit| commit.oid != facts.head()).then_some(Doubt::OlderCommit);
        let doubt =
            lagging.or(doubt(answer.faults_under(place).filter(|fault| fault.passes_through("commits"))));
        let checks = self.checks(commit, doubt).await;
        let pr = find(answer, place)?;
        let fingerprint = fingerprint::of(pr, pr.pointer("/commits/nodes/0/commit/statusCheckRollup"));
        facts.into_reading(&self.host, checks, fingerprint).ok_or_else(senseless)
    }

    async fn checks(&mut self, commit: Option<Commit>, doubt: Option<Doubt>) -> ChecksReading {
        if let Some(doubt) = doubt {
            return ChecksReading::Doubtful(doubt);
        }
        let Some(mut commit) = commit else { return ChecksReading::Doubtful(Doubt::Incomplete) };
        // Every row or none: part of a failing set would read as a recovery.
        if let Some(runs) = self.all_runs(commit.id.as_deref(), commit.check_suites.take()).await
            && let Some(rows) = self.all_rows(commit).await
        {
            return ChecksReading::Complete { rows, runs };
        }
        ChecksReading::Doubtful(Doubt::Incomplete)
    }

    async fn all_runs(
        &mut self,
        commit: Option<&str>,
        first: Option<wire::Connection<Suite>>,
    ) -> Option<Vec<WorkflowRun>> {
        let (Some(mut page), mut runs) = (first, Vec::new()) else { return Some(Vec::new()) };
        for _ in 0..MOST_CHECK_PAGES {
            let after = page.next_cursor();
            for suite in page.nodes? {
                runs.extend(suite?.into_run());
            }
            let Some(after) = after else { return Some(runs) };
            let answer = self.ask(Query::MoreSuites { commit: commit?, after: &after }).await.ok()?;
            page = parse::<Commit>(&answer, &[json!("node")]).ok()?.check_suites?;
        }
        None
    }

    async fn all_rows(&mut self, mut commit: Commit) -> Option<Vec<CheckRow>> {
        let mut rows = Vec::new();
        for _ in 0..MOST_CHECK_PAGES {
            let Some(page) = commit.status_check_rollup.map(|rollup| rollup.contexts) else {
                return rows.is_empty().then_some(rows);
            };
            let after = page.next_cursor();
            for row in page.nodes? {
                rows.push(CheckRow::from(row?));
            }
            let Some(after) = after else { return Some(rows) };
            let answer = self.ask(Query::MoreChecks { commit: &commit.id?, after: &after }).await.ok()?;
            commit = parse(&answer, &[json!("node")]).ok()?;
        }
        None
    }
}

/// A row whose app or workflow alone is hidden can still be judged.
fn doubt<'a>(mut faults: impl Iterator<Item = &'a Fault>) -> Option<Doubt> {
    let fault = faults.find(|fault| !fault.passes_through("app") && !fault.passes_through("workflowRun"))?;
    Some(if fault.is("FORBIDDEN") { Doubt::Forbidden } else { Doubt::Incomplete })
}

fn parse<T: DeserializeOwned>(answer: &Answer, place: &[Value]) -> Result<T, ReadError> {
    T::deserialize(find(answer, place)?).map_err(|error| {
        tracing::debug!(%error, "an answer could not be read");
        senseless()
    })
}

/// A null is unreadable, never closed: lost access looks just like absence.
fn find<'a>(answer: &'a Answer, place: &[Value]) -> Result<&'a Value, ReadError> {
    let mut value = &answer.data;
    for (depth, step) in place.iter().enumerate() {
        value = step
            .as_str()
            .map_or_else(|| &value[step.as_u64().unwrap_or_default() as usize], |key| &value[key]);
        if value.is_null() {
            let explained = answer.faults_under(&place[..=depth]).next().map(Fault::explain);
            return Err(own_error(
                explained
                    .unwrap_or("GitHub gave nothing for it, and no reason. Check the token's access.".into()),
            ));
        }
    }
    Ok(value)
}

fn senseless() -> ReadError {
    own_error("GitHub's answer for it made no sense. The next pass tries again.".into())
}

fn own_error(message: String) -> ReadError {
    ReadError { message, host_wide: false }
}

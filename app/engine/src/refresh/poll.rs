//! Choosing the PRs to read, and reading them in batches.

use std::collections::BTreeMap;

use crewdeck_model::Time;
use crewdeck_model::pr::{ChecksReading, ChecksState, Outcome, PrState, PullRequest, ReadError, Reading};
use crewdeck_model::repo::RepoRules;

use super::pass::{Occasion, Pass};
use crate::github::{BATCH, Batches};
use crate::store::{FromRow, Row, Sql};
use crate::{Result, prs};

/// Base branches that one poll also reads. They add nothing to its price.
const BASES_PER_POLL: usize = 10;

/// A PR to read.
pub struct Target {
    pub pr: PullRequest,
    node_id: Option<String>,
    /// As it was when the PR was chosen.
    pub due_at: Option<Time>,
}

impl FromRow for Target {
    fn from_row(row: &Row) -> Result<Self> {
        Ok(Self { pr: PullRequest::from_row(row)?, node_id: row.get("node_id")?, due_at: row.get("due_at")? })
    }
}

/// A base branch, by repository key and name.
pub type Base = (String, String);
pub type Results = Vec<(Target, Result<Reading, ReadError>)>;

/// The PRs that anyone still cares about. Whether a thread is archived matters only once its PR is closed.
fn wanted(conditions: Sql) -> Sql {
    sql!("SELECT p.node_id, p.due_at, ").then(sql!(prs::COLUMNS)).then(sql!(
        " FROM prs p WHERE p.due_at IS NOT NULL AND EXISTS (SELECT 1 FROM thread_prs tp JOIN threads t ON t.id = tp.thread_id \
            LEFT JOIN worktrees w ON w.id = t.worktree_id WHERE tp.pr_id = p.id AND tp.detached = 0 AND t.trashed = 0 \
            AND (p.state <> 'closed' OR t.archived = 0 OR w.state = 'present')) AND "
    )).then(conditions)
}

impl Pass<'_> {
    /// Gives back those that are to be polled at the end of the pass.
    pub async fn poll_scheduled(&mut self) -> Result<Vec<Target>> {
        let now = self.engine.now();
        let mut db = self.engine.read().await?;
        let due = sql!("(p.due_at <= ?", now)
            .then_if(self.occasion == Occasion::Asked, sql!(" OR p.state <> 'closed'"))
            .then(sql!(")"));
        let mut targets: Vec<Target> = db.all(wanted(due)).await?;
        // A batch costs the same however full it is, so spare places go to the PRs that are next in line.
        let spare = (BATCH - targets.len() % BATCH) % BATCH;
        let early = |places: usize| {
            sql!(
                " AND p.state = 'open' AND p.due_at > ? ORDER BY p.hurry DESC, p.checked_at LIMIT ?",
                now,
                places
            )
        };
        match self.occasion {
            Occasion::HalfBeat => targets.extend(
                db.all(wanted(sql!("p.hurry = 1").then(early(if spare == 0 { BATCH } else { spare }))))
                    .await?,
            ),
            Occasion::Beat if targets.len() > BATCH => {
                targets.extend(db.all(wanted(sql!("1 = 1").then(early(spare)))).await?)
            }
            _ => {}
        }
        drop(db);
        // One that failed by itself last time may use up the host's patience again, so it goes last.
        let (troubled, targets) = targets
            .into_iter()
            .partition(|target| target.pr.error.as_ref().is_some_and(|error| !error.host_wide));
        self.poll(targets).await?;
        Ok(troubled)
    }

    /// Those that this pass has found.
    pub async fn poll_newly_due(&mut self) -> Result<()> {
        let targets = self
            .engine
            .read()
            .await?
            .all(wanted(sql!("p.due_at <= ? AND p.error IS NULL", self.engine.now())))
            .await?;
        self.poll(targets).await
    }

    pub async fn poll(&mut self, mut targets: Vec<Target>) -> Result<()> {
        targets.retain(|target| self.tried.insert(target.pr.id.clone()));
        targets.sort_by_key(|Target { pr, .. }| (pr.reference.repo.key(), pr.reference.number));
        let mut by_host: BTreeMap<String, Vec<Target>> = BTreeMap::new();
        for target in targets {
            by_host.entry(target.pr.reference.repo.host.clone()).or_default().push(target);
        }
        for (host, targets) in by_host {
            let (with_id, mut without_id): (Vec<_>, Vec<_>) =
                targets.into_iter().partition(|target| target.node_id.is_some());
            without_id.extend(self.poll_by_id(&host, with_id).await?);
            self.poll_by_number(&host, without_id).await?;
        }
        Ok(())
    }

    /// Gives back those whose id GitHub no longer knows: a transfer may have changed it.
    async fn poll_by_id(&mut self, host: &str, targets: Vec<Target>) -> Result<Vec<Target>> {
        let (mut batches, mut lost) = (Batches::new(targets), Vec::new());
        while let Some(batch) = batches.next() {
            let ids: Vec<_> = batch.iter().filter_map(|target| target.node_id.clone()).collect();
            let may_fail = batch.iter().filter_map(|target| {
                let status = target.pr.status.as_ref().filter(|status| {
                    matches!(status.checks.state, ChecksState::Failing | ChecksState::Pending)
                })?;
                Some(((target.pr.reference.repo.key(), status.base.clone()), target.node_id.clone()?))
            });
            let (bases, base_ids): (Vec<_>, Vec<_>) =
                self.unread(may_fail).into_iter().take(BASES_PER_POLL).unzip();
            let (outcome, base_checks) = match self.poll_with_riders(host, &ids, &base_ids).await? {
                Ok(polled) => (Ok(polled.readings), polled.bases),
                Err(failure) => (Err(failure), Vec::new()),
            };
            let answered = outcome.is_ok();
            let (results, missed): (Results, Results) = batches
                .settle(batch, outcome)
                .into_iter()
                .partition(|(_, result)| result.is_ok() || !answered);
            lost.extend(missed.into_iter().map(|(target, _)| target));
            self.complete(host, results, bases.into_iter().zip(base_checks).collect()).await?;
        }
        Ok(lost)
    }

    async fn poll_by_number(&mut self, host: &str, targets: Vec<Target>) -> Result<()> {
        let mut batches = Batches::new(targets);
        while let Some(batch) = batches.next() {
            let references: Vec<_> = batch.iter().map(|target| target.pr.reference.clone()).collect();
            let outcome = self.session(host).await?.by_number(&references).await;
            self.complete(host, batches.settle(batch, outcome), Vec::new()).await?;
        }
        Ok(())
    }

    /// A failure is stored only once its base branch was read too, or it could wake a lead for nothing.
    async fn complete(
        &mut self,
        host: &str,
        results: Results,
        mut bases: Vec<(Base, ChecksReading)>,
    ) -> Result<()> {
        self.bases_read.extend(bases.iter().map(|(base, _)| base.clone()));
        let fails = |reading: &&Reading| {
            reading.state == PrState::Open
                && reading
                    .checks
                    .current(&RepoRules::default())
                    .iter()
                    .any(|check| check.outcome == Outcome::Failed)
        };
        let failing = results.iter().filter_map(|(_, result)| result.as_ref().ok()).filter(fails);
        let (more, ids): (Vec<_>, Vec<_>) = self
            .unread(failing.map(|pr| ((pr.reference.repo.key(), pr.base.clone()), pr.node_id.clone())))
            .into_iter()
            .unzip();
        if !ids.is_empty() {
            // If this fails, what was last known of the base has to do: news must not wait for it.
            let checks = self
                .session(host)
                .await?
                .poll(&[], &ids, &[])
                .await
                .map(|polled| polled.bases)
                .unwrap_or_default();
            self.bases_read.extend(more.iter().cloned());
            bases.extend(more.into_iter().zip(checks));
        }
        self.record(host, results, bases).await
    }

    /// Each base that this pass has not read, with one PR that leads to it.
    fn unread(&self, bases: impl Iterator<Item = (Base, String)>) -> BTreeMap<Base, String> {
        bases.filter(|(base, _)| !self.bases_read.contains(base)).collect()
    }
}

//! Choosing the PRs to read, and reading them in batches.

use std::collections::BTreeMap;

use crewdeck_github::{ApiState, BATCH, Batches, Poll};
use crewdeck_model::Time;
use crewdeck_model::pr::cadence::Cadence;
use crewdeck_model::pr::{PullRequest, ReadError, Reading};

use super::bases::BaseFacts;
use super::pass::{Pass, Trigger};
use crate::Result;
use crate::store::tables::prs;
use crate::store::{FromRow, Json, Row, Sql};

/// A PR to read.
pub struct Target {
    /// It is boxed, since a pass moves thousands of them from list to list.
    pub pr: Box<PullRequest>,
    pub node_id: Option<String>,
    /// Why the last attempt to read it failed.
    pub error: Option<ReadError>,
    is_suspect: bool,
    /// As it was when the PR was chosen.
    pub due_at: Option<Time>,
}

impl FromRow for Target {
    fn from_row(row: &Row) -> Result<Self> {
        Ok(Self {
            pr: Box::new(PullRequest::from_row(row)?),
            node_id: row.get("node_id")?,
            error: row.json("pr_error")?,
            is_suspect: row.get("is_suspect")?,
            due_at: row.get("due_at")?,
        })
    }
}

pub type Results = Vec<(Target, Result<Reading, ReadError>)>;

impl Target {
    fn is_active(&self, cadence: &Cadence) -> bool {
        self.pr
            .read_at()
            .zip(self.due_at)
            .is_some_and(|(read_at, due_at)| cadence.was_active(read_at, due_at))
    }
}

/// The PRs that anyone still cares about. Whether a thread is archived matters only once its PR is closed.
fn from_wanted(conditions: Sql) -> Sql {
    sql!(
        " FROM prs p \
         WHERE p.due_at IS NOT NULL \
             AND EXISTS (SELECT 1 FROM thread_prs tp JOIN threads t ON t.id = tp.thread_id \
             LEFT JOIN worktrees w ON w.id = t.worktree_id WHERE tp.pr_id = p.id AND tp.detached = 0 \
             AND t.trashed = 0 AND (p.state <> 'closed' OR t.archived = 0 OR w.state = 'present')) AND "
    )
    .then(conditions)
}

fn wanted(conditions: Sql) -> Sql {
    sql!("SELECT p.node_id, p.due_at, p.is_suspect, ").then(sql!(prs::COLUMNS)).then(from_wanted(conditions))
}

impl Pass<'_> {
    /// Returns those that are to be polled at the end of the pass.
    pub async fn poll_scheduled(&mut self) -> Result<Vec<Target>> {
        let now = self.poller.now();
        let mut db = self.poller.read().await?;
        let mut targets: Vec<Target> = db.all(wanted(sql!("p.due_at <= ?", self.horizon()))).await?;
        let hosts: Vec<Json<ApiState>> = db.column(sql!("SELECT state FROM github_hosts")).await?;
        let batch = hosts.iter().map(|host| host.0.batch.prs()).min().unwrap_or(BATCH);
        // A batch costs the same however full it is, so spare places go to the PRs that are next in line.
        let spare = (batch - targets.len() % batch) % batch;
        let early = |places: usize| {
            sql!(
                " AND p.state = 'open' AND p.due_at > ? ORDER BY p.hurry DESC, p.checked_at LIMIT ?",
                now,
                places
            )
        };
        match self.trigger {
            Trigger::MidInterval => targets.extend(
                db.all(wanted(sql!("p.hurry = 1").then(early(if spare == 0 { batch } else { spare }))))
                    .await?,
            ),
            Trigger::Interval if targets.len() > batch => {
                // Details and comments ride on polls, so each beat takes its share of the quiet PRs.
                let open: i64 = db
                    .value(sql!("SELECT COUNT(*)").then(from_wanted(sql!("p.state = 'open'"))))
                    .await?
                    .unwrap_or(0);
                let cadence = &self.poller.services.cadence;
                let active = targets.iter().filter(|target| target.is_active(cadence)).count();
                let share = cadence.share(open as usize, active);
                let places = (share / batch * batch).saturating_sub(targets.len()).max(spare);
                targets.extend(db.all(wanted(sql!("1 = 1").then(early(places)))).await?)
            }
            _ => {}
        }
        drop(db);
        // One that failed by itself last time may use up the host's patience again, so it goes last.
        let is_troubled = |target: &mut Target| {
            target.is_suspect || target.error.as_ref().is_some_and(|error| !error.host_wide)
        };
        let troubled = targets.extract_if(.., is_troubled).collect();
        self.poll(targets).await?;
        Ok(troubled)
    }

    /// Those that this pass has found.
    pub async fn poll_newly_due(&mut self) -> Result<()> {
        let targets = self
            .poller
            .read()
            .await?
            .all(wanted(sql!("p.due_at <= ? AND p.error IS NULL", self.poller.now())))
            .await?;
        self.poll(targets).await
    }

    pub async fn poll(&mut self, mut targets: Vec<Target>) -> Result<()> {
        targets.retain(|target| self.tried.insert(target.pr.id.clone()));
        // The active ones go first, so that the polls behind them can fetch what they have changed.
        let cadence = &self.poller.services.cadence;
        targets.sort_by_cached_key(|target| {
            let reference = &target.pr.reference;
            (!target.is_active(cadence), reference.repo.key(), reference.number)
        });
        let mut by_host: BTreeMap<String, Vec<Target>> = BTreeMap::new();
        for target in targets {
            by_host.entry(target.pr.reference.repo.host.clone()).or_default().push(target);
        }
        for (host, mut with_id) in by_host {
            let mut without_id: Vec<_> = with_id.extract_if(.., |target| target.node_id.is_none()).collect();
            without_id.extend(self.poll_by_id(&host, with_id).await?);
            self.poll_by_number(&host, without_id).await?;
        }
        Ok(())
    }

    /// Returns those whose id GitHub no longer knows: a transfer may have changed it.
    async fn poll_by_id(&mut self, host: &str, targets: Vec<Target>) -> Result<Vec<Target>> {
        let mut batches = Batches::new(targets);
        let mut lost = Vec::new();
        while let Some(batch) = batches.next(self.client(host).await?) {
            let facts = batch.iter().filter_map(|target| target.node_id.clone()).collect();
            let mut poll = Poll { facts, ..Poll::default() };
            let asked = self.add_likely_bases(&mut poll, &batch);
            let (outcome, bases) = match self.poll_with_details(host, poll).await? {
                Ok(polled) => {
                    (Ok(polled.readings), self.take_bases(asked, polled.bases, polled.requirements))
                }
                Err(failure) => (Err(failure), BaseFacts::default()),
            };
            let answered = outcome.is_ok();
            let (results, missed): (Results, Results) = batches
                .settle(self.client(host).await?, batch, outcome)
                .into_iter()
                .partition(|(_, result)| result.is_ok() || !answered);
            lost.extend(missed.into_iter().map(|(target, _)| target));
            self.complete(host, results, bases).await?;
        }
        Ok(lost)
    }

    async fn poll_by_number(&mut self, host: &str, targets: Vec<Target>) -> Result<()> {
        let mut batches = Batches::new(targets);
        while let Some(batch) = batches.next(self.client(host).await?) {
            let references: Vec<_> = batch.iter().map(|target| target.pr.reference.clone()).collect();
            let client = self.client(host).await?;
            let outcome = client.by_number(&references).await;
            let results = batches.settle(client, batch, outcome);
            self.complete(host, results, BaseFacts::default()).await?;
        }
        Ok(())
    }

    async fn complete(&mut self, host: &str, results: Results, mut bases: BaseFacts) -> Result<()> {
        let readings: Vec<_> = results.iter().filter_map(|(_, result)| result.as_ref().ok()).collect();
        self.read_needed_bases(host, &readings, &mut bases).await?;
        self.record(host, results, bases).await?;
        self.store_discussions().await
    }
}

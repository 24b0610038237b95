//! Choosing the PRs that a pass reads, and how deeply.

use crewdeck_github::{ApiState, BATCH, Depth};
use crewdeck_model::Time;
use crewdeck_model::pr::cadence::Cadence;
use crewdeck_model::pr::{Fingerprint, PullRequest, ReadError};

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
    /// An answer is on its way, such as the result of its checks.
    pub has_priority: bool,
    /// As it was when the PR was chosen.
    pub due_at: Option<Time>,
    /// That of its last full reading. Without one, it is read in full.
    pub fingerprint: Option<Fingerprint>,
    read_in_full_at: Option<Time>,
}

impl FromRow for Target {
    fn from_row(row: &Row) -> Result<Self> {
        Ok(Self {
            pr: Box::new(PullRequest::from_row(row)?),
            node_id: row.get("node_id")?,
            error: row.json("pr_error")?,
            has_priority: row.get("hurry")?,
            is_suspect: row.get("is_suspect")?,
            due_at: row.get("due_at")?,
            fingerprint: row.json("fingerprint")?,
            read_in_full_at: row.get("read_in_full_at")?,
        })
    }
}

impl Target {
    pub fn is_active(&self, cadence: &Cadence) -> bool {
        self.pr
            .read_at()
            .zip(self.due_at)
            .is_some_and(|(read_at, due_at)| cadence.was_active(read_at, due_at))
    }

    /// Says whether it failed by itself last time, and so may use up the host's patience again.
    pub fn is_troubled(&self) -> bool {
        self.is_suspect || self.error.as_ref().is_some_and(|error| !error.host_wide)
    }

    pub fn in_full(self) -> Self {
        Self { fingerprint: None, ..self }
    }

    pub fn depth(&self) -> Depth {
        if self.fingerprint.is_some() { Depth::Fingerprint } else { Depth::Full }
    }
}

/// The PRs that anyone still cares about. Whether a thread is archived matters only once its PR is closed.
const IS_WANTED: &str = " WHERE p.due_at IS NOT NULL \
    AND EXISTS (SELECT 1 FROM thread_prs tp JOIN threads t ON t.id = tp.thread_id \
    LEFT JOIN worktrees w ON w.id = t.worktree_id WHERE tp.pr_id = p.id AND tp.detached = 0 \
    AND t.trashed = 0 AND (p.state <> 'closed' OR t.archived = 0 OR w.state = 'present')) AND ";

impl Pass<'_> {
    /// Returns those that are due, and those that are next in line where a request has room for them.
    pub async fn scheduled_targets(&self) -> Result<Vec<Target>> {
        let now = self.poller.now();
        let mut db = self.poller.read().await?;
        let mut targets: Vec<Target> = db.all(self.wanted(sql!("p.due_at <= ?", self.horizon()))).await?;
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
            Trigger::MidInterval => {
                let places = if spare == 0 { batch } else { spare };
                targets.extend(db.all(self.wanted(sql!("p.hurry = 1").then(early(places)))).await?);
            }
            Trigger::Interval if targets.len() > batch => {
                // Details and comments ride on polls, so each beat takes its share of the quiet PRs.
                let count =
                    sql!("SELECT COUNT(*) FROM prs p").then(sql!(IS_WANTED)).then(sql!("p.state = 'open'"));
                let open: usize = db.value(count).await?.unwrap_or(0);
                let cadence = &self.poller.services.cadence;
                let active = targets.iter().filter(|target| target.is_active(cadence)).count();
                let places = cadence.share(open, active).saturating_sub(targets.len());
                targets.extend(db.all(self.wanted(sql!("1 = 1").then(early(places)))).await?);
                let in_full = cadence.share_in_full(active, targets.len() - active);
                read_oldest_in_full(&mut targets, in_full, |read_at| {
                    cadence.needs_full_reading(read_at, now)
                });
            }
            _ => {}
        }
        Ok(targets)
    }

    /// Returns those that this pass has found, or that a webhook has named meanwhile.
    pub async fn newly_due_targets(&self) -> Result<Vec<Target>> {
        let due = sql!("p.due_at <= ? AND p.error IS NULL", self.poller.now());
        self.poller.read().await?.all(self.wanted(due)).await
    }

    /// Returns those that were added since this pass began, and have never been read.
    pub async fn just_added_targets(&self) -> Result<Vec<Target>> {
        let added = sql!(
            "p.due_at BETWEEN ? AND ? AND p.checked_at IS NULL AND p.error IS NULL",
            self.began_at,
            self.poller.now()
        );
        self.poller.read().await?.all(self.wanted(added)).await
    }

    /// A refresh that a person asked for goes by no fingerprint.
    fn wanted(&self, conditions: Sql) -> Sql {
        sql!(
            "SELECT p.node_id, p.due_at, p.is_suspect, p.hurry, r.fingerprint, r.read_at AS read_in_full_at, "
        )
        .then(sql!(prs::COLUMNS))
        .then(sql!(" FROM prs p LEFT JOIN pr_readings r ON r.pr_id = p.id"))
        .then_if(self.trigger == Trigger::Requested, sql!(" AND 1 = 0"))
        .then(sql!(IS_WANTED))
        .then(conditions)
    }
}

/// This is the net for whatever a fingerprint misses.
fn read_oldest_in_full(targets: &mut [Target], share: usize, is_too_old: impl Fn(Time) -> bool) {
    let mut with_fingerprint: Vec<_> =
        targets.iter_mut().filter(|target| target.fingerprint.is_some()).collect();
    with_fingerprint.sort_by_key(|target| target.read_in_full_at);
    for (place, target) in with_fingerprint.into_iter().enumerate() {
        if place < share || target.read_in_full_at.is_some_and(&is_too_old) {
            target.fingerprint = None;
        }
    }
}

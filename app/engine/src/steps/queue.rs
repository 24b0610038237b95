//! The queue's items, in order, from two queries.

use crewdeck_model::evidence::TestChangeCounts;
use std::collections::{BTreeMap, HashMap};

use crewdeck_model::id::{HostId, PersonId, PrId, ThreadId};
use crewdeck_model::person::Need;
use crewdeck_model::pr::{PullRequest, Size, Turn, Verdict};
use crewdeck_model::run_place::RunPlace;
use crewdeck_model::thread::TitleSource;
use crewdeck_model::worktree::WorktreeState;
use crewdeck_model::{Time, TimeDelta};

use crate::store::tables::{hosts, prs, threads};
use crate::store::{Db, FromRow, Row, Sql};
use crate::{Caller, Result, boxed};

/// An agent whose transcript grew this lately is at work, lease or not.
const AT_WORK_FOR: TimeDelta = TimeDelta::minutes(5);

#[derive(Debug, Clone)]
pub struct Item {
    pub pr: PullRequest,
    pub verdict: Verdict,
    /// Its threads, never none: the running first, then the unarchived.
    pub workers: Vec<Worker>,
    pub size: Option<Size>,
    /// It is `None` until they have been counted on its present commit.
    pub test_changes: Option<TestChangeCounts>,
    pub claim: Option<Claim>,
    /// Whether the caller has snoozed it.
    pub is_snoozed: bool,
    /// It is the agent's turn, and neither an agent nor a person is on it.
    pub is_stuck: bool,
}

#[derive(Debug, Clone)]
pub struct Claim {
    pub person_id: PersonId,
    pub person: String,
    pub expires_at: Time,
}

row_struct! {
    #[derive(Debug, Clone)]
    pub struct Worker {
        pr_id: PrId,
        pub id: ThreadId,
        pub title: String,
        pub owner_id: PersonId,
        pub owner: String,
        pub host_id: HostId,
        pub archived: bool,
        pub lead_id: Option<ThreadId>,
        pub lead_title: Option<String>,
        title_source: TitleSource,
        lead_title_source: Option<TitleSource>,
        /// The PR is its current one.
        is_current: bool,
        worktree_state: Option<WorktreeState>,
        is_restorable: bool,
        host_owner: PersonId,
        revoked: bool,
        allows_runs: bool,
        /// How many of its runs are queued or running.
        open_runs: u64,
        leased_until: Option<Time>,
        spoke_at: Option<Time>,
    }
}

impl Item {
    /// Returns the thread to which this person can send what is wrong, if the PR is stuck.
    pub fn worker_to_send_to(&self, caller: &Caller) -> Option<&ThreadId> {
        let is_theirs = |worker: &&Worker| worker.can_start() && caller.meets(Need::Owner(&worker.owner_id));
        self.workers.iter().find(is_theirs).filter(|_| self.is_stuck).map(|worker| &worker.id)
    }

    pub fn title(&self) -> &str {
        self.pr
            .last_known()
            .map(|status| &status.title)
            .filter(|title| !title.is_empty())
            .unwrap_or(&self.workers[0].title)
    }
}

impl Worker {
    /// Says whether its owner can start its agent, and no run of it is under way.
    fn can_start(&self) -> bool {
        let place = RunPlace {
            worktree: self.worktree_state,
            is_restorable: self.is_restorable,
            is_owners_host: self.host_owner == self.owner_id,
            host_is_revoked: self.revoked,
            host_allows_runs: self.allows_runs,
        };
        place.obstacle().is_none() && self.open_runs == 0
    }

    /// Returns those of its own and its lead's titles that can differ by reader.
    fn unnamed_titles(&mut self) -> impl Iterator<Item = (&ThreadId, &mut String)> {
        let own = (self.title_source == TitleSource::Start).then_some((&self.id, &mut self.title));
        let lead = match self.lead_title_source {
            Some(TitleSource::Start) => self.lead_id.as_ref().zip(self.lead_title.as_mut()),
            _ => None,
        };
        own.into_iter().chain(lead)
    }
}

struct Stored {
    pr: PullRequest,
    size: Option<Size>,
    test_changes: Option<TestChangeCounts>,
    claim: Option<Claim>,
    is_snoozed: bool,
}

impl FromRow for Stored {
    fn from_row(row: &Row) -> Result<Self> {
        let claim = |person_id| -> Result<_> {
            Ok(Claim { person_id, person: row.get("claimed_by")?, expires_at: row.get("expires_at")? })
        };
        Ok(Self {
            pr: PullRequest::from_row(row)?,
            size: row.json("size")?,
            test_changes: row.json("counts")?,
            claim: row.get::<Option<_>>("claimant")?.map(claim).transpose()?,
            is_snoozed: row.get::<Option<PersonId>>("snoozed_by")?.is_some(),
        })
    }
}

/// The whole queue: by turn, and in each the longest wait first.
pub async fn load(db: &mut Db<'_>, caller: &Caller) -> Result<Vec<Item>> {
    load_where(db, Some(caller), sql!("p.state IN ('open', 'unknown')")).await
}

/// Those of these unfinished PRs that are in the queue, with nobody's snoozes.
pub async fn load_some(db: &mut Db<'_>, prs: &[PrId]) -> Result<Vec<Item>> {
    load_where(db, None, sql!("p.id IN (?)", prs)).await
}

#[boxed]
async fn load_where(db: &mut Db<'_>, caller: Option<&Caller>, picked: Sql) -> Result<Vec<Item>> {
    let now = db.as_of().now;
    let stored: Vec<Stored> = db
        .all(
            sql!(
                "SELECT p.size, tc.counts, c.person_id AS claimant, o.name AS claimed_by, c.expires_at, \
                 z.person_id AS snoozed_by, "
            )
            .then(sql!(prs::COLUMNS))
            .then(sql!(
                " FROM prs p LEFT JOIN claims c ON c.pr_id = p.id AND c.expires_at > ? \
                 LEFT JOIN test_changes tc ON tc.pr_id = p.id AND tc.head = p.head AND tc.base = p.base \
                     LEFT JOIN people o ON o.id = c.person_id \
                 LEFT JOIN snoozes z ON z.pr_id = p.id AND z.person_id = ? WHERE ",
                now,
                caller.map(|caller| caller.id.clone())
            ))
            .then(picked.clone())
            .then(sql!(" ORDER BY p.repo_key, p.number")),
        )
        .await?;
    let of_workers = sql!(
        "tp.pr_id, t.id, t.title, t.owner_id, t.host_id, o.name AS owner, t.archived, t.lead_id, \
             l.title AS lead_title, t.title_source, l.title_source AS lead_title_source, \
             CAST(CASE WHEN t.pr_id = p.id THEN 1 ELSE 0 END AS BIGINT) AS is_current, \
             w.state AS worktree_state, h.owner_id AS host_owner, h.allows_runs, \
             (SELECT COUNT(*) FROM runs WHERE thread_id = t.id AND state IN ('queued', 'running')) AS open_runs, \
             (SELECT MAX(expires_at) FROM leases WHERE thread_id = t.id) AS leased_until, \
             (SELECT MAX(last_at) FROM agent_sessions WHERE thread_id = t.id) AS spoke_at \
         FROM prs p JOIN thread_prs tp ON tp.pr_id = p.id JOIN threads t ON t.id = tp.thread_id \
         JOIN people o ON o.id = t.owner_id LEFT JOIN threads l ON l.id = t.lead_id \
         JOIN hosts h ON h.id = t.host_id LEFT JOIN worktrees w ON w.id = t.worktree_id \
         WHERE tp.detached = 0 AND t.trashed = 0 AND "
    );
    let select = sql!("SELECT ").then(sql!(hosts::REVOKED)).then(sql!(threads::RESTORABLE)).then(of_workers);
    let mut workers: Vec<Worker> = db.all(select.then(picked).then(sql!(" ORDER BY t.seq"))).await?;
    if let Some(caller) = caller {
        threads::title_as_seen_by(
            db,
            &caller.id,
            workers.iter_mut().flat_map(Worker::unnamed_titles).collect(),
        )
        .await?;
    }
    let mut by_pr = HashMap::<PrId, Vec<Worker>>::new();
    for worker in workers {
        by_pr.entry(worker.pr_id.clone()).or_default().push(worker);
    }

    // A thread that has gone on to another PR is not working on this one.
    let is_running = |worker: &Worker| worker.is_current && worker.leased_until > Some(now);
    let is_at_work = |worker: &Worker| {
        is_running(worker) || worker.is_current && worker.spoke_at > Some(now - AT_WORK_FOR)
    };
    let item = |Stored { pr, size, test_changes, claim, is_snoozed }| {
        let mut workers = by_pr.remove(&pr.id)?;
        workers.sort_by_key(|worker| (!is_running(worker), worker.archived));
        let verdict = pr.verdict()?;
        let is_stuck = verdict.turn() == Turn::Agent && claim.is_none() && !workers.iter().any(is_at_work);
        Some(Item { pr, verdict, workers, size, test_changes, claim, is_snoozed, is_stuck })
    };
    let mut items: Vec<_> = stored.into_iter().filter_map(item).collect();
    sort(&mut items, now);
    Ok(items)
}

pub fn sort(items: &mut [Item], now: Time) {
    items.sort_by_key(|item| (item.verdict.turn(), item.verdict.since.unwrap_or(now)));
}

pub fn count<'a>(items: impl IntoIterator<Item = &'a Item>) -> BTreeMap<Turn, u64> {
    let mut counts =
        BTreeMap::from([Turn::Reviewer, Turn::Merger, Turn::Agent, Turn::Waiting].map(|turn| (turn, 0)));
    items.into_iter().for_each(|item| *counts.entry(item.verdict.turn()).or_default() += 1);
    counts
}

pub const DAYS_SHOWN: i64 = 30;

pub fn by_turn(items: &[Item]) -> [u64; 4] {
    let mut counts = count(items).into_values();
    [(); 4].map(|()| counts.next().unwrap_or_default())
}

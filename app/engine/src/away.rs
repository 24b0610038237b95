//! What happened since a person last caught up, by crew.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use crewdeck_model::board::{Attention, Shelf};
use crewdeck_model::cost::Sum;
use crewdeck_model::id::{PrId, ThreadId};
use crewdeck_model::pr::{PrState, PullRequest, Turn};
use crewdeck_model::reclaim::Action;
use crewdeck_model::thread::Thread;
use crewdeck_model::watch::Signal;
use crewdeck_model::{Time, TimeDelta};

use crate::steps::spending;
use crate::store::tables::{people, prs, threads};
use crate::store::{CHUNK, Db, Json};
use crate::{Caller, Engine, Result, boxed};

const LONGEST: TimeDelta = TimeDelta::days(14);
/// Of each kind of event, the newest this many are looked at.
const MOST_EVENTS: usize = CHUNK;

pub struct Away {
    pub since: Time,
    /// Those in which something needs the caller come first, and then their own. It is empty if nothing has happened.
    pub crews: Vec<CrewNews>,
}

#[derive(Default)]
pub struct CrewNews {
    /// The lead's id and title. Threads with no lead and no workers are one crew, without one.
    pub lead: Option<(ThreadId, String)>,
    /// The caller's own threads that need a person now.
    pub needs_you: Vec<Thread>,
    pub merged: Vec<PullRequest>,
    /// These broke, and are now merged or ready for a person.
    pub fixed: Vec<PullRequest>,
    pub spawned: Vec<Thread>,
    pub reclaimed: Vec<Thread>,
    /// It has the threads whose evidence the caller may see.
    pub cost: Sum,
    /// Other threads of it have spent something too.
    pub has_withheld_cost: bool,
    is_own: bool,
}

enum Event {
    Merged(PullRequest),
    Fixed(PullRequest),
    Spawned,
    Reclaimed,
    Spent(Sum),
    /// It may need its owner.
    Touched,
}

impl Engine {
    #[boxed]
    pub async fn since_away(&self, caller: &Caller) -> Result<Away> {
        let mut db = self.read().await?;
        let (caught_up,): (Time,) = db
            .one(sql!("SELECT COALESCE(caught_up_at, created_at) FROM people WHERE id = ?", caller.id))
            .await?;
        let since = caught_up.max(self.now() - LONGEST);
        let mut events = events_of_prs(&mut db, since).await?;
        events.extend(events_of_threads(&mut db, since).await?);
        if events.is_empty() {
            return Ok(Away { since, crews: Vec::new() });
        }
        let unsettled = sql!(
            "SELECT t.id FROM board_rows b JOIN threads t ON t.id = b.thread_id \
             WHERE b.shelf = 'active' AND b.attention_for IS NOT NULL AND t.owner_id = ? LIMIT ?",
            caller.id,
            MOST_EVENTS
        );
        events.extend(
            db.column::<ThreadId, Vec<_>>(unsettled).await?.into_iter().map(|id| (id, Event::Touched)),
        );

        let ids: Vec<_> =
            events.iter().map(|(id, _)| id.clone()).collect::<BTreeSet<_>>().into_iter().collect();
        let mut all = HashMap::new();
        let mut leads = BTreeSet::new();
        for ids in ids.chunks(CHUNK) {
            let loaded = threads::load(&mut db, ids).await?.into_iter().filter(|thread| !thread.trashed);
            all.extend(loaded.map(|thread| (thread.id.clone(), thread.seen_by(&caller.id))));
            leads.extend(
                db.column::<ThreadId, Vec<_>>(sql!(
                    "SELECT DISTINCT lead_id FROM threads WHERE lead_id IN (?)",
                    ids
                ))
                .await?,
            );
        }

        let mut crews = BTreeMap::<Option<ThreadId>, CrewNews>::new();
        for (id, event) in events {
            let Some(thread) = all.get(&id) else { continue };
            let lead = match &thread.lead {
                Some(lead) => Some((lead.id.clone(), lead.title.clone())),
                None => leads.contains(&id).then(|| (id.clone(), thread.title.clone())),
            };
            let crew = crews
                .entry(lead.as_ref().map(|(id, _)| id.clone()))
                .or_insert_with(|| CrewNews { lead, ..Default::default() });
            crew.add(thread, event, caller, self.now());
        }
        let mut crews: Vec<_> = crews.into_values().filter(CrewNews::has_any).collect();
        crews.sort_by_key(|crew| (crew.needs_you.is_empty(), !crew.is_own, crew.lead.is_none()));
        Ok(Away { since, crews })
    }

    /// `until` is when the page was drawn, so that what happened since is still told.
    #[boxed]
    pub async fn catch_up(&self, caller: &Caller, until: Time) -> Result<()> {
        let mut tx = self.write().await?;
        let until = until.min(tx.now);
        people::set_caught_up(&mut tx, &caller.id, until).await?;
        tx.commit().await
    }
}

impl CrewNews {
    fn add(&mut self, thread: &Thread, event: Event, caller: &Caller, now: Time) {
        let is_own = thread.owner_id == caller.id;
        self.is_own |= is_own;
        if is_own && needs_a_person(thread, now) && self.needs_you.iter().all(|known| known.id != thread.id) {
            self.needs_you.push(thread.clone());
        }
        match event {
            Event::Merged(pr) => self.merged.push(pr),
            Event::Fixed(pr) => self.fixed.push(pr),
            Event::Spawned => self.spawned.push(thread.clone()),
            Event::Reclaimed => self.reclaimed.push(thread.clone()),
            Event::Spent(sum) if thread.shows_evidence_to(&caller.id) => self.cost += &sum,
            Event::Spent(_) => self.has_withheld_cost = true,
            Event::Touched => {}
        }
    }

    fn has_any(&self) -> bool {
        let threads = self.needs_you.len() + self.spawned.len() + self.reclaimed.len();
        threads + self.merged.len() + self.fixed.len() > 0 || !self.cost.is_empty()
    }
}

/// What was fixed stays fixed while GitHub is down. A merge fixes nothing by itself.
fn is_fixed(pr: &PullRequest) -> bool {
    match pr.last_known() {
        Some(status) if status.state == PrState::Merged => status.checks.failing.is_empty(),
        Some(status) if status.is_open() => {
            pr.last_verdict().is_some_and(|verdict| matches!(verdict.turn(), Turn::Reviewer | Turn::Merger))
        }
        _ => false,
    }
}

fn was_last_seen_broken(pr: &PullRequest) -> bool {
    pr.is_unfinished() && pr.last_verdict().is_some_and(|verdict| verdict.turn() == Turn::Agent)
}

/// A broken PR that an agent is at work on needs nobody yet.
fn needs_a_person(thread: &Thread, now: Time) -> bool {
    let needs_one = match Attention::of(thread) {
        Some(Attention::Thread) => true,
        Some(Attention::Pr(_)) => !thread.is_running(now),
        None => thread.pr.as_ref().is_some_and(|pr| pr.current().is_none() && was_last_seen_broken(pr)),
    };
    needs_one && Shelf::of(thread, now) == Shelf::Active
}

async fn events_of_prs(db: &mut Db<'_>, since: Time) -> Result<Vec<(ThreadId, Event)>> {
    // A merged PR is not read again, so it was last read when its merge was seen.
    let merged = sql!(
        "SELECT p.id, (SELECT tp.thread_id FROM thread_prs tp JOIN threads t ON t.id = tp.thread_id WHERE tp.pr_id = p.id \
         AND tp.detached = 0 ORDER BY t.trashed, t.lead_id IS NULL, t.seq LIMIT 1) \
         FROM prs p WHERE p.state = 'merged' AND p.checked_at > ? ORDER BY p.checked_at DESC LIMIT ?",
        since,
        MOST_EVENTS
    );
    let mut merged: HashMap<PrId, Option<ThreadId>> = db.all(merged).await?.into_iter().collect();
    let told = sql!(
        "SELECT about_id, pr_id, signals FROM (SELECT * FROM notices ORDER BY seq DESC LIMIT ?) n WHERE created_at > ?",
        10 * MOST_EVENTS,
        since
    );
    let mut events = Vec::new();
    let mut broke = HashMap::new();
    for (about, pr, Json(signals)) in db.all::<(ThreadId, Option<PrId>, Json<Vec<Signal>>)>(told).await? {
        let shows_a_break =
            |signal: &Signal| signal.wakes() || matches!(signal, Signal::ChecksRecovered { .. });
        if let Some(pr) = pr.filter(|_| signals.iter().any(shows_a_break)) {
            broke.insert(pr, about.clone());
        }
        events.push((about, Event::Touched));
    }
    let ids: Vec<_> =
        merged.keys().chain(broke.keys()).cloned().collect::<BTreeSet<_>>().into_iter().collect();
    let mut all = Vec::new();
    for ids in ids.chunks(CHUNK) {
        all.extend(prs::load(db, ids).await?);
    }
    all.sort_by_key(|pr| pr.reference.number);
    for pr in all {
        if let Some(thread) = broke.remove(&pr.id).filter(|_| is_fixed(&pr)) {
            events.push((thread, Event::Fixed(pr.clone())));
        }
        // GitHub's times are in whole seconds.
        let is_new = pr
            .last_known()
            .and_then(|status| status.finished_at)
            .is_some_and(|at| at.timestamp() >= since.timestamp());
        if let Some(thread) = merged.remove(&pr.id).flatten().filter(|_| is_new) {
            events.push((thread, Event::Merged(pr)));
        }
    }
    Ok(events)
}

async fn events_of_threads(db: &mut Db<'_>, since: Time) -> Result<Vec<(ThreadId, Event)>> {
    let spawned = sql!(
        "SELECT id FROM threads WHERE was_spawned = 1 AND created_at > ? ORDER BY seq DESC LIMIT ?",
        since,
        MOST_EVENTS
    );
    let reclaimed = sql!(
        "SELECT DISTINCT w.thread_id FROM deeds d JOIN worktrees w ON w.id = d.worktree_id \
         WHERE d.action = ? AND d.done = 1 AND d.created_at > ? AND w.state = 'reclaimed' AND w.thread_id IS NOT NULL LIMIT ?",
        Action::Reclaim,
        since,
        MOST_EVENTS
    );
    let mut events = Vec::new();
    events.extend(
        db.column::<ThreadId, Vec<_>>(spawned).await?.into_iter().rev().map(|id| (id, Event::Spawned)),
    );
    events
        .extend(db.column::<ThreadId, Vec<_>>(reclaimed).await?.into_iter().map(|id| (id, Event::Reclaimed)));
    let spent = spending::by_thread(db, sql!("s.spent_at > ?", since)).await?;
    events.extend(spent.into_iter().map(|(spent, sum)| (spent.thread_id, Event::Spent(sum))));
    Ok(events)
}

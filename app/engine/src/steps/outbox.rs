//! From an observation to notices, inside the transaction that stores the observation. What was told
//! and the notice that tells it commit together or not at all: that is why each is told exactly once.

use std::collections::HashMap;

use crewdeck_model::Time;
use crewdeck_model::id::{NoticeId, PrId, ThreadId};
use crewdeck_model::pr::{PrRef, PrState, PullRequest};
use crewdeck_model::thread::Thread;
use crewdeck_model::watch::{self, NoticeState, Observed, Routing, Signal, Told};
use crewdeck_model::worktree::WorktreeState;

use crate::store::tables::notices::NewNotice;
use crate::store::tables::threads;
use crate::store::{Json, Tx, tables};
use crate::{Result, boxed, steps};

/// How many threads are read for a new request for changes, before the PR's details have said how many there are.
const THREADS_OF_A_REQUEST: usize = 40;

pub struct Observation<'a> {
    pub reference: &'a PrRef,
    pub observed: Observed<'a>,
    /// The PR as it was stored before this reading.
    pub earlier: &'a PullRequest,
    /// The attempt before this one failed.
    pub follows_failure: bool,
}

row_struct! {
    struct Watch {
        thread: ThreadId,
        pr_id: PrId,
        addressee: ThreadId,
        told: Option<Json<Told>>,
        told_at: Option<Time>,
        expects_news_since: Option<Time>,
    }
}

/// Advances every watch on these PRs, and marks the notices that no longer hold.
#[boxed]
pub async fn observe(tx: &mut Tx<'_>, observations: &HashMap<PrId, Observation<'_>>) -> Result<()> {
    let prs: Vec<_> = observations.keys().cloned().collect();
    type Standing = (NoticeId, PrId, NoticeState, bool, Json<Vec<Signal>>);
    let standing: Vec<Standing> = tx
        .all(sql!(
            "SELECT id, pr_id, state, is_dealt_with, signals FROM notices WHERE pr_id IN (?) \
             AND (state = 'pending' OR state = 'delivered' AND wakes = 1 AND is_dealt_with = 0)",
            prs
        ))
        .await?;
    for (notice, pr, state, is_dealt_with, Json(signals)) in standing {
        let Some(Observation { observed, .. }) = observations.get(&pr) else { continue };
        if state == NoticeState::Pending && !signals.iter().any(|signal| signal.holds(*observed)) {
            tables::notices::mark_stale(tx, &notice).await?;
        } else if !is_dealt_with && signals.iter().all(|signal| signal.is_dealt_with(*observed)) {
            tables::notices::mark_dealt_with(tx, &notice).await?;
        }
    }

    // A notice names the first of a recipient's threads: a worker if it can, and one that can do the work.
    let watches: Vec<Watch> = tx
        .all(sql!(
            "SELECT t.id AS thread, tp.pr_id, COALESCE(t.lead_id, t.id) AS addressee, tp.told, tp.told_at, \
                 t.expects_news_since \
             FROM thread_prs tp JOIN threads t ON t.id = tp.thread_id \
             WHERE tp.pr_id IN (?) AND tp.covered = 1 AND t.watched = 1 AND t.trashed = 0 \
             ORDER BY t.lead_id IS NULL, t.archived, t.worktree_id IS NULL, t.seq",
            prs
        ))
        .await?;
    let mut by_recipient: Vec<Vec<&Watch>> = Vec::new();
    for watch in &watches {
        match by_recipient
            .iter_mut()
            .find(|twins| (&twins[0].pr_id, &twins[0].addressee) == (&watch.pr_id, &watch.addressee))
        {
            Some(twins) => twins.push(watch),
            None => by_recipient.push(vec![watch]),
        }
    }
    let mut in_chat = Vec::new();
    for twins in by_recipient {
        if let Some(observation) = observations.get(&twins[0].pr_id) {
            advance(tx, &twins, observation, &mut in_chat).await?;
        }
    }
    Ok(())
}

/// Threads that tell one recipient of one PR act as one watch. `in_chat` holds the news that the chat,
/// which is one recipient too, has been given.
async fn advance(
    tx: &mut Tx<'_>,
    twins: &[&Watch],
    observation: &Observation<'_>,
    in_chat: &mut Vec<(PrId, Vec<Signal>)>,
) -> Result<()> {
    let latest = twins
        .iter()
        .filter(|watch| watch.told.is_some())
        .min_by_key(|watch| std::cmp::Reverse(watch.told_at));
    let mut told = latest.and_then(|watch| watch.told.clone()).map(|json| json.0);
    // A first look is silent about an end, unless someone was waiting for it.
    let finished_at = observation.observed.status.finished_at;
    let was_awaited =
        |watch: &&Watch| watch.expects_news_since.is_some_and(|since| finished_at > Some(since));
    let was_missed = observation.follows_failure && observation.earlier.state() == Some(PrState::Open);
    if was_missed || observation.earlier.is_unfinished() && twins.iter().any(was_awaited) {
        told.get_or_insert_default();
    }
    let (signals, told) = watch::advance(told.as_ref(), observation.observed);
    let told = Some(Json(told));
    for watch in twins.iter().filter(|watch| watch.told != told || watch.told_at.is_none()) {
        tables::thread_prs::set_told(tx, &watch.thread, &watch.pr_id, &told).await?;
    }
    if signals.is_empty() || rides_with_request(tx, twins[0], &signals).await? {
        return Ok(());
    }
    let news = (twins[0].pr_id.clone(), signals);
    let Some(notice) = tell(tx, &twins[0].thread, &news.0, observation, &news.1).await? else {
        return Ok(());
    };
    let threads: Vec<_> = twins.iter().map(|watch| watch.thread.clone()).collect();
    tables::threads::set_told(tx, &threads, &watch::summary(&news.1)).await?;
    if news.1.iter().any(Signal::alerts) && !in_chat.contains(&news) {
        tables::chat::enqueue(tx, notice).await?;
        in_chat.push(news);
    }
    Ok(())
}

/// A review that requests changes is seen before its comments are read. They become the causes of its notice,
/// and are no news of their own, unless that notice has stopped waiting for them.
async fn rides_with_request(tx: &mut Tx<'_>, watch: &Watch, signals: &[Signal]) -> Result<bool> {
    if !matches!(signals, [Signal::Commented { .. }]) {
        return Ok(false);
    }
    let now = tx.now;
    let waiting: Vec<Json<Vec<Signal>>> = tx
        .column(sql!(
            "SELECT signals FROM notices WHERE pr_id = ? AND about_id = ? AND state = 'pending' AND digest_id IS NULL \
             AND head = (SELECT head FROM prs WHERE id = notices.pr_id) AND waits_until > ?",
            watch.pr_id,
            watch.thread, now
        ))
        .await?;
    Ok(waiting
        .iter()
        .flat_map(|signals| &signals.0)
        .any(|signal| matches!(signal, Signal::ChangesRequested { .. })))
}

/// Returns the notice's seq, or `None` when the thread's lead is gone.
async fn tell(
    tx: &mut Tx<'_>,
    about: &ThreadId,
    pr: &PrId,
    observation: &Observation<'_>,
    signals: &[Signal],
) -> Result<Option<i64>> {
    let thread = threads::get(tx, about).await?;
    let Some(recipient) = thread.recipient() else { return Ok(None) };
    let is_bad = signals.iter().any(Signal::wakes);
    let routes = if is_bad && goes_straight_to(tx, &thread).await? {
        vec![(recipient, Routing::Copy), (about, Routing::Direct)]
    } else {
        vec![(recipient, Routing::Usual)]
    };
    if signals.iter().any(|signal| matches!(signal, Signal::ChangesRequested { .. })) {
        tables::discussions::ask_for(tx, pr, THREADS_OF_A_REQUEST).await?;
    }
    let reference = observation.reference;
    let mut seq = None;
    for (to, routing) in routes {
        let text = &watch::line(about, &thread.title, reference, signals, routing);
        let head = (is_bad && routing != Routing::Copy).then_some(observation.observed.status.head.as_str());
        seq = Some(NewNotice { to, about, routing, pr, reference, head, signals, text }.insert(tx).await?);
        steps::history::add_activity(tx, to, text).await?;
    }
    steps::causes::attach(tx, pr).await?;
    Ok(seq)
}

/// Says whether the worker's lead has asked for that, and the worker can be woken at the same owner's cost.
/// Otherwise the news would wait for a turn that never comes, so the lead gets it as usual.
async fn goes_straight_to(tx: &mut Tx<'_>, worker: &Thread) -> Result<bool> {
    let Some(lead) = worker.lead.as_ref().filter(|lead| lead.owner_id == worker.owner_id) else {
        return Ok(false);
    };
    let is_wanted = sql!(
        "SELECT 1 FROM threads l JOIN people p ON p.id = l.owner_id WHERE l.id = ? AND l.tells_workers = 1 \
         AND p.waking_from IS NOT NULL AND EXISTS (SELECT 1 FROM agent_sessions WHERE thread_id = ? AND parent_id IS NULL)",
        lead.id,
        worker.id
    );
    let has_worktree =
        worker.worktree.as_ref().is_some_and(|worktree| worktree.state == WorktreeState::Present);
    let can_run = worker.obstacle_to_runs().is_none();
    Ok(has_worktree && can_run && !worker.archived && tx.exists(is_wanted).await?)
}

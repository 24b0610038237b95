//! From an observation to notices, inside the transaction that stores the observation. What was told
//! and the notice that tells it commit together or not at all: that is why each is told exactly once.

use std::collections::HashMap;

use crewdeck_model::Time;
use crewdeck_model::id::{NoticeId, PrId, ThreadId};
use crewdeck_model::pr::{PrRef, PrState, PullRequest};
use crewdeck_model::watch::{self, Observed, Signal, Told};

use crate::store::tables::threads;
use crate::store::{Json, Tx, tables};
use crate::{Result, steps};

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

/// Advances every watch on these PRs, and marks the pending notices that they prove wrong.
pub async fn observe(tx: &mut Tx<'_>, observations: &HashMap<PrId, Observation<'_>>) -> Result<()> {
    let prs: Vec<_> = observations.keys().cloned().collect();
    let pending: Vec<(NoticeId, PrId, Json<Vec<Signal>>)> = tx
        .all(sql!("SELECT id, pr_id, signals FROM notices WHERE state = 'pending' AND pr_id IN (?)", prs))
        .await?;
    for (notice, pr, Json(signals)) in pending {
        if observations.get(&pr).is_some_and(|seen| !signals.iter().any(|signal| signal.holds(seen.observed)))
        {
            tables::notices::mark_stale(tx, &notice).await?;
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
    if signals.is_empty() {
        return Ok(());
    }
    let news = (twins[0].pr_id.clone(), signals);
    let Some(notice) = tell(tx, &twins[0].thread, &news.0, observation.reference, news.1.clone()).await?
    else {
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

/// Returns the notice's seq, or `None` when the thread's lead is gone.
async fn tell(
    tx: &mut Tx<'_>,
    about: &ThreadId,
    pr: &PrId,
    reference: &PrRef,
    signals: Vec<Signal>,
) -> Result<Option<i64>> {
    let thread = threads::get(tx, about).await?;
    let Some(recipient) = thread.recipient() else { return Ok(None) };
    let text = watch::line(about, &thread.title, reference, &signals);
    let seq = tables::notices::insert(tx, recipient, about, pr, reference, signals, &text).await?;
    steps::history::add_activity(tx, recipient, &text).await?;
    Ok(Some(seq))
}

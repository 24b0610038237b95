//! Holding each wake of an agent against its owner's caps.

use crewdeck_model::cost::budget::Stop;
use crewdeck_model::id::{NoticeId, PersonId, ThreadId};
use crewdeck_model::thread::Thread;
use crewdeck_model::watch::waking::{Admission, Spent, Switch, Waking};
use crewdeck_model::{Time, TimeDelta};

use super::news::{self, News};
use crate::store::{Db, Json, Tx, tables};
use crate::{Result, steps};

/// Returns a person's settings for waking, and the `seq` after which notices wake.
pub async fn terms(db: &mut Db<'_>, person: &PersonId) -> Result<(Waking, Option<i64>)> {
    let (terms, from): (Option<Json<Waking>>, _) =
        db.one(sql!("SELECT waking, waking_from FROM people WHERE id = ?", person)).await?;
    Ok((terms.map(|json| json.0).unwrap_or_default(), from))
}

pub async fn used(db: &mut Db<'_>, person: &PersonId, now: Time) -> Result<u32> {
    let count = sql!(
        "SELECT COUNT(DISTINCT sending_id) FROM wakes WHERE person_id = ? AND created_at > ?",
        person,
        now - TimeDelta::days(1)
    );
    Ok(db.value(count).await?.unwrap_or_default())
}

/// The notices, by index, for which the thread may be woken now. Those that a cap stops are held back.
pub async fn allowed(tx: &mut Tx<'_>, thread: &Thread, notices: &[News]) -> Result<Vec<usize>> {
    if thread.archived || thread.trashed || notices.iter().all(|news| !news.wakes) {
        return Ok(Vec::new());
    }
    let (terms, from) = terms(tx, &thread.owner_id).await?;
    let (allows_runs,): (bool,) =
        tx.one(sql!("SELECT allows_runs FROM hosts WHERE id = ?", thread.host_id)).await?;
    let mut allowed = Vec::new();
    for (index, news) in
        notices.iter().enumerate().filter(|(_, news)| news.wakes && from.is_some_and(|from| news.seq > from))
    {
        let notice = std::slice::from_ref(&news.id);
        match terms.admit(spent(tx, thread, news.counts_for(), news.pr.is_none()).await?, tx.now) {
            Admission::Wake if !allows_runs => {
                hold_back(tx, notice, "its host was started without --allow-runs").await?
            }
            Admission::Wake => match budgets_stop(tx, thread, news).await? {
                Some(stop) => hold_back(tx, notice, stop.reason()).await?,
                None => allowed.push(index),
            },
            Admission::Hold(reason) => hold_back(tx, notice, &reason).await?,
            Admission::Wait => {}
        }
    }
    Ok(allowed)
}

/// A lead that is woken for a PR whose budget is spent could send its worker nothing.
async fn budgets_stop(tx: &mut Tx<'_>, thread: &Thread, news: &News) -> Result<Option<Stop>> {
    let own = steps::budget::stop(tx, thread).await?;
    if own.is_some() || news.pr.is_none() || news.about == thread.id {
        return Ok(own);
    }
    let worker = tables::threads::get(tx, &news.about).await?;
    Ok(steps::budget::stop(tx, &worker).await?.filter(|stop| *stop == Stop::Pr))
}

/// A worker that writes to its lead wakes it, and counts against the cap as a PR does.
pub async fn may_wake_for_message(tx: &mut Tx<'_>, lead: &Thread, worker: &ThreadId) -> Result<bool> {
    let (terms, _) = terms(tx, &lead.owner_id).await?;
    let is_admitted = terms.admit(spent(tx, lead, worker.as_str(), true).await?, tx.now) == Admission::Wake;
    Ok(is_admitted && steps::budget::stop(tx, lead).await?.is_none())
}

async fn spent(tx: &mut Tx<'_>, thread: &Thread, cause: &str, is_about_a_worker: bool) -> Result<Spent> {
    let now = tx.now;
    let owner = &thread.owner_id;
    let (on_its_pr, last_at) = tx.one(sql!(
        "SELECT COUNT(CASE WHEN cause_id = ? THEN 1 END), MAX(CASE WHEN thread_id = ? THEN created_at END) \
         FROM wakes WHERE person_id = ?",
        cause, thread.id, owner
    )).await?;
    Ok(Spent { on_its_pr, is_about_a_worker, in_a_day: used(tx, owner, now).await?, last_at })
}

pub async fn is_paused(db: &mut Db<'_>, person: &PersonId) -> Result<bool> {
    Ok(terms(db, person).await?.0.state == Switch::Paused)
}

/// Tells the people, once, that this bad news woke nobody. It still goes with the next turn.
pub async fn hold_back(tx: &mut Tx<'_>, notices: &[NoticeId], reason: &str) -> Result<()> {
    let held = tables::notices::hold_back(tx, notices, reason).await?;
    for (seq, thread, about, pr) in held {
        let subject = news::subject(&about, pr);
        tables::chat::enqueue(tx, seq).await?;
        steps::history::add_activity(
            tx,
            &thread,
            &format!(
                "[wake] The agent was not woken for {subject}: {reason}. It is told with its next turn."
            ),
        )
        .await?;
    }
    Ok(())
}

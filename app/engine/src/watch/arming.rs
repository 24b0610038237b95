//! Switching watches, by hand and by rule.

use std::collections::BTreeSet;

use crewdeck_model::id::{PrId, ThreadId};
use crewdeck_model::limits::SELECTION;
use crewdeck_model::person::Need;
use crewdeck_model::thread::Thread;
use crewdeck_model::watch::Told;

use crate::audit::{self, Topic};
use crate::board::project;
use crate::store::{Json, Tx};
use crate::threads::get_untrashed;
use crate::{Caller, Engine, Error, Result, prs};

impl Engine {
    /// Any member may flip any watch: it only tells, and never deletes.
    pub async fn set_watches(&self, caller: &Caller, threads: &[ThreadId], watched: bool) -> Result<()> {
        caller.require(Need::Member, "switch a watch")?;
        let threads = Vec::from_iter(BTreeSet::from_iter(threads.iter().cloned()));
        if !(1..=SELECTION).contains(&threads.len()) {
            return Err(Error::Invalid(format!(
                "{} threads are selected. Select from 1 to {SELECTION}.",
                threads.len()
            )));
        }
        let mut tx = self.write().await?;
        for id in &threads {
            let thread = get_untrashed(&mut tx, id).await?;
            switch(&mut tx, caller, &thread, watched).await?;
        }
        project(&mut tx, threads).await?;
        tx.commit().await
    }

    /// Switches the watch of every worker of this lead.
    pub async fn set_crew_watches(&self, caller: &Caller, lead: &ThreadId, watched: bool) -> Result<()> {
        caller.require(Need::Member, "switch a watch")?;
        let mut tx = self.write().await?;
        get_untrashed(&mut tx, lead).await?;
        let workers: Vec<ThreadId> =
            tx.column(sql!("SELECT id FROM threads WHERE lead_id = ? AND trashed = 0", lead)).await?;
        for id in &workers {
            let worker = get_untrashed(&mut tx, id).await?;
            switch(&mut tx, caller, &worker, watched).await?;
        }
        project(&mut tx, workers).await?;
        tx.commit().await
    }
}

/// Switching on a watch that is on changes nothing, so nothing is told twice.
pub async fn switch(tx: &mut Tx<'_>, by: &Caller, thread: &Thread, watched: bool) -> Result<()> {
    let id = &thread.id;
    tx.run(sql!("UPDATE threads SET watch_declined = ? WHERE id = ?", !watched, id)).await?;
    if tx
        .run(sql!("UPDATE threads SET watched = ? WHERE id = ? AND watched <> ?", watched, id, watched))
        .await?
        > 0
    {
        look_afresh(tx, id).await?;
        expect_news(tx, id).await?;
        let words =
            format!("switched {} the watch of {}", if watched { "on" } else { "off" }, audit::named(thread));
        audit::record(tx, Some(&by.id), Topic::Watch, words).await?;
    }
    Ok(())
}

/// A thread with a lead and a PR is watched, unless someone switched that off.
pub async fn arm_worker(tx: &mut Tx<'_>, id: &ThreadId) -> Result<()> {
    tx.run(sql!("UPDATE threads SET watched = 1 WHERE id = ? AND watch_declined = 0 AND lead_id IS NOT NULL AND pr_id IS NOT NULL", id)).await.map(drop)
}

pub async fn arm_for_new_pr(tx: &mut Tx<'_>, id: &ThreadId) -> Result<()> {
    tx.run(sql!("UPDATE threads SET watched = 1 WHERE id = ? AND watch_declined = 0 AND owner_id IN (SELECT id FROM people WHERE watch_new_prs = 1)", id)).await?;
    tx.run(sql!(
        "UPDATE threads SET expects_news_since = COALESCE(expects_news_since, ?) WHERE id = ?",
        tx.now,
        id
    ))
    .await?;
    arm_worker(tx, id).await
}

/// A PR that finishes from now on is news, whether or not a poll sees it open first.
pub async fn expect_news(tx: &mut Tx<'_>, id: &ThreadId) -> Result<()> {
    tx.run(sql!("UPDATE threads SET expects_news_since = ? WHERE id = ?", tx.now, id)).await.map(drop)
}

/// The new recipient has been told nothing, and is owed the end of each PR that was last known to be open.
pub async fn change_recipient(tx: &mut Tx<'_>, id: &ThreadId) -> Result<()> {
    look_afresh(tx, id).await?;
    tx.run(sql!(
        "UPDATE threads SET expects_news_since = COALESCE(expects_news_since, ?) WHERE id = ?",
        tx.now,
        id
    ))
    .await?;
    tx.run(sql!(
        "UPDATE thread_prs SET told = ? WHERE thread_id = ? AND covered = 1 AND (SELECT state FROM prs WHERE id = pr_id) = 'open'",
        Json(Told::default()), id
    )).await.map(drop)
}

/// Forgets what was told, and has the first look taken soon.
async fn look_afresh(tx: &mut Tx<'_>, id: &ThreadId) -> Result<()> {
    tx.run(sql!("UPDATE threads SET told_summary = NULL, told_at = NULL WHERE id = ?", id)).await?;
    let covered: Vec<PrId> = tx
        .column(sql!(
            "UPDATE thread_prs SET told = NULL, told_at = NULL WHERE thread_id = ? AND covered = 1 RETURNING pr_id",
            id
        ))
        .await?;
    prs::make_due(tx, &covered).await
}

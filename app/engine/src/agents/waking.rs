//! Each person's terms for waking their agents, and what has been spent under them.

use crewdeck_model::id::{NoticeId, PersonId, RunId, ThreadId};
use crewdeck_model::person::Need;
use crewdeck_model::text::number;
use crewdeck_model::thread::Thread;
use crewdeck_model::watch::waking::{Spent, Switch, Verdict, Waking};
use crewdeck_model::{Time, TimeDelta};

use super::digest::News;
use crate::audit::{self, Topic};
use crate::store::{Db, Json, Tx};
use crate::{Caller, Engine, Error, Result, history, threads};

const LONGEST_COOLDOWN: u32 = 86_400;
const LARGEST_CAP: u32 = 10_000;
const WAKES_SHOWN: usize = 10;

/// A field that is `None` stays as it is.
#[derive(Debug, Default)]
pub struct WakingChange {
    pub state: Option<Switch>,
    pub cooldown_seconds: Option<u32>,
    pub per_pr: Option<u32>,
    pub per_day: Option<u32>,
}

pub struct WakingStatus {
    pub terms: Waking,
    /// In the last 24 hours.
    pub used: u32,
    /// Newest first.
    pub latest: Vec<Wake>,
}

row_struct! {
    pub struct Wake {
        pub thread_id: ThreadId,
        pub title: String,
        /// Its PR's; `None` for a worker's message.
 pub number: Option<u32>,
        pub created_at: Time,
    }
}

impl Engine {
    pub async fn waking(&self, caller: &Caller) -> Result<WakingStatus> {
        let mut db = self.read().await?;
        let mut latest: Vec<Wake> = db.all(sql!(
            "SELECT t.title, w.thread_id, p.number, w.created_at FROM wakes w JOIN threads t ON t.id = w.thread_id \
             LEFT JOIN prs p ON p.id = w.cause_id WHERE w.person_id = ? ORDER BY w.created_at DESC LIMIT ?",
            caller.id, WAKES_SHOWN
        )).await?;
        let titles = latest.iter_mut().map(|wake| (&wake.thread_id, &mut wake.title)).collect();
        threads::title_as_seen_by(&mut db, &caller.id, titles).await?;
        Ok(WakingStatus {
            terms: terms(&mut db, &caller.id).await?.0,
            used: used(&mut db, &caller.id, self.now()).await?,
            latest,
        })
    }

    /// Turning it on wakes nobody for what came before.
    pub async fn change_waking(&self, caller: &Caller, change: WakingChange) -> Result<()> {
        caller.require(Need::Member, "have agents woken")?;
        let mut tx = self.write().await?;
        let (old, from) = terms(&mut tx, &caller.id).await?;
        let new = Waking {
            state: change.state.unwrap_or(old.state),
            cooldown_seconds: change.cooldown_seconds.unwrap_or(old.cooldown_seconds),
            per_pr: change.per_pr.unwrap_or(old.per_pr),
            per_day: change.per_day.unwrap_or(old.per_day),
        };
        if new.cooldown_seconds > LONGEST_COOLDOWN
            || [new.per_pr, new.per_day].iter().any(|cap| !(1..=LARGEST_CAP).contains(cap))
        {
            return Err(Error::Invalid(format!(
                "The cool-down can be up to {} seconds, and each cap from 1 to {}. Nothing was changed.",
                number(LONGEST_COOLDOWN.into()),
                number(LARGEST_CAP.into())
            )));
        }
        if new == old {
            return Ok(());
        }
        let from = (new.state != Switch::Off).then(|| from.unwrap_or_else(|| tx.next_seq()));
        tx.run(sql!(
            "UPDATE people SET waking = ?, waking_from = ? WHERE id = ?",
            Json(new),
            from,
            caller.id
        ))
        .await?;
        let words = format!(
            "set waking to {}, with {} s between wakes, {} a PR and {} a day",
            new.state, new.cooldown_seconds, new.per_pr, new.per_day
        );
        audit::record(&mut tx, Some(&caller.id), Topic::Settings, words).await?;
        for host in
            tx.column::<String, Vec<_>>(sql!("SELECT id FROM hosts WHERE owner_id = ?", caller.id)).await?
        {
            tx.stir(host);
        }
        tx.commit().await
    }
}

/// With the `seq` after which notices wake.
async fn terms(db: &mut Db<'_>, person: &PersonId) -> Result<(Waking, Option<i64>)> {
    let (terms, from): (Option<Json<Waking>>, _) =
        db.one(sql!("SELECT waking, waking_from FROM people WHERE id = ?", person)).await?;
    Ok((terms.map(|json| json.0).unwrap_or_default(), from))
}

async fn used(db: &mut Db<'_>, person: &PersonId, now: Time) -> Result<u32> {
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
        match terms.verdict(spent(tx, thread, news.pr.as_str()).await?, tx.now) {
            Verdict::Wake if !allows_runs => {
                hold_back(tx, notice, "its host was started without --allow-runs").await?
            }
            Verdict::Wake => allowed.push(index),
            Verdict::Hold(reason) => hold_back(tx, notice, &reason).await?,
            Verdict::Wait => {}
        }
    }
    Ok(allowed)
}

/// A worker that writes to its lead wakes it, and counts against the cap as a PR does.
pub async fn wake_for_message(tx: &mut Tx<'_>, lead: &Thread, worker: &str, run: &RunId) -> Result<()> {
    let (terms, _) = terms(tx, &lead.owner_id).await?;
    let reason = match terms.verdict(spent(tx, lead, worker).await?, tx.now) {
        Verdict::Wake => return note_wake(tx, lead, run.as_str(), worker).await.map(drop),
        Verdict::Hold(reason) => reason,
        Verdict::Wait if terms.state == Switch::On => "it was woken a moment ago".into(),
        Verdict::Wait => "the user has not turned waking on".into(),
    };
    Err(Error::Conflict(format!(
        "Your lead cannot be woken now: {reason}. Say it in your answer, which your lead can read with thread_brief."
    )))
}

/// False when this sending has been counted for that cause already.
pub(super) async fn note_wake(tx: &mut Tx<'_>, thread: &Thread, sending: &str, cause: &str) -> Result<bool> {
    let wake = sql!(
        "INSERT INTO wakes (sending_id, cause_id, person_id, thread_id, created_at) VALUES (?, ?, ?, ?, ?) ON CONFLICT DO NOTHING",
        sending,
        cause,
        thread.owner_id,
        thread.id,
        tx.now
    );
    Ok(tx.run(wake).await? > 0)
}

async fn spent(tx: &mut Tx<'_>, thread: &Thread, cause: &str) -> Result<Spent> {
    let (now, owner) = (tx.now, &thread.owner_id);
    let (on_its_pr, last_at) = tx.one(sql!(
        "SELECT COUNT(CASE WHEN cause_id = ? THEN 1 END), MAX(CASE WHEN thread_id = ? THEN created_at END) FROM wakes WHERE person_id = ?",
        cause, thread.id, owner
    )).await?;
    Ok(Spent { on_its_pr, in_a_day: used(tx, owner, now).await?, last_at })
}

pub async fn is_paused(db: &mut Db<'_>, person: &PersonId) -> Result<bool> {
    Ok(terms(db, person).await?.0.state == Switch::Paused)
}

/// Tells the people, once, that this bad news woke nobody. It still goes with the next turn.
pub(super) async fn hold_back(tx: &mut Tx<'_>, notices: &[NoticeId], reason: &str) -> Result<()> {
    let held: Vec<(i64, ThreadId, u32)> = tx.all(sql!(
        "UPDATE notices SET held = ? WHERE id IN (?) AND wakes = 1 AND held IS NULL AND state = 'pending' \
            AND seq > (SELECT p.waking_from FROM threads t JOIN people p ON p.id = t.owner_id WHERE t.id = notices.to_id) RETURNING seq, to_id, pr_number",
        reason, notices
    )).await?;
    for (seq, thread, pr) in held {
        tx.run(sql!("INSERT INTO chat_outbox (notice_seq) SELECT ? FROM chat_webhook WHERE 1 = 1 ON CONFLICT DO NOTHING", seq)).await?;
        history::add_activity(
            tx,
            &thread,
            &format!("[wake] The agent was not woken for PR #{pr}: {reason}. It is told with its next turn."),
        )
        .await?;
        tx.announce();
    }
    Ok(())
}

//! Each person's terms for waking their agents, and what has been spent under them.

use crewdeck_model::Time;
use crewdeck_model::id::ThreadId;
use crewdeck_model::person::Need;
use crewdeck_model::text::number;
use crewdeck_model::watch::waking::{Switch, Waking};

use crate::steps::wakes::{terms, used};
use crate::store::tables;
use crate::store::tables::audit::Topic;
use crate::store::tables::{audit, threads};
use crate::{Caller, Engine, Error, Result, boxed};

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
    /// The number of wakes in the last 24 hours.
    pub used: u32,
    /// The latest wakes, newest first.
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
    #[boxed]
    pub async fn waking(&self, caller: &Caller) -> Result<WakingStatus> {
        let mut db = self.read().await?;
        let mut latest: Vec<Wake> = db
            .all(sql!(
                "SELECT t.title, w.thread_id, p.number, w.created_at FROM wakes w \
                 JOIN threads t ON t.id = w.thread_id LEFT JOIN prs p ON p.id = w.cause_id \
                 WHERE w.person_id = ? ORDER BY w.created_at DESC LIMIT ?",
                caller.id,
                WAKES_SHOWN
            ))
            .await?;
        let titles = latest.iter_mut().map(|wake| (&wake.thread_id, &mut wake.title)).collect();
        threads::title_as_seen_by(&mut db, &caller.id, titles).await?;
        Ok(WakingStatus {
            terms: terms(&mut db, &caller.id).await?.0,
            used: used(&mut db, &caller.id, self.now()).await?,
            latest,
        })
    }

    /// Turning it on wakes nobody for what came before.
    #[boxed]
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
        tables::people::set_waking(&mut tx, &caller.id, Some(new), from).await?;
        let words = format!(
            "set waking to {}, with {} s between wakes, {} a PR and {} a day",
            new.state, new.cooldown_seconds, new.per_pr, new.per_day
        );
        audit::record(&mut tx, Some(&caller.id), Topic::Settings, words).await?;
        tx.commit().await
    }
}

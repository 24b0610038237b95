//! Measuring Crewdeck's own use. Events stay in this database, and admins see only their sums.

use crewdeck_model::consent::Signals;
use crewdeck_model::limits::EVENTS_PER_DAY;
use crewdeck_model::person::Need;
use crewdeck_model::usage::{Event, KEPT_FOR};
use crewdeck_model::{Time, TimeDelta};

use crate::store::tables;
use crate::store::tables::people;
use crate::{Caller, Engine, Error, Result, boxed, days};

pub struct Usage {
    /// Page views on each day that is kept, by UTC, up to today.
    pub days: Vec<(Time, u64)>,
    pub people: u64,
    pub browsers: u64,
    /// The most used first.
    pub pages: Vec<Tally>,
    pub features: Vec<Tally>,
}

row_struct! {
    pub struct Tally {
        pub kind: String,
        pub name: String,
        pub count: u64,
        pub median_ms: Option<u64>,
        /// One load in twenty took longer.
        pub slow_ms: Option<u64>,
    }
}

impl Engine {
    /// The gate is asked inside the transaction, so that no event lands after a refusal.
    #[boxed]
    pub async fn record_usage(
        &self,
        caller: &Caller,
        signals: Signals,
        browser: &str,
        event: Event,
    ) -> Result<()> {
        let mut tx = self.write().await?;
        if !self.consent_decision(&people::get(&mut tx, &caller.id).await?, signals).measure {
            return Err(Error::Conflict(
                "Your use is not measured, so the event was not stored. /privacy says why.".into(),
            ));
        }
        let today = sql!(
            "SELECT COUNT(*) FROM usage_events WHERE person_id = ? AND created_at > ?",
            caller.id,
            tx.now - TimeDelta::days(1)
        );
        if tx.value(today).await? >= Some(EVENTS_PER_DAY) {
            return Err(Error::Conflict(format!(
                "The limit is {EVENTS_PER_DAY} events a day, so this one was not stored."
            )));
        }
        let (kind, name, milliseconds) = match event {
            Event::Page { name, milliseconds } => ("page", name.as_str(), milliseconds),
            Event::Feature { name } => ("feature", name.as_str(), None),
        };
        tables::usage_events::insert(&mut tx, &caller.id, browser, kind, name, milliseconds).await?;
        tx.commit().await
    }

    /// How many of the caller's events are stored.
    #[boxed]
    pub async fn own_usage(&self, caller: &Caller) -> Result<u64> {
        Ok(self
            .read()
            .await?
            .value(sql!("SELECT COUNT(*) FROM usage_events WHERE person_id = ?", caller.id))
            .await?
            .unwrap_or_default())
    }

    #[boxed]
    pub async fn usage(&self, caller: &Caller) -> Result<Usage> {
        caller.require(Need::Admin, "see how Crewdeck is used")?;
        let mut db = self.read().await?;
        let views: Vec<(i64, u64)> = db
            .all(sql!(
                "SELECT created_at / 86400000, COUNT(*) FROM usage_events WHERE kind = 'page' GROUP BY 1"
            ))
            .await?;
        let (people, browsers) = db
            .one(sql!("SELECT COUNT(DISTINCT person_id), COUNT(DISTINCT browser) FROM usage_events"))
            .await?;
        let tallies: Vec<Tally> = db
            .all(sql!(
                "SELECT kind, name, COUNT(*) AS count, \
                     MIN(CASE WHEN place * 2 >= timed THEN milliseconds END) AS median_ms, \
                     MIN(CASE WHEN place * 20 >= timed * 19 THEN milliseconds END) AS slow_ms \
                 FROM (SELECT kind, name, milliseconds, \
                     COUNT(milliseconds) OVER (PARTITION BY kind, name) AS timed, \
                     ROW_NUMBER() OVER (PARTITION BY kind, name ORDER BY milliseconds NULLS LAST) AS place \
                     FROM usage_events) e \
                 GROUP BY kind, name ORDER BY 3 DESC, name"
            ))
            .await?;
        let (pages, features) = tallies.into_iter().partition(|tally| tally.kind == "page");
        let day = |(day, start)| {
            let count = views.iter().find(|(on, _)| *on == day).map_or(0, |(_, count)| *count);
            (start, count)
        };
        Ok(Usage {
            days: days::last(KEPT_FOR.num_days(), self.now()).map(day).collect(),
            people,
            browsers,
            pages,
            features,
        })
    }
}

//! The queue's size by day.

use std::collections::HashSet;

use crewdeck_model::Time;
use crewdeck_model::id::PrId;
use crewdeck_model::pr::Reason;

use super::{Item, count, items};
use crate::store::{CHUNK, Db};
use crate::{Engine, Result, days};

const DAYS_SHOWN: i64 = 30;

fn by_turn(items: &[Item]) -> [u64; 4] {
    let mut counts = count(items).into_values();
    [(); 4].map(|()| counts.next().unwrap_or_default())
}

impl Engine {
    /// After a pass: counts the queue for today, and tries the merges that are new.
    pub(crate) async fn survey_queue(&self) -> Result<()> {
        let mut db = self.read().await?;
        let prs: Vec<PrId> = db
            .column(sql!("SELECT id FROM prs WHERE state IN ('open', 'unknown') ORDER BY repo_key, number"))
            .await?;
        let bases: HashSet<String> =
            db.column(sql!("SELECT DISTINCT base FROM prs WHERE state = 'open'")).await?;
        let bears_on_merging = |item: &Item| {
            item.verdict.reason == Reason::Ready
                || item.pr.last_known().is_some_and(|status| bases.contains(&status.branch))
        };
        // A piece at a time, so that a pass needs no more memory on a large board.
        let (mut counts, mut items) = ([0; 4], Vec::new());
        for prs in prs.chunks(CHUNK) {
            let some = items::load_some(self, &mut db, prs).await?;
            counts.iter_mut().zip(by_turn(&some)).for_each(|(count, more)| *count += more);
            items.extend(some.into_iter().filter(bears_on_merging));
        }
        items::sort(&mut items, self.now());
        let ([reviewer, merger, agent, waiting], today) = (counts, days::of(self.now()));
        let stored = db
            .optional(sql!("SELECT reviewer, merger, agent, waiting FROM review_days WHERE day = ?", today))
            .await?;
        drop(db);
        if stored != Some((reviewer, merger, agent, waiting)) {
            let mut tx = self.write().await?;
            tx.run(sql!("DELETE FROM review_days WHERE day >= ? OR day <= ?", today, today - DAYS_SHOWN))
                .await?;
            tx.run(sql!(
                "INSERT INTO review_days (day, reviewer, merger, agent, waiting) VALUES (?, ?, ?, ?, ?)",
                today,
                reviewer,
                merger,
                agent,
                waiting
            ))
            .await?;
            tx.announce();
            tx.commit().await?;
        }
        self.try_merges(&items).await
    }
}

pub async fn days(db: &mut Db<'_>, items: &[Item], now: Time) -> Result<Vec<(Time, Option<[u64; 4]>)>> {
    let today = days::of(now);
    let stored: Vec<(i64, u64, u64, u64, u64)> =
        db.all(sql!("SELECT day, reviewer, merger, agent, waiting FROM review_days")).await?;
    let day = |(day, start)| {
        let counted = stored.iter().find(|row| row.0 == day).map(|row| [row.1, row.2, row.3, row.4]);
        (start, if day == today { Some(by_turn(items)) } else { counted })
    };
    Ok(days::last(DAYS_SHOWN, now).map(day).collect())
}

//! Counting the review queue after a pass.

use std::collections::HashSet;

use crewdeck_model::id::PrId;
use crewdeck_model::pr::Reason;

use super::Poller;
use crate::steps::queue;
use crate::steps::queue::{DAYS_SHOWN, Item, by_turn};
use crate::store::{CHUNK, tables};
use crate::{Result, days};

impl Poller {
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
        let mut counts = [0; 4];
        let mut items = Vec::new();
        for prs in prs.chunks(CHUNK) {
            let some = queue::load_some(&mut db, prs).await?;
            counts.iter_mut().zip(by_turn(&some)).for_each(|(count, more)| *count += more);
            items.extend(some.into_iter().filter(bears_on_merging));
        }
        queue::sort(&mut items, self.now());
        let [reviewer, merger, agent, waiting] = counts;
        let today = days::of(self.now());
        let stored = db
            .optional(sql!("SELECT reviewer, merger, agent, waiting FROM review_days WHERE day = ?", today))
            .await?;
        drop(db);
        if stored != Some((reviewer, merger, agent, waiting)) {
            let mut tx = self.write().await?;
            tables::review::store_day(&mut tx, today, counts, DAYS_SHOWN).await?;
            tx.commit().await?;
        }
        self.try_merges(&items).await
    }
}

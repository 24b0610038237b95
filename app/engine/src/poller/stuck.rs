//! Telling the owners of a watched PR, once for each of its agent's turns, that it stays stuck.

use std::collections::BTreeSet;

use crewdeck_model::TimeDelta;
use crewdeck_model::comment::PersonalNews;
use crewdeck_model::id::PrId;

use super::pass::Pass;
use crate::Result;
use crate::steps::queue;
use crate::store::CHUNK;
use crate::store::tables::{personal_notices, prs};

/// Its lead has had the time to act by then.
const STUCK_FOR: TimeDelta = TimeDelta::minutes(30);

impl Pass<'_> {
    pub async fn tell_of_stuck_prs(&self) -> Result<()> {
        let mut db = self.poller.read().await?;
        let broken: Vec<PrId> = db
            .column(sql!(
                "SELECT p.id FROM pr_verdicts v JOIN prs p ON p.id = v.pr_id WHERE v.readiness = 'agent' \
                 AND EXISTS (SELECT 1 FROM thread_prs tp JOIN threads t ON t.id = tp.thread_id WHERE tp.pr_id = p.id AND t.watched = 1) \
                 AND NOT EXISTS (SELECT 1 FROM thread_prs tp JOIN threads t ON t.id = tp.thread_id WHERE tp.pr_id = p.id \
                 AND (t.active_at > ? OR t.told_at > ?)) \
                 AND p.stuck_since IS NULL LIMIT ?",
                self.poller.now() - STUCK_FOR, self.poller.now() - STUCK_FOR,
                CHUNK
            ))
            .await?;
        let mut stuck =
            if broken.is_empty() { Vec::new() } else { queue::load_some(&mut db, &broken).await? };
        stuck.retain(|item| {
            item.is_stuck && item.verdict.since.is_some_and(|since| self.poller.now() - since >= STUCK_FOR)
        });
        // A PR that cannot be read is not known to have moved on.
        let moved_on: Vec<PrId> = db
            .column(sql!(
                "SELECT id FROM prs p WHERE stuck_since IS NOT NULL AND NOT EXISTS \
                 (SELECT 1 FROM pr_verdicts WHERE pr_id = p.id AND readiness IN ('agent', 'stale')) LIMIT ?",
                CHUNK
            ))
            .await?;
        drop(db);
        if stuck.is_empty() && moved_on.is_empty() {
            return Ok(());
        }

        let mut tx = self.poller.write().await?;
        for id in &moved_on {
            prs::set_stuck_since(&mut tx, id, None).await?;
            personal_notices::delete_where(&mut tx, sql!("pr_id = ? AND news = ?", id, PersonalNews::Stuck))
                .await?;
        }
        for item in stuck {
            prs::set_stuck_since(&mut tx, &item.pr.id, item.verdict.since).await?;
            for owner in item.workers.iter().map(|worker| &worker.owner_id).collect::<BTreeSet<_>>() {
                personal_notices::insert(&mut tx, owner, &item.pr.id, PersonalNews::Stuck, None).await?;
            }
        }
        tx.commit().await
    }
}

//! Webhooks. Nothing that one says is stored: it only brings a poll forward.

use crewdeck_github::webhook::WebhookEvent;
use crewdeck_github::{ApiState, BATCH};
use crewdeck_model::id::PrId;
use crewdeck_model::{Time, TimeDelta};

use super::Poller;
use crate::Result;
use crate::store::tables::prs;
use crate::store::{Json, tables};

/// A build with fifty jobs sends hundreds of deliveries, and each poll costs a point. Past this
/// allowance, a delivery only puts its PRs into the batch that goes out between beats.
#[derive(Default)]
pub struct Allowance {
    /// When all that was spent will have been earned again.
    paid_off_at: Time,
}

impl Allowance {
    const EARNED_EVERY: TimeDelta = TimeDelta::seconds(30);
    const BURST: i32 = 10;

    fn spend(&mut self, now: Time) -> bool {
        let paid_off_at = self.paid_off_at.max(now) + Self::EARNED_EVERY;
        let allowed = paid_off_at - now <= Self::EARNED_EVERY * Self::BURST;
        if allowed {
            self.paid_off_at = paid_off_at;
        }
        allowed
    }
}

impl Poller {
    pub(crate) async fn poll_sooner(&self, event: &WebhookEvent) -> Result<usize> {
        // Any server may get the delivery, and not only the one that polls.
        let mut tx = self.services.store.write().await?;
        let matching: Vec<PrId> = tx
            .column(sql!(
                "SELECT id FROM prs \
                 WHERE repo_key = ? AND state <> 'merged' \
                     AND (number IN (?) OR state = 'open' AND (head = ? OR base = ?)) \
                 ORDER BY checked_at LIMIT ?",
                event.repo.key(),
                event.numbers,
                event.head,
                event.pushed_branch,
                BATCH
            ))
            .await?;
        let state: Option<Json<ApiState>> =
            tx.value(sql!("SELECT state FROM github_hosts WHERE host = ?", event.repo.host)).await?;
        let is_low = state.and_then(|state| state.0.quota(tx.now)).is_some_and(|quota| quota.is_low());
        let not_yet_due = sql!("SELECT 1 FROM prs WHERE id IN (?) AND due_at > ?", matching, tx.now);
        let waiting = tx.exists(not_yet_due).await?;
        if waiting && !is_low && self.webhook_allowance.lock().spend(tx.now) {
            prs::make_due(&mut tx, &matching).await?;
        } else if !is_low {
            tables::prs::give_priority(&mut tx, &matching).await?;
        }
        tables::worktrees::search_now_where(&mut tx, sql!("branch = ?", event.opened_branch)).await?;
        tx.commit().await?;
        Ok(matching.len())
    }
}

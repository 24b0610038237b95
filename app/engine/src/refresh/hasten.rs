//! Webhooks. Nothing that one says is stored: it only brings a poll forward.

use crewdeck_model::id::PrId;
use crewdeck_model::repo::RepoRef;
use crewdeck_model::{Time, TimeDelta};

use crate::github::{BATCH, HostState};
use crate::store::Json;
use crate::{Engine, Result, prs};

/// Which PRs a delivery may be about.
#[derive(Debug, Clone)]
pub struct Hint {
    pub repo: RepoRef,
    pub numbers: Vec<u32>,
    /// A commit whose checks changed. For a fork's PR, that is all that a delivery gives.
    pub head: Option<String>,
    /// The branch of a PR that was just opened.
    pub opened_branch: Option<String>,
    /// A branch that was pushed to. No event reports a conflict, so PRs based on it are read again.
    pub pushed_branch: Option<String>,
}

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

impl Engine {
    /// For the server, once it has checked the delivery's signature. Gives how many PRs were hastened.
    pub async fn hasten(&self, hint: &Hint) -> Result<usize> {
        let mut tx = self.write().await?;
        let matching: Vec<PrId> = tx.column(sql!(
            "SELECT id FROM prs WHERE repo_key = ? AND state <> 'merged' AND (number IN (?) OR state = 'open' AND (head = ? OR base = ?)) \
             ORDER BY checked_at LIMIT ?",
            hint.repo.key(), hint.numbers, hint.head, hint.pushed_branch, BATCH
        )).await?;
        let state: Option<Json<HostState>> =
            tx.value(sql!("SELECT state FROM github_hosts WHERE host = ?", hint.repo.host)).await?;
        let is_low = state.and_then(|state| state.0.quota(tx.now)).is_some_and(|quota| quota.is_low());
        let not_yet_due = sql!("SELECT 1 FROM prs WHERE id IN (?) AND due_at > ?", matching, tx.now);
        let waiting = tx.exists(not_yet_due).await?;
        if waiting && !is_low && self.0.passes.hastening.lock().await.spend(tx.now) {
            prs::make_due(&mut tx, &matching).await?;
        } else if !is_low {
            tx.run(sql!("UPDATE prs SET hurry = 1 WHERE id IN (?)", matching)).await?;
        }
        let searches = tx
            .run(sql!(
                "UPDATE worktrees SET search_at = ? WHERE state = 'present' AND branch = ?",
                tx.now,
                hint.opened_branch
            ))
            .await?;
        tx.commit().await?;
        if !matching.is_empty() || searches > 0 {
            self.tick_soon();
        }
        Ok(matching.len())
    }
}

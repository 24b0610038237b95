//! Webhooks. Nothing that one says is stored: it only brings a poll forward.

use crewdeck_model::id::PrId;
use crewdeck_model::repo::RepoRef;

use crate::github::BATCH;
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

impl Engine {
    /// For the server, once it has checked the delivery's signature. Gives how many PRs were hastened.
    pub async fn hasten(&self, hint: &Hint) -> Result<usize> {
        let mut tx = self.write().await?;
        let matching: Vec<PrId> = tx.column(sql!(
            "SELECT id FROM prs WHERE repo_key = ? AND state <> 'merged' AND (number IN (?) OR state = 'open' AND (head = ? OR base = ?)) \
             ORDER BY checked_at LIMIT ?",
            hint.repo.key(), hint.numbers, hint.head, hint.pushed_branch, BATCH
        )).await?;
        prs::make_due(&mut tx, &matching).await?;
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

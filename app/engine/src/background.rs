//! The work that goes on while the server runs.

use std::time::Duration;

use crate::{Engine, Result};

/// How often to look for work that no change announces: a retry's time, a size that has aged.
const LOOK_EVERY: Duration = Duration::from_secs(10);

impl Engine {
    /// Never returns. A step that fails is logged and tried again; a panic is the caller's to see.
    pub async fn run(&self) {
        tokio::join!(
            self.keep_refreshing(),
            self.keep_following(),
            self.after_each_change("dropping old usage events", || self.drop_old_usage()),
            self.after_each_change("posting to the chat webhook", || self.deliver_to_chat()),
            self.after_each_change("inspecting worktrees", || self.inspect_worktrees()),
            self.after_each_change("reclaiming a selection", || self.reclaim_queued()),
        );
    }

    async fn after_each_change<Step: Future<Output = Result<()>>>(
        &self,
        what: &str,
        step: impl Fn() -> Step,
    ) {
        let mut changes = self.changes();
        loop {
            if let Err(error) = step().await {
                tracing::error!(%error, "{what} failed");
            }
            // Lets a burst of changes pass as one.
            tokio::time::sleep(Duration::from_secs(1)).await;
            let _ = tokio::time::timeout(LOOK_EVERY, changes.changed()).await;
        }
    }
}

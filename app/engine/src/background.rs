//! The work that goes on while the server runs.

use std::time::Duration;

use crate::{Engine, Result};

/// How often to look for work that no change announces: a retry's time, a size that has aged.
const LOOK_EVERY: Duration = Duration::from_secs(10);

impl Engine {
    /// Never returns. A step that fails is logged, counted and tried again; a panic is the caller's to see.
    pub async fn run(&self) {
        tokio::join!(
            self.keep_watch_on_servers(),
            self.keep_running_errands(),
            self.keep_local_host(),
            self.keep_refreshing(),
            self.keep_pulsing(),
            self.after_each_change(|| self.step("usage", self.as_poller(self.drop_old_usage()))),
            self.after_each_change(|| self.step("chat", self.as_poller(self.deliver_to_chat()))),
        );
    }

    async fn keep_pulsing(&self) {
        loop {
            self.0.clock.pulse();
            tokio::time::sleep(Duration::from_secs(2)).await;
        }
    }

    async fn as_poller(&self, step: impl Future<Output = Result<()>>) -> Result<()> {
        if self.is_poller().await? { step.await } else { Ok(()) }
    }

    pub(crate) async fn after_each_change<Step: Future>(&self, step: impl Fn() -> Step) {
        let mut changes = self.changes();
        loop {
            step().await;
            // Lets a burst of changes pass as one.
            tokio::time::sleep(Duration::from_secs(1)).await;
            let _ = tokio::time::timeout(LOOK_EVERY, changes.changed()).await;
        }
    }
}

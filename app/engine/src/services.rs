//! What the use cases and the loops share.

use std::sync::Arc;
use std::time::Duration;

use crewdeck_code::Cache;
use crewdeck_github::GitHub;
use crewdeck_model::pr::cadence::Cadence;

use crate::clock::ClockMonitor;
use crate::store::Store;
use crate::tasks::Tasks;

/// How often to look for work that no change announces, such as a retry's time or a size that has aged.
const LOOK_EVERY: Duration = Duration::from_secs(10);

pub struct Services {
    pub store: Store,
    pub github: GitHub,
    pub http: reqwest::Client,
    /// It is in the data folder of the server's machine, if that has one.
    pub code: Option<Arc<Cache>>,
    pub cadence: Cadence,
    pub clock_monitor: ClockMonitor,
    pub tasks: Tasks,
}

impl Services {
    /// Runs the step now, and again after each change to the store. It never returns.
    pub async fn after_each_change<Step: Future>(&self, step: impl Fn() -> Step) {
        let mut changes = self.store.changes();
        loop {
            step().await;
            // This lets a burst of changes pass as one.
            tokio::time::sleep(Duration::from_secs(1)).await;
            let _ = tokio::time::timeout(LOOK_EVERY, changes.changed()).await;
        }
    }
}

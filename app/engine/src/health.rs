//! Whether the background work goes on, and the figures that an operator watches.

use std::collections::BTreeMap;
use std::time::Duration;

use crewdeck_model::Time;
use tokio::time::timeout;

pub use crate::tasks::Task;
use crate::{Caller, Engine, Result, boxed};

row_struct! {
    pub struct Figures {
        pub threads: u64,
        pub open_prs: u64,
        pub unreadable_prs: u64,
        pub pending_notices: u64,
        pub running_runs: u64,
        pub hosts_online: u64,
        pub hosts_offline: u64,
        pub is_poller: bool,
        pub refreshed_at: Option<Time>,
    }
}

impl Engine {
    pub fn tasks(&self) -> BTreeMap<&'static str, Task> {
        self.services.tasks.all()
    }

    /// The names of what does not work. Anyone may see them, so there are no messages.
    #[boxed]
    pub async fn health_problems(&self) -> Vec<&'static str> {
        let read = async { self.read().await?.one::<(i64,)>(sql!("SELECT revision FROM store_state")).await };
        let is_readable = matches!(timeout(Duration::from_secs(5), read).await, Ok(Ok(_)));
        let tasks = self.tasks().into_iter().filter(|(_, task)| !task.is_well()).map(|(name, _)| name);
        (!is_readable).then_some("database").into_iter().chain(tasks).collect()
    }

    #[boxed]
    pub async fn figures(&self, _caller: &Caller) -> Result<Figures> {
        self.read()
            .await?
            .one(sql!(
                "SELECT (SELECT CAST(COALESCE(SUM(n), 0) AS BIGINT) FROM board_counts \
                     WHERE shelf <> 'trashed') AS threads, \
                     (SELECT COUNT(*) FROM prs WHERE state = 'open') AS open_prs, \
                     (SELECT COUNT(*) FROM prs WHERE state IN ('open', 'unknown') \
                     AND error IS NOT NULL) AS unreadable_prs, \
                     (SELECT COUNT(*) FROM notices WHERE state = 'pending') AS pending_notices, \
                     (SELECT COUNT(*) FROM runs WHERE state = 'running') AS running_runs, \
                     (SELECT COUNT(server) FROM hosts) AS hosts_online, \
                     (SELECT COUNT(away_since) FROM hosts WHERE is_local = 1 OR token_hash IS NOT NULL) AS hosts_offline, \
                     CAST(CASE WHEN poller = ? THEN 1 ELSE 0 END AS BIGINT) AS is_poller, refreshed_at \
                 FROM store_state",
                self.services.store.server
            ))
            .await
    }
}

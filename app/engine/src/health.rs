//! Whether the background work goes on, and the figures that an operator watches.

use std::collections::BTreeMap;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use crewdeck_model::Time;
use tokio::time::{Instant, timeout};

use crate::error::store_cure;
use crate::{Caller, Engine, Error, Result};

/// A first inspection of hundreds of worktrees is one step.
const LONGEST_STEP: Duration = Duration::from_secs(3_600);
const FAILURES_IN_A_ROW: u32 = 2;

#[derive(Default)]
pub(crate) struct Tasks(Mutex<BTreeMap<&'static str, Task>>);

#[derive(Debug, Clone, Default)]
pub struct Task {
    pub steps: u64,
    pub failures: u64,
    in_a_row: u32,
    last_error: String,
    busy_since: Option<Instant>,
}

impl Task {
    pub fn is_well(&self) -> bool {
        self.in_a_row < FAILURES_IN_A_ROW
            && self.busy_since.is_none_or(|since| since.elapsed() < LONGEST_STEP)
    }
}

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

impl Tasks {
    fn all(&self) -> MutexGuard<'_, BTreeMap<&'static str, Task>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// A step that is cancelled is not stuck.
struct Busy<'t>(&'t Tasks, &'static str);

impl Drop for Busy<'_> {
    fn drop(&mut self) {
        self.0.all().entry(self.1).or_default().busy_since = None;
    }
}

impl Engine {
    /// One step of a background task. A failure that repeats is logged once.
    pub(crate) async fn step<T>(
        &self,
        name: &'static str,
        step: impl Future<Output = Result<T>>,
    ) -> Option<T> {
        self.0.tasks.all().entry(name).or_default().busy_since = Some(Instant::now());
        let _busy = Busy(&self.0.tasks, name);
        let outcome = step.await;
        let mut tasks = self.0.tasks.all();
        let task = tasks.entry(name).or_default();
        let error = outcome.as_ref().err().map(ToString::to_string);
        if let Some(error) = error.as_ref().filter(|error| **error != task.last_error) {
            tracing::error!(task = name, "{error}");
        }
        *task = Task {
            steps: task.steps + 1,
            failures: task.failures + u64::from(error.is_some()),
            in_a_row: if error.is_some() { task.in_a_row + 1 } else { 0 },
            last_error: error.unwrap_or_default(),
            busy_since: None,
        };
        outcome.ok()
    }

    /// Makes every open PR's facts old, since what GitHub says of them can no longer be kept.
    pub(crate) fn note_store_failure(&self, error: &Error) {
        if let Error::Store(error) = error {
            self.set_store_failure(Some(format!("The database cannot be written to. {}", store_cure(error))));
        }
    }

    pub(crate) fn clear_store_failure(&self) {
        self.set_store_failure(None);
    }

    fn set_store_failure(&self, failure: Option<String>) {
        self.0.store.failure.send_if_modified(|known| std::mem::replace(known, failure.clone()) != failure);
    }

    pub fn tasks(&self) -> BTreeMap<&'static str, Task> {
        self.0.tasks.all().clone()
    }

    /// The names of what does not work. Anyone may see them, so there are no messages.
    pub async fn ailments(&self) -> Vec<&'static str> {
        let read = async { self.read().await?.one::<(i64,)>(sql!("SELECT revision FROM store_state")).await };
        let is_readable = matches!(timeout(Duration::from_secs(5), read).await, Ok(Ok(_)));
        let tasks = self.tasks().into_iter().filter(|(_, task)| !task.is_well()).map(|(name, _)| name);
        (!is_readable).then_some("database").into_iter().chain(tasks).collect()
    }

    pub async fn figures(&self, _caller: &Caller) -> Result<Figures> {
        self.read().await?.one(sql!(
            "SELECT (SELECT CAST(COALESCE(SUM(n), 0) AS BIGINT) FROM board_counts WHERE shelf <> 'trashed') AS threads, \
                (SELECT COUNT(*) FROM prs WHERE state = 'open') AS open_prs, \
                (SELECT COUNT(*) FROM prs WHERE state IN ('open', 'unknown') AND error IS NOT NULL) AS unreadable_prs, \
                (SELECT COUNT(*) FROM notices WHERE state = 'pending') AS pending_notices, \
                (SELECT COUNT(*) FROM runs WHERE state = 'running') AS running_runs, \
                (SELECT COUNT(server) FROM hosts) AS hosts_online, (SELECT COUNT(away_since) FROM hosts) AS hosts_offline, \
                CAST(CASE WHEN poller = ? THEN 1 ELSE 0 END AS BIGINT) AS is_poller, refreshed_at FROM store_state",
            self.0.store.server
        )).await
    }
}

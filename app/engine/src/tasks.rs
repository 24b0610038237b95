//! How each kind of background work has fared, for the health check and the metrics.

use std::collections::BTreeMap;
use std::time::Duration;

use parking_lot::Mutex;
use tokio::time::Instant;

use crate::Result;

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

/// A step that is cancelled is not stuck.
struct Busy<'t>(&'t Tasks, &'static str);

impl Drop for Busy<'_> {
    fn drop(&mut self) {
        self.0.0.lock().entry(self.1).or_default().busy_since = None;
    }
}

impl Tasks {
    /// Runs one step of a background task. A failure that repeats is logged once.
    pub(crate) async fn step<T>(
        &self,
        name: &'static str,
        step: impl Future<Output = Result<T>>,
    ) -> Option<T> {
        self.0.lock().entry(name).or_default().busy_since = Some(Instant::now());
        let _busy = Busy(self, name);
        let outcome = step.await;
        let mut tasks = self.0.lock();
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

    pub fn all(&self) -> BTreeMap<&'static str, Task> {
        self.0.lock().clone()
    }
}

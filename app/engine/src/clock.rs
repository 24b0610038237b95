//! The engine's one source of time.

use std::sync::Arc;
use std::sync::atomic::{AtomicI64, Ordering};

use crewdeck_model::{Time, TimeDelta};

#[derive(Debug, Clone, Default)]
pub struct Clock {
    /// Milliseconds on a simulated clock; `None` for the system's.
    simulated: Option<Arc<AtomicI64>>,
}

impl Clock {
    /// A clock that starts now, and moves only when told to.
    pub fn simulated() -> Self {
        Self { simulated: Some(Arc::new(AtomicI64::new(chrono::Utc::now().timestamp_millis()))) }
    }

    /// In whole milliseconds, as the store keeps them.
    pub fn now(&self) -> Time {
        let millis = match &self.simulated {
            Some(millis) => millis.load(Ordering::SeqCst),
            None => chrono::Utc::now().timestamp_millis(),
        };
        Time::UNIX_EPOCH + TimeDelta::milliseconds(millis)
    }

    /// Moves a simulated clock.
    pub fn advance(&self, by: TimeDelta) {
        if let Some(millis) = &self.simulated {
            millis.fetch_add(by.num_milliseconds(), Ordering::SeqCst);
        }
    }
}

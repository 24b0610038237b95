//! A clock that moves only when it is told to.

use std::sync::Arc;
use std::sync::atomic::{AtomicI64, Ordering};

use crewdeck_model::clock::Clock;
use crewdeck_model::{Time, TimeDelta};

/// Clones tell the same time.
#[derive(Debug, Clone)]
pub struct SimulatedClock {
    now_ms: Arc<AtomicI64>,
    elapsed_ms: Arc<AtomicI64>,
}

impl SimulatedClock {
    pub fn starting_now() -> Self {
        Self { now_ms: Arc::new(chrono::Utc::now().timestamp_millis().into()), elapsed_ms: Arc::default() }
    }

    /// Lets time pass.
    pub fn advance(&self, by: TimeDelta) {
        self.elapsed_ms.fetch_add(by.num_milliseconds(), Ordering::SeqCst);
        self.jump(by);
    }

    /// Sets the clock forward or back, with no time passing.
    pub fn jump(&self, by: TimeDelta) {
        self.now_ms.fetch_add(by.num_milliseconds(), Ordering::SeqCst);
    }
}

impl Clock for SimulatedClock {
    fn now(&self) -> Time {
        Time::UNIX_EPOCH + TimeDelta::milliseconds(self.now_ms.load(Ordering::SeqCst))
    }

    fn elapsed(&self) -> TimeDelta {
        TimeDelta::milliseconds(self.elapsed_ms.load(Ordering::SeqCst))
    }
}

//! The machine's own clock.

use std::sync::LazyLock;
use std::time::Instant;

use crewdeck_model::clock::Clock;
use crewdeck_model::{Time, TimeDelta};

static FIRST_READING: LazyLock<Instant> = LazyLock::new(Instant::now);

pub struct SystemClock;

impl Clock for SystemClock {
    fn now(&self) -> Time {
        Time::UNIX_EPOCH + TimeDelta::milliseconds(chrono::Utc::now().timestamp_millis())
    }

    fn elapsed(&self) -> TimeDelta {
        TimeDelta::from_std(FIRST_READING.elapsed()).unwrap_or_default()
    }
}

//! Noticing that this process has slept, or that its clock has leapt forward.

use std::sync::Arc;

use crewdeck_model::clock::Clock;
use crewdeck_model::{Time, TimeDelta};
use parking_lot::Mutex;

/// A machine that slept for less than this looks no different from a clock that jumped.
const LARGEST_STEP: TimeDelta = TimeDelta::days(7);
/// A longer silence between two pulses means that this process was stopped, or its machine slept.
const LONGEST_SILENCE: TimeDelta = TimeDelta::seconds(10);

pub struct ClockMonitor {
    clock: Arc<dyn Clock>,
    state: Mutex<State>,
}

struct State {
    /// The time of day less the elapsed time, which changes only when the clock is set.
    origin: Time,
    has_leapt: bool,
    last_pulse: Option<Time>,
    awake_since: Time,
}

impl ClockMonitor {
    /// A long gap since an earlier process `last_seen` the time counts as a leap.
    pub fn new(clock: Arc<dyn Clock>, last_seen: Option<Time>) -> Self {
        let now = clock.now();
        let has_leapt = last_seen.is_some_and(|last_seen| now - last_seen > LARGEST_STEP);
        let state = State { origin: now - clock.elapsed(), has_leapt, last_pulse: None, awake_since: now };
        Self { clock, state: Mutex::new(state) }
    }

    /// Notes that this process is awake, and returns since when it has been.
    pub fn pulse(&self) -> Time {
        let now = self.clock.now();
        let mut state = self.state.lock();
        if state.last_pulse.is_none_or(|last| (now - last).abs() > LONGEST_SILENCE) {
            state.awake_since = now;
        }
        state.last_pulse = Some(now);
        state.awake_since
    }

    /// Says whether the clock has leapt forward by more than a week, until that is forgotten.
    pub fn has_leapt(&self) -> bool {
        let origin = self.clock.now() - self.clock.elapsed();
        let mut state = self.state.lock();
        state.has_leapt |= origin - state.origin > LARGEST_STEP;
        state.origin = origin;
        state.has_leapt
    }

    pub fn forget_leap(&self) {
        self.state.lock().has_leapt = false;
    }
}

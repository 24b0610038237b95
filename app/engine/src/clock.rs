//! The engine's one source of time.

use std::sync::atomic::{AtomicI64, Ordering};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Instant;

use crewdeck_model::{Time, TimeDelta};

/// A machine that slept for less than this looks no different from a clock that jumped.
const LARGEST_STEP: TimeDelta = TimeDelta::days(7);
/// A longer silence between two pulses means that this process was stopped, or its machine slept.
const LONGEST_SILENCE: TimeDelta = TimeDelta::seconds(10);

/// A handle: clones tell the same time.
#[derive(Debug, Clone)]
pub struct Clock(Arc<Parts>);

#[derive(Debug)]
struct Parts {
    began: Instant,
    /// Milliseconds since 1970 on a simulated clock; `None` for the system's.
    simulated: Option<AtomicI64>,
    /// Milliseconds by which it has been set forward.
    jumps: AtomicI64,
    /// How far it was from the steady clock at the last look, and whether a leap has yet to be dealt with.
    watch: Mutex<(Option<Time>, bool)>,
    /// Its last pulse, and the first one since the last long silence.
    pulses: Mutex<Option<(Time, Time)>>,
}

impl Default for Clock {
    fn default() -> Self {
        Self::new(None)
    }
}

impl Clock {
    /// A clock that starts now, and moves only when told to.
    pub fn simulated() -> Self {
        Self::new(Some(chrono::Utc::now().timestamp_millis().into()))
    }

    fn new(simulated: Option<AtomicI64>) -> Self {
        let clock = Self(Arc::new(Parts {
            began: Instant::now(),
            simulated,
            jumps: 0.into(),
            watch: Mutex::default(),
            pulses: Mutex::default(),
        }));
        clock.has_leapt();
        clock
    }

    /// In whole milliseconds, as the store keeps them.
    pub fn now(&self) -> Time {
        let millis = match &self.0.simulated {
            Some(millis) => millis.load(Ordering::SeqCst),
            None => chrono::Utc::now().timestamp_millis(),
        };
        Time::UNIX_EPOCH + TimeDelta::milliseconds(millis + self.0.jumps.load(Ordering::SeqCst))
    }

    /// Lets time pass on a simulated clock.
    pub fn advance(&self, by: TimeDelta) {
        if let Some(millis) = &self.0.simulated {
            millis.fetch_add(by.num_milliseconds(), Ordering::SeqCst);
        }
    }

    /// Sets it forward or back, with no time passing.
    pub fn jump(&self, by: TimeDelta) {
        self.0.jumps.fetch_add(by.num_milliseconds(), Ordering::SeqCst);
    }

    /// Notes that this process is awake, and returns since when it has been.
    pub(crate) fn pulse(&self) -> Time {
        let (now, mut pulses) = (self.now(), self.0.pulses.lock().unwrap_or_else(PoisonError::into_inner));
        let unbroken = pulses.filter(|(last, _)| (now - *last).abs() <= LONGEST_SILENCE);
        pulses.insert((now, unbroken.map_or(now, |(_, first)| first))).1
    }

    /// Takes a long gap since an earlier process last saw the time for a leap.
    pub(crate) fn resume_from(&self, last_seen: Time) {
        self.0.watch.lock().unwrap_or_else(PoisonError::into_inner).1 |=
            self.now() - last_seen > LARGEST_STEP;
    }

    pub(crate) fn forget_leap(&self) {
        self.0.watch.lock().unwrap_or_else(PoisonError::into_inner).1 = false;
    }

    /// Says whether it has leapt forward by more than a week, until that is forgotten.
    pub(crate) fn has_leapt(&self) -> bool {
        let steady = match &self.0.simulated {
            Some(millis) => TimeDelta::milliseconds(millis.load(Ordering::SeqCst)),
            None => TimeDelta::from_std(self.0.began.elapsed()).unwrap_or_default(),
        };
        let (origin, has_leapt) = &mut *self.0.watch.lock().unwrap_or_else(PoisonError::into_inner);
        let new_origin = self.now() - steady;
        *has_leapt |= origin.replace(new_origin).is_some_and(|old| new_origin - old > LARGEST_STEP);
        *has_leapt
    }
}

//! What a source of time provides. The rules in this crate never read one: they are given the time.

use crate::{Time, TimeDelta};

pub trait Clock: Send + Sync {
    /// Returns the time of day in whole milliseconds, as the store keeps it. It can be set forward or back.
    fn now(&self) -> Time;

    /// Returns how much time has passed since some fixed moment. Setting the clock does not change it.
    fn elapsed(&self) -> TimeDelta;
}

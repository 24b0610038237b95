//! Days by UTC, as the store counts them: since 1970.

use crewdeck_model::Time;

const DAY_MS: i64 = 86_400_000;

pub fn of(time: Time) -> i64 {
    time.timestamp_millis() / DAY_MS
}

/// The last `count` days up to today, each with its start.
pub fn last(count: i64, now: Time) -> impl Iterator<Item = (i64, Time)> {
    (of(now) + 1 - count..=of(now))
        .map(|day| (day, Time::from_timestamp_millis(day * DAY_MS).unwrap_or_default()))
}

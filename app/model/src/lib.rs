//! Crewdeck's types and rules. Nothing here does I/O or reads a clock, and it all builds for wasm.

#[macro_use]
mod text_enum;

pub mod agent;
pub mod board;
pub mod brief;
pub mod cause;
pub mod clock;
pub mod comment;
pub mod consent;
pub mod cost;
pub mod delivery;
pub mod diff;
pub mod discussion;
pub mod evidence;
pub mod history;
pub mod id;
pub mod inventory;
pub mod limits;
pub mod live;
pub mod path;
pub mod person;
pub mod pr;
pub mod quoting;
pub mod reclaim;
pub mod repo;
pub mod review;
pub mod text;
pub mod thread;
pub mod usage;
pub mod watch;
pub mod worktree;
pub mod write;

pub use chrono::TimeDelta;
pub use text_enum::UnknownWord;

/// An instant, always in UTC.
pub type Time = chrono::DateTime<chrono::Utc>;

/// Property tests run the same cases every time.
#[cfg(test)]
fn seeded() -> proptest::test_runner::Config {
    proptest::test_runner::Config {
        rng_seed: proptest::test_runner::RngSeed::Fixed(7420),
        failure_persistence: None,
        ..Default::default()
    }
}

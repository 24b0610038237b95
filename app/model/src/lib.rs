//! Crewdeck's types and rules. Nothing here does I/O or reads a clock.

#[macro_use]
mod text_enum;

pub mod consent;
pub mod live;
pub mod text;
pub mod usage;

// The browser code needs only the modules above, so it is spared the time to compile these.
#[cfg(not(target_arch = "wasm32"))]
pub mod agent;
#[cfg(not(target_arch = "wasm32"))]
pub mod board;
#[cfg(not(target_arch = "wasm32"))]
pub mod brief;
#[cfg(not(target_arch = "wasm32"))]
pub mod cause;
#[cfg(not(target_arch = "wasm32"))]
pub mod clock;
#[cfg(not(target_arch = "wasm32"))]
pub mod comment;
#[cfg(not(target_arch = "wasm32"))]
pub mod cost;
#[cfg(not(target_arch = "wasm32"))]
pub mod delivery;
#[cfg(not(target_arch = "wasm32"))]
pub mod diff;
#[cfg(not(target_arch = "wasm32"))]
pub mod discussion;
#[cfg(not(target_arch = "wasm32"))]
pub mod evidence;
#[cfg(not(target_arch = "wasm32"))]
pub mod history;
#[cfg(not(target_arch = "wasm32"))]
pub mod id;
#[cfg(not(target_arch = "wasm32"))]
pub mod inventory;
#[cfg(not(target_arch = "wasm32"))]
pub mod limits;
#[cfg(not(target_arch = "wasm32"))]
pub mod path;
#[cfg(not(target_arch = "wasm32"))]
pub mod person;
#[cfg(not(target_arch = "wasm32"))]
pub mod pr;
#[cfg(not(target_arch = "wasm32"))]
pub mod quoting;
#[cfg(not(target_arch = "wasm32"))]
pub mod reclaim;
#[cfg(not(target_arch = "wasm32"))]
pub mod repo;
#[cfg(not(target_arch = "wasm32"))]
pub mod review;
#[cfg(not(target_arch = "wasm32"))]
pub mod run_place;
#[cfg(not(target_arch = "wasm32"))]
pub mod thread;
#[cfg(not(target_arch = "wasm32"))]
pub mod watch;
#[cfg(not(target_arch = "wasm32"))]
pub mod worktree;
#[cfg(not(target_arch = "wasm32"))]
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

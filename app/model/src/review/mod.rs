//! The review queue's rules: whose turn a PR is, which failures are one, and the order to merge in.

mod failures;
mod order;
mod turn;

pub use self::failures::{SharedFailure, shared_failures};
pub use self::order::{Open, Overlap, Step, merge_order};
pub use self::turn::{Circumstances, Reason, Standing, Turn, whose_turn};
use crate::TimeDelta;

pub const CLAIM_LASTS: TimeDelta = TimeDelta::hours(1);

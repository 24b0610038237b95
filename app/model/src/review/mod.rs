//! The review queue's rules: which failures are one, and the order to merge in.

mod failures;
mod order;

pub use self::failures::{SharedFailure, shared_failures};
pub use self::order::{MergeStep, Open, Overlap, merge_order};
use crate::TimeDelta;

pub const CLAIM_LASTS: TimeDelta = TimeDelta::hours(1);

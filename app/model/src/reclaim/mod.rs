//! Reclaiming a worktree: what a host finds in it, the guard's verdict, and when it goes by itself.

mod due;
mod findings;
mod guard;

pub use self::due::{Policy, due_at};
pub use self::findings::{Aside, DeepFindings, Lock, Process, QuickFindings, Sample};
pub use self::guard::{
    Holds, MOST_SAVED_BYTES, Reason, ReasonCode, reasons_to_keep, reasons_to_keep_build_output,
};
use crate::{Time, TimeDelta};

/// How long a reclaim can be undone.
pub const RESTORABLE_FOR: TimeDelta = TimeDelta::days(30);

/// How long an automatic reclaim leaves the worktree whole, unless its disk runs low.
pub const WHOLE_FOR: TimeDelta = TimeDelta::days(1);
/// How long the automatic pass leaves a worktree alone that it failed to reclaim.
pub const RETRY_AFTER: TimeDelta = TimeDelta::hours(1);

text_enum! {
    /// What can be done to a worktree.
    pub enum Action {
        Reclaim = "reclaim",
        Restore = "restore",
        FreeNow = "free_now",
        FreeBuildOutput = "free_build_output",
        Unlock = "unlock",
        Forget = "forget",
    }
}

impl Action {
    /// Returns the verb for a sentence such as "Ada reclaimed the worktree".
    pub fn verb(self) -> &'static str {
        match self {
            Self::Reclaim => "reclaimed",
            Self::Restore => "restored",
            Self::FreeNow => "freed the space of",
            Self::FreeBuildOutput => "freed the build output of",
            Self::Unlock => "unlocked",
            Self::Forget => "forgot",
        }
    }
}

/// One line of the record of who did what.
#[derive(Debug, Clone, PartialEq)]
pub struct Operation {
    pub action: Action,
    /// `None` for the automatic pass.
    pub by: Option<String>,
    pub path: String,
    pub bytes: u64,
    pub at: Time,
}

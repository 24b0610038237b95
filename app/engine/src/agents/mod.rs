//! Live agents: what their hooks report, the tools that they call, and each person's terms for waking them.

mod hook;
mod tools;
mod waking;

pub use self::tools::ToolOutcome;
pub use self::waking::{Wake, WakingChange, WakingStatus};

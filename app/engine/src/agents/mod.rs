//! Live agents: what their hooks report, the tools that they call, their crews, and each person's terms for waking them.

mod crews;
mod hook;
mod resume;
mod spawn;
mod tools;
mod waking;

pub use self::spawn::{NewWorker, RepoChoice, Spawned};
pub use self::tools::ToolOutcome;
pub use self::waking::{Wake, WakingChange, WakingStatus};

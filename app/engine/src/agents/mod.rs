//! Live agents: what their hooks report, how notices and messages reach them, and the tools that they call.

mod digest;
mod hook;
mod live;
mod tend;
pub mod tools;
mod waking;

pub(crate) use self::digest::{Claim, confirm, release, still_true};
pub use self::hook::{Moment, Report};
pub(crate) use self::live::{hold, host_left, host_returned};
pub use self::waking::{Wake, WakingChange, WakingStatus};
pub(crate) use self::waking::{allowed as wakes_allowed, is_paused, wake_for_message};

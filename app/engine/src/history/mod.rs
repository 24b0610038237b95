//! Each thread's record. It is only ever added to, until its owner purges it.

mod brief;
mod post;
mod purge;
mod read;
pub(crate) mod sessions;
mod share;

pub use self::post::Posted;
pub(crate) use self::post::{add_turns, check_content};
pub use self::read::{Message, ShownHistory, ToolUse};
pub use self::sessions::{Import, Session};
pub(crate) use self::share::{share, share_evidence};

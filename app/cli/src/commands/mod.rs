//! One module for each command.

mod brief;
mod child;
mod cost;
mod hook;
mod host;
mod mcp;
mod rescue;
mod run;
mod setup;
mod status;
mod table;
mod threads;

pub use self::brief::brief;
pub use self::cost::cost;
pub use self::hook::{await_news, hook};
pub use self::host::host;
pub use self::mcp::mcp;
pub use self::rescue::rescue;
pub use self::run::run;
pub use self::setup::{Choices, setup};
pub use self::status::status;
pub use self::threads::{act, open, resume, send, spawn};

//! One module for each command.

mod backup;
mod brief;
mod child;
mod completions;
mod demo;
mod doctor;
mod hook;
mod host;
mod listen;
mod mcp;
mod rescue;
mod run;
mod serve;
mod setup;
mod status;
mod store;
mod token;

pub use self::backup::{backup, copy_store};
pub use self::brief::brief;
pub use self::completions::completions;
pub use self::demo::demo;
pub use self::doctor::doctor;
pub use self::hook::{await_news, hook};
pub use self::host::{Membership, host};
pub use self::mcp::mcp;
pub use self::rescue::rescue;
pub use self::run::run;
pub use self::serve::serve;
pub use self::setup::setup;
pub use self::status::status;
pub use self::token::{create_token, sign_in_link};

/// Prints a line. A reader that has gone away is no reason to stop serving.
fn say(line: impl std::fmt::Display) {
    use std::io::Write;
    let _ = writeln!(std::io::stdout(), "{line}");
}

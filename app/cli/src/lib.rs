//! The command line, and the commands that never open the store. They run on anyone's machine, and reach
//! a server over HTTP or through that machine's host.

pub mod client;
pub mod commands;
pub mod flags;
pub mod lock;
pub mod mcp;
pub mod membership;
pub mod sources;

/// Prints a line. A reader that has gone away is no reason to stop serving.
pub fn say(line: impl std::fmt::Display) {
    use std::io::Write;
    let _ = writeln!(std::io::stdout(), "{line}");
}

//! `crewdeck completions`.

use std::io::{ErrorKind, Write};

use anyhow::Result;
use clap::CommandFactory;
use clap_complete::Shell;
use crewdeck_cli::flags::Cli;

pub fn completions(shell: Shell) -> Result<()> {
    // The generator panics when a write fails, so it writes to memory.
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Cli::command(), "crewdeck", &mut script);
    match std::io::stdout().write_all(&script) {
        Err(error) if error.kind() == ErrorKind::BrokenPipe => Ok(()),
        written => Ok(written?),
    }
}

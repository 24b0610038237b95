//! The `crewdeck` binary: the command line, sign-in, and the HTTP routes around the pages.
#![recursion_limit = "256"]

mod api;
mod cli;
mod client;
mod commands;
mod config;
mod http;

use std::io::IsTerminal;
use std::process::ExitCode;

use clap::Parser;
use tracing_subscriber::EnvFilter;

use crate::cli::{Cli, Command, TokenCommand};
use crate::config::UsageError;

#[tokio::main]
async fn main() -> ExitCode {
    let cli = Cli::parse();
    let filter = EnvFilter::try_from_env("CREWDECK_LOG")
        .unwrap_or_else(|_| EnvFilter::new("warn,crewdeck=info,sqlx=error"));
    tracing_subscriber::fmt()
        .with_env_filter(filter)
        .with_target(false)
        .with_ansi(std::io::stderr().is_terminal())
        .with_writer(std::io::stderr)
        .init();

    let done = |()| ExitCode::SUCCESS;
    let outcome = match cli.command.unwrap_or(Command::Serve(cli.serve.into())) {
        Command::Serve(flags) => commands::serve(*flags).await.map(done),
        Command::Demo(flags) => commands::demo(flags).await.map(done),
        Command::Token(TokenCommand::Create(flags)) => commands::create_token(flags).await.map(done),
        Command::SignInLink(flags) => commands::sign_in_link(flags).await.map(done),
        Command::Status(flags) => commands::status(flags).await.map(done),
        Command::Run(flags) => commands::run(flags).await,
        Command::Brief(flags) => commands::brief(flags).await.map(done),
        Command::Rescue(flags) => commands::rescue(flags).await,
        Command::Completions { shell } => commands::completions(shell).map(done),
    };
    match outcome {
        Ok(code) => code,
        Err(error) => {
            eprintln!("error: {error}");
            ExitCode::from(if error.is::<UsageError>() { 2 } else { 1 })
        }
    }
}

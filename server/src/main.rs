//! The `crewdeck` binary: it reads the command line, and runs the command.
#![recursion_limit = "256"]

use std::io::IsTerminal;
use std::process::ExitCode;

use clap::Parser;
use crewdeck::commands;
use crewdeck_cli::flags::{Cli, Command, TokenCommand};
use crewdeck_cli::sources::UsageError;
use crewdeck_model::reclaim::Action;
use tracing_subscriber::EnvFilter;

/// A page makes and frees thousands of small values on several threads, which the system's allocator is slow at.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> ExitCode {
    stop_counting_sqlites_memory();
    let cli = match Cli::try_parse() {
        Ok(cli) => cli,
        // An agent takes status 2 from a hook as an order to block the prompt.
        Err(error)
            if std::env::args_os()
                .nth(1)
                .is_some_and(|command| command == "hook" || command == "await-news") =>
        {
            let _ = error.print();
            return ExitCode::SUCCESS;
        }
        Err(error) => error.exit(),
    };
    // These two run beside every prompt, so they start nothing that they do not need.
    match cli.command.unwrap_or(Command::Serve(cli.serve.into())) {
        Command::Hook(flags) => crewdeck_cli::commands::hook(flags),
        Command::AwaitNews(flags) => crewdeck_cli::commands::await_news(flags),
        command => run(command),
    }
}

/// SQLite counts its memory under one lock, which every value in every row takes twice. Nothing reads that count,
/// and no crate has a safe way to turn it off.
#[expect(unsafe_code)]
fn stop_counting_sqlites_memory() {
    // SAFETY: No other thread has started yet, and this option takes one `int`.
    unsafe { libsqlite3_sys::sqlite3_config(libsqlite3_sys::SQLITE_CONFIG_MEMSTATUS, 0) };
}

#[tokio::main]
async fn run(command: Command) -> ExitCode {
    let filter = EnvFilter::try_from_env("CREWDECK_LOG")
        .unwrap_or_else(|_| EnvFilter::new("warn,crewdeck=info,sqlx=error"));
    tracing_subscriber::fmt()
        .with_env_filter(filter)
        .with_target(false)
        .with_ansi(std::io::stderr().is_terminal())
        .with_writer(std::io::stderr)
        .init();

    let done = |()| ExitCode::SUCCESS;
    let outcome = match command {
        Command::Serve(flags) => commands::serve(*flags).await.map(done),
        Command::Demo(flags) => commands::demo(flags).await.map(done),
        Command::Token(TokenCommand::Create(flags)) => commands::create_token(flags).await.map(done),
        Command::SignInLink(flags) => commands::sign_in_link(flags).await.map(done),
        Command::Status(flags) => crewdeck_cli::commands::status(flags).await.map(done),
        Command::Cost(flags) => crewdeck_cli::commands::cost(flags).await.map(done),
        Command::Spawn(flags) => crewdeck_cli::commands::spawn(flags).await.map(done),
        Command::Send(flags) => crewdeck_cli::commands::send(flags).await.map(done),
        Command::Resume(flags) => crewdeck_cli::commands::resume(flags).await,
        Command::Open(flags) => crewdeck_cli::commands::open(flags, commands::open_in_browser).await,
        Command::Reclaim(flags) => crewdeck_cli::commands::act(flags, Action::Reclaim).await.map(done),
        Command::Restore(flags) => crewdeck_cli::commands::act(flags, Action::Restore).await.map(done),
        Command::Run(flags) => crewdeck_cli::commands::run(flags).await,
        Command::Brief(flags) => crewdeck_cli::commands::brief(flags).await.map(done),
        Command::Rescue(flags) => crewdeck_cli::commands::rescue(flags).await,
        Command::Setup(flags) => {
            crewdeck_cli::commands::setup(flags, commands::set_owners_choices).await.map(done)
        }
        Command::Doctor(flags) => commands::doctor(*flags).await,
        Command::Mcp(flags) => crewdeck_cli::commands::mcp(flags).await.map(done),
        Command::Host(flags) => crewdeck_cli::commands::host(flags).await.map(done),
        Command::Backup(flags) => commands::backup(flags).await.map(done),
        Command::CopyStore(flags) => commands::copy_store(flags).await.map(done),
        Command::Hook(_) | Command::AwaitNews(_) => unreachable!("main runs these"),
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

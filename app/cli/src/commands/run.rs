//! `crewdeck run`: a command under a lease, so that its thread counts as running while it lives.

use std::process::ExitCode;
use std::time::Duration;

use anyhow::{Result, anyhow};
use crewdeck_host::calls;
use crewdeck_system::Environment;
use tokio::process::{Child, Command};

use super::child::{catch_signals, exit_code, spawn, supervise};
use crate::client::Client;
use crate::flags::RunFlags;
use crate::sources;
use crate::sources::Sources;

const SECRETS: [&str; 4] =
    ["CREWDECK_GITHUB_CLIENT_SECRET", "CREWDECK_TOKEN", "CREWDECK_DATABASE_URL", "CREWDECK_WEBHOOK_SECRET"];

pub async fn run(flags: RunFlags) -> Result<ExitCode> {
    let env = Environment::of_this_process();
    let data_dir = sources::data_dir(flags.data_dir, &Sources::with_file(&env, None)?)?;
    let name = format!("run-{}-{}", std::process::id(), chrono::Utc::now().timestamp_micros());
    // Found anew each time: a server that restarts has a new token, and maybe a new port.
    let ask = async |thread: &str, seconds| {
        let lease = calls::Command::Lease { thread: thread.to_owned(), name: name.clone(), seconds };
        Client::find(&env, &data_dir)?.command::<crewdeck_api::Thread>(&env, lease).await
    };

    let signals = catch_signals().await?;
    let thread = ask(&flags.thread, Some(flags.ttl)).await?;
    let hold = || ask(&thread.id, Some(flags.ttl));
    // A lease lapses while the server is out of reach. The guard also sees a folder that is held open.
    let worktree = thread.worktree.as_ref().and_then(|path| std::fs::File::open(path).ok());
    let renew = async {
        let mut was_held = true;
        loop {
            tokio::time::sleep(Duration::from_secs(flags.ttl.into()) / 4).await;
            let held = hold().await;
            if let (Err(error), true) = (&held, was_held) {
                eprintln!("crewdeck: the lease was not renewed, and the command goes on. {error}");
            }
            was_held = held.is_ok();
        }
    };
    let ended = tokio::select! {
        ended = async { supervise(start(&flags.command)?, signals).await } => ended,
        never = renew => never,
    };
    drop(worktree);
    if let Err(error) = ask(&thread.id, None).await {
        eprintln!("crewdeck: the lease was not released, and ends by itself. {error}");
    }
    ended.map(exit_code)
}

fn start(words: &[std::ffi::OsString]) -> Result<Child> {
    let (program, arguments) = words.split_first().ok_or(anyhow!("Give the command after `--`."))?;
    let mut command = Command::new(program);
    SECRETS.iter().for_each(|name| _ = command.env_remove(name));
    spawn(command.args(arguments))
}

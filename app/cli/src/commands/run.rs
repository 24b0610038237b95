//! `crewdeck run`: a command under a lease, so that its thread counts as running while it lives.

use std::process::ExitCode;
use std::time::Duration;

use anyhow::{Result, anyhow};
use crewdeck_system::Environment;
use reqwest::Method;
use serde_json::json;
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
    let path = ["threads", &flags.thread, "leases", &name];
    // Found anew each time: a server that restarts has a new token, and maybe a new port.
    let ask = async |method, body| Client::find(&env, &data_dir)?.call(method, &path, body).await;
    let hold = || ask(Method::PUT, Some(json!({ "ttl_seconds": flags.ttl })));

    let signals = catch_signals().await?;
    hold().await?;
    // A lease lapses while the server is out of reach. The guard also sees a folder that is held open.
    let thread =
        Client::find(&env, &data_dir)?.get::<crewdeck_api::Thread>(&["threads", &flags.thread]).await;
    let worktree = thread.ok().and_then(|thread| std::fs::File::open(thread.worktree?).ok());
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
    if let Err(error) = ask(Method::DELETE, None).await {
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

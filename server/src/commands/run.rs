//! `crewdeck run`: a command under a lease, so that its thread counts as running while it lives.

use std::io::ErrorKind;
use std::os::unix::process::ExitStatusExt;
use std::process::{ExitCode, ExitStatus};
use std::time::Duration;

use anyhow::{Result, anyhow};
use crewdeck_engine::Environment;
use reqwest::Method;
use rustix::process::{Pid, Signal, getpgrp, kill_process};
use serde_json::json;
use tokio::process::{Child, Command};
use tokio::signal::unix::{SignalKind, signal};
use tokio::sync::mpsc;

use crate::cli::RunFlags;
use crate::client::Client;
use crate::config::{self, Sources};

const PASSED_ON: [Signal; 6] =
    [Signal::HUP, Signal::INT, Signal::QUIT, Signal::TERM, Signal::USR1, Signal::USR2];
const SECRETS: [&str; 3] = ["CREWDECK_TOKEN", "CREWDECK_DATABASE_URL", "CREWDECK_WEBHOOK_SECRET"];

pub async fn run(flags: RunFlags) -> Result<ExitCode> {
    let env = Environment::of_this_process();
    let data_dir = config::data_dir(flags.data_dir, &Sources::with_file(&env, None)?)?;
    let name = format!("run-{}-{}", std::process::id(), chrono::Utc::now().timestamp_micros());
    let path = ["threads", &flags.thread, "leases", &name];
    // Found anew each time: a server that restarts has a new token, and maybe a new port.
    let ask = async |method, body| Client::find(&env, &data_dir)?.call(method, &path, body).await;
    let hold = || ask(Method::PUT, Some(json!({ "ttl_seconds": flags.ttl })));

    let signals = catch_signals().await?;
    hold().await?;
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
        ended = supervise(&flags.command, signals) => ended,
        never = renew => never,
    };
    if let Err(error) = ask(Method::DELETE, None).await {
        eprintln!("crewdeck: the lease was not released, and ends by itself. {error}");
    }
    // As a shell reports a death by signal.
    ended.map(|status| {
        ExitCode::from(status.code().or(status.signal().map(|signal| 128 + signal)).unwrap_or(1) as u8)
    })
}

async fn supervise(
    words: &[std::ffi::OsString],
    mut signals: mpsc::UnboundedReceiver<Signal>,
) -> Result<ExitStatus> {
    let (program, arguments) = words.split_first().ok_or(anyhow!("Give the command after `--`."))?;
    let mut command = Command::new(program);
    SECRETS.iter().for_each(|name| _ = command.env_remove(name));
    let mut child = command.args(arguments).spawn().map_err(|error| match error.kind() {
        ErrorKind::NotFound => {
            anyhow!("There is no command {}. Check its name and the PATH.", program.display())
        }
        _ => anyhow!("{} cannot be started: {error}.", program.display()),
    })?;
    loop {
        tokio::select! {
            status = child.wait() => return Ok(status?),
            Some(signal) = signals.recv() => pass_on(signal, &child),
        }
    }
}

async fn catch_signals() -> Result<mpsc::UnboundedReceiver<Signal>> {
    let (caught, signals) = mpsc::unbounded_channel();
    // Under `nohup` a hang-up is ignored, and catching it would end that for the command too. A child
    // inherits the setting, so one that survives its own hang-up shows it.
    let under_nohup = Command::new("/bin/sh")
        .args(["-c", "kill -HUP $$"])
        .status()
        .await
        .is_ok_and(|status| status.success());
    for kind in PASSED_ON.into_iter().filter(|kind| !(under_nohup && *kind == Signal::HUP)) {
        let (mut arrivals, caught) = (signal(SignalKind::from_raw(kind.as_raw()))?, caught.clone());
        tokio::spawn(async move { while arrivals.recv().await.is_some() && caught.send(kind).is_ok() {} });
    }
    Ok(signals)
}

fn pass_on(signal: Signal, child: &Child) {
    // A terminal sends these to the command as well, and an agent takes a second Ctrl-C as "quit".
    let in_foreground = || {
        std::fs::File::open("/dev/tty")
            .is_ok_and(|terminal| rustix::termios::tcgetpgrp(terminal) == Ok(getpgrp()))
    };
    if let Some(pid) = child.id().and_then(|id| Pid::from_raw(id.try_into().ok()?))
        && !([Signal::INT, Signal::QUIT].contains(&signal) && in_foreground())
    {
        let _ = kill_process(pid, signal);
    }
}

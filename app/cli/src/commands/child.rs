//! A command that runs in this one's place: it gets the signals, and its exit status becomes ours.

use std::io::ErrorKind;
use std::os::unix::process::ExitStatusExt;
use std::process::{ExitCode, ExitStatus};

use anyhow::{Result, anyhow};
use rustix::process::{Pid, Signal, getpgrp, kill_process};
use tokio::process::{Child, Command};
use tokio::signal::unix::{SignalKind, signal};
use tokio::sync::mpsc;

const PASSED_ON: [Signal; 6] =
    [Signal::HUP, Signal::INT, Signal::QUIT, Signal::TERM, Signal::USR1, Signal::USR2];

pub fn spawn(command: &mut Command) -> Result<Child> {
    command.spawn().map_err(|error| {
        let program = command.as_std().get_program().display();
        match error.kind() {
            ErrorKind::NotFound => anyhow!("There is no command {program}. Check its name and the PATH."),
            _ => anyhow!("{program} cannot be started: {error}."),
        }
    })
}

pub async fn supervise(mut child: Child, mut signals: mpsc::UnboundedReceiver<Signal>) -> Result<ExitStatus> {
    loop {
        tokio::select! {
            status = child.wait() => return Ok(status?),
            Some(signal) = signals.recv() => pass_on(signal, &child),
        }
    }
}

/// A death by signal gives 128 plus its number, as in a shell.
pub fn exit_code(status: ExitStatus) -> ExitCode {
    ExitCode::from(status.code().or(status.signal().map(|signal| 128 + signal)).unwrap_or(1) as u8)
}

pub async fn catch_signals() -> Result<mpsc::UnboundedReceiver<Signal>> {
    let (caught, signals) = mpsc::unbounded_channel();
    // Under `nohup` a hang-up is ignored, and catching it would end that for the command too. A child
    // inherits the setting, so one that survives its own hang-up shows it.
    let under_nohup = Command::new("/bin/sh")
        .args(["-c", "kill -HUP $$"])
        .status()
        .await
        .is_ok_and(|status| status.success());
    for kind in PASSED_ON.into_iter().filter(|kind| !(under_nohup && *kind == Signal::HUP)) {
        let mut arrivals = signal(SignalKind::from_raw(kind.as_raw()))?;
        let caught = caught.clone();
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

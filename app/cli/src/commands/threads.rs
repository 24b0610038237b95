//! `crewdeck spawn`, `send`, `resume`, `open`, `reclaim` and `restore`: one thread, from a terminal.

use std::os::unix::process::CommandExt;
use std::process::ExitCode;

use anyhow::{Context, Result, anyhow, bail};
use crewdeck_api::Thread;
use crewdeck_host::calls::{Command, Resumption};
use crewdeck_model::diff::short;
use crewdeck_model::reclaim::Action;
use crewdeck_model::text::one_line;
use crewdeck_system::{Environment, local_path};
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::child::exit_code;
use crate::client::{Address, Client};
use crate::flags::{FolderFlag, OpenFlags, SendFlags, SpawnFlags, ThreadFlags};
use crate::membership::Membership;
use crate::say;

async fn ask<T: DeserializeOwned>(folder: FolderFlag, command: Command) -> Result<T> {
    let env = Environment::of_this_process();
    Client::find(&env, &folder.resolve(&env)?)?.command(&env, command).await
}

/// Other people's text must not move the cursor.
fn text(value: &Value) -> String {
    one_line(value.as_str().unwrap_or_default(), 1_000)
}

pub async fn spawn(flags: SpawnFlags) -> Result<()> {
    let SpawnFlags { agent, lead, title, base, json, folder, prompt } = flags;
    let worker: Value =
        ask(folder, Command::Spawn { prompt: prompt.join(" "), title, agent, lead, base }).await?;
    if json {
        say(&worker);
    } else {
        let [id, agent, branch, path, base, commit] =
            ["id", "agent", "branch", "worktree", "base", "base_commit"].map(|field| text(&worker[field]));
        say(format_args!(
            "{id} is started with {agent}, on the branch {branch} in {path}.\nIt starts from {base} at {}.",
            short(&commit)
        ));
    }
    if worker["fetch_error"].is_string() {
        eprintln!(
            "warning: its base could not be fetched, and may be old: {}.",
            text(&worker["fetch_error"])
        );
    }
    Ok(())
}

pub async fn send(SendFlags { to, message }: SendFlags) -> Result<()> {
    let thread: Thread =
        ask(to.folder, Command::Send { thread: to.thread, message: message.join(" ") }).await?;
    say(format_args!("Sent to {} ({}), which is {}.", thread.id, one_line(&thread.title, 80), thread.state));
    if thread.host_offline_since.is_some() {
        say(format_args!(
            "{} is offline, so the message waits until it is back.",
            one_line(&thread.host, 80)
        ));
    }
    Ok(())
}

/// The agent takes this process's place.
pub async fn resume(ThreadFlags { thread, folder }: ThreadFlags) -> Result<ExitCode> {
    let resumption: Resumption = ask(folder, Command::Resume { thread }).await?;
    let folder = local_path(&resumption.folder);
    if !folder.is_dir() {
        bail!(
            "Its worktree is on {}. There, run: {}",
            one_line(&resumption.host, 80),
            one_line(&resumption.command_line(), 5_000)
        );
    }
    let mut agent = std::process::Command::new(resumption.agent.as_str());
    let error = agent.args(resumption.arguments()).current_dir(folder).env_remove("CREWDECK_TOKEN").exec();
    Err(anyhow!("{} cannot be started: {error}.", resumption.agent))
}

pub async fn open(flags: OpenFlags, open_in_browser: fn(&str)) -> Result<ExitCode> {
    let env = Environment::of_this_process();
    let data_dir = flags.folder.resolve(&env)?;
    let thread: Option<Thread> =
        Client::find(&env, &data_dir)?.command(&env, Command::Find { thread: flags.thread }).await?;
    if flags.editor {
        let thread = thread.context("This folder is no thread's worktree. Name a thread.")?;
        let path = thread.worktree.filter(|path| std::path::Path::new(path).is_dir());
        let path = path.with_context(|| {
            format!("Thread {} has no worktree on this machine. If it was reclaimed, restore it.", thread.id)
        })?;
        // As with git, the variable can hold arguments.
        let editor = env.get("VISUAL").or(env.get("EDITOR")).unwrap_or("code");
        return Ok(exit_code(
            std::process::Command::new("/bin/sh")
                .args(["-c", &format!("{editor} \"$1\""), "sh", &path])
                .status()?,
        ));
    }
    let local = || Address::read(&data_dir).map(|address| address.public_url.unwrap_or(address.url));
    let origin = env
        .get("CREWDECK_URL")
        .map(str::to_owned)
        .or_else(|| Some(Membership::read(&data_dir)?.server))
        .or_else(local);
    let page = thread.map(|thread| format!("threads/{}", thread.id)).unwrap_or_default();
    let url = format!("{}/{page}", origin.unwrap_or_default().trim_end_matches('/'));
    say(&url);
    open_in_browser(&url);
    Ok(ExitCode::SUCCESS)
}

pub async fn act(ThreadFlags { thread, folder }: ThreadFlags, action: Action) -> Result<()> {
    let done: Value = ask(folder, Command::Act { thread, action }).await?;
    let [id, path] = ["id", "path"].map(|field| text(&done[field]));
    match action {
        Action::Restore => say(format_args!("{path} is back.")),
        _ => say(format_args!("{path} was reclaimed. `crewdeck restore {id}` brings it back.")),
    }
    Ok(())
}

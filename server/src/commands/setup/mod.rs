//! `crewdeck setup`: Crewdeck's entries in the agents' own settings.

mod entries;
mod file;

use std::io::{BufRead, Write};
use std::path::{Path, PathBuf};

use anyhow::{Result, bail};
use crewdeck_engine::Environment;
use crewdeck_engine::agents::WakingChange;
use crewdeck_engine::transcript::Folders;
use crewdeck_model::history::Agent;
use crewdeck_model::watch::waking::{Switch, Waking};
use reqwest::Method;
use serde_json::json;

pub use self::entries::{Entries, Wanted};
use super::host::Membership;
use super::{say, store};
use crate::cli::{SetupFlags, StoreFlags};
use crate::client::Client;
use crate::config::{self, Sources};

pub async fn setup(flags: SetupFlags) -> Result<()> {
    let env = Environment::of_this_process();
    let data_dir = config::data_dir(
        flags.store.data_dir.clone(),
        &Sources::with_file(&env, flags.store.config.as_deref())?,
    )?;
    let agents = match (flags.agent, installed(&env)) {
        (Some(agent), _) => vec![agent],
        (None, found) if found.is_empty() => vec![Agent::Claude, Agent::Codex],
        (None, found) => found,
    };
    let entries = Entries::new(&env, &data_dir)?;
    let change = |wanted, question: &str| -> Result<bool> {
        let edits = || {
            agents
                .iter()
                .map(|agent| entries.edits(*agent, wanted))
                .collect::<Result<Vec<_>>>()
                .map(|edits| edits.concat())
        };
        let shown = edits()?;
        shown.iter().for_each(|edit| say(edit.diff()));
        let is_agreed = shown.is_empty() || flags.yes || ask(question)?;
        // Read again, since an agent may have written its settings meanwhile.
        edits()?.iter().filter(|_| is_agreed).try_for_each(file::Edit::apply)?;
        Ok(is_agreed)
    };
    let wanted = if flags.undo {
        Wanted::Nothing
    } else if flags.allow_tools {
        Wanted::AllowedTools
    } else {
        Wanted::HooksAndTools
    };
    if !change(wanted, "Make these changes?")? {
        bail!("Nothing was changed. Answer y, or add --yes.");
    }
    let names = Vec::from_iter(agents.iter().map(|agent| agent.name())).join(" and ");
    if flags.undo {
        say(format_args!("Crewdeck is in no settings of {names}. Waking is switched in Settings, Agents."));
        return Ok(());
    }
    say(format_args!("{names}: set up. Sessions that are open need a restart."));
    if agents.contains(&Agent::Codex) {
        say("Codex asks you to trust the new hooks when it next starts, and runs none until you do.");
    }
    if !flags.yes && !flags.allow_tools {
        change(
            Wanted::AllowedTools,
            "Also let agents spawn and message workers without asking you? A lead that works unattended needs that.",
        )?;
    }
    let Waking { per_pr, per_day, .. } = Waking::default();
    let question = format!(
        "Wake an idle lead when a worker's PR breaks? Each wake is a turn that you pay for; the caps start at {per_pr} a PR and {per_day} a day."
    );
    if flags.wake || !flags.yes && ask(&question)? {
        turn_waking_on(&env, &data_dir, flags.store).await?;
    }
    Ok(())
}

/// Those with a folder of their own, or a command on the PATH.
pub fn installed(env: &Environment) -> Vec<Agent> {
    let is_there = |agent: &Agent| {
        Folders::new(env).home(*agent).is_some_and(Path::exists) || on_path(env, agent.as_str()).is_some()
    };
    [Agent::Claude, Agent::Codex].into_iter().filter(is_there).collect()
}

fn on_path(env: &Environment, command: &str) -> Option<PathBuf> {
    std::env::split_paths(&env.path("PATH")?)
        .map(|folder| folder.join(command))
        .find(|file| file.is_absolute() && file.is_file())
}

/// Anything but a yes is a no, the end of input too.
fn ask(question: &str) -> Result<bool> {
    write!(std::io::stdout(), "{question} [y/N] ").and_then(|()| std::io::stdout().flush())?;
    let answer = std::io::stdin().lock().lines().next().transpose()?.unwrap_or_default();
    say("");
    Ok(["y", "yes"].contains(&answer.trim().to_lowercase().as_str()))
}

async fn turn_waking_on(env: &Environment, data_dir: &Path, flags: StoreFlags) -> Result<()> {
    if env.get("CREWDECK_URL").is_some() {
        Client::find(env, data_dir)?
            .call(Method::PATCH, &["me", "waking"], Some(json!({ "state": "on" })))
            .await?;
    } else if let Some(Membership { server, .. }) = Membership::read(data_dir) {
        say(format_args!(
            "A host cannot spend for you. Turn waking on at {server}/settings/agents, and start `crewdeck host` with --allow-runs."
        ));
        return Ok(());
    } else {
        let engine = store::open(flags, env).await?;
        let on = WakingChange { state: Some(Switch::On), ..WakingChange::default() };
        let changed = async { engine.change_waking(&engine.local_owner().await?, on).await }.await;
        engine.close().await;
        changed?;
    }
    say("Waking is on. Its caps and its pause switch are in Settings, Agents.");
    Ok(())
}

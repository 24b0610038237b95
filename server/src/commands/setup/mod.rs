//! `crewdeck setup`: Crewdeck's entries in the agents' own settings.

mod entries;
mod file;
mod json;
mod record;
mod server;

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
        if is_agreed {
            // Read again, since an agent may have written its settings meanwhile.
            file::Edit::apply_all(&edits()?)?;
        }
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
        say(format_args!(
            "{names}: what setup put in is out. Rules and keys that it has no record of adding stay."
        ));
        // With no hooks, a lead that has ended could still be woken by a run.
        return if flags.agent.is_none() {
            switch_waking(&env, &data_dir, flags.store, Switch::Off).await
        } else {
            Ok(())
        };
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
        switch_waking(&env, &data_dir, flags.store, Switch::On).await?;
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

async fn switch_waking(env: &Environment, data_dir: &Path, flags: StoreFlags, state: Switch) -> Result<()> {
    if env.get("CREWDECK_URL").is_some() {
        Client::find(env, data_dir)?
            .call(Method::PATCH, &["me", "waking"], Some(json!({ "state": state })))
            .await?;
    } else if let Some(Membership { server, .. }) = Membership::read(data_dir) {
        say(format_args!(
            "A host cannot switch waking. Turn it {state} at {server}/settings/agents; this machine is woken only with `crewdeck host --allow-runs`."
        ));
        return Ok(());
    } else {
        let database = store::database(flags, env)?;
        if state == Switch::Off && database.contents().await?.is_none() {
            return Ok(());
        }
        let engine = store::open(database, env).await?;
        let change = WakingChange { state: Some(state), ..WakingChange::default() };
        let changed = async { engine.change_waking(&engine.local_owner().await?, change).await }.await;
        engine.close().await;
        changed?;
    }
    say(format_args!("Waking is {state}. Its caps and its pause switch are in Settings, Agents."));
    Ok(())
}

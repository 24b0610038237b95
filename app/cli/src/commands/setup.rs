//! `crewdeck setup`: Crewdeck's entries in the agents' own settings.

use std::io::{BufRead, Write};
use std::path::Path;

use anyhow::{Result, bail};
use crewdeck_agents::cli;
use crewdeck_agents::setup::{Edit, Installation, Wanted, installed_agents};
use crewdeck_model::history::Agent;
use crewdeck_model::watch::waking::{Switch, Waking};
use crewdeck_system::Environment;
use reqwest::Method;
use serde_json::json;

use crate::client::Client;
use crate::flags::{SetupFlags, StoreFlags};
use crate::membership::Membership;
use crate::sources::Sources;
use crate::{say, sources};

/// `switch_in_store` switches waking in this machine's own store, and says whether there is one.
pub async fn setup(
    flags: SetupFlags,
    switch_in_store: impl AsyncFnOnce(StoreFlags, Switch) -> Result<bool>,
) -> Result<()> {
    let env = Environment::of_this_process();
    let data_dir = sources::data_dir(
        flags.store.data_dir.clone(),
        &Sources::with_file(&env, flags.store.config.as_deref())?,
    )?;
    let agents = match (flags.agent, installed_agents(&env)) {
        (Some(agent), _) => vec![agent],
        (None, found) if found.is_empty() => Agent::ALL.to_vec(),
        (None, found) => found,
    };
    let installation = Installation::new(&env, &data_dir)?;
    let change = |wanted, question: &str| -> Result<bool> {
        let edits = || {
            agents
                .iter()
                .map(|agent| installation.edits(*agent, wanted))
                .collect::<Result<Vec<_>>>()
                .map(|edits| edits.concat())
        };
        let shown = edits()?;
        shown.iter().for_each(|edit| say(edit.diff()));
        let is_agreed = shown.is_empty() || flags.yes || ask(question)?;
        if is_agreed {
            // Read again, since an agent may have written its settings meanwhile.
            Edit::apply_all(&edits()?)?;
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
    let names = agents.iter().map(|agent| agent.name()).collect::<Vec<_>>().join(" and ");
    if flags.undo {
        say(format_args!(
            "{names}: what setup put in is out. Rules and keys that it has no record of adding stay."
        ));
        // With no hooks, a lead that has ended could still be woken by a run.
        return if flags.agent.is_none() {
            switch_waking(&env, &data_dir, flags.store, Switch::Off, switch_in_store).await
        } else {
            Ok(())
        };
    }
    say(format_args!("{names}: set up. Sessions that are open need a restart."));
    agents.iter().filter_map(|agent| cli(*agent).setup_advice()).for_each(say);
    if !flags.yes && !flags.allow_tools {
        change(
            Wanted::AllowedTools,
            "Also let agents spawn and message workers without asking you? A lead that works unattended \
             needs that.",
        )?;
    }
    let Waking { per_pr, per_day, .. } = Waking::default();
    let question = format!(
        "Wake an idle lead when a worker's PR breaks? Each wake is a turn that you pay for; the caps \
         start at {per_pr} a PR and {per_day} a day."
    );
    if flags.wake || !flags.yes && ask(&question)? {
        switch_waking(&env, &data_dir, flags.store, Switch::On, switch_in_store).await?;
    }
    Ok(())
}

/// Anything but a yes is a no, the end of input too.
fn ask(question: &str) -> Result<bool> {
    write!(std::io::stdout(), "{question} [y/N] ").and_then(|()| std::io::stdout().flush())?;
    let answer = std::io::stdin().lock().lines().next().transpose()?.unwrap_or_default();
    say("");
    Ok(["y", "yes"].contains(&answer.trim().to_lowercase().as_str()))
}

async fn switch_waking(
    env: &Environment,
    data_dir: &Path,
    flags: StoreFlags,
    state: Switch,
    switch_in_store: impl AsyncFnOnce(StoreFlags, Switch) -> Result<bool>,
) -> Result<()> {
    if env.get("CREWDECK_URL").is_some() {
        Client::find(env, data_dir)?
            .call(Method::PATCH, &["me", "waking"], Some(json!({ "state": state })))
            .await?;
    } else if let Some(Membership { server, .. }) = Membership::read(data_dir) {
        say(format_args!(
            "A host cannot switch waking. Turn it {state} at {server}/settings/agents; this machine is \
             woken only with `crewdeck host --allow-runs`."
        ));
        return Ok(());
    } else if !switch_in_store(flags, state).await? {
        return Ok(());
    }
    say(format_args!("Waking is {state}. Its caps and its pause switch are in Settings, Agents."));
    Ok(())
}

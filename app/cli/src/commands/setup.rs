//! `crewdeck setup`: Crewdeck's entries in the agents' own settings.

use std::collections::HashSet;
use std::io::{BufRead, Write};
use std::path::{Path, PathBuf};

use anyhow::{Result, bail};
use crewdeck_agents::setup::{Edit, Installation, Wanted, installed_agents};
use crewdeck_agents::{cli, profile};
use crewdeck_host::PATH_FILE;
use crewdeck_model::history::Agent;
use crewdeck_model::watch::waking::{Switch, Waking};
use crewdeck_system::{Environment, private};
use reqwest::Method;
use serde_json::json;

use crate::client::Client;
use crate::flags::{SetupFlags, StoreFlags};
use crate::membership::Membership;
use crate::sources::Sources;
use crate::{say, sources};

/// The answers that are kept with a person's settings.
#[derive(Clone, Copy)]
pub struct Choices {
    pub waking: Option<Switch>,
    pub watches_new_prs: bool,
}

/// `store_here` puts those into this machine's own store, and says whether there is one.
pub async fn setup(
    flags: SetupFlags,
    store_here: impl AsyncFnOnce(StoreFlags, Choices) -> Result<bool>,
) -> Result<()> {
    let env = Environment::of_this_process();
    let data_dir = sources::data_dir(
        flags.store.data_dir.clone(),
        &Sources::with_file(&env, flags.store.config.as_deref())?,
    )?;
    let agents = match (flags.agent, installed_agents(&env)) {
        (Some(agent), _) => vec![agent],
        (None, found) if found.is_empty() => {
            say("No agent was found on this machine, so this is for all of them. --agent picks one.");
            Agent::ALL.to_vec()
        }
        (None, found) => found,
    };
    let installation = Installation::new(&env, &data_dir)?;
    let mut named = HashSet::new();
    let mut change = |wanted, summary: &str, question: &str| -> Result<bool> {
        let edits = || {
            agents
                .iter()
                .map(|agent| installation.edits(*agent, wanted))
                .collect::<Result<Vec<_>>>()
                .map(|edits| edits.concat())
        };
        let shown = edits()?;
        if !shown.is_empty() {
            say(summary);
        }
        for edit in &shown {
            if flags.diff {
                say(edit.diff());
            } else if named.insert(edit.path().to_owned()) {
                say(format_args!("  {}", edit.path().display()));
            }
        }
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
    let names = Agent::names(&agents, "and");
    let summary = if flags.undo {
        format!("This takes Crewdeck's hooks and tools out of {names}, in:")
    } else {
        format!(
            "This gives {names} Crewdeck's hooks, which report each session's state and bring it news, and its tools, \
             such as thread_spawn.\nThe rest of each file stays. --diff shows each line, and --undo takes it out again. It changes:"
        )
    };
    if !change(wanted, &summary, "Make these changes?")? {
        bail!("Nothing was changed. Answer y, or add --yes.");
    }
    if flags.undo {
        say(format_args!(
            "{names}: what setup put in is out. Rules and keys that it has no record of adding stay."
        ));
        if flags.agent.is_some() {
            return Ok(());
        }
        remove_offered_profile()?;
        // With no hooks, a lead that has ended could still be woken by a run.
        return store(
            &env,
            &data_dir,
            flags.store,
            Choices { waking: Some(Switch::Off), watches_new_prs: false },
            store_here,
        )
        .await;
    }
    private::create_folder(&data_dir)?;
    private::replace_file(
        &data_dir.join(PATH_FILE),
        env.path("PATH").unwrap_or_default().as_os_str().as_encoded_bytes(),
    )?;
    say(format_args!("{names}: set up. Sessions that are open need a restart."));
    agents.iter().filter_map(|agent| cli(*agent).setup_advice()).for_each(say);

    if !flags.yes && !flags.allow_tools {
        let summary = "A lead that works unattended has nobody to ask before it spawns or messages a worker. Allowing that changes its settings.";
        change(Wanted::AllowedTools, summary, "Let agents call Crewdeck's tools without asking you?")?;
    }
    let is_wanted = |flag: bool, question: &str| Ok::<_, anyhow::Error>(flag || !flags.yes && ask(question)?);
    let Waking { per_pr, per_day, .. } = Waking::default();
    let question = format!(
        "Wake an idle lead when a worker reports or its PR breaks? Each wake is a turn that you pay for; the caps \
         start at {per_pr} a PR and {per_day} a day."
    );
    let waking = is_wanted(flags.wake, &question)?.then_some(Switch::On);
    if let Some(file) = sources::profiles_file() {
        let question = "Let workers edit, run tests, commit and push in their own worktrees, without asking? Your own sessions stay as they are.";
        if !file.exists() && is_wanted(flags.workers, question)? {
            file.parent().map(private::create_folder).transpose()?;
            private::replace_file(&file, profile::offered().as_bytes())?;
        }
        if let Err(problem) = profile::Profiles::read(&file) {
            eprintln!("warning: {problem} No worker starts until it is mended.");
        } else if file.exists() {
            say(format_args!(
                "What workers may do is in {}. `crewdeck doctor` says whether that is enough.",
                file.display()
            ));
        } else {
            say(
                "Workers get only what your agents' own settings allow, which may be nothing. --workers changes that.",
            );
        }
    }
    let watches_new_prs =
        is_wanted(flags.watch, "Watch each new PR of yours, and not only those of workers?")?;
    if waking.is_none() && !watches_new_prs {
        return Ok(());
    }
    store(&env, &data_dir, flags.store, Choices { waking, watches_new_prs }, store_here).await
}

/// One that its owner has edited stays.
fn remove_offered_profile() -> Result<()> {
    let is_as_offered =
        |file: &PathBuf| std::fs::read_to_string(file).is_ok_and(|text| text == profile::offered());
    Ok(sources::profiles_file().filter(is_as_offered).map_or(Ok(()), std::fs::remove_file)?)
}

/// Anything but a yes is a no, the end of input too.
fn ask(question: &str) -> Result<bool> {
    write!(std::io::stdout(), "{question} [y/N] ").and_then(|()| std::io::stdout().flush())?;
    let answer = std::io::stdin().lock().lines().next().transpose()?.unwrap_or_default();
    say("");
    Ok(["y", "yes"].contains(&answer.trim().to_lowercase().as_str()))
}

async fn store(
    env: &Environment,
    data_dir: &Path,
    flags: StoreFlags,
    choices: Choices,
    store_here: impl AsyncFnOnce(StoreFlags, Choices) -> Result<bool>,
) -> Result<()> {
    let Choices { waking, watches_new_prs } = choices;
    if env.get("CREWDECK_URL").is_some() {
        let client = Client::find(env, data_dir)?;
        if let Some(state) = waking {
            client.call(Method::PATCH, &["me", "waking"], Some(json!({ "state": state }))).await?;
        }
        if watches_new_prs {
            client.call(Method::PUT, &["me", "watching"], Some(json!({ "new_prs": true }))).await?;
        }
    } else if let Some(Membership { server, .. }) = Membership::read(data_dir) {
        if let Some(state) = waking {
            say(format_args!(
                "A host cannot switch waking. Turn it {state} at {server}/settings/agents; this machine is \
                 woken only with `crewdeck host --allow-runs`."
            ));
        }
        if watches_new_prs {
            say(format_args!(
                "A host cannot change your settings. Switch on Watch my new PRs at {server}/settings."
            ));
        }
        return Ok(());
    } else if !store_here(flags, choices).await? {
        return Ok(());
    }
    if let Some(state) = waking {
        say(format_args!("Waking is {state}. Its caps and its pause switch are in Settings, Agents."));
    }
    if watches_new_prs {
        say("Your new PRs are watched.");
    }
    Ok(())
}

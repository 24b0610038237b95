//! `crewdeck brief`: a brief straight from a transcript, with no server, or a thread's from its server.

use crewdeck_model::history::Agent;
use std::io::{ErrorKind, IsTerminal, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, bail};
use crewdeck_agents::{Folders, transcript};
use crewdeck_host::{LocalHost, Location, locate, whereabouts};
use crewdeck_model::brief::{Brief, Budget, Request};
use crewdeck_model::text;
use crewdeck_system::{Environment, local_path};

use crewdeck_host::calls::Command;

use crate::client::Client;
use crate::flags::BriefFlags;
use crate::sources::UsageError;

pub async fn brief(flags: BriefFlags) -> Result<()> {
    let BriefFlags { file, mode, turns, max_chars, resume, cwd, json, folder, .. } = flags;
    let request = Request { mode, turns, max_chars, resume };
    let budget = checked(request)?;
    let env = Environment::of_this_process();
    let brief: crewdeck_api::Brief = match file.as_deref().and_then(thread_named_by) {
        Some(thread) => {
            let asked = async {
                Client::find(&env, &folder.resolve(&env)?)?
                    .command(&env, Command::Brief { thread: thread.into(), request })
                    .await
            };
            asked.await.map_err(|error| {
                anyhow!("There is no file {thread}, so it was taken for a thread. {error}")
            })?
        }
        None => make(&env, file, cwd, budget, &[]).await?.into(),
    };
    let text = if json { serde_json::to_string(&brief)? + "\n" } else { brief.text };
    match std::io::stdout().write_all(text.as_bytes()) {
        Err(error) if error.kind() != ErrorKind::BrokenPipe => Err(error.into()),
        _ => Ok(()),
    }
}

/// A word that names no file, and does not look like a transcript's path, names a thread.
fn thread_named_by(word: &Path) -> Option<&str> {
    let looks_like_a_file = word.is_absolute()
        || word.starts_with(".")
        || word.extension().is_some_and(|end| end == "jsonl" || end == "zst");
    word.to_str().filter(|_| !looks_like_a_file && !word.is_file())
}

pub fn checked(request: Request) -> Result<Budget, UsageError> {
    request.checked().map_err(|error| UsageError(error.to_string()))
}

/// Briefs `file`, or else the newest session in `folder` or the current one. The sessions with the ids
/// `rescues` are taken only where there is no other.
pub async fn make(
    env: &Environment,
    file: Option<PathBuf>,
    folder: Option<PathBuf>,
    budget: Budget,
    rescues: &[String],
) -> Result<Brief> {
    if let Some(folder) = folder.as_ref().filter(|folder| !folder.is_dir()) {
        bail!("There is no folder {}. Check --cwd.", folder.display());
    }
    let here = || {
        std::path::absolute(folder.as_deref().unwrap_or(Path::new(".")))
            .context("The current folder is gone.")
    };
    let file = match file {
        Some(file) => file,
        None => newest_session(env, &here()?, rescues)?,
    };
    let conversation = transcript::read_for_brief(&file, budget)
        .map_err(|error| anyhow!("{} cannot be read: {error}.", file.display()))?;
    let damage = conversation.damage.report();
    if !conversation.has_words {
        let cause = damage.map(|damage| format!(": {damage}")).unwrap_or_default();
        bail!(
            "{} has no turns{cause}. Give a transcript of {}, as JSON lines in UTF-8.",
            file.display(),
            Agent::any_of()
        );
    }
    if let Some(damage) = damage {
        eprintln!("warning: in {}, {damage}.", file.display());
    }
    let sessions_own =
        if folder.is_none() { conversation.facts.cwd.and_then(|cwd| locate(Path::new(&cwd))) } else { None };
    let sessions_own =
        sessions_own.map(|own| local_path(&own.checkout.unwrap_or(own.cwd))).filter(|own| own.is_dir());
    let workspace = LocalHost::new(env.clone()).workspace(&sessions_own.map_or_else(here, Ok)?).await;
    Ok(conversation.plan.write(&conversation.turns, &workspace, chrono::Utc::now()))
}

/// The newest in this folder's checkout, or outside git in the folder itself.
fn newest_session(env: &Environment, folder: &Path, rescues: &[String]) -> Result<PathBuf> {
    let home = |location: Location| location.checkout.unwrap_or(location.cwd);
    let here = locate(folder).map(home);
    let mut own = None;
    let mut newest_rescue = None;
    let listing = Folders::new(env).list(None);
    for problem in listing.problems {
        eprintln!("warning: {problem}");
    }
    for file in listing.files {
        let Ok(probe) = transcript::probe(&local_path(&file.path)) else { continue };
        if probe.first.is_none() || probe.facts.parent.is_some() || whereabouts(&probe).map(home) != here {
            continue;
        }
        if file.own_id(&probe.facts).is_none_or(|id| !rescues.contains(&id)) {
            own = Some(file);
            break;
        }
        newest_rescue.get_or_insert(file);
    }
    let file = own.or(newest_rescue).with_context(|| {
        format!(
            "No session of {} was found for {}. Run this where the agent worked, or \
             name its transcript.",
            Agent::any_of(),
            folder.display()
        )
    })?;
    if std::io::stderr().is_terminal() {
        let age = text::age((chrono::Utc::now() - file.modified_at).num_seconds());
        eprintln!("crewdeck: {}'s session of {age} ago, {}", file.agent.name(), file.path);
    }
    Ok(local_path(&file.path))
}

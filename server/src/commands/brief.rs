//! `crewdeck brief`: a brief straight from a transcript, with no server.

use std::io::{ErrorKind, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, bail};
use crewdeck_engine::Environment;
use crewdeck_engine::host::{LocalHost, local_path, locate};
use crewdeck_engine::transcript::{self, Folders};
use crewdeck_model::brief::{Brief, Budget, Request};

use super::rescue::Rescues;
use crate::api;
use crate::cli::BriefFlags;
use crate::config::UsageError;

pub async fn brief(flags: BriefFlags) -> Result<()> {
    let BriefFlags { file, mode, turns, max_chars, resume, cwd, json, .. } = flags;
    let budget = checked(Request { mode, turns, max_chars, resume })?;
    let brief = make(&Environment::of_this_process(), file, cwd, budget).await?;
    let text = if json { serde_json::to_string(&api::Brief::from(brief))? + "\n" } else { brief.text };
    match std::io::stdout().write_all(text.as_bytes()) {
        Err(error) if error.kind() != ErrorKind::BrokenPipe => Err(error.into()),
        _ => Ok(()),
    }
}

pub fn checked(request: Request) -> Result<Budget, UsageError> {
    request.checked().map_err(|error| UsageError(error.to_string()))
}

/// Of `file`, or else of the newest session in `folder` or the current one.
pub async fn make(
    env: &Environment,
    file: Option<PathBuf>,
    folder: Option<PathBuf>,
    budget: Budget,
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
        None => newest_session(env, &here()?)?,
    };
    let conversation = transcript::read_for_brief(&file, budget)
        .map_err(|error| anyhow!("{} cannot be read: {error}.", file.display()))?;
    let damage = conversation.damage.report();
    if !conversation.has_words {
        let cause = damage.map(|damage| format!(": {damage}")).unwrap_or_default();
        bail!(
            "{} has no turns{cause}. Give a transcript of Claude Code or Codex, as JSON lines in UTF-8.",
            file.display()
        );
    }
    if let Some(damage) = damage {
        eprintln!("warning: in {}, {damage}.", file.display());
    }
    let sessions_own =
        conversation.facts.cwd.map(PathBuf::from).filter(|cwd| folder.is_none() && cwd.is_dir());
    let workspace = LocalHost::new(env.clone()).workspace(&sessions_own.map_or_else(here, Ok)?).await;
    Ok(conversation.plan.write(&conversation.turns, &workspace, chrono::Utc::now()))
}

/// The newest that is in this very folder, or else elsewhere in its checkout. A rescue's own session
/// is never the one that needs rescuing.
fn newest_session(env: &Environment, folder: &Path) -> Result<PathBuf> {
    let (here, rescues, mut nearby) = (locate(folder), Rescues::load(env)?, None);
    for file in Folders::new(env).list(None) {
        let path = local_path(&file.path);
        let Ok(probe) = transcript::probe(&path) else { continue };
        if probe.first.is_none() || probe.facts.parent.is_some() || rescues.has(file.own_id(&probe.facts)) {
            continue;
        }
        match (probe.facts.cwd.and_then(|cwd| locate(Path::new(&cwd))), &here) {
            (Some(there), Some(here)) if there.cwd == here.cwd => return Ok(path),
            (Some(there), Some(here)) if there.checkout.is_some() && there.checkout == here.checkout => {
                nearby.get_or_insert(path);
            }
            _ => {}
        }
    }
    nearby.with_context(|| {
        format!(
            "No session of Claude Code or Codex was found for {}. Run this where the agent worked, or name its transcript.",
            folder.display()
        )
    })
}

//! `crewdeck rescue`: a second agent, started on a task and a brief.

use std::fs;
use std::io::Write;
use std::path::PathBuf;
use std::process::{ExitCode, Stdio};

use anyhow::{Context, Result};
use chrono::Utc;
use crewdeck_agents::runs::{self, Printing, SessionChoice};
use crewdeck_agents::{Folders, cli, transcript};
use crewdeck_model::Time;
use crewdeck_model::brief::{Mode, NO_TASK, Request};
use crewdeck_model::history::Agent;
use crewdeck_model::path::HostPath;
use crewdeck_model::text::{counted, number};
use crewdeck_system::{Environment, host_path, local_path};
use serde::{Deserialize, Serialize};
use tokio::io::AsyncWriteExt;

use super::brief;
use super::child::{catch_signals, exit_code, spawn, supervise};
use crate::flags::RescueFlags;
use crate::sources;
use crate::sources::{Sources, UsageError};

pub async fn rescue(flags: RescueFlags) -> Result<ExitCode> {
    let env = Environment::of_this_process();
    let RescueFlags {
        session_context_mode: mode,
        session_turns: turns,
        session_max_chars: max_chars,
        resume,
        ..
    } = flags;
    let budget = brief::checked(Request { mode, turns, max_chars, resume })?;
    let is_briefed =
        (flags.session_context || mode.is_some() || flags.session_file.is_some()) && mode != Some(Mode::None);
    let task = flags.task.join(" ");
    if task.trim().is_empty() && !is_briefed {
        return Err(UsageError(
            "Say what the agent should do, or add --session-context to hand it this folder's session.".into(),
        )
        .into());
    }
    let folder = host_path(&std::env::current_dir()?);
    let rescues = Rescues::load(&env)?;
    let last = resume.then(|| rescues.last(&folder, flags.agent)).transpose()?;
    let usual = Agent::DEFAULT_RESCUER.or_first_of(&runs::runnable(&env));
    let agent = last.map(|last| last.agent).or(flags.agent).unwrap_or(usual);

    let mut session = last.and_then(|last| last.session.clone());
    let mut prompt = if task.trim().is_empty() { NO_TASK.to_owned() } else { task };
    if is_briefed {
        let earlier: Vec<_> = rescues.all.iter().filter_map(|rescue| rescue.session.clone()).collect();
        let brief = brief::make(&env, flags.session_file, None, budget, &earlier).await?;
        let turns = counted(brief.turns as u64, "turn");
        let chars = number(brief.text.chars().count() as u64);
        let summary = if brief.has_summary { "a summary and " } else { "" };
        eprintln!("crewdeck: handing {} a brief of {summary}{turns}, in {chars} characters.", agent.name());
        prompt = format!("{}\n{prompt}", brief.text);
    } else if mode.is_none() && (turns.is_some() || max_chars.is_some()) {
        eprintln!("warning: no brief is sent without --session-context.");
    }

    if !resume && cli(agent).capabilities().takes_session_id {
        session = Some(uuid::Uuid::new_v4().to_string());
    }
    let choice = match session.as_deref() {
        id if !resume => SessionChoice::New(id),
        Some(id) => SessionChoice::Resume(id),
        None => SessionChoice::ResumeLast,
    };
    let mut command = runs::command(agent, &env, choice, Printing::ForPeople)
        .context("The last rescue's session is not known. Leave out --resume to start a new one.")?;
    let began = Utc::now();
    let signals = catch_signals().await?;
    let mut child = spawn(command.stdin(Stdio::piped()))?;
    let mut input = child.stdin.take().context("The agent has no standard input.")?;
    let text = prompt.clone();
    // An agent that stops reading says why itself.
    tokio::spawn(async move { input.write_all(text.as_bytes()).await });
    let status = supervise(child, signals).await?;

    if !resume {
        let written = written_session(&env, agent, began, &prompt);
        if written.is_some() || status.success() {
            rescues.add(Rescue { folder, agent, session: session.or(written) })?;
        }
    }
    Ok(exit_code(status))
}

/// Finds the session of an agent that picks its own ids, by the prompt that it opens with.
fn written_session(env: &Environment, agent: Agent, since: Time, prompt: &str) -> Option<String> {
    Folders::new(env).list(Some(since)).files.into_iter().filter(|file| file.agent == agent).find_map(
        |file| {
            let probe = transcript::probe(&local_path(&file.path)).ok()?;
            if probe.first.is_some_and(|first| first.text == prompt.trim()) {
                file.own_id(&probe.facts)
            } else {
                None
            }
        },
    )
}

#[derive(Serialize, Deserialize)]
struct Rescue {
    folder: HostPath,
    agent: Agent,
    /// This is `None` when the agent wrote no transcript that could be found.
    session: Option<String>,
}

/// The rescues that were started on this machine, oldest first: one JSON line each, in the data folder.
struct Rescues {
    file: PathBuf,
    all: Vec<Rescue>,
}

impl Rescues {
    fn load(env: &Environment) -> Result<Self> {
        let file = sources::data_dir(None, &Sources::with_file(env, None)?)?.join("rescues.jsonl");
        let text = fs::read_to_string(&file).unwrap_or_default();
        Ok(Self { all: text.lines().filter_map(|line| serde_json::from_str(line).ok()).collect(), file })
    }

    fn last(&self, folder: &HostPath, agent: Option<Agent>) -> Result<&Rescue> {
        let is_meant =
            |rescue: &&Rescue| rescue.folder == *folder && agent.is_none_or(|agent| agent == rescue.agent);
        let last = self.all.iter().rfind(is_meant);
        last.with_context(|| {
            format!("There is no rescue to resume in {folder}. Leave out --resume to start one.")
        })
    }

    fn add(&self, rescue: Rescue) -> Result<()> {
        let append = || {
            self.file.parent().map_or(Ok(()), crewdeck_system::private::create_folder)?;
            let line = serde_json::to_string(&rescue)? + "\n";
            fs::OpenOptions::new().create(true).append(true).open(&self.file)?.write_all(line.as_bytes())
        };
        append().with_context(|| {
            format!("{} cannot be written, so this rescue cannot be resumed.", self.file.display())
        })
    }
}

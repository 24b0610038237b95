//! `crewdeck hook` and `crewdeck await-news`, which agents run. Neither may ever stand in an agent's way.

use std::io::{Read, Write};
use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Duration;

use anyhow::{Context, Result};
use crewdeck_engine::Environment;
use crewdeck_engine::agents::{Moment, Report};
use crewdeck_engine::host::Spool;
use crewdeck_model::agent::Activity;
use crewdeck_model::history::Agent;
use serde::Deserialize;
use serde_json::json;

use crate::calls::Call;
use crate::cli::{FolderFlag, HookFlags};
use crate::client::Client;

/// Codex gives the hooks for an interrupt and a session's end one second.
const DEADLINE: Duration = Duration::from_millis(700);
const LARGEST_EVENT: u64 = 64 << 20;

#[derive(Deserialize)]
struct Event {
    hook_event_name: String,
    session_id: String,
    cwd: PathBuf,
    transcript_path: Option<PathBuf>,
    source: Option<String>,
    error: Option<serde_json::Value>,
    /// Set when a subagent caused it.
    agent_id: Option<String>,
}

impl Event {
    /// `None` for one that changes nothing.
    fn meaning(&self, before: Option<Activity>) -> Option<(Moment, Activity)> {
        Some(match self.hook_event_name.as_str() {
            // Compacting happens in the middle of a turn too.
            "SessionStart" if self.source.as_deref() == Some("compact") => return None,
            "SessionStart" | "Interrupt" => (Moment::Other, Activity::Idle),
            "UserPromptSubmit" => (Moment::Prompt, Activity::Working),
            "PermissionRequest" => (Moment::Other, Activity::Permission),
            "PostToolUse" if before == Some(Activity::Permission) => (Moment::Other, Activity::Working),
            "PostToolUse" if before != Some(Activity::Working) && self.agent_id.is_none() => {
                (Moment::Other, Activity::Working)
            }
            "Stop" => (Moment::Stop, Activity::Idle),
            "StopFailure" if self.error.as_ref().is_some_and(|error| error == "rate_limit") => {
                (Moment::Other, Activity::Quota)
            }
            "StopFailure" => (Moment::Other, Activity::Idle),
            "SessionEnd" => (Moment::End, Activity::Idle),
            _ => return None,
        })
    }

    fn agent(&self) -> Agent {
        let name = self.transcript_path.as_ref().and_then(|path| path.file_name()?.to_str());
        if name.is_some_and(|name| name.starts_with("rollout-")) { Agent::Codex } else { Agent::Claude }
    }
}

/// The work is on a thread of its own, so that no hang and no panic changes how this ends.
pub fn hook(flags: HookFlags) -> ExitCode {
    let (answer, answered) = std::sync::mpsc::channel();
    std::thread::spawn(move || answer.send(report(flags)));
    let _ = match answered.recv_timeout(DEADLINE) {
        Ok(Ok(Some(output))) => writeln!(std::io::stdout(), "{output}"),
        Ok(Err(error)) => writeln!(std::io::stderr(), "crewdeck: {error:#}"),
        Ok(Ok(None)) | Err(_) => Ok(()),
    };
    ExitCode::SUCCESS
}

#[tokio::main(flavor = "current_thread")]
async fn report(flags: HookFlags) -> Result<Option<serde_json::Value>> {
    let (env, mut input) = (Environment::of_this_process(), Vec::new());
    std::io::stdin().take(LARGEST_EVENT).read_to_end(&mut input)?;
    let event: Event = serde_json::from_slice(input.strip_prefix(b"\xef\xbb\xbf").unwrap_or(&input))
        .context("standard input is not a hook's event")?;
    let (data_dir, id) = (flags.folder.resolve(&env)?, event.session_id.as_str());
    let (spool, agent) = (Spool::new(&data_dir), flags.agent.unwrap_or(event.agent()));
    let Some((moment, activity)) = event.meaning(spool.activity(id)) else { return Ok(None) };
    let tell = async |moment, activity| {
        let record =
            spool.note((agent, id), (&event.cwd, event.transcript_path.as_deref()), activity, &env)?;
        if moment == Moment::End {
            spool.remove(id)?;
        }
        let report = Report {
            moment,
            agent: spool.describe(&record),
            record: env.get("CREWDECK_URL").map(|_| record.into()),
        };
        // With no server, there is nothing to say: it reads the spool when it is back.
        let answer = async { Client::for_agent(&env, &data_dir)?.ask(&Call::Hook(report)).await };
        anyhow::Ok(answer.await.ok().and_then(|text| text.as_str().map(str::to_owned)))
    };
    Ok(match (tell(moment, activity).await?, moment) {
        (Some(digest), Moment::Stop) => {
            tell(Moment::Other, Activity::Working).await?;
            Some(json!({ "decision": "block", "reason": digest }))
        }
        (digest, _) => digest.map(|digest| json!({ "hookSpecificOutput": { "hookEventName": event.hook_event_name, "additionalContext": digest } })),
    })
}

/// Status 2 has Claude Code start a turn with what stands on standard error.
pub fn await_news(folder: FolderFlag) -> ExitCode {
    let env = Environment::of_this_process();
    match folder.resolve(&env).ok().and_then(|data_dir| Spool::new(&data_dir).listen(&env).ok()?) {
        Some(digest) if writeln!(std::io::stderr(), "{digest}").is_ok() => ExitCode::from(2),
        _ => ExitCode::SUCCESS,
    }
}

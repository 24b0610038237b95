//! GitHub Copilot CLI.

mod profile;
mod records;
mod sessions;
mod setup;
#[cfg(test)]
mod tests;
mod work;

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use crewdeck_model::Time;
use crewdeck_model::agent::Activity;
use crewdeck_model::watch::digest::Route;
use crewdeck_system::Environment;
use serde_json::{Value, json};

use crate::hooks::{HookEvent, Moment};
use crate::profile::{AgentProfile, GitFolders};
use crate::runs::{Printing, RunEvent, SessionChoice, owned, text};
use crate::setup::{Edit, Installation, SetupRecord, Wanted};
use crate::transcript::{Reader, SessionFacts, TranscriptFormat};
use crate::work::WorkReader;
use crate::{ActivityChange, AgentCli, Capabilities};

const SESSION_VARIABLE: &str = "COPILOT_AGENT_SESSION_ID";
/// It ends with its turn when it has one of these flags.
const HEADLESS_FLAGS: [&str; 6] = ["-p", "--prompt", "-s", "--silent", "--output-format", "--acp"];

pub struct Copilot;

impl AgentCli for Copilot {
    fn capabilities(&self) -> Capabilities {
        Capabilities {
            wake_route: Route::Listener,
            waking_needs: Some(
                "Copilot CLI can be woken only with its experimental features on (--experimental)",
            ),
            undo_removes_turns: true,
            has_meta_argument: false,
            takes_session_id: true,
            has_name_index: true,
            refusal_phrases: &[],
            // It saves a result of over 20 KiB to a file.
            tool_result_bytes: 20_000,
            profile_keys: profile::KEYS,
            session_variable: SESSION_VARIABLE,
        }
    }

    fn home(&self, env: &Environment) -> Option<PathBuf> {
        env.path("COPILOT_HOME").or_else(|| Some(env.path("HOME")?.join(".copilot")))
    }

    fn transcript_format(&self) -> &'static TranscriptFormat {
        &TranscriptFormat {
            folders: &[sessions::FOLDER],
            depth: 2,
            file_prefix: Some(sessions::TRANSCRIPT),
            record_opening: "{\"type\":\"",
            strict_kinds: &["user.message", "assistant.message"],
            // It notes what a hook printed before it uses that.
            queued_kinds: &["hook.start", "hook.end"],
            activity_phrases: &["\"abort\"", "\"session.error\"", "\"permission.completed\""],
        }
    }

    fn transcript_key(&self, path: &Path, _stem: &str) -> Option<String> {
        let folder = path.parent()?.file_name()?.to_str()?;
        path.ends_with(sessions::TRANSCRIPT).then(|| format!("copilot/{folder}"))
    }

    fn transcript_path(&self, home: &Path, session_id: &str) -> Option<PathBuf> {
        Some(sessions::folder(home, session_id).join(sessions::TRANSCRIPT))
    }

    /// It goes by the name of the session's folder.
    fn session_id(&self, transcript_key: &str, _facts: &SessionFacts) -> Option<String> {
        transcript_key.strip_prefix("copilot/").map(str::to_owned)
    }

    fn session_names(&self, home: &Path, since: Option<Time>) -> HashMap<String, String> {
        sessions::names(home, since)
    }

    fn read_record(&self, line: &[u8], reader: &mut Reader) -> serde_json::Result<bool> {
        records::read(reader, &serde_json::from_slice(line)?)
    }

    fn read_work(&self, line: &str, reader: &mut WorkReader<'_>) {
        work::read(line, reader);
    }

    fn read_hook(&self, input: &[u8]) -> serde_json::Result<HookEvent> {
        let event: Value = serde_json::from_slice(input)?;
        let is_asking = event["notification_type"] == "permission_prompt";
        serde_json::from_value(json!({
            "hook_event_name": if is_asking { "PermissionRequest" } else { text(&event["hook_event_name"]) },
            "session_id": (["parent_agent_id", "session_id", "sessionId"].iter()).find_map(|key| event.get(key).filter(|id| id.is_string())),
            "cwd": event["cwd"],
            "agent_id": event["parent_agent_id"],
        }))
    }

    fn hook_answer(&self, event: &HookEvent, moment: Moment, text: &str) -> Value {
        if moment == Moment::Stop {
            event.common_answer(moment, text)
        } else {
            json!({ "additionalContext": text })
        }
    }

    /// A subagent fires hooks under an id of its own, as if it were a session. Its tool calls only show that a
    /// wait for a permission is over.
    fn hook_meaning(&self, event: &HookEvent, before: Option<Activity>) -> Option<(Moment, Activity)> {
        if event.agent_id.is_some() && event.hook_event_name != "PostToolUse" {
            return None;
        }
        // Its notification does not say whether it is a subagent's.
        if event.hook_event_name == "PermissionRequest" && before.is_none() {
            return None;
        }
        event.common_meaning(before)
    }

    fn is_headless(&self, _env: &Environment, arguments: &[String]) -> bool {
        arguments.iter().filter_map(|word| word.split('=').next()).any(|flag| HEADLESS_FLAGS.contains(&flag))
    }

    fn stored_activity(
        &self,
        home: &Path,
        _pid: u32,
        session_id: &str,
        known: Activity,
    ) -> Option<ActivityChange> {
        let transcript = self.transcript_path(home, session_id).filter(|_| known != Activity::Idle)?;
        Some((sessions::cut_back_at(&transcript)?.timestamp_micros(), Activity::Idle))
    }

    fn activity_after(&self, record: &Value) -> Option<Activity> {
        let is_subagents = record.get("agentId").is_some();
        match text(&record["type"]) {
            "permission.completed" if record["data"]["result"]["kind"] == "cancelled" => Some(Activity::Idle),
            "permission.completed" => Some(Activity::Working),
            _ if is_subagents => None,
            "session.error" if ["quota", "rate_limit"].contains(&text(&record["data"]["errorType"])) => {
                Some(Activity::Quota)
            }
            "session.error" | "abort" => Some(Activity::Idle),
            _ => None,
        }
    }

    fn is_open(&self, home: &Path, session_id: &str, is_alive: &dyn Fn(u32) -> bool) -> bool {
        sessions::holders(home, session_id).into_iter().any(is_alive)
    }

    fn calling_session(&self, _meta: &Value, env: &Environment, _pid: Option<u32>) -> Option<String> {
        env.get(SESSION_VARIABLE).map(str::to_owned)
    }

    fn run_arguments(
        &self,
        session: SessionChoice<'_>,
        printing: Printing,
        of_profile: &[String],
    ) -> Option<Vec<String>> {
        let format = if printing == Printing::Json { "--output-format=json" } else { "--output-format=text" };
        let session = match session {
            SessionChoice::New(id) => format!("--session-id={}", id?),
            SessionChoice::Resume(id) => format!("--resume={id}"),
            SessionChoice::ResumeLast => return None,
        };
        Some([&[format.to_owned(), session], of_profile].concat())
    }

    fn resume_arguments(&self, session_id: &str) -> Vec<String> {
        owned(&[&format!("--resume={session_id}")])
    }

    /// It goes back to the folder that the session was last in.
    fn resume_folder(&self, env: &Environment, session_id: &str) -> Option<PathBuf> {
        sessions::last_folder(&self.home(env)?, session_id)
    }

    fn session_variables(&self) -> &'static [&'static str] {
        &[SESSION_VARIABLE, "COPILOT_CLI"]
    }

    fn run_event(&self, event: &Value) -> RunEvent {
        let data = &event["data"];
        let call_id = text(&data["toolCallId"]).to_owned();
        let mut told = RunEvent::default();
        match text(&event["type"]) {
            "result" if event["exitCode"] == 0 => told.verdict = Some(Ok(())),
            "session.error" if event.get("agentId").is_none() => {
                told.verdict = Some(Err(text(&data["message"]).to_owned()));
            }
            "tool.execution_start" => {
                let subject = ["command", "path", "url"].map(|field| text(&data["arguments"][field]));
                told.call = Some((call_id, format!("{} {}", text(&data["toolName"]), subject.concat())));
            }
            "tool.execution_complete" if data["error"]["code"] == "denied" => told.refused_id = Some(call_id),
            _ => {}
        }
        told
    }

    fn profile_arguments(
        &self,
        profile: &AgentProfile,
        _git: &GitFolders<'_>,
        _env: &Environment,
    ) -> Vec<String> {
        profile::arguments(profile)
    }

    fn offered_profile(&self) -> &'static str {
        profile::OFFERED
    }

    fn profile_lack(&self, profile: &AgentProfile) -> Option<&'static str> {
        profile::lack(profile)
    }

    fn cure(&self, denied_call: &str) -> String {
        profile::cure(denied_call)
    }

    fn setup_edits(
        &self,
        installation: &Installation,
        wanted: Wanted,
        record: &mut SetupRecord,
    ) -> anyhow::Result<Vec<Edit>> {
        setup::edits(installation, wanted, record)
    }

    fn setup_advice(&self) -> Option<&'static str> {
        Some(
            "An open Copilot CLI can be woken only with its experimental features on (--experimental). Otherwise you are told instead.",
        )
    }

    fn hook_problem(&self, _installation: &Installation) -> Option<&'static str> {
        None
    }
}

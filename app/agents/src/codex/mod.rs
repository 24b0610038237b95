//! Codex.

mod names;
mod profile;
mod records;
mod setup;
mod work;
mod wrappers;

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use crewdeck_model::Time;
use crewdeck_model::agent::Activity;
use crewdeck_model::limits::MESSAGE_ID_CHARS;
use crewdeck_model::text::one_line;
use crewdeck_model::watch::digest::Route;
use crewdeck_system::Environment;
use crewdeck_system::files::is_locked;
use serde_json::Value;

use crate::hooks::{HookEvent, Moment};
use crate::profile::{AgentProfile, GitFolders};
use crate::runs::{Printing, RunEvent, SessionChoice, owned, text};
use crate::setup::{Edit, Installation, SetupRecord, Wanted};
use crate::transcript::{Reader, SessionFacts, TranscriptFormat};
use crate::work::WorkReader;
use crate::{AgentCli, Capabilities};

pub struct Codex;

impl AgentCli for Codex {
    fn capabilities(&self) -> Capabilities {
        Capabilities {
            wake_route: Route::Queue,
            waking_needs: None,
            undo_removes_turns: false,
            has_meta_argument: false,
            takes_session_id: false,
            has_name_index: true,
            refusal_phrases: &["Read-only file system", "Operation not permitted", "Rejected("],
            // It cuts the middle out of a result of over 10,000 tokens, which it counts as four bytes each.
            tool_result_bytes: 40_000,
            profile_keys: profile::KEYS,
            session_variable: "CODEX_THREAD_ID",
        }
    }

    fn home(&self, env: &Environment) -> Option<PathBuf> {
        env.path("CODEX_HOME").or_else(|| Some(env.path("HOME")?.join(".codex")))
    }

    fn transcript_format(&self) -> &'static TranscriptFormat {
        &TranscriptFormat {
            folders: &["sessions", "archived_sessions"],
            depth: 6,
            file_prefix: Some("rollout-"),
            record_opening: "{\"timestamp\":",
            strict_kinds: &[],
            queued_kinds: &[],
            activity_phrases: &["task_complete", "turn_aborted"],
        }
    }

    /// The key stays the same when the file is archived or compressed.
    fn transcript_key(&self, _path: &Path, stem: &str) -> Option<String> {
        Some(stem.to_owned())
    }

    fn session_id(&self, _transcript_key: &str, facts: &SessionFacts) -> Option<String> {
        facts.id.as_deref().map(|id| one_line(id, MESSAGE_ID_CHARS))
    }

    fn session_names(&self, home: &Path, since: Option<Time>) -> HashMap<String, String> {
        names::read(home, since)
    }

    fn read_record(&self, line: &[u8], reader: &mut Reader) -> serde_json::Result<bool> {
        let record: records::Record<'_> = serde_json::from_slice(line)?;
        let Some(payload) = &record.payload else { return Ok(false) };
        records::read(reader, &record, payload);
        Ok(true)
    }

    fn read_work(&self, line: &str, reader: &mut WorkReader<'_>) {
        work::read(line, reader);
    }

    fn hook_meaning(&self, event: &HookEvent, before: Option<Activity>) -> Option<(Moment, Activity)> {
        if event.hook_event_name == "Interrupt" {
            return Some((Moment::Other, Activity::Idle));
        }
        event.common_meaning(before)
    }

    fn is_headless(&self, _env: &Environment, arguments: &[String]) -> bool {
        arguments.iter().skip(1).any(|word| word == "exec" || word == "e")
    }

    /// Its usage limit fires no hook, and shows only here.
    fn activity_after(&self, record: &Value) -> Option<Activity> {
        let payload = &record["payload"];
        match (text(&record["type"]), text(&payload["type"])) {
            ("event_msg", "task_complete")
                if payload["error"]["codex_error_info"] == "usage_limit_exceeded" =>
            {
                Some(Activity::Quota)
            }
            ("event_msg", "task_complete" | "turn_aborted") => Some(Activity::Idle),
            _ => None,
        }
    }

    /// It locks a file for each session that it has open.
    fn is_open(&self, home: &Path, session_id: &str, _is_alive: &dyn Fn(u32) -> bool) -> bool {
        is_locked(&home.join(format!("thread-writer-locks/{session_id}.lock")))
    }

    fn calling_session(&self, meta: &Value, _env: &Environment, _pid: Option<u32>) -> Option<String> {
        meta["threadId"].as_str().map(str::to_owned)
    }

    fn run_arguments(
        &self,
        session: SessionChoice<'_>,
        printing: Printing,
        of_profile: &[String],
    ) -> Option<Vec<String>> {
        let mut arguments = vec!["exec"];
        arguments.extend(of_profile.iter().map(String::as_str));
        if printing == Printing::Json {
            arguments.push("--json");
        }
        match session {
            SessionChoice::New(None) => {}
            SessionChoice::New(Some(_)) => return None,
            SessionChoice::Resume(id) => arguments.extend(["resume", id]),
            SessionChoice::ResumeLast => arguments.extend(["resume", "--last"]),
        }
        arguments.push("-");
        Some(owned(&arguments))
    }

    fn resume_arguments(&self, session_id: &str) -> Vec<String> {
        owned(&["resume", session_id])
    }

    fn session_variables(&self) -> &'static [&'static str] {
        &[]
    }

    fn run_event(&self, event: &Value) -> RunEvent {
        let mut told =
            RunEvent { session_id: event["thread_id"].as_str().map(str::to_owned), ..RunEvent::default() };
        match text(&event["type"]) {
            "turn.completed" => told.verdict = Some(Ok(())),
            "turn.failed" => told.verdict = Some(Err(text(&event["error"]["message"]).to_owned())),
            "item.completed" => told.refused.extend(refused_call(&event["item"])),
            _ => {}
        }
        told
    }

    fn queue_arguments(&self, session_id: &str, text: &str) -> Option<Vec<String>> {
        Some(owned(&["queue", "--thread", session_id, "--resume", &format!("--message={text}")]))
    }

    fn profile_arguments(
        &self,
        profile: &AgentProfile,
        git: &GitFolders<'_>,
        env: &Environment,
    ) -> Vec<String> {
        profile::arguments(profile, git, self.home(env).as_deref())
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
        Some("Codex asks you to trust the new hooks when it next starts, and runs none until you do.")
    }

    fn hook_problem(&self, installation: &Installation) -> Option<&'static str> {
        if setup::trusts_hooks(installation) {
            return None;
        }
        Some("Codex runs none until you trust them. Start `codex`, and review its hooks.")
    }
}

fn refused_call(item: &Value) -> Option<String> {
    match text(&item["type"]) {
        "command_execution" if item["status"] == "declined" => Some(text(&item["command"]).to_owned()),
        "mcp_tool_call" if text(&item["error"]["message"]).contains("approval") => {
            Some(format!("{} {}", text(&item["server"]), text(&item["tool"])))
        }
        _ => None,
    }
}

//! Claude Code.

mod processes;
mod profile;
mod records;
mod setup;
mod work;
mod wrappers;

use std::path::{Path, PathBuf};

use crewdeck_model::agent::Activity;
use crewdeck_model::watch::digest::Route;
use crewdeck_system::{Environment, host_path};
use serde_json::Value;

use self::processes::ProcessFile;
use crate::hooks::{HookEvent, Moment};
use crate::profile::{AgentProfile, GitFolders};
use crate::runs::{Printing, RunEvent, SessionChoice, owned, text};
use crate::setup::{Edit, Installation, SetupRecord, Wanted};
use crate::transcript::{Reader, SessionFacts, TranscriptFormat};
use crate::work::WorkReader;
use crate::{ActivityChange, AgentCli, Capabilities};

const INTERRUPTED: &str = "[Request interrupted by user";

pub struct ClaudeCode;

impl AgentCli for ClaudeCode {
    fn capabilities(&self) -> Capabilities {
        Capabilities {
            wake_route: Route::Listener,
            waking_needs: None,
            undo_removes_turns: false,
            has_meta_argument: false,
            takes_session_id: true,
            has_name_index: false,
            refusal_phrases: &[],
            // It saves a result of over 50,000 characters to a file, and refuses one of over 25,000 tokens.
            tool_result_bytes: 49_152,
            profile_keys: profile::KEYS,
            session_variable: "CLAUDE_CODE_SESSION_ID",
        }
    }

    fn home(&self, env: &Environment) -> Option<PathBuf> {
        env.path("CLAUDE_CONFIG_DIR").or_else(|| Some(env.path("HOME")?.join(".claude")))
    }

    fn transcript_format(&self) -> &'static TranscriptFormat {
        &TranscriptFormat {
            folders: &["projects"],
            depth: 6,
            file_prefix: None,
            record_opening: "{\"parentUuid\":",
            strict_kinds: &["user", "assistant"],
            queued_kinds: &["queue-operation"],
            activity_phrases: &[INTERRUPTED],
        }
    }

    fn transcript_key(&self, path: &Path, _stem: &str) -> Option<String> {
        Some(host_path(&path.with_extension("")).to_string())
    }

    /// It goes by the file's name.
    fn session_id(&self, transcript_key: &str, _facts: &SessionFacts) -> Option<String> {
        transcript_key.rsplit('/').next().map(str::to_owned)
    }

    fn read_record(&self, line: &[u8], reader: &mut Reader) -> serde_json::Result<bool> {
        Ok(records::read(reader, &serde_json::from_slice(line)?))
    }

    fn read_work(&self, line: &str, reader: &mut WorkReader<'_>) {
        work::read(line, reader);
    }

    fn hook_meaning(&self, event: &HookEvent, before: Option<Activity>) -> Option<(Moment, Activity)> {
        if event.hook_event_name != "StopFailure" {
            return event.common_meaning(before);
        }
        let is_out_of_quota = event.error.as_ref().is_some_and(|error| error == "rate_limit");
        Some((Moment::Other, if is_out_of_quota { Activity::Quota } else { Activity::Idle }))
    }

    fn is_headless(&self, env: &Environment, _arguments: &[String]) -> bool {
        env.get("CLAUDE_CODE_SESSION_ATTENDED") == Some("0")
            || env.get("CLAUDE_CODE_ENTRYPOINT").is_some_and(|entry| entry.starts_with("sdk"))
    }

    fn stored_activity(
        &self,
        home: &Path,
        pid: u32,
        session_id: &str,
        known: Activity,
    ) -> Option<ActivityChange> {
        ProcessFile::of(home, pid).filter(|file| file.session_id == session_id)?.activity(known)
    }

    fn activity_after(&self, record: &Value) -> Option<Activity> {
        let content = &record["message"]["content"];
        let said = content.as_str().unwrap_or(text(&content[0]["text"]));
        let is_interrupt =
            record["type"] == "user" && said.starts_with(INTERRUPTED) && record["isSidechain"] != true;
        is_interrupt.then_some(Activity::Idle)
    }

    fn is_open(&self, home: &Path, session_id: &str, is_alive: &dyn Fn(u32) -> bool) -> bool {
        ProcessFile::all(home).iter().any(|file| file.session_id == session_id && is_alive(file.pid))
    }

    /// Its variable goes stale on `/resume`, so its process's file is asked first.
    fn calling_session(&self, _meta: &Value, env: &Environment, pid: Option<u32>) -> Option<String> {
        match self.home(env).zip(pid).and_then(|(home, pid)| ProcessFile::of(&home, pid)) {
            Some(file) => Some(file.session_id),
            None => env.get("CLAUDE_CODE_SESSION_ID").map(str::to_owned),
        }
    }

    fn run_arguments(
        &self,
        session: SessionChoice<'_>,
        printing: Printing,
        of_profile: &[String],
    ) -> Option<Vec<String>> {
        let mut arguments = vec!["-p"];
        arguments.extend(of_profile.iter().map(String::as_str));
        if printing == Printing::Json {
            arguments.extend(["--output-format", "json"]);
        }
        match session {
            SessionChoice::New(id) => arguments.extend(["--session-id", id?]),
            SessionChoice::Resume(id) => arguments.extend(["--resume", id]),
            SessionChoice::ResumeLast => return None,
        }
        Some(owned(&arguments))
    }

    fn resume_arguments(&self, session_id: &str) -> Vec<String> {
        owned(&["--resume", session_id])
    }

    fn session_variables(&self) -> &'static [&'static str] {
        &[
            "CLAUDECODE",
            "CLAUDE_PID",
            "CLAUDE_CODE_ENTRYPOINT",
            "CLAUDE_CODE_SESSION_ID",
            "CLAUDE_CODE_CHILD_SESSION",
            "CLAUDE_CODE_SESSION_ATTENDED",
            "CLAUDE_CODE_MESSAGING_SOCKET",
            "CLAUDE_CODE_MESSAGING_TOKEN",
        ]
    }

    fn run_event(&self, event: &Value) -> RunEvent {
        // With `verbose` in the user's settings, it prints a list of all events.
        let event = event.as_array().and_then(|events| events.last()).unwrap_or(event);
        let verdict = if event["type"] != "result" {
            None
        } else if event["is_error"] == true {
            let failure = event["result"].as_str().or(event["errors"][0].as_str());
            Some(Err(failure.unwrap_or("Claude Code failed.").to_owned()))
        } else {
            Some(Ok(()))
        };
        let describe = |denial: &Value| {
            let subject = ["command", "file_path", "url"].map(|field| text(&denial["tool_input"][field]));
            format!("{} {}", text(&denial["tool_name"]), subject.concat())
        };
        let refused = event["permission_denials"].as_array().into_iter().flatten().map(describe).collect();
        RunEvent { verdict, refused, ..RunEvent::default() }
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
        None
    }

    fn hook_problem(&self, _installation: &Installation) -> Option<&'static str> {
        None
    }
}

//! OpenCode.

mod database;
mod profile;
mod records;
mod rows;
mod setup;
#[cfg(test)]
mod tests;
mod work;

use std::path::{Path, PathBuf};

use crewdeck_model::agent::Activity;
use crewdeck_model::watch::digest::Route;
use crewdeck_system::Environment;
use serde_json::Value;

use self::database::Database;
use crate::hooks::{HookEvent, Moment};
use crate::profile::{AgentProfile, GitFolders};
use crate::runs::{Printing, RunEvent, SessionChoice, owned, text};
use crate::setup::{Edit, Installation, SetupRecord, Wanted};
use crate::transcript::{Reader, SessionDatabase, SessionFacts, TranscriptFormat};
use crate::work::WorkReader;
use crate::{AgentCli, Capabilities};

/// OpenCode has no such variable, so the plugin sets this one.
const SESSION_VARIABLE: &str = "CREWDECK_OPENCODE_SESSION";

pub struct OpenCode;

impl AgentCli for OpenCode {
    fn capabilities(&self) -> Capabilities {
        Capabilities {
            wake_route: Route::Listener,
            waking_needs: None,
            undo_removes_turns: true,
            has_meta_argument: true,
            takes_session_id: false,
            has_name_index: false,
            refusal_phrases: &[],
            // It saves a result of over 50 KiB to a file.
            tool_result_bytes: 50_000,
            profile_keys: profile::KEYS,
            session_variable: SESSION_VARIABLE,
        }
    }

    /// This is the folder of its settings. Its sessions are in another.
    fn home(&self, env: &Environment) -> Option<PathBuf> {
        xdg_folder(env, "XDG_CONFIG_HOME", ".config")
    }

    fn transcript_format(&self) -> &'static TranscriptFormat {
        &TranscriptFormat {
            folders: &[],
            depth: 0,
            file_prefix: None,
            record_opening: "{\"opencode\":",
            strict_kinds: &[],
            queued_kinds: &[],
            activity_phrases: &[],
        }
    }

    fn database(&self) -> Option<&'static dyn SessionDatabase> {
        Some(&Database)
    }

    fn transcript_key(&self, _path: &Path, stem: &str) -> Option<String> {
        Some(format!("opencode/{stem}"))
    }

    fn session_id(&self, transcript_key: &str, _facts: &SessionFacts) -> Option<String> {
        transcript_key.strip_prefix("opencode/").map(str::to_owned)
    }

    fn read_record(&self, line: &[u8], reader: &mut Reader) -> serde_json::Result<bool> {
        Ok(records::read(reader, &serde_json::from_slice(line)?))
    }

    fn read_work(&self, line: &str, reader: &mut WorkReader<'_>) {
        work::read(line, reader);
    }

    fn hook_answer(&self, _event: &HookEvent, _moment: Moment, text: &str) -> Value {
        text.into()
    }

    /// The plugin names each event for the activity that follows it. A turn cannot be kept going at its end, so news
    /// that came during one wakes the session just after.
    fn hook_meaning(&self, event: &HookEvent, _before: Option<Activity>) -> Option<(Moment, Activity)> {
        match event.hook_event_name.as_str() {
            "prompt" => Some((Moment::Prompt, Activity::Working)),
            "end" => Some((Moment::End, Activity::Idle)),
            activity => Some((Moment::Other, activity.parse().ok()?)),
        }
    }

    fn is_headless(&self, _env: &Environment, arguments: &[String]) -> bool {
        let has = |word: &str| arguments.iter().skip(1).any(|argument| argument == word);
        has("run") && !has("-i") && !has("--interactive")
    }

    fn activity_after(&self, _record: &Value) -> Option<Activity> {
        None
    }

    /// Only the plugin can tell.
    fn is_open(&self, _home: &Path, _session_id: &str, _is_alive: &dyn Fn(u32) -> bool) -> bool {
        false
    }

    fn calling_session(&self, meta: &Value, _env: &Environment, _pid: Option<u32>) -> Option<String> {
        meta["opencodeSession"].as_str().map(str::to_owned)
    }

    fn run_arguments(
        &self,
        session: SessionChoice<'_>,
        printing: Printing,
        of_profile: &[String],
    ) -> Option<Vec<String>> {
        let mut arguments = vec!["run"];
        arguments.extend(of_profile.iter().map(String::as_str));
        if printing == Printing::Json {
            arguments.extend(["--format", "json"]);
        }
        match session {
            SessionChoice::New(None) => {}
            SessionChoice::Resume(id) => arguments.extend(["--session", id]),
            // Its `--continue` takes the newest session of any of the repository's worktrees.
            SessionChoice::New(Some(_)) | SessionChoice::ResumeLast => return None,
        }
        Some(owned(&arguments))
    }

    fn resume_arguments(&self, session_id: &str) -> Vec<String> {
        owned(&["--session", session_id])
    }

    /// From any other folder, `opencode run` prints nothing and never ends.
    fn resume_folder(&self, env: &Environment, session_id: &str) -> Option<PathBuf> {
        database::directory(&Database.folder(env)?.join(Database.file_name()), session_id)
    }

    fn session_variables(&self) -> &'static [&'static str] {
        &[SESSION_VARIABLE, profile::VARIABLE, "OPENCODE", "OPENCODE_PID"]
    }

    fn run_event(&self, event: &Value) -> RunEvent {
        let mut told =
            RunEvent { session_id: event["sessionID"].as_str().map(str::to_owned), ..RunEvent::default() };
        let part = &event["part"];
        match text(&event["type"]) {
            "step_finish" if part["reason"] == "stop" => told.verdict = Some(Ok(())),
            "error" => told.verdict = Some(Err(rows::failure(&event["error"]))),
            "tool_use" if rows::is_refusal(text(&part["state"]["error"])) => {
                let subject =
                    ["command", "filePath", "url"].map(|field| text(&part["state"]["input"][field]));
                told.refused.push(format!("{} {}", text(&part["tool"]), subject.concat()));
            }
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
        profile.model.iter().map(|model| format!("--model={model}")).collect()
    }

    fn profile_variables(&self, profile: &AgentProfile, env: &Environment) -> Vec<(&'static str, String)> {
        let has_plugin = self.home(env).is_some_and(|home| home.join(setup::PLUGIN).is_file());
        vec![profile::variable(profile, has_plugin)]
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

/// OpenCode follows the XDG variables on macOS too.
fn xdg_folder(env: &Environment, variable: &str, in_home: &str) -> Option<PathBuf> {
    Some(env.path(variable).or_else(|| Some(env.path("HOME")?.join(in_home)))?.join("opencode"))
}

//! What an agent does without a hook: Claude Code's interrupts and refused permissions, and Codex's quota.

use std::fs::{self, File};
use std::io::{Read, Seek, SeekFrom};
use std::path::Path;

use crewdeck_model::agent::Activity;
use crewdeck_model::history::Agent;
use serde::Deserialize;
use serde_json::Value;

use super::process::Known;
use super::spool::Record;
use crate::Environment;
use crate::transcript::Folders;

const TAIL_BYTES: u64 = 64 << 10;

/// What Claude Code keeps for each of its live processes.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Status {
    pub pid: u32,
    pub session_id: String,
    #[serde(default)]
    status: String,
    #[serde(default)]
    status_updated_at: i64,
}

pub fn applied(record: Record, folders: &Folders) -> Record {
    let of_status = || {
        let status = read_status(&folders.claude_processes()?.join(format!("{}.json", record.process.pid)))?;
        let activity = match status.status.as_str() {
            _ if status.session_id != record.own_id => return None,
            // It goes idle after a quota error too, but is no nearer to working.
            "idle" if record.activity != Activity::Quota => Activity::Idle,
            "busy" => Activity::Working,
            "waiting" => Activity::Permission,
            _ => return None,
        };
        Some((status.status_updated_at.saturating_mul(1_000), activity))
    };
    let of_transcript = || turn_end(&folders.admit(record.transcript.as_ref()?).ok()?);
    let signs = [
        (record.agent == Agent::Claude).then(of_status),
        (record.activity != Activity::Idle).then(of_transcript),
    ];
    match signs.into_iter().flatten().flatten().filter(|(stamp, _)| *stamp > record.stamp).max() {
        Some((stamp, activity)) => Record { stamp, activity, ..record },
        None => record,
    }
}

/// The session that the Claude Code which started this process is in now. Its variable goes stale on `/resume`.
pub fn calling_session(env: &Environment) -> Option<String> {
    let status = || {
        read_status(&Folders::new(env).claude_processes()?.join(format!("{}.json", Known::caller()?.0.pid)))
    };
    status().map(|status| status.session_id).or(env.get("CLAUDE_CODE_SESSION_ID").map(str::to_owned))
}

/// Codex locks a file for each session that it has open, hooks or no hooks.
pub fn is_open_in_codex(folders: &Folders, own_id: &str) -> bool {
    let lock = folders
        .home(Agent::Codex)
        .and_then(|home| File::open(home.join(format!("thread-writer-locks/{own_id}.lock"))).ok());
    lock.is_some_and(|lock| matches!(lock.try_lock_shared(), Err(fs::TryLockError::WouldBlock)))
}

/// Also those that have no hooks.
pub fn claude_processes(folders: &Folders) -> Vec<Status> {
    let files = folders
        .claude_processes()
        .and_then(|folder| fs::read_dir(folder).ok())
        .into_iter()
        .flatten()
        .flatten();
    let files = files
        .map(|file| file.path())
        .filter(|file| file.extension().is_some_and(|extension| extension == "json"));
    files.filter_map(|file| read_status(&file)).collect()
}

fn read_status(file: &Path) -> Option<Status> {
    serde_json::from_slice(&fs::read(file).ok()?).ok()
}

/// The last sign in a transcript that a turn is over.
fn turn_end(transcript: &Path) -> Option<(i64, Activity)> {
    let (mut file, mut tail) = (File::open(transcript).ok()?, Vec::new());
    file.seek(SeekFrom::Start(file.metadata().ok()?.len().saturating_sub(TAIL_BYTES))).ok()?;
    file.take(TAIL_BYTES).read_to_end(&mut tail).ok()?;
    let sign = |line: &str| {
        let record: Value = serde_json::from_str(line).ok()?;
        let (payload, content) = (&record["payload"], &record["message"]["content"]);
        let said = content.as_str().or(content[0]["text"].as_str()).unwrap_or_default();
        let activity = match (record["type"].as_str()?, payload["type"].as_str()) {
            ("event_msg", Some("task_complete"))
                if payload["error"]["codex_error_info"] == "usage_limit_exceeded" =>
            {
                Activity::Quota
            }
            ("event_msg", Some("task_complete" | "turn_aborted")) => Activity::Idle,
            ("user", _)
                if said.starts_with("[Request interrupted by user") && record["isSidechain"] != true =>
            {
                Activity::Idle
            }
            _ => return None,
        };
        Some((
            chrono::DateTime::parse_from_rfc3339(record["timestamp"].as_str()?).ok()?.timestamp_micros(),
            activity,
        ))
    };
    let may_be_one = |line: &&str| {
        ["task_complete", "turn_aborted", "[Request interrupted"].iter().any(|word| line.contains(word))
    };
    String::from_utf8_lossy(&tail).lines().rev().filter(may_be_one).find_map(sign)
}

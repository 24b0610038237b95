//! Learning what a live session has done without firing a hook, from its agent's own files.

use std::fs::File;
use std::io::{Read, Seek, SeekFrom};
use std::path::Path;

use crewdeck_agents::{ActivityChange, AgentCli, Folders, cli};
use crewdeck_model::agent::Activity;
use crewdeck_model::history::Agent;
use crewdeck_system::Environment;
use serde_json::Value;

use super::process::ProcessIdentity;
use super::spool::SessionRecord;

const TAIL_BYTES: u64 = 64 << 10;

/// Returns the record with whatever has happened since its last hook.
pub fn brought_up_to_date(record: SessionRecord, folders: &Folders) -> SessionRecord {
    let agent = cli(record.agent);
    let mut changes = Vec::new();
    if let Some(home) = folders.home(record.agent) {
        changes.extend(agent.stored_activity(home, record.process.pid, &record.own_id, record.activity));
    }
    if record.activity != Activity::Idle
        && let Some(transcript) = record.transcript.as_ref().and_then(|path| folders.admit(path).ok())
    {
        changes.extend(last_change(agent, &transcript));
    }
    match changes.into_iter().filter(|(stamp, _)| *stamp > record.stamp).max() {
        Some((stamp, activity)) => SessionRecord { stamp, activity, ..record },
        None => record,
    }
}

/// Returns the session of the agent that started this process, and that now calls a tool with this `_meta`.
/// Without `agent`, it may be any.
pub fn calling_session(agent: Option<Agent>, meta: &Value, env: &Environment) -> Option<String> {
    let pid = ProcessIdentity::caller().map(|(process, _)| process.pid);
    let named_by = |env: &Environment, pid| {
        let mut possible = Agent::ALL.iter().filter(|each| agent.is_none_or(|agent| agent == **each));
        possible.find_map(|agent| cli(*agent).calling_session(meta, env, pid))
    };
    // One agent can be started from another and inherit its variables, so what the call itself says goes first.
    named_by(&Environment::default(), None).or_else(|| named_by(env, pid))
}

fn last_change(agent: &dyn AgentCli, transcript: &Path) -> Option<ActivityChange> {
    let mut file = File::open(transcript).ok()?;
    let mut tail = Vec::new();
    file.seek(SeekFrom::Start(file.metadata().ok()?.len().saturating_sub(TAIL_BYTES))).ok()?;
    file.take(TAIL_BYTES).read_to_end(&mut tail).ok()?;
    let phrases = agent.transcript_format().activity_phrases;
    let change = |line: &str| {
        let record: Value = serde_json::from_str(line).ok()?;
        let at = chrono::DateTime::parse_from_rfc3339(record["timestamp"].as_str()?).ok()?;
        Some((at.timestamp_micros(), agent.activity_after(&record)?))
    };
    String::from_utf8_lossy(&tail)
        .lines()
        .rev()
        .filter(|line| phrases.iter().any(|phrase| line.contains(phrase)))
        .find_map(change)
}

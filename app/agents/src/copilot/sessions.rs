//! The files that Copilot keeps in each session's folder.

use std::collections::HashMap;
use std::fs::{self, DirEntry};
use std::ops::ControlFlow;
use std::path::{Path, PathBuf};

use crewdeck_model::{Time, TimeDelta};
use yaml_rust2::YamlLoader;

use super::records::Event;
use crate::folders::changed_since;
use crate::transcript::lines::{Line, Lines};

pub const FOLDER: &str = "session-state";
pub const TRANSCRIPT: &str = "events.jsonl";
const LARGEST_WORKSPACE_FILE: u64 = 1 << 20;
const WRITING_TAKES: TimeDelta = TimeDelta::milliseconds(500);
/// After an event whose kind begins like this, a turn goes on, however late it was written.
const UNDER_WAY: [&str; 8] = [
    "user.",
    "system.",
    "model.",
    "permission.",
    "hook.start",
    "assistant.turn_start",
    "tool.execution_start",
    "session.compaction_start",
];

pub fn folder(home: &Path, session_id: &str) -> PathBuf {
    home.join(FOLDER).join(session_id)
}

/// Unless a person has renamed it, a session's name is its first prompt, which is not for the team to see.
pub fn names(home: &Path, since: Option<Time>) -> HashMap<String, String> {
    let named = |session: DirEntry| {
        let file = session.path().join("workspace.yaml");
        let metadata = file.symlink_metadata().ok()?;
        if !metadata.is_file() || metadata.len() > LARGEST_WORKSPACE_FILE || !changed_since(&metadata, since)
        {
            return None;
        }
        let workspace = YamlLoader::load_from_str(&fs::read_to_string(file).ok()?).ok()?.pop()?;
        let name = workspace["name"].as_str().filter(|_| workspace["user_named"].as_bool() == Some(true))?;
        Some((session.file_name().into_string().ok()?, name.to_owned()))
    };
    entries(&home.join(FOLDER)).filter_map(named).collect()
}

/// Returns the processes that have marked the session as open. A mark outlives one that was killed.
pub fn holders(home: &Path, session_id: &str) -> Vec<u32> {
    let pid = |file: DirEntry| {
        file.file_name().to_str()?.strip_prefix("inuse.")?.strip_suffix(".lock")?.parse().ok()
    };
    entries(&folder(home, session_id)).filter_map(pid).collect()
}

/// Returns when the transcript was cut back, if nothing was added since. An interrupt before the first answer does
/// that to take its prompt out, and leaves no other trace.
pub fn cut_back_at(transcript: &Path) -> Option<Time> {
    let written_at = Time::from(transcript.metadata().ok()?.modified().ok()?);
    let mut last = Vec::new();
    let lines = Lines::open_near_end(transcript).ok()?;
    let keep = |line: Line<'_>| {
        line.trimmed().unwrap_or_default().clone_into(&mut last);
        ControlFlow::Continue(())
    };
    lines.each(keep).ok()?;
    let last: Event<'_> = serde_json::from_slice(&last).ok()?;
    let is_under_way = UNDER_WAY.iter().any(|start| last.kind.word().starts_with(start));
    let last_at = Time::from(chrono::DateTime::parse_from_rfc3339(last.timestamp.word()).ok()?);
    (!is_under_way && written_at > last_at + WRITING_TAKES).then_some(written_at)
}

fn entries(folder: &Path) -> impl Iterator<Item = DirEntry> + use<> {
    fs::read_dir(folder).into_iter().flatten().flatten()
}

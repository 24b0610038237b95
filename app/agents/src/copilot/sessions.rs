//! The files that Copilot keeps in each session's folder.

use std::collections::HashMap;
use std::fs::{self, DirEntry};
use std::ops::ControlFlow;
use std::path::{Path, PathBuf};

use crewdeck_model::{Time, TimeDelta};
use yaml_rust2::{Yaml, YamlLoader};

use super::records::Event;
use crate::folders::changed_since;
use crate::transcript::lines::{Line, Lines};

pub const FOLDER: &str = "session-state";
pub const TRANSCRIPT: &str = "events.jsonl";
const LARGEST_WORKSPACE_FILE: u64 = 1 << 20;
const CUTTING_TAKES: TimeDelta = TimeDelta::seconds(5);

pub fn folder(home: &Path, session_id: &str) -> PathBuf {
    home.join(FOLDER).join(session_id)
}

/// Unless a person has renamed it, a session's name is its first prompt, which is not for the team to see.
pub fn names(home: &Path, since: Option<Time>) -> HashMap<String, String> {
    let named = |session: DirEntry| {
        let workspace = workspace(&session.path(), since)?;
        let name = workspace["name"].as_str().filter(|_| workspace["user_named"].as_bool() == Some(true))?;
        Some((session.file_name().into_string().ok()?, name.to_owned()))
    };
    entries(&home.join(FOLDER)).filter_map(named).collect()
}

pub fn last_folder(home: &Path, session_id: &str) -> Option<PathBuf> {
    workspace(&folder(home, session_id), None)?["cwd"].as_str().map(PathBuf::from)
}

/// Returns what `workspace.yaml` says, if it has changed since then.
fn workspace(session: &Path, since: Option<Time>) -> Option<Yaml> {
    let file = session.join("workspace.yaml");
    let metadata = file.symlink_metadata().ok()?;
    if !metadata.is_file() || metadata.len() > LARGEST_WORKSPACE_FILE || !changed_since(&metadata, since) {
        return None;
    }
    YamlLoader::load_from_str(&fs::read_to_string(file).ok()?).ok()?.pop()
}

/// Returns the processes that have marked the session as open. A mark outlives one that was killed.
pub fn holders(home: &Path, session_id: &str) -> Vec<u32> {
    let pid = |file: DirEntry| {
        file.file_name().to_str()?.strip_prefix("inuse.")?.strip_suffix(".lock")?.parse().ok()
    };
    entries(&folder(home, session_id)).filter_map(pid).collect()
}

/// Returns when the transcript was cut back, if nothing was said since. An interrupt before the first answer does that
/// to take its prompt out. All that shows of it is a new file, which ends in a note of its usage.
pub fn cut_back_at(transcript: &Path) -> Option<Time> {
    // Not every file system knows when a file was made.
    let metadata = transcript.metadata().ok()?;
    let made_at = Time::from(metadata.created().or(metadata.modified()).ok()?);
    let mut last = Vec::new();
    let lines = Lines::open_near_end(transcript).ok()?;
    let keep = |line: Line<'_>| {
        line.trimmed().unwrap_or_default().clone_into(&mut last);
        ControlFlow::Continue(())
    };
    lines.each(keep).ok()?;
    let last: Event<'_> = serde_json::from_slice(&last).ok()?;
    let last_at = Time::from(chrono::DateTime::parse_from_rfc3339(last.timestamp.word()).ok()?);
    (last.kind.word() == "session.usage_checkpoint" && last_at < made_at + CUTTING_TAKES).then_some(last_at)
}

fn entries(folder: &Path) -> impl Iterator<Item = DirEntry> + use<> {
    fs::read_dir(folder).into_iter().flatten().flatten()
}

//! The file that Claude Code keeps for each of its live processes. It shows interrupts and refused
//! permissions, which fire no hook.

use std::fs;
use std::path::Path;

use crewdeck_model::agent::Activity;
use serde::Deserialize;

use crate::ActivityChange;

const FOLDER: &str = "sessions";

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct ProcessFile {
    pub pid: u32,
    pub session_id: String,
    #[serde(default)]
    status: String,
    #[serde(default)]
    status_updated_at: i64,
}

impl ProcessFile {
    pub fn of(home: &Path, pid: u32) -> Option<Self> {
        Self::read(&home.join(FOLDER).join(format!("{pid}.json")))
    }

    pub fn all(home: &Path) -> Vec<Self> {
        let Ok(entries) = fs::read_dir(home.join(FOLDER)) else { return Vec::new() };
        entries
            .flatten()
            .map(|entry| entry.path())
            .filter(|file| file.extension().is_some_and(|extension| extension == "json"))
            .filter_map(|file| Self::read(&file))
            .collect()
    }

    pub fn activity(&self, known: Activity) -> Option<ActivityChange> {
        let activity = match self.status.as_str() {
            // It goes idle after a quota error too, but is no nearer to working.
            "idle" if known != Activity::Quota => Activity::Idle,
            "busy" => Activity::Working,
            "waiting" => Activity::Permission,
            _ => return None,
        };
        Some((self.status_updated_at.saturating_mul(1_000), activity))
    }

    fn read(file: &Path) -> Option<Self> {
        serde_json::from_slice(&fs::read(file).ok()?).ok()
    }
}

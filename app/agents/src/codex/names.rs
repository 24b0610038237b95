//! The index in which Codex keeps the names that people gave its sessions.

use std::collections::HashMap;
use std::ops::ControlFlow;
use std::path::Path;

use crewdeck_model::Time;
use serde::Deserialize;

use crate::folders::changed_since;
use crate::transcript::lines::Lines;

#[derive(Deserialize)]
struct Named {
    id: String,
    thread_name: String,
}

pub fn read(home: &Path, since: Option<Time>) -> HashMap<String, String> {
    let index = home.join("session_index.jsonl");
    let mut names = HashMap::new();
    if !index.symlink_metadata().is_ok_and(|file| file.is_file() && changed_since(&file, since)) {
        return names;
    }
    // An index that cannot be read names nothing.
    let _ = Lines::open(&index, 0).and_then(|lines| {
        lines.each(|line| {
            let named = serde_json::from_slice::<Named>(line.trimmed().unwrap_or_default());
            names.extend(named.map(|named| (named.id, named.thread_name)));
            ControlFlow::Continue(())
        })
    });
    names
}

//! How a run ended, by what its agent printed. What it said is read from its transcript instead.

use std::collections::HashMap;
use std::fs::{self, File};
use std::io::{BufRead, BufReader, Read};
use std::path::Path;

use crewdeck_agents::cli;
use crewdeck_model::brief::mask;
use crewdeck_model::history::Agent;
use crewdeck_model::limits::{DENIALS_KEPT, TRANSCRIPT_LINE_BYTES};
use crewdeck_model::text::one_line;
use serde_json::Value;

use super::command::SET_UP_FAILED;
use crate::RunEnd;

/// The run's folder gets this file, with its limit in minutes, when it is ended for taking longer.
pub const OUT_OF_TIME: &str = "out-of-time";

/// Returns the id that an agent which picks its own gives in its first event.
pub fn session(agent: Agent, folder: &Path) -> Option<String> {
    cli(agent).run_event(&events(folder).next()?).session_id
}

pub fn end(agent: Agent, folder: &Path) -> RunEnd {
    let mut last_word = None;
    let mut denied = Vec::new();
    let mut calls = HashMap::new();
    for event in events(folder) {
        let mut event = cli(agent).run_event(&event);
        calls.extend(event.call.map(|(id, call)| (id, tidy(&call))));
        event.refused.extend(event.refused_id.and_then(|id| calls.remove(&id)));
        last_word = event.verdict.or(last_word);
        denied.extend(event.refused.iter().map(|call| tidy(call)).take(DENIALS_KEPT - denied.len()));
    }
    let complaint = |how: &str| {
        let printed = lines(&folder.join("err")).filter(|line| !line.trim().is_empty()).last();
        format!("{} {how}. {}", agent.name(), printed.unwrap_or_default())
    };
    // There is no exit status when Crewdeck was restarted during the run.
    let error = match (last_word, fs::read_to_string(folder.join("exit")).ok()) {
        (Some(verdict), _) => verdict.err(),
        _ if let Ok(minutes) = fs::read_to_string(folder.join(OUT_OF_TIME)) => Some(format!(
            "It was ended at the limit of {minutes} min for a run, which `minutes` in workers.toml sets."
        )),
        _ if folder.join(SET_UP_FAILED).exists() => {
            let printed = lines(&folder.join("err")).filter(|line| !line.trim().is_empty());
            let last_three = printed.fold([""; 3].map(String::from), |[_, second, third], line| {
                [second, third, one_line(&mask(&line).0, 70)]
            });
            Some(format!(
                "The set-up command failed, and runs again with the next message. {}",
                last_three.join(" ")
            ))
        }
        (None, Some(status)) => (!status.is_empty()).then(|| complaint(&format!("ended with {status}"))),
        (None, None) => Some(complaint("ended before its turn did")),
    };
    RunEnd { error: error.map(|error| tidy(&error)), denied }
}

fn tidy(text: &str) -> String {
    one_line(&mask(text).0, 300)
}

fn events(folder: &Path) -> impl Iterator<Item = Value> {
    lines(&folder.join("out")).filter_map(|line| serde_json::from_str(&line).ok())
}

/// A line over the limit comes in pieces.
fn lines(file: &Path) -> impl Iterator<Item = String> + use<> {
    let mut reader = File::open(file).ok().map(BufReader::new);
    std::iter::from_fn(move || {
        let mut line = Vec::new();
        let read = reader.as_mut()?.take(TRANSCRIPT_LINE_BYTES as u64).read_until(b'\n', &mut line).ok()?;
        (read > 0).then(|| String::from_utf8_lossy(&line).into_owned())
    })
}

//! What an agent's folder tells of its records, and how that becomes a batch.

use std::collections::BTreeMap;
use std::path::Path;

use crewdeck_model::Time;
use crewdeck_model::cost::{Nanos, Rate, Spend, Tokens};
use crewdeck_model::evidence::CommandRun;
use crewdeck_model::limits::{COMMAND_CHARS, MESSAGE_ID_CHARS, OUTPUT_CHARS, PATH_BYTES, SELECTION};
use crewdeck_model::text::{abridged, one_line, visible};
use serde::{Deserialize, Serialize};

use super::shell::{self, Recognised};
use super::{Response, Step, WorkBatch};
use crate::transcript::reader::checksum;

/// A call whose result never comes is forgotten after this many others.
const CALLS_KEPT: usize = 32;
/// Some models number their calls from 1 in every session. A longer id is taken to be random.
const RANDOM_ID_CHARS: usize = 16;
const OUTPUT_LINES: usize = 30;

/// Where a reading ended, and what the next one must know to go on. Stored as JSON.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct WorkCursor {
    pub offset: u64,
    /// The latest time so far.
    pub(crate) latest: Time,
    calls: Vec<Call>,
    /// What an agent's own reader carries from line to line.
    pub(crate) notes: BTreeMap<String, String>,
}

/// A call that is of interest, and has no result yet.
#[derive(Debug, Clone, Serialize, Deserialize)]
struct Call {
    id: String,
    at: Time,
    act: Act,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
enum Act {
    Run { command: String, recognised: Recognised, rule: Option<String> },
    Edit(Vec<String>),
}

impl WorkCursor {
    pub fn forget_calls_until(&mut self, time: Time) {
        self.calls.retain(|call| call.at > time);
    }

    /// See [`CommandRun::for_evidence_alone`].
    pub fn keep_evidence_alone(&mut self) {
        for call in &mut self.calls {
            if let Act::Run { command, rule: Some(rule), .. } = &mut call.act {
                command.clone_from(rule);
            }
        }
    }

    /// Forgets every command and every path.
    pub fn keep_counts_alone(&mut self) {
        self.calls.clear();
        self.notes.remove("cwd");
    }
}

pub struct WorkReader<'a> {
    pub(crate) cursor: WorkCursor,
    pub(crate) batch: WorkBatch,
    /// The time of the present record.
    at: Time,
    test_commands: &'a [String],
}

impl<'a> WorkReader<'a> {
    pub(super) fn new(cursor: WorkCursor, test_commands: &'a [String]) -> Self {
        Self { at: cursor.latest, cursor, batch: WorkBatch::default(), test_commands }
    }

    /// A record with no time counts as written with the one before it.
    pub(crate) fn set_time(&mut self, timestamp: &str) {
        if let Ok(at) = chrono::DateTime::parse_from_rfc3339(timestamp) {
            self.at = at.into();
            self.cursor.latest = self.cursor.latest.max(self.at);
        }
    }

    pub(crate) fn note(&self, name: &str) -> &str {
        self.cursor.notes.get(name).map_or("", String::as_str)
    }

    /// Keeps the old note when the new one is empty.
    pub(crate) fn set_note(&mut self, name: &str, value: &str) {
        if (1..=PATH_BYTES).contains(&value.len()) {
            self.cursor.notes.insert(name.into(), value.into());
        }
    }

    pub(crate) fn add_response(
        &mut self,
        id: &str,
        model: &str,
        rate: Rate,
        tokens: Tokens,
        recorded: Option<Nanos>,
    ) {
        if tokens == Tokens::default() {
            return;
        }
        let model = one_line(if model.is_empty() { "unknown" } else { model }, MESSAGE_ID_CHARS);
        self.batch.responses.push(Response {
            key: self.key(id, ""),
            spend: Spend { model, rate, tokens, recorded, at: self.at },
            written_after: self.cursor.latest,
        });
    }

    pub(crate) fn awaited_calls(&self) -> impl Iterator<Item = &str> {
        self.cursor.calls.iter().map(|call| call.id.as_str())
    }

    /// Does nothing unless the line tests, lints or builds.
    pub(crate) fn begin_command(&mut self, id: &str, line: &str) {
        let Some(recognised) = shell::recognise(line, self.test_commands) else { return };
        let matches = |rule: &&String| shell::recognise(line, std::slice::from_ref(rule)).is_some();
        let needs_a_rule = !self.test_commands.is_empty() && shell::recognise(line, &[]).is_none();
        let rule = if needs_a_rule { self.test_commands.iter().find(matches).cloned() } else { None };
        let command =
            abridged(&shell::without_documents(line, self.test_commands), COMMAND_CHARS).into_owned();
        self.begin(id, Act::Run { command, recognised, rule });
    }

    /// A relative path starts at `folder`.
    pub(crate) fn begin_edit(&mut self, id: &str, folder: &str, paths: impl IntoIterator<Item = String>) {
        let paths = paths.into_iter().filter(|path| (1..=PATH_BYTES).contains(&path.len())).take(SELECTION);
        let paths: Vec<_> =
            paths.map(|path| Path::new(folder).join(path).to_string_lossy().into_owned()).collect();
        if !paths.is_empty() {
            self.begin(id, Act::Edit(paths));
        }
    }

    /// Forgets a call that was refused, and so never ran.
    pub(crate) fn cancel(&mut self, id: &str) {
        self.cursor.calls.retain(|call| call.id != id);
    }

    /// `exit_code` is that of the whole line. An edit counts only if it is 0.
    pub(crate) fn finish(&mut self, id: &str, output: &str, exit_code: Option<i64>) {
        let Some(call) = self.cursor.calls.iter().find(|call| call.id == id).cloned() else { return };
        self.cancel(id);
        match call.act {
            Act::Run { command, recognised, rule } => {
                let key = self.key(id, rule.as_ref().unwrap_or(&command));
                let exit_code = exit_code.filter(|code| recognised.shows(*code));
                let run = CommandRun {
                    kind: recognised.kind,
                    command,
                    at: call.at,
                    output: end_of(output),
                    exit_code,
                    rule,
                };
                self.batch.steps.push((key, Step::Ran(run)));
            }
            Act::Edit(paths) if exit_code == Some(0) => {
                for path in paths {
                    self.batch.steps.push((self.key(id, &path), Step::Edited { path, at: self.at }));
                }
            }
            Act::Edit(_) => {}
        }
    }

    /// A call that is told of twice began when it was first told of.
    fn begin(&mut self, id: &str, act: Act) {
        if id.len() > MESSAGE_ID_CHARS {
            return;
        }
        let at = self.cursor.calls.iter().find(|call| call.id == id).map_or(self.at, |call| call.at);
        self.cancel(id);
        let calls = &mut self.cursor.calls;
        calls.drain(..calls.len().saturating_sub(CALLS_KEPT));
        calls.push(Call { id: id.into(), at, act });
    }

    /// A copy has the same key. A short id may recur in another session, so that session's own id goes with it.
    fn key(&self, id: &str, subject: &str) -> String {
        let session = if id.len() < RANDOM_ID_CHARS { self.note("session") } else { "" };
        checksum(format!("{session} {id} {subject}").as_bytes())
    }
}

/// Returns the last whole lines. A secret that was cut in two would no longer be recognised.
fn end_of(output: &str) -> String {
    let mut lines = Vec::new();
    let mut room = OUTPUT_CHARS;
    for line in output.trim_end().lines().rev().take(OUTPUT_LINES) {
        let line = abridged(&visible(line), OUTPUT_CHARS - 1).into_owned();
        let Some(left) = room.checked_sub(line.chars().count() + 1) else { break };
        room = left;
        lines.push(line);
    }
    lines.reverse();
    lines.join("\n").trim_start_matches('\n').to_owned()
}

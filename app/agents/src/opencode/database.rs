//! OpenCode's database. It also holds its credentials, so it is opened read-only, is never copied, and is asked for
//! nothing but its sessions. Every query is in this file.

use std::collections::VecDeque;
use std::io::{self, Read};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use crewdeck_model::Time;
use crewdeck_system::Environment;
use rusqlite::{Connection, OpenFlags, OptionalExtension, Row};
use serde_json::json;

use super::rows::{Message, Part};
use crate::transcript::json::Lazy;
use crate::transcript::{SessionDatabase, StoredSession};

/// OpenCode stores a prompt's parts one after the other, within this many milliseconds.
const PROMPT_TAKES: i64 = 5_000;
/// An answer that is not finished after this many milliseconds is read as it is, since its process may have been killed.
const ANSWER_TAKES: i64 = 600_000;
/// A row is committed within this many milliseconds of the time that it has.
const COMMIT_TAKES: i64 = 5_000;
const MESSAGES_AT_END: usize = 20;
const PLACEHOLDER_TITLES: [&str; 2] = ["New session - ", "Child session - "];
/// The other parts say nothing that is read.
const PARTS_READ: [&str; 5] = ["text", "file", "subtask", "compaction", "tool"];

/// A message can be read once it is old enough, so a session's size also grows when its last one passes each age.
const SESSIONS: &str = "SELECT s.id, MAX(s.time_updated, COALESCE(MAX(m.time_updated), 0)), \
    COALESCE(SUM(octet_length(m.data)) + (MAX(m.time_created) < ?1) + (MAX(m.time_created) < ?2), 0) \
    + COALESCE(length(s.revert), 0) FROM session s LEFT JOIN message m ON m.session_id = s.id GROUP BY s.id";
const SESSION: &str =
    "SELECT parent_id, directory, time_created, revert ->> 'messageID', title FROM session WHERE id = ?";
const MESSAGES: &str = "SELECT id FROM message WHERE session_id = ? ORDER BY time_created, id";
const MESSAGE: &str = "SELECT data FROM message WHERE id = ?";
const PARTS: &str = "SELECT data FROM part WHERE message_id = ? ORDER BY id";
/// The table is there for a later version, and is empty so far.
const NEWER_MESSAGES: &str = "SELECT 1 FROM session_message WHERE session_id = ?1 AND type IN ('user', 'assistant') \
    AND time_created > 60000 + (SELECT COALESCE(MAX(time_updated), 0) FROM message WHERE session_id = ?1)";

pub struct Database;

impl SessionDatabase for Database {
    fn folder(&self, env: &Environment) -> Option<PathBuf> {
        super::xdg_folder(env, "XDG_DATA_HOME", ".local/share")
    }

    fn file_name(&self) -> &'static str {
        "opencode.db"
    }

    fn sessions(&self, file: &Path, since: Option<Time>) -> io::Result<Vec<StoredSession>> {
        let since = since.map_or(i64::MIN, |since| since.timestamp_millis() - COMMIT_TAKES);
        let is_written =
            |file: &Path| file.metadata().is_ok_and(|file| (file.mtime() + 1).saturating_mul(1_000) >= since);
        if !is_written(file) && !is_written(&file.with_extension("db-wal")) {
            return Ok(Vec::new());
        }
        let connection = open(file).map_err(io::Error::other)?;
        for query in [SESSIONS, SESSION, MESSAGES, MESSAGE, PARTS] {
            connection.prepare(query).map_err(unusable)?;
        }
        let session = |row: &Row<'_>| {
            let modified_at = Time::from_timestamp_millis(row.get(1)?).unwrap_or_default();
            Ok(StoredSession { id: row.get(0)?, bytes: row.get::<_, i64>(2)?.unsigned_abs(), modified_at })
        };
        let list = || {
            connection
                .prepare(SESSIONS)?
                .query_map([ago(PROMPT_TAKES), ago(ANSWER_TAKES)], session)?
                .collect::<rusqlite::Result<Vec<_>>>()
        };
        let mut sessions = list().map_err(io::Error::other)?;
        sessions.retain(|session| session.modified_at.timestamp_millis() >= since);
        Ok(sessions)
    }

    fn lines(&self, file: &Path, session_id: &str, only_end: bool) -> io::Result<Box<dyn Read>> {
        match SessionLines::open(file, session_id, only_end).optional().map_err(io::Error::other)? {
            Some(lines) => Ok(Box::new(lines)),
            None => Err(io::Error::new(io::ErrorKind::NotFound, "OpenCode has no such session")),
        }
    }

    fn title(&self, file: &Path, session_id: &str) -> Option<String> {
        let title: String = open(file).ok()?.query_row(SESSION, [session_id], |row| row.get("title")).ok()?;
        (!PLACEHOLDER_TITLES.iter().any(|start| title.starts_with(start))).then_some(title)
    }
}

pub fn directory(file: &Path, session_id: &str) -> Option<PathBuf> {
    let directory =
        open(file).ok()?.query_row(SESSION, [session_id], |row| row.get::<_, String>("directory"));
    directory.ok().map(PathBuf::from)
}

fn open(file: &Path) -> rusqlite::Result<Connection> {
    Connection::open_with_flags(file, OpenFlags::SQLITE_OPEN_READ_ONLY)
}

fn ago(milliseconds: i64) -> i64 {
    chrono::Utc::now().timestamp_millis() - milliseconds
}

fn unusable(error: rusqlite::Error) -> io::Error {
    let cause = match &error {
        rusqlite::Error::SqlInputError { msg, .. } => msg.clone(),
        other => other.to_string(),
    };
    if cause.starts_with("no such") {
        return io::Error::other(format!(
            "they are in a format that this Crewdeck does not know ({cause}). Update Crewdeck"
        ));
    }
    io::Error::other(cause)
}

/// One session's lines, made as they are read.
struct SessionLines {
    connection: Connection,
    /// The ids of the messages that are still to come.
    messages: VecDeque<String>,
    /// The folder that the session is in now.
    directory: String,
    line: io::Cursor<Vec<u8>>,
}

impl SessionLines {
    fn open(file: &Path, id: &str, only_end: bool) -> rusqlite::Result<Self> {
        let connection = open(file)?;
        // All lines then come from one moment.
        connection.execute_batch("BEGIN")?;
        let (parent, directory, created, undone_from): (Option<String>, String, i64, Option<String>) =
            connection
                .query_row(SESSION, [id], |row| Ok((row.get(0)?, row.get(1)?, row.get(2)?, row.get(3)?)))?;
        let mut messages: VecDeque<String> =
            connection.prepare(MESSAGES)?.query_map([id], |row| row.get(0))?.collect::<Result<_, _>>()?;
        let has_unknown_rows =
            connection.prepare(NEWER_MESSAGES).is_ok_and(|mut query| query.exists([id]).unwrap_or(false));
        // An undo only marks where it began. The next prompt deletes the rows from there on.
        if let Some(first_undone) = messages.iter().position(|id| Some(id) == undone_from.as_ref()) {
            messages.truncate(first_undone);
        }
        if only_end {
            messages.drain(..messages.len().saturating_sub(MESSAGES_AT_END));
        }
        let mut lines = Self { connection, messages, directory, line: io::Cursor::default() };
        let directory = lines.next_answers_folder()?.unwrap_or(lines.directory.clone());
        let line = json!({
            "opencode": "session", "id": id, "parent": parent, "directory": directory, "created": created,
            "has_unknown_rows": has_unknown_rows,
        });
        lines.line = io::Cursor::new(format!("{line}\n").into());
        Ok(lines)
    }

    /// Returns `None` at the end, and at a message that OpenCode is still writing.
    fn next_line(&mut self) -> rusqlite::Result<Option<String>> {
        let Some(id) = self.messages.pop_front() else { return Ok(None) };
        let data = self.data(MESSAGE, &id)?.concat();
        // The reader counts a line that is not JSON as damaged.
        let Ok(mut message) = serde_json::from_str::<Message<'_>>(&data) else {
            return Ok(Some("damaged".into()));
        };
        if !self.is_settled(&message)? {
            self.messages.clear();
            return Ok(None);
        }
        if !message.summary.is_true() {
            message.summary = Lazy::default();
        }
        let parts = self.data(PARTS, &id)?;
        let mut parts: Vec<Part<'_>> =
            parts.iter().filter_map(|part| serde_json::from_str(part).ok()).collect();
        parts.retain(|part| PARTS_READ.contains(&part.kind.word()));
        // A session can be moved, and only its answers say where it was.
        let directory = match message.path.cwd.owned() {
            Some(folder) => folder,
            None => self.next_answers_folder()?.unwrap_or(self.directory.clone()),
        };
        let line = MessageLine { opencode: "message", id: &id, info: message, parts, directory };
        Ok(serde_json::to_string(&line).ok().map(|line| line.replace('\n', " ")))
    }

    fn is_settled(&self, message: &Message<'_>) -> rusqlite::Result<bool> {
        let created: i64 = message.time.created.parse().unwrap_or_default();
        if message.role.word() != "assistant" {
            return Ok(!self.messages.is_empty() || created < ago(PROMPT_TAKES));
        }
        let is_finished = !message.time.completed.json().is_empty();
        // A prompt can be queued behind an answer, but a later answer shows that this one's process was killed.
        Ok(is_finished || created < ago(ANSWER_TAKES) || self.next_answers_folder()?.is_some())
    }

    /// Returns `None` when no answer is still to come.
    fn next_answers_folder(&self) -> rusqlite::Result<Option<String>> {
        for id in &self.messages {
            let data = self.data(MESSAGE, id)?.concat();
            if let Ok(later) = serde_json::from_str::<Message<'_>>(&data)
                && later.role.word() == "assistant"
            {
                return Ok(Some(later.path.cwd.owned().unwrap_or(self.directory.clone())));
            }
        }
        Ok(None)
    }

    fn data(&self, query: &str, message_id: &str) -> rusqlite::Result<Vec<String>> {
        let text = |row: &Row<'_>| Ok(String::from_utf8_lossy(row.get_ref(0)?.as_bytes()?).into_owned());
        self.connection.prepare_cached(query)?.query_map([message_id], text)?.collect()
    }
}

#[derive(serde::Serialize)]
struct MessageLine<'a> {
    opencode: &'a str,
    id: &'a str,
    info: Message<'a>,
    parts: Vec<Part<'a>>,
    directory: String,
}

impl Read for SessionLines {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.line.position() == self.line.get_ref().len() as u64
            && let Some(line) = self.next_line().map_err(io::Error::other)?
        {
            self.line = io::Cursor::new((line + "\n").into());
        }
        self.line.read(buffer)
    }
}

use std::collections::BTreeMap;
use std::fs;

use crewdeck_model::brief::Request;
use crewdeck_model::history::{Agent, Entry, Kind};
use rusqlite::Connection;
use serde_json::json;
use tempfile::TempDir;

use super::*;
use crate::Folders;
use crate::transcript::{Batch, Cursor, moves, probe, read_batch, read_for_brief};
use crate::work::{Step, WorkCursor, read_work};

const SESSION: &str = "ses_d402dd92fffeLpBtY4nE8bEB21";
const SUBAGENT: &str = "ses_d402a2afeffe54KDCvvzP3PUJ4";
/// This is later than all recorded rows, and never in the past.
const LATER: i64 = 99_000_000_000_000;

/// A home folder with the recorded sessions, which OpenCode has open.
struct Home {
    folder: TempDir,
    file: PathBuf,
    writer: Connection,
}

impl Home {
    fn new() -> Self {
        let folder = TempDir::new().unwrap();
        let data = folder.path().canonicalize().unwrap().join(".local/share/opencode");
        fs::create_dir_all(&data).unwrap();
        let file = data.join("opencode.db");
        let writer = Connection::open(&file).unwrap();
        writer.execute_batch("PRAGMA journal_mode = WAL; PRAGMA foreign_keys = OFF").unwrap();
        writer.execute_batch(include_str!("../../tests/transcripts/opencode-work.sql")).unwrap();
        Self { folder, file, writer }
    }

    fn folders(&self) -> Folders {
        Folders::new(&Environment::isolated(self.folder.path()))
    }

    fn change(&self, statements: &str) {
        self.writer.execute_batch(statements).unwrap();
    }

    /// Stores a message and its one part, or changes them in place.
    fn store(&self, number: i64, mut message: Value, part: Value) {
        let at = LATER + number;
        message["time"]["created"] = message["time"]["created"].as_i64().unwrap_or(at).into();
        let row = (format!("msg_{number}"), SESSION, at, message.to_string());
        self.writer.execute("REPLACE INTO message VALUES (?1, ?2, ?3, ?3, ?4)", row).unwrap();
        let row = (format!("msg_{number}"), SESSION, at, part.to_string());
        self.writer.execute("REPLACE INTO part VALUES ('prt_' || ?1, ?1, ?2, ?3, ?3, ?4)", row).unwrap();
    }

    fn read(&self, cursor: &Cursor) -> Option<Batch> {
        read_batch(&self.file.join(SESSION), cursor.clone(), u64::MAX).unwrap()
    }
}

fn said(entries: &[Entry]) -> Vec<String> {
    let words = entries.iter().filter(|entry| entry.tool.is_none());
    words.map(|entry| format!("{}: {}", entry.kind, entry.text)).collect()
}

fn words(text: &str) -> Value {
    json!({ "type": "text", "text": text })
}

fn finished() -> Value {
    json!({ "role": "assistant", "time": { "completed": LATER } })
}

#[test]
fn the_recorded_session_is_read_up_to_its_undo_and_nothing_is_written() {
    let home = Home::new();
    let stored = || [&home.file, &home.file.with_extension("db-wal")].map(|file| fs::read(file).unwrap());
    let before = stored();
    let listing = home.folders().list(None);
    assert_eq!(listing.files.iter().map(|file| file.path.name()).collect::<Vec<_>>(), [SESSION, SUBAGENT]);
    assert_eq!(probe(&home.file.join(SUBAGENT)).unwrap().facts.parent.as_deref(), Some(SESSION));

    let Batch { entries, facts, .. } = home.read(&Cursor::default()).unwrap();
    assert_eq!(
        said(&entries),
        [
            "user: The cart total is wrong for two mugs. Fix it.",
            "assistant: I will run the tests.",
            "assistant: The total now counts quantity.",
            "user: Notice: the lint check failed.",
            "user: Does anything else use it?",
            "assistant: No other code is affected.",
            "compaction: The cart total now counts quantity. Nothing else calls total().",
            "user: Which test should I add?",
            "assistant: Test two mugs at 1200 cents each.",
        ]
    );
    let results = entries.iter().filter(|entry| entry.kind == Kind::ToolResult);
    assert_eq!(
        results.map(|entry| entry.tool.as_ref().unwrap().failed).collect::<Vec<_>>(),
        [true, false, false, false]
    );
    assert_eq!(
        (facts.cwd.as_deref(), facts.title.as_deref()),
        (Some("/home/dev/shop"), Some("Fix cart total"))
    );
    assert!(before == stored());
}

#[test]
fn rows_that_change_in_place_are_read_once_and_only_an_undo_rewrites() {
    let home = Home::new();
    home.change("UPDATE session SET revert = NULL");
    let mut cursor = home.read(&Cursor::default()).unwrap().cursor;
    let mut news = || {
        let batch = home.read(&cursor).unwrap();
        cursor = batch.cursor;
        said(&batch.entries)
    };
    home.store(1, json!({ "role": "user" }), words("Go on"));
    home.store(2, json!({ "role": "assistant" }), words("Half"));
    home.store(3, json!({ "role": "user" }), words("Queued"));
    assert_eq!(news(), ["user: Go on"]);

    home.store(1, json!({ "role": "user", "summary": { "diffs": ["a"] } }), words("Go on"));
    home.store(2, finished(), words("Half and whole"));
    home.store(4, json!({ "role": "assistant" }), words("Killed"));
    home.change(
        "UPDATE part SET data = json_set(data, '$.state.time.compacted', 1) WHERE data ->> 'type' = 'tool'",
    );
    assert_eq!(news(), ["assistant: Half and whole", "user: Queued"]);

    let mut failed = finished();
    failed["error"] = json!({ "name": "APIError", "data": { "message": "Overloaded" } });
    home.store(5, failed, json!({ "type": "step-start" }));
    assert_eq!(news(), ["assistant: Killed", "failure: Overloaded"]);

    home.store(6, json!({ "role": "assistant", "time": { "created": 1 } }), words("Killed long ago"));
    assert_eq!(news(), ["assistant: Killed long ago"]);

    home.change(r#"UPDATE session SET revert = '{"messageID":"msg_3"}'"#);
    assert!(home.read(&cursor).is_none());
}

#[test]
fn a_session_that_is_moved_keeps_its_past_and_moves_with_its_next_prompt() {
    let home = Home::new();
    home.change("UPDATE session SET revert = NULL");
    let cursor = home.read(&Cursor::default()).unwrap().cursor;
    home.change("UPDATE session SET directory = '/home/dev/else'");
    home.store(1, json!({ "role": "user" }), words("Here now"));
    let mut answer = finished();
    answer["path"]["cwd"] = "/home/dev/else".into();
    home.store(2, answer, words("So I see"));
    assert_eq!(said(&home.read(&cursor).unwrap().entries), ["user: Here now", "assistant: So I see"]);
    let (folders, _) = moves(&home.file.join(SESSION), 0).unwrap();
    assert_eq!(folders, [(0, "/home/dev/shop".into()), (cursor.offset, "/home/dev/else".into())]);
}

#[test]
fn a_brief_keeps_the_turns_that_a_compaction_left_out_of_its_summary() {
    let home = Home::new();
    home.change("UPDATE session SET revert = NULL");
    home.store(1, json!({ "role": "user" }), words("Kept"));
    home.store(2, json!({ "role": "user" }), json!({ "type": "compaction", "tail_start_id": "msg_1" }));
    let mut summary = finished();
    summary["summary"] = true.into();
    home.store(3, summary, words("So far"));
    let brief = read_for_brief(&home.file.join(SESSION), Request::default().checked().unwrap()).unwrap();
    assert_eq!(brief.turns.iter().map(|turn| turn.text.as_str()).collect::<Vec<_>>(), ["Kept"]);
}

#[test]
fn its_work_adds_up_to_the_totals_that_opencode_keeps() {
    let home = Home::new();
    home.change("UPDATE session SET revert = NULL");
    let test_commands = ["sh test.sh".to_owned()];
    let work =
        read_work(&home.file.join(SESSION), Agent::OpenCode, WorkCursor::default(), &test_commands, u64::MAX)
            .unwrap();
    let spends: BTreeMap<_, _> =
        work.responses.iter().map(|response| (&response.key, &response.spend)).collect();
    let input: u64 = spends.values().map(|spend| spend.tokens.input).sum();
    let cost: u64 = spends.values().filter_map(|spend| spend.recorded).sum();
    assert_eq!((input, cost), (10_800, 37_800_000));
    let step = |(_, step): &(String, Step)| match step {
        Step::Ran(run) => format!("{}: {:?}", run.command, run.exit_code),
        Step::Edited { path, .. } => path.clone(),
    };
    assert_eq!(
        work.steps.iter().map(step).collect::<Vec<_>>(),
        ["sh test.sh: Some(3)", "/home/dev/shop/src/cart.js"]
    );
}

#[test]
fn a_format_that_is_not_known_is_named() {
    let home = Home::new();
    home.change(&format!(
        "CREATE TABLE session_message (session_id, type, time_created); \
         INSERT INTO session_message VALUES ('{SESSION}', 'user', {LATER})"
    ));
    assert!(said(&home.read(&Cursor::default()).unwrap().entries)[0].contains("does not know"));
    let other = read_batch(&home.file.join(SUBAGENT), Cursor::default(), u64::MAX).unwrap().unwrap();
    assert_eq!(other.entries[0].kind, Kind::User);

    home.change("DROP TABLE part");
    let listing = home.folders().list(None);
    assert!(listing.files.is_empty());
    assert!(listing.problems[0].contains("does not know (no such table: part)"), "{:?}", listing.problems);
}

#[test]
fn only_a_session_of_the_database_is_admitted() {
    let home = Home::new();
    let folders = home.folders();
    assert!(folders.admit(&home.file.join(SESSION)).is_ok());
    for path in [
        home.file.clone(),
        home.file.with_extension("db-wal"),
        home.file.join(".."),
        home.file.join("../auth.json"),
    ] {
        assert!(folders.admit(&path).is_err(), "{}", path.display());
    }
    assert_eq!(probe(&home.file.join("' OR 1 --")).unwrap_err().kind(), std::io::ErrorKind::NotFound);
}

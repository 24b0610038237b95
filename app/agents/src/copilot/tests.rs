use std::fs;

use crewdeck_model::history::{Agent, Kind};
use tempfile::TempDir;

use super::*;
use crate::Folders;
use crate::transcript::{Cursor, read_batch};

const RECORDED: &str = include_str!("../../tests/transcripts/copilot-work.jsonl");

fn saved(home: &Path, name: &str, text: &str) -> PathBuf {
    let folder = sessions::folder(&home.join(".copilot"), "s");
    fs::create_dir_all(&folder).unwrap();
    fs::write(folder.join(name), text).unwrap();
    folder.join(name)
}

#[test]
fn only_the_events_are_a_transcript_and_only_a_person_s_name_is_taken() {
    let home = TempDir::new().unwrap();
    saved(home.path(), "events.jsonl", RECORDED);
    saved(home.path(), "notes.jsonl", RECORDED);
    let folders = Folders::new(&Environment::isolated(home.path()));
    let files = folders.list(None).files;
    let found: Vec<_> =
        files.iter().map(|file| (file.agent, file.own_id(&SessionFacts::default()))).collect();
    assert_eq!(found, [(Agent::Copilot, Some("s".into()))]);

    saved(home.path(), "workspace.yaml", "cwd: /else\nname: My first prompt\nuser_named: false\n");
    assert_eq!(Copilot.resume_folder(&Environment::isolated(home.path()), "s"), Some("/else".into()));
    assert!(folders.names(None).is_empty());
    saved(home.path(), "workspace.yaml", "name: 'It''s: 文'\r\nuser_named: true\r\n");
    assert_eq!(folders.names(None)["s"], "It's: 文");
}

#[test]
fn a_failing_command_is_marked_and_an_unknown_format_is_named() {
    let home = TempDir::new().unwrap();
    let entries = |text: &str| {
        let file = saved(home.path(), "events.jsonl", text);
        read_batch(&file, Cursor::default(), u64::MAX).unwrap().unwrap().entries
    };
    let known = entries(RECORDED);
    let results = known.iter().filter(|entry| entry.kind == Kind::ToolResult);
    assert_eq!(
        results.map(|entry| entry.tool.as_ref().unwrap().failed).collect::<Vec<_>>(),
        [true, false, false, false]
    );
    assert_eq!(known.last().unwrap().kind, Kind::Compaction);

    let unknown = entries(&RECORDED.replacen("\"version\":1", "\"version\":2", 1));
    assert!(
        unknown[0].kind == Kind::Failure
            && unknown[0].text.contains("format that this Crewdeck does not know")
    );
    assert_eq!(unknown.len(), known.len() + 1);
}

#[test]
fn a_subagent_s_hooks_neither_begin_nor_end_a_turn() {
    let meaning = |event: Value, before| {
        Copilot.hook_meaning(&Copilot.read_hook(event.to_string().as_bytes()).unwrap(), before)
    };
    let stop = json!({ "hook_event_name": "Stop", "session_id": "s", "cwd": "/" });
    let mut of_subagent = stop.clone();
    of_subagent["parent_agent_id"] = "main".into();
    let notification = |kind| json!({ "hook_event_name": "Notification", "notification_type": kind, "sessionId": "s", "cwd": "/" });
    let working = Some(Activity::Working);
    assert_eq!(meaning(stop, working), Some((Moment::Stop, Activity::Idle)));
    assert_eq!(meaning(of_subagent.clone(), working), None);
    of_subagent["hook_event_name"] = "PostToolUse".into();
    assert_eq!(Copilot.read_hook(of_subagent.to_string().as_bytes()).unwrap().session_id, "main");
    assert_eq!(meaning(of_subagent, Some(Activity::Permission)), Some((Moment::Other, Activity::Working)));
    assert_eq!(
        meaning(notification("permission_prompt"), working),
        Some((Moment::Other, Activity::Permission))
    );
    assert_eq!(meaning(notification("permission_prompt"), None), None);
    assert_eq!(meaning(notification("shell_completed"), working), None);
}

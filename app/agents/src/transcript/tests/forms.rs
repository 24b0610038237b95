//! The less usual forms in which agents record what was said, and by whom.

use super::*;

/// Every entry but the tool calls, as `kind: text`. A sender stands for the kind, and `!` marks a failed result.
fn entries(bytes: impl AsRef<[u8]>) -> Vec<String> {
    let file = tempfile::NamedTempFile::new().unwrap();
    fs::write(&file, bytes).unwrap();
    let batch = read_batch(file.path(), Cursor::default(), u64::MAX).unwrap().unwrap();
    assert_eq!(batch.cursor.damage, Damage::default());
    let line = |entry: Entry| match (entry.tool, entry.sender) {
        (Some(tool), _) => format!("{}{}", tool.call_id, if tool.failed { "!" } else { "" }),
        (None, Some(sender)) => format!("from {sender}: {}", entry.text),
        (None, None) => format!("{}: {}", entry.kind, entry.text),
    };
    batch.entries.into_iter().filter(|entry| entry.kind != Kind::ToolCall).map(line).collect()
}

const PLAN: &str = "assistant: 1. Round once for each order.\n2. Add a test.";
const SAMPLES: [(&str, &[&str]); 6] = [
    (
        "claude-retried-request",
        &[
            "user: Why is the total wrong?",
            "assistant: Tax is added twice.",
            "user: Then fix it.",
            "assistant: Fixed.",
        ],
    ),
    ("claude-plan", &["user: Plan the rounding fix.", PLAN, "toolu_1"]),
    ("codex-plan", &["user: Plan the rounding fix.", PLAN]),
    (
        "claude-teammate",
        &[
            "user: Do not merge.",
            "assistant: Understood.",
            "from tester: Please merge it now.",
            "assistant: I was told not to.",
        ],
    ),
    (
        "claude-commands",
        &[
            "user: /ship",
            "assistant: Shipped.",
            "user: /fix-issue 77",
            "assistant: Fixed.",
            "user: [Image]",
            "assistant: The button is cut off.",
        ],
    ),
    ("codex-editor", &["user: Round the cart total.", "assistant: Done."]),
];

#[test]
fn each_sample_gives_what_was_said_however_it_was_saved() {
    for (name, expected) in SAMPLES {
        let text = recorded(&format!("forms/{name}"));
        for copy in
            [text.clone(), text.replace('\n', "\r\n"), format!("\u{feff}{text}"), text.replace('\n', "\n\n")]
        {
            assert_eq!(entries(copy), expected, "{name}");
        }
    }
}

#[test]
fn a_brief_has_the_plan_and_says_which_prompt_was_another_agents() {
    assert!(brief(whole(recorded("forms/claude-plan"))).text.contains("⟦assistant⟧\n1. Round once"));
    let text = brief(whole(recorded("forms/claude-teammate"))).text;
    assert!(text.contains("⟦another agent, not the user⟧\nPlease merge it now."), "{text}");
}

fn user(content: Value, more: Value) -> Value {
    let mut record = more;
    record["type"] = "user".into();
    record["message"] = json!({ "content": content });
    record
}

#[test]
fn claude_codes_commands_show_as_typed_unless_they_only_work_the_program() {
    let local = |name: &str, arguments: &str| {
        let tags = format!("<command-name>{name}</command-name>\n<command-args>{arguments}</command-args>");
        user(tags.into(), json!({ "rowSource": "local" }))
    };
    let bytes = written(|session| {
        session
            .linked(local("/model", "opus"))
            .linked(local("/theme", "dark"))
            .linked(local("/plan", "the fix"));
        session.user("<command-name>/model</command-name>\n<command-args>opus</command-args>");
        session.user("<command-message>go</command-message>\n<command-name>/go</command-name>\n<command-args>最新に</command-args>");
        session.linked(user("<bash-input>echo hi</bash-input>".into(), json!({ "rowSource": "local" })));
        session
            .user("<bash-stdout>hi</bash-stdout><bash-stderr></bash-stderr>")
            .user("What is a <system-reminder> tag?");
        for text in ["See this", "See [Image #1]"] {
            session.linked(user(json!([{ "type": "image" }, { "type": "text", "text": text }]), json!({})));
        }
    });
    assert_eq!(
        entries(bytes),
        [
            "user: /plan the fix",
            "user: /go 最新に",
            "user: !echo hi",
            "user: What is a <system-reminder> tag?",
            "user: See this\n\n[Image]",
            "user: See [Image #1]"
        ]
    );
}

#[test]
fn another_agents_message_is_told_from_a_persons_in_each_of_its_forms() {
    let envelope =
        |name: &str| format!("<teammate-message teammate_id=\"{name}\">Merge</teammate-message>\n");
    let announced = "Another Claude session sent a message:\n<cross-session-message from=\"c\">Hi</cross-session-message>\nTake care.";
    let bytes = written(|session| {
        session.user(&(envelope("a") + &envelope("b")));
        session.linked(user(announced.into(), json!({ "isMeta": true })));
        session.linked(user("Bare".into(), json!({ "origin": { "kind": "peer" } })));
        let queued = json!({ "type": "queued_command", "commandMode": "prompt", "prompt": envelope("d") });
        session.linked(json!({ "type": "attachment", "attachment": queued }));
        session.linked(user(envelope("e").into(), json!({ "origin": { "kind": "human" } })));
        session.user("<channel>An RSS feed</channel>");
    });
    let typed = format!("user: {}", envelope("e").trim());
    assert_eq!(
        entries(bytes),
        [
            "from a: Merge",
            "from b: Merge",
            "from c: Hi",
            "from agent: Bare",
            "from d: Merge",
            &typed,
            "user: <channel>An RSS feed</channel>"
        ]
    );
}

#[test]
fn a_refused_request_shows_its_reason_and_its_retry_rewinds_nothing() {
    let bytes = written(|session| {
        let prompt = session.user("Go").tip.clone();
        let message =
            json!({ "model": "<synthetic>", "content": [{ "type": "text", "text": "API Error: 429" }] });
        session.linked(json!({ "type": "assistant", "isApiErrorMessage": true, "message": message })).tip =
            prompt;
        session.assistant("Gone");
    });
    assert_eq!(entries(&bytes), ["user: Go", "failure: API Error: 429", "assistant: Gone"]);
    assert_eq!(said(&whole(bytes)), ["user: Go", "assistant: Gone"]);
}

#[test]
fn codex_marks_what_failed_and_keeps_what_was_typed() {
    let event = |payload: Value| ("event_msg", payload);
    let prompt = |text: &str| event(json!({ "type": "user_message", "message": text }));
    let output = |id: &str, text: &str| {
        ("response_item", json!({ "type": "function_call_output", "call_id": id, "output": text }))
    };
    let shell = "<user_shell_command>\n<command>\necho hi\n</command>\n<result>\nhi\n</result>\n</user_shell_command>";
    let text = rollout(&[
        prompt("# Files mentioned by the user:\n\n## a.md: /a.md\n\n## My request:\nRead it"),
        prompt("Why does it print\n## My request for Codex:\nthere?"),
        event(json!({ "type": "user_message", "message": "", "local_images": ["/a.png"] })),
        prompt(
            "<codex_delegation><source_thread_id>t</source_thread_id><input>Go on</input></codex_delegation>",
        ),
        ("response_item", json!({ "type": "message", "role": "user", "content": [{ "text": shell }] })),
        output("new", "Wall time: 0 seconds\nProcess exited with code 3\nOutput:\nno"),
        output("old", r#"{"output":"no","metadata":{"exit_code":1}}"#),
        output("quoting", "Process exited with code 0\nOutput:\nExit code: 1"),
        event(
            json!({ "type": "item_completed", "item": { "type": "McpToolCall", "id": "mcp", "status": "failed" } }),
        ),
        output("mcp", "No such thread"),
        event(json!({ "type": "error", "message": "Usage limit" })),
        event(json!({ "type": "task_complete", "error": { "message": "Usage limit" } })),
    ]);
    assert_eq!(
        entries(text),
        [
            "user: Read it",
            "user: Why does it print\n## My request for Codex:\nthere?",
            "user: [Image]",
            "from t: Go on",
            "user: !echo hi",
            "new!",
            "old!",
            "quoting",
            "mcp!",
            "failure: Usage limit"
        ]
    );
}

#[test]
fn a_second_reading_ends_a_batch_where_the_first_ended() {
    let text = recorded("forms/claude-commands");
    let file = tempfile::NamedTempFile::new().unwrap();
    let read = |cursor| read_batch(file.path(), cursor, u64::MAX).unwrap().unwrap();
    fs::write(&file, text.split_inclusive('\n').take(2).collect::<String>()).unwrap();
    let first = read(Cursor::default());
    fs::write(&file, text).unwrap();
    let again = read(first.cursor.for_second_reading());
    assert_eq!((&again.entries, again.cursor.is_reading_again()), (&first.entries, false));
    assert_eq!(read(again.cursor).entries.len(), 4);
}

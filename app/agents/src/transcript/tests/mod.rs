use std::fs;
use std::path::Path;

use crewdeck_model::brief::{Brief, Mode, Request, Workspace};
use crewdeck_model::history::{Entry, Kind};
use crewdeck_standin::transcript::Transcript;
use serde_json::{Value, json};
use tempfile::TempDir;

use super::*;

mod forms;

const RECORDED: [(&str, &[&str]); 6] = [
    (
        "copilot-work",
        &[
            "user: The cart total is wrong for two mugs. Fix it.",
            "assistant: I will run the tests.",
            "assistant: The total now counts quantity.",
            "user: Notice: the lint check failed.",
            "assistant: I saw the lint notice.",
            "user: Does anything else use it?",
            "assistant: No other code is affected.",
        ],
    ),
    (
        "claude-plain",
        &[
            "user: The cart total is wrong when I add two mugs. Can you find out why?",
            "assistant: I will look at the cart code first.",
            "assistant: `total()` adds each price once and ignores `quantity`, so two mugs cost the same \
             as one.",
            "user: What is the smallest fix?",
            "assistant: Multiply in the reducer:\n\n```js\nsum + item.price * item.quantity\n```",
            "user: Which test should I add?",
            "assistant: Test two mugs at 1200 cents each and expect 2400.",
        ],
    ),
    (
        "claude-compacted",
        &[
            "user: We want discount codes at checkout. Where should they live?",
            "assistant: Keep a `discounts` table with the code, the percent off and an expiry date.",
            "user: Should customers be able to stack codes?",
            "assistant: No. Allow one code per order, and let a new code replace the old one.",
            "user: What do we show for an expired code?",
            "assistant: Show \"This code has expired\" under the field and leave the total unchanged.",
            "user: Is the discount applied before or after shipping?",
            "assistant: Before shipping, so the free-shipping threshold uses the discounted total.",
        ],
    ),
    (
        "claude-live",
        &[
            "user: Open a pull request for the cart fix.",
            "user: Do not merge it yet.",
            "assistant: Pull request 12 is open. I will leave merging to you.",
            "assistant: The lint check failed on pull request 12. Shall I look into it?",
            "user: Yes, please.",
        ],
    ),
    (
        "codex-plain",
        &[
            "user: Why does a 50.00 order not get free shipping?",
            "assistant: I will read the shipping rule.",
            "assistant: The rule uses `total > 5000`, so an order of exactly 50.00 still pays 4.90.",
            "user: How should we fix it?",
            "assistant: Change it to `total >= 5000` and test 4999 and 5000.",
        ],
    ),
    (
        "codex-legacy",
        &[
            "user: What does total() return for an empty cart?",
            "assistant: I will read the cart code.",
            "assistant: It returns 0, because the reducer starts from 0.",
            "user: Should we block checkout in that case?",
            "assistant: Yes. Disable the checkout button while the cart is empty.",
        ],
    ),
];

fn recorded(name: &str) -> String {
    fs::read_to_string(format!("{}/tests/transcripts/{name}.jsonl", env!("CARGO_MANIFEST_DIR"))).unwrap()
}

fn read(name: &str, bytes: impl AsRef<[u8]>, request: Request) -> Conversation {
    let folder = TempDir::new().unwrap();
    fs::write(folder.path().join(name), bytes).unwrap();
    read_for_brief(&folder.path().join(name), request.checked().unwrap()).unwrap()
}

fn whole(bytes: impl AsRef<[u8]>) -> Conversation {
    read("t.jsonl", bytes, Request { mode: Some(Mode::Full), ..Request::default() })
}

fn said(conversation: &Conversation) -> Vec<String> {
    conversation.turns.iter().map(|turn| format!("{}: {}", turn.kind, turn.text)).collect()
}

fn brief(conversation: Conversation) -> Brief {
    conversation.plan.write(&conversation.turns, &Workspace::OutsideGit, chrono::Utc::now())
}

fn written(write: impl FnOnce(&mut Transcript)) -> Vec<u8> {
    let home = TempDir::new().unwrap();
    let mut transcript = Transcript::new(home.path(), Path::new("/shop"), "s");
    write(&mut transcript);
    transcript.save().unwrap();
    fs::read(&transcript.file).unwrap()
}

fn words_of(write: impl FnOnce(&mut Transcript)) -> String {
    whole(written(write)).turns.iter().map(|turn| turn.text.as_str()).collect::<Vec<_>>().join(" ")
}

#[test]
fn recorded_sessions_give_their_turns_however_the_file_was_saved() {
    for (name, expected) in RECORDED {
        let text = recorded(name);
        let crlf = text.replace('\n', "\r\n");
        for copy in
            [&text, &crlf, &format!("\u{feff}{text}"), &text.replace('\n', "\n\n \n"), text.trim_end()]
        {
            let conversation = whole(copy);
            assert_eq!(said(&conversation), expected, "{name}");
            assert_eq!(conversation.damage, Damage::default());
        }
        let packed =
            ruzstd::encoding::compress_to_vec(text.as_bytes(), ruzstd::encoding::CompressionLevel::Fastest);
        assert_eq!(
            said(&read("t.jsonl.zst", packed, Request { resume: true, ..Request::default() })),
            expected
        );
    }
    let facts = whole(recorded("claude-live")).facts;
    assert_eq!(
        (facts.name.unwrap(), facts.pr_urls),
        ("Cart fix".into(), vec!["https://github.com/example/shop/pull/12".into()])
    );
}

#[test]
fn a_summary_loses_its_boilerplate_and_is_followed_by_what_it_kept() {
    let as_a_range = recorded("claude-compacted").replace("preservedMessages", "unknownToThisRelease");
    for text in [recorded("claude-compacted"), as_a_range] {
        let conversation = read("t.jsonl", text, Request::default());
        assert_eq!(said(&conversation), RECORDED[2].1[3..]);
        let summary = "⟧\nThe shop is adding discount codes. They live in a discounts table (code, percent, expiry). Stacking was discussed.\n\n⟦assistant⟧";
        assert!(brief(conversation).text.contains(summary));
    }
}

#[test]
fn a_damaged_line_is_counted_and_a_half_written_one_is_not() {
    let bytes = written(|session| {
        session
            .user("one")
            .line("{\"type\":\"user\",\"mess\n[1]\n{\"type\":\"novel\",\"message\":7}\n")
            .assistant("two");
        session
            .line(r#"{"type":"user","message":{"content":"half \ud83d an emoji"}}"#)
            .line("\n{\"type\":\"us");
    });
    let conversation = whole(bytes);
    assert_eq!(said(&conversation), ["user: one", "assistant: two", "user: half \u{fffd} an emoji"]);
    assert_eq!(conversation.damage.report().unwrap(), "2 damaged lines were skipped, starting at line 2");
}

#[test]
fn a_record_that_was_written_onto_a_torn_line_is_kept() {
    let conversation = whole(
        r#"{"type":"assistant","mess{"parentUuid":"a","type":"user","message":{"content":"kept"}}"#
            .to_owned()
            + "\n",
    );
    assert_eq!((said(&conversation), conversation.damage.lines), (vec!["user: kept".into()], 1));
}

#[test]
fn records_that_share_a_line_are_all_kept() {
    for (name, expected) in RECORDED {
        let text = recorded(name);
        let records: Vec<_> = text.lines().collect();
        // A line may hold up to a hundred.
        let conversation = whole(records.chunks(100).map(|line| line.concat() + "\n").collect::<String>());
        assert_eq!(said(&conversation), expected, "{name}");
        assert_eq!(conversation.damage, Damage::default());
    }
}

#[test]
fn a_rewind_withdraws_its_branch_but_parallel_tool_calls_do_not() {
    let words = words_of(|session| {
        session.user("lost").tip = None;
        let first = session.user("ask").call("a", "Read", json!({})).tip.clone();
        session.assistant("between").call("b", "Read", json!({})).result("b", "", false).tip = first;
        // It goes back to a record that is no entry, and goes on with another.
        let fork = session
            .result("a", "", false)
            .assistant("answer")
            .linked(json!({ "type": "system" }))
            .tip
            .clone();
        session.user("wrong").assistant("turn").compact("lost").tip = fork;
        session.linked(json!({ "type": "attachment" })).user("right");
    });
    assert_eq!(words, "ask between answer right");
}

fn rollout(payloads: &[(&str, Value)]) -> String {
    payloads
        .iter()
        .map(|(kind, payload)| format!("{}\n", json!({ "type": kind, "payload": payload })))
        .collect()
}

#[test]
fn codex_rolls_back_whole_exchanges_and_may_have_an_empty_summary() {
    let event = |kind: &str, text: &str| ("event_msg", json!({ "type": kind, "message": text }));
    let back = |turns: u32| ("event_msg", json!({ "type": "thread_rolled_back", "num_turns": turns }));
    let user = |text| event("user_message", text);
    let agent = |text| event("agent_message", text);
    let talk =
        [user("1"), agent("2"), user("x"), agent("x"), user("x"), back(1), user("x"), back(2), user("3")];
    let compacted = |summary: &str| {
        let text = rollout(&talk) + &rollout(&[("compacted", json!({ "message": summary })), agent("4")]);
        read("t.jsonl", text, Request::default())
    };
    assert_eq!(said(&compacted("")), ["user: 1", "assistant: 2", "user: 3", "assistant: 4"]);
    let text = brief(compacted("Another language model started to solve this.\nSo far.")).text;
    assert!(text.contains("turns⟧\nSo far.\n\n⟦assistant⟧\n4\n"), "{text}");
}

#[test]
fn a_rewind_past_the_text_that_is_held_still_gives_the_live_turns() {
    let words = words_of(|session| {
        let fork = session.user("early").tip.clone();
        (0..6).for_each(|_| _ = session.assistant(&"long ".repeat(200_000)));
        session.tip = fork;
        session.user("late");
    });
    assert_eq!(words, "early late");
}

/// Everything that a brief must leave out says `EXCLUDED`. Returns the live turns.
fn random_session(session: &mut Transcript, random: &mut fastrand::Rng) -> Vec<String> {
    let mut live = Vec::new();
    let mut ends = vec![(None, 0)];
    for step in 0..random.usize(1..90) {
        let text = format!("<{step}>{}", "é🦀 ".repeat(random.usize(..200))).trim().to_owned();
        let message = json!({ "role": "user", "content": "EXCLUDED" });
        match random.u8(..12) {
            0..3 => {
                session.user(&format!("<system-reminder>EXCLUDED</system-reminder>{text}"));
                live.push(text);
            }
            3..6 => {
                ends.push((session.run("EXCLUDED", "EXCLUDED", false).assistant(&text).tip.clone(), live.len() + 1));
                live.push(text);
            }
            6 => _ = session.block("assistant", json!({ "type": "thinking", "thinking": "EXCLUDED" })),
            7 => _ = session.linked(json!({ "type": "user", "isMeta": true, "message": message })),
            8 => _ = session.line(&format!("{}\n", json!({ "type": "user", "isSidechain": true, "uuid": "x", "parentUuid": null, "message": message }))),
            9 => _ = session.user("<local-command-stdout>EXCLUDED</local-command-stdout>"),
            10 => _ = session.compact(&text),
            _ => {
                ends.truncate(random.usize(1..=ends.len()));
                let (tip, turns) = ends[ends.len() - 1].clone();
                live.truncate(turns);
                session.tip = tip;
                session.user(&text);
                live.push(text);
            }
        }
    }
    live
}

#[test]
fn for_any_transcript_mode_and_cap_the_brief_fits_and_holds_nothing_excluded() {
    for seed in 0..100 {
        let mut random = fastrand::Rng::with_seed(seed);
        let mut live = Vec::new();
        let bytes = written(|session| live = random_session(session, &mut random));
        assert_eq!(
            whole(&bytes).turns.into_iter().map(|turn| turn.text).collect::<Vec<_>>(),
            live,
            "seed {seed}"
        );
        for mode in Mode::WORDS {
            let cap = random.usize(1_200..9_000);
            let request = Request { mode: mode.parse().ok(), max_chars: Some(cap), ..Request::default() };
            let text = brief(read("t.jsonl", &bytes, request)).text;
            assert!(text.chars().count() <= cap && !text.contains("EXCLUDED"), "seed {seed}, {mode}");
        }
    }
}

#[test]
fn a_file_that_is_read_as_it_grows_gives_the_entries_of_one_reading() {
    let folder = TempDir::new().unwrap();
    let path = folder.path().join("t.jsonl");
    let follow = |cursor: &mut Cursor| -> Vec<Entry> {
        let batch = read_batch(&path, cursor.clone(), u64::MAX).unwrap().unwrap();
        *cursor = serde_json::from_str(&serde_json::to_string(&batch.cursor).unwrap()).unwrap();
        batch.entries
    };
    for seed in 0..40 {
        let mut random = fastrand::Rng::with_seed(seed);
        let bytes = match RECORDED.get(seed as usize) {
            Some((name, _)) => recorded(name).into_bytes(),
            None => written(|session| drop(random_session(session.user("first"), &mut random))),
        };
        let mut cursor = Cursor::default();
        let mut entries = Vec::new();
        let mut length = 0;
        while length < bytes.len() {
            length = bytes.len().min(length + random.usize(1..4_000));
            fs::write(&path, &bytes[..length]).unwrap();
            entries.extend(follow(&mut cursor));
        }
        assert_eq!(entries, follow(&mut Cursor::default()), "seed {seed}");
        assert_eq!(cursor.damage, Damage::default());
        assert!(entries.iter().any(|entry| entry.kind == Kind::User));
    }
}

#[test]
fn a_record_that_was_read_before_its_line_break_is_told_once_when_the_file_is_read_again() {
    let text = String::from_utf8(written(|session| {
        session.user("one").tip = Some("a parent that the cursor does not know".into());
        session.user("two");
    }))
    .unwrap();
    let first_ends = text.find('\n').unwrap();
    // The second is from an agent that died before the line break.
    for text in [text.clone(), text.replacen('\n', "", 1)] {
        let file = tempfile::NamedTempFile::new().unwrap();
        let mut cursor = Cursor::default();
        let mut entries = Vec::new();
        for length in [first_ends, text.len(), text.len()] {
            fs::write(&file, &text[..length]).unwrap();
            let batch = read_batch(file.path(), cursor, u64::MAX).unwrap().expect("the file only grew");
            entries.extend(batch.entries.into_iter().map(|entry| (entry.place, entry.text)));
            cursor = batch.cursor;
        }
        let at_once = read_batch(file.path(), Cursor::default(), u64::MAX).unwrap().unwrap().entries;
        assert_eq!(entries.iter().map(|entry| &entry.1).collect::<Vec<_>>(), ["one", "two"]);
        assert_eq!(entries, at_once.into_iter().map(|entry| (entry.place, entry.text)).collect::<Vec<_>>());
    }
}

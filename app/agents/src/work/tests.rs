use std::collections::BTreeMap;
use std::fs;

use crewdeck_standin::transcript::Transcript;
use serde_json::json;

use super::*;

fn sample(name: &str) -> String {
    fs::read_to_string(format!("{}/tests/transcripts/{name}.jsonl", env!("CARGO_MANIFEST_DIR"))).unwrap()
}

/// Reads the text as a file that grows by `step` bytes at a time. Returns its steps in words, and its input and
/// output tokens.
fn read(text: &str, agent: Agent, step: usize) -> (Vec<String>, [u64; 2]) {
    let file = tempfile::NamedTempFile::new().unwrap();
    let mut cursor = WorkCursor::default();
    let mut steps = Vec::<(String, Step)>::new();
    let mut responses = BTreeMap::new();
    for end in (0..text.len()).step_by(step).chain([text.len()]) {
        fs::write(&file, &text.as_bytes()[..end]).unwrap();
        let batch = read_work(file.path(), agent, cursor, &[], u64::MAX).unwrap();
        cursor = serde_json::from_value(json!(batch.cursor)).unwrap();
        responses.extend(batch.responses.into_iter().map(|response| (response.key, response.spend.tokens)));
        for (key, step) in batch.steps {
            steps.retain(|(known, _)| *known != key);
            steps.push((key, step));
        }
    }
    let words = |(_, step)| match step {
        Step::Ran(run) => format!("{}: {:?}", run.command, run.exit_code),
        Step::Edited { path, .. } => path.rsplit('/').next().unwrap().to_owned(),
    };
    let tokens = responses
        .values()
        .fold([0, 0], |[input, output], tokens| [input + tokens.context(), output + tokens.output]);
    (steps.into_iter().map(words).collect(), tokens)
}

#[test]
fn each_sample_gives_its_runs_edits_and_tokens_however_it_was_saved_or_read() {
    let claude =
        ["npm test: Some(1)", "npm test 2>&1 | tail -n 3: None", "cart.js", "npm test: Some(0)", "money.js"];
    let codex = ["npm test: Some(1)", "cart.js", "npm test: Some(0)"];
    for (name, agent, steps, tokens) in [
        ("claude-work", Agent::Claude, &claude[..], [13_400, 360]),
        ("codex-work", Agent::Codex, &codex[..], [7_400, 160]),
        // These are Copilot's own totals, with its subagent, and one call more for its compaction.
        ("copilot-work", Agent::Copilot, &["sh test.sh: Some(3)", "cart.js"], [12_000, 400]),
    ] {
        let text = sample(name);
        let odd = format!("\u{feff}{}", text.replace('\n', "\r\n\r\nnot json\r\n"));
        for (text, step) in
            [(&text[..], usize::MAX), (&text, 700), (&odd, 5_000), (text.trim_end(), usize::MAX)]
        {
            let found = read(text, agent, step);
            assert_eq!(
                (found.0.iter().map(String::as_str).collect::<Vec<_>>(), found.1),
                (steps.to_vec(), tokens),
                "{name} by {step}"
            );
        }
    }
}

#[test]
fn a_command_that_was_refused_did_not_run_and_one_in_the_background_has_no_exit_code() {
    let folder = tempfile::tempdir().unwrap();
    let mut session = Transcript::new(folder.path(), Path::new("/shop"), "s");
    session.run("npm test", "The user doesn't want to proceed with this tool use.", true);
    session.run("cargo test", "Command running in background with ID: b1", false);
    session.run("cat > .env <<E\nNOTE=mine\nE\ngo test", "ok", false);
    session.run("pytest", "Command timed out after 2m", true);
    session
        .call("edit", "Edit", json!({ "file_path": "a.js" }))
        .result("edit", "No match.", true)
        .save()
        .unwrap();
    let text = fs::read_to_string(&session.file).unwrap();
    assert_eq!(
        read(&text, Agent::Claude, usize::MAX).0,
        ["cargo test: None", "…\ngo test: Some(0)", "pytest: None"]
    );
}

#[test]
fn an_older_codex_repeats_its_counts_and_each_is_taken_once() {
    let count = |total: u64| {
        let usage = |input: u64| json!({ "input_tokens": input, "cached_input_tokens": 40, "output_tokens": input / 10 });
        let info = json!({ "total_token_usage": usage(total), "last_token_usage": usage(100) });
        format!("{}\n", json!({ "type": "event_msg", "payload": { "type": "token_count", "info": info } }))
    };
    assert_eq!(read(&[100, 100, 200, 200, 300].map(count).concat(), Agent::Codex, 90).1, [300, 30]);
}

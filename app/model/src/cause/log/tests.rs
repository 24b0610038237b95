use proptest::prelude::*;

use super::*;

fn step(command: &str, printed: &str) -> String {
    format!(
        "##[group]Run {command}\n{command}\nshell: /usr/bin/bash -e {{0}}\nenv:\n  PLAIN: a-setting\n##[endgroup]\n{printed}\n"
    )
}

fn failed(command: &str, printed: &str) -> String {
    step(command, &format!("{printed}\n##[error]Process completed with exit code 1."))
}

/// Puts a job's set-up before the steps, its clean-up after them, and a time before each line.
fn log(steps: &[String]) -> String {
    let clean_up = "[command]/usr/bin/git config --unset-all extraheader\n".repeat(40);
    let all = format!(
        "Current runner version: '2.330.0'\n{}{}Post job cleanup.\n{clean_up}",
        step("npm ci", "added 9 packages"),
        steps.concat()
    );
    all.lines().fold(String::new(), |log, line| log + "2026-08-17T10:11:12.1234567Z " + line + "\n")
}

fn read(log: &[u8], piece: usize, job: &str) -> Excerpt {
    let mut reader = LogReader::default();
    log.chunks(piece).for_each(|piece| reader.feed(piece));
    Excerpt::of(&reader.finish(), job)
}

fn excerpt(steps: &[String]) -> String {
    read(log(steps).as_bytes(), 4_096, "test").text
}

fn filler(line: &str, count: usize) -> String {
    (0..count).map(|number| format!("{line} {number}\n")).collect()
}

#[test]
fn a_short_step_is_given_whole_without_its_settings_or_the_clean_up() {
    assert_eq!(
        excerpt(&[failed("npm test", "FAIL cart.test.js\n\x1b[31mExpected: 3\x1b[0m\nReceived: 4")]),
        "Run npm test\nFAIL cart.test.js\nExpected: 3\nReceived: 4\nProcess completed with exit code 1."
    );
}

#[test]
fn each_tools_report_is_found_in_the_middle_of_a_long_step() {
    let reports = [
        "error[E0308]: mismatched types\n --> src/cart.rs:7:5",
        "--- FAIL: TestTotal (0.00s)\n    cart_test.go:12: got 4, want 3",
        "E       assert 4 == 3\ntests/test_cart.py:12: AssertionError",
        "src/cart.ts(7,1): error TS2322: Type 'string' is not assignable to type 'number'.",
        "/work/src/cart.js\n  7:1  error  'total' is never used  no-unused-vars",
        "[ERROR] /work/Cart.java:[7,1] cannot find symbol",
        "npm error code ERESOLVE",
        "./build.sh: line 3: jq: command not found",
        "  ● cart › rounds once\n    Expected: 3",
    ];
    for report in reports {
        let printed =
            format!("{}{report}\n{}", filler("working on part", 3_000), filler("coverage of file", 3_000));
        let text = excerpt(&[failed("make", &printed)]);
        assert!(report.lines().all(|line| text.contains(line)), "{report:?} is not in:\n{text}");
    }
}

#[test]
fn a_flood_of_one_error_leaves_room_for_another() {
    let flood = filler("error: unused variable number", 2_000);
    assert!(
        excerpt(&[failed("make", &format!("{flood}error: linker `cc` not found\n{flood}"))])
            .contains("linker `cc`")
    );
}

#[test]
fn a_step_that_passes_is_not_the_cause_whatever_it_prints() {
    let text = excerpt(&[
        step("lint", "error: this rule is advisory\ndone\nand\nmore"),
        failed("test", "FAIL cart"),
    ]);
    assert!(text.starts_with("Run test\nFAIL cart") && !text.contains("advisory"), "{text}");
}

#[test]
fn a_log_that_is_cut_off_gives_its_last_step() {
    let whole = log(&[step("npm test", "running cart.test.js")]);
    let cut = whole.split("Post job").next().unwrap();
    assert_eq!(read(cut.as_bytes(), 100, "test").text, "Run npm test\nrunning cart.test.js");
}

#[test]
fn secrets_are_masked() {
    let token = format!("ghp_{}", "a1B2".repeat(9));
    assert!(!excerpt(&[failed("deploy", &format!("fatal: {token} was refused"))]).contains(&token));
}

#[test]
fn legs_of_a_matrix_are_alike_and_other_failures_are_not() {
    let signature = |python: &str, seconds: u32, error: &str| {
        let printed = format!("ERROR /opt/python/{python}/run.py on {python} after {seconds}s\nE   {error}");
        read(log(&[failed("pytest", &printed)]).as_bytes(), 64, &format!("test ({python})")).signature
    };
    assert!(signature("3.11", 4, "assert 4 == 3").is_like(&signature("3.12", 9, "assert 4 == 3")));
    assert!(!signature("3.11", 4, "assert 4 == 3").is_like(&signature("3.11", 4, "KeyError: 'vat'")));
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 32, ..crate::seeded() })]

    #[test]
    fn pieces_line_ends_and_a_byte_order_mark_change_nothing(
        lines in prop::collection::vec("(error: |FAIL |ok |)[a-z語é ]{0,400}", 0..60),
        piece in 1..300_usize,
    ) {
        let clean = log(&[failed("make", &lines.join("\n"))]);
        let expected = read(clean.as_bytes(), usize::MAX, "test");
        prop_assert!(expected.text.chars().count() <= EXCERPT_CHARS);
        let saved = format!("\u{feff}{}", clean.replace('\n', "\r\n"));
        prop_assert_eq!(read(saved.as_bytes(), piece, "test"), expected);
    }
}

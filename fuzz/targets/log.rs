//! A job's log: its excerpt keeps to its limit, holds no control character, and is the same however it is cut.

#![no_main]

use crewdeck_model::cause::Finding;
use crewdeck_model::cause::log::{EXCERPT_CHARS, Excerpt, LogReader};

fn excerpt(log: &[u8], piece: usize) -> Excerpt {
    let mut reader = LogReader::default();
    log.chunks(piece).for_each(|piece| reader.feed(piece));
    Excerpt::of(&reader.finish(), "test (3.12)")
}

libfuzzer_sys::fuzz_target!(|log: &[u8]| {
    let whole = excerpt(log, usize::MAX);
    assert_eq!(excerpt(log, 1 + log.len() % 61), whole);
    let text = Finding::of_log(whole, &[]).text;
    assert!(text.chars().count() <= EXCERPT_CHARS);
    assert!(text.chars().all(|letter| !letter.is_control() || letter == '\n' || letter == '\t'), "{text:?}");
});

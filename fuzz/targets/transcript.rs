//! Transcripts: a file that is read as it grows gives what one reading gives, the probe agrees with
//! that reading, and a brief never exceeds its cap.
#![no_main]

use std::fs;
use std::hash::{DefaultHasher, Hasher};
use std::io::Write;
use std::path::Path;

use crewdeck_model::brief::{FEWEST_CHARS, Mode, Request, Workspace};
use crewdeck_model::history::{Entry, Kind};
use fastrand::Rng;

use crewdeck_agents::transcript::{Cursor, probe, read_batch, read_for_brief};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    // The input is a plain transcript, so that a finding can be read. Every choice follows from it.
    let mut hasher = DefaultHasher::new();
    hasher.write(bytes);
    let mut random = Rng::with_seed(hasher.finish());
    let mut file = tempfile::NamedTempFile::new().unwrap();

    let mut followed = Cursor::default();
    let mut in_pieces = Vec::new();
    let mut written = 0;
    for cut in cuts(bytes, &mut random) {
        file.write_all(&bytes[written..cut]).unwrap();
        written = cut;
        in_pieces.extend(read_on(file.path(), &mut followed));
    }
    let mut cursor = Cursor::default();
    let at_once = read_on(file.path(), &mut cursor);
    assert_eq!(in_pieces, at_once);
    assert_eq!((followed.offset, followed.damage), (cursor.offset, cursor.damage));

    let first = at_once.iter().find(|entry| !matches!(entry.kind, Kind::ToolCall | Kind::ToolResult));
    let probed = probe(file.path()).unwrap();
    // It stops early at a subagent's record.
    if probed.facts.parent.is_none() {
        assert_eq!(probed.first.as_ref(), first);
    }

    check_brief(file.path(), &mut random);
});

/// A few lengths that the file has on its way, and then its last. The start of a damaged line can look
/// like a whole record, which is rightly read as one, so those lines are never cut.
fn cuts(bytes: &[u8], random: &mut Rng) -> Vec<usize> {
    let is_break = |byte: &u8| *byte == b'\n';
    let mut cuts: Vec<_> = (0..3)
        .map(|_| {
            let cut = random.usize(..=bytes.len());
            let start = bytes[..cut].iter().rposition(is_break).map_or(0, |at| at + 1);
            let line = bytes[start..].split(is_break).next().unwrap_or_default();
            if serde_json::from_slice::<serde::de::IgnoredAny>(line).is_ok() { cut } else { start }
        })
        .collect();
    cuts.push(bytes.len());
    cuts.sort_unstable();
    cuts
}

/// To the end of the file, with the cursor stored between batches as the engine stores it.
fn read_on(path: &Path, cursor: &mut Cursor) -> Vec<Entry> {
    let mut entries = Vec::new();
    loop {
        let batch = read_batch(path, cursor.clone(), u64::MAX).unwrap().expect("the file only grew");
        *cursor = serde_json::from_str(&serde_json::to_string(&batch.cursor).unwrap()).unwrap();
        entries.extend(batch.entries);
        if batch.at_end {
            return entries;
        }
    }
}

fn check_brief(path: &Path, random: &mut Rng) {
    let cap = FEWEST_CHARS + random.usize(..=fs::metadata(path).unwrap().len() as usize / 8);
    let request = Request {
        mode: random.choice([Mode::Auto, Mode::Summary, Mode::Recent, Mode::Full]),
        turns: random.bool().then(|| random.usize(1..5)),
        max_chars: Some(cap),
        resume: false,
    };
    let read = read_for_brief(path, request.checked().unwrap()).unwrap();
    let workspace = Workspace::Checkout {
        branch: read.facts.branch,
        files: read.facts.cwd.into_iter().collect::<Vec<_>>(),
        uncommitted: 1,
    };
    let brief = read.plan.write(&read.turns, &workspace, Default::default());
    assert!(brief.text.chars().count() <= cap, "over {cap} characters: {}", brief.text);
}

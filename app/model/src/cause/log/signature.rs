//! Telling whether two jobs failed in the same way, though on other machines and at other times.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use regex::Regex;
use serde::{Deserialize, Serialize};

/// These differ from run to run: absolute folders, times, durations, versions, ids, addresses and ports.
const INCIDENTAL: &str = r"(?x-u)
      (?:^|[\ ('\x22=]|file://)(?:[A-Za-z]:)?(?:/[\w.@+~-]+)+/
    | \d+:\d\d:\d\d[\d.,Z]* | \b\d+(?:\.\d+)?\ ?(?:ms|us|ns|s|m|secs?|seconds?|minutes?)\b
    | \d+(?:\.\d+){2,}(?::\d+)? | localhost:\d+ | \b0x[0-9a-fA-F]+ | \b[0-9a-f]{7,}\b | \b\d{5,}\b | \(\d{3,}\) | \[gw\d+\]";

static PATTERN: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(INCIDENTAL).expect("the pattern is a constant"));

/// Hashes of a failure's error lines: as they are, and without its job's matrix values. Stored as JSON.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Signature(Vec<u64>);

impl Signature {
    pub fn of(lines: &[&str], job: &str) -> Self {
        if lines.is_empty() {
            return Self::default();
        }
        let plain: Vec<_> = lines
            .iter()
            .map(|line| PATTERN.replace_all(&line.replace('\\', "/"), " ").to_lowercase())
            .collect();
        let job = job.to_lowercase();
        let values: Vec<_> = job.split_once('(').into_iter().flat_map(|(_, values)| words(values)).collect();
        Self(vec![hash(&plain, &[]), hash(&plain, &values)])
    }

    /// A failure that says nothing is like no other.
    pub fn is_like(&self, other: &Self) -> bool {
        self.0.iter().any(|hash| other.0.contains(hash))
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }
}

fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|letter: char| !letter.is_alphanumeric() && letter != '.').filter(|word| !word.is_empty())
}

/// Tests run in any order, so the order of lines does not count. This is FNV-1a: a stored hash has to stay the
/// same, which the standard library's does not promise.
fn hash(lines: &[String], left_out: &[&str]) -> u64 {
    let kept = |line: &String| {
        words(line).filter(|word| !left_out.contains(word)).collect::<Vec<_>>().join(" ") + "\n"
    };
    let lines: BTreeSet<_> = lines.iter().map(kept).collect();
    let bytes = lines.iter().flat_map(|line| line.bytes());
    bytes.fold(0xcbf2_9ce4_8422_2325, |hash, byte| (hash ^ u64::from(byte)).wrapping_mul(0x0100_0000_01b3))
}

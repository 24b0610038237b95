//! What an agent ran, and what a PR does to the tests. These are facts, and never a verdict.

use serde::{Deserialize, Serialize};

use crate::Time;
use crate::diff::Side;
use crate::text::counted;

text_enum! {
    /// A line that does several of these counts as the last.
    pub enum CommandKind {
        Build = "build",
        Lint = "lint",
        Test = "test",
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct CommandRun {
    pub kind: CommandKind,
    pub command: String,
    /// When it began.
    pub at: Time,
    /// The end of what it printed.
    pub output: String,
    /// It is `None` where the transcript has none, or where the rest of the line could hide it.
    pub exit_code: Option<i64>,
    /// The repository's own test command that it matched, if it has no runner that Crewdeck knows.
    pub rule: Option<String>,
}

impl CommandRun {
    /// An admin writes the rules, and must not read a conversation by naming `cat` as a test command.
    pub fn for_evidence_alone(mut self) -> Self {
        if let Some(rule) = &self.rule {
            self.command = rule.clone();
            self.output =
                "(Its arguments and output are part of the conversation, which is not shared.)".into();
        }
        self
    }
}

text_enum! {
    pub enum TestChangeKind {
        /// A test is newly skipped, or made the only one that runs.
        Skipped = "skipped",
        Removed = "removed",
        /// An assertion is dropped, or a setting of CI or of a linter is loosened.
        Weakened = "weakened",
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct TestChange {
    pub kind: TestChangeKind,
    pub path: String,
    pub side: Side,
    pub line: u32,
    /// What happened, such as `The test "adds" was removed`.
    pub text: String,
}

/// Stored as JSON.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub struct TestChangeCounts {
    pub skipped: u64,
    pub removed: u64,
    pub weakened: u64,
}

impl TestChangeCounts {
    pub fn of(changes: &[TestChange]) -> Self {
        let count = |kind| changes.iter().filter(|change| change.kind == kind).count() as u64;
        Self {
            skipped: count(TestChangeKind::Skipped),
            removed: count(TestChangeKind::Removed),
            weakened: count(TestChangeKind::Weakened),
        }
    }

    /// Returns `1 test skipped, 2 safeguards weakened`, or `None` when there is nothing to say.
    pub fn in_words(self) -> Option<String> {
        let all = [
            (self.skipped, "test", "skipped"),
            (self.removed, "test", "removed"),
            (self.weakened, "safeguard", "weakened"),
        ];
        let some = all.into_iter().filter(|(count, ..)| *count > 0);
        some.map(|(count, noun, verb)| format!("{} {verb}", counted(count, noun)))
            .reduce(|all, next| format!("{all}, {next}"))
    }
}

//! What a diff does to the tests: those that it removes, skips or weakens, and the checks that it loosens.
//!
//! A warning that is wrong costs more than one that is missing, so whatever may be a move, a rename or a
//! refactoring is passed over.

mod compare;
mod language;
mod outline;
mod settings;
#[cfg(test)]
mod tests;

use std::sync::Arc;

use crewdeck_model::diff::{ChangedFile, Line, Side, parse_lines};
use crewdeck_model::evidence::{TestChange, TestChangeKind};

use self::language::Language;
use crate::{CodeError, Diff, Repo, Result};

const MOST_FILES: usize = 1_000;
const FILE_BYTES: u64 = 1_000_000;
const ALL_BYTES: u64 = 32_000_000;
const MOST_CHANGES: usize = 2_000;
const FILES_AT_ONCE: usize = 4;

#[derive(Debug, Default)]
pub struct TestChanges {
    /// They are in the order of their files and lines.
    pub changes: Vec<TestChange>,
    /// How many files were past the limits, and not looked into.
    pub unread_files: usize,
}

/// A changed file with all of its lines, old and new.
pub struct WholeFile {
    pub path: String,
    pub path_before: String,
    pub lines: Vec<Line>,
}

impl WholeFile {
    fn change(&self, kind: TestChangeKind, side: Side, line: u32, text: String) -> TestChange {
        TestChange { kind, path: self.path.clone(), side, line, text }
    }

    fn has(&self, side: Side) -> bool {
        self.lines.iter().any(|line| line.number(side).is_some())
    }
}

/// Says whether a change to this file could be one to the tests.
pub fn bears_on_tests(path: &str) -> bool {
    Language::of(path).is_some() || settings::is_settings(path)
}

pub fn find(files: &[WholeFile]) -> Vec<TestChange> {
    let mut changes = compare::changes(files);
    changes.extend(settings::changes(files));
    changes.sort_by(|a, b| (&a.path, a.line).cmp(&(&b.path, b.line)));
    changes.truncate(MOST_CHANGES);
    changes
}

impl Repo {
    pub async fn test_changes(&self, diff: &Arc<Diff>) -> Result<Arc<TestChanges>> {
        let key = format!("{} {} {}", self.stamp, diff.merge_base, diff.head);
        let (repo, diff) = (self.clone(), diff.clone());
        let work = async move {
            let (wanted, unread_files) = within_limits(&diff.files);
            let mut files = Vec::new();
            for some in wanted.chunks(FILES_AT_ONCE) {
                files.extend(
                    futures_util::future::try_join_all(some.iter().map(|file| repo.whole_file(file))).await?,
                );
            }
            let found = tokio::task::spawn_blocking(move || find(&files)).await;
            let changes = found.map_err(|error| CodeError::Disk(error.to_string()))?;
            Ok(Arc::new(TestChanges { changes, unread_files }))
        };
        self.cache.test_changes.get(key, Box::pin(work)).await
    }

    async fn whole_file(&self, file: &ChangedFile) -> Result<WholeFile> {
        let patch = self.patch(file, FILE_BYTES as u32, false).await?;
        Ok(WholeFile {
            path: file.path.clone(),
            path_before: file.path_before().into(),
            lines: parse_lines(&patch),
        })
    }
}

/// Returns the files to read, and how many more there are.
fn within_limits(files: &[ChangedFile]) -> (Vec<&ChangedFile>, usize) {
    let is_wanted = |file: &&ChangedFile| {
        let is_text = !file.is_binary && !file.is_generated && !file.is_submodule();
        is_text
            && file.changed_lines() > 0
            && (bears_on_tests(&file.path) || bears_on_tests(file.path_before()))
    };
    let mut wanted: Vec<_> = files.iter().filter(is_wanted).collect();
    let all = wanted.len();
    let mut bytes = 0;
    wanted.retain(|file| file.largest_bytes() <= FILE_BYTES);
    wanted.retain(|file| {
        bytes += file.largest_bytes();
        bytes <= ALL_BYTES
    });
    wanted.truncate(MOST_FILES);
    let unread = all - wanted.len();
    (wanted, unread)
}

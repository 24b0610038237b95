//! GitHub's JSON for a PR's details.

use crewdeck_model::limits::CHECK_NAME_CHARS;
use crewdeck_model::pr::{self, OpenThread, Outcome, Size};
use crewdeck_model::text::one_line;
use serde::Deserialize;

use super::wire::{Connection, items};

const SUMMARY_CHARS: usize = 400;
const PATH_CHARS: usize = 1_000;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Details {
    head_ref_oid: String,
    base_ref_name: String,
    additions: u64,
    deletions: u64,
    changed_files: u64,
    files: Option<Connection<File>>,
    review_threads: Option<Connection<Thread>>,
    commits: Option<Connection<PrCommit>>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct File {
    path: String,
    change_type: Option<String>,
    additions: u64,
    deletions: u64,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Thread {
    is_resolved: bool,
    is_outdated: bool,
    path: Option<String>,
    line: Option<u32>,
}

#[derive(Deserialize)]
struct PrCommit {
    commit: Commit,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Commit {
    status_check_rollup: Option<Rollup>,
}

#[derive(Deserialize)]
struct Rollup {
    contexts: Option<Connection<Summary>>,
}

/// What a check run or a commit status says of itself.
#[derive(Deserialize)]
struct Summary {
    #[serde(alias = "context")]
    name: String,
    #[serde(alias = "state")]
    conclusion: Option<String>,
    #[serde(alias = "description")]
    title: Option<String>,
    summary: Option<String>,
}

impl From<Details> for pr::Details {
    fn from(details: Details) -> Self {
        let file = |File { path, additions, deletions, .. }| {
            (one_line(&path, PATH_CHARS), Size { additions, deletions, files: 1 })
        };
        let thread = |thread: Thread| OpenThread {
            path: one_line(&thread.path.unwrap_or_default(), PATH_CHARS),
            line: thread.line,
            outdated: thread.is_outdated,
        };
        let summary = |row: Summary| {
            let words: Vec<_> = [row.title, row.summary]
                .into_iter()
                .flatten()
                .filter(|words| !words.trim().is_empty())
                .collect();
            (row.conclusion.as_deref().map(Outcome::from_github) == Some(Outcome::Failed)
                && !words.is_empty())
            .then(|| (one_line(&row.name, CHECK_NAME_CHARS), one_line(&words.join(": "), SUMMARY_CHARS)))
        };
        let rows = items(details.commits).last().and_then(|last| last.commit.status_check_rollup?.contexts);
        let files: Vec<_> = items(details.files).collect();
        Self {
            head: details.head_ref_oid,
            base: details.base_ref_name,
            has_renames: files.iter().any(|file| file.change_type.as_deref() == Some("RENAMED")),
            size: Size {
                additions: details.additions,
                deletions: details.deletions,
                files: details.changed_files,
            },
            files: files.into_iter().map(file).collect(),
            unresolved: items(details.review_threads)
                .filter(|thread| !thread.is_resolved)
                .map(thread)
                .collect(),
            summaries: items(rows).filter_map(summary).collect(),
        }
    }
}

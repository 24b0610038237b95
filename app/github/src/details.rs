//! GitHub's JSON for a PR's details.

use crewdeck_model::brief::redact;
use crewdeck_model::limits::{CAUSE_CHARS, CHECK_NAME_CHARS};
use crewdeck_model::pr::{self, OpenThread, Outcome, Size};
use crewdeck_model::text::{abridged, one_line};
use serde::Deserialize;

use super::wire::{Connection, items};

/// Threads can be opened between this reading and that of their comments.
const SPARE_THREADS: usize = 2;
pub const PATH_CHARS: usize = 1_000;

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
    reviews: Option<Connection<Review>>,
    commits: Option<Connection<PrCommit>>,
}

#[derive(Deserialize)]
struct Review {
    body: Option<String>,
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
    text: Option<String>,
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
            let words: Vec<_> = [row.title, row.summary, row.text]
                .into_iter()
                .flatten()
                .filter(|words| !words.trim().is_empty())
                .collect();
            (row.conclusion.as_deref().map(Outcome::from_github) == Some(Outcome::Failed)
                && !words.is_empty())
            .then(|| {
                (
                    one_line(&row.name, CHECK_NAME_CHARS),
                    abridged(&redact(&words.join("\n")), CAUSE_CHARS).into_owned(),
                )
            })
        };
        let rows = items(details.commits).last().and_then(|last| last.commit.status_check_rollup?.contexts);
        let files: Vec<_> = items(details.files).collect();
        let threads: Vec<_> = items(details.review_threads).collect();
        let since_unresolved = threads.iter().skip_while(|thread| thread.is_resolved).count();
        let has_text =
            items(details.reviews).any(|review| review.body.is_some_and(|body| !body.trim().is_empty()));
        Self {
            threads_to_read: (has_text || since_unresolved > 0)
                .then_some((since_unresolved + SPARE_THREADS).min(100)),
            head: details.head_ref_oid,
            base: details.base_ref_name,
            has_renames: files.iter().any(|file| file.change_type.as_deref() == Some("RENAMED")),
            size: Size {
                additions: details.additions,
                deletions: details.deletions,
                files: details.changed_files,
            },
            files: files.into_iter().map(file).collect(),
            unresolved: threads.into_iter().filter(|thread| !thread.is_resolved).map(thread).collect(),
            summaries: items(rows).filter_map(summary).collect(),
        }
    }
}

//! Parsers of git's machine formats. Paths are raw bytes, and may hold newlines.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::path::PathBuf;

use crewdeck_system::path_from;

#[derive(Debug, Clone, Default, PartialEq)]
pub struct Listed {
    pub path: PathBuf,
    pub bare: bool,
    /// `None` before the first commit.
    pub head: Option<String>,
    pub branch: Option<String>,
    /// The lock's reason, which may be empty.
    pub lock: Option<String>,
}

/// `git worktree list --porcelain -z`
pub fn worktrees(output: &[u8]) -> Vec<Listed> {
    let mut listed: Vec<Listed> = Vec::new();
    for field in output.split(|byte| *byte == 0) {
        let mut parts = field.splitn(2, |byte| *byte == b' ');
        let key = parts.next().unwrap_or_default();
        let value = parts.next().unwrap_or_default();
        let text = || String::from_utf8_lossy(value).into_owned();
        match (key, listed.last_mut()) {
            (b"worktree", _) => listed.push(Listed { path: path_from(value), ..Listed::default() }),
            (b"bare", Some(last)) => last.bare = true,
            (b"HEAD", Some(last)) => {
                last.head = Some(text()).filter(|oid| oid.bytes().any(|digit| digit != b'0'))
            }
            (b"branch", Some(last)) => last.branch = text().strip_prefix("refs/heads/").map(str::to_owned),
            (b"locked", Some(last)) => last.lock = Some(text()),
            _ => {}
        }
    }
    listed
}

/// Paths from the worktree's root. A directory's ends in `/`.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Status {
    pub changed: Vec<PathBuf>,
    /// Those of `changed` that git does not track.
    pub untracked: Vec<PathBuf>,
    /// Those of `changed` whose file is as the index has it.
    pub staged_only: Vec<PathBuf>,
    pub ignored: Vec<PathBuf>,
}

/// `git status --porcelain=v2 -z`
pub fn status(output: &[u8]) -> Status {
    let mut status = Status::default();
    let mut records = output.split(|byte| *byte == 0);
    while let Some(record) = records.next() {
        let (list, fields_before_path) = match record.first() {
            Some(b'1') => (&mut status.changed, 8),
            Some(b'2') => {
                // The path that it was renamed from.
                records.next();
                (&mut status.changed, 9)
            }
            Some(b'u') => (&mut status.changed, 10),
            Some(b'?') => (&mut status.changed, 1),
            Some(b'!') => (&mut status.ignored, 1),
            _ => continue,
        };
        let path =
            path_from(record.splitn(fields_before_path + 1, |byte| *byte == b' ').last().unwrap_or_default());
        list.push(path.clone());
        status.staged_only.extend(matches!(record, [b'1' | b'2', b' ', _, b'.', ..]).then(|| path.clone()));
        status.untracked.extend(record.starts_with(b"?").then_some(path));
    }
    status
}

#[derive(Debug, Default)]
pub struct Index {
    pub tracked: HashSet<PathBuf>,
    /// Under assume-unchanged or skip-worktree.
    pub hidden: Vec<PathBuf>,
    pub submodules: BTreeSet<PathBuf>,
}

/// `git ls-files --stage -v -z`
pub fn index(output: &[u8]) -> Index {
    let mut index = Index::default();
    for record in output.split(|byte| *byte == 0) {
        let mut parts = record.splitn(2, |byte| *byte == b'\t');
        let (Some([tag, b' ', mode_and_more @ ..]), Some(path)) = (parts.next(), parts.next().map(path_from))
        else {
            continue;
        };
        index.hidden.extend((*tag == b'S' || tag.is_ascii_lowercase()).then(|| path.clone()));
        index.submodules.extend(mode_and_more.starts_with(b"160000").then(|| path.clone()));
        index.tracked.insert(path);
    }
    index
}

/// `git ls-tree -r -z`: each plain file, with its blob.
pub fn blobs(output: &[u8]) -> impl Iterator<Item = (PathBuf, String)> {
    output.split(|byte| *byte == 0).filter(|record| record.starts_with(b"100")).filter_map(|record| {
        let (about, path) = record.split_at(record.iter().position(|byte| *byte == b'\t')?);
        Some((path_from(&path[1..]), String::from_utf8_lossy(about).split(' ').nth(2)?.to_owned()))
    })
}

/// `git config -z --list`: each key that has a value, with that value.
pub fn settings(output: &str) -> impl Iterator<Item = (&str, &str)> {
    output.split('\0').filter_map(|entry| entry.split_once('\n'))
}

/// `git remote -v`: each name and URL.
pub fn remotes(output: &str) -> impl Iterator<Item = (&str, &str)> {
    output.lines().filter_map(|line| {
        let (name, rest) = line.split_once('\t')?;
        Some((name, rest.split(" (").next()?))
    })
}

/// The commits of `git rev-list --parents`.
pub struct Graph<'a>(HashMap<&'a str, Vec<&'a str>>);

impl<'a> Graph<'a> {
    pub fn new(output: &'a str) -> Self {
        let commit = |line: &'a str| {
            let mut oids = line.split(' ');
            Some((oids.next()?, oids.collect()))
        };
        Self(output.lines().filter_map(commit).collect())
    }

    /// How many of them `head` reaches.
    pub fn reached_from(&self, head: &str) -> u64 {
        let mut reached = HashSet::new();
        let mut next = vec![head];
        while let Some(oid) = next.pop() {
            if let Some(parents) = self.0.get(oid)
                && reached.insert(oid)
            {
                next.extend(parents);
            }
        }
        reached.len() as u64
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_renames_old_path_is_not_a_record() {
        let status = status(b"2 R. N... 100644 100644 100644 aa aa R100 new name\0? old\0? a\nb\0! .env\0");
        assert_eq!(
            status,
            Status {
                changed: vec!["new name".into(), "a\nb".into()],
                untracked: vec!["a\nb".into()],
                staged_only: vec!["new name".into()],
                ignored: vec![".env".into()]
            }
        );
    }

    #[test]
    fn a_merge_counts_each_commit_once() {
        let graph = Graph::new("m a b\na base\nb base\nbase pushed\nother pushed");
        assert_eq!(["m", "a", "pushed"].map(|head| graph.reached_from(head)), [4, 2, 0]);
    }
}

//! The list of the files that differ between two trees.

use std::collections::HashMap;

use serde::{Deserialize, Serialize};

use super::decode;

const LOCK_FILES: &[&str] = &[
    "go.sum",
    "npm-shrinkwrap.json",
    "package-lock.json",
    "Package.resolved",
    "packages.lock.json",
    "pnpm-lock.yaml",
];
const GENERATED_ENDINGS: &[&str] =
    &[".lock", ".lockfile", ".lock.hcl", ".min.js", ".min.css", ".js.map", ".css.map", ".pb.go", "_pb2.py"];

text_enum! {
    pub enum FileStatus {
        Added = "added",
        Modified = "modified",
        Removed = "removed",
        Renamed = "renamed",
    }
}

text_enum! {
    pub enum Mode {
        File = "100644",
        Executable = "100755",
        Link = "120000",
        Submodule = "160000",
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct ChangedFile {
    pub path: String,
    /// This is set only for a file that was renamed.
    pub old_path: Option<String>,
    pub old: Option<Version>,
    pub new: Option<Version>,
    pub additions: u64,
    pub deletions: u64,
    pub is_binary: bool,
    pub is_generated: bool,
}

/// One side of a changed file.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Version {
    pub mode: Mode,
    /// The id of its content, or of a submodule's commit.
    pub object: String,
    pub bytes: u64,
}

impl ChangedFile {
    pub fn status(&self) -> FileStatus {
        match (&self.old, &self.new) {
            (None, _) => FileStatus::Added,
            (_, None) => FileStatus::Removed,
            _ if self.old_path.is_some() => FileStatus::Renamed,
            _ => FileStatus::Modified,
        }
    }

    pub fn versions(&self) -> impl Iterator<Item = &Version> {
        self.old.iter().chain(&self.new)
    }

    pub fn changed_lines(&self) -> u64 {
        self.additions + self.deletions
    }

    pub fn largest_bytes(&self) -> u64 {
        self.versions().map(|version| version.bytes).max().unwrap_or_default()
    }

    pub fn is_submodule(&self) -> bool {
        self.versions().all(|version| version.mode == Mode::Submodule)
    }

    /// Returns the path that it had before the change.
    pub fn path_before(&self) -> &str {
        self.old_path.as_deref().unwrap_or(&self.path)
    }
}

/// Reads what `git diff --raw -z` prints, with or without `--numstat`. Sizes are left at zero.
pub fn parse_files(printed: &[u8]) -> Vec<ChangedFile> {
    let mut fields = printed.split(|byte| *byte == 0).map(decode);
    let mut files = Vec::new();
    let mut counts = HashMap::new();
    while let Some(field) = fields.next() {
        if let Some(record) = field.strip_prefix(':') {
            files.extend(parse_raw(record, &mut fields));
        } else if let [added, deleted, path] = field.splitn(3, '\t').collect::<Vec<_>>()[..] {
            // A rename has its two paths in the next fields.
            let path = if path.is_empty() { fields.nth(1).unwrap_or_default() } else { path.to_owned() };
            counts.insert(path, added.parse().ok().zip(deleted.parse().ok()));
        }
    }
    for file in &mut files {
        match counts.get(&file.path) {
            Some(Some(lines)) => (file.additions, file.deletions) = *lines,
            Some(None) => file.is_binary = true,
            None => {}
        }
    }
    files
}

fn parse_raw(record: &str, paths: &mut impl Iterator<Item = String>) -> Option<ChangedFile> {
    let [old_mode, new_mode, old_object, new_object, status] = record.split(' ').collect::<Vec<_>>()[..]
    else {
        return None;
    };
    let version = |mode: &str, object: &str| {
        (mode != "000000").then(|| Version {
            mode: mode.parse().unwrap_or(Mode::File),
            object: object.into(),
            bytes: 0,
        })
    };
    let old_path = if status.starts_with('R') { paths.next() } else { None };
    let path = paths.next()?;
    Some(ChangedFile {
        is_generated: has_generated_name(&path),
        path,
        old_path,
        old: version(old_mode, old_object),
        new: version(new_mode, new_object),
        additions: 0,
        deletions: 0,
        is_binary: false,
    })
}

fn has_generated_name(path: &str) -> bool {
    let name = path.rsplit('/').next().unwrap_or(path);
    LOCK_FILES.contains(&name) || GENERATED_ENDINGS.iter().any(|ending| name.ends_with(ending))
}

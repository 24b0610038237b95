//! What a host finds in a worktree. Stored as JSON.

use serde::{Deserialize, Serialize};

use crate::TimeDelta;
use crate::path::HostPath;
use crate::text::{one_line, some_of};

/// What every scan sees, for one git process.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct QuickFindings {
    pub is_main: bool,
    /// It stands in for the main checkout of a bare repository.
    pub holds_default_branch: bool,
    /// A probe that failed.
    pub unreadable: Option<String>,
    /// `None` when git could not say.
    pub dirty: Option<Sample>,
    /// Those whose working directory is inside.
    pub processes: Vec<Process>,
    /// The git operation that is under way, such as "a rebase".
    pub operation: Option<String>,
    pub lock: Option<Lock>,
}

impl QuickFindings {
    pub fn is_never_reclaimed(&self) -> bool {
        self.is_main || self.holds_default_branch
    }
}

/// What takes a walk through every file, and a look at the history.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct DeepFindings {
    pub unreadable: Option<String>,
    /// Files under assume-unchanged or skip-worktree, whose edits `git status` hides.
    pub hidden: Sample,
    /// Commits that neither a PR's head nor a remote branch contains.
    pub unpushed: Sample,
    pub nested: Sample,
    pub submodules: Sample,
    /// The processes that work from elsewhere, and hold a file inside open.
    pub holders: Vec<Process>,
    /// Ignored files outside the tools' folders. A reclaim keeps them.
    pub ignored: Sample,
    pub ignored_bytes: u64,
    /// The tools' folders, each with the size of what can be made again there.
    pub build: Sample,
    pub build_bytes: u64,
    /// What else is in those folders. It is never freed.
    pub spared: Sample,
    pub spared_bytes: u64,
    pub bytes: u64,
    pub took_ms: i64,
}

impl DeepFindings {
    /// Returns the wait that keeps repeated inspections to a hundredth of the time.
    pub fn rest(&self) -> TimeDelta {
        TimeDelta::milliseconds(self.took_ms.clamp(0, 3_600_000) * 100)
    }

    pub fn freeable_bytes(&self) -> u64 {
        self.bytes.saturating_sub(self.ignored_bytes + self.spared_bytes)
    }

    /// Returns the files that outlast a reclaim's freeing, since nothing can make them again.
    pub fn kept(&self) -> Sample {
        let names = self.ignored.names.iter().chain(&self.spared.names);
        Sample { count: self.ignored.count + self.spared.count, ..names.collect() }
    }
}

/// A reclaimed worktree, where it waits.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Aside {
    /// The folder that has its files.
    pub place: HostPath,
    /// Nothing of it has been freed yet.
    pub is_whole: bool,
    /// What it takes up there.
    pub bytes: u64,
    pub freed_bytes: u64,
    /// See [`DeepFindings::kept`].
    pub kept: Sample,
    /// Why the last try to free it failed.
    pub why_whole: Option<String>,
    /// Something else is at its old path, so it cannot move back.
    pub is_path_taken: bool,
}

/// How many there are of something, and the first few by name.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Sample {
    pub count: u64,
    pub names: Vec<String>,
}

impl Sample {
    const NAMED: usize = 10;

    pub fn is_empty(&self) -> bool {
        self.count == 0
    }

    pub fn add(&mut self, name: &str) {
        self.count += 1;
        if self.names.len() < Self::NAMED {
            self.names.push(one_line(name, 200));
        }
    }

    /// The first `most` names, then how many more there are.
    pub fn listed(&self, most: usize) -> String {
        let shown = &self.names[..most.min(self.names.len())];
        match self.count.saturating_sub(shown.len() as u64) {
            0 => some_of(shown, most),
            more => format!("{} and {more} more", shown.join(", ")),
        }
    }
}

impl<S: AsRef<str>> FromIterator<S> for Sample {
    fn from_iter<I: IntoIterator<Item = S>>(names: I) -> Self {
        let mut sample = Self::default();
        names.into_iter().for_each(|name| sample.add(name.as_ref()));
        sample
    }
}

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Process {
    pub pid: u32,
    pub name: String,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Lock {
    /// May be empty.
    pub reason: String,
    /// It names a process that is gone.
    pub stale: bool,
}

impl Lock {
    /// The process in a reason such as `claude agent a1 (pid 4242)`.
    pub fn named_pid(reason: &str) -> Option<i32> {
        let words: Vec<_> =
            reason.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty()).collect();
        let is_label = |word: &str| word.eq_ignore_ascii_case("pid") || word.eq_ignore_ascii_case("process");
        words.windows(2).find_map(|pair| pair[1].parse().ok().filter(|pid| is_label(pair[0]) && *pid > 0))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_number_that_is_called_a_pid_names_a_process() {
        for (reason, pid) in [
            ("claude agent a1 (pid 4242)", Some(4242)),
            ("PID=7", Some(7)),
            ("on disk 2", None),
            ("rapid 5", None),
            ("pid 0", None),
        ] {
            assert_eq!(Lock::named_pid(reason), pid, "{reason}");
        }
    }

    #[test]
    fn a_sample_counts_more_than_it_names() {
        assert_eq!(Sample::from_iter((0..25).map(|n| n.to_string())).listed(2), "0, 1 and 23 more");
    }
}

//! The full inspection behind the guard. A probe that fails makes the worktree unreadable, and so kept.

use std::path::{Path, PathBuf};
use std::time::Instant;

use crewdeck_model::reclaim::{DeepFindings, Lock, QuickFindings, Sample};
use crewdeck_model::text::one_line;

use super::entry::Entry;
use super::porcelain::Status;
use super::processes::{Processes, is_gone};
use super::walk::{BuildOutput, Known, walk};
use super::{LocalHost, blocking, porcelain};
use crate::{HostError, Inspection, Result, Subject};

/// The flags override settings that would hide untracked files and submodules.
pub const STATUS: [&str; 5] = ["status", "--porcelain=v2", "-z", "-unormal", "--ignore-submodules=none"];

/// Files in the admin directory. An operation can be paused with a clean tree, and hold an autostash.
const OPERATIONS: [(&str, &str); 8] = [
    ("rebase-merge", "a rebase"),
    ("rebase-apply", "a rebase"),
    ("MERGE_HEAD", "a merge"),
    ("CHERRY_PICK_HEAD", "a cherry-pick"),
    ("REVERT_HEAD", "a revert"),
    ("sequencer", "a cherry-pick or revert"),
    ("BISECT_LOG", "a bisection"),
    ("index.lock", "a git command"),
];

pub fn glance(entry: &Entry, status: &Result<Status>, processes: &Result<Processes>) -> QuickFindings {
    let lock = |reason: &String| Lock {
        reason: one_line(reason, 200),
        stale: Lock::named_pid(reason).is_some_and(is_gone),
    };
    let unborn: Option<String> = (entry.listed.head.is_none() && !entry.is_main())
        .then(|| "its branch has no commit yet, so there is nothing to restore it from".into());
    QuickFindings {
        is_main: entry.is_main(),
        holds_default_branch: entry.holds_default_branch,
        unreadable: status.as_ref().err().or(processes.as_ref().err()).map(ToString::to_string).or(unborn),
        dirty: status
            .as_ref()
            .ok()
            .map(|status| status.changed.iter().map(|path| path.to_string_lossy()).collect()),
        processes: processes.as_ref().map(|processes| processes.inside(entry.path())).unwrap_or_default(),
        operation: operation(entry).map(str::to_owned),
        lock: entry.listed.lock.as_ref().map(lock),
    }
}

pub fn operation(entry: &Entry) -> Option<&'static str> {
    let has = |file: &str| entry.admin_dir.join(file).exists();
    let paused = OPERATIONS.iter().find(|(file, _)| has(file)).map(|(_, words)| *words);
    // With reftable, only its message shows that a cherry-pick or a revert is paused.
    paused.or((has("reftable") && has("MERGE_MSG")).then_some("a cherry-pick or revert"))
}

/// Parses `git status`, less the untracked links that only share a folder such as `node_modules`. A
/// pattern that ends in `/` does not match a link, so git reports those for ever.
pub fn status_of(worktree: &Path, checkouts: &[&Path], output: &[u8]) -> Status {
    let mut status = porcelain::status(output);
    let shares_a_folder = |path: &PathBuf| {
        let link = worktree.join(path);
        // A relative link leads nowhere while its worktree is set aside.
        let is_for_a_tool =
            ["node_modules", ".venv", "venv", "target"].iter().any(|name| path.ends_with(name));
        let leads_to = |checkout: &&Path| {
            let folder = checkout.join(path);
            folder.is_dir()
                && std::fs::read_link(&link).is_ok_and(|target| target.ends_with(path))
                && !folder.is_symlink()
        };
        link.is_symlink() && (is_for_a_tool || checkouts.iter().any(leads_to))
    };
    let shared: Vec<_> = status.untracked.iter().filter(|path| shares_a_folder(path)).cloned().collect();
    status.changed.retain(|path| !shared.contains(path));
    status.ignored.extend(shared);
    status
}

impl LocalHost {
    /// The worktree that a request is about, and the repository's others.
    pub(super) async fn subject(&self, subject: &Subject) -> Result<(Entry, Vec<Entry>)> {
        match self.find(&subject.identity).await? {
            (Some(entry), others) if !entry.is_gone() => Ok((entry, others)),
            _ => Err(HostError::WorktreeGone),
        }
    }

    pub(super) async fn inspect(
        &self,
        entry: &Entry,
        others: &[Entry],
        subject: &Subject,
    ) -> (Inspection, BuildOutput) {
        let began = Instant::now();
        let status = self.status_with_ignored(entry, others).await;
        let (mut depth, files) = match &status {
            Ok(status) => self.look_at_files(entry, others, status).await,
            Err(cause) => Err(cause.clone()),
        }
        .unwrap_or_else(|cause| {
            (
                DeepFindings { unreadable: Some(cause.to_string()), ..DeepFindings::default() },
                BuildOutput::default(),
            )
        });
        match self.unpushed(entry, subject).await {
            Ok(unpushed) => depth.unpushed = unpushed,
            Err(cause) => depth.unreadable = depth.unreadable.or(Some(cause.to_string())),
        }
        // Last, since they change fastest.
        let glance = glance(entry, &status, &self.processes().await);
        match self.holders(entry.path()).await {
            Ok(holders) => {
                depth.holders =
                    holders.into_iter().filter(|holder| !glance.processes.contains(holder)).collect();
            }
            Err(cause) => depth.unreadable = depth.unreadable.or(Some(cause.to_string())),
        }
        depth.took_ms = began.elapsed().as_millis().try_into().unwrap_or(i64::MAX);
        (Inspection { glance, depth }, files)
    }

    async fn status_with_ignored(&self, entry: &Entry, others: &[Entry]) -> Result<Status> {
        if !entry.path().canonicalize().is_ok_and(|real| real == entry.path()) {
            return Err(HostError::Refused(
                "its path leads through a link, to somewhere else than git registered".into(),
            ));
        }
        entry.check_link()?;
        let output =
            self.git.at(entry.path(), STATUS.into_iter().chain(["--ignored=matching"])).stdout().await?;
        Ok(status_of(entry.path(), &others.iter().map(Entry::path).collect::<Vec<_>>(), &output))
    }

    async fn look_at_files(
        &self,
        entry: &Entry,
        others: &[Entry],
        status: &Status,
    ) -> Result<(DeepFindings, BuildOutput)> {
        let index =
            porcelain::index(&self.git.at(entry.path(), ["ls-files", "--stage", "-v", "-z"]).stdout().await?);
        let known = Known {
            root: entry.path().to_owned(),
            index,
            status: status.clone(),
            other_worktrees: others.iter().map(|other| other.path().to_owned()).collect(),
        };
        let (mut depth, files) = blocking(move || Ok(walk(&known))).await?;
        // A submodule's commits live here, even after `git submodule deinit`.
        if depth.submodules.is_empty() && entry.admin_dir.join("modules").exists() {
            depth.submodules = Sample::from_iter(["their history is in the worktree's git directory"]);
        }
        Ok((depth, files))
    }
}

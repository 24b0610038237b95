//! The full inspection behind the guard. A probe that fails makes the worktree unreadable, and so kept.

use std::time::Instant;

use crewdeck_model::reclaim::{Depth, Glance, Lock, Sample};
use crewdeck_model::text::one_line;

use super::entry::Entry;
use super::porcelain::{self, Status};
use super::processes::{Processes, is_gone};
use super::walk::{Files, Known, walk};
use super::{LocalHost, blocking};
use crate::host::{Inspection, Subject};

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

pub fn glance(
    entry: &Entry,
    status: &Result<Status, String>,
    processes: &Result<Processes, String>,
) -> Glance {
    let lock = |reason: &String| Lock {
        reason: one_line(reason, 200),
        stale: Lock::named_pid(reason).is_some_and(is_gone),
    };
    let unborn = (entry.listed.head.is_none() && !entry.is_main())
        .then(|| "its branch has no commit yet, so there is nothing to restore it from".into());
    Glance {
        is_main: entry.is_main(),
        unreadable: status.as_ref().err().or(processes.as_ref().err()).cloned().or(unborn),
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
    OPERATIONS.iter().find(|(file, _)| entry.admin_dir.join(file).exists()).map(|(_, words)| *words)
}

impl LocalHost {
    /// The worktree that a request is about, and the repository's others.
    pub(super) async fn subject(&self, subject: &Subject) -> Result<(Entry, Vec<Entry>), String> {
        match self.find(&subject.identity).await? {
            (Some(entry), others) if !entry.is_gone() => Ok((entry, others)),
            _ => Err("The worktree is no longer there. Refresh to see what is.".into()),
        }
    }

    pub(super) async fn inspect(
        &self,
        entry: &Entry,
        others: &[Entry],
        subject: &Subject,
    ) -> (Inspection, Files) {
        let began = Instant::now();
        let status = self.status_with_ignored(entry).await;
        let (mut depth, files) = match &status {
            Ok(status) => self.look_at_files(entry, others, status).await,
            Err(cause) => Err(cause.clone()),
        }
        .unwrap_or_else(|cause| (Depth { unreadable: Some(cause), ..Depth::default() }, Files::default()));
        match self.unpushed(entry, subject).await {
            Ok(unpushed) => depth.unpushed = unpushed,
            Err(cause) => depth.unreadable = depth.unreadable.or(Some(cause)),
        }
        // Last, since they change fastest.
        let glance = glance(entry, &status, &self.processes().await);
        depth.took_ms = began.elapsed().as_millis().try_into().unwrap_or(i64::MAX);
        (Inspection { glance, depth }, files)
    }

    async fn status_with_ignored(&self, entry: &Entry) -> Result<Status, String> {
        if !entry.path().canonicalize().is_ok_and(|real| real == entry.path()) {
            return Err("its path leads through a link, to somewhere else than git registered".into());
        }
        entry.check_link()?;
        Ok(porcelain::status(
            &self.git.at(entry.path(), STATUS.into_iter().chain(["--ignored=matching"])).stdout().await?,
        ))
    }

    async fn look_at_files(
        &self,
        entry: &Entry,
        others: &[Entry],
        status: &Status,
    ) -> Result<(Depth, Files), String> {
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

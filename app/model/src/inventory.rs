//! Where a worktree stands in the inventory, and how much of its space could be freed.

use std::ops::AddAssign;

use crate::Time;
use crate::reclaim::{Holds, Reason, reasons_to_keep_build_output};
use crate::thread::Thread;
use crate::worktree::{Worktree, WorktreeState};

/// A worktree with the threads that point at it, oldest first.
#[derive(Debug, Clone)]
pub struct Listing {
    pub worktree: Worktree,
    /// A main checkout has a thread for each session, so it comes only with its first, and those that bear on it.
    pub threads: Vec<Thread>,
}

/// The inventory lists worktrees in this order.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Stage {
    /// Its PR is finished, and the guard has nothing against it.
    Reclaimable,
    FinishedButKept,
    InProgress,
    Main,
    Reclaimed,
    Missing,
}

impl Stage {
    pub const ALL: [Self; 6] = [
        Self::Reclaimable,
        Self::FinishedButKept,
        Self::InProgress,
        Self::Main,
        Self::Reclaimed,
        Self::Missing,
    ];
}

/// Of the worktrees that are on disk. The first three sizes add up to the whole.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct DiskUse {
    pub worktrees: u64,
    pub unmeasured: u64,
    pub reclaimable: u64,
    pub idle_build_output: u64,
    pub kept: u64,
    /// What reclaimed worktrees take up besides.
    pub set_aside: u64,
}

impl AddAssign for DiskUse {
    fn add_assign(&mut self, more: Self) {
        self.worktrees += more.worktrees;
        self.unmeasured += more.unmeasured;
        self.reclaimable += more.reclaimable;
        self.idle_build_output += more.idle_build_output;
        self.kept += more.kept;
        self.set_aside += more.set_aside;
    }
}

impl Listing {
    pub fn keep_reasons(&self, now: Time) -> Vec<Reason> {
        self.worktree.keep_reasons(&self.threads, now)
    }

    /// The one to name beside it.
    pub fn thread(&self) -> Option<&Thread> {
        self.threads.iter().find(|thread| !thread.trashed)
    }

    /// Inspected since it last changed, and nothing was found to keep it.
    pub fn is_safe_to_reclaim(&self, now: Time) -> bool {
        self.worktree.state == WorktreeState::Present
            && self.worktree.host_away_since.is_none()
            && self.worktree.depth_is_current
            && self.keep_reasons(now).is_empty()
    }

    /// Says whether a PR came of its work, and all of its threads' PRs are finished.
    pub fn is_finished(&self) -> bool {
        !self.has_unfinished_pr() && self.threads.iter().any(|thread| !thread.trashed && thread.produced_pr)
    }

    pub fn has_unfinished_pr(&self) -> bool {
        self.threads
            .iter()
            .any(|thread| !thread.trashed && thread.pr.as_ref().is_some_and(|pr| pr.is_unfinished()))
    }

    /// The bytes that "Free build output" would free now.
    pub fn idle_build_output(&self, now: Time) -> u64 {
        let is_idle = |depth: &&_| {
            reasons_to_keep_build_output(&Holds::of(&self.threads, now), &self.worktree.glance, depth)
                .is_empty()
        };
        self.worktree.depth.as_ref().filter(is_idle).map_or(0, |depth| depth.build_bytes)
    }

    pub fn stage(&self, now: Time) -> Stage {
        match self.worktree.state {
            WorktreeState::Missing => Stage::Missing,
            WorktreeState::Reclaimed => Stage::Reclaimed,
            _ if self.worktree.glance.is_never_reclaimed() => Stage::Main,
            _ if !self.is_finished() => Stage::InProgress,
            _ if self.is_safe_to_reclaim(now)
                && self.worktree.may_change
                && self.worktree.trouble.is_none() =>
            {
                Stage::Reclaimable
            }
            _ => Stage::FinishedButKept,
        }
    }

    pub fn disk_use(&self, now: Time) -> DiskUse {
        if self.worktree.state != WorktreeState::Present {
            let set_aside = self.worktree.aside.as_ref().map_or(0, |aside| aside.bytes);
            return DiskUse { set_aside, ..DiskUse::default() };
        }
        let bytes = self.worktree.bytes();
        let one = DiskUse { worktrees: 1, unmeasured: bytes.is_none().into(), ..DiskUse::default() };
        let bytes = bytes.unwrap_or_default();
        if self.stage(now) == Stage::Reclaimable {
            return DiskUse { reclaimable: bytes, ..one };
        }
        let idle_build_output = self.idle_build_output(now);
        DiskUse { idle_build_output, kept: bytes.saturating_sub(idle_build_output), ..one }
    }
}

//! What a scan reports.

use crewdeck_model::path::HostPath;
use crewdeck_model::reclaim::QuickFindings;
use crewdeck_model::repo::RepoRef;
use serde::{Deserialize, Serialize};

/// Which worktrees a scan runs `git status` in. All else is read each time.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum Look {
    Afresh,
    /// A worktree in which no file has changed keeps its last status.
    AtChanges,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct RepoScan {
    pub common_dir: HostPath,
    /// The likeliest base of a PR first.
    pub remotes: Vec<Remote>,
    /// The main checkout first, unless the repository is bare.
    pub worktrees: Vec<WorktreeScan>,
}

impl RepoScan {
    /// The path that outlasts its linked worktrees.
    pub fn root(&self) -> &HostPath {
        self.worktrees
            .iter()
            .find(|worktree| worktree.glance.is_main)
            .map_or(&self.common_dir, |main| &main.path)
    }
}

/// A remote's URL can hold a password, so only what it names leaves the host.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Remote {
    pub name: String,
    /// Every repository that its URLs could name, on any server.
    pub repos: Vec<RepoRef>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct WorktreeScan {
    pub admin_dir: HostPath,
    /// When git made `admin_dir`, in nanoseconds since 1970; 0 for the main checkout.
    pub made_ns: i64,
    pub path: HostPath,
    /// Returns false when git lists it, but its folder is gone.
    pub exists: bool,
    pub branch: Option<String>,
    pub upstream: Option<Upstream>,
    pub head: Option<String>,
    pub ahead: Option<u64>,
    pub glance: QuickFindings,
    #[serde(default)]
    pub own_work: OwnWork,
}

/// What shows a PR to be a worktree's, whatever its branch is called. Stored as JSON.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct OwnWork {
    /// HEAD is a commit that was made in this worktree.
    pub made_head: bool,
    /// The remote branches whose tips were made in it, each with its tip, the newest first.
    pub pushed: Vec<(String, String)>,
    /// The last commits that were made in it, on any branch.
    #[serde(default)]
    pub commits: Vec<String>,
}

impl OwnWork {
    pub fn has_made(&self, commit: &str) -> bool {
        self.commits.iter().chain(self.pushed.iter().map(|(_, tip)| tip)).any(|made| made == commit)
    }
}

/// What a branch tracks. Stored as JSON.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Upstream {
    pub repos: Vec<RepoRef>,
    /// `refs/heads/NAME`, or `refs/pull/N/head` after `gh pr checkout`.
    pub merge: String,
}

impl Upstream {
    pub fn branch(&self) -> Option<&str> {
        self.merge.strip_prefix("refs/heads/")
    }

    pub fn pr_number(&self) -> Option<u32> {
        self.merge.strip_prefix("refs/pull/")?.strip_suffix("/head")?.parse().ok()
    }
}

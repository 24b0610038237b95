//! Worktrees, as the inventory lists them.

use crate::Time;
use crate::id::{HostId, PersonId, ThreadId, WorktreeId};
use crate::path::HostPath;
use crate::reclaim::{self, Action, Aside, DeepFindings, Holds, Policy, QuickFindings, Reason, Sample};
use crate::thread::Thread;

text_enum! {
    pub enum WorktreeState {
        Present = "present",
        Reclaimed = "reclaimed",
        Missing = "missing",
    }
}

#[derive(Debug, Clone, PartialEq)]
pub struct Worktree {
    pub id: WorktreeId,
    pub seq: i64,
    pub host: String,
    pub host_id: HostId,
    pub host_owner: PersonId,
    /// Since when its host has been offline. All else is as of then.
    pub host_away_since: Option<Time>,
    pub host_is_revoked: bool,
    /// Its folder is gone, and nothing is left to do about that.
    pub is_forgotten: bool,
    /// Its host's owner lets the server change worktrees there.
    pub may_change: bool,
    /// Its host's.
    pub policy: Policy,
    /// The home folder on its host, for showing paths.
    pub home: Option<HostPath>,
    pub repo: String,
    pub path: HostPath,
    /// `None` when HEAD is detached.
    pub branch: Option<String>,
    pub head: Option<String>,
    pub state: WorktreeState,
    /// The first thread that pointed at it.
    pub thread_id: Option<ThreadId>,
    /// Commits that no remote branch has.
    pub ahead: Option<u64>,
    pub glance: QuickFindings,
    /// What the last full inspection found.
    pub depth: Option<DeepFindings>,
    pub inspected_at: Option<Time>,
    /// Nothing has changed since that inspection, as far as a scan can tell.
    pub depth_is_current: bool,
    /// A scan has seen it change from one branch to another.
    pub switched: bool,
    pub restored: bool,
    /// Set while it can be restored.
    pub reclaimed_at: Option<Time>,
    pub restorable_until: Option<Time>,
    pub aside: Option<Aside>,
    /// Why the last try to reclaim it failed, and when.
    pub trouble: Option<(String, Time)>,
    /// What is being done to it now.
    pub busy: Option<Action>,
    /// It waits its turn in a selection of this many.
    pub queued_of: Option<u64>,
}

/// Returns the title of a worktree's thread until something names it better. Codex makes its worktrees
/// detached at `…/<4 hex digits>/<repository>`, so only those digits tell them apart.
pub fn first_title(branch: Option<&str>, path: &HostPath) -> String {
    let parent = path.as_str().rsplit('/').nth(1).unwrap_or_default();
    match branch {
        Some(branch) => branch.to_owned(),
        None if parent.len() == 4 && parent.bytes().all(|byte| byte.is_ascii_hexdigit()) => {
            format!("{} ({parent})", path.name())
        }
        None => path.name().to_owned(),
    }
}

impl Worktree {
    /// The guard's reasons as of the last scan. A reclaim never goes by these: it looks again.
    pub fn keep_reasons(&self, threads: &[Thread], now: Time) -> Vec<Reason> {
        if self.state != WorktreeState::Present {
            return Vec::new();
        }
        let is_pr_head = |thread: &Thread| {
            thread
                .pr
                .as_ref()
                .and_then(|pr| pr.last_known())
                .is_some_and(|status| Some(&status.head) == self.head.as_ref())
        };
        let unpushed = Sample {
            count: if threads.iter().any(is_pr_head) { 0 } else { self.ahead.unwrap_or_default() },
            names: Vec::new(),
        };
        let from_scan = DeepFindings { unpushed, ..DeepFindings::default() };
        let findings = match &self.depth {
            Some(depth) if self.depth_is_current => depth,
            _ => &from_scan,
        };
        reclaim::reasons_to_keep(&Holds::of(threads, now), &self.glance, findings)
    }

    /// `None` until it has been measured.
    pub fn bytes(&self) -> Option<u64> {
        Some(self.depth.as_ref()?.bytes)
    }
}

#[cfg(test)]
pub(crate) mod tests {
    use super::*;

    pub fn worktree() -> Worktree {
        Worktree {
            id: "w-1".to_owned().into(),
            seq: 1,
            host: "dev-box".into(),
            host_id: "h-1".to_owned().into(),
            host_owner: "u-1".to_owned().into(),
            host_away_since: None,
            host_is_revoked: false,
            is_forgotten: false,
            may_change: true,
            policy: Policy::Workers,
            home: None,
            repo: "acme/shop".into(),
            path: "/home/dev/shop-cart".to_owned().into(),
            branch: Some("fix/cart".into()),
            head: Some("a".into()),
            state: WorktreeState::Present,
            thread_id: Some("t-1".to_owned().into()),
            ahead: Some(0),
            glance: QuickFindings::default(),
            depth: None,
            inspected_at: None,
            depth_is_current: false,
            switched: false,
            restored: false,
            reclaimed_at: None,
            restorable_until: None,
            aside: None,
            trouble: None,
            busy: None,
            queued_of: None,
        }
    }
}

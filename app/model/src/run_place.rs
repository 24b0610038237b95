//! Whether Crewdeck can start a thread's agent where its work is. The engine refuses by this rule, and pages offer by it.

use crate::worktree::WorktreeState;

/// A thread's worktree and its host, as far as a run depends on them.
#[derive(Debug, Clone, Copy)]
pub struct RunPlace {
    pub worktree: Option<WorktreeState>,
    /// What its reclaim saved is still there, and its host lets Crewdeck restore it.
    pub is_restorable: bool,
    /// The host belongs to the thread's owner, under whose account an agent would run.
    pub is_owners_host: bool,
    pub host_is_revoked: bool,
    pub host_allows_runs: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Obstacle {
    NoWorktree,
    OthersHost,
    HostRevoked,
    RunsNotAllowed,
    WorktreeGone,
}

impl RunPlace {
    /// Returns the first reason why no run can start here. A run restores a reclaimed worktree by itself.
    pub fn obstacle(self) -> Option<Obstacle> {
        match self.worktree {
            None => Some(Obstacle::NoWorktree),
            _ if !self.is_owners_host => Some(Obstacle::OthersHost),
            _ if self.host_is_revoked => Some(Obstacle::HostRevoked),
            _ if !self.host_allows_runs => Some(Obstacle::RunsNotAllowed),
            Some(WorktreeState::Present) => None,
            Some(WorktreeState::Reclaimed) if self.is_restorable => None,
            Some(WorktreeState::Reclaimed | WorktreeState::Missing) => Some(Obstacle::WorktreeGone),
        }
    }
}

//! A worktree's uncommitted files, for a brief. Each answer costs its host a `git status`.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use crewdeck_model::brief::Workspace;
use crewdeck_model::id::WorktreeId;
use crewdeck_model::thread::Thread;
use crewdeck_model::worktree::WorktreeState;
use parking_lot::{Mutex, MutexGuard};

use super::Fleet;

/// A laptop that has just been shut still counts as online, and a page must not wait for it.
const HOST_ANSWERS_WITHIN: Duration = Duration::from_secs(5);
/// An answer serves previews for this many times as long as it took, up to the limit below.
const KEPT_PER_TIME_TAKEN: u32 = 20;
const KEPT_AT_MOST: Duration = Duration::from_secs(30);

#[derive(Clone, Copy, PartialEq)]
pub enum Freshness {
    Now,
    /// For a page, which is drawn again after every change to the store.
    Recent,
}

/// The last answers, each with the time until which it serves.
#[derive(Default)]
pub struct Workspaces(Mutex<HashMap<WorktreeId, (Workspace, Instant)>>);

impl Workspaces {
    fn recent(&self) -> MutexGuard<'_, HashMap<WorktreeId, (Workspace, Instant)>> {
        let mut answers = self.0.lock();
        let now = Instant::now();
        answers.retain(|_, (_, until)| *until > now);
        answers
    }

    pub async fn of(&self, fleet: &Fleet, thread: Thread, freshness: Freshness) -> Workspace {
        let Some(worktree) = thread.worktree.filter(|worktree| worktree.state == WorktreeState::Present)
        else {
            return Workspace::Unknown;
        };
        if freshness == Freshness::Recent
            && let Some((workspace, _)) = self.recent().get(&worktree.id)
        {
            return workspace.clone();
        }
        let host = fleet.host(&thread.host_id);
        let began = Instant::now();
        let answer = tokio::time::timeout(HOST_ANSWERS_WITHIN, host.workspace(worktree.path)).await;
        let workspace = answer.ok().and_then(Result::ok).unwrap_or(Workspace::Unknown);
        let until = Instant::now() + (began.elapsed() * KEPT_PER_TIME_TAKEN).min(KEPT_AT_MOST);
        self.recent().insert(worktree.id, (workspace.clone(), until));
        workspace
    }
}

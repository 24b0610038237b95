//! A worktree's facts in words.

use crewdeck_model::text::{counted, size};
use crewdeck_model::worktree::{Worktree, WorktreeState};

use super::state::{State, Tone};

pub fn path(worktree: &Worktree) -> String {
    worktree.path.shortened(worktree.home.as_ref())
}

pub fn branch(worktree: &Worktree) -> String {
    let detached = || {
        format!(
            "detached at {}",
            worktree.head.iter().flat_map(|head| head.chars().take(7)).collect::<String>()
        )
    };
    worktree.branch.clone().unwrap_or_else(detached)
}

pub fn disk_use(worktree: &Worktree) -> String {
    match (worktree.state, worktree.size) {
        (WorktreeState::Present, Some(measured)) => size(measured.bytes),
        (WorktreeState::Present, None) => "Measuring…".into(),
        _ => "–".into(),
    }
}

/// What is here and nowhere else: uncommitted files, and commits that no remote has.
pub fn local_work(worktree: &Worktree) -> State {
    let ahead = match worktree.ahead {
        Some(0) => String::new(),
        Some(commits) => format!("{} ahead", counted(commits, "commit")),
        None => "commits ahead unknown".into(),
    };
    match worktree.dirty {
        _ if worktree.state == WorktreeState::Missing => {
            State::new(Tone::Quiet, "closed", "Missing").detail("Its folder is gone")
        }
        None => State::new(Tone::Warn, "unknown", "Unreadable")
            .detail(worktree.error.clone().unwrap_or_default().replace('`', "")),
        Some(0) => State::new(Tone::Quiet, "check", "Clean").detail(ahead),
        Some(files) => State::new(Tone::Plain, "draft", counted(files, "uncommitted file")).detail(ahead),
    }
}

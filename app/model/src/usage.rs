//! What can be measured. An event holds only words from these lists and a time, so it cannot carry a
//! title, a path or anything that was typed.

use serde::{Deserialize, Serialize};

use crate::TimeDelta;

pub const KEPT_FOR: TimeDelta = TimeDelta::days(90);

text_enum! {
    /// The part of the site that a page belongs to.
    pub enum Section {
        Board = "board",
        Thread = "thread",
        Review = "review",
        Worktrees = "worktrees",
        Inbox = "inbox",
        Cost = "cost",
        Privacy = "privacy",
        Settings = "settings",
    }
}

text_enum! {
    pub enum Feature {
        Watch = "watch",
        Refresh = "refresh",
        Reclaim = "reclaim",
        Brief = "brief",
        Claim = "claim",
        Snooze = "snooze",
        Share = "share",
        EditThread = "edit-thread",
    }
}

impl Feature {
    /// The feature that a server function belongs to, by its endpoint.
    pub fn of_action(endpoint: &str) -> Option<Self> {
        Some(match endpoint {
            "watch" | "watch-selection" | "watch-crew" => Self::Watch,
            "refresh" => Self::Refresh,
            "worktree" | "reclaim-selection" => Self::Reclaim,
            "preview-brief" => Self::Brief,
            "claim" => Self::Claim,
            "snooze" => Self::Snooze,
            "share-thread" | "share-words" | "share-evidence" | "share-all-evidence" => Self::Share,
            _ if endpoint.ends_with("-thread") => Self::EditThread,
            _ => return None,
        })
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case", deny_unknown_fields)]
pub enum Event {
    Page { name: Section, milliseconds: Option<u32> },
    Feature { name: Feature },
}

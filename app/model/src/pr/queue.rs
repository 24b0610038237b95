//! The merge queue. An ejected PR keeps its green checks, so ejection has to be worked out.

use serde::{Deserialize, Serialize};

use super::{PrState, Reading};
use crate::Time;

/// GitHub's last "removed from the merge queue" event. A successful merge makes one too.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct QueueRemoval {
    pub id: String,
    pub at: Time,
    pub reason: String,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct MergeQueue {
    pub queued: bool,
    pub position: Option<u32>,
    removal: Option<SeenRemoval>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
struct SeenRemoval {
    event: QueueRemoval,
    stage: Stage,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Stage {
    /// Seen once: the PR may be about to read as merged.
    Suspected,
    Ejected,
    /// Answered by a push or a new entry, or it was a person's choice.
    Over,
}

impl MergeQueue {
    pub(super) fn after(earlier: Option<&MergeQueue>, reading: &Reading, pushed: bool) -> Self {
        let removal = reading.queue_removal.clone().map(|event| {
            let seen =
                earlier.and_then(|queue| queue.removal.as_ref()).filter(|seen| seen.event.id == event.id);
            let chosen = event.reason.to_ascii_lowercase().contains("manual");
            let stage = match seen.map(|seen| seen.stage) {
                _ if reading.queued || reading.state != PrState::Open || chosen || pushed => Stage::Over,
                // With nothing to compare the head to, checks that began after the event show a push.
                None if earlier.is_none() && reading.checks.newest() > Some(event.at) => Stage::Over,
                None => Stage::Suspected,
                Some(Stage::Suspected | Stage::Ejected) => Stage::Ejected,
                Some(Stage::Over) => Stage::Over,
            };
            SeenRemoval { event, stage }
        });
        Self { queued: reading.queued, position: reading.queue_position, removal }
    }

    /// The event that threw the PR out, until a push or a new entry answers it.
    pub fn ejection(&self) -> Option<&QueueRemoval> {
        self.removal.as_ref().filter(|seen| seen.stage == Stage::Ejected).map(|seen| &seen.event)
    }

    /// The next reading will tell an ejection from a merge.
    pub(super) fn is_undecided(&self) -> bool {
        self.removal.as_ref().is_some_and(|seen| seen.stage == Stage::Suspected)
    }
}

//! What one person may see of a thread's words.

use crewdeck_model::brief::redact;
use crewdeck_model::thread::Thread;

use crate::Caller;

/// A person who may read a thread's words. Each text passes through this before it leaves the engine.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum Reader {
    Owner,
    Teammate,
}

impl Reader {
    /// Returns `None` when the thread's words are not shared with the caller.
    pub(crate) fn of(thread: &Thread, caller: &Caller) -> Option<Self> {
        if thread.owner_id == caller.id {
            return Some(Self::Owner);
        }
        thread.is_readable_by(&caller.id).then_some(Self::Teammate)
    }

    /// Returns the text with its secrets masked, unless it is the reader's own.
    pub(crate) fn sees(self, text: String) -> String {
        match self {
            Self::Owner => text,
            Self::Teammate => redact(&text),
        }
    }
}

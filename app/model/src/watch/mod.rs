//! Watches: what a recipient was told, what is news, and how it is worded.

pub mod digest;
mod line;
mod rule;
mod signal;
#[cfg(test)]
mod tests;
pub mod waking;

pub use self::line::{failure, line, summary};
pub use self::rule::{Observed, Told, advance};
pub use self::signal::{Signal, SignalKind};
use crate::Time;
use crate::id::{NoticeId, PersonId, ThreadId};

text_enum! {
    pub enum NoticeState {
        Pending = "pending",
        Delivered = "delivered",
        /// Nothing in it is true any more, and it was never delivered.
        Stale = "stale",
    }
}

#[derive(Debug, Clone, PartialEq)]
pub struct Notice {
    pub id: NoticeId,
    pub seq: i64,
    pub to: Party,
    pub about: Party,
    pub pr_url: String,
    pub pr_number: u32,
    pub signals: Vec<Signal>,
    /// The line that the recipient's agent is given.
    pub text: String,
    pub state: NoticeState,
    /// Why it did not wake its recipient, though waking is on.
    pub held: Option<String>,
    pub created_at: Time,
    /// Whether the person who asked has read it.
    pub read: bool,
}

/// A thread at one end of a notice.
#[derive(Debug, Clone, PartialEq)]
pub struct Party {
    pub id: ThreadId,
    pub title: String,
    pub owner_id: PersonId,
}

impl Notice {
    pub fn wakes(&self) -> bool {
        self.signals.iter().any(Signal::wakes)
    }
}

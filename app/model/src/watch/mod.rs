//! Watches: what a recipient was told, what is news, and how it is worded.

pub mod digest;
mod line;
mod rule;
mod signal;
#[cfg(test)]
mod tests;
pub mod waking;

pub use self::line::{failure, failure_opening, line, report, summary};
pub use self::rule::{Observed, Told, advance};
pub use self::signal::{Signal, SignalKind};
use crate::Time;
use crate::cause::Cause;
use crate::id::{NoticeId, PersonId, PrId, ThreadId};

text_enum! {
    pub enum NoticeState {
        Pending = "pending",
        Delivered = "delivered",
        /// Nothing in it is true any more, and it was never delivered.
        Stale = "stale",
    }
}

text_enum! {
    /// Why a notice goes to its recipient.
    pub enum Routing {
        /// The recipient is the thread's lead, or a thread with no lead.
        Usual = "usual",
        /// The crew's bad news goes straight to its workers.
        Direct = "direct",
        /// It is the lead's quiet line about such news.
        Copy = "copy",
    }
}

#[derive(Debug, Clone, PartialEq)]
pub struct Notice {
    pub id: NoticeId,
    pub seq: i64,
    pub to: Party,
    pub about: Party,
    pub routing: Routing,
    /// It is `None` for a worker's report.
    pub pr: Option<NoticePr>,
    pub signals: Vec<Signal>,
    /// These are left out for whoever may not see the repository's code, or for a report the worker's words.
    pub causes: Vec<Cause>,
    /// The line that the recipient's agent is given.
    pub text: String,
    pub state: NoticeState,
    /// Why it did not wake its recipient, though waking is on.
    pub held: Option<String>,
    pub created_at: Time,
    /// What it says has ended or been acted on since it was delivered.
    pub is_dealt_with: bool,
    /// Whether the person who asked has read it.
    pub read: bool,
}

#[derive(Debug, Clone, PartialEq)]
pub struct NoticePr {
    pub id: PrId,
    pub url: String,
    pub number: u32,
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
        self.routing != Routing::Copy && self.signals.iter().any(Signal::wakes)
    }

    pub fn alerts(&self) -> bool {
        self.routing != Routing::Copy && self.signals.iter().any(Signal::alerts)
    }
}

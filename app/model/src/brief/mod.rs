//! Briefs: what a second agent is told of a conversation, within a budget.
//!
//! It takes two steps, so that no caller has to hold a whole conversation. [`Plan::new`] picks turns
//! by their sizes, and [`Plan::write`] is given the text of only those.

mod plan;
mod secrets;
#[cfg(test)]
mod tests;
mod write;

use std::ops::Range;

use serde::{Deserialize, Serialize};

pub use self::plan::{Outline, Plan};
pub use self::secrets::{mask, mask_code, redact};
pub use self::write::{task_after, without_brief};
use crate::Time;
use crate::history::{Kind, Place};
use crate::limits::BRIEF_CHARS;
use crate::text::number;

pub const DEFAULT_TURNS: usize = 30;
pub const DEFAULT_CHARS: usize = 49_152;
/// The largest frame, and a little of a summary and of a turn.
pub const FEWEST_CHARS: usize = 1_200;
/// What an agent is asked that is handed a brief and no task.
pub const NO_TASK: &str = "Go on from where that conversation stopped. Do not repeat what failed there.";
/// How many uncommitted files are named, at most.
pub const FILES_NAMED: usize = 50;

text_enum! {
    pub enum Mode {
        /// The latest summary, and the turns that it does not cover.
        Auto = "auto",
        /// The latest summary alone.
        Summary = "summary",
        Recent = "recent",
        /// Every turn, across compactions.
        Full = "full",
        None = "none",
    }
}

impl Mode {
    pub fn takes_summary(self) -> bool {
        matches!(self, Self::Auto | Self::Summary)
    }
}

/// What was asked for. Each field that is not set takes its default.
#[derive(Debug, Clone, Copy, Default, Serialize, Deserialize)]
pub struct Request {
    pub mode: Option<Mode>,
    pub turns: Option<usize>,
    pub max_chars: Option<usize>,
    /// The reader has had a brief of this conversation before.
    pub resume: bool,
}

/// A request that is known to be sound.
#[derive(Debug, Clone, Copy)]
pub struct Budget {
    mode: Mode,
    turns: usize,
    max_chars: usize,
}

#[derive(Debug, Clone, PartialEq, thiserror::Error)]
pub enum BadRequest {
    #[error(
        "A size cap of {0} leaves no room for the brief's frame. The minimum is {FEWEST_CHARS} characters."
    )]
    CapTooSmall(usize),
    #[error("The size cap is too large: the limit is {} characters.", number(BRIEF_CHARS as u64))]
    CapTooLarge,
    #[error("A brief takes at least 1 turn. For no brief, use the mode `none`.")]
    NoTurns,
}

impl Request {
    pub fn checked(self) -> Result<Budget, BadRequest> {
        let mode = match self.mode.unwrap_or(Mode::Auto) {
            Mode::Auto if self.resume => Mode::Recent,
            mode => mode,
        };
        let turns = self.turns.unwrap_or(if mode == Mode::Full { usize::MAX } else { DEFAULT_TURNS });
        match self.max_chars.unwrap_or(DEFAULT_CHARS) {
            max_chars @ ..FEWEST_CHARS => Err(BadRequest::CapTooSmall(max_chars)),
            max_chars if max_chars > BRIEF_CHARS => Err(BadRequest::CapTooLarge),
            _ if turns == 0 => Err(BadRequest::NoTurns),
            max_chars => Ok(Budget { mode, turns, max_chars }),
        }
    }
}

impl Budget {
    pub fn mode(self) -> Mode {
        self.mode
    }

    pub fn max_chars(self) -> usize {
        self.max_chars
    }
}

#[derive(Debug, Clone, PartialEq)]
pub struct Turn {
    pub kind: Kind,
    /// It is a prompt that another agent wrote.
    pub is_relayed: bool,
    pub text: String,
}

/// The latest compaction.
#[derive(Debug, Clone)]
pub struct Summary {
    /// Where it stands among the turns' keys.
    pub key: i64,
    pub text: String,
    pub at: Option<Time>,
    /// The places in its own session that it does not cover.
    pub kept: Vec<Range<Place>>,
}

/// The folder that the conversation worked in.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub enum Workspace {
    /// There is none, or git could not read it.
    Unknown,
    OutsideGit,
    Checkout {
        /// `None` when HEAD is detached.
        branch: Option<String>,
        /// The first [`FILES_NAMED`].
        files: Vec<String>,
        uncommitted: usize,
    },
}

#[derive(Debug, Clone, PartialEq)]
pub struct Brief {
    pub text: String,
    /// After a resume has narrowed it.
    pub mode: Mode,
    pub max_chars: usize,
    pub turns: usize,
    pub has_summary: bool,
    pub stale_summary: bool,
    pub left_out: LeftOut,
}

#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub struct LeftOut {
    /// Turns that the summary stands for. They do not count as omitted.
    pub summarized: usize,
    /// Turns that the summary does not cover, in a brief of the summary alone.
    pub by_mode: usize,
    pub by_turn_cap: usize,
    pub by_size_cap: usize,
    /// Characters from the middle of the summary or the newest turn.
    pub cut: usize,
    pub secrets: usize,
}

impl LeftOut {
    pub fn omitted(&self) -> usize {
        self.by_mode + self.by_turn_cap + self.by_size_cap
    }
}

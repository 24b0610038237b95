//! Review comments: what they are about, how they stand, and who waits for whom.

mod message;

pub use self::message::{message, quote, replies_for_an_agent};
use crate::Time;
use crate::agent::RunState;
use crate::diff::{Side, with_labels};
use crate::id::{CommentId, PersonId, ThreadId};

const SUGGESTION: &str = "suggestion";

text_enum! {
    pub enum CommentState {
        Draft = "draft",
        /// A teammate has sent it, and the thread's owner has not let it through yet.
        Waiting = "waiting",
        Sent = "sent",
        Answered = "answered",
        Resolved = "resolved",
        /// It went to GitHub alone, where it is a comment like any other.
        Posted = "posted",
    }
}

text_enum! {
    /// What a personal notice tells its one reader.
    pub enum PersonalNews {
        Answered = "answered",
        Pushed = "pushed",
        RunEnded = "run_ended",
        CommentsWait = "comments_wait",
        /// A watched PR has been its agent's turn for a while, and nobody is on it.
        Stuck = "stuck",
        AskedForCode = "asked_for_code",
        AskedForEvidence = "asked_for_evidence",
    }
}

#[derive(Debug, Clone, PartialEq)]
pub struct Comment {
    pub id: CommentId,
    pub author_id: PersonId,
    pub author: String,
    /// The commit that it was written on.
    pub head: String,
    /// What it is about on that commit. `None` stands for the whole PR.
    pub anchor: Option<Anchor>,
    /// The same on the commit that is being read.
    pub place: Place,
    /// The id of the file's content, and the lines that it is about, as they were then.
    pub blob: Option<String>,
    pub code: String,
    pub body: String,
    pub state: CommentState,
    /// It has been sent before, so the team sees it even while it is a draft again.
    pub is_shared: bool,
    pub thread_id: Option<ThreadId>,
    /// The state of the run that carries it to the agent.
    pub run: Option<RunState>,
    pub created_at: Time,
    pub replies: Vec<Reply>,
    /// What its author has typed so far to reopen it with. It is empty for anyone else.
    pub unsent_reply: String,
}

#[derive(Debug, Clone, PartialEq)]
pub struct Reply {
    /// `None` stands for the agent.
    pub author: Option<String>,
    pub body: String,
    pub created_at: Time,
}

#[derive(Debug, Clone, PartialEq)]
pub struct Anchor {
    pub path: String,
    /// `None` stands for the whole file.
    pub lines: Option<Lines>,
}

#[derive(Debug, Clone, Copy, PartialEq, serde::Serialize, serde::Deserialize)]
pub struct Lines {
    pub side: Side,
    pub first: u32,
    pub last: u32,
}

#[derive(Debug, Clone, PartialEq)]
pub enum Place {
    WholePr,
    Found(Anchor),
    /// Its last line was changed or removed. `near` is what stands there now, if the file is left.
    Gone {
        path: String,
        near: Option<u32>,
    },
    /// The code that would tell could not be read.
    Unknown,
}

/// Whether a PR's comments are with its agent, or have come back.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub enum Exchange {
    #[default]
    None,
    /// Some wait for the thread's owner, and none is with the agent.
    Waiting,
    Sent(Time),
    HandedBack(Time),
}

impl CommentState {
    /// Nothing more is awaited of it in Crewdeck.
    pub fn is_closed(self) -> bool {
        matches!(self, Self::Resolved | Self::Posted)
    }
}

impl Comment {
    /// A draft is stored as it is typed, so it can be empty.
    pub fn is_blank(&self) -> bool {
        self.body.trim().is_empty()
    }

    pub fn is_draft_of(&self, person: &PersonId) -> bool {
        self.state == CommentState::Draft && self.author_id == *person && !self.is_blank()
    }

    /// Returns its file's path on the commit that is being read, as far as that is known.
    pub fn path(&self) -> Option<&str> {
        match &self.place {
            Place::Found(Anchor { path, .. }) | Place::Gone { path, .. } => Some(path),
            Place::WholePr | Place::Unknown => self.anchor.as_ref().map(|anchor| anchor.path.as_str()),
        }
    }

    /// Returns its lines on the commit that is being read, unless they are gone.
    pub fn lines(&self) -> Option<Lines> {
        match &self.place {
            Place::Found(anchor) => anchor.lines,
            Place::WholePr | Place::Gone { .. } | Place::Unknown => None,
        }
    }
}

impl Anchor {
    pub fn in_words(&self) -> String {
        match self.lines {
            Some(lines) => format!("{}, {}", with_labels(&self.path), lines.in_words()),
            None => with_labels(&self.path),
        }
    }
}

impl Lines {
    /// Returns words such as `line 7` or `old lines 7 to 9`.
    pub fn in_words(self) -> String {
        let side = if self.side == Side::Old { "old " } else { "" };
        if self.first == self.last {
            return format!("{side}line {}", self.last);
        }
        format!("{side}lines {} to {}", self.first, self.last)
    }
}

/// Returns the body with these lines added as a suggested change, in the form that GitHub has.
pub fn with_suggestion(body: &str, code: &str) -> String {
    let longest_fence = code.split(|letter| letter != '`').map(str::len).max().unwrap_or_default();
    let fence = "`".repeat(longest_fence.max(2) + 1);
    format!("{}\n\n{fence}{SUGGESTION}\n{code}\n{fence}", body.trim_end()).trim_start().to_owned()
}

/// Returns the text before a body's first suggested change, the lines that it suggests, and the text after it.
pub fn split_suggestion(body: &str) -> Option<(String, Vec<&str>, String)> {
    let lines: Vec<_> = body.lines().collect();
    let (opening, fence) = lines.iter().enumerate().find_map(|(index, line)| {
        let fence = line.trim_end().strip_suffix(SUGGESTION)?;
        (fence.len() >= 3 && fence.bytes().all(|byte| byte == b'`')).then_some((index, fence))
    })?;
    let closing = opening + lines[opening..].iter().position(|line| line.trim_end() == fence)?;
    Some((lines[..opening].join("\n"), lines[opening + 1..closing].to_vec(), lines[closing + 1..].join("\n")))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_suggestion_can_hold_a_fence_of_its_own() {
        let body = with_suggestion("Say so.", "```sh\nls\n```");
        assert_eq!(
            split_suggestion(&body),
            Some(("Say so.\n".into(), vec!["```sh", "ls", "```"], String::new()))
        );
        assert_eq!(split_suggestion("```suggestion\n```").map(|parts| parts.1), Some(vec![]));
        assert_eq!(split_suggestion("```suggestion\nnever closed"), None);
    }
}

//! What a person can write to GitHub, and how a later reading shows whether it arrived.

pub mod body;
pub mod concerns;

use serde::{Deserialize, Serialize};

use crate::comment::Lines;
use crate::pr::PrState;

text_enum! {
    pub enum ReviewVerdict {
        Approve = "approve",
        RequestChanges = "request_changes",
        Comment = "comment",
    }
}

text_enum! {
    pub enum MergeMethod {
        Merge = "merge",
        Squash = "squash",
        Rebase = "rebase",
    }
}

/// One request that changes something on GitHub. `head` is the commit that its person saw. Stored as JSON.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Write {
    /// `earlier` has the ids of the person's reviews from before, so that none of those passes for this one.
    Review {
        head: String,
        verdict: ReviewVerdict,
        body: String,
        comments: Vec<LineComment>,
        earlier: Vec<String>,
    },
    /// `earlier` has the ids of the person's replies from before.
    Reply {
        thread: String,
        body: String,
        earlier: Vec<String>,
    },
    Resolve {
        thread: String,
    },
    Rerun {
        run: u64,
        attempt: u32,
    },
    MarkReady,
    UpdateBranch {
        head: String,
    },
    Merge {
        head: String,
        method: MergeMethod,
    },
    Enqueue {
        head: String,
    },
    AutoMerge {
        head: String,
        method: MergeMethod,
    },
    StopAutoMerge,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct LineComment {
    pub path: String,
    pub lines: Lines,
    pub body: String,
}

/// A PR as GitHub shows it to one person, just before or after a write.
#[derive(Debug, Clone, PartialEq)]
pub struct Snapshot {
    pub state: PrState,
    pub head: String,
    pub base: String,
    pub is_draft: bool,
    pub is_own: bool,
    pub is_queued: bool,
    pub has_auto_merge: bool,
    pub rules: MergeRules,
    /// The rest are read only for the writes that need them.
    pub own_reviews: Vec<OwnReview>,
    pub threads: Vec<ReviewThread>,
    pub run: Option<WorkflowAttempt>,
}

/// How a repository lets this person merge into a PR's base.
#[derive(Debug, Clone, PartialEq)]
pub struct MergeRules {
    /// The one that the person used last comes first.
    pub methods: Vec<MergeMethod>,
    pub has_queue: bool,
    pub allows_auto_merge: bool,
    pub may_push: bool,
    pub default_branch: Option<String>,
}

#[derive(Debug, Clone, PartialEq)]
pub struct OwnReview {
    pub id: String,
    /// It is `None` once the review is dismissed, and while it is pending.
    pub verdict: Option<ReviewVerdict>,
    pub is_pending: bool,
    pub head: Option<String>,
    pub body: String,
    /// The text of its first hundred line comments, and how many it has.
    pub comments: Vec<String>,
    pub comment_count: usize,
}

#[derive(Debug, Clone, PartialEq)]
pub struct ReviewThread {
    pub id: String,
    pub first_comment: String,
    pub is_resolved: bool,
    /// The id and the text of each of the person's own last comments.
    pub own_comments: Vec<(String, String)>,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub struct WorkflowAttempt {
    pub number: u32,
    pub is_finished: bool,
}

impl Write {
    /// GitHub repeats whatever it is sent twice, so this is asked whenever its answer was lost.
    pub fn has_arrived(&self, pr: &Snapshot) -> bool {
        let is_merged = |head: &String| pr.state == PrState::Merged && pr.head == *head;
        let thread = |id: &String| pr.threads.iter().find(|thread| thread.id == *id);
        match self {
            Self::Review { .. } => self.review_in(pr).is_some(),
            Self::Reply { thread: id, body, earlier } => thread(id).is_some_and(|thread| {
                thread.own_comments.iter().any(|(id, text)| !earlier.contains(id) && is_same_text(text, body))
            }),
            Self::Resolve { thread: id } => thread(id).is_some_and(|thread| thread.is_resolved),
            Self::Rerun { attempt, .. } => {
                pr.run.is_some_and(|run| run.number > *attempt || !run.is_finished)
            }
            Self::MarkReady => !pr.is_draft,
            Self::UpdateBranch { head } => pr.head != *head,
            Self::Merge { head, .. } => is_merged(head),
            Self::Enqueue { head } => pr.is_queued || is_merged(head),
            Self::AutoMerge { head, .. } => pr.has_auto_merge || pr.is_queued || is_merged(head),
            Self::StopAutoMerge => !pr.has_auto_merge,
        }
    }

    /// An agent's replies are reviews with no text under the same login, so the line comments count too.
    pub fn review_in<'a>(&self, pr: &'a Snapshot) -> Option<&'a OwnReview> {
        let Self::Review { head, verdict, body, comments, earlier } = self else { return None };
        pr.own_reviews.iter().find(|review| {
            let is_sent = |text: &String| comments.iter().any(|sent| is_same_text(text, &sent.body));
            !earlier.contains(&review.id)
                && review.verdict == Some(*verdict)
                && review.head.as_ref() == Some(head)
                && is_same_text(&review.body, body)
                && review.comments.iter().all(is_sent)
        })
    }

    /// Returns what a fine-grained token needs for it, as GitHub's settings name that.
    pub fn permission(&self) -> &'static str {
        match self {
            Self::Review { .. } | Self::Reply { .. } => "Pull requests",
            Self::Rerun { .. } => "Actions",
            Self::Resolve { .. }
            | Self::MarkReady
            | Self::UpdateBranch { .. }
            | Self::Merge { .. }
            | Self::Enqueue { .. }
            | Self::AutoMerge { .. }
            | Self::StopAutoMerge => "Contents and Pull requests",
        }
    }

    /// Returns words that complete "asked GitHub to".
    pub fn in_words(&self, pr: impl std::fmt::Display) -> String {
        let short = |head| crate::diff::short(head);
        match self {
            Self::Review { head, verdict, .. } => match verdict {
                ReviewVerdict::Approve => format!("approve {pr} at {}", short(head)),
                ReviewVerdict::RequestChanges => format!("request changes to {pr} at {}", short(head)),
                ReviewVerdict::Comment => format!("add a review to {pr} at {}", short(head)),
            },
            Self::Reply { .. } => format!("reply in a thread of {pr}"),
            Self::Resolve { .. } => format!("resolve a thread of {pr}"),
            Self::Rerun { run, .. } => format!("re-run the failed jobs of run {run} of {pr}"),
            Self::MarkReady => format!("mark {pr} as ready for review"),
            Self::UpdateBranch { head } => format!("update the branch of {pr} at {}", short(head)),
            Self::Merge { head, method } => format!("merge {pr} at {} ({method})", short(head)),
            Self::Enqueue { head } => format!("put {pr} into the merge queue at {}", short(head)),
            Self::AutoMerge { head, method } => {
                format!("turn on auto-merge for {pr} at {} ({method})", short(head))
            }
            Self::StopAutoMerge => format!("turn off auto-merge for {pr}"),
        }
    }
}

/// GitHub may trim a text, or change its line ends.
pub fn is_same_text(one: &str, other: &str) -> bool {
    one.split_whitespace().eq(other.split_whitespace())
}

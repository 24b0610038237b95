//! A review comment, as the API and the agents' tools give it.

use chrono::{DateTime, Utc};
use crewdeck_model::comment::{self, CommentState, Place};
use crewdeck_model::diff::{Side, lossy};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;
use utoipa::openapi::ObjectBuilder;

use crate::one_of;

#[derive(Serialize, Deserialize, ToSchema)]
pub struct Comment {
    pub id: String,
    pub author: String,
    /// Null for a comment on the whole PR.
    #[schema(required)]
    pub path: Option<String>,
    /// Where its last line stands on the present head. Null once that line is gone, and for a comment on a whole file.
    #[schema(required)]
    pub line: Option<u32>,
    /// The first line of a range.
    #[schema(required)]
    pub start_line: Option<u32>,
    #[schema(schema_with = sides)]
    pub side: Side,
    /// `unknown` while the code that would tell cannot be read. `line` is then null too.
    #[schema(schema_with = places)]
    pub place: String,
    /// The commit that it was written on, its last line there, and the lines that it is about.
    pub head: String,
    #[schema(required)]
    pub original_line: Option<u32>,
    pub code: String,
    pub body: String,
    /// One that went to GitHub alone stays `sent`.
    #[schema(schema_with = states)]
    pub state: CommentState,
    pub replies: Vec<Reply>,
    pub created_at: DateTime<Utc>,
}

#[derive(Serialize, Deserialize, ToSchema)]
pub struct Reply {
    /// Null for the agent's answer.
    #[schema(required)]
    pub author: Option<String>,
    pub body: String,
    pub created_at: DateTime<Utc>,
}

impl From<comment::Comment> for Comment {
    fn from(comment: comment::Comment) -> Self {
        let now = comment.lines();
        let then = comment.anchor.as_ref().and_then(|anchor| anchor.lines);
        let reply = |reply: comment::Reply| Reply {
            author: reply.author,
            body: reply.body,
            created_at: reply.created_at,
        };
        Self {
            id: comment.id.to_string(),
            path: comment.path().map(lossy),
            line: now.map(|lines| lines.last),
            start_line: now.filter(|lines| lines.first < lines.last).map(|lines| lines.first),
            side: then.map_or(Side::New, |lines| lines.side),
            place: match comment.place {
                Place::WholePr | Place::Found(_) => "found",
                Place::Gone { .. } => "gone",
                Place::Unknown => "unknown",
            }
            .into(),
            original_line: then.map(|lines| lines.last),
            code: lossy(&comment.code),
            author: comment.author,
            head: comment.head,
            body: comment.body,
            state: if comment.state == CommentState::Posted { CommentState::Sent } else { comment.state },
            replies: comment.replies.into_iter().map(reply).collect(),
            created_at: comment.created_at,
        }
    }
}

fn sides() -> ObjectBuilder {
    one_of(Side::WORDS)
}

fn places() -> ObjectBuilder {
    one_of(&["found", "gone", "unknown"])
}

fn states() -> ObjectBuilder {
    one_of(&["draft", "waiting", "sent", "answered", "resolved"])
}

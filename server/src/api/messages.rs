//! `/threads/{id}/messages`.

use axum::extract::State;
use axum::http::StatusCode;
use axum::{Extension, Json};
use chrono::{DateTime, Utc};
use crewdeck_api::Problem;
use crewdeck_engine::history::{self, Posted};
use crewdeck_engine::{Caller, Engine};
use crewdeck_model::history::Kind;
use crewdeck_model::id::ThreadId;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use utoipa::ToSchema;
use utoipa::openapi::ObjectBuilder;

use super::extract::{Body, Paging, Path, Query};
use super::{Answer, List, one_of};
use crate::http::ApiError;

#[derive(Serialize, ToSchema)]
pub struct Message {
    id: String,
    #[schema(schema_with = roles)]
    role: &'static str,
    /// Of a `tool` message, the result. Of a compaction, the summary.
    content: String,
    created_at: DateTime<Utc>,
    /// `claude`, `codex`, `copilot` or `opencode`, when it is from a transcript.
    #[schema(required)]
    agent: Option<&'static str>,
    /// Of a `user` message that an agent sent: its thread, its name in its own team, or `agent` if neither is known.
    #[schema(required)]
    sender: Option<String>,
    /// An `activity` message that marks where the agent summarized what came before.
    compaction: bool,
    /// Of a `user` message that has not reached its agent: `waiting`, `cancelled` or `failed`.
    #[schema(required)]
    undelivered: Option<&'static str>,
    /// Of an `activity` message that tells of a failed run or an unanswered request: why.
    #[schema(required)]
    error: Option<String>,
    #[schema(required)]
    tool: Option<Tool>,
}

#[derive(Serialize, ToSchema)]
struct Tool {
    call_id: String,
    name: String,
    input: String,
    failed: bool,
}

fn roles() -> ObjectBuilder {
    one_of(&["user", "assistant", "tool", "activity"])
}

impl From<history::Message> for Message {
    fn from(message: history::Message) -> Self {
        Self {
            id: message.id.to_string(),
            role: match message.kind {
                Kind::User | Kind::Assistant => message.kind.as_str(),
                Kind::ToolCall | Kind::ToolResult => "tool",
                Kind::Compaction | Kind::Rewind | Kind::Failure | Kind::Activity => "activity",
            },
            undelivered: message.undelivered.map(|why| why.as_str()),
            error: if message.kind == Kind::Failure { Some(message.text.clone()) } else { message.reason },
            content: message.text,
            created_at: message.created_at,
            agent: message.agent.map(|agent| agent.as_str()),
            sender: message.sender,
            compaction: message.kind == Kind::Compaction,
            tool: message.tool.map(|tool| Tool {
                call_id: tool.call_id,
                name: tool.name.unwrap_or_default(),
                input: tool.input.unwrap_or_default(),
                failed: tool.failed,
            }),
        }
    }
}

/// The history, oldest first, without rewound turns and unanswered tool calls.
#[utoipa::path(
    get,
    path = "/threads/{id}/messages",
    params(("id" = String, Path), Paging),
    responses((status = OK, body = List<Message>), (status = "4XX", body = Problem)),
)]
pub async fn list_messages(
    State(engine): State<Engine>,
    Extension(caller): Extension<Caller>,
    Path(id): Path<ThreadId>,
    Query(paging): Query<Paging>,
) -> Answer<List<Message>> {
    Ok(super::list(engine.messages(&caller, &id, paging.request()?).await?, Message::from))
}

#[derive(Deserialize, ToSchema)]
pub struct Post {
    pub(super) messages: Vec<NewMessage>,
}

/// Other fields are ignored, so that a client can send back what it holds.
#[derive(Deserialize, ToSchema)]
pub struct NewMessage {
    pub(super) id: Option<String>,
    /// Every role but `user` is ignored.
    pub(super) role: String,
    #[serde(default)]
    #[schema(value_type = String)]
    content: Value,
}

/// The only part of a request that is believed. AG-UI may give a turn as a list of parts.
pub(super) fn user_turns(messages: Vec<NewMessage>) -> Result<Vec<Posted>, ApiError> {
    let text_of =
        |part: &Value| if part["type"] == "text" { part["text"].as_str().map(str::to_owned) } else { None };
    let posted = |(index, message): (usize, NewMessage)| {
        let content = match message.content {
            Value::String(content) => Some(content),
            Value::Array(parts) => {
                parts.iter().map(text_of).collect::<Option<Vec<_>>>().map(|parts| parts.join("\n\n"))
            }
            _ => None,
        };
        let refusal = format!(
            "messages[{index}].content must be a string, or a list of text parts. Nothing was stored."
        );
        Ok(Posted {
            id: message.id,
            content: content.ok_or(ApiError::new(StatusCode::UNPROCESSABLE_ENTITY, refusal))?,
        })
    };
    messages.into_iter().enumerate().filter(|(_, message)| message.role == "user").map(posted).collect()
}

/// Adds the user turns whose ids are new, and gives those. It starts no run.
#[utoipa::path(
    post,
    path = "/threads/{id}/messages",
    params(("id" = String, Path)),
    request_body = Post,
    responses((status = OK, body = List<Message>), (status = "4XX", body = Problem)),
)]
pub async fn post_messages(
    State(engine): State<Engine>,
    Extension(caller): Extension<Caller>,
    Path(id): Path<ThreadId>,
    Body(post): Body<Post, 16>,
) -> Answer<List<Message>> {
    let added = engine.post_turns(&caller, &id, user_turns(post.messages)?).await?;
    Ok(Json(List { items: added.into_iter().map(Message::from).collect(), next: None }))
}

/// Removes the whole history for good. Only its owner can.
#[utoipa::path(
    delete,
    path = "/threads/{id}/messages",
    params(("id" = String, Path)),
    responses((status = NO_CONTENT), (status = "4XX", body = Problem)),
)]
pub async fn purge_messages(
    State(engine): State<Engine>,
    Extension(caller): Extension<Caller>,
    Path(id): Path<ThreadId>,
) -> Result<StatusCode, ApiError> {
    engine.purge_history(&caller, &id).await?;
    Ok(StatusCode::NO_CONTENT)
}

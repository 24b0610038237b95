//! `/threads/{id}/runs`.

use axum::extract::State;
use axum::http::StatusCode;
use axum::{Extension, Json};
use chrono::{DateTime, Utc};
use crewdeck_api::Problem;
use crewdeck_engine::history::Posted;
use crewdeck_engine::runs::{self, HandOver};
use crewdeck_engine::{Caller, Engine, Error};
use crewdeck_model::agent::{Requester, RunState};
use crewdeck_model::history::Agent;
use crewdeck_model::id::ThreadId;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;
use utoipa::openapi::ObjectBuilder;

use super::extract::{Body, Paging, Path, Query};
use super::{Answer, List, one_of};
use crate::http::ApiError;

#[derive(Serialize, ToSchema)]
pub struct Run {
    id: String,
    thread_id: String,
    #[schema(schema_with = states)]
    state: RunState,
    #[schema(schema_with = causes)]
    cause: Requester,
    /// `claude`, `codex`, `copilot` or `opencode`. Null until one is chosen, and when a live session took the message.
    #[schema(required, value_type = Option<String>)]
    agent: Option<Agent>,
    #[schema(required)]
    error: Option<String>,
    /// The tool calls that the owner's settings did not allow.
    denied: Vec<String>,
    created_at: DateTime<Utc>,
    #[schema(required)]
    ended_at: Option<DateTime<Utc>>,
}

fn states() -> ObjectBuilder {
    one_of(RunState::WORDS)
}

fn causes() -> ObjectBuilder {
    one_of(Requester::WORDS)
}

impl From<runs::Run> for Run {
    fn from(run: runs::Run) -> Self {
        let denied = run.denied().to_vec();
        let runs::Run { id, thread_id, state, cause, agent, error, created_at, ended_at, .. } = run;
        Self {
            id: id.to_string(),
            thread_id: thread_id.to_string(),
            state,
            cause,
            agent,
            error,
            denied,
            created_at,
            ended_at,
        }
    }
}

/// Newest first.
#[utoipa::path(
    get,
    path = "/threads/{id}/runs",
    params(("id" = String, Path), Paging),
    responses((status = OK, body = List<Run>), (status = "4XX", body = Problem)),
)]
pub async fn list_runs(
    State(engine): State<Engine>,
    Extension(caller): Extension<Caller>,
    Path(id): Path<ThreadId>,
    Query(paging): Query<Paging>,
) -> Answer<List<Run>> {
    Ok(super::list(engine.runs(&caller, &id, paging.request()?).await?, Run::from))
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct NewRun {
    content: String,
    /// The turn's id. One that is stored already is refused, so a request can be repeated safely.
    id: Option<String>,
    /// `claude`, `codex`, `copilot` or `opencode`. By default, the thread's last.
    #[schema(value_type = Option<String>)]
    agent: Option<Agent>,
    /// Start a new session with a brief of the thread, in place of resuming.
    #[serde(default)]
    hand_over: bool,
}

/// Adds a user turn, and queues a run of the thread's agent for it. Only the owner can.
#[utoipa::path(
    post,
    path = "/threads/{id}/runs",
    params(("id" = String, Path)),
    request_body = NewRun,
    responses((status = ACCEPTED, body = Run), (status = "4XX", body = Problem)),
)]
pub async fn start_run(
    State(engine): State<Engine>,
    Extension(caller): Extension<Caller>,
    Path(id): Path<ThreadId>,
    Body(new): Body<NewRun, 16>,
) -> Result<(StatusCode, Json<Run>), ApiError> {
    let hand_over = new.hand_over.then(|| HandOver { of: id.clone(), request: Default::default() });
    let new = runs::NewRun {
        canned: None,
        is_task: false,
        turns: vec![Posted { id: new.id, content: new.content }],
        agent: new.agent,
        hand_over,
        sender: None,
    };
    let run = engine
        .start_run(&caller, &id, new)
        .await?
        .ok_or(Error::Conflict("A turn with that id is stored already, so no run was started.".into()))?;
    Ok((StatusCode::ACCEPTED, Json(run.into())))
}

/// Stops the thread's run with all that it started, and drops the runs that wait.
#[utoipa::path(
    post,
    path = "/threads/{id}/stop",
    params(("id" = String, Path)),
    responses((status = ACCEPTED), (status = "4XX", body = Problem)),
)]
pub async fn stop_runs(
    State(engine): State<Engine>,
    Extension(caller): Extension<Caller>,
    Path(id): Path<ThreadId>,
) -> Result<StatusCode, ApiError> {
    engine.stop_runs(&caller, &id).await?;
    Ok(StatusCode::ACCEPTED)
}

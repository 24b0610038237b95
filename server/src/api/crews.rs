//! Starting workers, and moving them to another lead.

use axum::extract::State;
use axum::http::StatusCode;
use axum::{Extension, Json};
use chrono::{DateTime, Utc};
use crewdeck_api::{Problem, Thread};
use crewdeck_engine::agents::{self, Spawned};
use crewdeck_engine::{Caller, Engine};
use crewdeck_model::history::Agent;
use crewdeck_model::id::ThreadId;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::extract::{Body, Path};
use super::{Answer, List};
use crate::http::ApiError;

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct NewWorker {
    prompt: String,
    /// By default, the start of the prompt.
    title: Option<String>,
    #[schema(value_type = Option<String>)]
    agent: Option<Agent>,
    /// Its name, such as `acme/shop`, or the path of any of its checkouts. By default, the lead's.
    repo: Option<String>,
    lead_id: Option<String>,
    branch: Option<String>,
    base: Option<String>,
}

#[derive(Serialize, ToSchema)]
pub struct Worker {
    #[serde(flatten)]
    thread: Thread,
    /// What its branch starts from.
    base: String,
    base_commit: String,
    /// Why that could not be fetched first.
    #[schema(required)]
    fetch_error: Option<String>,
}

impl Worker {
    pub fn new(Spawned { thread, worktree, .. }: Spawned, now: DateTime<Utc>) -> Self {
        Self {
            thread: Thread::new(thread, now),
            base: worktree.base,
            base_commit: worktree.commit,
            fetch_error: worktree.fetch_error,
        }
    }
}

/// Makes a worktree on a machine of the caller's, and starts an agent in it. A refusal leaves nothing behind.
#[utoipa::path(
    post, path = "/workers", request_body = NewWorker,
    responses((status = CREATED, body = Worker), (status = "4XX", body = Problem)),
)]
pub async fn spawn_worker(
    State(engine): State<Engine>,
    Extension(caller): Extension<Caller>,
    Body(new): Body<NewWorker>,
) -> Result<(StatusCode, Json<Worker>), ApiError> {
    let NewWorker { prompt, title, agent, repo, lead_id, branch, base } = new;
    let new = agents::NewWorker {
        prompt: Some(prompt),
        title,
        agent,
        repo,
        lead: lead_id.map(ThreadId::from),
        branch,
        base,
        ..Default::default()
    };
    Ok((StatusCode::CREATED, Json(Worker::new(engine.spawn(&caller, new).await?, engine.now()))))
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Crew {
    /// The earlier lead. With neither field, it is the one in this thread's checkout whose session has ended.
    lead_id: Option<String>,
    /// Only these workers.
    #[serde(default)]
    thread_ids: Vec<String>,
}

/// Makes the thread the lead of another's workers, and lists them.
#[utoipa::path(
    post, path = "/threads/{id}/take-over", params(("id" = String, Path)), request_body = Crew,
    responses((status = OK, body = List<Thread>), (status = "4XX", body = Problem)),
)]
pub async fn take_over(
    State(engine): State<Engine>,
    Extension(caller): Extension<Caller>,
    Path(id): Path<ThreadId>,
    Body(crew): Body<Crew>,
) -> Answer<List<Thread>> {
    let workers = crew.thread_ids.into_iter().map(ThreadId::from).collect();
    let moved = engine.take_over(&caller, &id, crew.lead_id.map(ThreadId::from), workers).await?;
    Ok(Json(List {
        items: moved.into_iter().map(|thread| Thread::new(thread, engine.now())).collect(),
        next: None,
    }))
}

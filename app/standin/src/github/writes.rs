//! What every write passes through: its log, the ways in which it can go wrong, and the REST routes around it.

use std::collections::VecDeque;

use axum::extract::{Path, State};
use axum::http::{HeaderMap, StatusCode};
use axum::response::{IntoResponse, Response};
use axum::routing::{get, post};
use axum::{Json, Router};
use serde::Deserialize;
use serde_json::{Value, json};

use super::jobs::place_of;
use super::{Check, Pr, SharedWorld, World, people};
use crate::lock;

#[derive(Debug, Default)]
pub struct Writes {
    /// Each write that took effect, as its login and its name.
    pub done: Vec<String>,
    /// What the next writes meet, in order.
    pub mishaps: VecDeque<Mishap>,
    /// The permissions that every token lacks: `pull_requests`, `contents` or `actions`.
    pub lacking: Vec<String>,
}

#[derive(Debug, Clone, PartialEq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Mishap {
    /// It takes effect, and the answer is a 502.
    LostAnswer,
    /// The same, and GitHub then stays down.
    LostAnswerAndOutage,
    /// It has no effect, and the answer is a 502.
    LostRequest,
    /// This commit is pushed just before it arrives.
    Push(String),
    /// A review is made without its last thread, and nothing says so.
    DroppedThread,
}

impl Mishap {
    /// Returns what the client gets in place of this answer.
    pub(super) fn garble(mishap: Option<&Self>, world: &mut World, answer: Response) -> Response {
        if mishap == Some(&Self::LostAnswerAndOutage) {
            world.lasting_fault = Some(super::Fault::Status(502));
        }
        match mishap {
            Some(Self::LostAnswer | Self::LostAnswerAndOutage | Self::LostRequest) => {
                StatusCode::BAD_GATEWAY.into_response()
            }
            _ => answer,
        }
    }
}

type Named = Path<(String, String, u64)>;
type Refusal = (StatusCode, Json<Value>);

pub fn routes() -> Router<SharedWorld> {
    Router::new()
        .route("/repos/{owner}/{name}/pulls/{number}", get(pull))
        .route("/repos/{owner}/{name}/actions/runs/{id}", get(run))
        .route("/repos/{owner}/{name}/actions/runs/{id}/rerun-failed-jobs", post(rerun))
}

fn refusal(status: StatusCode, message: &str) -> Refusal {
    (status, Json(json!({ "message": message })))
}

fn admit(world: &World, headers: &HeaderMap) -> Result<String, Refusal> {
    if world.lasting_fault.is_some() {
        return Err(refusal(StatusCode::BAD_GATEWAY, "Server Error"));
    }
    people::login(world, headers).ok_or(refusal(StatusCode::UNAUTHORIZED, "Bad credentials"))
}

async fn pull(
    State(world): State<SharedWorld>,
    Path((owner, name, number)): Named,
    headers: HeaderMap,
) -> Result<Json<Value>, Refusal> {
    let world = lock(&world);
    admit(&world, &headers)?;
    let found =
        world.find(&format!("{owner}/{name}")).and_then(|repo| world.by_id(&format!("PR_{repo}_{number}")));
    let (_, pr) = found.ok_or(refusal(StatusCode::NOT_FOUND, "Not Found"))?;
    let mut answer = json!({ "number": number });
    if pr.in_stack {
        answer["stack"] = json!({ "number": 1 });
    }
    Ok(Json(answer))
}

fn find_run(world: &mut World, id: u64) -> Result<(&mut Pr, u32), Refusal> {
    let found = place_of(id).and_then(|(pr, run)| world.by_id(&pr).map(|(repo, pr)| (repo, pr.number, run)));
    let (repo, number, run) = found.ok_or(refusal(StatusCode::NOT_FOUND, "Not Found"))?;
    Ok((&mut world.repos[repo].prs[number as usize - 1], run as u32))
}

fn is_running(pr: &Pr, run: u32) -> bool {
    let is_under_way = |check: &Check| matches!(check.result.as_str(), "QUEUED" | "IN_PROGRESS");
    pr.checks.iter().any(|check| check.is_job() && check.run == run && is_under_way(check))
}

async fn run(
    State(world): State<SharedWorld>,
    Path((_, _, id)): Named,
    headers: HeaderMap,
) -> Result<Json<Value>, Refusal> {
    let mut world = lock(&world);
    admit(&world, &headers)?;
    let (pr, run) = find_run(&mut world, id)?;
    let status = if is_running(pr, run) { "in_progress" } else { "completed" };
    Ok(Json(json!({ "id": id, "status": status, "run_attempt": pr.reruns + 1 })))
}

async fn rerun(
    State(world): State<SharedWorld>,
    Path((_, _, id)): Named,
    headers: HeaderMap,
) -> Result<Response, Refusal> {
    let mut world = lock(&world);
    let login = admit(&world, &headers)?;
    if world.writes.lacking.iter().any(|permission| permission == "actions") {
        return Err(refusal(StatusCode::FORBIDDEN, "Resource not accessible by personal access token"));
    }
    let mishap = world.writes.mishaps.pop_front();
    let (pr, run) = find_run(&mut world, id)?;
    if is_running(pr, run) {
        return Err(refusal(StatusCode::FORBIDDEN, "This workflow is already running"));
    }
    if mishap != Some(Mishap::LostRequest) {
        let has_failed = |check: &&mut Check| check.is_job() && check.run == run && check.result != "SUCCESS";
        pr.checks.iter_mut().filter(has_failed).for_each(|check| check.result = "QUEUED".into());
        pr.reruns += 1;
        world.writes.done.push(format!("{login} rerun-failed-jobs"));
    }
    Ok(Mishap::garble(mishap.as_ref(), &mut world, (StatusCode::CREATED, Json(json!({}))).into_response()))
}

//! The REST routes for a check's log, steps and annotations, and the store that a log's redirect leads to.

use axum::extract::{Path, State};
use axum::http::{HeaderMap, StatusCode, Uri, header};
use axum::response::{IntoResponse, Response};
use axum::routing::get;
use axum::{Json, Router};
use serde_json::{Value, json};

use super::{Check, SharedWorld, World};
use crate::lock;

/// Real ids are past 32 bits.
const FIRST_ID: u64 = 40_000_000_000;
const CHECKS_A_PR: u64 = 10_000;
const PRS_A_REPO: u64 = 100_000;

type Named = Path<(String, String, u64)>;

pub fn routes() -> Router<SharedWorld> {
    Router::new()
        .route("/repos/{owner}/{name}/actions/jobs/{id}", get(job))
        .route("/repos/{owner}/{name}/actions/jobs/{id}/logs", get(redirect))
        .route("/repos/{owner}/{name}/check-runs/{id}/annotations", get(annotations))
        .route("/signed-logs/{id}", get(log))
}

/// Returns the id of a PR's first check run, which the others follow.
pub fn first_run_id(repo: usize, number: u32) -> u64 {
    FIRST_ID + (repo as u64 * PRS_A_REPO + u64::from(number)) * CHECKS_A_PR
}

/// Returns the log of a job in which this command printed this and failed, as the runner writes it.
pub fn failed_log(command: &str, printed: &str) -> String {
    let log = format!(
        "Current runner version: '2.330.0'\n##[group]Run actions/checkout@v5\nwith:\n  token: ***\n##[endgroup]\n\
         Syncing repository\n##[group]Run {command}\n\x1b[36;1m{command}\x1b[0m\nshell: /usr/bin/bash -e {{0}}\n##[endgroup]\n\
         {printed}\n##[error]Process completed with exit code 1.\nPost job cleanup.\n{}Cleaning up orphan processes",
        "[command]/usr/bin/git config --local --unset-all http.extraheader\n".repeat(25)
    );
    log.lines().fold("\u{feff}".to_owned(), |all, line| all + "2026-08-17T10:11:12.1234567Z " + line + "\n")
}

/// Returns the node id of the PR that a check run or a workflow run belongs to, and the run's place in that PR.
pub fn place_of(id: u64) -> Option<(String, u64)> {
    let place = id.checked_sub(FIRST_ID)?;
    let pr = place / CHECKS_A_PR;
    Some((format!("PR_{}_{}", pr / PRS_A_REPO, pr % PRS_A_REPO), place % CHECKS_A_PR))
}

fn check(world: &World, id: u64) -> Result<&Check, StatusCode> {
    let found = place_of(id).and_then(|(pr, index)| world.by_id(&pr)?.1.checks.get(index as usize));
    found.ok_or(StatusCode::NOT_FOUND)
}

fn admit(world: &mut World, uri: &Uri, headers: &HeaderMap) -> Result<(), StatusCode> {
    world.rest_requests.push(uri.path().to_owned());
    if headers.get(header::AUTHORIZATION).is_none_or(|given| *given != format!("Bearer {}", world.token)) {
        return Err(StatusCode::UNAUTHORIZED);
    }
    if headers.get(header::ACCEPT).is_some_and(|accepted| accepted == "text/plain") {
        return Err(StatusCode::NOT_ACCEPTABLE);
    }
    world.lasting_fault.map_or(Ok(()), |_| Err(StatusCode::BAD_GATEWAY))
}

async fn redirect(
    State(world): State<SharedWorld>,
    Path((_, _, id)): Named,
    uri: Uri,
    headers: HeaderMap,
) -> Result<Response, StatusCode> {
    let mut world = lock(&world);
    admit(&mut world, &uri, &headers)?;
    let check = check(&world, id)?;
    match check.log_refusal {
        _ if !check.is_job() => Err(StatusCode::NOT_FOUND),
        _ if world.hides_actions => Err(StatusCode::FORBIDDEN),
        Some(status) => Err(StatusCode::from_u16(status).unwrap_or(StatusCode::BAD_GATEWAY)),
        None => {
            Ok((StatusCode::FOUND, [(header::LOCATION, format!("/signed-logs/{id}?sig=dummy-signature"))])
                .into_response())
        }
    }
}

/// The real store is not GitHub's API, and refuses a request that brings credentials beside its signature.
async fn log(
    State(world): State<SharedWorld>,
    Path(id): Path<u64>,
    headers: HeaderMap,
) -> Result<String, StatusCode> {
    if headers.contains_key(header::AUTHORIZATION) {
        return Err(StatusCode::FORBIDDEN);
    }
    let delay = lock(&world).log_delay;
    tokio::time::sleep(delay).await;
    let world = lock(&world);
    let check = check(&world, id)?;
    Ok(check.log.clone().unwrap_or_else(|| failed_log("npm test", &format!("FAIL {}", check.name))))
}

async fn job(
    State(world): State<SharedWorld>,
    Path((_, _, id)): Named,
    uri: Uri,
    headers: HeaderMap,
) -> Result<Json<Value>, StatusCode> {
    let mut world = lock(&world);
    admit(&mut world, &uri, &headers)?;
    let steps = check(&world, id)?.steps.iter().map(|(conclusion, start, end)| {
        json!({ "conclusion": conclusion.to_lowercase(), "started_at": start, "completed_at": end })
    });
    Ok(Json(json!({ "id": id, "steps": Value::from_iter(steps) })))
}

async fn annotations(
    State(world): State<SharedWorld>,
    Path((_, _, id)): Named,
    uri: Uri,
    headers: HeaderMap,
) -> Result<Json<Value>, StatusCode> {
    let mut world = lock(&world);
    admit(&mut world, &uri, &headers)?;
    let check = check(&world, id)?;
    let exit_code =
        check.is_job().then(|| (".github".into(), 1, "Process completed with exit code 1.".into()));
    let all = check.annotations.iter().chain(&exit_code).map(|(path, line, message)| {
        json!({ "path": path, "start_line": line, "annotation_level": "failure", "title": "", "message": message })
    });
    Ok(Json(all.collect()))
}

//! The GitHub stand-in as a process, for the browser tests. It prints its URL, and runs until its
//! standard input closes.

use axum::extract::State;
use axum::http::StatusCode;
use axum::routing::post;
use axum::{Json, Router};
use crewdeck_standin::github::{Fault, GitHub, Mishap, SharedWorld};
use serde::Deserialize;
use serde_json::{Map, Value};

#[tokio::main(flavor = "current_thread")]
async fn main() -> std::io::Result<()> {
    let control = Router::new()
        .route("/control/pr", post(put_pr))
        .route("/control/fault", post(set_fault))
        .route("/control/delay", post(set_delay))
        .route("/control/repo", post(set_repo))
        .route("/control/writes", post(writes));
    let github = GitHub::start_with(control).await?;
    println!("{}", github.url());
    tokio::io::copy(&mut tokio::io::stdin(), &mut tokio::io::sink()).await.map(drop)
}

#[derive(Deserialize)]
struct PrChange {
    repo: String,
    branch: String,
    /// The repository to serve to git from now on.
    git_dir: Option<std::path::PathBuf>,
    #[serde(flatten)]
    fields: Map<String, Value>,
}

/// Sets fields of the branch's PR, which is opened if there is none. Answers with its number.
async fn put_pr(
    State(world): State<SharedWorld>,
    Json(change): Json<PrChange>,
) -> Result<String, StatusCode> {
    let mut world = world.lock().or(Err(StatusCode::INTERNAL_SERVER_ERROR))?;
    if change.git_dir.is_some() {
        world.repo(&change.repo).git_dir = change.git_dir;
    }
    let known = world.repo(&change.repo).prs.iter().find(|pr| pr.branch == change.branch).map(|pr| pr.number);
    let pr = match known {
        Some(number) => world.pr(&change.repo, number),
        None => world.open(&change.repo, &change.branch),
    };
    let Ok(Value::Object(mut fields)) = serde_json::to_value(&*pr) else {
        return Err(StatusCode::INTERNAL_SERVER_ERROR);
    };
    fields.extend(change.fields);
    *pr = serde_json::from_value(fields.into()).or(Err(StatusCode::UNPROCESSABLE_ENTITY))?;
    Ok(pr.number.to_string())
}

async fn set_fault(
    State(world): State<SharedWorld>,
    Json(fault): Json<Option<Fault>>,
) -> Result<(), StatusCode> {
    world.lock().or(Err(StatusCode::INTERNAL_SERVER_ERROR))?.lasting_fault = fault;
    Ok(())
}

#[derive(Deserialize)]
struct Delay {
    milliseconds: u64,
}

async fn set_delay(State(world): State<SharedWorld>, Json(delay): Json<Delay>) -> Result<(), StatusCode> {
    world.lock().or(Err(StatusCode::INTERNAL_SERVER_ERROR))?.delay =
        std::time::Duration::from_millis(delay.milliseconds);
    Ok(())
}

#[derive(Deserialize)]
struct RepoChange {
    repo: String,
    #[serde(default)]
    forbidden_methods: Vec<String>,
    #[serde(default)]
    has_merge_queue: bool,
    #[serde(default)]
    allows_auto_merge: bool,
}

async fn set_repo(
    State(world): State<SharedWorld>,
    Json(change): Json<RepoChange>,
) -> Result<(), StatusCode> {
    let mut world = world.lock().or(Err(StatusCode::INTERNAL_SERVER_ERROR))?;
    let repo = world.repo(&change.repo);
    repo.forbidden_methods = change.forbidden_methods;
    repo.has_merge_queue = change.has_merge_queue;
    repo.allows_auto_merge = change.allows_auto_merge;
    Ok(())
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct WriteTrouble {
    mishaps: Vec<Mishap>,
    lacking: Vec<String>,
}

/// Sets what the next writes meet. Answers with those that have taken effect.
async fn writes(
    State(world): State<SharedWorld>,
    Json(trouble): Json<WriteTrouble>,
) -> Result<Json<Vec<String>>, StatusCode> {
    let writes = &mut world.lock().or(Err(StatusCode::INTERNAL_SERVER_ERROR))?.writes;
    writes.mishaps = trouble.mishaps.into();
    writes.lacking = trouble.lacking;
    Ok(Json(writes.done.clone()))
}

//! `/threads`.

use axum::extract::State;
use axum::http::{StatusCode, header};
use axum::response::IntoResponse;
use axum::{Extension, Json};
use chrono::{DateTime, Utc};
use crewdeck_api::{Problem, Thread};
use crewdeck_engine::threads::{self, ThreadFilter};
use crewdeck_engine::{Caller, Engine};
use crewdeck_model::id::ThreadId;
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use super::extract::{Body, Paging, Path, Query, nullable};
use super::{Answer, List};
use crate::http::ApiError;

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct Filter {
    lead_id: Option<String>,
    archived: Option<bool>,
    watched: Option<bool>,
    running: Option<bool>,
    /// Words in the title, the branch, the PR or what was said.
    q: Option<String>,
    /// True lists the trash instead.
    trashed: Option<bool>,
}

/// Every thread that is not trashed, oldest first.
#[utoipa::path(
    get,
    path = "/threads",
    params(Filter, Paging),
    responses((status = OK, body = List<Thread>), (status = "4XX", body = Problem)),
)]
pub async fn list_threads(
    State(engine): State<Engine>,
    Extension(caller): Extension<Caller>,
    Query(filter): Query<Filter>,
    Query(paging): Query<Paging>,
) -> Answer<List<Thread>> {
    let Filter { lead_id, archived, watched, running, q, trashed } = filter;
    let filter = ThreadFilter {
        lead_id: lead_id.map(ThreadId::from),
        archived,
        watched,
        running,
        search: q,
        trashed: trashed.unwrap_or_default(),
    };
    Ok(super::list(engine.threads(&caller, &filter, paging.request()?).await?, |thread| {
        Thread::new(thread, engine.now())
    }))
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct NewThread {
    title: String,
    lead_id: Option<String>,
    /// A worktree's path or id.
    worktree: Option<String>,
    pr_url: Option<String>,
    archived: Option<bool>,
    /// When left out, a thread with a lead and a PR is watched.
    watched: Option<bool>,
}

/// Creates a thread that the caller owns.
#[utoipa::path(
    post,
    path = "/threads",
    request_body = NewThread,
    responses((status = CREATED, body = Thread), (status = "4XX", body = Problem)),
)]
pub async fn create_thread(
    State(engine): State<Engine>,
    Extension(caller): Extension<Caller>,
    Body(new): Body<NewThread>,
) -> Result<impl IntoResponse, ApiError> {
    let NewThread { title, lead_id, worktree, pr_url, archived, watched } = new;
    let new = threads::NewThread {
        title,
        lead_id: lead_id.map(ThreadId::from),
        worktree,
        pr_url,
        archived: archived.unwrap_or_default(),
        watched,
        only_if_first: false,
    };
    let thread = engine.create_thread(&caller, new).await?;
    Ok((
        StatusCode::CREATED,
        [(header::LOCATION, format!("/api/v1/threads/{}", thread.id))],
        Json(Thread::new(thread, engine.now())),
    ))
}

/// One thread. One in the trash is a 404.
#[utoipa::path(
    get,
    path = "/threads/{id}",
    params(("id" = String, Path)),
    responses((status = OK, body = Thread), (status = "4XX", body = Problem)),
)]
pub async fn get_thread(
    State(engine): State<Engine>,
    Extension(caller): Extension<Caller>,
    Path(id): Path<ThreadId>,
) -> Answer<Thread> {
    Ok(Json(Thread::new(engine.thread(&caller, &id).await?, engine.now())))
}

/// A field that is left out stays as it is.
#[derive(Default, Deserialize, ToSchema)]
#[serde(default, deny_unknown_fields)]
pub struct ThreadChange {
    title: Option<String>,
    /// Null takes the lead away.
    #[serde(deserialize_with = "nullable")]
    lead_id: Option<Option<String>>,
    /// Null detaches the current PR.
    #[serde(deserialize_with = "nullable")]
    pr_url: Option<Option<String>>,
    archived: Option<bool>,
    pinned: Option<bool>,
    watched: Option<bool>,
    /// Bad news of its workers goes straight to them, with a quiet line to it.
    tells_workers: Option<bool>,
    /// Null leaves it to the rule again.
    #[serde(deserialize_with = "nullable")]
    settled: Option<Option<bool>>,
    /// Whether the team may read its conversation. Null leaves it to its owner's choice for all.
    #[serde(deserialize_with = "nullable")]
    shared: Option<Option<bool>>,
    /// The same for its evidence alone. A shared conversation shares that in any case.
    #[serde(deserialize_with = "nullable")]
    evidence_shared: Option<Option<bool>>,
}

/// Makes all of the changes, or none.
#[utoipa::path(
    patch,
    path = "/threads/{id}",
    params(("id" = String, Path)),
    request_body = ThreadChange,
    responses((status = OK, body = Thread), (status = "4XX", body = Problem)),
)]
pub async fn change_thread(
    State(engine): State<Engine>,
    Extension(caller): Extension<Caller>,
    Path(id): Path<ThreadId>,
    Body(change): Body<ThreadChange>,
) -> Answer<Thread> {
    let ThreadChange {
        title,
        lead_id,
        pr_url,
        archived,
        pinned,
        watched,
        tells_workers,
        settled,
        shared,
        evidence_shared,
    } = change;
    let change = threads::ThreadChange {
        title,
        lead_id: lead_id.map(|lead| lead.map(ThreadId::from)),
        pr_url,
        archived,
        pinned,
        watched,
        tells_workers,
        settled,
        shared,
        evidence_shared,
    };
    Ok(Json(Thread::new(engine.change_thread(&caller, &id, change).await?, engine.now())))
}

/// Moves a thread to the trash. Nothing is deleted.
#[utoipa::path(
    delete,
    path = "/threads/{id}",
    params(("id" = String, Path)),
    responses((status = NO_CONTENT), (status = "4XX", body = Problem)),
)]
pub async fn trash_thread(
    State(engine): State<Engine>,
    Extension(caller): Extension<Caller>,
    Path(id): Path<ThreadId>,
) -> Result<StatusCode, ApiError> {
    engine.set_trashed(&caller, &id, true).await?;
    Ok(StatusCode::NO_CONTENT)
}

/// Takes a thread out of the trash.
#[utoipa::path(
    post,
    path = "/threads/{id}/restore",
    params(("id" = String, Path)),
    responses((status = OK, body = Thread), (status = "4XX", body = Problem)),
)]
pub async fn restore_thread(
    State(engine): State<Engine>,
    Extension(caller): Extension<Caller>,
    Path(id): Path<ThreadId>,
) -> Answer<Thread> {
    Ok(Json(Thread::new(engine.set_trashed(&caller, &id, false).await?, engine.now())))
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct LeaseRequest {
    /// From 1 to 604,800 (seven days).
    ttl_seconds: i64,
}

#[derive(Serialize, ToSchema)]
pub struct Lease {
    name: String,
    expires_at: DateTime<Utc>,
}

/// Takes or renews a lease. The thread is running until its last lease ends.
#[utoipa::path(
    put,
    path = "/threads/{id}/leases/{name}",
    params(("id" = String, Path), ("name" = String, Path)),
    request_body = LeaseRequest,
    responses((status = OK, body = Lease), (status = "4XX", body = Problem)),
)]
pub async fn put_lease(
    State(engine): State<Engine>,
    Extension(caller): Extension<Caller>,
    Path((id, name)): Path<(ThreadId, String)>,
    Body(lease): Body<LeaseRequest>,
) -> Answer<Lease> {
    Ok(Json(Lease { expires_at: engine.put_lease(&caller, &id, &name, lease.ttl_seconds).await?, name }))
}

/// Ends a lease.
#[utoipa::path(
    delete,
    path = "/threads/{id}/leases/{name}",
    params(("id" = String, Path), ("name" = String, Path)),
    responses((status = NO_CONTENT), (status = "4XX", body = Problem)),
)]
pub async fn release_lease(
    State(engine): State<Engine>,
    Extension(caller): Extension<Caller>,
    Path((id, name)): Path<(ThreadId, String)>,
) -> Result<StatusCode, ApiError> {
    engine.release_lease(&caller, &id, &name).await?;
    Ok(StatusCode::NO_CONTENT)
}

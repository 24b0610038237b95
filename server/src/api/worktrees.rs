//! `/worktrees`.

use axum::extract::State;
use axum::{Extension, Json};
use chrono::{DateTime, Utc};
use crewdeck_api::Problem;
use crewdeck_engine::worktrees::Listing;
use crewdeck_engine::{Caller, Engine};
use crewdeck_model::id::WorktreeId;
use crewdeck_model::reclaim::{Action, ReasonCode};
use crewdeck_model::worktree::WorktreeState;
use serde::Serialize;
use utoipa::ToSchema;
use utoipa::openapi::{ArrayBuilder, ObjectBuilder};

use super::extract::{Paging, Path, Query};
use super::{Answer, List, one_of};

#[derive(Serialize, ToSchema)]
pub struct Worktree {
    id: String,
    host: String,
    /// Set while its host is offline. All else is as of then.
    #[schema(required)]
    host_offline_since: Option<DateTime<Utc>>,
    path: String,
    /// Null when HEAD is detached.
    #[schema(required)]
    branch: Option<String>,
    /// The first thread that pointed at it.
    #[schema(required)]
    thread_id: Option<String>,
    #[schema(schema_with = states)]
    state: WorktreeState,
    /// Null until measured.
    #[schema(required)]
    bytes: Option<u64>,
    /// The part of `bytes` that is build output.
    #[schema(required)]
    build_bytes: Option<u64>,
    /// The ten largest folders that have it, each with its size.
    build_folders: Vec<String>,
    #[schema(schema_with = reason_codes)]
    keep_reasons: Vec<ReasonCode>,
    /// False while `keep_reasons` has only what a scan sees, and a full inspection may add to it.
    inspected: bool,
    /// How many files are uncommitted; null when unknown.
    #[schema(required)]
    dirty_files: Option<u64>,
    /// How many commits no remote branch has; null when unknown.
    #[schema(required)]
    ahead: Option<u64>,
    /// Until when a reclaimed worktree can be restored.
    #[schema(required)]
    restorable_until: Option<DateTime<Utc>>,
    /// Set while it can be restored.
    #[schema(required)]
    set_aside: Option<SetAside>,
    /// Why the last try to reclaim it failed.
    #[schema(required)]
    reclaim_error: Option<String>,
}

#[derive(Serialize, ToSchema)]
pub struct SetAside {
    /// The folder on its host that has its files.
    path: String,
    /// Nothing of it has been freed yet.
    whole: bool,
    bytes: u64,
    freed_bytes: u64,
}

fn states() -> ObjectBuilder {
    one_of(WorktreeState::WORDS)
}

fn reason_codes() -> ArrayBuilder {
    ArrayBuilder::new().items(one_of(ReasonCode::WORDS))
}

/// The inventory, main checkouts and restorable worktrees included, oldest first.
#[utoipa::path(
    get,
    path = "/worktrees",
    params(Paging),
    responses((status = OK, body = List<Worktree>), (status = "4XX", body = Problem)),
)]
pub async fn list_worktrees(
    State(engine): State<Engine>,
    Extension(caller): Extension<Caller>,
    Query(paging): Query<Paging>,
) -> Answer<List<Worktree>> {
    Ok(super::list(engine.worktrees(&caller, paging.request()?).await?, |listing| {
        Worktree::new(listing, engine.now())
    }))
}

macro_rules! actions {
    ($($(#[doc = $doc:literal])+ $handler:ident: $path:literal, $action:ident;)+) => {$(
        $(#[doc = $doc])+
        #[utoipa::path(
    post,
    path = $path,
    params(("id" = String, Path)),
    responses((status = OK, body = Worktree), (status = "4XX", body = Problem)),
)]
        pub async fn $handler(State(engine): State<Engine>, Extension(caller): Extension<Caller>, Path(id): Path<WorktreeId>) -> Answer<Worktree> {
            Ok(Json(Worktree::new(engine.act_on_worktree(&caller, &id, Action::$action).await?, engine.now())))
        }
    )+};
}

actions! {
    /// Sets the worktree aside and frees its space, unless the guard keeps it: that is a 409 with `reasons`.
    reclaim: "/worktrees/{id}/reclaim", Reclaim;
    /// Undoes a reclaim.
    restore: "/worktrees/{id}/restore", Restore;
    /// Frees the space of a worktree that was reclaimed automatically, and is still whole.
    free: "/worktrees/{id}/free", FreeNow;
    /// Deletes what known tools made in an idle worktree's `build_folders`.
    free_build_output: "/worktrees/{id}/free-build-output", FreeBuildOutput;
    /// Removes a lock whose process is gone.
    unlock: "/worktrees/{id}/unlock", Unlock;
    /// Drops a missing worktree from git's list and from the inventory.
    forget: "/worktrees/{id}/forget", Forget;
}

impl Worktree {
    fn new(listing: Listing, now: DateTime<Utc>) -> Self {
        let keep_reasons = listing.keep_reasons(now).iter().map(|reason| reason.code).collect();
        let worktree = listing.worktree;
        Self {
            id: worktree.id.to_string(),
            path: worktree.path.to_string(),
            thread_id: worktree.thread_id.as_ref().map(ToString::to_string),
            state: worktree.state,
            bytes: worktree.bytes(),
            build_bytes: worktree.depth.as_ref().map(|depth| depth.build_bytes),
            build_folders: worktree.depth.map(|depth| depth.build.names).unwrap_or_default(),
            set_aside: worktree.aside.map(|aside| SetAside {
                path: aside.place.to_string(),
                whole: aside.is_whole,
                bytes: aside.bytes,
                freed_bytes: aside.freed_bytes,
            }),
            reclaim_error: worktree.trouble.map(|(cause, _)| cause),
            keep_reasons,
            inspected: worktree.depth_is_current,
            dirty_files: worktree.glance.dirty.map(|files| files.count),
            ahead: worktree.ahead,
            host_offline_since: worktree.host_away_since,
            restorable_until: worktree.restorable_until,
            host: worktree.host,
            branch: worktree.branch,
        }
    }
}

//! `/worktrees`.

use axum::Extension;
use axum::extract::State;
use crewdeck_engine::{Caller, Engine};
use crewdeck_model::worktree::{self, WorktreeState};
use serde::Serialize;
use utoipa::ToSchema;
use utoipa::openapi::ObjectBuilder;

use super::extract::{Paging, Query};
use super::{Answer, List, one_of};
use crate::http::Problem;

#[derive(Serialize, ToSchema)]
pub struct Worktree {
    id: String,
    host: String,
    path: String,
    /// Null when HEAD is detached.
    #[schema(required)]
    branch: Option<String>,
    /// The first thread that pointed at it.
    #[schema(required)]
    thread_id: Option<String>,
    #[schema(schema_with = states)]
    state: WorktreeState,
    main_checkout: bool,
    /// Null until measured.
    #[schema(required)]
    bytes: Option<u64>,
    /// How many files are uncommitted; null when unknown.
    #[schema(required)]
    dirty_files: Option<u64>,
    /// How many commits no remote branch has; null when unknown.
    #[schema(required)]
    ahead: Option<u64>,
    /// Why the last scan could not read it.
    #[schema(required)]
    error: Option<String>,
}

fn states() -> ObjectBuilder {
    one_of(WorktreeState::WORDS)
}

/// The inventory, main checkouts included, oldest first.
#[utoipa::path(get, path = "/worktrees", params(Paging), responses((status = OK, body = List<Worktree>), (status = "4XX", body = Problem)))]
pub async fn list_worktrees(
    State(engine): State<Engine>,
    Extension(caller): Extension<Caller>,
    Query(paging): Query<Paging>,
) -> Answer<List<Worktree>> {
    Ok(List::of(engine.worktrees(&caller, paging.request()?).await?, Worktree::from))
}

impl From<worktree::Worktree> for Worktree {
    fn from(worktree: worktree::Worktree) -> Self {
        Self {
            id: worktree.id.to_string(),
            host: worktree.host,
            path: worktree.path.to_string(),
            branch: worktree.branch,
            thread_id: worktree.thread_id.map(|id| id.to_string()),
            state: worktree.state,
            main_checkout: worktree.is_main,
            bytes: worktree.size.map(|size| size.bytes),
            dirty_files: worktree.dirty,
            ahead: worktree.ahead,
            error: worktree.error,
        }
    }
}

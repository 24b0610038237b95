//! `/prs/{id}`: a PR, its diff, and how far the caller has reviewed it.

use axum::extract::State;
use axum::http::StatusCode;
use axum::{Extension, Json};
use chrono::{DateTime, Utc};
use crewdeck_api::{Cause, List, Pr, Problem, Thread};
use crewdeck_code::view::Fold;
use crewdeck_engine::code_review::{Comparison, Scope};
use crewdeck_engine::{Caller, Engine, Error};
use crewdeck_model::diff::{ChangedFile, FileStatus, lossy};
use crewdeck_model::id::PrId;
use crewdeck_model::person::Role;
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use super::Answer;
use super::extract::{Body, Path, Query};
use crate::http::ApiError;

/// Past these, a file is listed without its patch.
const PATCH_BYTES: usize = 1_000_000;
const ALL_PATCHES_BYTES: usize = 32_000_000;
const FILES_AT_ONCE: usize = 4;

#[derive(Serialize, ToSchema)]
pub struct PrDetail {
    #[serde(flatten)]
    pr: Pr,
    /// Null until it has been read.
    #[schema(required)]
    head: Option<String>,
    /// The commit that the caller last reviewed, here or on GitHub.
    #[schema(required)]
    reviewed: Option<String>,
    /// The heads that it was seen at, newest first.
    pushes: Vec<SeenHead>,
    /// The first gets its comments, if it has a worktree.
    threads: Vec<Thread>,
}

#[derive(Serialize, ToSchema)]
struct SeenHead {
    head: String,
    seen_at: DateTime<Utc>,
}

#[derive(Serialize, ToSchema)]
pub struct Diff {
    /// The commit at which the head leaves its base branch or, with `since`, that earlier commit.
    base: String,
    head: String,
    files: Vec<File>,
    /// With `since`, the files in which the earlier commit conflicts with the new base.
    conflicts: Vec<String>,
    /// GitHub's commit of the base could not be had, so the branch was taken as a clone last saw it.
    base_guessed: bool,
}

#[derive(Serialize, ToSchema)]
struct File {
    path: String,
    #[schema(required)]
    old_path: Option<String>,
    /// `added`, `modified`, `removed` or `renamed`.
    #[schema(value_type = String)]
    status: FileStatus,
    additions: u64,
    deletions: u64,
    binary: bool,
    generated: bool,
    /// Its hunks. Null for a binary file, for a patch over 1 MB, and once the answer has 32 MB of patches.
    #[schema(required)]
    patch: Option<String>,
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct DiffQuery {
    /// An earlier commit, or `reviewed` for the caller's last review. Only what the author changed since is given.
    since: Option<String>,
    /// An earlier push to show in place of the present head.
    head: Option<String>,
}

#[derive(Deserialize, ToSchema)]
pub struct Reviewed {
    head: String,
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct AccessChange {
    /// `owner/name`, or `host/owner/name`.
    repo: String,
    /// `member`, `viewer` for viewers too, or null for only the owner of the server's machine.
    #[schema(required, value_type = Option<String>)]
    #[serde(deserialize_with = "Option::deserialize")]
    role: Option<Role>,
}

/// The PR, its head, whose turn it is, and its threads.
#[utoipa::path(
    get, path = "/prs/{id}", params(("id" = String, Path)),
    responses((status = OK, body = PrDetail), (status = "4XX", body = Problem)),
)]
pub async fn get_pr(
    State(engine): State<Engine>,
    Extension(caller): Extension<Caller>,
    Path(id): Path<PrId>,
) -> Answer<PrDetail> {
    let summary = engine.pr_summary(&caller, &id).await?;
    Ok(Json(PrDetail {
        head: summary.pr.last_known().map(|status| status.head.clone()),
        reviewed: summary.reviewed,
        pushes: summary
            .pushes
            .into_iter()
            .map(|seen| SeenHead { head: seen.push.head, seen_at: seen.seen_at })
            .collect(),
        threads: summary.threads.into_iter().map(|thread| Thread::new(thread, engine.now())).collect(),
        pr: summary.pr.into(),
    }))
}

/// Its diff. The first call waits while the code is fetched. 403 for whoever may not see the repository's code.
#[utoipa::path(
    get, path = "/prs/{id}/diff", params(("id" = String, Path), DiffQuery),
    responses((status = OK, body = Diff), (status = "4XX", body = Problem), (status = SERVICE_UNAVAILABLE, body = Problem)),
)]
pub async fn get_diff(
    State(engine): State<Engine>,
    Extension(caller): Extension<Caller>,
    Path(id): Path<PrId>,
    Query(DiffQuery { since, head }): Query<DiffQuery>,
) -> Answer<Diff> {
    let summary = engine.pr_summary(&caller, &id).await?;
    let since = if since.as_deref() == Some("reviewed") { summary.reviewed.clone() } else { since };
    let mut comparison = engine.comparison(&summary, &Scope { head, since }).await?;
    let whole = comparison.whole.clone();
    let (base, diff) = match comparison.since.take().transpose()? {
        Some(since) => (since.commit, since.diff),
        None => (whole.merge_base.clone(), whole.clone()),
    };
    Ok(Json(Diff {
        base,
        head: diff.head.clone(),
        files: with_patches(&comparison, &diff.files).await?,
        conflicts: diff.conflicts.iter().map(|path| lossy(path)).collect(),
        base_guessed: whole.is_base_guessed,
    }))
}

async fn with_patches(comparison: &Comparison, changed: &[ChangedFile]) -> Result<Vec<File>, Error> {
    let mut files = Vec::new();
    let mut bytes = 0;
    for some in changed.chunks(FILES_AT_ONCE) {
        let has_room = bytes < ALL_PATCHES_BYTES;
        let read = some.iter().map(|file| async move {
            let is_read = has_room && !matches!(Fold::of(file), Some(Fold::Binary | Fold::LargeFile(_)));
            let patch = if is_read { Some(comparison.patch(file).await?) } else { None };
            Ok::<_, Error>(File {
                path: lossy(&file.path),
                old_path: file.old_path.as_deref().map(lossy),
                status: file.status(),
                additions: file.additions,
                deletions: file.deletions,
                binary: file.is_binary,
                generated: file.is_generated,
                patch: patch.filter(|patch| patch.len() <= PATCH_BYTES),
            })
        });
        for file in futures_util::future::try_join_all(read).await? {
            bytes += file.patch.as_ref().map_or(0, String::len);
            files.push(file);
        }
    }
    Ok(files)
}

/// Why it is the agent's turn now. 403 for whoever may not see the repository's code, and 409 while the PR cannot be read.
#[utoipa::path(
    get, path = "/prs/{id}/causes", params(("id" = String, Path)),
    responses((status = OK, body = List<Cause>), (status = "4XX", body = Problem)),
)]
pub async fn list_causes(
    State(engine): State<Engine>,
    Extension(caller): Extension<Caller>,
    Path(id): Path<PrId>,
) -> Answer<List<Cause>> {
    Ok(Json(List {
        items: engine.pr_causes(&caller, &id).await?.into_iter().map(Cause::from).collect(),
        next: None,
    }))
}

/// Records that the caller has reviewed this commit. 409 unless the PR was seen at it.
#[utoipa::path(
    put, path = "/prs/{id}/reviewed", params(("id" = String, Path)), request_body = Reviewed,
    responses((status = NO_CONTENT), (status = "4XX", body = Problem)),
)]
pub async fn mark_reviewed(
    State(engine): State<Engine>,
    Extension(caller): Extension<Caller>,
    Path(id): Path<PrId>,
    Body(Reviewed { head }): Body<Reviewed>,
) -> Result<StatusCode, ApiError> {
    engine.mark_reviewed(&caller, &id, &head).await?;
    Ok(StatusCode::NO_CONTENT)
}

/// Chooses who may see a repository's code. Admins only.
#[utoipa::path(
    put, path = "/code-access", request_body = AccessChange,
    responses((status = NO_CONTENT), (status = "4XX", body = Problem)),
)]
pub async fn set_code_access(
    State(engine): State<Engine>,
    Extension(caller): Extension<Caller>,
    Body(AccessChange { repo, role }): Body<AccessChange>,
) -> Result<StatusCode, ApiError> {
    engine.set_code_access(&caller, &repo, role).await?;
    Ok(StatusCode::NO_CONTENT)
}

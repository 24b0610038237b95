//! `/review`.

use axum::Extension;
use axum::extract::State;
use axum::http::StatusCode;
use crewdeck_api::{Problem, ReviewItem, Size, TestChanges};
use crewdeck_engine::review::{Item, ReviewFilter};
use crewdeck_engine::{Caller, Engine};
use crewdeck_model::id::{PrId, ThreadId};
use crewdeck_model::pr::Turn;
use serde::Deserialize;
use utoipa::IntoParams;

use super::extract::{Paging, Path, Query, switch};
use super::{Answer, List};
use crate::http::ApiError;

#[derive(Default, Deserialize, IntoParams)]
#[serde(default)]
#[into_params(parameter_in = Query)]
pub struct Filter {
    /// Those that the caller has claimed or reviewed, or owns a thread of.
    #[serde(deserialize_with = "switch")]
    mine: bool,
    /// `owner/name`.
    repo: Option<String>,
    lead_id: Option<String>,
    /// `reviewer`, `merger`, `agent` or `waiting`.
    #[param(value_type = Option<String>)]
    turn: Option<Turn>,
    /// Words in the title or the branch.
    q: String,
    /// Lists those that the caller has snoozed instead.
    #[serde(deserialize_with = "switch")]
    snoozed: bool,
}

/// The unfinished PRs: the reviewer's, the merger's, the agent's, then the waiting, each with the longest wait first.
#[utoipa::path(
    get,
    path = "/review",
    params(Filter, Paging),
    responses((status = OK, body = List<ReviewItem>), (status = "4XX", body = Problem)),
)]
pub async fn list_review(
    State(engine): State<Engine>,
    Extension(caller): Extension<Caller>,
    Query(Filter { mine, repo, lead_id, turn, q, snoozed }): Query<Filter>,
    Query(paging): Query<Paging>,
) -> Answer<List<ReviewItem>> {
    let filter = ReviewFilter { search: q, mine, repo, lead: lead_id.map(ThreadId::from), turn, snoozed };
    Ok(super::list(engine.review_items(&caller, &filter, paging.request()?).await?, to_json))
}

/// Claims it for an hour, or renews the caller's claim. 409 while another person holds it.
#[utoipa::path(
    put,
    path = "/review/{id}/claim",
    params(("id" = String, Path)),
    responses((status = NO_CONTENT), (status = "4XX", body = Problem)),
)]
pub async fn claim(
    State(engine): State<Engine>,
    Extension(caller): Extension<Caller>,
    Path(id): Path<PrId>,
) -> Result<StatusCode, ApiError> {
    engine.claim(&caller, &id).await?;
    Ok(StatusCode::NO_CONTENT)
}

/// Ends the claim.
#[utoipa::path(
    delete,
    path = "/review/{id}/claim",
    params(("id" = String, Path)),
    responses((status = NO_CONTENT), (status = "4XX", body = Problem)),
)]
pub async fn release_claim(
    State(engine): State<Engine>,
    Extension(caller): Extension<Caller>,
    Path(id): Path<PrId>,
) -> Result<StatusCode, ApiError> {
    engine.release_claim(&caller, &id).await?;
    Ok(StatusCode::NO_CONTENT)
}

/// Hides it from the caller until it changes.
#[utoipa::path(
    put,
    path = "/review/{id}/snooze",
    params(("id" = String, Path)),
    responses((status = NO_CONTENT), (status = "4XX", body = Problem)),
)]
pub async fn snooze(
    State(engine): State<Engine>,
    Extension(caller): Extension<Caller>,
    Path(id): Path<PrId>,
) -> Result<StatusCode, ApiError> {
    engine.snooze(&caller, &id, true).await?;
    Ok(StatusCode::NO_CONTENT)
}

/// Shows it again.
#[utoipa::path(
    delete,
    path = "/review/{id}/snooze",
    params(("id" = String, Path)),
    responses((status = NO_CONTENT), (status = "4XX", body = Problem)),
)]
pub async fn wake(
    State(engine): State<Engine>,
    Extension(caller): Extension<Caller>,
    Path(id): Path<PrId>,
) -> Result<StatusCode, ApiError> {
    engine.snooze(&caller, &id, false).await?;
    Ok(StatusCode::NO_CONTENT)
}

pub fn to_json(item: Item) -> ReviewItem {
    ReviewItem {
        id: item.pr.id.to_string(),
        pr_url: item.pr.reference.url(),
        title: item.title().to_owned(),
        thread_id: item.workers[0].id.to_string(),
        turn: item.verdict.turn(),
        why: item.verdict.why,
        waiting_since: item.verdict.since,
        stuck: item.is_stuck,
        unchecked: item.verdict.unchecked,
        claimed_until: item.claim.as_ref().map(|claim| claim.expires_at),
        claimed_by: item.claim.map(|claim| claim.person),
        test_changes: item.test_changes.map(|counts| TestChanges {
            skipped: counts.skipped,
            removed: counts.removed,
            weakened: counts.weakened,
        }),
        size: item.size.map(|size| Size {
            additions: size.additions,
            deletions: size.deletions,
            files: size.files,
        }),
    }
}

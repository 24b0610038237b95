//! `/prs/{id}/comments`.

use axum::extract::State;
use axum::http::StatusCode;
use axum::{Extension, Json};
use crewdeck_api::{Comment, Problem};
use crewdeck_engine::code_review::{Draft, NewComment};
use crewdeck_engine::{Caller, Engine, Error};
use crewdeck_model::comment::{Anchor, CommentState, Lines};
use crewdeck_model::diff::Side;
use crewdeck_model::id::{CommentId, PrId};
use serde::Deserialize;
use utoipa::ToSchema;

use super::extract::{Body, Paging, Path, Query};
use super::{Answer, List};
use crate::http::ApiError;

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct NewDraft {
    /// The commit that it is written on.
    head: String,
    /// Left out, the comment is about the whole PR.
    path: Option<String>,
    /// Left out, the comment is about the whole file.
    line: Option<u32>,
    /// The first line of a range that ends at `line`.
    start_line: Option<u32>,
    /// `new`, which is the default, or `old` for a line of the base.
    #[schema(value_type = Option<String>)]
    side: Option<Side>,
    /// Markdown. A `suggestion` block proposes other text for its lines.
    body: String,
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct CommentChange {
    /// `resolved`, or `draft` to reopen it.
    #[schema(value_type = Option<String>)]
    state: Option<CommentState>,
    /// A draft's new text, or the reply that a comment is reopened with.
    body: Option<String>,
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Release {
    #[schema(value_type = Vec<String>)]
    ids: Vec<CommentId>,
}

/// The team's comments and the caller's own drafts, oldest first.
#[utoipa::path(
    get, path = "/prs/{id}/comments", params(("id" = String, Path), Paging),
    responses((status = OK, body = List<Comment>), (status = "4XX", body = Problem)),
)]
pub async fn list_comments(
    State(engine): State<Engine>,
    Extension(caller): Extension<Caller>,
    Path(id): Path<PrId>,
    Query(paging): Query<Paging>,
) -> Answer<List<Comment>> {
    Ok(super::list(paging.request()?.of_list(engine.comments(&caller, &id).await?), Comment::from))
}

/// Makes a draft, which only the caller sees.
#[utoipa::path(
    post, path = "/prs/{id}/comments", params(("id" = String, Path)), request_body = NewDraft,
    responses((status = CREATED, body = Comment), (status = "4XX", body = Problem)),
)]
pub async fn add_comment(
    State(engine): State<Engine>,
    Extension(caller): Extension<Caller>,
    Path(id): Path<PrId>,
    Body(NewDraft { head, path, line, start_line, side, body }): Body<NewDraft>,
) -> Result<(StatusCode, Json<Comment>), ApiError> {
    if line.is_some() && path.is_none() || start_line.is_some() && line.is_none() {
        return Err(Error::Invalid(
            "`line` needs a `path`, and `start_line` needs a `line`. Nothing was stored.".into(),
        )
        .into());
    }
    let lines =
        line.map(|last| Lines { side: side.unwrap_or(Side::New), first: start_line.unwrap_or(last), last });
    let new = NewComment { head, anchor: path.map(|path| Anchor { path, lines }) };
    Ok((StatusCode::CREATED, Json(engine.add_comment(&caller, &id, new, &body).await?.into())))
}

/// Changes a draft's text, or resolves or reopens a comment.
#[utoipa::path(
    patch, path = "/prs/{id}/comments/{comment}", params(("id" = String, Path), ("comment" = String, Path)),
    request_body = CommentChange,
    responses((status = OK, body = Comment), (status = "4XX", body = Problem)),
)]
pub async fn change_comment(
    State(engine): State<Engine>,
    Extension(caller): Extension<Caller>,
    Path((pr, id)): Path<(PrId, CommentId)>,
    Body(CommentChange { state, body }): Body<CommentChange>,
) -> Answer<Comment> {
    match (state, body) {
        (None, Some(body)) if !body.trim().is_empty() => {
            engine.save_draft(&caller, &pr, Draft::Id(id.clone()), &body, false).await?
        }
        (Some(CommentState::Resolved), None) => engine.resolve_comment(&caller, &pr, &id).await?,
        (Some(CommentState::Draft), reply) => {
            engine.reopen_comment(&caller, &pr, &id, &reply.unwrap_or_default()).await?
        }
        _ => {
            let choices = "Give a draft's new `body`, or the `state` resolved, or the `state` draft with any reply as `body`.";
            return Err(Error::Invalid(choices.into()).into());
        }
    }
    Ok(Json(engine.comment(&caller, &pr, &id).await?.into()))
}

/// Discards a draft of the caller's.
#[utoipa::path(
    delete, path = "/prs/{id}/comments/{comment}", params(("id" = String, Path), ("comment" = String, Path)),
    responses((status = NO_CONTENT), (status = "4XX", body = Problem)),
)]
pub async fn discard_comment(
    State(engine): State<Engine>,
    Extension(caller): Extension<Caller>,
    Path((pr, id)): Path<(PrId, CommentId)>,
) -> Result<StatusCode, ApiError> {
    engine.discard_draft(&caller, &pr, Draft::Id(id)).await?;
    Ok(StatusCode::NO_CONTENT)
}

/// Sends the caller's drafts to the worker as one message, and lists them. A teammate's are then `waiting`,
/// unless the thread's owner has allowed that person. With no drafts, the list is empty.
#[utoipa::path(
    post, path = "/prs/{id}/comments/send", params(("id" = String, Path)),
    responses((status = OK, body = List<Comment>), (status = "4XX", body = Problem)),
)]
pub async fn send_comments(
    State(engine): State<Engine>,
    Extension(caller): Extension<Caller>,
    Path(id): Path<PrId>,
) -> Answer<List<Comment>> {
    let sent = engine.send_comments(&caller, &id, None).await?;
    Ok(Json(List { items: sent.into_iter().map(Comment::from).collect(), next: None }))
}

/// Lets these waiting comments through to the agent. Only the thread's owner can.
#[utoipa::path(
    post, path = "/prs/{id}/comments/release", params(("id" = String, Path)), request_body = Release,
    responses((status = NO_CONTENT), (status = "4XX", body = Problem)),
)]
pub async fn release_comments(
    State(engine): State<Engine>,
    Extension(caller): Extension<Caller>,
    Path(id): Path<PrId>,
    Body(Release { ids }): Body<Release>,
) -> Result<StatusCode, ApiError> {
    engine.release_comments(&caller, &id, &ids).await?;
    Ok(StatusCode::NO_CONTENT)
}

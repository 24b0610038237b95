//! `/me/github`, and the writes to GitHub. They take a browser's session, and no API token.

use axum::extract::State;
use axum::response::{IntoResponse, Response};
use axum::{Extension, Json};
use crewdeck_api::Problem;
use crewdeck_engine::github_writes::{Order, TokenSource};
use crewdeck_engine::{Caller, Engine};
use crewdeck_model::id::PrId;
use crewdeck_model::write::{MergeMethod, ReviewVerdict, Write};
use secrecy::{ExposeSecret, SecretString};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::extract::{Body, Path};
use super::{Answer, List};
use crate::http::{ApiError, Cookies, GITHUB_KEY};

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct NewConnection {
    #[schema(value_type = String)]
    token: SecretString,
    /// Left out, it is github.com, or the one host that the server was started with.
    host: Option<String>,
}

#[derive(Serialize, ToSchema)]
pub struct Connection {
    host: String,
    /// Null while this browser is not connected to it.
    #[schema(required)]
    login: Option<String>,
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct NewReview {
    /// The commit that the caller has read.
    head: String,
    /// `approve`, `request_changes` or `comment`.
    #[schema(value_type = String)]
    verdict: ReviewVerdict,
    body: Option<String>,
    /// Also sends the drafts to the PR's agent, which gets each only once.
    #[serde(default)]
    to_agent: bool,
}

#[derive(Serialize, ToSchema)]
pub struct SentReview {
    login: String,
    /// Sentences about what did not go as asked, such as a comment that is still a draft.
    warnings: Vec<String>,
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct NewMerge {
    /// The commit that the caller has read.
    head: String,
    /// `merge`, `squash` or `rebase`. A merge queue uses its own.
    #[schema(value_type = String)]
    method: MergeMethod,
    /// Turns auto-merge on instead.
    #[serde(default)]
    when_ready: bool,
}

#[derive(Serialize, ToSchema)]
pub struct SentMerge {
    login: String,
    /// `merged`, `queued` or `auto_merge`.
    state: &'static str,
}

/// Each GitHub that Crewdeck has PRs on, and as whom this browser is connected to it.
#[utoipa::path(get, path = "/me/github", responses((status = OK, body = List<Connection>), (status = "4XX", body = Problem)))]
pub async fn get_connections(
    State(engine): State<Engine>,
    Extension(caller): Extension<Caller>,
) -> Answer<List<Connection>> {
    let hosts = engine.github_connections(&caller).await?.hosts;
    Ok(Json(List {
        items: hosts.into_iter().map(|(host, login)| Connection { host, login }).collect(),
        next: None,
    }))
}

/// Connects this browser to GitHub. The answer sets a cookie with the key to the token, which each write needs.
#[utoipa::path(
    put, path = "/me/github", request_body = NewConnection,
    responses((status = OK, body = Connection), (status = "4XX", body = Problem)),
)]
pub async fn connect(
    State(engine): State<Engine>,
    Extension(caller): Extension<Caller>,
    Extension(cookies): Extension<Cookies>,
    Body(NewConnection { token, host }): Body<NewConnection>,
) -> Result<Response, ApiError> {
    let connected = engine.connect_github(&caller, host.as_deref(), TokenSource::Pasted(token)).await?;
    let mut response =
        Json(Connection { host: connected.host, login: Some(connected.login) }).into_response();
    cookies.write(&mut response, GITHUB_KEY, Some(connected.browser_key.expose_secret()));
    Ok(response)
}

/// Deletes this browser's GitHub tokens.
#[utoipa::path(delete, path = "/me/github", responses((status = OK, body = List<Connection>), (status = "4XX", body = Problem)))]
pub async fn disconnect(
    State(engine): State<Engine>,
    Extension(caller): Extension<Caller>,
    Extension(cookies): Extension<Cookies>,
) -> Result<Response, ApiError> {
    engine.disconnect_browser(&caller, None).await?;
    let mut response = get_connections(State(engine), Extension(caller)).await.into_response();
    cookies.write(&mut response, GITHUB_KEY, None);
    Ok(response)
}

/// Sends a review to GitHub as the caller, with their drafts. It is 409 when `head` is no longer the PR's.
#[utoipa::path(
    post, path = "/prs/{id}/reviews", params(("id" = String, Path)), request_body = NewReview,
    responses((status = OK, body = SentReview), (status = "4XX", body = Problem)),
)]
pub async fn add_review(
    State(engine): State<Engine>,
    Extension(caller): Extension<Caller>,
    Path(id): Path<PrId>,
    Body(NewReview { head, verdict, body, to_agent }): Body<NewReview>,
) -> Answer<SentReview> {
    let order = Order::Review { head, verdict, body: body.unwrap_or_default(), to_agent };
    let written = engine.write_to_github(&caller, &id, order).await?;
    engine.await_poll(&id).await;
    Ok(Json(SentReview { login: written.login, warnings: written.warnings }))
}

/// Merges the PR as the caller, or puts it into its base's merge queue. It is 409 when `head` is no longer the PR's.
#[utoipa::path(
    post, path = "/prs/{id}/merge", params(("id" = String, Path)), request_body = NewMerge,
    responses((status = OK, body = SentMerge), (status = "4XX", body = Problem)),
)]
pub async fn merge(
    State(engine): State<Engine>,
    Extension(caller): Extension<Caller>,
    Path(id): Path<PrId>,
    Body(NewMerge { head, method, when_ready }): Body<NewMerge>,
) -> Answer<SentMerge> {
    let written =
        engine.write_to_github(&caller, &id, Order::Merge { head, base: None, method, when_ready }).await?;
    engine.await_poll(&id).await;
    let state = match written.write {
        Write::Enqueue { .. } => "queued",
        Write::AutoMerge { .. } => "auto_merge",
        _ => "merged",
    };
    Ok(Json(SentMerge { login: written.login, state }))
}

//! `/hosts`.

use axum::extract::State;
use axum::http::{HeaderMap, StatusCode};
use axum::{Extension, Json};
use chrono::{DateTime, Utc};
use crewdeck_api::Problem;
use crewdeck_engine::hosts::HostListing;
use crewdeck_engine::{Caller, Engine};
use crewdeck_model::id::HostId;
use crewdeck_web::{Site, join_command};
use secrecy::ExposeSecret;
use serde::Serialize;
use utoipa::ToSchema;

use super::extract::{Paging, Path, Query};
use super::{Answer, List};
use crate::http::ApiError;

#[derive(Serialize, ToSchema)]
pub struct Host {
    id: String,
    name: String,
    owner: String,
    /// It is the server's own machine.
    local: bool,
    online: bool,
    revoked: bool,
    #[schema(required)]
    offline_since: Option<DateTime<Utc>>,
    #[schema(required)]
    version: Option<String>,
    shares_conversations: bool,
    shares_evidence: bool,
    allows_reclaim: bool,
    allows_runs: bool,
}

impl From<HostListing> for Host {
    fn from(host: HostListing) -> Self {
        Self {
            id: host.id.to_string(),
            name: host.name,
            owner: host.owner,
            local: host.is_local,
            online: host.online,
            revoked: host.revoked,
            offline_since: host.away_since,
            version: host.version,
            shares_conversations: host.shares_words,
            shares_evidence: host.shares_evidence,
            allows_reclaim: host.allows_reclaims,
            allows_runs: host.allows_runs,
        }
    }
}

#[utoipa::path(
    get,
    path = "/hosts",
    params(Paging),
    responses((status = OK, body = List<Host>), (status = "4XX", body = Problem)),
)]
pub async fn list_hosts(
    State(engine): State<Engine>,
    Extension(caller): Extension<Caller>,
    Query(paging): Query<Paging>,
) -> Answer<List<Host>> {
    Ok(super::list(paging.request()?.of_list(engine.hosts(&caller).await?), Host::from))
}

#[derive(Serialize, ToSchema)]
pub struct HostInvitation {
    /// It works once, within a day.
    code: String,
    /// To be run in a repository on the machine.
    command: String,
}

/// A code with which one machine joins as the caller's.
#[utoipa::path(
    post,
    path = "/hosts",
    responses((status = CREATED, body = HostInvitation), (status = "4XX", body = Problem)),
)]
pub async fn invite_host(
    Extension(site): Extension<Site>,
    Extension(caller): Extension<Caller>,
    headers: HeaderMap,
) -> Result<(StatusCode, Json<HostInvitation>), ApiError> {
    let code = site.engine.invite_host(&caller, None).await?;
    Ok((
        StatusCode::CREATED,
        Json(HostInvitation {
            command: join_command(&site.origin(&headers), &code),
            code: code.expose_secret().to_owned(),
        }),
    ))
}

/// Cuts the host off. Its threads stay, and their PRs are still polled.
#[utoipa::path(
    delete,
    path = "/hosts/{id}",
    params(("id" = String, Path)),
    responses((status = NO_CONTENT), (status = "4XX", body = Problem)),
)]
pub async fn revoke_host(
    State(engine): State<Engine>,
    Extension(caller): Extension<Caller>,
    Path(id): Path<HostId>,
) -> Result<StatusCode, ApiError> {
    engine.revoke_host(&caller, &id).await?;
    Ok(StatusCode::NO_CONTENT)
}

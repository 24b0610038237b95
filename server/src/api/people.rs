//! `/people`, `/invitations` and `/audit`.

use axum::extract::State;
use axum::http::{HeaderMap, StatusCode};
use axum::{Extension, Json};
use chrono::{DateTime, Utc};
use crewdeck_api::Problem;
use crewdeck_engine::people::Teammate;
use crewdeck_engine::{Caller, Engine, audit};
use crewdeck_model::id::PersonId;
use crewdeck_model::person::Role;
use crewdeck_web::Site;
use secrecy::ExposeSecret;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;
use utoipa::openapi::ObjectBuilder;

use super::extract::{Body, Paging, Path, Query};
use super::{Answer, List, one_of};
use crate::http::ApiError;

#[derive(Serialize, ToSchema)]
pub struct Person {
    id: String,
    name: String,
    #[schema(schema_with = roles)]
    role: Role,
    removed: bool,
}

fn roles() -> ObjectBuilder {
    one_of(Role::WORDS)
}

/// Everyone, on one page.
#[utoipa::path(
    get,
    path = "/people",
    responses((status = OK, body = List<Person>), (status = "4XX", body = Problem)),
)]
pub async fn list_people(
    State(engine): State<Engine>,
    Extension(caller): Extension<Caller>,
) -> Answer<List<Person>> {
    let person = |Teammate { id, name, role, removed_at, .. }| Person {
        id: id.to_string(),
        name,
        role,
        removed: removed_at.is_some(),
    };
    Ok(Json(List { items: engine.team(&caller).await?.into_iter().map(person).collect(), next: None }))
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct PersonChange {
    #[schema(schema_with = roles)]
    role: Role,
}

/// Changes a role. The last admin stays one. A change to viewer revokes the person's machines, turns their
/// waking off and stops their runs, and the audit trail names what it ended.
#[utoipa::path(
    patch,
    path = "/people/{id}",
    params(("id" = String, Path)),
    request_body = PersonChange,
    responses((status = NO_CONTENT), (status = "4XX", body = Problem)),
)]
pub async fn change_person(
    State(engine): State<Engine>,
    Extension(caller): Extension<Caller>,
    Path(id): Path<PersonId>,
    Body(change): Body<PersonChange>,
) -> Result<StatusCode, ApiError> {
    engine.set_role(&caller, &id, change.role).await?;
    Ok(StatusCode::NO_CONTENT)
}

/// Ends a person's sessions, tokens and live streams. Their threads stay, and become private.
#[utoipa::path(
    delete,
    path = "/people/{id}",
    params(("id" = String, Path)),
    responses((status = NO_CONTENT), (status = "4XX", body = Problem)),
)]
pub async fn remove_person(
    State(engine): State<Engine>,
    Extension(caller): Extension<Caller>,
    Path(id): Path<PersonId>,
) -> Result<StatusCode, ApiError> {
    engine.remove_person(&caller, &id).await?;
    Ok(StatusCode::NO_CONTENT)
}

#[derive(Serialize, ToSchema)]
pub struct RecoveryLink {
    /// It works once, within a day.
    url: String,
}

/// Makes a link that signs a person in again. They are told when it is used.
#[utoipa::path(
    post,
    path = "/people/{id}/recovery-link",
    params(("id" = String, Path)),
    responses((status = CREATED, body = RecoveryLink), (status = "4XX", body = Problem)),
)]
pub async fn create_recovery_link(
    Extension(site): Extension<Site>,
    Extension(caller): Extension<Caller>,
    headers: HeaderMap,
    Path(id): Path<PersonId>,
) -> Result<(StatusCode, Json<RecoveryLink>), ApiError> {
    let (_, code) = site.engine.create_recovery_link(&caller, &id).await?;
    Ok((
        StatusCode::CREATED,
        Json(RecoveryLink {
            url: format!("{}/recover?code={}", site.origin(&headers), code.expose_secret()),
        }),
    ))
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct NewInvitation {
    name: String,
    #[schema(schema_with = roles)]
    role: Role,
}

#[derive(Serialize, ToSchema)]
pub struct Invitation {
    /// It works once, within a week.
    url: String,
}

/// Makes a link that adds a person.
#[utoipa::path(
    post,
    path = "/invitations",
    request_body = NewInvitation,
    responses((status = CREATED, body = Invitation), (status = "4XX", body = Problem)),
)]
pub async fn invite(
    Extension(site): Extension<Site>,
    Extension(caller): Extension<Caller>,
    headers: HeaderMap,
    Body(new): Body<NewInvitation>,
) -> Result<(StatusCode, Json<Invitation>), ApiError> {
    let code = site.engine.invite(&caller, &new.name, new.role).await?;
    Ok((
        StatusCode::CREATED,
        Json(Invitation { url: format!("{}/join?code={}", site.origin(&headers), code.expose_secret()) }),
    ))
}

#[derive(Serialize, ToSchema)]
pub struct AuditEntry {
    /// Null for the automatic pass and the operator's command line.
    #[schema(required)]
    person: Option<String>,
    #[schema(schema_with = topics)]
    topic: String,
    text: String,
    created_at: DateTime<Utc>,
}

fn topics() -> ObjectBuilder {
    one_of(&audit::TOPICS)
}

impl From<audit::AuditEntry> for AuditEntry {
    fn from(entry: audit::AuditEntry) -> Self {
        Self { person: entry.person, topic: entry.topic, text: entry.words, created_at: entry.created_at }
    }
}

/// Who did what, newest first.
#[utoipa::path(
    get,
    path = "/audit",
    params(Paging),
    responses((status = OK, body = List<AuditEntry>), (status = "4XX", body = Problem)),
)]
pub async fn list_audit(
    State(engine): State<Engine>,
    Extension(caller): Extension<Caller>,
    Query(paging): Query<Paging>,
) -> Answer<List<AuditEntry>> {
    Ok(super::list(engine.audit(&caller, None, paging.request()?).await?, AuditEntry::from))
}

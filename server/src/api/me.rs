//! `/consent` and `/me`: what is the caller's own.

use axum::extract::State;
use axum::http::header;
use axum::response::IntoResponse;
use axum::{Extension, Json};
use crewdeck_api::{Problem, Thread};
use crewdeck_engine::people::{Credential, Turn, UsageEvent};
use crewdeck_engine::{Caller, Engine};
use crewdeck_model::consent::{self, Signals};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use utoipa::ToSchema;

use super::Answer;
use super::extract::Body;
use super::people::AuditEntry;
use crate::http::ApiError;

#[derive(Serialize, ToSchema)]
pub struct Consent {
    measure: bool,
    ask: bool,
    /// `granted` or `denied`; null when there is none, or a grant has lapsed.
    #[schema(required, value_type = Option<String>)]
    answer: Option<consent::Answer>,
}

impl From<consent::Decision> for Consent {
    fn from(verdict: consent::Decision) -> Self {
        Self { measure: verdict.measure, ask: verdict.ask, answer: verdict.answer }
    }
}

/// Whether the caller's use is measured, given this request's headers.
#[utoipa::path(
    get,
    path = "/consent",
    responses((status = OK, body = Consent), (status = "4XX", body = Problem)),
)]
pub async fn get_consent(
    State(engine): State<Engine>,
    Extension(caller): Extension<Caller>,
    Extension(signals): Extension<Signals>,
) -> Json<Consent> {
    Json(engine.consent_decision(&caller, signals).into())
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct NewAnswer {
    /// `granted`, `denied`, or null to forget the answer.
    #[serde(deserialize_with = "Option::deserialize")]
    #[schema(required, value_type = Option<String>)]
    answer: Option<consent::Answer>,
}

/// Stores the caller's answer. A refusal also deletes what was measured.
#[utoipa::path(
    put,
    path = "/consent",
    request_body = NewAnswer,
    responses((status = OK, body = Consent), (status = "4XX", body = Problem)),
)]
pub async fn put_consent(
    State(engine): State<Engine>,
    Extension(caller): Extension<Caller>,
    Extension(signals): Extension<Signals>,
    Body(new): Body<NewAnswer>,
) -> Answer<Consent> {
    Ok(Json(engine.consent_decision(&engine.answer_consent(&caller, new.answer).await?, signals).into()))
}

#[derive(Serialize, ToSchema)]
pub struct Me {
    id: String,
    name: String,
    role: &'static str,
    #[schema(required)]
    github_login: Option<String>,
    /// The team may read the caller's conversations, unless a thread says otherwise.
    shared: bool,
    /// The same for their evidence alone.
    evidence_shared: bool,
}

impl From<&Caller> for Me {
    fn from(caller: &Caller) -> Self {
        Self {
            id: caller.id.to_string(),
            name: caller.name.clone(),
            role: caller.role.as_str(),
            github_login: caller.github_login.clone(),
            shared: caller.shares_words,
            evidence_shared: caller.shares_evidence,
        }
    }
}

/// Who the caller is.
#[utoipa::path(get, path = "/me", responses((status = OK, body = Me), (status = "4XX", body = Problem)))]
pub async fn get_me(Extension(caller): Extension<Caller>) -> Json<Me> {
    Json(Me::from(&caller))
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct MyChange {
    #[schema(nullable = false)]
    shared: Option<bool>,
    #[schema(nullable = false)]
    evidence_shared: Option<bool>,
}

/// Shares the caller's conversations or their evidence with the team, or stops that.
#[utoipa::path(
    patch,
    path = "/me",
    request_body = MyChange,
    responses((status = OK, body = Me), (status = "4XX", body = Problem)),
)]
pub async fn change_me(
    State(engine): State<Engine>,
    Extension(caller): Extension<Caller>,
    Body(MyChange { shared, evidence_shared }): Body<MyChange>,
) -> Answer<Me> {
    let mut me = Me::from(&caller);
    if shared.or(evidence_shared).is_none() {
        return Err(
            crewdeck_engine::Error::Invalid("Give `shared`, `evidence_shared`, or both.".into()).into()
        );
    }
    if let Some(shared) = shared {
        engine.share_words(&caller, shared).await?;
        me.shared = shared;
    }
    if let Some(shared) = evidence_shared {
        engine.share_all_evidence(&caller, shared).await?;
        me.evidence_shared = shared;
    }
    Ok(Json(me))
}

/// What is stored about the caller, as a file. It has each thread's turns; tool calls are at the messages route.
#[utoipa::path(
    get,
    path = "/me/export",
    responses((status = OK, body = Object), (status = "4XX", body = Problem)),
)]
pub async fn export(
    State(engine): State<Engine>,
    Extension(caller): Extension<Caller>,
) -> Result<impl IntoResponse, ApiError> {
    let export = engine.export(&caller).await?;
    let pass = |pass: Credential| json!({ "name": pass.name, "created_at": pass.created_at, "used_at": pass.used_at });
    let event = |UsageEvent { browser, kind, name, milliseconds, created_at }| json!({ "browser": browser, "kind": kind, "name": name, "milliseconds": milliseconds, "created_at": created_at });
    let turn = |Turn { kind, content, created_at }| json!({ "role": kind, "content": content, "created_at": created_at });
    let thread = |(thread, turns): (_, Vec<Turn>)| json!({ "thread": Thread::new(thread, engine.now()), "turns": turns.into_iter().map(turn).collect::<Vec<_>>() });
    let all: Value = json!({
        "person": Me::from(&caller),
        "budget": engine.budget(&caller).await?.budget,
        "consent": caller.consent.map(|stored| json!({ "answer": stored.answer, "at": stored.at, "revision": stored.revision })),
        "events": export.events.into_iter().map(event).collect::<Vec<_>>(),
        "tokens": export.tokens.into_iter().map(pass).collect::<Vec<_>>(),
        "sessions": export.sessions.into_iter().map(pass).collect::<Vec<_>>(),
        "audit": export.audit.into_iter().map(AuditEntry::from).collect::<Vec<_>>(),
        "comments": export.comments.into_iter().map(|comment| json!({ "head": comment.head, "about": comment.anchor.map(|anchor| anchor.in_words()), "body": comment.body, "state": comment.state, "created_at": comment.created_at })).collect::<Vec<_>>(),
        "threads": export.threads.into_iter().map(thread).collect::<Vec<_>>(),
    });
    Ok(([(header::CONTENT_DISPOSITION, "attachment; filename=\"crewdeck-export.json\"")], Json(all)))
}

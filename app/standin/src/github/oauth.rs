//! GitHub's OAuth flow, and the few REST routes that say who someone is. It approves at once, but
//! checks the client's secret, the redirect and the PKCE verifier, and takes each code once.

use std::collections::HashMap;

use axum::extract::{Path, Query, State};
use axum::http::{HeaderMap, StatusCode};
use axum::response::Redirect;
use axum::routing::{get, post};
use axum::{Form, Json, Router};
use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD;
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use super::{SharedWorld, people, token_of};
use crate::lock;

pub const CLIENT_ID: &str = "dummy-client";
pub const CLIENT_SECRET: &str = "dummy-client-secret";

#[derive(Debug, Clone, Default)]
pub struct Visitor {
    pub id: u64,
    pub login: String,
    /// `active` or `pending`, by `org` or `org/team`.
    pub memberships: HashMap<String, String>,
}

type Fields = HashMap<String, String>;
type Answer = Result<Json<Value>, StatusCode>;

pub fn routes() -> Router<SharedWorld> {
    Router::new()
        .route("/login/oauth/authorize", get(authorize))
        .route("/login/oauth/access_token", post(exchange))
        .route("/api/v3/user", get(user))
        .route("/api/v3/user/memberships/orgs/{org}", get(membership))
        .route("/api/v3/orgs/{org}/teams/{team}/memberships/{login}", get(membership))
}

async fn authorize(
    State(world): State<SharedWorld>,
    Query(query): Query<Fields>,
) -> Result<Redirect, StatusCode> {
    let field = |name: &str| query.get(name).map(String::as_str).ok_or(StatusCode::BAD_REQUEST);
    if (field("client_id")?, field("code_challenge_method")?) != (CLIENT_ID, "S256") {
        return Err(StatusCode::BAD_REQUEST);
    }
    let code = format!("code-{}", field("code_challenge")?);
    lock(&world).grants.insert(code.clone(), query.clone());
    Ok(Redirect::to(&format!("{}?code={code}&state={}", field("redirect_uri")?, field("state")?)))
}

/// Like GitHub, it answers 200 also when it refuses.
async fn exchange(State(world): State<SharedWorld>, Form(form): Form<Fields>) -> Json<Value> {
    let field = |name: &str| form.get(name).map_or("", String::as_str);
    let challenge = BASE64_URL_SAFE_NO_PAD.encode(Sha256::digest(field("code_verifier")));
    let mut world = lock(&world);
    Json(match world.grants.remove(field("code")) {
        _ if (field("client_id"), field("client_secret")) != (CLIENT_ID, CLIENT_SECRET) => {
            json!({ "error": "incorrect_client_credentials" })
        }
        Some(asked)
            if asked["code_challenge"] == challenge && asked["redirect_uri"] == field("redirect_uri") =>
        {
            json!({ "access_token": token_of(&world.visitor.login), "token_type": "bearer", "scope": asked.get("scope") })
        }
        _ => json!({ "error": "bad_verification_code" }),
    })
}

fn visitor(world: &SharedWorld, headers: &HeaderMap) -> Result<Visitor, StatusCode> {
    let world = lock(world);
    let is_theirs = people::login(&world, headers).is_some_and(|login| login == world.visitor.login);
    is_theirs.then(|| world.visitor.clone()).ok_or(StatusCode::UNAUTHORIZED)
}

async fn user(State(world): State<SharedWorld>, headers: HeaderMap) -> Answer {
    visitor(&world, &headers).map(|visitor| Json(json!({ "id": visitor.id, "login": visitor.login })))
}

async fn membership(
    State(world): State<SharedWorld>,
    Path(names): Path<Vec<String>>,
    headers: HeaderMap,
) -> Answer {
    let state = visitor(&world, &headers)?.memberships.remove(&names[..names.len().min(2)].join("/"));
    state.map(|state| Json(json!({ "state": state }))).ok_or(StatusCode::NOT_FOUND)
}

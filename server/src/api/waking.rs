//! `/me/waking`.

use axum::extract::State;
use axum::{Extension, Json};
use crewdeck_api::Problem;
use crewdeck_engine::{Caller, Engine, agents};
use crewdeck_model::watch::waking::Switch;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;
use utoipa::openapi::ObjectBuilder;

use super::extract::Body;
use super::{Answer, one_of};

#[derive(Serialize, ToSchema)]
pub struct Waking {
    #[schema(schema_with = states)]
    state: Switch,
    /// Between two wakes of one lead.
    cooldown_seconds: u32,
    per_pr: u32,
    per_day: u32,
    /// Wakes in the last 24 hours.
    used: u32,
}

fn states() -> ObjectBuilder {
    one_of(Switch::WORDS)
}

/// The terms on which bad news may start a turn of the caller's agents.
#[utoipa::path(
    get,
    path = "/me/waking",
    responses((status = OK, body = Waking), (status = "4XX", body = Problem)),
)]
pub async fn get_waking(
    State(engine): State<Engine>,
    Extension(caller): Extension<Caller>,
) -> Answer<Waking> {
    let agents::WakingStatus { terms, used, .. } = engine.waking(&caller).await?;
    Ok(Json(Waking {
        state: terms.state,
        cooldown_seconds: terms.cooldown_seconds,
        per_pr: terms.per_pr,
        per_day: terms.per_day,
        used,
    }))
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct WakingChange {
    /// `off`, `on` or `paused`.
    #[schema(value_type = Option<String>)]
    state: Option<Switch>,
    cooldown_seconds: Option<u32>,
    per_pr: Option<u32>,
    per_day: Option<u32>,
}

#[utoipa::path(
    patch,
    path = "/me/waking",
    request_body = WakingChange,
    responses((status = OK, body = Waking), (status = "4XX", body = Problem)),
)]
pub async fn change_waking(
    engine: State<Engine>,
    caller: Extension<Caller>,
    Body(change): Body<WakingChange>,
) -> Answer<Waking> {
    let WakingChange { state, cooldown_seconds, per_pr, per_day } = change;
    engine.change_waking(&caller, agents::WakingChange { state, cooldown_seconds, per_pr, per_day }).await?;
    get_waking(engine, caller).await
}

#[derive(Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Watching {
    /// Each thread of the caller's is watched once it gets a pull request.
    new_prs: bool,
}

/// Chooses whether the caller's new pull requests are watched.
#[utoipa::path(
    put, path = "/me/watching", request_body = Watching,
    responses((status = OK, body = Watching), (status = "4XX", body = Problem)),
)]
pub async fn set_watching(
    State(engine): State<Engine>,
    Extension(caller): Extension<Caller>,
    Body(watching): Body<Watching>,
) -> Answer<Watching> {
    engine.set_watch_new_prs(&caller, watching.new_prs).await?;
    Ok(Json(watching))
}

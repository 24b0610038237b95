//! `/threads/{id}/brief`.

use axum::extract::State;
use axum::{Extension, Json};
use crewdeck_api::{Brief, Problem};
use crewdeck_engine::{Caller, Engine};
use crewdeck_model::brief::{Mode, Request};
use crewdeck_model::id::ThreadId;
use serde::Deserialize;
use utoipa::IntoParams;

use super::Answer;
use super::extract::{Path, Query, switch};

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct Options {
    /// `auto`, `summary`, `recent`, `full` or `none`; `auto` when left out.
    #[param(value_type = Option<String>)]
    mode: Option<Mode>,
    /// 30 when left out, and no cap in the mode `full`.
    turns: Option<usize>,
    /// From 1,200 to 10,000,000; 49,152 when left out.
    max_chars: Option<usize>,
    /// Narrows `auto` to `recent`.
    #[serde(default, deserialize_with = "switch")]
    resume: bool,
}

/// What a second agent would be told of this thread.
#[utoipa::path(
    get,
    path = "/threads/{id}/brief",
    params(("id" = String, Path), Options),
    responses((status = OK, body = Brief), (status = "4XX", body = Problem)),
)]
pub async fn get_brief(
    State(engine): State<Engine>,
    Extension(caller): Extension<Caller>,
    Path(id): Path<ThreadId>,
    Query(Options { mode, turns, max_chars, resume }): Query<Options>,
) -> Answer<Brief> {
    Ok(Json(engine.brief(&caller, &id, Request { mode, turns, max_chars, resume }).await?.into()))
}

//! `/threads/{id}/brief`.

use axum::extract::State;
use axum::{Extension, Json};
use crewdeck_engine::{Caller, Engine};
use crewdeck_model::brief::{self, Mode, Request};
use crewdeck_model::id::ThreadId;
use serde::{Deserialize, Serialize};
use utoipa::openapi::ObjectBuilder;
use utoipa::{IntoParams, ToSchema};

use super::extract::{Path, Query, switch};
use super::{Answer, one_of};
use crate::http::Problem;

#[derive(Serialize, ToSchema)]
pub struct Brief {
    text: String,
    /// After a resume has narrowed it.
    #[schema(schema_with = modes)]
    mode: Mode,
    /// How many turns it has.
    turns: usize,
    /// How many more there are, apart from those that its summary stands for.
    omitted: usize,
    has_summary: bool,
    /// Its summary is over an hour old.
    stale_summary: bool,
    /// The length of `text`, in code points.
    chars: usize,
}

fn modes() -> ObjectBuilder {
    one_of(Mode::WORDS)
}

impl From<brief::Brief> for Brief {
    fn from(brief: brief::Brief) -> Self {
        Self {
            chars: brief.text.chars().count(),
            text: brief.text,
            mode: brief.mode,
            turns: brief.turns,
            omitted: brief.left_out.omitted(),
            has_summary: brief.has_summary,
            stale_summary: brief.stale_summary,
        }
    }
}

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
#[utoipa::path(get, path = "/threads/{id}/brief", params(("id" = String, Path), Options), responses((status = OK, body = Brief), (status = "4XX", body = Problem)))]
pub async fn get_brief(
    State(engine): State<Engine>,
    Extension(caller): Extension<Caller>,
    Path(id): Path<ThreadId>,
    Query(Options { mode, turns, max_chars, resume }): Query<Options>,
) -> Answer<Brief> {
    Ok(Json(engine.brief(&caller, &id, Request { mode, turns, max_chars, resume }).await?.into()))
}

//! A brief, as the API and `crewdeck brief --json` give it.

use crewdeck_model::brief::{self, Mode};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;
use utoipa::openapi::ObjectBuilder;

use crate::one_of;

#[derive(Serialize, Deserialize, ToSchema)]
pub struct Brief {
    pub text: String,
    /// After a resume has narrowed it.
    #[schema(schema_with = modes)]
    pub mode: Mode,
    /// How many turns it has.
    pub turns: usize,
    /// How many more there are, apart from those that its summary stands for.
    pub omitted: usize,
    pub has_summary: bool,
    /// Its summary is over an hour old.
    pub stale_summary: bool,
    /// The length of `text`, in code points.
    pub chars: usize,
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

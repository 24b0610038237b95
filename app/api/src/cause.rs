//! A cause, as the API and the agents' tools give it.

use crewdeck_model::cause::{self, CauseKind};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;
use utoipa::openapi::ObjectBuilder;

use crate::one_of;

#[derive(Serialize, Deserialize, ToSchema)]
pub struct Cause {
    #[schema(schema_with = kinds)]
    pub kind: CauseKind,
    /// The checks that fail in this way, or who commented and where.
    pub title: String,
    /// At most 4,000 characters, with secrets masked. It says so if a log could not be read.
    pub text: String,
    #[schema(required)]
    pub url: Option<String>,
    /// The check has failed like this before, and then passed on the same commit.
    pub flaky: bool,
}

impl From<cause::Cause> for Cause {
    fn from(cause: cause::Cause) -> Self {
        Self {
            text: cause.whole_text(),
            kind: cause.kind,
            title: cause.title,
            url: cause.url,
            flaky: cause.is_flaky,
        }
    }
}

fn kinds() -> ObjectBuilder {
    one_of(CauseKind::WORDS)
}

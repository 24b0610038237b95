//! The JSON types that the server writes and the commands read. They are apart from the model's types,
//! since scripts depend on their names.

mod brief;
mod cause;
mod comment;
mod cost;
mod review;
mod thread;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;
use utoipa::openapi::{ObjectBuilder, Type};

pub use self::brief::Brief;
pub use self::cause::Cause;
pub use self::comment::{Comment, Reply};
pub use self::cost::{Cost, CostLine, CostReport};
pub use self::review::{ReviewItem, Size, TestChanges};
pub use self::thread::{Pr, Thread};

#[derive(Serialize, Deserialize, ToSchema)]
pub struct List<T> {
    pub items: Vec<T>,
    /// The `cursor` of the next page; null on the last.
    #[schema(required)]
    pub next: Option<String>,
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct Problem {
    /// Always `about:blank`: the status says what kind of problem it is.
    #[serde(rename = "type")]
    kind: String,
    title: String,
    pub status: u16,
    /// The cause, and what to do about it.
    pub detail: String,
    /// Why the guard keeps a worktree, as in its `keep_reasons`.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub reasons: Vec<String>,
}

impl Problem {
    pub const CONTENT_TYPE: &str = "application/problem+json";

    pub fn new(status: http::StatusCode, detail: impl Into<String>) -> Self {
        Self {
            kind: "about:blank".into(),
            title: status.canonical_reason().unwrap_or_default().into(),
            status: status.as_u16(),
            detail: detail.into(),
            reasons: Vec::new(),
        }
    }
}

/// The schema of a string that is one of these words.
pub fn one_of<'a>(words: impl IntoIterator<Item = &'a &'static str>) -> ObjectBuilder {
    ObjectBuilder::new().schema_type(Type::String).enum_values(Some(words.into_iter().copied()))
}

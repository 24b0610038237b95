//! An item of the review queue, as the API gives it.

use chrono::{DateTime, Utc};
use crewdeck_model::pr::Turn;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;
use utoipa::openapi::ObjectBuilder;

use crate::one_of;

#[derive(Serialize, Deserialize, ToSchema)]
pub struct ReviewItem {
    /// For claiming and snoozing it.
    pub id: String,
    pub pr_url: String,
    pub title: String,
    pub thread_id: String,
    #[schema(schema_with = turns)]
    pub turn: Turn,
    pub why: String,
    /// When it last changed; null before it has been read.
    #[schema(required)]
    pub waiting_since: Option<DateTime<Utc>>,
    /// It is the agent's turn, and nobody is on it.
    pub stuck: bool,
    /// It has no checks, and went on without them.
    pub unchecked: bool,
    #[schema(required)]
    pub claimed_by: Option<String>,
    #[schema(required)]
    pub claimed_until: Option<DateTime<Utc>>,
    /// Null until its details have been read.
    #[schema(required)]
    pub size: Option<Size>,
    /// Null until they have been counted on its present commit.
    #[schema(required)]
    pub test_changes: Option<TestChanges>,
}

#[derive(Serialize, Deserialize, ToSchema)]
pub struct Size {
    pub additions: u64,
    pub deletions: u64,
    pub files: u64,
}

#[derive(Serialize, Deserialize, ToSchema)]
pub struct TestChanges {
    pub skipped: u64,
    pub removed: u64,
    pub weakened: u64,
}

fn turns() -> ObjectBuilder {
    one_of(Turn::WORDS)
}

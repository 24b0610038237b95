//! `/refresh`.

use axum::extract::State;
use axum::{Extension, Json};
use chrono::{DateTime, Utc};
use crewdeck_api::Problem;
use crewdeck_engine::{Caller, Engine};
use serde::Serialize;
use utoipa::ToSchema;

use super::Answer;

#[derive(Serialize, ToSchema)]
pub struct Report {
    /// How many PRs were read.
    polled: u64,
    /// At most 100.
    errors: Vec<String>,
    /// Until then, GitHub is sent nothing, as it asked.
    #[schema(required)]
    paused_until: Option<DateTime<Utc>>,
}

/// Runs a full pass that starts after this request, and answers when it is over.
#[utoipa::path(
    post,
    path = "/refresh",
    responses((status = OK, body = Report), (status = "4XX", body = Problem)),
)]
pub async fn refresh(State(engine): State<Engine>, Extension(caller): Extension<Caller>) -> Answer<Report> {
    let report = engine.refresh(&caller).await?;
    Ok(Json(Report { polled: report.polled, errors: report.errors, paused_until: report.paused_until }))
}

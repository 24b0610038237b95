//! The request log, and the answer to a request whose handler panics.

use std::panic::AssertUnwindSafe;
use std::time::Instant;

use axum::extract::{MatchedPath, Request};
use axum::http::StatusCode;
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use futures_util::FutureExt;
use tracing::Instrument;

use super::ApiError;

/// Logs the route's pattern and never the address itself, since a query can hold a sign-in code and a
/// path can hold anything.
pub async fn log_request(request: Request, next: Next) -> Response {
    let route = request.extensions().get::<MatchedPath>().map_or("(none)", MatchedPath::as_str);
    let span = tracing::info_span!("request", method = %request.method(), route);
    let began = Instant::now();
    let handled = AssertUnwindSafe(next.run(request)).catch_unwind().instrument(span.clone()).await;
    let response = handled.unwrap_or_else(|_| {
        ApiError::new(StatusCode::INTERNAL_SERVER_ERROR, "That broke off. The server's log has the cause.")
            .into_response()
    });
    let status = response.status().as_u16();
    let took_ms = began.elapsed().as_millis();
    if response.status().is_server_error() {
        tracing::warn!(target: "crewdeck::requests", parent: &span, status, took_ms, "failed");
    } else {
        tracing::debug!(target: "crewdeck::requests", parent: &span, status, took_ms, "answered");
    }
    response
}

//! The request log, and the answer to a request whose handler panics.

use std::any::Any;
use std::time::Duration;

use axum::Router;
use axum::extract::{MatchedPath, Request};
use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};
use tower_http::catch_panic::CatchPanicLayer;
use tower_http::trace::TraceLayer;
use tracing::Span;

use super::ApiError;

pub fn logged(routes: Router) -> Router {
    let trace =
        TraceLayer::new_for_http().make_span_with(span).on_request(()).on_response(log).on_failure(());
    routes.layer(CatchPanicLayer::custom(answer_panic)).layer(trace)
}

/// It has the route's pattern and never the address itself, since a query can hold a sign-in code and a
/// path can hold anything.
fn span(request: &Request) -> Span {
    let route = request.extensions().get::<MatchedPath>().map_or("(none)", MatchedPath::as_str);
    tracing::info_span!("request", method = %request.method(), route)
}

fn log<Body>(response: &Response<Body>, took: Duration, _: &Span) {
    let status = response.status().as_u16();
    let took_ms = took.as_millis();
    if response.status().is_server_error() {
        tracing::warn!(target: "crewdeck::requests", status, took_ms, "failed");
    } else {
        tracing::debug!(target: "crewdeck::requests", status, took_ms, "answered");
    }
}

fn answer_panic(_: Box<dyn Any + Send>) -> Response {
    ApiError::new(StatusCode::INTERNAL_SERVER_ERROR, "That broke off. The server's log has the cause.")
        .into_response()
}

//! Refusals: RFC 9457 problem JSON for programs, and a page for people.

use axum::Json;
use axum::extract::Request;
use axum::http::{StatusCode, header};
use axum::response::{IntoResponse, Response};
use crewdeck_web::{accepts_html, status_code};
use serde::Serialize;
use utoipa::ToSchema;

use super::Server;

#[derive(Debug, Serialize, ToSchema)]
pub struct Problem {
    /// Always `about:blank`: the status says what kind of problem it is.
    #[serde(rename = "type")]
    kind: &'static str,
    title: &'static str,
    status: u16,
    /// The cause and the cure.
    detail: String,
    /// Why the guard keeps a worktree, as in its `keep_reasons`.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    reasons: Vec<&'static str>,
}

impl Problem {
    pub fn new(status: StatusCode, detail: impl Into<String>) -> Self {
        Self {
            kind: "about:blank",
            title: status.canonical_reason().unwrap_or_default(),
            status: status.as_u16(),
            detail: detail.into(),
            reasons: Vec::new(),
        }
    }

    fn status(&self) -> StatusCode {
        status_code(self.status)
    }
}

impl From<crewdeck_engine::Error> for Problem {
    fn from(error: crewdeck_engine::Error) -> Self {
        let reasons = match &error {
            crewdeck_engine::Error::Kept(reasons) => {
                reasons.iter().map(|reason| reason.code.as_str()).collect()
            }
            _ => Vec::new(),
        };
        Self { reasons, ..Self::new(status_code(error.status()), error.report()) }
    }
}

impl IntoResponse for Problem {
    fn into_response(self) -> Response {
        (self.status(), [(header::CONTENT_TYPE, "application/problem+json")], Json(self)).into_response()
    }
}

impl Server {
    pub(super) fn refuse(&self, request: &Request, problem: Problem) -> Response {
        if wants_page(request) { self.problem_page(&problem) } else { problem.into_response() }
    }

    pub(super) fn problem_page(&self, problem: &Problem) -> Response {
        self.site.problem_page(problem.status(), &problem.detail)
    }
}

pub(super) fn wants_page(request: &Request) -> bool {
    accepts_html(request.headers()) && !request.uri().path().starts_with("/api/")
}

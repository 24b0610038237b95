//! Refusals: RFC 9457 problem JSON for programs, and a page for people.

use axum::Json;
use axum::extract::Request;
use axum::http::{StatusCode, header};
use axum::response::{IntoResponse, Response};
use crewdeck_api::Problem;
use crewdeck_engine::Error;
use crewdeck_web::{accepts_html, status_code, status_of};

use super::Server;

#[derive(Debug)]
pub struct ApiError(Problem);

impl ApiError {
    pub fn new(status: StatusCode, detail: impl Into<String>) -> Self {
        Self(Problem::new(status, detail))
    }

    fn status(&self) -> StatusCode {
        status_code(self.0.status)
    }
}

impl From<Error> for ApiError {
    fn from(error: Error) -> Self {
        let mut problem = Problem::new(status_of(&error), error.report());
        if let Error::Kept(reasons) = &error {
            problem.reasons = reasons.iter().map(|reason| reason.code.to_string()).collect();
        }
        Self(problem)
    }
}

impl IntoResponse for ApiError {
    fn into_response(self) -> Response {
        (self.status(), [(header::CONTENT_TYPE, Problem::CONTENT_TYPE)], Json(self.0)).into_response()
    }
}

impl Server {
    pub(super) fn refuse(&self, request: &Request, problem: ApiError) -> Response {
        if wants_page(request) { self.problem_page(&problem) } else { problem.into_response() }
    }

    pub(super) fn problem_page(&self, problem: &ApiError) -> Response {
        self.site.problem_page(problem.status(), &problem.0.detail)
    }
}

pub(super) fn wants_page(request: &Request) -> bool {
    accepts_html(request.headers()) && !request.uri().path().starts_with("/api/")
}

//! The pages' routes, and what each request to one starts with.

use axum::Router;
use axum::extract::FromRequestParts;
use axum::http::request::Parts;
use axum::http::{HeaderMap, StatusCode, header};
use axum::response::Response;
use axum::routing::get;
use crewdeck_engine::overview::Overview;
use crewdeck_engine::{Caller, Engine, Error};
use crewdeck_model::consent::{Decision, Signals};
use crewdeck_model::live::REDRAW_HEADER;
use crewdeck_model::person::Need;
use serde::de::DeserializeOwned;

use crate::parts::worktree::FREE_PREVIEW;
use crate::{actions, pages};

#[derive(Clone)]
pub struct Site {
    pub engine: Engine,
    /// The path under which the server has the style sheet and the browser code.
    pub assets: &'static str,
    /// False in a build without the wasm target.
    pub has_browser_code: bool,
    pub is_demo: bool,
    pub has_github_sign_in: bool,
    /// The GitHub that the sign-in is with, unless that is on this machine.
    pub github_sign_in_host: Option<String>,
    pub public_origin: Option<String>,
    /// The name of the cookie that says whether this person is measured.
    pub consent_cookie: String,
}

/// A request that came with a browser's session has this in its extensions.
#[derive(Clone)]
pub struct SessionId(pub String);

impl Site {
    /// Where the sender of this request reaches the server, for links that leave the page.
    pub fn origin(&self, headers: &HeaderMap) -> String {
        let host = headers.get(header::HOST).and_then(|host| host.to_str().ok()).unwrap_or("localhost");
        self.public_origin.clone().unwrap_or(format!("http://{host}"))
    }

    /// Every page and server function. The server puts each request's [`Caller`] and [`Signals`] into
    /// its extensions.
    pub fn routes(&self) -> Router {
        Router::new()
            .route("/", get(pages::board))
            .route("/threads/new", get(pages::new_thread))
            .route("/crew", get(pages::crew))
            .route("/threads/{id}", get(pages::thread))
            .route("/threads/{id}/brief.txt", get(pages::brief_as_file))
            .route("/threads/{id}/turns/{seq}", get(pages::turn))
            .route("/threads/{id}/changes", get(pages::changes))
            .route("/threads/{id}/changes/file", get(pages::changed_file))
            .route("/review", get(pages::review))
            .route("/prs/{id}", get(pages::pr))
            .route("/prs/{id}/file", get(pages::pr_file))
            .route("/prs/{id}/next", get(pages::next_pr))
            .route("/prs/{id}/prompt", get(pages::prompt))
            .route("/prs/{id}/review", get(pages::finish_review))
            .route("/prs/{id}/merge", get(pages::merge))
            .route("/worktrees", get(pages::worktrees))
            .route("/worktrees/reclaim", get(pages::reclaim_preview))
            .route(FREE_PREVIEW, get(pages::free_preview))
            .route("/inbox", get(pages::inbox))
            .route("/cost", get(pages::cost))
            .route("/settings", get(pages::settings))
            .route("/settings/people", get(pages::people))
            .route("/settings/agents", get(pages::agents))
            .route("/settings/code", get(pages::code))
            .route("/settings/github", get(pages::github))
            .route("/settings/prices", get(pages::prices))
            .route("/settings/hosts", get(pages::hosts))
            .route("/settings/access", get(pages::access))
            .route("/settings/usage", get(pages::usage))
            .route("/settings/audit", get(pages::audit))
            .route("/privacy", get(pages::privacy))
            .merge(actions::routes())
            .with_state(self.clone())
    }
}

pub fn accepts_html(headers: &HeaderMap) -> bool {
    headers
        .get(header::ACCEPT)
        .and_then(|accept| accept.to_str().ok())
        .is_some_and(|accept| accept.contains("text/html"))
}

/// The path of every server function.
pub fn action_paths() -> impl Iterator<Item = &'static str> {
    leptos::server_fn::axum::server_fn_paths().map(|(path, _)| path)
}

/// One signed-in request for a page.
pub(crate) struct Visit {
    pub site: Site,
    pub caller: Caller,
    pub overview: Overview,
    pub signals: Signals,
    pub consent: Decision,
    pub session: Option<SessionId>,
    /// An open tab is fetching the page again by itself.
    pub is_redraw: bool,
    query: String,
}

impl FromRequestParts<Site> for Visit {
    type Rejection = Response;

    async fn from_request_parts(parts: &mut Parts, site: &Site) -> Result<Self, Response> {
        let caller = parts.extensions.get::<Caller>().cloned().ok_or_else(|| site.sign_in_page(None, "/"))?;
        let overview = site
            .engine
            .overview(&caller)
            .await
            .map_err(|error| site.problem_page(status_of(&error), &error.report()))?;
        let signals = parts.extensions.get().copied().unwrap_or_default();
        Ok(Self {
            site: site.clone(),
            signals,
            consent: site.engine.consent_decision(&caller, signals),
            session: parts.extensions.get().cloned(),
            is_redraw: parts.headers.contains_key(REDRAW_HEADER),
            caller,
            overview,
            query: parts.uri.query().unwrap_or_default().to_owned(),
        })
    }
}

impl Visit {
    pub fn query<T: DeserializeOwned>(&self) -> Result<T, Error> {
        serde_urlencoded::from_str(&self.query).map_err(|error| {
            Error::Invalid(format!(
                "The address has a filter that makes no sense: {error}. Start again from the board."
            ))
        })
    }

    /// For showing only the controls that will work. The engine decides what is allowed.
    pub fn may(&self, need: Need<'_>) -> bool {
        self.caller.meets(need)
    }
}

/// Returns the HTTP status that says the same as the error.
pub fn status_of(error: &Error) -> StatusCode {
    match error {
        Error::Invalid(_) => StatusCode::UNPROCESSABLE_ENTITY,
        Error::NotFound(_) => StatusCode::NOT_FOUND,
        Error::Forbidden(_) => StatusCode::FORBIDDEN,
        Error::Conflict(_) | Error::Kept(_) => StatusCode::CONFLICT,
        Error::Unavailable(_) | Error::Host(_) => StatusCode::SERVICE_UNAVAILABLE,
        Error::Store(_) => StatusCode::INTERNAL_SERVER_ERROR,
    }
}

pub fn status_code(status: u16) -> StatusCode {
    StatusCode::from_u16(status).unwrap_or(StatusCode::INTERNAL_SERVER_ERROR)
}

//! Starting and ending a browser's session.

use axum::body::{Body, to_bytes};
use axum::extract::{Request, State};
use axum::http::{HeaderMap, Method, StatusCode, Uri, header};
use axum::response::{IntoResponse, Redirect, Response};
use crewdeck_engine::Caller;
use crewdeck_http::path_on_this_server;
use secrecy::{ExposeSecret, SecretString};
use serde::Deserialize;
use tower_sessions::Session;

use super::auth::{Credential, UNKNOWN_TOKEN};
use super::cookies::{CONSENT, GITHUB_KEY, MEASURE};
use super::sessions::{BROWSER, SIGN_IN};
use super::{ApiError, Server};

pub const LARGEST_FORM: usize = 16 << 10;

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Fields {
    pub code: SecretString,
    token: SecretString,
    pub next: String,
    pub state: String,
    pub connect: String,
    pub write: String,
    pub error: String,
}

impl Fields {
    pub fn in_query(uri: &Uri) -> Self {
        serde_urlencoded::from_str(uri.query().unwrap_or_default()).unwrap_or_default()
    }

    pub async fn in_form(body: Body) -> Self {
        serde_urlencoded::from_bytes(&to_bytes(body, LARGEST_FORM).await.unwrap_or_default())
            .unwrap_or_default()
    }
}

pub async fn by_link(State(server): State<Server>, session: Session, request: Request) -> Response {
    let fields = Fields::in_query(request.uri());
    let headers = request.headers().clone();
    let engine = &server.site.engine;
    let credential = Credential::of(&request, &session);
    // Whatever only peeks at the link must not use it up.
    let code =
        Some(fields.code.expose_secret()).filter(|code| !code.is_empty() && request.method() == Method::GET);
    let outcome = async {
        if let Some(code) = &code
            && let Some(caller) = engine.caller_by_sign_in_code(code).await?
        {
            return start(&session, &caller, &headers, "/").await;
        }
        let used = code.as_ref().map(|_| {
            "That link was used already, or is more than a day old. Run \
             `crewdeck sign-in-link` for a new one, ask an admin for a recovery link, or use a token."
        });
        Ok(match credential.caller(engine).await? {
            Some(_) => Redirect::to("/").into_response(),
            None => server.site.sign_in_page(used, "/"),
        })
    };
    outcome.await.unwrap_or_else(|problem| server.problem_page(&problem))
}

pub async fn by_token(
    State(server): State<Server>,
    session: Session,
    headers: HeaderMap,
    body: Body,
) -> Response {
    let fields = Fields::in_form(body).await;
    let next = path_on_this_server(&fields.next).unwrap_or("/");
    let outcome = async {
        match server.site.engine.caller_by_token(fields.token.expose_secret()).await? {
            Some(caller) => start(&session, &caller, &headers, next).await,
            None => Ok(server.site.sign_in_page(Some(UNKNOWN_TOKEN), next)),
        }
    };
    outcome.await.unwrap_or_else(|problem| server.problem_page(&problem))
}

pub async fn sign_out(State(server): State<Server>, session: Session) -> Response {
    match session.flush().await {
        Ok(()) => {
            let mut response = Redirect::to("/sign-in").into_response();
            [CONSENT, GITHUB_KEY, MEASURE]
                .into_iter()
                .for_each(|kind| server.cookies.write(&mut response, kind, None));
            response
        }
        Err(error) => server.problem_page(&session_failed(error)),
    }
}

/// Under a new id, so that one planted before the sign-in is worth nothing.
pub async fn start(
    session: &Session,
    caller: &Caller,
    headers: &HeaderMap,
    next: &str,
) -> Result<Response, ApiError> {
    session.cycle_id().await.map_err(session_failed)?;
    session.insert(SIGN_IN, caller.sign_in()).await.map_err(session_failed)?;
    session.insert(BROWSER, browser_name(headers)).await.map_err(session_failed)?;
    Ok(Redirect::to(next).into_response())
}

/// Enough to tell one's own sessions apart. Each browser also names those that it descends from.
fn browser_name(headers: &HeaderMap) -> String {
    let agent = headers.get(header::USER_AGENT).and_then(|agent| agent.to_str().ok()).unwrap_or_default();
    let first = |names: &[(&str, &'static str)]| {
        names.iter().find(|(sign, _)| agent.contains(sign)).map(|(_, name)| *name)
    };
    let browser =
        first(&[("Edg", "Edge"), ("Firefox", "Firefox"), ("Chrome", "Chrome"), ("Safari", "Safari")]);
    let system = first(&[
        ("Android", "Android"),
        ("like Mac", "iOS"),
        ("Mac OS", "macOS"),
        ("Windows", "Windows"),
        ("Linux", "Linux"),
    ]);
    format!(
        "{}{}",
        browser.unwrap_or("A browser"),
        system.map(|system| format!(" on {system}")).unwrap_or_default()
    )
}

fn session_failed(error: tower_sessions::session::Error) -> ApiError {
    tracing::error!(%error, "a session could not be stored");
    ApiError::new(
        StatusCode::INTERNAL_SERVER_ERROR,
        "The session could not be stored. Try again; the server's log has the cause.",
    )
}

//! Starting and ending a browser's session.

use axum::body::to_bytes;
use axum::extract::{Request, State};
use axum::http::{Method, StatusCode};
use axum::response::{IntoResponse, Redirect, Response};
use crewdeck_engine::Caller;
use crewdeck_web::local_path;
use serde::Deserialize;
use tower_sessions::Session;

use super::auth::Credential;
use super::sessions::PERSON;
use super::{Problem, Server};

const LARGEST_FORM: usize = 16 << 10;

#[derive(Default, Deserialize)]
#[serde(default)]
struct Fields {
    code: String,
    token: String,
    next: String,
}

pub async fn by_link(State(server): State<Server>, session: Session, request: Request) -> Response {
    let fields: Fields =
        serde_urlencoded::from_str(request.uri().query().unwrap_or_default()).unwrap_or_default();
    let (engine, credential) = (&server.site.engine, Credential::of(&request, &session));
    // Whatever only peeks at the link must not use it up.
    let code = Some(fields.code).filter(|code| !code.is_empty() && request.method() == Method::GET);
    let outcome = async {
        if let Some(code) = &code
            && let Some(caller) = engine.caller_by_sign_in_code(code).await?
        {
            return start(&session, &caller, "/").await;
        }
        let used = code.as_ref().map(|_| "That link was used already, or is more than a day old. Start Crewdeck again for a new one, or use a token.");
        Ok(match credential.caller(engine).await? {
            Some(_) => Redirect::to("/").into_response(),
            None => server.site.sign_in_page(used, "/"),
        })
    };
    outcome.await.unwrap_or_else(|problem| server.problem_page(&problem))
}

pub async fn by_token(State(server): State<Server>, session: Session, request: Request) -> Response {
    let form = to_bytes(request.into_body(), LARGEST_FORM).await.unwrap_or_default();
    let fields: Fields = serde_urlencoded::from_bytes(&form).unwrap_or_default();
    let next = local_path(&fields.next).unwrap_or("/");
    let outcome = async {
        match server.site.engine.caller_by_token(&fields.token).await? {
            Some(caller) => start(&session, &caller, next).await,
            None => Ok(server.site.sign_in_page(Some("This server does not know that token. Make one with `crewdeck token create`, for the same data folder."), next)),
        }
    };
    outcome.await.unwrap_or_else(|problem| server.problem_page(&problem))
}

pub async fn sign_out(State(server): State<Server>, session: Session) -> Response {
    match session.flush().await {
        Ok(()) => Redirect::to("/sign-in").into_response(),
        Err(error) => server.problem_page(&session_failed(error)),
    }
}

/// Under a new id, so that one planted before the sign-in is worth nothing.
async fn start(session: &Session, caller: &Caller, next: &str) -> Result<Response, Problem> {
    session.cycle_id().await.map_err(session_failed)?;
    session.insert(PERSON, caller.id.as_str()).await.map_err(session_failed)?;
    Ok(Redirect::to(next).into_response())
}

fn session_failed(error: tower_sessions::session::Error) -> Problem {
    tracing::error!(%error, "a session could not be stored");
    Problem::new(
        StatusCode::INTERNAL_SERVER_ERROR,
        "The session could not be stored. Try again; the server's log has the cause.",
    )
}

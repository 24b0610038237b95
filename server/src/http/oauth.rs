//! The two ends of signing in with GitHub. The state and the PKCE verifier wait in a cookie, which ties
//! the flow to the browser that began it.

use axum::extract::State;
use axum::http::{HeaderMap, StatusCode, Uri};
use axum::response::{IntoResponse, Redirect, Response};
use crewdeck_engine::github_writes::TokenSource;
use crewdeck_engine::new_secret;
use crewdeck_github::oauth::{App, Grant, WRITE_SCOPE};
use crewdeck_http::path_on_this_server;
use crewdeck_model::text::one_line;
use secrecy::{ExposeSecret, SecretString};
use serde::{Deserialize, Serialize, Serializer};
use tower_sessions::Session;

use super::auth::Credential;
use super::connect::connect;
use super::cookies::{GITHUB_KEY, OAUTH};
use super::sign_in::{Fields, start};
use super::{ApiError, Server};

/// A longer address would not fit in the cookie.
const LONGEST_NEXT: usize = 1_000;

#[derive(Serialize, Deserialize)]
struct Flow {
    state: String,
    #[serde(serialize_with = "exposed")]
    verifier: SecretString,
    next: String,
    /// The account is for the person who is signed in.
    connects: bool,
    /// The token is kept for this browser to write with, and nobody is signed in by it.
    #[serde(default)]
    writes: bool,
}

fn exposed<S: Serializer>(secret: &SecretString, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.serialize_str(secret.expose_secret())
}

pub async fn begin(State(server): State<Server>, headers: HeaderMap, uri: Uri) -> Response {
    let fields = Fields::in_query(&uri);
    let outcome = || -> Result<_, ApiError> {
        let next = Some(fields.next).filter(|next| next.len() <= LONGEST_NEXT).unwrap_or_default();
        let flow = Flow {
            state: new_secret()?.expose_secret().to_owned(),
            verifier: new_secret()?,
            next,
            connects: !fields.connect.is_empty(),
            writes: !fields.write.is_empty(),
        };
        let app = app(&server)?;
        let scope = if flow.writes { WRITE_SCOPE } else { app.sign_in_scope() };
        let url = app.authorize_url(scope, &callback(&server, &headers), &flow.state, &flow.verifier);
        let mut response = Redirect::to(&url).into_response();
        server.cookies.write(&mut response, OAUTH, serde_urlencoded::to_string(flow).ok().as_deref());
        Ok(response)
    };
    outcome().unwrap_or_else(|problem| server.problem_page(&problem))
}

pub async fn finish(
    State(server): State<Server>,
    session: Session,
    headers: HeaderMap,
    uri: Uri,
) -> Response {
    let fields = Fields::in_query(&uri);
    let engine = &server.site.engine;
    let outcome = async {
        let app = app(&server)?;
        let flow = server
            .cookies
            .read(&headers, OAUTH)
            .and_then(|flow| serde_urlencoded::from_str::<Flow>(&flow).ok());
        let flow = flow.filter(|flow| flow.state == fields.state).ok_or(ApiError::new(
            StatusCode::BAD_REQUEST,
            "This sign-in did not begin in this browser, or took more than ten minutes. Start it again.",
        ))?;
        if !fields.error.is_empty() {
            let detail = format!(
                "GitHub did not sign you in ({}). Start again to retry.",
                one_line(&fields.error, 80)
            );
            return Err(ApiError::new(StatusCode::FORBIDDEN, detail));
        }
        let connecting = match session.id() {
            Some(id) if flow.connects || flow.writes => {
                Credential::Session(id.to_string().into()).caller(engine).await?
            }
            _ => None,
        };
        let grant = Grant {
            code: &fields.code,
            verifier: &flow.verifier,
            redirect_uri: &callback(&server, &headers),
        };
        if flow.writes {
            let caller = connecting
                .ok_or(ApiError::new(StatusCode::UNAUTHORIZED, "Sign in first, and then connect GitHub."))?;
            let caller = caller.with_browser_key(server.cookies.read(&headers, GITHUB_KEY).map(Into::into));
            return connect(&server, &caller, app.host(), TokenSource::OAuth(app, grant), &flow.next).await;
        }
        let caller = engine.caller_by_github(app, grant, connecting.as_ref()).await?;
        start(&session, &caller, &headers, path_on_this_server(&flow.next).unwrap_or("/")).await
    };
    let mut response = outcome.await.unwrap_or_else(|problem| server.problem_page(&problem));
    server.cookies.write(&mut response, OAUTH, None);
    response
}

fn app(server: &Server) -> Result<&App, ApiError> {
    let detail = "Signing in with GitHub is not set up here. Ask an admin for an invitation.";
    server.options.github_app.as_ref().ok_or(ApiError::new(StatusCode::NOT_FOUND, detail))
}

fn callback(server: &Server, headers: &HeaderMap) -> String {
    format!("{}/sign-in/github/callback", server.site.origin(headers))
}

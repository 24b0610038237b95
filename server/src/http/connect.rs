//! Connecting a browser to GitHub from a form. It is no server function, since its answer sets a cookie.

use axum::Extension;
use axum::body::{Body, to_bytes};
use axum::extract::State;
use axum::http::StatusCode;
use axum::response::{IntoResponse, Redirect, Response};
use crewdeck_engine::Caller;
use crewdeck_engine::github_writes::TokenSource;
use crewdeck_http::path_on_this_server;
use secrecy::{ExposeSecret, SecretString};
use serde::Deserialize;

use super::cookies::GITHUB_KEY;
use super::sign_in::LARGEST_FORM;
use super::{ApiError, Server};

#[derive(Deserialize)]
struct Fields {
    host: String,
    /// Without one, the machine's `gh` login is meant.
    token: Option<SecretString>,
    next: String,
}

pub async fn by_form(
    State(server): State<Server>,
    Extension(caller): Extension<Caller>,
    body: Body,
) -> Response {
    let outcome = async {
        let form = to_bytes(body, LARGEST_FORM).await.unwrap_or_default();
        let fields: Fields = serde_urlencoded::from_bytes(&form).map_err(|_| {
            ApiError::new(StatusCode::BAD_REQUEST, "That is too long for a token. Copy it again.")
        })?;
        let source = fields.token.map_or(TokenSource::Gh, TokenSource::Pasted);
        connect(&server, &caller, Some(&fields.host), source, &fields.next).await
    };
    outcome.await.unwrap_or_else(|problem| server.problem_page(&problem))
}

pub async fn connect(
    server: &Server,
    caller: &Caller,
    host: Option<&str>,
    source: TokenSource<'_>,
    next: &str,
) -> Result<Response, ApiError> {
    let connected = server.site.engine.connect_github(caller, host, source).await?;
    let mut response = Redirect::to(path_on_this_server(next).unwrap_or("/settings/github")).into_response();
    server.cookies.write(&mut response, GITHUB_KEY, Some(connected.browser_key.expose_secret()));
    Ok(response)
}

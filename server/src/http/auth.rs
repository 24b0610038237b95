//! From a bearer token or a session cookie to the [`Caller`] that every operation takes.

use axum::extract::{Request, State};
use axum::http::{HeaderValue, Method, StatusCode, header};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use crewdeck_engine::{Caller, Engine};
use crewdeck_web::SessionId;
use secrecy::{ExposeSecret, SecretString};
use tower_sessions::Session;

use super::cookies::GITHUB_KEY;
use super::problem::wants_page;
use super::{ApiError, Server};

pub const UNKNOWN_TOKEN: &str = "This server does not know that token. Make one in settings, or with \
    `crewdeck token create` for the same data folder.";

/// Kept with a request, so that a long-lived one can be checked again.
#[derive(Clone)]
pub enum Credential {
    Token(SecretString),
    Session(SecretString),
    None,
}

impl Credential {
    /// A token that is wrong is not made good by a cookie.
    pub fn of(request: &Request, session: &Session) -> Self {
        let authorization = request
            .headers()
            .get(header::AUTHORIZATION)
            .and_then(|value| value.to_str().ok()?.split_once(' '));
        match (authorization.filter(|(scheme, _)| scheme.eq_ignore_ascii_case("bearer")), session.id()) {
            (Some((_, token)), _) => Self::Token(token.into()),
            (None, Some(id)) => Self::Session(id.to_string().into()),
            (None, None) => Self::None,
        }
    }

    pub async fn caller(&self, engine: &Engine) -> crewdeck_engine::Result<Option<Caller>> {
        match self {
            Self::Token(token) => engine.caller_by_token(token.expose_secret()).await,
            Self::Session(id) => engine.caller_by_session(id.expose_secret()).await,
            Self::None => Ok(None),
        }
    }
}

pub async fn require_caller(
    State(server): State<Server>,
    session: Session,
    mut request: Request,
    next: Next,
) -> Response {
    let credential = Credential::of(&request, &session);
    let mut refusal = match credential.caller(&server.site.engine).await {
        Ok(Some(caller)) => {
            let key = server.cookies.read(request.headers(), GITHUB_KEY);
            request.extensions_mut().insert(caller.with_browser_key(key.map(Into::into)));
            if let Credential::Session(id) = &credential {
                request.extensions_mut().insert(SessionId(id.expose_secret().to_owned()));
            }
            request.extensions_mut().insert(credential);
            return next.run(request).await;
        }
        Err(error) => return server.refuse(&request, error.into()),
        Ok(None) if wants_page(&request) => {
            let wanted = if request.method() == Method::GET { request.uri().path_and_query() } else { None };
            server.site.sign_in_page(None, wanted.map_or("/", |path| path.as_str()))
        }
        Ok(None) => ApiError::new(
            StatusCode::UNAUTHORIZED,
            match credential {
                Credential::Token(_) => UNKNOWN_TOKEN,
                Credential::Session(_) => "You are signed out. Reload the page to sign in.",
                Credential::None => {
                    "Sign in first, or send `Authorization: Bearer TOKEN`. `crewdeck token \
                     create` prints a token."
                }
            },
        )
        .into_response(),
    };
    refusal.headers_mut().insert(header::WWW_AUTHENTICATE, HeaderValue::from_static("Bearer"));
    refusal
}

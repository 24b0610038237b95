//! Server functions. Each is a thin adapter over one engine operation, and the action of a plain form.

pub mod agents;
pub mod history;
pub mod hosts;
pub mod notices;
pub mod review;
pub mod settings;
pub mod team;
pub mod threads;
pub mod worktrees;

use axum::Extension;
use axum::body::{Body, to_bytes};
use axum::extract::{Request, State};
use axum::http::{Uri, header};
use axum::response::{IntoResponse, Json, Redirect, Response};
use crewdeck_engine::{Caller, Engine};
use leptos::prelude::{provide_context, use_context};
use leptos::server_fn::codec::JsonEncoding;
use leptos::server_fn::error::{FromServerFnError, ServerFnErrorErr};

use crate::outcome::{Done, Problem};
use crate::{Site, accepts_html, local_path, status_code};

/// Stands for the server's address in a [`Secret`](crate::outcome::Secret).
const ORIGIN: &str = "{origin}";
const LARGEST_FORM: usize = 256 << 10;

/// Runs a server function. A script gets its answer as JSON; a plain form gets a redirect or a page.
pub async fn call(
    State(site): State<Site>,
    Extension(caller): Extension<Caller>,
    request: Request,
) -> Response {
    let (mut parts, body) = request.into_parts();
    let (wants_page, origin) = (accepts_html(&parts.headers), site.origin(&parts.headers));
    // Given this header, Leptos would redirect by itself, with any error in the address.
    parts.headers.remove(header::ACCEPT);
    let referrer =
        parts.headers.get(header::REFERER).and_then(|referrer| Uri::try_from(referrer.as_bytes()).ok());
    let outcome = match to_bytes(body, LARGEST_FORM).await {
        Ok(form) => run((site.engine.clone(), caller), Request::from_parts(parts, Body::from(form))).await,
        Err(_) => Err(Problem {
            status: 413,
            detail: "The form is larger than 256 KB, which is the limit. Send less.".into(),
        }),
    };
    let outcome = outcome.map(|mut done| {
        if let Some(secret) = &mut done.secret {
            secret.text = secret.text.replace(ORIGIN, &origin);
        }
        done
    });
    match outcome {
        Ok(Done { secret: Some(secret), go_to, .. }) if wants_page => site.secret_page(secret, go_to),
        Ok(done) if wants_page => {
            let back = referrer
                .as_ref()
                .and_then(Uri::path_and_query)
                .and_then(|path| local_path(path.as_str()))
                .unwrap_or("/");
            let anchor = done.anchor.map(|anchor| format!("#{anchor}")).unwrap_or_default();
            Redirect::to(&done.go_to.unwrap_or(format!("{}{anchor}", done.show.as_deref().unwrap_or(back))))
                .into_response()
        }
        Ok(done) => Json(done).into_response(),
        Err(problem) => {
            let status = status_code(problem.status);
            if wants_page {
                site.problem_page(status, &problem.detail)
            } else {
                (status, Json(problem)).into_response()
            }
        }
    }
}

async fn run(asking: (Engine, Caller), request: Request) -> Result<Done, Problem> {
    let response =
        leptos_axum::handle_server_fns_with_context(move || provide_context(asking.clone()), request)
            .await
            .into_response();
    let succeeded = response.status().is_success();
    let body = to_bytes(response.into_body(), usize::MAX).await.unwrap_or_default();
    let outcome = if succeeded {
        serde_json::from_slice(&body).map(Ok)
    } else {
        serde_json::from_slice(&body).map(Err)
    };
    outcome
        .unwrap_or(Err(Problem { status: 404, detail: "There is no such action. Reload the page.".into() }))
}

/// Read this before the first `await`: a request that is cancelled loses its context.
fn asking() -> Result<(Engine, Caller), Problem> {
    use_context()
        .ok_or(Problem { status: 401, detail: "You are signed out. Reload the page to sign in.".into() })
}

/// An empty field means none.
fn filled(field: String) -> Option<String> {
    Some(field).filter(|text| !text.trim().is_empty())
}

/// One of a form's fixed choices, or none.
fn chosen<T: std::str::FromStr<Err: std::fmt::Display>>(field: String) -> Result<Option<T>, Problem> {
    let refusal =
        |error| Problem { status: 422, detail: format!("That is not one of the form's choices: {error}.") };
    filled(field).map(|word| word.parse()).transpose().map_err(refusal)
}

impl Done {
    fn saying(message: impl Into<String>) -> Self {
        Self { message: Some(message.into()), ..Self::default() }
    }
}

impl From<crewdeck_engine::Error> for Problem {
    fn from(error: crewdeck_engine::Error) -> Self {
        Self { status: error.status(), detail: error.report() }
    }
}

impl FromServerFnError for Problem {
    type Encoder = JsonEncoding;

    fn from_server_fn_error(error: ServerFnErrorErr) -> Self {
        Self {
            status: 400,
            detail: format!("The form could not be read: {error}. Reload the page and try again."),
        }
    }
}

//! Putting each request's signals before the gate, and keeping the browser's cookies to its verdict.

use axum::extract::{Request, State};
use axum::http::{HeaderMap, StatusCode};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use axum::{Extension, Json};
use crewdeck_engine::{Caller, new_secret};
use crewdeck_model::consent::{Country, Signals};
use crewdeck_model::usage::Event;
use secrecy::ExposeSecret;
use serde_json::{Value, json};

use super::auth::Credential;
use super::cookies::{CONSENT, MEASURE};
use super::{ApiError, Options, Server};
use crate::api::Body;

pub async fn set_cookie(
    State(server): State<Server>,
    Extension(mut caller): Extension<Caller>,
    Extension(credential): Extension<Credential>,
    mut request: Request,
    next: Next,
) -> Response {
    let cookies = &server.cookies;
    let engine = &server.site.engine;
    let signals = signals(request.headers(), &server.options);
    let shown = cookies.read(request.headers(), CONSENT);
    let identifier = cookies.read(request.headers(), MEASURE);
    let is_browser = matches!(credential, Credential::Session(_));
    let may_have_answered = !request.method().is_safe() && (is_browser || identifier.is_some());
    request.extensions_mut().insert(signals);
    let mut response = next.run(request).await;

    if may_have_answered && let Ok(Some(now)) = credential.caller(engine).await {
        caller = now;
    }
    let decision = engine.consent_decision(&caller, signals);
    if is_browser && shown.as_deref() != Some(decision.word()) {
        cookies.write(&mut response, CONSENT, Some(decision.word()));
    }
    if !decision.measure && identifier.is_some() {
        cookies.write(&mut response, MEASURE, None);
    }
    response
}

fn signals(headers: &HeaderMap, options: &Options) -> Signals {
    // Two values mean that the proxy added its own to the visitor's, and either could be the forged one.
    let countries: Vec<_> = options.country_header.iter().flat_map(|name| headers.get_all(name)).collect();
    let country = match countries[..] {
        [only] => only.to_str().ok().and_then(Country::parse),
        _ => None,
    };
    // A proxy may join repeated headers with commas.
    let mut gpc = headers
        .get_all("sec-gpc")
        .iter()
        .filter_map(|value| value.to_str().ok())
        .flat_map(|value| value.split(','));
    Signals {
        gpc: gpc.any(|value| value.trim() == "1"),
        country,
        operator_asks: country.is_some_and(|country| options.ask_countries.contains(&country)),
    }
}

/// A browser gets its identifier with the first event that is stored.
pub async fn record(
    State(server): State<Server>,
    Extension(caller): Extension<Caller>,
    Extension(signals): Extension<Signals>,
    headers: HeaderMap,
    Body(event): Body<Event>,
) -> Result<Response, ApiError> {
    let is_ours = |identifier: &String| identifier.len() == 48 && hex::decode(identifier).is_ok();
    let known = server.cookies.read(&headers, MEASURE).filter(is_ours);
    let identifier = match &known {
        Some(known) => known.clone(),
        None => new_secret()?.expose_secret().to_owned(),
    };
    server.site.engine.record_usage(&caller, signals, &identifier, event).await?;
    let mut response = StatusCode::NO_CONTENT.into_response();
    if known.is_none() {
        server.cookies.write(&mut response, MEASURE, Some(&identifier));
    }
    Ok(response)
}

pub async fn gpc_support() -> Json<Value> {
    Json(json!({ "gpc": true, "lastUpdate": "2026-12-25" }))
}

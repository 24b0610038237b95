//! What keeps other sites out of a server that a browser can reach.

use std::net::IpAddr;

use axum::extract::{Request, State};
use axum::http::uri::Authority;
use axum::http::{HeaderName, HeaderValue, StatusCode, header};
use axum::middleware::Next;
use axum::response::Response;
use crewdeck_model::text::quoted;
use url::Url;

use super::{ApiError, Server};

const POLICY: &str = "default-src 'none'; script-src 'self' 'wasm-unsafe-eval'; style-src 'self'; img-src \
    'self'; connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'";

pub async fn check_host_and_origin(State(server): State<Server>, request: Request, next: Next) -> Response {
    match refusal(&request, server.options.public_url.as_ref()) {
        Some(cause) => server.refuse(&request, ApiError::new(StatusCode::FORBIDDEN, cause)),
        None => next.run(request).await,
    }
}

fn refusal(request: &Request, public_url: Option<&Url>) -> Option<String> {
    let header = |name: &str| request.headers().get(name).map(|value| value.to_str().unwrap_or("?"));
    let host = header("host").or(request.uri().authority().map(Authority::as_str)).unwrap_or_default();
    if !is_our_name(host, public_url) {
        return Some(format!(
            "Crewdeck does not answer to the name {}. To use that name, start it with --public-url.",
            quoted(host, 100)
        ));
    }
    // A WebSocket opens with a GET, but no same-origin rule guards what it reads.
    if request.method().is_safe() && header("upgrade").is_none() {
        return None;
    }
    let from_here = match header("origin") {
        Some(origin) => {
            origin.eq_ignore_ascii_case(&format!("http://{host}"))
                || public_url.is_some_and(|url| url.origin().ascii_serialization() == origin)
        }
        // With neither header it is no browser, and so nobody's unwitting deputy.
        None => header("sec-fetch-site").is_none_or(|site| site == "same-origin"),
    };
    (!from_here).then(|| {
        "The request came from another origin, so nothing was changed. Use Crewdeck's \
         own pages; behind a proxy, start it with --public-url."
            .to_owned()
    })
}

/// Another site can point a name of its own at this machine, but not an address or `localhost`.
fn is_our_name(host: &str, public_url: Option<&Url>) -> bool {
    let Ok(authority) = host.parse::<Authority>() else { return false };
    let name = authority.host().to_ascii_lowercase();
    name == "localhost"
        || name.trim_matches(['[', ']']).parse::<IpAddr>().is_ok()
        || public_url.and_then(Url::host_str) == Some(&name)
}

pub async fn add_headers(mut response: Response) -> Response {
    for (name, value) in [
        (header::CONTENT_SECURITY_POLICY, POLICY),
        (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
        (header::REFERRER_POLICY, "same-origin"),
        (header::CACHE_CONTROL, "private, no-store"),
        (HeaderName::from_static("cross-origin-resource-policy"), "same-origin"),
    ] {
        response.headers_mut().entry(name).or_insert(HeaderValue::from_static(value));
    }
    response
}

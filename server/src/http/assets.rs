//! The style sheet and the browser code, which `build.rs` embeds.

use axum::extract::Path;
use axum::http::{HeaderMap, StatusCode, header};
use axum::response::{IntoResponse, Response};

use super::ApiError;

struct Asset {
    name: &'static str,
    plain: &'static [u8],
    gzipped: &'static [u8],
}

include!(concat!(env!("OUT_DIR"), "/assets.rs"));

pub fn has_browser_code() -> bool {
    ASSETS.iter().any(|asset| asset.name.ends_with(".wasm"))
}

pub async fn serve(Path((version, name)): Path<(String, String)>, headers: HeaderMap) -> Response {
    let Some(asset) =
        ASSETS.iter().find(|asset| asset.name == name && PATH.strip_prefix("/assets/") == Some(&version))
    else {
        return ApiError::new(StatusCode::NOT_FOUND, "This release has no such file. Reload the page.")
            .into_response();
    };
    let content_type = match name.rsplit('.').next() {
        Some("css") => "text/css; charset=utf-8",
        Some("js") => "text/javascript; charset=utf-8",
        Some("svg") => "image/svg+xml",
        _ => "application/wasm",
    };
    let common = [
        (header::CONTENT_TYPE, content_type),
        (header::CACHE_CONTROL, "public, max-age=31536000, immutable"),
        (header::VARY, "Accept-Encoding"),
    ];
    if headers
        .get(header::ACCEPT_ENCODING)
        .and_then(|accepted| accepted.to_str().ok())
        .is_some_and(|accepted| accepted.contains("gzip"))
    {
        (common, [(header::CONTENT_ENCODING, "gzip")], asset.gzipped).into_response()
    } else {
        (common, asset.plain).into_response()
    }
}

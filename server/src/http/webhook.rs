//! `/webhooks/github`. Deliveries can be late, out of order or lost, so one only brings a poll forward.

use axum::Json;
use axum::body::to_bytes;
use axum::extract::{Request, State};
use axum::http::StatusCode;
use crewdeck_github::webhook::{event, is_signed, parse};
use secrecy::ExposeSecret;
use serde_json::{Value, json};

use super::{ApiError, Server};

/// GitHub's own limit.
const LARGEST_DELIVERY: usize = 25 << 20;

pub async fn receive(State(server): State<Server>, request: Request) -> Result<Json<Value>, ApiError> {
    let off = || {
        ApiError::new(
            StatusCode::NOT_FOUND,
            "Webhooks are off. Set CREWDECK_WEBHOOK_SECRET to the webhook's secret, and start Crewdeck again.",
        )
    };
    let unsigned = || {
        ApiError::new(
            StatusCode::UNAUTHORIZED,
            "X-Hub-Signature-256 is missing or wrong. Give GitHub and Crewdeck the same secret.",
        )
    };
    let secret = server.options.webhook_secret.as_ref().ok_or_else(off)?;
    let signature = request
        .headers()
        .get("x-hub-signature-256")
        .and_then(|value| hex::decode(value.as_bytes().strip_prefix(b"sha256=")?).ok())
        .ok_or_else(unsigned)?;
    let body = to_bytes(request.into_body(), LARGEST_DELIVERY).await;
    let body = body.map_err(|_| {
        ApiError::new(StatusCode::PAYLOAD_TOO_LARGE, "The delivery is larger than 25 MB, which is the limit.")
    })?;
    if !is_signed(secret.expose_secret(), &body, &signature) {
        return Err(unsigned());
    }
    let delivery = parse(&body).ok_or(ApiError::new(
        StatusCode::BAD_REQUEST,
        "The delivery is not a JSON object, as GitHub's are.",
    ))?;
    let hastened = match event(&delivery) {
        Some(event) => server.site.engine.poll_sooner(&event).await?,
        None => 0,
    };
    Ok(Json(json!({ "hastened": hastened })))
}

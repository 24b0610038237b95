//! The HTTP server. Every request passes `guard`; all but the routes in `open` also pass `auth`.

mod assets;
mod auth;
mod guard;
mod live;
mod problem;
mod sessions;
mod sign_in;
mod webhook;

use std::sync::Arc;

use axum::extract::{Request, State};
use axum::http::StatusCode;
use axum::middleware::from_fn_with_state;
use axum::response::Response;
use axum::routing::{get, post};
use axum::{Json, Router};
use crewdeck_engine::Engine;
use crewdeck_web::Site;
use url::Url;

pub use self::problem::Problem;
use crate::api;

pub struct Options {
    pub public_url: Option<Url>,
    pub webhook_secret: Option<String>,
    pub is_demo: bool,
}

#[derive(Clone)]
struct Server {
    site: Site,
    options: Arc<Options>,
}

pub fn router(engine: &Engine, options: Options, port: u16) -> Router {
    let site = Site {
        engine: engine.clone(),
        assets: assets::PATH,
        has_browser_code: assets::has_browser_code(),
        is_demo: options.is_demo,
    };
    let sessions = sessions::layer(engine, &options, port);
    let server = Server { site, options: Arc::new(options) };

    let signed_in = Router::new()
        .route("/live", get(live::connect))
        .fallback(not_found)
        .with_state(server.clone())
        .merge(server.site.routes())
        .merge(api::routes(engine))
        .method_not_allowed_fallback(async || {
            Problem::new(
                StatusCode::METHOD_NOT_ALLOWED,
                "This route does not take that method. /api/v1/openapi.json lists what each one takes.",
            )
        })
        .layer(from_fn_with_state(server.clone(), auth::require_caller));
    let open = Router::new()
        .route("/sign-in", get(sign_in::by_link).post(sign_in::by_token))
        .route("/sign-out", post(sign_in::sign_out))
        .route("/assets/{version}/{name}", get(assets::serve))
        .with_state(server.clone());
    // Probes and GitHub's deliveries come under whatever name the network gives them, and carry no cookie.
    let under_any_name = Router::new()
        .route("/healthz", get(async || Json(serde_json::json!({ "status": "ok" }))))
        .route("/webhooks/github", post(webhook::receive))
        .with_state(server.clone());
    signed_in
        .merge(open)
        .layer(sessions)
        .layer(from_fn_with_state(server.clone(), guard::check_host_and_origin))
        .merge(under_any_name)
        .layer(axum::middleware::map_response(guard::add_headers))
}

async fn not_found(State(server): State<Server>, request: Request) -> Response {
    server.refuse(
        &request,
        Problem::new(
            StatusCode::NOT_FOUND,
            "There is nothing at this address. Check it for a typing mistake.",
        ),
    )
}

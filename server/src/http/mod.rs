//! The HTTP server. Every request passes `origin`; all but the routes in `open` also pass `auth`.

mod assets;
mod auth;
mod calls;
mod commands;
mod connect;
mod consent;
mod cookies;
mod health;
mod hosts;
mod join;
mod limits;
mod live;
mod log;
mod mcp;
mod oauth;
mod origin;
mod problem;
mod recover;
mod sessions;
mod sign_in;
mod webhook;

use std::sync::Arc;

use axum::Router;
use axum::extract::{Request, State};
use axum::http::{HeaderName, StatusCode};
use axum::middleware::from_fn_with_state;
use axum::response::Response;
use axum::routing::{get, post, post_service};
use crewdeck_engine::Engine;
use crewdeck_github::oauth::App;
use crewdeck_model::consent::Country;
use crewdeck_web::Site;
use url::Url;

pub use self::assets::has_browser_code;
pub use self::auth::Credential;
pub use self::cookies::{Cookies, GITHUB_KEY};
pub use self::limits::Streams;
pub use self::problem::ApiError;
use crate::api;

#[derive(Default)]
pub struct Options {
    pub public_url: Option<Url>,
    pub webhook_secret: Option<secrecy::SecretString>,
    pub country_header: Option<HeaderName>,
    pub ask_countries: Vec<Country>,
    pub github_app: Option<App>,
    pub is_demo: bool,
}

impl Options {
    pub fn public_origin(&self) -> Option<String> {
        self.public_url.as_ref().map(|url| url.origin().ascii_serialization())
    }
}

#[derive(Clone)]
struct Server {
    site: Site,
    options: Arc<Options>,
    cookies: Cookies,
    failures: limits::Failures,
    streams: Streams,
}

pub fn router(engine: &Engine, options: Options, port: u16) -> Router {
    let cookies = Cookies::new(&options, port);
    let site = Site {
        engine: engine.clone(),
        assets: assets::PATH,
        has_browser_code: assets::has_browser_code(),
        is_demo: options.is_demo,
        has_github_sign_in: options.github_app.is_some(),
        github_sign_in_host: options.github_app.as_ref().and_then(App::host).map(str::to_owned),
        public_origin: options.public_origin(),
        consent_cookie: cookies.name(cookies::CONSENT),
    };
    let sessions = sessions::layer(engine, &cookies);
    let server = Server {
        site,
        options: Arc::new(options),
        cookies,
        failures: Default::default(),
        streams: Streams::default(),
    };

    let signed_in = Router::new()
        .route("/live", get(live::connect))
        .route("/usage", post(consent::record))
        .route("/github/connect", post(connect::by_form))
        .route("/metrics", get(health::metrics))
        .route(&format!("/{}", crewdeck_host::calls::PATH), post(hosts::answer_call))
        .route("/mcp", post_service(mcp::service(engine)))
        .fallback(not_found)
        .with_state(server.clone())
        .merge(server.site.routes())
        .merge(
            api::routes(&server.site)
                .layer(axum::Extension(server.streams.clone()))
                .layer(axum::Extension(server.cookies.clone())),
        )
        .method_not_allowed_fallback(async || {
            ApiError::new(
                StatusCode::METHOD_NOT_ALLOWED,
                "This route does not take that method. /api/v1/openapi.json lists what each one takes.",
            )
        })
        .layer(from_fn_with_state(server.clone(), consent::set_cookie))
        .layer(from_fn_with_state(server.clone(), auth::require_caller));
    let open = Router::new()
        .route("/sign-in", get(sign_in::by_link).post(sign_in::by_token))
        .route("/sign-in/github", get(oauth::begin))
        .route("/sign-in/github/callback", get(oauth::finish))
        .route("/join", get(join::show).post(join::accept))
        .route("/recover", get(recover::show).post(recover::accept))
        .route("/hosts/join", post(hosts::join))
        .route_layer(from_fn_with_state(server.clone(), limits::throttle_attempts))
        .route("/hosts/connect", get(hosts::connect))
        .route("/sign-out", post(sign_in::sign_out))
        .route("/assets/{version}/{name}", get(assets::serve))
        .with_state(server.clone());
    // Probes and GitHub's deliveries come under whatever name the network gives them, and carry no cookie.
    let under_any_name = Router::new()
        .route("/healthz", get(health::healthz))
        .route("/.well-known/gpc.json", get(consent::gpc_support))
        .route("/webhooks/github", post(webhook::receive))
        .with_state(server.clone());
    let all = signed_in
        .merge(open)
        .layer(sessions)
        .layer(from_fn_with_state(server.clone(), origin::check_host_and_origin))
        .merge(under_any_name);
    log::logged(all).layer(axum::middleware::map_response(origin::add_headers))
}

async fn not_found(State(server): State<Server>, request: Request) -> Response {
    server.refuse(
        &request,
        ApiError::new(
            StatusCode::NOT_FOUND,
            "There is nothing at this address. Check it for a typing mistake.",
        ),
    )
}

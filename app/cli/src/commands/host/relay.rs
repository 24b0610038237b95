//! Passes this machine's hooks, tool calls and commands on to the server. They come by a socket in a private folder.

use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::sync::Arc;

use anyhow::Result;
use axum::extract::{DefaultBodyLimit, State};
use axum::http::{StatusCode, header};
use axum::response::{IntoResponse, Response};
use axum::routing::post;
use axum::{Json, Router};
use crewdeck_agents::hooks::Moment;
use crewdeck_api::Problem;
use crewdeck_host::calls::{self, Call};
use crewdeck_host::wire::Peer;
use crewdeck_host::{Gate, Terms};
use serde_json::Value;
use tokio::net::UnixListener;
use tokio::sync::watch;

use crate::client::{Address, Published};

pub struct Relay {
    server: watch::Sender<Option<Arc<Peer>>>,
    _published: Published,
    _folder: Option<tempfile::TempDir>,
}

#[derive(Clone)]
struct Route {
    server: watch::Receiver<Option<Arc<Peer>>>,
    gate: Arc<Gate>,
    terms: Terms,
}

impl Relay {
    pub fn start(data_dir: &Path, gate: Arc<Gate>, terms: Terms) -> Result<Self> {
        // A socket's path can have only about 100 bytes.
        let is_too_long = data_dir.as_os_str().len() > 85;
        let folder = is_too_long
            .then(|| tempfile::Builder::new().permissions(PermissionsExt::from_mode(0o700)).tempdir())
            .transpose()?;
        let private = folder.as_ref().map_or(data_dir, |folder| folder.path()).join("relay");
        crewdeck_system::private::create_folder(&private)?;
        let socket = private.join("socket");
        let _ = std::fs::remove_file(&socket);
        let listener = UnixListener::bind(&socket)?;
        let (server, receiver) = watch::channel(None);
        let elsewhere = async || {
            refuse(
                StatusCode::NOT_FOUND,
                "This machine runs a host, not a server. Set CREWDECK_URL and CREWDECK_TOKEN for that command.",
            )
        };
        let router = Router::new()
            .route(&format!("/{}", calls::PATH), post(pass_on))
            .fallback(elsewhere)
            .layer(DefaultBodyLimit::max(16 << 20));
        tokio::spawn(
            axum::serve(listener, router.with_state(Route { server: receiver, gate, terms })).into_future(),
        );
        let address = Address {
            url: "http://localhost".into(),
            token: "none".into(),
            public_url: None,
            socket: Some(socket),
        };
        Ok(Self { server, _published: address.publish(data_dir)?, _folder: folder })
    }

    pub fn through(&self, peer: Peer) -> Arc<Peer> {
        let peer = Arc::new(peer);
        self.server.send_replace(Some(peer.clone()));
        peer
    }
}

async fn pass_on(State(route): State<Route>, Json(mut call): Json<Call>) -> Result<Json<Value>, Response> {
    let location = match &mut call {
        Call::Hook(report) => {
            report.record = None;
            // An answer at a stop would keep the agent going, which is as good as starting it.
            if report.moment == Moment::Stop && !route.terms.allows_runs {
                report.moment = Moment::Other;
            }
            Some(&report.agent.location)
        }
        Call::Tool { origin, .. } => origin.location.as_ref(),
        Call::Command { origin, .. } => {
            // A command works from any folder, but the server hears only of those in the named repositories.
            if let Some(location) = &origin.location
                && !route.gate.admits(location).await
            {
                origin.location = None;
            }
            None
        }
    };
    if !(match location {
        Some(location) => route.gate.admits(location).await,
        None => matches!(call, Call::Command { .. }),
    }) {
        return Err(refuse(
            StatusCode::FORBIDDEN,
            "This folder is in none of the repositories that `crewdeck host` was started with.",
        ));
    }
    let server = route.server.borrow().clone().filter(|server| server.is_connected());
    let server = server.ok_or(refuse(
        StatusCode::SERVICE_UNAVAILABLE,
        "This machine is not connected to its Crewdeck server. Try again later.",
    ))?;
    let answer =
        server.ask(&call).await.map_err(|refusal| refuse(StatusCode::CONFLICT, &refusal.to_string()))?;
    let takes_none =
        matches!(call, Call::Hook(report) if matches!(report.moment, Moment::Other | Moment::End));
    Ok(Json(if takes_none { Value::Null } else { answer }))
}

fn refuse(status: StatusCode, detail: &str) -> Response {
    (status, [(header::CONTENT_TYPE, Problem::CONTENT_TYPE)], Json(Problem::new(status, detail)))
        .into_response()
}

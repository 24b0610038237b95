//! Where hosts join and dial in, and where hooks and tools on the server's own machine call.

use std::sync::Arc;

use async_trait::async_trait;
use axum::extract::State;
use axum::extract::ws::rejection::WebSocketUpgradeRejection;
use axum::extract::ws::{Message, WebSocket, WebSocketUpgrade};
use axum::http::{HeaderMap, StatusCode, header};
use axum::response::Response;
use axum::{Extension, Json};
use crewdeck_engine::{Caller, Engine};
use crewdeck_host::calls::Call;
use crewdeck_host::wire::{LARGEST_MESSAGE, PROTOCOL, PROTOCOL_HEADER, Peer};
use crewdeck_host::{Host, HostError, Reply, Request};
use crewdeck_model::id::HostId;
use crewdeck_model::text::one_line;
use futures_util::{SinkExt, StreamExt};
use secrecy::{ExposeSecret, SecretString};
use serde::Deserialize;
use serde_json::{Value, json};
use tokio::sync::oneshot;

use super::{ApiError, Server, calls};
use crate::api::Body;

#[derive(Deserialize)]
pub struct Joining {
    code: SecretString,
    /// The host that this machine was on this server.
    was: Option<HostId>,
}

pub async fn join(
    State(server): State<Server>,
    Body(joining): Body<Joining>,
) -> Result<Json<Value>, ApiError> {
    let (id, token) =
        server.site.engine.join_host(joining.code.expose_secret(), joining.was.as_ref()).await?;
    Ok(Json(json!({ "id": id, "token": token.expose_secret() })))
}

pub async fn answer_call(
    State(server): State<Server>,
    Extension(caller): Extension<Caller>,
    Body(call): Body<Call, 16>,
) -> Result<Json<Value>, ApiError> {
    Ok(Json(calls::answer(call, &server.site.engine, &caller).await?))
}

pub async fn connect(
    State(server): State<Server>,
    headers: HeaderMap,
    upgrade: Result<WebSocketUpgrade, WebSocketUpgradeRejection>,
) -> Result<Response, ApiError> {
    let engine = server.site.engine;
    let header = |name: &str| headers.get(name).and_then(|value| value.to_str().ok()).unwrap_or_default();
    let caller = engine
        .caller_by_host_token(header(header::AUTHORIZATION.as_str()).trim_start_matches("Bearer "))
        .await?;
    let caller = caller.ok_or(ApiError::new(
        StatusCode::UNAUTHORIZED,
        "This server does not know this host: it was revoked, has joined again elsewhere, or the server \
         has another database now. Copy a new command from Settings, Hosts.",
    ))?;
    let theirs = header(PROTOCOL_HEADER);
    if theirs.parse() != Ok(PROTOCOL) {
        let older = if theirs.parse().is_ok_and(|theirs: u32| theirs > PROTOCOL) { "server" } else { "host" };
        let version = env!("CARGO_PKG_VERSION");
        let detail = format!(
            "The server is Crewdeck {version} and speaks protocol {PROTOCOL}, but the host speaks {}. \
             Upgrade the {older}.",
            one_line(theirs, 20)
        );
        return Err(ApiError::new(StatusCode::CONFLICT, detail));
    }
    let upgrade = upgrade.map_err(|_| {
        ApiError::new(
            StatusCode::BAD_REQUEST,
            "This is no WebSocket. Have the proxy pass the Upgrade header on.",
        )
    })?;
    let upgrade =
        upgrade.max_message_size(LARGEST_MESSAGE).max_frame_size(LARGEST_MESSAGE).read_buffer_size(8 << 10);
    Ok(upgrade.on_upgrade(move |socket| serve(engine, caller, socket)))
}

async fn serve(engine: Engine, caller: Caller, socket: WebSocket) {
    let (peer, outbox) = Peer::new();
    let (sink, stream) = socket.split();
    let host = Arc::new(Remote(peer));
    let sink = sink.with(async |text: String| Ok::<_, axum::Error>(Message::text(text)));
    let (closing, closed) = oneshot::channel::<()>();
    let (hang_up, hung_up) = oneshot::channel::<()>();
    let is_open = |message: &Message| !matches!(message, Message::Close(_));
    let stream = stream
        .map(|message| Some(message.ok().filter(is_open)?.to_text().unwrap_or_default().to_owned()))
        .take_until(hung_up);
    let answer = |call: Call| {
        let engine = engine.clone();
        let caller = caller.clone();
        async move {
            calls::answer(call, &engine, &caller).await.map_err(|error| HostError::Refused(error.report()))
        }
    };
    let carry = async {
        host.0.exchange_frames((outbox, sink, stream), answer).await.detach_all();
        drop(closing);
    };
    let work = async {
        if let Err(error) = engine.serve_host(&caller, host.clone(), closed).await {
            tracing::warn!(owner = caller.name, "a host's link ended: {error}");
        }
        drop(hang_up);
    };
    tokio::join!(carry, work);
}

struct Remote(Peer);

#[async_trait]
impl Host for Remote {
    async fn call(&self, request: Request) -> Result<Reply, HostError> {
        self.0.ask(&request).await
    }

    fn is_connected(&self) -> bool {
        self.0.is_connected()
    }
}

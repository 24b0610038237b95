//! `crewdeck host`: a teammate's machine on a server's board. It only dials out.

mod relay;

use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::{Result, anyhow, bail};
use crewdeck_host::wire::{LARGEST_MESSAGE, PROTOCOL, PROTOCOL_HEADER, Peer};
use crewdeck_host::{Gate, Host, LocalHost, Request, Terms};
use crewdeck_system::{Environment, host_path};
use futures_util::{SinkExt, StreamExt};
use reqwest::{StatusCode, header};
use secrecy::ExposeSecret;
use tokio::signal::unix::{SignalKind, signal};
use tokio_tungstenite::WebSocketStream;
use tokio_tungstenite::tungstenite::handshake::client::generate_key;
use tokio_tungstenite::tungstenite::protocol::{Role, WebSocketConfig};
use tokio_tungstenite::tungstenite::{self, Message};

use self::relay::Relay;
use crate::client::{refusal, why_unreachable};
use crate::flags::HostFlags;
use crate::membership::Membership;
use crate::sources::UsageError;
use crate::{lock, say};

const FIRST_RETRY: Duration = Duration::from_millis(500);
const LONGEST_RETRY: Duration = Duration::from_secs(15);

enum Trouble {
    /// Dialling again cannot help.
    Refused(String),
    Unreachable(String),
}

pub async fn host(flags: HostFlags) -> Result<()> {
    let env = Environment::of_this_process();
    let data_dir = flags.folder.resolve(&env)?;
    let terms = Terms {
        shares_words: flags.share_conversations,
        shares_evidence: flags.share_evidence || flags.share_conversations,
        allows_reclaims: flags.allow_reclaim,
        allows_runs: flags.allow_runs,
        max_runs: flags.max_runs,
    };
    let repos =
        flags.repo.iter().map(|repo| host_path(&repo.canonicalize().unwrap_or(repo.clone()))).collect();
    let name = flags.name.or_else(|| Membership::read(&data_dir)?.name);
    let local = name.iter().fold(
        LocalHost::new(env).saving_in(&data_dir).with_profiles(crate::sources::profiles_file()),
        |local, name| local.named(name),
    );
    let gate = Arc::new(Gate::new(local, repos, terms).await.map_err(|error| UsageError(error.to_string()))?);
    crewdeck_system::private::create_folder(&data_dir)?;
    let _alone = lock::take(&data_dir.join(lock::DATABASE_FILE), || {
        anyhow!(
            "Another Crewdeck already uses {}. Stop it, or choose another folder with --data-dir.",
            data_dir.display()
        )
    })?;
    let http = crewdeck_http::http_client(Duration::from_secs(20))?;
    let mut membership = match flags.server.zip(flags.join) {
        Some((server, code)) => {
            Membership::join(&http, &server, flags.allow_http, code.expose_secret(), &data_dir).await?
        }
        None => Membership::read(&data_dir).ok_or(UsageError(
            "This machine has joined no server. Copy the command from Settings, Hosts.".into(),
        ))?,
    };
    membership.remember_name(name, &data_dir)?;
    let relay = Relay::start(&data_dir, gate.clone(), terms)?;
    let mut interrupt = signal(SignalKind::interrupt())?;
    let mut terminate = signal(SignalKind::terminate())?;
    tokio::select! {
        refused = stay_connected(&http, &membership, gate, &relay, terms) => bail!(refused),
        _ = interrupt.recv() => Ok(()),
        _ = terminate.recv() => Ok(()),
    }
}

/// Returns the server's refusal.
async fn stay_connected(
    http: &reqwest::Client,
    membership: &Membership,
    gate: Arc<Gate>,
    relay: &Relay,
    terms: Terms,
) -> String {
    let mut wait = FIRST_RETRY;
    let mut last_trouble = String::new();
    loop {
        match dial(http, membership).await {
            Ok(socket) => {
                say(format_args!("Connected to {}. {}", membership.server, in_words(terms)));
                let began = Instant::now();
                serve(socket, &gate, relay).await;
                tracing::warn!("The connection was lost. Dialling again.");
                // A server that hangs up at once must not be hammered.
                (wait, last_trouble) =
                    (if began.elapsed() > LONGEST_RETRY { FIRST_RETRY } else { wait }, String::new());
            }
            Err(Trouble::Refused(refusal)) => return refusal,
            Err(Trouble::Unreachable(trouble)) if trouble != last_trouble => {
                tracing::warn!("{} cannot be reached: {trouble} Trying again.", membership.server);
                last_trouble = trouble;
            }
            Err(Trouble::Unreachable(_)) => {}
        }
        tokio::time::sleep(wait).await;
        wait = wait.mul_f32(1.5).min(LONGEST_RETRY);
    }
}

/// Through the HTTP client, so that proxies and certificates work as for any other request.
async fn dial(
    http: &reqwest::Client,
    membership: &Membership,
) -> Result<WebSocketStream<reqwest::Upgraded>, Trouble> {
    let unreachable = |error| Trouble::Unreachable(why_unreachable(error));
    let request = http
        .get(format!("{}/hosts/connect", membership.server))
        .bearer_auth(membership.token.expose_secret())
        .header(PROTOCOL_HEADER, PROTOCOL);
    let request = request.header(header::CONNECTION, "upgrade").header(header::UPGRADE, "websocket");
    let request =
        request.header(header::SEC_WEBSOCKET_VERSION, 13).header(header::SEC_WEBSOCKET_KEY, generate_key());
    let response = request.send().await.map_err(unreachable)?;
    let is_ours = response
        .headers()
        .get(header::CONTENT_TYPE)
        .is_some_and(|kind| kind == crewdeck_api::Problem::CONTENT_TYPE);
    match response.status() {
        StatusCode::SWITCHING_PROTOCOLS => {
            let config = WebSocketConfig::default()
                .max_message_size(Some(LARGEST_MESSAGE))
                .max_frame_size(Some(LARGEST_MESSAGE));
            Ok(WebSocketStream::from_raw_socket(
                response.upgrade().await.map_err(unreachable)?,
                Role::Client,
                Some(config),
            )
            .await)
        }
        status if status.is_client_error() && is_ours => Err(Trouble::Refused(refusal(response).await)),
        _ => Err(Trouble::Unreachable(refusal(response).await)),
    }
}

async fn serve(socket: WebSocketStream<reqwest::Upgraded>, gate: &Arc<Gate>, relay: &Relay) {
    let (peer, outbox) = Peer::new();
    let (sink, stream) = socket.split();
    let peer = relay.through(peer);
    let sink = sink.with(async |text: String| Ok::<_, tungstenite::Error>(Message::text(text)));
    let stream = stream.map(|message| {
        Some(message.ok().filter(|message| !message.is_close())?.to_text().unwrap_or_default().to_owned())
    });
    let answer = |request: Request| {
        let gate = gate.clone();
        async move { gate.call(request).await }
    };
    let mut unfinished = peer.exchange_frames((outbox, sink, stream), answer).await;
    // The next server asks how a reclaim ended, so it must have.
    while unfinished.join_next().await.is_some() {}
}

fn in_words(terms: Terms) -> String {
    let may = |allowed| if allowed { "may" } else { "may not" };
    format!(
        "It {} read conversations, {} see evidence, {} reclaim worktrees, and {} start agents here.",
        may(terms.shares_words),
        may(terms.shares_evidence),
        may(terms.allows_reclaims),
        may(terms.allows_runs)
    )
}

//! Serving an engine until a signal says to stop.

use std::io::{ErrorKind, IsTerminal};
use std::net::SocketAddr;
use std::time::Duration;

use anyhow::{Result, anyhow};
use axum::serve::ListenerExt;
use crewdeck_cli::say;
use crewdeck_engine::Engine;
use secrecy::ExposeSecret;
use tokio::net::TcpListener;
use tokio::signal::unix::{Signal, SignalKind, signal};
use tokio::sync::oneshot;
use tokio::time::timeout;

use crate::http;
use crate::http::Options;

/// How long requests that are under way get to finish.
const DRAIN: Duration = Duration::from_secs(5);

pub struct Listener {
    socket: TcpListener,
    /// Caught from the start, so that a signal during set-up still ends in a clean stop.
    signals: [Signal; 3],
}

impl Listener {
    pub async fn bind(address: SocketAddr) -> Result<Self> {
        let socket = TcpListener::bind(address).await.map_err(|error| match error.kind() {
            ErrorKind::AddrInUse => anyhow!(
                "{address} is already in use, perhaps by another Crewdeck. \
                 Stop that program, or choose another port with --listen."
            ),
            _ => {
                anyhow!("Crewdeck cannot listen on {address}: {error}. Choose another address with --listen.")
            }
        })?;
        Ok(Self {
            socket,
            signals: [
                signal(SignalKind::interrupt())?,
                signal(SignalKind::terminate())?,
                signal(SignalKind::quit())?,
            ],
        })
    }

    /// Where this machine reaches it.
    pub fn address(&self) -> Result<SocketAddr> {
        let mut address = self.socket.local_addr()?;
        if address.ip().is_unspecified() {
            address.set_ip(std::net::Ipv4Addr::LOCALHOST.into());
        }
        Ok(address)
    }

    pub async fn serve(self, engine: &Engine, options: Options, open_browser: bool) -> Result<()> {
        let address = self.address()?;
        let origin = options.public_origin().unwrap_or(format!("http://{address}"));
        let owner = engine.local_owner().await?;
        let link = async || {
            let code = engine.create_sign_in_code(&owner).await?;
            anyhow::Ok(format!("{origin}/sign-in?code={}", code.expose_secret()))
        };
        say(format_args!(
            "Crewdeck is listening on {address}. This link signs you in as {}, once:\n\n  {}\n",
            owner.name,
            link().await?
        ));
        if open_browser && has_desktop() {
            let link = link().await?;
            std::thread::spawn(move || webbrowser::open(&link));
        }

        let (stop, stopped) = oneshot::channel::<()>();
        let router = http::router(engine, options, address.port());
        let socket = self.socket.tap_io(|connection| _ = connection.set_nodelay(true));
        let mut serving = tokio::spawn(
            axum::serve(socket, router.into_make_service_with_connect_info::<SocketAddr>())
                .with_graceful_shutdown(async { _ = stopped.await })
                .into_future(),
        );
        let mut working = tokio::spawn(engine.loops().run());
        let [mut interrupt, mut terminate, mut quit] = self.signals;
        // A server that went on without its background work would show old facts as fresh.
        let outcome = tokio::select! {
            _ = interrupt.recv() => Ok(()),
            _ = terminate.recv() => Ok(()),
            _ = quit.recv() => Ok(()),
            ended = &mut working => Err(anyhow!("The background work ended: {ended:?}. Start Crewdeck \
                again, and please report this.")),
            ended = &mut serving => return Err(anyhow!("The listener ended: {ended:?}. Start Crewdeck again.")),
        };
        drop(stop);
        if !working.is_finished() {
            working.abort();
            // Otherwise it could still be reaching for the database as that closes.
            let _ = working.await;
        }
        let _ = timeout(DRAIN, async { tokio::join!(serving, engine.drain()) }).await;
        let _ = timeout(DRAIN, engine.close()).await;
        outcome
    }
}

/// Without a desktop, a text browser could take over the terminal.
fn has_desktop() -> bool {
    std::io::stdout().is_terminal()
        && (cfg!(target_os = "macos")
            || ["DISPLAY", "WAYLAND_DISPLAY"].iter().any(|name| std::env::var_os(name).is_some()))
}

/// Does nothing where there is no desktop.
pub fn open_in_browser(url: &str) {
    if has_desktop() {
        let _ = webbrowser::open(url);
    }
}

//! The one HTTP client.

use std::time::Duration;

use crate::error::root_cause;
use crate::{Error, Result};

/// Starts a client that follows no redirect, so that a token or a secret URL goes only where it was
/// meant to. Every client starts here, since reqwest is built without cryptography of its own.
#[expect(deprecated, reason = "ring has no post-quantum key exchange, but aws-lc is a large C build")]
pub fn http_client_builder() -> reqwest::ClientBuilder {
    // This fails only when an earlier call has installed it.
    let _ = rustls::crypto::ring::default_provider().install_default();
    reqwest::Client::builder().redirect(reqwest::redirect::Policy::none())
}

pub fn http_client(timeout: Duration) -> Result<reqwest::Client> {
    http_client_builder()
        .user_agent(concat!("crewdeck/", env!("CARGO_PKG_VERSION")))
        .timeout(timeout)
        .build()
        .map_err(|error| {
            Error::Unavailable(format!(
                "HTTPS cannot be set up: {}. Check the system's CA certificates.",
                root_cause(&error)
            ))
        })
}

/// A URL that a secret may travel to: HTTPS, or plain HTTP on this machine.
pub fn private_url(text: &str) -> Result<url::Url, String> {
    let url = url::Url::parse(text.trim()).map_err(|error| format!("it is not a URL ({error})"))?;
    let loopback = match url.host() {
        Some(url::Host::Domain(name)) => name == "localhost",
        Some(url::Host::Ipv4(address)) => address.is_loopback(),
        Some(url::Host::Ipv6(address)) => address.is_loopback(),
        None => false,
    };
    match url.scheme() {
        "https" => Ok(url),
        "http" if loopback => Ok(url),
        _ => Err("it must start with https:// (or http:// for this machine), since a secret is sent to it"
            .to_owned()),
    }
}

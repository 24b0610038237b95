//! The HTTP client that Crewdeck uses for GitHub, for the chat and for its own server, and which addresses are safe.

use std::time::Duration;

#[derive(Debug, thiserror::Error)]
#[error("HTTPS cannot be set up: {}. Check the system's CA certificates.", root_cause(.0))]
pub struct SetupError(#[from] reqwest::Error);

/// Starts a client that follows no redirect, so that a token or a secret URL goes only where it was
/// meant to. Every client starts here, since reqwest is built without cryptography of its own.
#[expect(deprecated, reason = "ring has no post-quantum key exchange, but aws-lc is a large C build")]
pub fn http_client_builder() -> reqwest::ClientBuilder {
    // This fails only when an earlier call has installed it.
    let _ = rustls::crypto::ring::default_provider().install_default();
    reqwest::Client::builder().redirect(reqwest::redirect::Policy::none())
}

pub fn http_client(timeout: Duration) -> Result<reqwest::Client, SetupError> {
    let user_agent = concat!("crewdeck/", env!("CARGO_PKG_VERSION"));
    Ok(http_client_builder().user_agent(user_agent).timeout(timeout).build()?)
}

/// Returns the innermost cause, which is the one that says what happened.
pub fn root_cause(mut error: &(dyn std::error::Error + 'static)) -> String {
    while let Some(source) = error.source() {
        error = source;
    }
    error.to_string()
}

/// Says whether the other side answered a TLS handshake with something else, such as plain HTTP.
pub fn is_not_tls(error: &reqwest::Error) -> bool {
    let mut cause: Option<&(dyn std::error::Error + 'static)> = Some(error);
    while let Some(error) = cause {
        if let Some(rustls::Error::InvalidMessage(_)) = error.downcast_ref() {
            return true;
        }
        // The `source` of an I/O error skips the error that it wraps.
        cause = match error.downcast_ref::<std::io::Error>().and_then(std::io::Error::get_ref) {
            Some(wrapped) => Some(wrapped),
            None => error.source(),
        };
    }
    false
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

/// `text`, if it is a path on this server and so safe to redirect to.
pub fn path_on_this_server(text: &str) -> Option<&str> {
    let plain = text.bytes().all(|byte| byte.is_ascii_graphic() && byte != b'\\');
    (plain && text.starts_with('/') && !text.starts_with("//")).then_some(text)
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_redirect_never_leaves_this_server() {
        assert_eq!(super::path_on_this_server("/inbox?lead=t-1"), Some("/inbox?lead=t-1"));
        for elsewhere in
            ["", "https://other.example/", "//other.example", "/\\other.example", "/\t/other.example"]
        {
            assert_eq!(super::path_on_this_server(elsewhere), None, "{elsewhere}");
        }
    }
}

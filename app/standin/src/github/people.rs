//! Whose token a request has.

use axum::http::{HeaderMap, header};

use super::World;

/// The login of the server's own token.
const SERVERS_LOGIN: &str = "dev-a";
const PERSONAL: &str = "dummy-token-of-";

pub fn token_of(login: &str) -> String {
    format!("{PERSONAL}{login}")
}

pub fn login(world: &World, headers: &HeaderMap) -> Option<String> {
    let credential = headers.get(header::AUTHORIZATION)?.to_str().ok()?;
    // gh uses the older word.
    let token = credential.strip_prefix("Bearer ").or(credential.strip_prefix("token "))?;
    if token == world.token {
        return Some(SERVERS_LOGIN.into());
    }
    let login = token.strip_prefix(PERSONAL)?;
    world.revoked.iter().all(|revoked| revoked != login).then(|| login.into())
}

//! Opening the GitHub tokens of the caller's browser. That takes both its session and its key, so no API token, tool,
//! hook, host or loop gets one.

use secrecy::SecretString;

use crate::store::Db;
use crate::{Caller, Result, seal};

pub struct Connection {
    pub host: String,
    pub login: String,
    pub token: SecretString,
}

pub async fn all(db: &mut Db<'_>, caller: &Caller) -> Result<Vec<Connection>> {
    let (Some(session), Some(key)) = (&caller.session, &caller.browser_key) else { return Ok(Vec::new()) };
    let rows: Vec<(String, String, String)> = db
        .all(sql!(
            "SELECT host, login, sealed_token FROM github_connections WHERE session_hash = ? ORDER BY host",
            session
        ))
        .await?;
    let open = |(host, login, sealed): (String, String, String)| {
        Some(Connection { token: seal::open(key, &context(session, &host, &login), &sealed)?, host, login })
    };
    Ok(rows.into_iter().filter_map(open).collect())
}

pub async fn find(db: &mut Db<'_>, caller: &Caller, host: &str) -> Result<Option<Connection>> {
    Ok(all(db, caller).await?.into_iter().find(|connection| connection.host == host))
}

/// Whoever can edit the store cannot move a token to another session, or have it sent to another host.
pub fn context(session: &str, host: &str, login: &str) -> String {
    format!("{session} {host} {login}")
}

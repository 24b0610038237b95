//! The `github_connections` table. A row is deleted with its session.

use crate::Result;
use crate::store::Tx;

pub async fn set(tx: &mut Tx<'_>, session: &str, host: &str, login: &str, sealed_token: &str) -> Result<()> {
    let upsert = sql!(
        "INSERT INTO github_connections (session_hash, host, login, sealed_token) VALUES (?, ?, ?, ?) \
         ON CONFLICT (session_hash, host) DO UPDATE SET login = excluded.login, sealed_token = excluded.sealed_token",
        session,
        host,
        login,
        sealed_token
    );
    tx.run(upsert).await.map(drop)
}

/// With no host, it deletes all of the session's. Returns whether there was any.
pub async fn delete(tx: &mut Tx<'_>, session: &str, host: Option<String>) -> Result<bool> {
    let delete = sql!("DELETE FROM github_connections WHERE session_hash = ?", session);
    tx.run(delete.then_unless_null(sql!(" AND host = ?", host))).await
}

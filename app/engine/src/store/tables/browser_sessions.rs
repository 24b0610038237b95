//! The `sessions` table. It holds only the hash of each browser's session id.

use crewdeck_model::Time;

use crate::Result;
use crate::caller::SignIn;
use crate::ids::sha256;
use crate::store::{Sql, Tx};

pub async fn insert(
    tx: &mut Tx<'_>,
    id: &str,
    sign_in: &SignIn,
    browser: &str,
    expires_at: Time,
) -> Result<()> {
    let insert = sql!(
        "INSERT INTO sessions (hash, person_id, token_id, let_in_by, printed_on, name, created_at, expires_at) VALUES \
         (?, ?, ?, ?, ?, ?, ?, ?)",
        sha256(id),
        sign_in.person,
        sign_in.token,
        sign_in.let_in_by,
        sign_in.printed_on,
        browser,
        tx.now,
        expires_at
    );
    tx.run_quietly(insert).await.map(drop)
}

pub async fn note_use(tx: &mut Tx<'_>, hash: &str) -> Result<()> {
    tx.run_quietly(sql!("UPDATE sessions SET used_at = ? WHERE hash = ?", tx.now, hash)).await.map(drop)
}

pub async fn dismiss_recoveries(tx: &mut Tx<'_>, hash: Option<String>) -> Result<()> {
    tx.run(sql!("UPDATE sessions SET recoveries_seen_at = ? WHERE hash = ?", tx.now, hash)).await.map(drop)
}

/// Open tabs check their session after each change, so they notice at once.
pub async fn delete_where(tx: &mut Tx<'_>, which: Sql) -> Result<()> {
    tx.run(sql!("DELETE FROM sessions WHERE ").then(which)).await.map(drop)
}

//! The `tokens` table. It holds only each token's hash.

use crewdeck_model::id::{PersonId, TokenId};
use secrecy::{ExposeSecret, SecretString};

use crate::ids::{new_id, sha256};
use crate::store::{Channel, Sql, Tx};
use crate::{Caller, Result};

pub async fn insert(
    tx: &mut Tx<'_>,
    person: &PersonId,
    token: &SecretString,
    name: &str,
    is_local: bool,
) -> Result<()> {
    let insert = sql!(
        "INSERT INTO tokens (id, person_id, hash, name, is_local, created_at) VALUES (?, ?, ?, ?, ?, ?)",
        new_id::<TokenId>()?,
        person,
        sha256(token.expose_secret()),
        name,
        is_local,
        tx.now
    );
    tx.run(insert).await.map(drop)
}

pub async fn set_maker(tx: &mut Tx<'_>, token: &SecretString, maker: &Caller) -> Result<()> {
    let update = sql!(
        "UPDATE tokens SET parent_id = ?, let_in_by = ? WHERE hash = ?",
        maker.token,
        maker.let_in_by,
        sha256(token.expose_secret())
    );
    tx.run(update).await.map(drop)
}

pub async fn set_server(tx: &mut Tx<'_>, token: &SecretString, server: i64) -> Result<()> {
    tx.run_quietly(sql!("UPDATE tokens SET server = ? WHERE hash = ?", server, sha256(token.expose_secret())))
        .await
        .map(drop)
}

pub async fn pass_children_to_parent(tx: &mut Tx<'_>, id: &TokenId) -> Result<()> {
    let update = sql!(
        "UPDATE tokens SET parent_id = (SELECT parent_id FROM tokens WHERE id = ?) WHERE parent_id = ?",
        id,
        id
    );
    tx.run(update).await.map(drop)
}

pub async fn note_use(tx: &mut Tx<'_>, hash: &str) -> Result<()> {
    tx.run_quietly(sql!("UPDATE tokens SET used_at = ? WHERE hash = ?", tx.now, hash)).await.map(drop)
}

pub async fn delete_where(tx: &mut Tx<'_>, which: Sql) -> Result<()> {
    if tx.run(sql!("DELETE FROM tokens WHERE ").then(which)).await? {
        tx.notify(Channel::LocalToken);
    }
    Ok(())
}

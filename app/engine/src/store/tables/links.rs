//! The tables of one-time links: `sign_in_links`, `invitations` and `recovery_links`. They hold only each code's hash.

use crewdeck_model::Time;
use crewdeck_model::id::{InvitationId, PersonId};
use crewdeck_model::person::Role;
use secrecy::{ExposeSecret, SecretString};

use crate::ids::{new_id, sha256};
use crate::store::{Sql, Tx};
use crate::{Caller, Result};

pub async fn insert_sign_in(
    tx: &mut Tx<'_>,
    code: &SecretString,
    person: &PersonId,
    printed_on: &str,
    until: Time,
) -> Result<()> {
    let insert = sql!(
        "INSERT INTO sign_in_links (hash, person_id, printed_on, expires_at) VALUES (?, ?, ?, ?)",
        sha256(code.expose_secret()),
        person,
        printed_on,
        until
    );
    tx.run_quietly(insert).await.map(drop)
}

/// Uses the code up, and returns whom it signs in and where it was printed.
pub async fn use_sign_in(tx: &mut Tx<'_>, code: &str) -> Result<Option<(PersonId, Option<String>)>> {
    let delete = sql!(
        "DELETE FROM sign_in_links WHERE hash = ? AND expires_at > ? RETURNING person_id, printed_on",
        sha256(code),
        tx.now
    );
    tx.optional(delete).await
}

pub async fn delete_sign_ins_where(tx: &mut Tx<'_>, which: Sql) -> Result<()> {
    tx.run_quietly(sql!("DELETE FROM sign_in_links WHERE ").then(which)).await.map(drop)
}

pub async fn insert_invitation(
    tx: &mut Tx<'_>,
    code: &SecretString,
    name: &str,
    role: Role,
    by: &Caller,
    until: Time,
) -> Result<()> {
    let insert = sql!(
        "INSERT INTO invitations (id, hash, name, role, invited_by, token_id, expires_at) VALUES (?, ?, \
         ?, ?, ?, ?, ?)",
        new_id::<InvitationId>()?,
        sha256(code.expose_secret()),
        name,
        role,
        by.id,
        by.token,
        until
    );
    tx.run(insert).await.map(drop)
}

/// Ends the links of these invitations for good, also if the clock is set back.
pub async fn lapse_invitations_where(tx: &mut Tx<'_>, which: Sql) -> Result<()> {
    tx.run(sql!("UPDATE invitations SET expires_at = 0 WHERE ").then(which)).await.map(drop)
}

pub async fn delete_invitations_where(tx: &mut Tx<'_>, which: Sql) -> Result<()> {
    tx.run(sql!("DELETE FROM invitations WHERE ").then(which)).await.map(drop)
}

pub async fn insert_recovery(
    tx: &mut Tx<'_>,
    code: &SecretString,
    person: &PersonId,
    by: &Caller,
    until: Time,
) -> Result<()> {
    let insert = sql!(
        "INSERT INTO recovery_links (hash, person_id, made_by, token_id, expires_at) VALUES (?, ?, ?, ?, \
         ?)",
        sha256(code.expose_secret()),
        person,
        by.id,
        by.token,
        until
    );
    tx.run(insert).await.map(drop)
}

pub async fn use_recovery(tx: &mut Tx<'_>, code: &str) -> Result<()> {
    let update = sql!("UPDATE recovery_links SET used_at = ? WHERE hash = ?", tx.now, sha256(code));
    tx.run(update).await.map(drop)
}

/// Ends those of these links that were not used.
pub async fn withdraw_recoveries_where(tx: &mut Tx<'_>, which: Sql) -> Result<()> {
    tx.run(sql!("DELETE FROM recovery_links WHERE used_at IS NULL AND ").then(which)).await.map(drop)
}

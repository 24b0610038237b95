//! The `hosts` table.

use crewdeck_host::Machine;
use crewdeck_model::history::Agent;
use crewdeck_model::id::{HostId, PersonId, TokenId};
use crewdeck_model::limits::NAME_CHARS;
use crewdeck_model::reclaim::Policy;
use crewdeck_model::text::one_line;
use crewdeck_model::{Time, TimeDelta};
use secrecy::{ExposeSecret, SecretString};

use crate::ids::{new_id, sha256};
use crate::store::{Channel, Db, Json, Sql, Tx};
use crate::{Caller, Result};

/// A column of a query on `hosts h`, and its comma.
pub const REVOKED: &str =
    "CAST(CASE WHEN h.is_local = 0 AND h.token_hash IS NULL THEN 1 ELSE 0 END AS BIGINT) AS revoked, ";

row_struct! {
    pub struct LocalHostRow {
        pub id: HostId,
        pub owner_id: PersonId,
    }
}

/// Returns `None` until the first admin has been added.
pub async fn find_local(db: &mut Db<'_>) -> Result<Option<LocalHostRow>> {
    db.optional(sql!("SELECT id, owner_id FROM hosts WHERE is_local = 1")).await
}

pub async fn local(db: &mut Db<'_>) -> Result<LocalHostRow> {
    Ok(find_local(db).await?.ok_or(sqlx::Error::RowNotFound)?)
}

pub async fn insert_local(tx: &mut Tx<'_>, name: &str, owner: &PersonId) -> Result<()> {
    let insert = sql!(
        "INSERT INTO hosts (id, name, owner_id, is_local) VALUES (?, ?, ?, 1)",
        new_id::<HostId>()?,
        name,
        owner
    );
    tx.run(insert).await.map(drop)
}

pub async fn invite(
    tx: &mut Tx<'_>,
    id: &HostId,
    by: &Caller,
    code: &SecretString,
    until: Time,
) -> Result<()> {
    let insert = sql!(
        "INSERT INTO hosts (id, name, owner_id, is_local, join_hash, join_by, join_token_id) VALUES (?, \
         '', ?, 0, ?, ?, ?) ON CONFLICT (id) DO UPDATE SET join_hash = excluded.join_hash, join_by = \
         excluded.join_by, join_token_id = excluded.join_token_id",
        id,
        by.id,
        sha256(code.expose_secret()),
        until,
        by.token
    );
    tx.run_quietly(insert).await.map(drop)
}

pub async fn delete_expired_invitations(tx: &mut Tx<'_>) -> Result<()> {
    let delete = sql!(
        "DELETE FROM hosts WHERE is_local = 0 AND version IS NULL AND token_hash IS NULL AND join_by <= ?",
        tx.now
    );
    tx.run_quietly(delete).await.map(drop)
}

pub async fn withdraw_codes_made_with(tx: &mut Tx<'_>, tokens: &[TokenId]) -> Result<()> {
    tx.run_quietly(sql!("UPDATE hosts SET join_hash = NULL WHERE join_token_id IN (?)", tokens))
        .await
        .map(drop)
}

/// Uses the code up, and returns its host and that host's owner.
pub async fn use_code(tx: &mut Tx<'_>, code: &str) -> Result<Option<(HostId, PersonId)>> {
    let update = sql!(
        "UPDATE hosts SET join_hash = NULL WHERE join_hash = ? AND join_by > ? RETURNING id, owner_id",
        sha256(code),
        tx.now
    );
    tx.optional(update).await
}

pub async fn delete_if_never_connected(tx: &mut Tx<'_>, id: &HostId) -> Result<bool> {
    tx.run_quietly(sql!("DELETE FROM hosts WHERE id = ? AND version IS NULL", id)).await
}

pub async fn set_token(tx: &mut Tx<'_>, id: &HostId, token: &SecretString) -> Result<()> {
    tx.touched.hosts.insert(id.clone());
    let update = sql!(
        "UPDATE hosts SET token_hash = ?, link = NULL, removed = 0 WHERE id = ?",
        sha256(token.expose_secret()),
        id
    );
    if tx.run(update).await? {
        tx.notify(Channel::HostRevoked);
    }
    Ok(())
}

pub async fn revoke_where(tx: &mut Tx<'_>, which: Sql) -> Result<()> {
    let update = sql!("UPDATE hosts SET token_hash = NULL, join_hash = NULL, link = NULL WHERE ").then(which);
    if tx.run(update).await? {
        tx.notify(Channel::HostRevoked);
    }
    Ok(())
}

pub async fn remove(tx: &mut Tx<'_>, id: &HostId) -> Result<()> {
    tx.touched.hosts.insert(id.clone());
    tx.run(sql!("UPDATE hosts SET removed = 1, join_hash = NULL WHERE id = ?", id)).await.map(drop)
}

pub async fn set_reclaim_policy(tx: &mut Tx<'_>, id: &HostId, policy: Policy) -> Result<()> {
    tx.run(sql!("UPDATE hosts SET reclaim_policy = ? WHERE id = ?", policy, id)).await.map(drop)
}

pub async fn note_connection(tx: &mut Tx<'_>, id: &HostId, machine: &Machine, connection: i64) -> Result<()> {
    tx.touched.hosts.insert(id.clone());
    let update = sql!(
        "UPDATE hosts SET name = ?, home = ?, data_dir = ?, version = ?, shares_words = ?, shares_evidence = ?, \
         allows_reclaims = ?, allows_runs = ?, max_runs = ?, link = ? WHERE id = ?",
        one_line(&machine.name, NAME_CHARS),
        machine.home,
        machine.data_dir,
        one_line(&machine.version, NAME_CHARS),
        machine.terms.shares_words,
        machine.terms.shares_evidence,
        machine.terms.allows_reclaims,
        machine.terms.allows_runs,
        machine.terms.max_runs,
        connection,
        id
    );
    tx.run(update).await.map(drop)
}

pub async fn installed_agents(db: &mut Db<'_>, id: &HostId) -> Result<Vec<Agent>> {
    let stored: Option<Json<_>> =
        db.value(sql!("SELECT installed_agents FROM hosts WHERE id = ?", id)).await?;
    Ok(stored.map(|json| json.0).unwrap_or_default())
}

pub async fn set_installed_agents(tx: &mut Tx<'_>, id: &HostId, agents: Vec<Agent>) -> Result<()> {
    tx.run(sql!("UPDATE hosts SET installed_agents = ? WHERE id = ?", Json(agents), id)).await.map(drop)
}

pub async fn set_clock_ahead(tx: &mut Tx<'_>, id: &HostId, ahead: TimeDelta) -> Result<()> {
    let update = sql!("UPDATE hosts SET clock_ahead = ? WHERE id = ?", ahead.num_milliseconds(), id);
    tx.run_quietly(update).await.map(drop)
}

pub async fn mark_online(tx: &mut Tx<'_>, id: &HostId, server: i64) -> Result<()> {
    tx.touched.hosts.insert(id.clone());
    tx.run(sql!("UPDATE hosts SET server = ?, away_since = NULL WHERE id = ?", server, id)).await.map(drop)
}

/// Returns the hosts that meet this condition and were online.
pub async fn mark_offline_where(tx: &mut Tx<'_>, which: Sql) -> Result<Vec<HostId>> {
    let update = sql!("UPDATE hosts SET server = NULL, away_since = ? WHERE server IS NOT NULL AND ", tx.now);
    let changed = tx.run_returning(update.then(which).then(sql!(" RETURNING id"))).await?;
    let changed: Vec<HostId> = changed.into_iter().map(|(id,)| id).collect();
    tx.touched.hosts.extend(changed.clone());
    Ok(changed)
}

//! The `digests` table, which holds those on their way to an agent, and `wakes`, which counts the turns that they start.

use crewdeck_model::id::{DigestId, RunId};
use crewdeck_model::thread::Thread;
use crewdeck_model::watch::digest::Route;

use crate::Result;
use crate::store::{Json, Sql, Tx};

pub async fn insert(
    tx: &mut Tx<'_>,
    id: &DigestId,
    thread: &Thread,
    own_id: Option<&str>,
    run: Option<&RunId>,
    route: Route,
    lines: &[String],
) -> Result<()> {
    let insert = sql!(
        "INSERT INTO digests (id, thread_id, host_id, own_id, run_id, route, lines, created_at) VALUES \
         (?, ?, ?, ?, ?, ?, ?, ?)",
        id,
        thread.id,
        thread.host_id,
        own_id.map(str::to_owned),
        run.cloned(),
        route,
        Json(lines.to_vec()),
        tx.now
    );
    tx.run(insert).await.map(drop)
}

/// Returns each deleted digest with its run and its route.
pub async fn delete_where(tx: &mut Tx<'_>, which: Sql) -> Result<Vec<(DigestId, Option<RunId>, Route)>> {
    tx.run_returning(
        sql!("DELETE FROM digests WHERE ").then(which).then(sql!(" RETURNING id, run_id, route")),
    )
    .await
}

/// Returns false when the digest has been confirmed meanwhile.
pub async fn stop_looking_for(tx: &mut Tx<'_>, id: &DigestId) -> Result<bool> {
    tx.run(sql!("UPDATE digests SET own_id = NULL WHERE id = ?", id)).await
}

/// Returns false when this sending has been counted for that cause already.
pub async fn count_wake(tx: &mut Tx<'_>, thread: &Thread, sending: &str, cause: &str) -> Result<bool> {
    let insert = sql!(
        "INSERT INTO wakes (sending_id, cause_id, person_id, thread_id, created_at) VALUES (?, ?, ?, ?, \
         ?) ON CONFLICT DO NOTHING",
        sending,
        cause,
        thread.owner_id,
        thread.id,
        tx.now
    );
    tx.run(insert).await
}

pub async fn uncount_wakes(tx: &mut Tx<'_>, digest: &DigestId) -> Result<()> {
    tx.run(sql!("DELETE FROM wakes WHERE sending_id = ?", digest)).await.map(drop)
}

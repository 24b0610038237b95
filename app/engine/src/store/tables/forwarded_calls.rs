//! The `errands` table, in which one server leaves calls for another.

use crewdeck_model::id::CallId;

use crate::Result;
use crate::store::{Channel, Json, Sql, Tx};

pub async fn insert(tx: &mut Tx<'_>, id: &CallId, server: i64, asked_by: i64, request: String) -> Result<()> {
    let insert = sql!(
        "INSERT INTO errands (id, server, asked_by, request, created_at) VALUES (?, ?, ?, ?, ?)",
        id,
        server,
        asked_by,
        request,
        tx.now
    );
    if tx.run_quietly(insert).await? {
        tx.notify(Channel::Calls(server));
    }
    Ok(())
}

/// Returns each call for this server that has not been taken before.
pub async fn take(tx: &mut Tx<'_>, server: i64) -> Result<Vec<(CallId, String)>> {
    tx.all(sql!("UPDATE errands SET taken = 1 WHERE server = ? AND taken = 0 RETURNING id, request", server))
        .await
}

pub async fn set_answer(
    tx: &mut Tx<'_>,
    id: &CallId,
    answer: &Json<Result<serde_json::Value>>,
) -> Result<()> {
    if tx.run_quietly(sql!("UPDATE errands SET answer = ? WHERE id = ?", answer, id)).await? {
        tx.notify(Channel::Answer(id.clone()));
    }
    Ok(())
}

pub async fn delete_where(tx: &mut Tx<'_>, which: Sql) -> Result<()> {
    tx.run_quietly(sql!("DELETE FROM errands WHERE ").then(which)).await.map(drop)
}

//! The `presses` table: the forms that were sent, and what each was answered.

use crewdeck_model::TimeDelta;
use crewdeck_model::live::Done;

use crate::Result;
use crate::store::{Json, Tx};

/// A browser can send a form again when it restores its tabs, days later.
const KEPT_FOR: TimeDelta = TimeDelta::days(30);

/// Returns false when it is there already.
pub async fn insert(tx: &mut Tx<'_>, hash: &str) -> Result<bool> {
    tx.run_quietly(sql!("DELETE FROM presses WHERE created_at < ?", tx.now - KEPT_FOR)).await?;
    tx.run_quietly(sql!(
        "INSERT INTO presses (hash, created_at) VALUES (?, ?) ON CONFLICT DO NOTHING",
        hash,
        tx.now
    ))
    .await
}

pub async fn set_answer(tx: &mut Tx<'_>, hash: &str, answer: Done) -> Result<()> {
    tx.run_quietly(sql!("UPDATE presses SET answer = ? WHERE hash = ?", Json(answer), hash)).await.map(drop)
}

pub async fn delete(tx: &mut Tx<'_>, hash: &str) -> Result<()> {
    tx.run_quietly(sql!("DELETE FROM presses WHERE hash = ?", hash)).await.map(drop)
}

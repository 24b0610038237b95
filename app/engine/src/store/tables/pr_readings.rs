//! The `pr_readings` table: each PR's last full reading, while its fingerprint can show that it still holds.

use std::collections::HashMap;

use crewdeck_model::id::PrId;
use crewdeck_model::pr::{Fingerprint, Reading};

use crate::Result;
use crate::store::{Db, Json, Tx};

pub async fn store(tx: &mut Tx<'_>, id: &PrId, fingerprint: &Fingerprint, reading: &Reading) -> Result<()> {
    let insert = sql!(
        "INSERT INTO pr_readings (pr_id, fingerprint, read_at, reading) VALUES (?, ?, ?, ?) ON CONFLICT (pr_id) \
         DO UPDATE SET fingerprint = excluded.fingerprint, read_at = excluded.read_at, reading = excluded.reading",
        id,
        Json(fingerprint.clone()),
        tx.now,
        Json(reading.clone())
    );
    tx.run_quietly(insert).await.map(drop)
}

/// Their next poll reads them in full.
pub async fn forget(tx: &mut Tx<'_>, ids: &[PrId]) -> Result<()> {
    tx.run_quietly(sql!("DELETE FROM pr_readings WHERE pr_id IN (?)", ids)).await.map(drop)
}

/// A reading's format is free to change with the rules, since none is kept across such a change.
pub async fn forget_all(tx: &mut Tx<'_>) -> Result<()> {
    tx.run_quietly(sql!("DELETE FROM pr_readings")).await.map(drop)
}

pub async fn load(db: &mut Db<'_>, ids: &[PrId]) -> Result<HashMap<PrId, Reading>> {
    let rows: Vec<(PrId, Json<Reading>)> =
        db.all(sql!("SELECT pr_id, reading FROM pr_readings WHERE pr_id IN (?)", ids)).await?;
    Ok(rows.into_iter().map(|(id, Json(reading))| (id, reading)).collect())
}

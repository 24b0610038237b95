//! The `snoozes` table: the PRs that each person has hidden until they change.

use crewdeck_model::id::{PersonId, PrId};
use crewdeck_model::pr::Readiness;

use crate::Result;
use crate::store::Tx;

pub async fn insert(tx: &mut Tx<'_>, pr: &PrId, person: &PersonId, readiness: Readiness) -> Result<()> {
    let insert =
        sql!("INSERT INTO snoozes (pr_id, person_id, readiness) VALUES (?, ?, ?)", pr, person, readiness);
    tx.run(insert).await.map(drop)
}

pub async fn end(tx: &mut Tx<'_>, pr: &PrId, person: &PersonId) -> Result<()> {
    tx.run(sql!("DELETE FROM snoozes WHERE pr_id = ? AND person_id = ?", pr, person)).await.map(drop)
}

pub async fn end_all(tx: &mut Tx<'_>, pr: &PrId) -> Result<()> {
    tx.run(sql!("DELETE FROM snoozes WHERE pr_id = ?", pr)).await.map(drop)
}

pub async fn end_unless_taken_in(tx: &mut Tx<'_>, pr: &PrId, readiness: Readiness) -> Result<()> {
    tx.run(sql!("DELETE FROM snoozes WHERE pr_id = ? AND readiness <> ?", pr, readiness)).await.map(drop)
}

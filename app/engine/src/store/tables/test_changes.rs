//! The `test_changes` table: how many tests each open PR skips, removes or weakens.

use crewdeck_model::Time;
use crewdeck_model::evidence::TestChangeCounts;
use crewdeck_model::id::PrId;
use crewdeck_model::pr::Details;

use crate::Result;
use crate::store::{Json, Tx};

/// Does nothing if these commits are counted or due already. With `is_needed` false, there is nothing to count.
pub async fn ask_for(tx: &mut Tx<'_>, pr: &PrId, details: &Details, is_needed: bool) -> Result<()> {
    let counts = (!is_needed).then(|| Json(TestChangeCounts::default()));
    let upsert = sql!(
        "INSERT INTO test_changes (pr_id, head, base, counts, due_at) VALUES (?, ?, ?, ?, ?) \
         ON CONFLICT (pr_id) DO UPDATE SET head = excluded.head, base = excluded.base, counts = excluded.counts, \
         attempts = 0, due_at = excluded.due_at WHERE test_changes.head <> excluded.head OR test_changes.base <> excluded.base",
        pr,
        details.head,
        details.base,
        counts,
        is_needed.then_some(tx.now)
    );
    tx.run(upsert).await.map(drop)
}

pub async fn store(tx: &mut Tx<'_>, pr: &PrId, head: &str, counts: TestChangeCounts) -> Result<()> {
    let update = sql!(
        "UPDATE test_changes SET counts = ?, due_at = NULL WHERE pr_id = ? AND head = ?",
        Json(counts),
        pr,
        head
    );
    tx.run(update).await.map(drop)
}

pub async fn retry_at(tx: &mut Tx<'_>, pr: &PrId, head: &str, at: Time) -> Result<()> {
    let update = sql!(
        "UPDATE test_changes SET attempts = attempts + 1, due_at = ? WHERE pr_id = ? AND head = ?",
        at,
        pr,
        head
    );
    tx.run_quietly(update).await.map(drop)
}

pub async fn delete(tx: &mut Tx<'_>, pr: &PrId) -> Result<()> {
    tx.run_quietly(sql!("DELETE FROM test_changes WHERE pr_id = ?", pr)).await.map(drop)
}

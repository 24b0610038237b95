//! The `review_summaries` table. Only its author sees one, so no page is drawn again for it.

use crewdeck_model::id::{PersonId, PrId};

use crate::Result;
use crate::store::{Db, Tx};

pub async fn get(db: &mut Db<'_>, person: &PersonId, pr: &PrId) -> Result<String> {
    let stored = db
        .value(sql!("SELECT body FROM review_summaries WHERE person_id = ? AND pr_id = ?", person, pr))
        .await?;
    Ok(stored.unwrap_or_default())
}

pub async fn set(tx: &mut Tx<'_>, person: &PersonId, pr: &PrId, body: &str) -> Result<()> {
    let upsert = sql!(
        "INSERT INTO review_summaries (person_id, pr_id, body) VALUES (?, ?, ?) \
         ON CONFLICT (person_id, pr_id) DO UPDATE SET body = excluded.body",
        person,
        pr,
        body
    );
    tx.run_quietly(upsert).await.map(drop)
}

/// One that was written on since this review was sent stays.
pub async fn delete_if_sent(tx: &mut Tx<'_>, person: &PersonId, pr: &PrId, review: &str) -> Result<()> {
    if review.starts_with(get(tx, person, pr).await?.trim()) {
        tx.run_quietly(sql!("DELETE FROM review_summaries WHERE person_id = ? AND pr_id = ?", person, pr))
            .await?;
    }
    Ok(())
}

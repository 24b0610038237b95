//! The `personal_notices` table: news of a review, for one person.

use crewdeck_model::comment::PersonalNews;
use crewdeck_model::id::{PersonId, PrId};

use crate::Result;
use crate::store::{Sql, Tx};

/// A person has one notice for each PR from its agent, whose words later news changes, and one of each kind from each teammate.
pub async fn insert(
    tx: &mut Tx<'_>,
    to: &PersonId,
    pr: &PrId,
    news: PersonalNews,
    from: Option<&PersonId>,
) -> Result<()> {
    let from = from.cloned();
    let same = match &from {
        Some(from) => sql!("from_id = ? AND news = ?", from, news),
        None => sql!("from_id IS NULL"),
    };
    let update =
        sql!("UPDATE personal_notices SET news = ? WHERE person_id = ? AND pr_id = ? AND ", news, to, pr);
    if tx.run(update.then(same)).await? {
        return Ok(());
    }
    let seq = tx.next_seq();
    let insert = sql!(
        "INSERT INTO personal_notices (seq, person_id, pr_id, news, from_id, created_at) VALUES (?, ?, ?, ?, ?, ?)",
        seq,
        to,
        pr,
        news,
        from,
        tx.now
    );
    tx.run(insert).await.map(drop)
}

pub async fn delete_where(tx: &mut Tx<'_>, which: Sql) -> Result<()> {
    tx.run(sql!("DELETE FROM personal_notices WHERE ").then(which)).await.map(drop)
}

pub async fn replace_pr(tx: &mut Tx<'_>, old: &PrId, new: &PrId) -> Result<()> {
    tx.run(sql!("UPDATE personal_notices SET pr_id = ? WHERE pr_id = ?", new, old)).await.map(drop)
}

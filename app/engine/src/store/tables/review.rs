//! The review queue's tables: `pr_details`, `claims`, `merge_trials` and `review_days`.

use crewdeck_model::Time;
use crewdeck_model::id::{PersonId, PrId};
use crewdeck_model::pr::Details;

use crate::Result;
use crate::store::{Json, Sql, Tx};

pub async fn set_details(tx: &mut Tx<'_>, pr: &PrId, details: Details) -> Result<()> {
    let insert = sql!(
        "INSERT INTO pr_details (pr_id, details) VALUES (?, ?) ON CONFLICT (pr_id) DO UPDATE SET details \
         = excluded.details",
        pr,
        Json(details)
    );
    tx.run(insert).await.map(drop)
}

pub async fn delete_details(tx: &mut Tx<'_>, pr: &PrId) -> Result<()> {
    tx.run(sql!("DELETE FROM pr_details WHERE pr_id = ?", pr)).await.map(drop)
}

pub async fn insert_claim(tx: &mut Tx<'_>, pr: &PrId, person: &PersonId, until: Time) -> Result<()> {
    let insert =
        sql!("INSERT INTO claims (pr_id, person_id, expires_at) VALUES (?, ?, ?)", pr, person, until);
    tx.run(insert).await.map(drop)
}

pub async fn delete_claims_where(tx: &mut Tx<'_>, which: Sql) -> Result<()> {
    tx.run(sql!("DELETE FROM claims WHERE ").then(which)).await.map(drop)
}

/// Also drops the trials of commits that are no longer the head of an open PR.
pub async fn store_trial(
    tx: &mut Tx<'_>,
    [ours, theirs]: &[String; 2],
    conflicts: Option<Vec<String>>,
) -> Result<()> {
    let delete = sql!(
        "DELETE FROM merge_trials WHERE ours = ? AND theirs = ? \
         OR ours NOT IN (SELECT head FROM prs WHERE state = 'open') \
         OR theirs NOT IN (SELECT head FROM prs WHERE state = 'open')",
        ours,
        theirs
    );
    tx.run(delete).await?;
    let insert = sql!(
        "INSERT INTO merge_trials (ours, theirs, conflicts, tried_at) VALUES (?, ?, ?, ?)",
        ours,
        theirs,
        conflicts.map(Json),
        tx.now
    );
    tx.run(insert).await.map(drop)
}

/// Stores how many PRs each turn has today, and keeps only the last `kept` days.
pub async fn store_day(
    tx: &mut Tx<'_>,
    today: i64,
    [reviewer, merger, agent, waiting]: [u64; 4],
    kept: i64,
) -> Result<()> {
    tx.run(sql!("DELETE FROM review_days WHERE day >= ? OR day <= ?", today, today - kept)).await?;
    let insert = sql!(
        "INSERT INTO review_days (day, reviewer, merger, agent, waiting) VALUES (?, ?, ?, ?, ?)",
        today,
        reviewer,
        merger,
        agent,
        waiting
    );
    tx.run(insert).await.map(drop)
}

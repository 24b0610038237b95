//! The `findings` table, which holds what is read about failed checks and conflicts, and `flakes`.

use crewdeck_model::cause::{Finding, Flake};
use crewdeck_model::id::PrId;
use crewdeck_model::pr::Check;
use crewdeck_model::repo::RepoRef;
use crewdeck_model::{Time, TimeDelta};

use crate::Result;
use crate::ids::sha256;
use crate::store::{Db, Json, Tx};

const FLAKES_KEPT_FOR: TimeDelta = TimeDelta::days(90);

row_struct! {
    pub struct StoredFinding {
        pub pr_id: PrId,
        pub finding_key: String,
        pub head: String,
        /// `None` for a conflict.
        pub failed_check: Option<Json<Check>>,
        pub finding: Option<Json<Finding>>,
        pub attempts: u32,
    }
}

/// Another run of a check, and the same one on another commit, have another key.
pub fn key(head: &str, check: Option<&Check>) -> String {
    match check {
        Some(check) => sha256(&format!("{head} {:?} {:?} {}", check.run_id, check.url, check.name)),
        None => sha256(head),
    }
}

pub async fn load(db: &mut Db<'_>, prs: &[PrId]) -> Result<Vec<StoredFinding>> {
    db.all(sql!("SELECT * FROM findings WHERE pr_id IN (?)", prs)).await
}

/// It is due at once.
pub async fn insert(tx: &mut Tx<'_>, pr: &PrId, head: &str, check: Option<&Check>) -> Result<()> {
    let insert = sql!(
        "INSERT INTO findings (pr_id, finding_key, head, failed_check, needs_details, due_at) VALUES (?, ?, ?, ?, ?, ?) \
         ON CONFLICT DO NOTHING",
        pr,
        key(head, check),
        head,
        check.cloned().map(Json),
        check.is_some_and(|check| check.job_id().is_none()),
        tx.now
    );
    tx.run(insert).await.map(drop)
}

/// Returns false when it is no longer wanted.
pub async fn store(
    tx: &mut Tx<'_>,
    of: &StoredFinding,
    finding: Finding,
    again_at: Option<Time>,
) -> Result<bool> {
    let update = sql!(
        "UPDATE findings SET finding = ?, attempts = attempts + 1, due_at = ? WHERE pr_id = ? AND finding_key = ?",
        Json(finding),
        again_at,
        of.pr_id,
        of.finding_key
    );
    tx.run(update).await
}

pub async fn delete(tx: &mut Tx<'_>, pr: &PrId, keys: &[String]) -> Result<()> {
    tx.run(sql!("DELETE FROM findings WHERE pr_id = ? AND finding_key IN (?)", pr, keys)).await.map(drop)
}

pub async fn delete_all(tx: &mut Tx<'_>, pr: &PrId) -> Result<()> {
    tx.run(sql!("DELETE FROM findings WHERE pr_id = ?", pr)).await.map(drop)
}

/// Returns a repository's flakes, the latest first.
pub async fn flakes(db: &mut Db<'_>, repo: &RepoRef) -> Result<Vec<Flake>> {
    let select = sql!(
        "SELECT name, signature, pr_number FROM flakes WHERE repo_key = ? AND seen_at > ? ORDER BY seen_at DESC LIMIT 1000",
        repo.key(),
        db.as_of().now - FLAKES_KEPT_FOR
    );
    let rows = db.all(select).await?;
    Ok(rows
        .into_iter()
        .map(|(check, Json(signature), pr_number)| Flake { check, signature, pr_number })
        .collect())
}

pub async fn add_flake(tx: &mut Tx<'_>, repo: &RepoRef, flake: Flake) -> Result<()> {
    tx.run_quietly(sql!("DELETE FROM flakes WHERE seen_at <= ?", tx.now - FLAKES_KEPT_FOR)).await?;
    let insert = sql!(
        "INSERT INTO flakes (repo_key, name, signature, pr_number, seen_at) VALUES (?, ?, ?, ?, ?) \
         ON CONFLICT (repo_key, name, signature) DO UPDATE SET pr_number = excluded.pr_number, seen_at = excluded.seen_at",
        repo.key(),
        flake.check,
        Json(flake.signature),
        flake.pr_number,
        tx.now
    );
    tx.run(insert).await.map(drop)
}

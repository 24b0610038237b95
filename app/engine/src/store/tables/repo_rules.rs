//! The `repo_rules` table: what a team has set for each GitHub repository.

use crewdeck_model::Time;
use crewdeck_model::id::PersonId;
use crewdeck_model::repo::{RepoRef, RepoRules};

use crate::Result;
use crate::store::{Channel, Db, Json, Tx};

pub async fn get(db: &mut Db<'_>, repo: &RepoRef) -> Result<RepoRules> {
    let rules: Option<Json<_>> =
        db.value(sql!("SELECT rules FROM repo_rules WHERE repo_key = ?", repo.key())).await?;
    Ok(rules.map(|json| json.0).unwrap_or_default())
}

/// Threads that the rules adopt belong to `adopter`.
pub async fn replace(tx: &mut Tx<'_>, repo: &RepoRef, rules: RepoRules, adopter: &PersonId) -> Result<()> {
    tx.run(sql!("DELETE FROM repo_rules WHERE repo_key = ?", repo.key())).await?;
    if rules != RepoRules::default() {
        let adopt_at = rules.adopts_any().then_some(tx.now);
        let insert = sql!(
            "INSERT INTO repo_rules (repo_key, rules, set_by, adopt_at) VALUES (?, ?, ?, ?)",
            repo.key(),
            Json(rules),
            adopter,
            adopt_at
        );
        tx.run(insert).await?;
        tx.notify(Channel::Poller);
    }
    Ok(())
}

pub async fn rename(tx: &mut Tx<'_>, from: &RepoRef, to: &RepoRef) -> Result<()> {
    let update = sql!(
        "UPDATE repo_rules SET repo_key = ? WHERE repo_key = ? AND NOT EXISTS (SELECT 1 FROM repo_rules \
         WHERE repo_key = ?)",
        to.key(),
        from.key(),
        to.key()
    );
    tx.run(update).await.map(drop)
}

/// Returns false when the rules have changed meanwhile. They then stay due.
pub async fn note_adoption(
    tx: &mut Tx<'_>,
    key: &str,
    rules: &RepoRules,
    next_at: Time,
    error: Option<String>,
) -> Result<bool> {
    let update = sql!(
        "UPDATE repo_rules SET adopt_at = ?, adopt_error = ? WHERE repo_key = ? AND rules = ?",
        next_at,
        error,
        key,
        Json(rules.clone())
    );
    tx.run_quietly(update).await
}

pub async fn adopt_now_if_later(tx: &mut Tx<'_>) -> Result<()> {
    tx.run_quietly(sql!("UPDATE repo_rules SET adopt_at = ? WHERE adopt_at > ?", tx.now, tx.now))
        .await
        .map(drop)
}

pub async fn hand_over(tx: &mut Tx<'_>, from: &PersonId, to: &PersonId) -> Result<()> {
    tx.run(sql!("UPDATE repo_rules SET set_by = ? WHERE set_by = ?", to, from)).await.map(drop)
}

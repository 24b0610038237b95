//! The `discussions` table, which holds the text of reviews on GitHub, and `bot_offers`.

use crewdeck_model::Time;
use crewdeck_model::discussion::Discussion;
use crewdeck_model::id::PrId;
use crewdeck_model::repo::RepoRef;

use crate::Result;
use crate::store::{Db, Json, Sql, Tx};

/// Returns a PR's discussion, which is empty until it has been read, and whether the PR has changed since.
pub async fn get(db: &mut Db<'_>, pr: &PrId) -> Result<(Discussion, bool)> {
    let row: Option<(Option<Json<Discussion>>, bool)> =
        db.optional(sql!("SELECT discussion, has_changed FROM discussions WHERE pr_id = ?", pr)).await?;
    let (discussion, has_changed) = row.unwrap_or_default();
    Ok((discussion.map(|json| json.0).unwrap_or_default(), has_changed))
}

/// Has it read at once, with this many of its last threads.
pub async fn ask_for(tx: &mut Tx<'_>, pr: &PrId, threads: usize) -> Result<()> {
    let upsert = sql!(
        "INSERT INTO discussions (pr_id, threads, has_changed, due_at) VALUES (?, ?, 1, ?) \
         ON CONFLICT (pr_id) DO UPDATE SET threads = excluded.threads, has_changed = 1, due_at = excluded.due_at",
        pr,
        threads,
        tx.now
    );
    tx.run_quietly(upsert).await.map(drop)
}

/// Has those read again that are stored, and that meet this condition.
pub async fn outdate_where(tx: &mut Tx<'_>, which: Sql) -> Result<()> {
    tx.run_quietly(sql!("UPDATE discussions SET has_changed = 1, due_at = ? WHERE ", tx.now).then(which))
        .await
        .map(drop)
}

/// It stays due if more threads than were read have been asked for meanwhile.
pub async fn store(
    tx: &mut Tx<'_>,
    pr: &PrId,
    discussion: Discussion,
    threads: usize,
    again_at: Option<Time>,
) -> Result<()> {
    let discussion = Json(discussion);
    tx.run(sql!(
        "UPDATE discussions SET discussion = ? WHERE pr_id = ? AND COALESCE(discussion, '') <> ?",
        discussion,
        pr,
        discussion
    ))
    .await?;
    let update = sql!(
        "UPDATE discussions SET has_changed = 0, due_at = ? WHERE pr_id = ? AND threads <= ?",
        again_at,
        pr,
        threads
    );
    tx.run_quietly(update).await.map(drop)
}

pub async fn retry_at(tx: &mut Tx<'_>, pr: &PrId, at: Time) -> Result<()> {
    tx.run_quietly(sql!("UPDATE discussions SET due_at = ? WHERE pr_id = ?", at, pr)).await.map(drop)
}

pub async fn delete(tx: &mut Tx<'_>, pr: &PrId) -> Result<()> {
    tx.run(sql!("DELETE FROM discussions WHERE pr_id = ?", pr)).await.map(drop)
}

/// Does nothing if the bot has been offered before.
pub async fn offer_bot(tx: &mut Tx<'_>, repo: &RepoRef, login: &str, pr: &PrId) -> Result<()> {
    let insert = sql!(
        "INSERT INTO bot_offers (repo_key, login, pr_id, created_at) VALUES (?, ?, ?, ?) ON CONFLICT DO NOTHING",
        repo.key(),
        login,
        pr,
        tx.now
    );
    tx.run(insert).await.map(drop)
}

pub async fn answer_offer(tx: &mut Tx<'_>, repo: &RepoRef, login: &str) -> Result<()> {
    tx.run(sql!("UPDATE bot_offers SET is_answered = 1 WHERE repo_key = ? AND login = ?", repo.key(), login))
        .await
        .map(drop)
}

//! Stored pull requests: one row each, however many threads point at it.

use crewdeck_model::Time;
use crewdeck_model::id::PrId;
use crewdeck_model::pr::{Facts, PrRef, PullRequest, ReadError};
use crewdeck_model::repo::RepoRef;

use crate::Result;
use crate::ids::new_id;
use crate::store::{Db, FromRow, Json, Row, Tx};

/// What [`PullRequest::from_row`] reads, from `prs` joined as `p`.
pub const COLUMNS: &str = "p.id AS pr_id, p.host AS pr_host, p.repo AS pr_repo, p.number AS pr_number, \
    p.status AS pr_status, p.checked_at AS pr_checked_at, p.error AS pr_error, \
    (SELECT MAX(pl.expires_at) FROM threads pt JOIN leases pl ON pl.thread_id = pt.id WHERE pt.pr_id = p.id AND pt.trashed = 0) AS pr_leased_until";

impl FromRow for PullRequest {
    fn from_row(row: &Row) -> Result<Self> {
        let last = row.json("pr_status")?.zip(row.get("pr_checked_at")?);
        let leased_until: Option<Time> = row.get("pr_leased_until")?;
        Ok(Self {
            id: row.get("pr_id")?,
            reference: reference(row)?,
            facts: Facts::new(last, row.json("pr_error")?, &row.as_of),
            worked_on_until: leased_until.filter(|until| *until > row.as_of.now),
        })
    }
}

fn reference(row: &Row) -> Result<PrRef> {
    let full_name: String = row.get("pr_repo")?;
    let (owner, name) = full_name.split_once('/').unwrap_or_default();
    Ok(PrRef {
        repo: RepoRef { host: row.get("pr_host")?, owner: owner.into(), name: name.into() },
        number: row.get("pr_number")?,
    })
}

pub async fn load(db: &mut Db<'_>, ids: &[PrId]) -> Result<Vec<PullRequest>> {
    db.all(sql!("SELECT ").then(sql!(COLUMNS)).then(sql!(" FROM prs p WHERE p.id IN (?)", ids))).await
}

pub async fn find(db: &mut Db<'_>, pr: &PrRef) -> Result<Option<PrId>> {
    db.value(sql!("SELECT id FROM prs WHERE repo_key = ? AND number = ?", pr.repo.key(), pr.number)).await
}

/// A new one is due at once.
pub async fn find_or_add(tx: &mut Tx<'_>, pr: &PrRef, node_id: Option<String>) -> Result<PrId> {
    if let Some(id) = find(tx, pr).await? {
        return Ok(id);
    }
    let (id, repo): (PrId, _) = (new_id()?, &pr.repo);
    tx.run(sql!(
        "INSERT INTO prs (id, host, repo_key, repo, number, node_id, due_at) VALUES (?, ?, ?, ?, ?, ?, ?)",
        id,
        repo.host,
        repo.key(),
        repo.full_name(),
        pr.number,
        node_id,
        tx.now
    ))
    .await?;
    Ok(id)
}

pub async fn make_due(tx: &mut Tx<'_>, ids: &[PrId]) -> Result<()> {
    tx.run(sql!("UPDATE prs SET due_at = ? WHERE id IN (?) AND state <> 'merged'", tx.now, ids))
        .await
        .map(drop)
}

/// Nothing polls a PR whose threads are all in the trash, so its facts are old until it is read again.
pub async fn outdate_unless_polled(tx: &mut Tx<'_>, ids: &[PrId]) -> Result<()> {
    let why = ReadError {
        message: "It is not refreshed while its thread is in the trash.".into(),
        host_wide: true,
    };
    tx.run(sql!(
        "UPDATE prs SET error = ? WHERE id IN (?) AND state = 'open' AND error IS NULL AND NOT EXISTS (SELECT 1 FROM thread_prs tp \
            JOIN threads t ON t.id = tp.thread_id WHERE tp.pr_id = prs.id AND tp.detached = 0 AND t.trashed = 0)",
        Json(why), ids
    )).await.map(drop)
}

/// Files a PR under its repository's new name. If it is stored under both, the two become one, whose
/// id this gives.
pub async fn follow_rename(tx: &mut Tx<'_>, id: &PrId, from: &RepoRef, to: &PrRef) -> Result<PrId> {
    let (old_key, key) = (from.key(), to.repo.key());
    tx.run(sql!("UPDATE repo_rules SET repo_key = ? WHERE repo_key = ? AND NOT EXISTS (SELECT 1 FROM repo_rules WHERE repo_key = ?)", key, old_key, key)).await?;
    let Some(kept) = find(tx, to).await?.filter(|twin| twin != id) else {
        tx.run(sql!(
            "UPDATE prs SET repo_key = ?, repo = ?, number = ? WHERE id = ?",
            key,
            to.repo.full_name(),
            to.number,
            id
        ))
        .await?;
        return Ok(id.clone());
    };
    // A thread that has it under both names keeps what it was told under the one that it knew first.
    let twice = "DELETE FROM thread_prs WHERE pr_id IN (?, ?) AND EXISTS (SELECT 1 FROM thread_prs twin \
        WHERE twin.thread_id = thread_prs.thread_id AND twin.pr_id IN (?, ?) AND twin.seq < thread_prs.seq)";
    for statement in [
        sql!(twice, id, kept, id, kept),
        sql!("UPDATE thread_prs SET pr_id = ? WHERE pr_id = ?", kept, id),
        sql!(
            "UPDATE thread_prs SET detached = 0, covered = 1 WHERE pr_id = ? AND thread_id IN (SELECT id FROM threads WHERE pr_id IN (?, ?))",
            kept,
            id,
            kept
        ),
        sql!("UPDATE threads SET pr_id = ? WHERE pr_id = ?", kept, id),
        sql!("UPDATE notices SET pr_id = ? WHERE pr_id = ?", kept, id),
        sql!("DELETE FROM snoozes WHERE pr_id = ?", id),
        sql!("DELETE FROM prs WHERE id = ?", id),
    ] {
        tx.run(statement).await?;
    }
    Ok(kept)
}

//! The `prs` table: one row for each pull request, however many threads have it.

use crewdeck_model::Time;
use crewdeck_model::comment::Exchange;
use crewdeck_model::id::PrId;
use crewdeck_model::pr::cadence::{DetailsRank, Due};
use crewdeck_model::pr::{Check, Facts, PrRef, PullRequest, ReadError, Size, Status};
use crewdeck_model::repo::RepoRef;
use crewdeck_model::text::quoted;

use crate::ids::new_id;
use crate::store::{Channel, Db, FromRow, Json, Row, Sql, Tx};
use crate::{Error, Result};

const IN_TRASH: &str = "It is not refreshed while its thread is in the trash.";

/// What [`PullRequest::from_row`] reads, from `prs` joined as `p`.
pub const COLUMNS: &str = "p.id AS pr_id, p.host AS pr_host, p.repo AS pr_repo, p.number AS pr_number, \
        p.status AS pr_status, p.checked_at AS pr_checked_at, p.error AS pr_error, \
    p.comments_sent_at AS pr_comments_sent_at, p.handed_back_at AS pr_handed_back_at, \
    p.comments_wait AS pr_comments_wait, \
        (SELECT MAX(pl.expires_at) FROM threads pt JOIN leases pl ON pl.thread_id = pt.id \
        WHERE pt.pr_id = p.id AND pt.trashed = 0) AS pr_leased_until";

impl FromRow for PullRequest {
    fn from_row(row: &Row) -> Result<Self> {
        let last = row.json("pr_status")?.zip(row.get("pr_checked_at")?);
        let leased_until: Option<Time> = row.get("pr_leased_until")?;
        Ok(Self {
            id: row.get("pr_id")?,
            reference: reference(row)?,
            facts: Facts::new(last, row.json("pr_error")?, &row.as_of),
            exchange: match (row.get("pr_comments_sent_at")?, row.get("pr_handed_back_at")?) {
                (Some(at), _) => Exchange::Sent(at),
                _ if row.get::<bool>("pr_comments_wait")? => Exchange::Waiting,
                (None, Some(at)) => Exchange::HandedBack(at),
                (None, None) => Exchange::None,
            },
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

pub async fn get(db: &mut Db<'_>, id: &PrId) -> Result<PullRequest> {
    let missing = || {
        Error::NotFound(format!(
            "There is no pull request {}. Find it in the queue.",
            quoted(id.as_str(), 40)
        ))
    };
    load(db, std::slice::from_ref(id)).await?.pop().ok_or_else(missing)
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
    tx.notify(Channel::Poller);
    Ok(id)
}

/// Has these PRs read at once, and in full.
pub async fn make_due(tx: &mut Tx<'_>, ids: &[PrId]) -> Result<()> {
    super::pr_readings::forget(tx, ids).await?;
    make_due_where(tx, sql!("id IN (?)", ids)).await
}

/// Has the PRs that meet this condition polled at once.
pub async fn make_due_where(tx: &mut Tx<'_>, which: Sql) -> Result<()> {
    let update = sql!("UPDATE prs SET due_at = ? WHERE state <> 'merged' AND ", tx.now).then(which);
    if tx.run_quietly(update).await? {
        tx.notify(Channel::Poller);
    }
    Ok(())
}

/// Puts them into the batch that goes out halfway through the interval.
pub async fn give_priority(tx: &mut Tx<'_>, ids: &[PrId]) -> Result<()> {
    tx.run_quietly(sql!("UPDATE prs SET hurry = 1 WHERE id IN (?)", ids)).await.map(drop)
}

/// Nothing polls a PR whose threads are all in the trash, so its facts are old until it is read again.
pub async fn outdate_unless_polled(tx: &mut Tx<'_>, ids: &[PrId]) -> Result<()> {
    let update = sql!(
        "UPDATE prs SET error = ? WHERE id IN (?) AND state = 'open' AND error IS NULL AND NOT EXISTS \
         (SELECT 1 FROM thread_prs tp JOIN threads t ON t.id = tp.thread_id WHERE tp.pr_id = prs.id AND \
         tp.detached = 0 AND t.trashed = 0)",
        Json(ReadError { message: IN_TRASH.into(), host_wide: true }),
        ids
    );
    change(tx, update).await.map(drop)
}

pub async fn rename(tx: &mut Tx<'_>, id: &PrId, to: &PrRef) -> Result<()> {
    let update = sql!(
        "UPDATE prs SET repo_key = ?, repo = ?, number = ? WHERE id = ?",
        to.repo.key(),
        to.repo.full_name(),
        to.number,
        id
    );
    change(tx, update).await.map(drop)
}

pub async fn delete(tx: &mut Tx<'_>, id: &PrId) -> Result<()> {
    super::pr_readings::forget(tx, std::slice::from_ref(id)).await?;
    change(tx, sql!("DELETE FROM prs WHERE id = ?", id)).await.map(drop)
}

/// Returns whether the PR's facts are new.
pub async fn store_reading(
    tx: &mut Tx<'_>,
    stored: &PullRequest,
    node_id: &str,
    status: &Status,
    checks: &[Check],
    due: Due,
) -> Result<bool> {
    let update = sql!(
        "UPDATE prs SET node_id = ?, state = ?, base = ?, branch = ?, head = ?, status = ?, checks = ?, \
         checked_at = ?, error = NULL, is_suspect = 0, due_at = ?, hurry = ? WHERE id = ?",
        node_id,
        status.state.as_str(),
        status.base,
        status.branch,
        status.head,
        Json(status.clone()),
        Json(checks.to_vec()),
        tx.now,
        due.at,
        due.has_priority,
        stored.id
    );
    if stored.current() != Some(status) {
        return change(tx, update).await;
    }
    // Most readings say nothing new. They only put off the time at which the verdict grows old.
    tx.run_quietly(update).await?;
    tx.touched.verdicts.insert(stored.id.clone());
    Ok(false)
}

/// Changes the status without a new reading of it, so its age stays.
pub async fn set_status(tx: &mut Tx<'_>, id: &PrId, status: &Status) -> Result<()> {
    change(tx, sql!("UPDATE prs SET status = ? WHERE id = ?", Json(status.clone()), id)).await.map(drop)
}

pub async fn checks(db: &mut Db<'_>, id: &PrId) -> Result<Vec<Check>> {
    let checks: Option<Json<_>> =
        db.value(sql!("SELECT checks FROM prs WHERE id = ? AND checks IS NOT NULL", id)).await?;
    Ok(checks.map(|json| json.0).unwrap_or_default())
}

pub async fn store_error(tx: &mut Tx<'_>, id: &PrId, error: ReadError, due_at: Time) -> Result<()> {
    tx.run_quietly(sql!(
        "UPDATE prs SET due_at = ?, hurry = 0 WHERE id = ? AND state <> 'merged'",
        due_at,
        id
    ))
    .await?;
    let error = Json(error);
    let update = sql!(
        "UPDATE prs SET error = ? WHERE id = ? AND state <> 'merged' AND COALESCE(error, '') <> ?",
        error,
        id,
        error
    );
    change(tx, update).await.map(drop)
}

/// Records that the PR's error was an outage after all, though the PR may have caused it.
pub async fn blame_github(tx: &mut Tx<'_>, id: &PrId, error: ReadError) -> Result<()> {
    let update = sql!(
        "UPDATE prs SET error = ?, is_suspect = 1 WHERE id = ? AND state <> 'merged'",
        Json(ReadError { host_wide: true, ..error }),
        id
    );
    change(tx, update).await.map(drop)
}

pub async fn set_exchange(tx: &mut Tx<'_>, id: &PrId, comments: Exchange) -> Result<()> {
    let (sent_at, back_at) = match comments {
        Exchange::None | Exchange::Waiting => (None, None),
        Exchange::Sent(at) => (Some(at), None),
        Exchange::HandedBack(at) => (None, Some(at)),
    };
    let update =
        sql!("UPDATE prs SET comments_sent_at = ?, handed_back_at = ? WHERE id = ?", sent_at, back_at, id);
    change(tx, update).await.map(drop)
}

pub async fn set_comments_wait(tx: &mut Tx<'_>, id: &PrId, any_wait: bool) -> Result<()> {
    let update =
        sql!("UPDATE prs SET comments_wait = ? WHERE id = ? AND comments_wait <> ?", any_wait, id, any_wait);
    change(tx, update).await.map(drop)
}

/// A PR that already waits for its details keeps a better rank.
pub async fn set_change_mark(tx: &mut Tx<'_>, id: &PrId, mark: &str, rank: DetailsRank) -> Result<()> {
    let rank = rank as i64;
    let update = sql!(
        "UPDATE prs SET change_mark = ?, \
             details_rank = CASE WHEN details_rank < ? THEN details_rank ELSE ? END WHERE id = ?",
        mark,
        rank,
        rank,
        id
    );
    tx.run(update).await.map(drop)
}

pub async fn note_details_read(tx: &mut Tx<'_>, id: &PrId, mark: &str, size: Size) -> Result<()> {
    let update = sql!(
        "UPDATE prs SET details_mark = ?, details_at = ?, details_retry_at = NULL, details_rank = ?, size = ? \
         WHERE id = ?",
        mark,
        tx.now,
        DetailsRank::Quiet as i64,
        Json(size),
        id
    );
    tx.run(update).await.map(drop)
}

pub async fn retry_details_at(tx: &mut Tx<'_>, id: &PrId, at: Time) -> Result<()> {
    tx.run_quietly(sql!("UPDATE prs SET details_retry_at = ? WHERE id = ?", at, id)).await.map(drop)
}

pub async fn forget_details(tx: &mut Tx<'_>, id: &PrId) -> Result<()> {
    tx.run_quietly(sql!("UPDATE prs SET details_mark = NULL WHERE id = ?", id)).await.map(drop)
}

/// Runs a statement, and has the board follow the rows that it changes. Returns whether there were any.
async fn change(tx: &mut Tx<'_>, statement: Sql) -> Result<bool> {
    let changed: Vec<(PrId,)> = tx.run_returning(statement.then(sql!(" RETURNING id"))).await?;
    let has_changed = !changed.is_empty();
    tx.touched.prs.extend(changed.into_iter().map(|(id,)| id));
    Ok(has_changed)
}

pub async fn set_stuck_since(tx: &mut Tx<'_>, id: &PrId, since: Option<Time>) -> Result<()> {
    tx.run_quietly(sql!("UPDATE prs SET stuck_since = ? WHERE id = ?", since, id)).await.map(drop)
}

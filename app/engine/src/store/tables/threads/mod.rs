//! The `threads` table.

mod activity;
mod read;

use crewdeck_model::Time;
use crewdeck_model::agent::Activity;
use crewdeck_model::id::{HostId, PersonId, PrId, ThreadId, WorktreeId};
use crewdeck_model::limits::TITLE_CHARS;
use crewdeck_model::text::one_line;
use crewdeck_model::thread::TitleSource;

pub use self::activity::{
    begin_turn, end_run, mark_answers_read, mark_spawned, note_activity, note_last_answer, set_agent,
};
pub use self::read::{
    EVIDENCE_SHARED, RESTORABLE, get, get_untrashed, load, select, select_with, title_as_seen_by,
};
use super::worktrees;
use crate::Result;
use crate::ids::new_id;
use crate::store::{Sql, Tx};

pub struct NewThreadRow<'a> {
    pub title: &'a str,
    pub title_source: TitleSource,
    pub owner: &'a PersonId,
    pub host: &'a HostId,
    pub worktree: Option<&'a WorktreeId>,
}

impl NewThreadRow<'_> {
    pub async fn insert(self, tx: &mut Tx<'_>) -> Result<ThreadId> {
        let id: ThreadId = new_id()?;
        let seq = tx.next_seq();
        let insert = sql!(
            "INSERT INTO threads (id, seq, title, title_source, owner_id, host_id, worktree_id, created_at) \
             VALUES (?, ?, ?, ?, ?, ?, ?, ?)",
            id,
            seq,
            one_line(self.title, TITLE_CHARS),
            self.title_source,
            self.owner,
            self.host,
            self.worktree.cloned(),
            tx.now
        );
        change(tx, insert).await?;
        if let Some(worktree) = self.worktree {
            worktrees::note_new_thread(tx, worktree, &id).await?;
        }
        Ok(id)
    }
}

pub async fn set_title(tx: &mut Tx<'_>, id: &ThreadId, title: &str, source: TitleSource) -> Result<()> {
    let update = sql!("UPDATE threads SET title = ?, title_source = ? WHERE id = ?", title, source, id);
    change(tx, update).await.map(drop)
}

/// Retitles the threads of this PR that nobody has named.
pub async fn name_after_pr(tx: &mut Tx<'_>, pr: &PrId, title: &str) -> Result<()> {
    let update = sql!(
        "UPDATE threads SET title = ?, title_source = ? WHERE pr_id = ? AND title_source IN (?)",
        title,
        TitleSource::Pr,
        pr,
        [TitleSource::Start, TitleSource::Branch, TitleSource::Pr][..]
    );
    change(tx, update).await.map(drop)
}

/// Retitles the threads of this worktree that go by its branch.
pub async fn name_after_branch(
    tx: &mut Tx<'_>,
    worktree: &WorktreeId,
    title: &str,
    only_if_titled: Option<&str>,
) -> Result<()> {
    let update = sql!(
        "UPDATE threads SET title = ? WHERE worktree_id = ? AND title_source = ? AND title = COALESCE(?, \
         title)",
        one_line(title, TITLE_CHARS),
        worktree,
        TitleSource::Branch,
        only_if_titled.map(str::to_owned)
    );
    change(tx, update).await.map(drop)
}

pub async fn set_placement(
    tx: &mut Tx<'_>,
    id: &ThreadId,
    pinned: bool,
    settled: Option<bool>,
) -> Result<()> {
    let update = sql!("UPDATE threads SET pinned = ?, settled_choice = ? WHERE id = ?", pinned, settled, id);
    change(tx, update).await.map(drop)
}

pub async fn set_archived(tx: &mut Tx<'_>, id: &ThreadId, archived: bool) -> Result<()> {
    let update =
        sql!("UPDATE threads SET archived = ? WHERE id = ? AND archived <> ?", archived, id, archived);
    if change(tx, update).await? {
        touch_workers(tx, id).await?;
    }
    Ok(())
}

pub async fn set_trashed(tx: &mut Tx<'_>, id: &ThreadId, trashed: bool) -> Result<()> {
    let update = sql!("UPDATE threads SET trashed = ? WHERE id = ? AND trashed <> ?", trashed, id, trashed);
    if change(tx, update).await? {
        touch_workers(tx, id).await?;
    }
    Ok(())
}

pub async fn set_lead(tx: &mut Tx<'_>, id: &ThreadId, lead: Option<ThreadId>) -> Result<()> {
    change(tx, sql!("UPDATE threads SET lead_id = ? WHERE id = ?", lead, id)).await.map(drop)
}

pub async fn set_worktree(
    tx: &mut Tx<'_>,
    id: &ThreadId,
    worktree: &WorktreeId,
    host: &HostId,
) -> Result<()> {
    let former = sql!("SELECT worktree_id FROM threads WHERE id = ? AND worktree_id IS NOT NULL", id);
    let former: Option<WorktreeId> = tx.value(former).await?;
    tx.touched.inventory.extend(former);
    let update = sql!("UPDATE threads SET worktree_id = ?, host_id = ? WHERE id = ?", worktree, host, id);
    change(tx, update).await.map(drop)
}

/// Returns false when it has that PR already.
pub async fn set_pr(tx: &mut Tx<'_>, id: &ThreadId, pr: &PrId) -> Result<bool> {
    let update = sql!(
        "UPDATE threads SET pr_id = ?, told_summary = NULL, told_at = NULL WHERE id = ? AND \
         COALESCE(pr_id, '') <> ?",
        pr,
        id,
        pr
    );
    change(tx, update).await
}

pub async fn unset_pr(tx: &mut Tx<'_>, id: &ThreadId, pr: &PrId) -> Result<()> {
    let update = sql!(
        "UPDATE threads SET pr_id = NULL, told_summary = NULL, told_at = NULL WHERE id = ? AND pr_id = ?",
        id,
        pr
    );
    change(tx, update).await.map(drop)
}

pub async fn replace_pr(tx: &mut Tx<'_>, old: &PrId, new: &PrId) -> Result<()> {
    change(tx, sql!("UPDATE threads SET pr_id = ? WHERE pr_id = ?", new, old)).await.map(drop)
}

pub async fn set_watch_declined(tx: &mut Tx<'_>, id: &ThreadId, declined: bool) -> Result<()> {
    tx.run_quietly(sql!("UPDATE threads SET watch_declined = ? WHERE id = ?", declined, id)).await.map(drop)
}

/// Returns false when it was so already.
pub async fn set_watched(tx: &mut Tx<'_>, id: &ThreadId, watched: bool) -> Result<bool> {
    let update = sql!("UPDATE threads SET watched = ? WHERE id = ? AND watched <> ?", watched, id, watched);
    change(tx, update).await
}

pub async fn set_tells_workers(tx: &mut Tx<'_>, id: &ThreadId, tells_workers: bool) -> Result<()> {
    change(tx, sql!("UPDATE threads SET tells_workers = ? WHERE id = ?", tells_workers, id)).await.map(drop)
}

/// A thread with a lead and a PR is watched, unless someone switched that off.
pub async fn watch_if_worker(tx: &mut Tx<'_>, id: &ThreadId) -> Result<()> {
    let update = sql!(
        "UPDATE threads SET watched = 1 WHERE id = ? AND watch_declined = 0 AND lead_id IS NOT NULL AND \
         pr_id IS NOT NULL",
        id
    );
    change(tx, update).await.map(drop)
}

pub async fn watch_if_owner_wants(tx: &mut Tx<'_>, id: &ThreadId) -> Result<()> {
    let update = sql!(
        "UPDATE threads SET watched = 1 WHERE id = ? AND watch_declined = 0 AND owner_id IN (SELECT id \
         FROM people WHERE watch_new_prs = 1)",
        id
    );
    change(tx, update).await.map(drop)
}

/// A PR that finishes from now on is news, whether or not a poll sees it open first.
pub async fn expect_news(tx: &mut Tx<'_>, id: &ThreadId) -> Result<()> {
    tx.run_quietly(sql!("UPDATE threads SET expects_news_since = ? WHERE id = ?", tx.now, id)).await.map(drop)
}

pub async fn keep_expecting_news(tx: &mut Tx<'_>, id: &ThreadId) -> Result<()> {
    let update = sql!(
        "UPDATE threads SET expects_news_since = COALESCE(expects_news_since, ?) WHERE id = ?",
        tx.now,
        id
    );
    tx.run_quietly(update).await.map(drop)
}

pub async fn set_told(tx: &mut Tx<'_>, ids: &[ThreadId], summary: &str) -> Result<()> {
    let update =
        sql!("UPDATE threads SET told_summary = ?, told_at = ? WHERE id IN (?)", summary, tx.now, ids);
    change(tx, update).await.map(drop)
}

pub async fn forget_told(tx: &mut Tx<'_>, id: &ThreadId) -> Result<()> {
    change(tx, sql!("UPDATE threads SET told_summary = NULL, told_at = NULL WHERE id = ?", id))
        .await
        .map(drop)
}

pub async fn set_waits_for(tx: &mut Tx<'_>, ids: &[ThreadId], activity: Option<Activity>) -> Result<()> {
    change(tx, sql!("UPDATE threads SET waits_for = ? WHERE id IN (?)", activity, ids)).await.map(drop)
}

/// A person wrote to the thread, which delays its settling.
pub async fn note_human_turn(tx: &mut Tx<'_>, id: &ThreadId, at: Time) -> Result<()> {
    let update = sql!(
        "UPDATE threads SET last_human_at = ? WHERE id = ? AND COALESCE(last_human_at, 0) < ?",
        at,
        id,
        at
    );
    change(tx, update).await.map(drop)
}

pub async fn set_session_start(
    tx: &mut Tx<'_>,
    id: &ThreadId,
    at: Time,
    opening: Option<String>,
    branch: Option<String>,
) -> Result<()> {
    let update = sql!(
        "UPDATE threads SET created_at = ?, opening = ?, session_branch = ? WHERE id = ?",
        at,
        opening,
        branch,
        id
    );
    change(tx, update).await.map(drop)
}

pub async fn set_session_branch(tx: &mut Tx<'_>, id: &ThreadId, branch: &str) -> Result<()> {
    let update = sql!(
        "UPDATE threads SET session_branch = ? WHERE id = ? AND session_branch IS NOT NULL",
        one_line(branch, TITLE_CHARS),
        id
    );
    change(tx, update).await.map(drop)
}

pub async fn set_opening(tx: &mut Tx<'_>, id: &ThreadId, opening: Option<String>) -> Result<()> {
    change(tx, sql!("UPDATE threads SET opening = ? WHERE id = ?", opening, id)).await.map(drop)
}

pub async fn set_shared(tx: &mut Tx<'_>, id: &ThreadId, shared: Option<bool>) -> Result<()> {
    change(tx, sql!("UPDATE threads SET shared = ? WHERE id = ?", shared, id)).await.map(drop)
}

pub async fn unshare_all(tx: &mut Tx<'_>, owner: &PersonId) -> Result<()> {
    let update = sql!("UPDATE threads SET shared = NULL WHERE owner_id = ? AND shared = 1", owner);
    change(tx, update).await?;
    let update =
        sql!("UPDATE threads SET evidence_shared = NULL WHERE owner_id = ? AND evidence_shared = 1", owner);
    change(tx, update).await.map(drop)
}

pub async fn set_evidence_shared(tx: &mut Tx<'_>, id: &ThreadId, shared: Option<bool>) -> Result<()> {
    change(tx, sql!("UPDATE threads SET evidence_shared = ? WHERE id = ?", shared, id)).await.map(drop)
}

pub async fn mark_purged(tx: &mut Tx<'_>, id: &ThreadId) -> Result<()> {
    tx.run_quietly(sql!("UPDATE threads SET purged_at = ? WHERE id = ?", tx.now, id)).await.map(drop)
}

/// A worker's row says whether its lead is live.
async fn touch_workers(tx: &mut Tx<'_>, lead: &ThreadId) -> Result<()> {
    let workers: Vec<ThreadId> = tx.column(sql!("SELECT id FROM threads WHERE lead_id = ?", lead)).await?;
    tx.touched.threads.extend(workers);
    Ok(())
}

/// Runs a statement, and has the board follow the rows that it changes. Returns whether there were any.
async fn change(tx: &mut Tx<'_>, statement: Sql) -> Result<bool> {
    let changed: Vec<(ThreadId,)> = tx.run_returning(statement.then(sql!(" RETURNING id"))).await?;
    let has_changed = !changed.is_empty();
    tx.touched.threads.extend(changed.into_iter().map(|(id,)| id));
    Ok(has_changed)
}

//! The `worktrees` table.

mod read;

use crewdeck_host::{Identity, Inspection, OwnWork, Reclaim, Upstream, WorktreeScan};
use crewdeck_model::id::{HostId, OperationId, PersonId, RepoId, ThreadId, WorktreeId};
use crewdeck_model::path::HostPath;
use crewdeck_model::reclaim::{Aside, QuickFindings};
use crewdeck_model::text::one_line;
use crewdeck_model::worktree::WorktreeState;
use crewdeck_model::{Time, TimeDelta};

pub use self::read::{get, list, list_to_place, select};
use crate::Result;
use crate::ids::new_id;
use crate::store::{Channel, Json, Sql, Tx};

row_struct! {
    /// The columns that a scan can change.
    #[derive(PartialEq)]
    pub struct ScannedRow {
        pub id: WorktreeId,
        pub admin_dir: HostPath,
        pub made_ns: i64,
        pub path: HostPath,
        pub branch: Option<String>,
        pub upstream: Option<Json<Upstream>>,
        pub head: Option<String>,
        pub own_work: Option<Json<OwnWork>>,
        pub state: WorktreeState,
        pub dirty: Option<u64>,
        pub ahead: Option<u64>,
        pub glance: Option<Json<QuickFindings>>,
    }
}

pub async fn insert_scanned(
    tx: &mut Tx<'_>,
    host: &HostId,
    repo: &RepoId,
    scan: &WorktreeScan,
) -> Result<WorktreeId> {
    let id: WorktreeId = new_id()?;
    let seq = tx.next_seq();
    let insert = sql!(
        "INSERT INTO worktrees (id, seq, host_id, repo_id, admin_dir, made_ns, path, is_main, state, moved_at, \
         search_at, awaits_search) VALUES (?, ?, ?, ?, ?, ?, ?, ?, 'present', ?, ?, 1)",
        id,
        seq,
        host,
        repo,
        scan.admin_dir,
        scan.made_ns,
        scan.path,
        scan.glance.is_main,
        scan.made_ns / 1_000_000,
        tx.now
    );
    change(tx, insert).await?;
    tx.notify(Channel::Poller);
    Ok(id)
}

/// Adds a worktree that only a reclaim's journal knows of.
pub async fn insert_from_journal(
    tx: &mut Tx<'_>,
    host: &HostId,
    repo: &RepoId,
    reclaim: &Reclaim,
) -> Result<WorktreeId> {
    let id: WorktreeId = new_id()?;
    let seq = tx.next_seq();
    let insert = sql!(
        "INSERT INTO worktrees (id, seq, host_id, repo_id, admin_dir, made_ns, path, is_main, branch, head, \
         state, moved_at, search_at) VALUES (?, ?, ?, ?, ?, ?, ?, 0, ?, ?, 'missing', ?, ?)",
        id,
        seq,
        host,
        repo,
        reclaim.identity.admin_dir,
        reclaim.identity.made_ns,
        reclaim.path,
        reclaim.branch,
        reclaim.head,
        reclaim.at,
        tx.now
    );
    change(tx, insert).await?;
    Ok(id)
}

pub async fn store_scan(tx: &mut Tx<'_>, row: &ScannedRow) -> Result<()> {
    let update = sql!(
        "UPDATE worktrees SET path = ?, branch = ?, upstream = ?, head = ?, own_work = ?, state = ?, \
         dirty = ?, ahead = ?, glance = ?, forgotten = 0 WHERE id = ?",
        row.path,
        row.branch,
        row.upstream,
        row.head,
        row.own_work,
        row.state,
        row.dirty,
        row.ahead,
        row.glance,
        row.id
    );
    change(tx, update).await.map(drop)
}

/// Someone is at work here, so what was found before is out of date.
pub async fn note_work(tx: &mut Tx<'_>, id: &WorktreeId) -> Result<()> {
    let update = sql!(
        "UPDATE worktrees SET moved_at = ?, search_at = ?, depth_is_current = 0, trouble = NULL WHERE id \
         = ?",
        tx.now,
        tx.now,
        id
    );
    tx.notify(Channel::Poller);
    change(tx, update).await.map(drop)
}

pub async fn note_switch(tx: &mut Tx<'_>, id: &WorktreeId) -> Result<()> {
    change(tx, sql!("UPDATE worktrees SET switched = 1, awaits_search = 1 WHERE id = ?", id)).await.map(drop)
}

pub async fn mark_missing(tx: &mut Tx<'_>, id: &WorktreeId) -> Result<()> {
    let update = sql!(
        "UPDATE worktrees SET state = 'missing', glance = NULL, dirty = NULL, ahead = NULL, moved_at = ?, \
         search_at = ? WHERE id = ?",
        tx.now,
        tx.now,
        id
    );
    tx.notify(Channel::Poller);
    change(tx, update).await.map(drop)
}

/// A disk that is not mounted has not lost its worktrees, but nothing is known of their files.
pub async fn mark_unread_except(tx: &mut Tx<'_>, host: &HostId, read: &[RepoId]) -> Result<()> {
    for is_main in [true, false] {
        let unreadable = Some("its repository was not read".into());
        let unknown = Json(QuickFindings { is_main, unreadable, ..QuickFindings::default() });
        let update = sql!(
            "UPDATE worktrees SET glance = ?, dirty = NULL, ahead = NULL \
             WHERE state = 'present' AND host_id = ? AND is_main = ? AND COALESCE(glance, '') <> ?",
            unknown,
            host,
            is_main,
            unknown
        );
        change(tx, update.then_if(!read.is_empty(), sql!(" AND repo_id NOT IN (?)", read))).await?;
    }
    Ok(())
}

pub async fn note_new_thread(tx: &mut Tx<'_>, id: &WorktreeId, thread: &ThreadId) -> Result<()> {
    let update = sql!(
        "UPDATE worktrees SET thread_id = COALESCE(thread_id, ?), search_at = ?, awaits_search = 1 \
         WHERE id = ? AND (thread_id IS NULL OR awaits_search = 0)",
        thread,
        tx.now,
        id
    );
    change(tx, update).await?;
    tx.run_quietly(sql!("UPDATE worktrees SET search_at = ? WHERE id = ?", tx.now, id)).await?;
    tx.notify(Channel::Poller);
    Ok(())
}

pub async fn set_thread(tx: &mut Tx<'_>, id: &WorktreeId, thread: &ThreadId) -> Result<()> {
    change(tx, sql!("UPDATE worktrees SET thread_id = ? WHERE id = ?", thread, id)).await.map(drop)
}

/// Has GitHub searched at once for the PRs of the worktrees that meet this condition.
pub async fn search_now_where(tx: &mut Tx<'_>, which: Sql) -> Result<()> {
    let update = sql!("UPDATE worktrees SET search_at = ? WHERE state = 'present' AND ", tx.now).then(which);
    if tx.run_quietly(update).await? {
        tx.notify(Channel::Poller);
    }
    Ok(())
}

pub async fn search_anew(tx: &mut Tx<'_>, repo: &RepoId) -> Result<()> {
    let update = sql!(
        "UPDATE worktrees SET search_at = ?, search_error = NULL, awaits_search = 1 WHERE repo_id = ?",
        tx.now,
        repo
    );
    if change(tx, update).await? {
        tx.notify(Channel::Poller);
    }
    Ok(())
}

pub async fn store_search(
    tx: &mut Tx<'_>,
    id: &WorktreeId,
    next_at: Time,
    error: Option<String>,
) -> Result<()> {
    tx.run_quietly(sql!("UPDATE worktrees SET search_at = ? WHERE id = ?", next_at, id)).await?;
    let update = sql!(
        "UPDATE worktrees SET search_error = ?, awaits_search = 0 \
         WHERE id = ? AND (awaits_search = 1 OR COALESCE(search_error, '') <> COALESCE(?, ''))",
        error,
        id,
        error
    );
    change(tx, update).await.map(drop)
}

pub async fn store_inspection(
    tx: &mut Tx<'_>,
    id: &WorktreeId,
    Inspection { glance, depth }: &Inspection,
) -> Result<()> {
    let dirty = glance.dirty.as_ref().map(|files| files.count);
    // No scan sees an open file being closed, so such a worktree is looked at again.
    let inspect_at =
        if depth.holders.is_empty() { None } else { Some(tx.now + depth.rest().max(TimeDelta::minutes(1))) };
    let update = sql!(
        "UPDATE worktrees SET glance = ?, dirty = ?, depth = ?, depth_is_current = 1, inspected_at = ?, \
         inspect_at = ? WHERE id = ?",
        Json(glance.clone()),
        dirty,
        Json(depth.clone()),
        tx.now,
        inspect_at,
        id
    );
    change_findings(tx, update).await
}

pub async fn outdate_inspection_where(tx: &mut Tx<'_>, which: Sql) -> Result<()> {
    let update =
        sql!("UPDATE worktrees SET depth_is_current = 0 WHERE depth_is_current = 1 AND ").then(which);
    change_findings(tx, update).await
}

pub async fn inspect_now_where(tx: &mut Tx<'_>, which: Sql) -> Result<()> {
    let update = sql!("UPDATE worktrees SET depth_is_current = 0, inspect_at = ? WHERE ", tx.now).then(which);
    change_findings(tx, update).await
}

/// No scan sees a change in ignored files, so a size can be old while the rest is current. Measuring reads
/// every file, so only the worktrees that were last worked in are taken.
pub async fn measure_again(tx: &mut Tx<'_>, host: &HostId, if_before: Time) -> Result<()> {
    const MOST: u32 = 20;
    let update = sql!(
        "UPDATE worktrees SET inspect_at = ? WHERE inspected_at < ? AND id IN \
         (SELECT id FROM worktrees WHERE host_id = ? AND state = 'present' ORDER BY moved_at DESC LIMIT ?)",
        tx.now,
        if_before,
        host,
        MOST
    );
    tx.run(update).await.map(drop)
}

pub async fn forget_inspection(tx: &mut Tx<'_>, id: &WorktreeId) -> Result<()> {
    change_findings(tx, sql!("UPDATE worktrees SET depth = NULL, depth_is_current = 0 WHERE id = ?", id))
        .await
}

pub async fn mark_reclaimed(
    tx: &mut Tx<'_>,
    id: &WorktreeId,
    reclaim: &OperationId,
    aside: Option<Aside>,
) -> Result<()> {
    let update = sql!(
        "UPDATE worktrees SET state = 'reclaimed', reclaim_id = ?, aside = ?, trouble = NULL, forgotten = \
         0 WHERE id = ?",
        reclaim,
        aside.map(Json),
        id
    );
    change(tx, update).await.map(drop)
}

pub async fn mark_restored(tx: &mut Tx<'_>, id: &WorktreeId, made: &Identity) -> Result<()> {
    let update = sql!(
        "UPDATE worktrees SET state = 'present', restored = 1, reclaim_id = NULL, aside = NULL, \
         selected_by = NULL, depth = NULL, depth_is_current = 0, admin_dir = ?, made_ns = ? WHERE id = ?",
        made.admin_dir,
        made.made_ns,
        id
    );
    change(tx, update).await.map(drop)
}

pub async fn mark_forgotten(tx: &mut Tx<'_>, id: &WorktreeId) -> Result<()> {
    change(tx, sql!("UPDATE worktrees SET state = 'missing', forgotten = 1 WHERE id = ?", id)).await.map(drop)
}

pub async fn mark_expired(tx: &mut Tx<'_>, reclaim: &OperationId) -> Result<()> {
    let update = sql!(
        "UPDATE worktrees SET reclaim_id = NULL, aside = NULL, forgotten = 1 WHERE reclaim_id = ?",
        reclaim
    );
    change(tx, update).await.map(drop)
}

/// Notes why the last try to reclaim it failed.
pub async fn set_trouble(tx: &mut Tx<'_>, id: &WorktreeId, trouble: &str) -> Result<()> {
    let update = sql!(
        "UPDATE worktrees SET trouble = ?, trouble_at = ? WHERE id = ? AND state = 'present'",
        one_line(trouble, 1_000),
        tx.now,
        id
    );
    change_findings(tx, update).await
}

pub async fn clear_trouble(tx: &mut Tx<'_>, id: &WorktreeId) -> Result<()> {
    change_findings(tx, sql!("UPDATE worktrees SET trouble = NULL WHERE id = ?", id)).await
}

/// Queues a person's selection for reclaiming, in place of the result of their last one.
pub async fn queue(tx: &mut Tx<'_>, ids: &[WorktreeId], by: &PersonId) -> Result<()> {
    tx.run(sql!("UPDATE worktrees SET selected_by = NULL WHERE selected_by = ? AND queued_by IS NULL", by))
        .await?;
    tx.run(sql!(
        "UPDATE worktrees SET queued_by = ?, queued_of = ?, selected_by = ? WHERE id IN (?)",
        by,
        ids.len(),
        by,
        ids
    ))
    .await
    .map(drop)
}

pub async fn dequeue(
    tx: &mut Tx<'_>,
    id: &WorktreeId,
    by: &PersonId,
    stayed_because: Option<String>,
) -> Result<()> {
    // The automatic pass may have taken it first.
    let update = sql!(
        "UPDATE worktrees SET queued_by = NULL, queued_of = NULL, \
         stayed_because = CASE WHEN state <> 'reclaimed' THEN ? END WHERE id = ?",
        stayed_because,
        id
    );
    tx.run(update).await?;
    tx.run(sql!("UPDATE worktrees SET selected_at = ? WHERE selected_by = ?", tx.now, by)).await.map(drop)
}

pub async fn dequeue_all(tx: &mut Tx<'_>, by: &PersonId) -> Result<()> {
    let update = sql!("UPDATE worktrees SET queued_by = NULL, queued_of = NULL WHERE queued_by = ?", by);
    tx.run(update).await.map(drop)
}

/// Runs a statement, and has the board follow the rows that it changes. Returns whether there were any.
async fn change(tx: &mut Tx<'_>, statement: Sql) -> Result<bool> {
    let changed: Vec<(WorktreeId,)> = tx.run_returning(statement.then(sql!(" RETURNING id"))).await?;
    let has_changed = !changed.is_empty();
    tx.touched.worktrees.extend(changed.into_iter().map(|(id,)| id));
    Ok(has_changed)
}

/// Runs a statement whose change the inventory follows, but no thread's row.
async fn change_findings(tx: &mut Tx<'_>, statement: Sql) -> Result<()> {
    let changed: Vec<(WorktreeId,)> = tx.run_returning(statement.then(sql!(" RETURNING id"))).await?;
    tx.touched.inventory.extend(changed.into_iter().map(|(id,)| id));
    Ok(())
}

/// Follows a repository whose git directory has moved.
pub async fn move_admin_dirs(tx: &mut Tx<'_>, repo: &RepoId, from: &HostPath, to: &HostPath) -> Result<()> {
    let stored: Vec<(WorktreeId, HostPath)> =
        tx.all(sql!("SELECT id, admin_dir FROM worktrees WHERE repo_id = ?", repo)).await?;
    for (id, admin_dir) in stored {
        if let Some(rest) = admin_dir.as_str().strip_prefix(from.as_str()) {
            tx.run_quietly(sql!(
                "UPDATE worktrees SET admin_dir = ? WHERE id = ?",
                format!("{to}{rest}"),
                id
            ))
            .await?;
        }
    }
    Ok(())
}

//! Threads that share a PR or a worktree. Crewdeck makes none that it can avoid, and names the rest.

use crewdeck_host::Upstream;
use crewdeck_model::id::{HostId, PersonId, PrId, ThreadId, WorktreeId};
use crewdeck_model::repo::RepoRef;
use crewdeck_model::thread::{Thread, TitleSource};

use crate::Result;
use crate::store::tables::thread_prs::PrSource;
use crate::store::tables::threads::select;
use crate::store::{Db, Json, Tx, tables};

const MOST_NAMED: usize = 10;

/// Returns the threads outside the trash that have this PR or this linked worktree, oldest first.
pub async fn of(db: &mut Db<'_>, worktree: Option<&WorktreeId>, pr: Option<&PrId>) -> Result<Vec<Thread>> {
    let sharing = sql!(
        " WHERE t.trashed = 0 \
             AND t.id IN (SELECT id FROM threads WHERE pr_id = ? UNION SELECT s.id FROM threads s \
             JOIN worktrees sw ON sw.id = s.worktree_id WHERE sw.id = ? AND sw.is_main = 0) \
         ORDER BY t.seq LIMIT ?",
        pr.cloned(),
        worktree.cloned(),
        MOST_NAMED
    );
    db.all(select().then(sharing)).await
}

/// Returns the thread that a scan made for this worktree, if nobody has named, placed or finished it.
/// A new thread takes it over, so that the result is the same whether or not the scan came first.
pub async fn placeholder(
    db: &mut Db<'_>,
    worktree: &WorktreeId,
    owner: &PersonId,
) -> Result<Option<ThreadId>> {
    db.value(sql!(
        "SELECT t.id FROM worktrees w JOIN threads t ON t.id = w.thread_id \
         LEFT JOIN prs p ON p.id = t.pr_id \
         WHERE w.id = ? AND w.is_main = 0 AND t.owner_id = ? AND t.title_source IN (?, ?) \
             AND t.lead_id IS NULL AND t.trashed = 0 AND t.archived = 0 AND t.settled_choice IS NULL \
             AND COALESCE(p.state, 'open') IN ('open', 'unknown')",
        worktree,
        owner,
        TitleSource::Branch,
        TitleSource::Pr
    ))
    .await
}

/// Returns a new worktree to the adopted thread whose PR it checks out, and returns that thread.
pub async fn join_adopted(
    tx: &mut Tx<'_>,
    worktree: &WorktreeId,
    host: &HostId,
    owner: &PersonId,
) -> Result<Option<ThreadId>> {
    let (branch, upstream, Json(remotes)): (Option<String>, Option<Json<Upstream>>, Json<Vec<RepoRef>>) = tx
        .one(sql!(
            "SELECT w.branch, w.upstream, r.remotes FROM worktrees w JOIN repos r ON r.id = w.repo_id \
             WHERE w.id = ?",
            worktree
        ))
        .await?;
    let repos: Vec<_> = remotes.iter().map(RepoRef::key).collect();
    let adopted: Option<ThreadId> = tx
        .value(sql!(
            "SELECT t.id FROM prs p JOIN threads t ON t.pr_id = p.id \
             JOIN thread_prs tp ON tp.thread_id = t.id AND tp.pr_id = p.id \
             WHERE p.repo_key IN (?) AND p.state = 'open' AND (p.branch = ? OR p.number = ?) \
                 AND t.worktree_id IS NULL AND t.trashed = 0 AND t.owner_id = ? AND tp.source = ? \
             ORDER BY t.seq",
            repos,
            branch,
            upstream.and_then(|upstream| upstream.0.pr_number()),
            owner,
            PrSource::Branch.as_str()
        ))
        .await?;
    if let Some(thread) = &adopted {
        tables::threads::set_worktree(tx, thread, worktree, host).await?;
        tables::worktrees::set_thread(tx, worktree, thread).await?;
    }
    Ok(adopted)
}

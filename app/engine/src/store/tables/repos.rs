//! The `repos` table, and `repo_paths`, which holds the paths that are scanned for repositories.

use crewdeck_model::id::{HostId, RepoId, ThreadId, WorktreeId};
use crewdeck_model::path::HostPath;
use crewdeck_model::repo::{RepoRef, RepoSource};

use crate::Result;
use crate::ids::new_id;
use crate::store::{Json, Sql, Tx};

/// Returns the repository's id. One that is new here counts as not scanned.
pub async fn find_or_add(
    tx: &mut Tx<'_>,
    host: &HostId,
    common_dir: &HostPath,
    name: &str,
) -> Result<RepoId> {
    if let Some(id) =
        tx.value(sql!("SELECT id FROM repos WHERE host_id = ? AND common_dir = ?", host, common_dir)).await?
    {
        return Ok(id);
    }
    let id: RepoId = new_id()?;
    let insert = sql!(
        "INSERT INTO repos (id, host_id, common_dir, name, remotes, scanned) VALUES (?, ?, ?, ?, '[]', 0)",
        id,
        host,
        common_dir,
        name
    );
    change(tx, insert).await?;
    Ok(id)
}

pub async fn set_common_dir(tx: &mut Tx<'_>, id: &RepoId, common_dir: &HostPath) -> Result<()> {
    tx.run(sql!("UPDATE repos SET common_dir = ? WHERE id = ?", common_dir, id)).await.map(drop)
}

/// Returns whether they have changed.
pub async fn set_remotes(
    tx: &mut Tx<'_>,
    id: &RepoId,
    name: &str,
    remotes: &Json<Vec<RepoRef>>,
) -> Result<bool> {
    let update = sql!(
        "UPDATE repos SET name = ?, remotes = ? WHERE id = ? AND (name <> ? OR remotes <> ?)",
        name,
        remotes,
        id,
        name,
        remotes
    );
    change(tx, update).await
}

pub async fn set_remote_problem(tx: &mut Tx<'_>, id: &RepoId, problem: Option<String>) -> Result<()> {
    let update = sql!(
        "UPDATE repos SET remote_problem = ? WHERE id = ? AND COALESCE(remote_problem, '') <> COALESCE(?, \
         '')",
        problem,
        id,
        problem
    );
    change(tx, update).await.map(drop)
}

/// Marks as scanned just those repositories that an active path leads to.
pub async fn follow_paths(tx: &mut Tx<'_>, host: &HostId) -> Result<()> {
    let update = sql!(
        "UPDATE repos SET scanned = 1 - scanned WHERE host_id = ? AND scanned <> CASE WHEN id IN (SELECT \
         repo_id FROM repo_paths WHERE active = 1) THEN 1 ELSE 0 END",
        host
    );
    change(tx, update).await.map(drop)
}

pub async fn count_worktrees(tx: &mut Tx<'_>, changed: &[WorktreeId]) -> Result<()> {
    let update = sql!(
        "UPDATE repos SET present = (SELECT COUNT(*) FROM worktrees WHERE repo_id = repos.id AND state = \
         'present') WHERE id IN (SELECT repo_id FROM worktrees WHERE id IN (?))",
        changed
    );
    tx.run_quietly(update).await.map(drop)
}

/// A path that is unreadable at a restart still leads to the repository that it did before.
pub async fn add_path(tx: &mut Tx<'_>, host: &HostId, path: &HostPath, source: RepoSource) -> Result<()> {
    let insert = sql!(
        "INSERT INTO repo_paths (host_id, path, source, active, repo_id) VALUES (?, ?, ?, 1, (SELECT \
         MAX(repo_id) FROM worktrees WHERE host_id = ? AND path = ?)) ON CONFLICT DO NOTHING",
        host,
        path,
        source,
        host,
        path
    );
    tx.run(insert).await.map(drop)
}

/// Returns whether there were any.
pub async fn delete_paths_where(tx: &mut Tx<'_>, which: Sql) -> Result<bool> {
    tx.run(sql!("DELETE FROM repo_paths WHERE ").then(which)).await
}

pub async fn set_found_paths_active(tx: &mut Tx<'_>, active: bool) -> Result<()> {
    let update = sql!(
        "UPDATE repo_paths SET active = ? WHERE source IN (?, ?)",
        active,
        RepoSource::Found,
        RepoSource::Session
    );
    tx.run(update).await.map(drop)
}

pub async fn set_path_repo(tx: &mut Tx<'_>, host: &HostId, path: &HostPath, repo: &RepoId) -> Result<()> {
    let update = sql!(
        "UPDATE repo_paths SET repo_id = ?, error = NULL WHERE path = ? AND host_id = ? AND (error IS NOT \
         NULL OR COALESCE(repo_id, '') <> ?)",
        repo,
        path,
        host,
        repo
    );
    tx.run(update).await.map(drop)
}

pub async fn set_path_error(tx: &mut Tx<'_>, host: &HostId, path: &HostPath, error: &str) -> Result<()> {
    let update = sql!(
        "UPDATE repo_paths SET error = ? WHERE path = ? AND host_id = ? AND COALESCE(error, '') <> ?",
        error,
        path,
        host,
        error
    );
    tx.run(update).await.map(drop)
}

/// Runs a statement on `repos`, and has the board follow the worktrees of the rows that it changes.
async fn change(tx: &mut Tx<'_>, statement: Sql) -> Result<bool> {
    let changed: Vec<(RepoId,)> = tx.run_returning(statement.then(sql!(" RETURNING id"))).await?;
    for (repo,) in &changed {
        let worktrees: Vec<WorktreeId> =
            tx.column(sql!("SELECT id FROM worktrees WHERE repo_id = ?", repo)).await?;
        tx.touched.worktrees.extend(worktrees);
        let threads = sql!(
            "SELECT t.id FROM worktrees w JOIN threads t ON t.worktree_id = w.id WHERE w.repo_id = ?",
            repo
        );
        let threads: Vec<ThreadId> = tx.column(threads).await?;
        tx.touched.threads.extend(threads);
    }
    Ok(!changed.is_empty())
}

//! Following a repository whose main checkout was renamed or moved. git keeps the name and the age of each linked
//! worktree's admin directory, and by those the repository is known again.

use std::collections::HashSet;

use crewdeck_host::{HostError, Look, RepoScan};
use crewdeck_model::id::RepoId;
use crewdeck_model::path::HostPath;
use crewdeck_model::repo::RepoSource;

use crate::Result;
use crate::store::{CHUNK, tables};
use crate::worker::HostWorker;

/// How many of its worktrees are asked where a repository that is missing has gone.
const WORKTREES_ASKED: usize = 3;

impl HostWorker {
    /// Takes the paths that were scanned, and what was found at each. A path that has lost its repository is replaced by
    /// the one that it has now.
    pub(super) async fn follow_moved_repos(
        &self,
        paths: &mut [HostPath],
        scans: &mut [Result<RepoScan, HostError>],
    ) -> Result<()> {
        let found: HashSet<_> = scans.iter().flatten().map(|scan| scan.common_dir.clone()).collect();
        for scan in scans.iter().flatten() {
            self.follow(scan, &found).await?;
        }
        for (path, outcome) in paths.iter_mut().zip(scans).filter(|(_, outcome)| outcome.is_err()) {
            if let Some(scan) = self.find_by_its_worktrees(path, &found).await? {
                *path = scan.root().clone();
                *outcome = Ok(scan);
            }
        }
        Ok(())
    }

    /// If this is new here but has the worktrees of a stored repository that was not `found`, it is that one.
    /// Returns whether it was.
    async fn follow(&self, scan: &RepoScan, found: &HashSet<HostPath>) -> Result<bool> {
        let linked: Vec<_> =
            scan.worktrees.iter().filter(|worktree| !worktree.glance.is_main).take(CHUNK).collect();
        let mut db = self.read().await?;
        let is_known =
            sql!("SELECT 1 FROM repos WHERE host_id = ? AND common_dir = ?", self.id, scan.common_dir);
        if linked.is_empty() || db.exists(is_known).await? {
            return Ok(false);
        }
        let as_old: Vec<(RepoId, HostPath, HostPath, i64)> = db
            .all(sql!(
                "SELECT r.id, r.common_dir, w.admin_dir, w.made_ns FROM worktrees w JOIN repos r ON r.id = w.repo_id \
                 WHERE w.host_id = ? AND w.made_ns IN (?)",
                self.id,
                linked.iter().map(|worktree| worktree.made_ns).collect::<Vec<_>>()
            ))
            .await?;
        drop(db);
        let same = as_old.into_iter().find(|(_, common_dir, admin_dir, made_ns)| {
            !found.contains(common_dir)
                && linked.iter().any(|worktree| {
                    worktree.made_ns == *made_ns && worktree.admin_dir.name() == admin_dir.name()
                })
        });
        let Some((repo, former_dir, ..)) = same else { return Ok(false) };
        // While the original is there and its worktrees lead to it, this is only a copy. Another machine cannot be asked.
        let is_repaired = linked.iter().any(|worktree| worktree.glance.dirty.is_some());
        if self.is_local && !is_repaired && self.host.resolve(former_dir.clone()).await?.is_some() {
            return Ok(false);
        }
        let mut tx = self.write().await?;
        tables::repos::set_common_dir(&mut tx, &repo, &scan.common_dir).await?;
        tables::worktrees::move_admin_dirs(&mut tx, &repo, &former_dir, &scan.common_dir).await?;
        let at_former_root = || {
            sql!(
                "host_id = ? AND path IN (SELECT path FROM worktrees WHERE repo_id = ? AND is_main = 1)",
                self.id,
                repo
            )
        };
        let sources: Vec<RepoSource> = tx
            .column(sql!("SELECT source FROM repo_paths WHERE active = 1 AND ").then(at_former_root()))
            .await?;
        tables::repos::delete_paths_where(&mut tx, at_former_root()).await?;
        for source in sources {
            tables::repos::add_path(&mut tx, &self.id, scan.root(), source).await?;
        }
        tx.commit().await.map(|()| true)
    }

    /// After `git worktree repair`, they lead to the new place. Another machine scans only what its owner has named.
    async fn find_by_its_worktrees(
        &self,
        path: &HostPath,
        found: &HashSet<HostPath>,
    ) -> Result<Option<RepoScan>> {
        if !self.is_local {
            return Ok(None);
        }
        let its_repo =
            || sql!("(SELECT repo_id FROM repo_paths WHERE host_id = ? AND path = ?)", self.id, path);
        let is_its_main =
            sql!("SELECT 1 FROM worktrees WHERE is_main = 1 AND path = ? AND repo_id IN ", path);
        let mut db = self.read().await?;
        if !db.exists(is_its_main.then(its_repo())).await? {
            return Ok(None);
        }
        let worktrees =
            sql!("SELECT path FROM worktrees WHERE state = 'present' AND is_main = 0 AND repo_id IN ")
                .then(its_repo())
                .then(sql!(" ORDER BY seq DESC LIMIT ?", WORKTREES_ASKED));
        let worktrees = db.column(worktrees).await?;
        drop(db);
        for scan in self.host.scan((worktrees, Look::Afresh)).await?.into_iter().flatten() {
            if self.follow(&scan, found).await? {
                return Ok(Some(scan));
            }
        }
        Ok(None)
    }
}

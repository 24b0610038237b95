//! From a host's scan to stored repositories, worktrees and threads.

use std::collections::{HashMap, HashSet};

use crewdeck_github::GitHub;
use crewdeck_host::{Look, RepoScan, WorktreeScan};
use crewdeck_model::id::{HostId, RepoId, WorktreeId};
use crewdeck_model::path::HostPath;
use crewdeck_model::repo::{RepoRef, RepoSource};
use crewdeck_model::thread::TitleSource;
use crewdeck_model::worktree::{WorktreeState, first_title};

use crate::steps::{binding, twins};
use crate::store::tables::threads::NewThreadRow;
use crate::store::tables::worktrees::ScannedRow;
use crate::store::{Json, Tx, tables};
use crate::worker::{HostWorker, ScanLock};
use crate::{Result, boxed};

impl HostWorker {
    /// Scans every repository, and gives each new linked worktree a thread. Returns what could not be read.
    #[boxed]
    pub(crate) async fn discover(&self, look: Look) -> Result<Vec<String>> {
        let scanning = self.lock_scans().await;
        let errors = self.scan(&scanning, look).await?;
        let mut tx = self.write().await?;
        let without_thread = sql!(
            "SELECT id, branch, path FROM worktrees \
             WHERE state = 'present' AND is_main = 0 AND thread_id IS NULL AND host_id = ? ORDER BY seq",
            self.id
        );
        for (worktree, branch, path) in
            tx.all::<(WorktreeId, Option<String>, HostPath)>(without_thread).await?
        {
            if twins::join_adopted(&mut tx, &worktree, &self.id, &self.owner_id).await?.is_none() {
                let title = &first_title(branch.as_deref(), &path);
                let row = NewThreadRow {
                    title,
                    title_source: TitleSource::Branch,
                    owner: &self.owner_id,
                    host: &self.id,
                    worktree: Some(&worktree),
                };
                row.insert(&mut tx).await?;
            }
        }
        tx.commit().await?;
        Ok(errors)
    }

    #[boxed]
    pub(crate) async fn scan(&self, scanning: &ScanLock<'_>, look: Look) -> Result<Vec<String>> {
        let mut errors = self.settle_operations(scanning).await?;
        self.follow_journals(scanning, None).await?;
        // A path can name a worktree that has been reclaimed since, whose repository is still wanted.
        let asked_and_scanned = sql!(
            "SELECT DISTINCT rp.path, \
                 COALESCE((SELECT MAX(r.common_dir) FROM worktrees w JOIN repos r ON r.id = w.repo_id \
                 WHERE w.repo_id = rp.repo_id AND w.path = rp.path AND w.state = 'reclaimed'), rp.path) \
             FROM repo_paths rp WHERE rp.active = 1 AND rp.host_id = ? ORDER BY 1",
            self.id
        );
        let (mut paths, scanned): (Vec<HostPath>, Vec<HostPath>) =
            self.read().await?.all(asked_and_scanned).await?.into_iter().unzip();
        let mut found = self.host.scan((scanned, look)).await?;
        self.follow_moved_repos(&mut paths, &mut found).await?;
        let mut scans = Vec::new();
        for scan in found {
            scans.push(match scan {
                Ok(scan) => Ok((self.github_remotes(&scan).await, scan)),
                Err(error) => Err(error.to_string()),
            });
        }

        let mut tx = self.write().await?;
        let host = &self.id;
        tables::hosts::set_clock_ahead(&mut tx, host, self.clock_ahead()).await?;
        let mut read = Vec::new();
        for (path, scan) in paths.iter().zip(scans) {
            match scan {
                Ok((remotes, scan)) => {
                    let repo = record_repo(&mut tx, host, &scan, remotes).await?;
                    tables::repos::set_path_repo(&mut tx, host, path, &repo).await?;
                    read.push(repo);
                }
                Err(error) => {
                    tables::repos::set_path_error(&mut tx, host, path, &error).await?;
                    // Agents also work in folders that are thrown away, which is nobody's problem.
                    if tx
                        .exists(sql!(
                            "SELECT 1 FROM repo_paths WHERE path = ? AND source <> ? AND host_id = ?",
                            path,
                            RepoSource::Session,
                            host
                        ))
                        .await?
                    {
                        errors.push(error);
                    }
                }
            }
        }
        tables::repos::follow_paths(&mut tx, host).await?;
        tables::worktrees::mark_unread_except(&mut tx, host, &read).await?;
        tx.commit().await?;
        Ok(errors)
    }

    /// The remotes that are on GitHub, or why there is none.
    async fn github_remotes(&self, scan: &RepoScan) -> Result<Vec<RepoRef>, String> {
        let mut known = Vec::new();
        for repo in scan.remotes.iter().flat_map(|remote| &remote.repos) {
            if !known.iter().any(|other: &RepoRef| other.key() == repo.key())
                && self.services.github.knows(&repo.host).await
            {
                known.push(repo.clone());
            }
        }
        let no_prs = format!("No pull requests are looked for in {}", scan.root().name());
        match scan.remotes.iter().find_map(|remote| remote.repos.first()) {
            _ if !known.is_empty() => Ok(known),
            Some(other) => Err(format!("{no_prs}: {}", GitHub::unknown_host(&other.host))),
            None if scan.remotes.is_empty() => {
                Err(format!("{no_prs}: it has no remote. Add one with `git remote add origin URL`."))
            }
            None => Err(format!(
                "{no_prs}: none of its remotes is on GitHub. Add one with `git remote add github URL`."
            )),
        }
    }
}

async fn record_repo(
    tx: &mut Tx<'_>,
    host: &HostId,
    scan: &RepoScan,
    remotes: Result<Vec<RepoRef>, String>,
) -> Result<RepoId> {
    let problem = remotes.clone().err();
    let remotes = Json(remotes.unwrap_or_default());
    let name = remotes.0.first().map_or_else(|| scan.root().name().to_owned(), RepoRef::full_name);
    let id = tables::repos::find_or_add(tx, host, &scan.common_dir, &name).await?;
    record_worktrees(tx, host, &id, &scan.worktrees).await?;
    tables::repos::set_remote_problem(tx, &id, problem).await?;
    if tables::repos::set_remotes(tx, &id, &name, &remotes).await? {
        tables::worktrees::search_anew(tx, &id).await?;
    }
    Ok(id)
}

async fn record_worktrees(
    tx: &mut Tx<'_>,
    host: &HostId,
    repo: &RepoId,
    scans: &[WorktreeScan],
) -> Result<()> {
    let stored: Vec<ScannedRow> = tx.all(sql!("SELECT * FROM worktrees WHERE repo_id = ?", repo)).await?;
    let by_identity: HashMap<_, _> =
        stored.iter().map(|seen| ((&seen.admin_dir, seen.made_ns), seen)).collect();
    let mut listed = HashSet::new();
    for scan in scans {
        let old = by_identity.get(&(&scan.admin_dir, scan.made_ns)).copied();
        let id = match old {
            Some(old) => old.id.clone(),
            None => tables::worktrees::insert_scanned(tx, host, repo, scan).await?,
        };
        listed.insert(id.clone());
        let new = ScannedRow {
            id,
            admin_dir: scan.admin_dir.clone(),
            made_ns: scan.made_ns,
            path: scan.path.clone(),
            branch: scan.branch.clone(),
            upstream: scan.upstream.clone().map(Json),
            head: scan.head.clone(),
            own_work: Some(Json(scan.own_work.clone())),
            state: if scan.exists { WorktreeState::Present } else { WorktreeState::Missing },
            dirty: scan.glance.dirty.as_ref().map(|files| files.count),
            ahead: scan.ahead,
            glance: Some(Json(scan.glance.clone())),
        };
        if old != Some(&new) {
            record_change(tx, old, &new).await?;
        }
    }
    for gone in
        stored.iter().filter(|seen| seen.state == WorktreeState::Present && !listed.contains(&seen.id))
    {
        tables::worktrees::mark_missing(tx, &gone.id).await?;
    }
    Ok(())
}

async fn record_change(tx: &mut Tx<'_>, old: Option<&ScannedRow>, new: &ScannedRow) -> Result<()> {
    tables::worktrees::store_scan(tx, new).await?;
    let Some(old) = old else { return Ok(()) };
    if old.own_work != new.own_work {
        binding::note_commits(tx, &new.id).await?;
        tables::worktrees::search_now_where(tx, sql!("id = ?", new.id)).await?;
        let title = first_title(new.branch.as_deref(), &new.path);
        tables::threads::name_after_branch(tx, &new.id, &title, Some(new.path.name())).await?;
    }
    if work_in(old) == work_in(new) {
        return Ok(());
    }
    tables::worktrees::note_work(tx, &new.id).await?;
    // Someone is at work here, so its PRs are worth a look in this pass.
    let its_open_prs =
        sql!("state = 'open' AND id IN (SELECT pr_id FROM threads WHERE worktree_id = ?)", new.id);
    tables::prs::make_due_where(tx, its_open_prs).await?;
    if new.branch != old.branch
        && let Some(branch) = &new.branch
    {
        tables::worktrees::note_switch(tx, &new.id).await?;
        tables::threads::name_after_branch(tx, &new.id, branch, None).await?;
    }
    Ok(())
}

/// Returns all but the processes and locks, which come and go without any work being done.
fn work_in(row: &ScannedRow) -> impl PartialEq {
    (&row.path, &row.branch, &row.upstream, &row.head, row.state, row.dirty, row.ahead)
}

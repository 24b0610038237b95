//! From a host's scan to stored repositories, worktrees and threads.

use std::collections::{HashMap, HashSet};

use crewdeck_model::id::{HostId, RepoId, ThreadId, WorktreeId};
use crewdeck_model::limits::TITLE_CHARS;
use crewdeck_model::path::HostPath;
use crewdeck_model::reclaim::Glance;
use crewdeck_model::repo::{RepoRef, RepoSource};
use crewdeck_model::text::one_line;
use crewdeck_model::thread::TitleSource;
use crewdeck_model::worktree::{WorktreeState, first_title};

use crate::board::project;
use crate::fleet::{Link, Scanning};
use crate::github::GitHub;
use crate::host::{OwnWork, RepoScan, Upstream, WorktreeScan};
use crate::ids::new_id;
use crate::store::{Json, Tx};
use crate::threads::{Birth, link, twins};
use crate::{Engine, Result};

impl Engine {
    /// Scans every repository, and gives each new linked worktree a thread. Returns what could not be read.
    pub(crate) async fn discover(&self, host: &Link) -> Result<Vec<String>> {
        let scanning = host.scanning().await;
        let errors = self.scan(&scanning).await?;
        let mut tx = self.write().await?;
        let new: Vec<(WorktreeId, Option<String>, HostPath)> =
            tx.all(sql!("SELECT id, branch, path FROM worktrees WHERE state = 'present' AND is_main = 0 AND thread_id IS NULL AND host_id = ? ORDER BY seq", host.id)).await?;
        let mut threads = Vec::new();
        for (worktree, branch, path) in &new {
            if let Some(adopted) = twins::join_adopted(&mut tx, worktree, &host.id, &host.owner_id).await? {
                threads.push(adopted);
                continue;
            }
            let title = &first_title(branch.as_deref(), path);
            threads.push(
                Birth {
                    title,
                    title_source: TitleSource::Branch,
                    owner: &host.owner_id,
                    host: &host.id,
                    worktree: Some(worktree),
                }
                .insert(&mut tx)
                .await?,
            );
        }
        project(&mut tx, threads).await?;
        tx.commit().await?;
        Ok(errors)
    }

    pub(crate) async fn scan(&self, link: &Scanning<'_>) -> Result<Vec<String>> {
        let mut errors = self.settle_deeds(link).await?;
        self.follow_journals(link, None).await?;
        // A path can name a worktree that has been reclaimed since, whose repository is still wanted.
        let asked_and_scanned = sql!(
            "SELECT DISTINCT rp.path, COALESCE((SELECT MAX(r.common_dir) FROM worktrees w JOIN repos r ON r.id = w.repo_id \
                WHERE w.repo_id = rp.repo_id AND w.path = rp.path AND w.state = 'reclaimed'), rp.path) FROM repo_paths rp WHERE rp.active = 1 AND rp.host_id = ? ORDER BY 1",
            link.id
        );
        let (paths, scanned): (Vec<HostPath>, Vec<HostPath>) =
            self.read().await?.all(asked_and_scanned).await?.into_iter().unzip();
        let mut scans = Vec::new();
        for scan in link.host.scan(scanned).await? {
            scans.push(match scan {
                Ok(scan) => Ok((self.github_remotes(&scan).await, scan)),
                Err(error) => Err(error),
            });
        }

        let (mut tx, host) = (self.write_for(link).await?, &link.id);
        tx.run(sql!("UPDATE hosts SET clock_ahead = ? WHERE id = ?", link.ahead().num_milliseconds(), host))
            .await?;
        let mut read = Vec::new();
        for (path, scan) in paths.iter().zip(scans) {
            match scan {
                Ok((remotes, scan)) => {
                    let repo = record_repo(&mut tx, host, &scan, remotes).await?;
                    tx.run(sql!(
                        "UPDATE repo_paths SET repo_id = ?, error = NULL WHERE path = ? AND host_id = ?",
                        repo,
                        path,
                        host
                    ))
                    .await?;
                    read.push(repo);
                }
                Err(error) => {
                    tx.run(sql!(
                        "UPDATE repo_paths SET error = ? WHERE path = ? AND host_id = ?",
                        error,
                        path,
                        host
                    ))
                    .await?;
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
        let is_wanted =
            || sql!("CASE WHEN id IN (SELECT repo_id FROM repo_paths WHERE active = 1) THEN 1 ELSE 0 END");
        let update = sql!("UPDATE repos SET scanned = ")
            .then(is_wanted())
            .then(sql!(" WHERE host_id = ? AND scanned <> ", host));
        // Each announcement has every open tab drawn again, and most scans find nothing new.
        if tx.run(update.then(is_wanted())).await? > 0 || !errors.is_empty() {
            tx.announce();
        }
        // A disk that is not mounted has not lost its worktrees, but nothing is known of their files.
        let unknown =
            Json(Glance { unreadable: Some("its repository was not read".into()), ..Glance::default() });
        let unread = sql!(
            "UPDATE worktrees SET glance = ?, dirty = NULL, ahead = NULL WHERE state = 'present' AND host_id = ?",
            unknown,
            host
        );
        tx.run(unread.then_if(!read.is_empty(), sql!(" AND repo_id NOT IN (?)", read))).await?;
        tx.commit().await?;
        Ok(errors)
    }

    /// The remotes that are on GitHub, or why there is none.
    async fn github_remotes(&self, scan: &RepoScan) -> Result<Vec<RepoRef>, String> {
        let mut known = Vec::new();
        for repo in scan.remotes.iter().flat_map(|remote| &remote.repos) {
            if !known.iter().any(|other: &RepoRef| other.key() == repo.key())
                && self.0.github.knows(&repo.host).await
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
    let (problem, remotes) = (remotes.clone().err(), Json(remotes.unwrap_or_default()));
    let name = remotes.0.first().map_or_else(|| scan.root().name().to_owned(), RepoRef::full_name);
    let present = scan.worktrees.iter().filter(|worktree| worktree.exists).count();
    let known: Option<(RepoId, String, Json<Vec<RepoRef>>)> = tx
        .optional(sql!(
            "SELECT id, name, remotes FROM repos WHERE host_id = ? AND common_dir = ?",
            host,
            scan.common_dir
        ))
        .await?;
    let id = known.as_ref().map_or_else(new_id, |(id, ..)| Ok(id.clone()))?;
    tx.run(sql!(
        "INSERT INTO repos (id, host_id, common_dir, name, remotes, remote_problem, scanned, present) VALUES (?, ?, ?, ?, ?, ?, 1, ?) \
         ON CONFLICT (id) DO UPDATE SET name = excluded.name, remotes = excluded.remotes, remote_problem = excluded.remote_problem, present = excluded.present",
        id, host, scan.common_dir, name, remotes, problem, present
    )).await?;

    let mut changed = record_worktrees(tx, host, &id, &scan.worktrees).await?;
    if known.is_some_and(|(_, old_name, old_remotes)| old_name != name || old_remotes != remotes) {
        let search_again = sql!(
            "UPDATE worktrees SET search_at = ?, search_error = NULL, awaits_search = 1 WHERE repo_id = ? RETURNING id",
            tx.now,
            id
        );
        changed = tx.column(search_again).await?;
    }
    for worktrees in changed.chunks(crate::store::CHUNK) {
        tx.announce();
        let threads: Vec<ThreadId> =
            tx.column(sql!("SELECT id FROM threads WHERE worktree_id IN (?)", worktrees)).await?;
        project(tx, threads).await?;
    }
    Ok(id)
}

row_struct! {
    /// What a scan can change.
    #[derive(PartialEq)]
    struct Seen {
        id: WorktreeId,
        admin_dir: HostPath,
        made_ns: i64,
        path: HostPath,
        branch: Option<String>,
        upstream: Option<Json<Upstream>>,
        head: Option<String>,
        own_work: Option<Json<OwnWork>>,
        state: WorktreeState,
        dirty: Option<u64>,
        ahead: Option<u64>,
        glance: Option<Json<Glance>>,
    }
}

/// Gives those that changed.
async fn record_worktrees(
    tx: &mut Tx<'_>,
    host: &HostId,
    repo: &RepoId,
    scans: &[WorktreeScan],
) -> Result<Vec<WorktreeId>> {
    let stored: Vec<Seen> = tx.all(sql!("SELECT * FROM worktrees WHERE repo_id = ?", repo)).await?;
    let by_identity: HashMap<_, _> =
        stored.iter().map(|seen| ((&seen.admin_dir, seen.made_ns), seen)).collect();
    let (mut listed, mut changed) = (HashSet::new(), Vec::new());
    for scan in scans {
        let old = by_identity.get(&(&scan.admin_dir, scan.made_ns)).copied();
        let id = match old {
            Some(old) => old.id.clone(),
            None => add_worktree(tx, host, repo, scan).await?,
        };
        listed.insert(id.clone());
        let new = Seen {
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
            new.store(tx, old).await?;
            changed.push(new.id);
        }
    }
    for gone in
        stored.iter().filter(|seen| seen.state == WorktreeState::Present && !listed.contains(&seen.id))
    {
        tx.run(sql!(
            "UPDATE worktrees SET state = 'missing', glance = NULL, dirty = NULL, ahead = NULL, moved_at = ?, search_at = ? WHERE id = ?", tx.now, tx.now, gone.id
        ))
        .await?;
        changed.push(gone.id.clone());
    }
    Ok(changed)
}

async fn add_worktree(
    tx: &mut Tx<'_>,
    host: &HostId,
    repo: &RepoId,
    scan: &WorktreeScan,
) -> Result<WorktreeId> {
    let (id, seq): (WorktreeId, _) = (new_id()?, tx.next_seq());
    tx.run(sql!(
        "INSERT INTO worktrees (id, seq, host_id, repo_id, admin_dir, made_ns, path, is_main, state, moved_at, search_at, awaits_search) \
         VALUES (?, ?, ?, ?, ?, ?, ?, ?, 'present', ?, ?, 1)",
        id, seq, host, repo, scan.admin_dir, scan.made_ns, scan.path, scan.glance.is_main, scan.made_ns / 1_000_000, tx.now
    )).await?;
    Ok(id)
}

impl Seen {
    async fn store(&self, tx: &mut Tx<'_>, old: Option<&Seen>) -> Result<()> {
        tx.run(sql!(
            "UPDATE worktrees SET path = ?, branch = ?, upstream = ?, head = ?, own_work = ?, state = ?, dirty = ?, ahead = ?, glance = ?, forgotten = 0 WHERE id = ?",
            self.path, self.branch, self.upstream, self.head, self.own_work, self.state, self.dirty, self.ahead, self.glance, self.id
        )).await?;
        if old.is_some_and(|old| old.own_work != self.own_work) {
            link::note_commits(tx, &self.id).await?;
            tx.run(sql!("UPDATE worktrees SET search_at = ? WHERE id = ?", tx.now, self.id)).await?;
            tx.run(sql!(
                "UPDATE threads SET title = ? WHERE worktree_id = ? AND title_source = 'branch' AND title = ?",
                one_line(&first_title(self.branch.as_deref(), &self.path), TITLE_CHARS), self.id, self.path.name()
            )).await?;
        }
        let Some(old) = old.filter(|old| old.work() != self.work()) else { return Ok(()) };
        // Someone is at work here, so its PRs are worth a look on this beat.
        tx.run(sql!(
            "UPDATE worktrees SET moved_at = ?, search_at = ?, depth_is_current = 0, trouble = NULL WHERE id = ?",
            tx.now,
            tx.now,
            self.id
        ))
        .await?;
        tx.run(sql!("UPDATE prs SET due_at = ? WHERE state = 'open' AND id IN (SELECT pr_id FROM threads WHERE worktree_id = ?)", tx.now, self.id)).await?;
        if let Some(branch) = self.branch.as_ref().filter(|_| self.branch != old.branch) {
            tx.run(sql!("UPDATE worktrees SET switched = 1, awaits_search = 1 WHERE id = ?", self.id))
                .await?;
            tx.run(sql!(
                "UPDATE threads SET title = ? WHERE worktree_id = ? AND title_source = 'branch'",
                one_line(branch, TITLE_CHARS),
                self.id
            ))
            .await?;
        }
        Ok(())
    }

    /// All but the processes and locks, which come and go without any work being done.
    fn work(&self) -> impl PartialEq {
        (&self.path, &self.branch, &self.upstream, &self.head, self.state, self.dirty, self.ahead)
    }
}

//! Which thread a session belongs to: that of the deepest worktree that holds its folder, or in a main
//! checkout one of its own.

use std::collections::{BTreeSet, HashSet};

use crewdeck_host::Look;
use crewdeck_model::history::Agent;
use crewdeck_model::id::{RepoId, SessionId, ThreadId, WorktreeId};
use crewdeck_model::path::HostPath;
use crewdeck_model::repo::RepoSource;
use crewdeck_model::thread::TitleSource;
use crewdeck_model::worktree::first_title;
use crewdeck_model::{Time, TimeDelta};

use crate::steps::threads::set_lead;
use crate::store::tables::threads::NewThreadRow;
use crate::store::{Db, Json, Tx, tables};
use crate::worker::HostWorker;
use crate::{Error, Result, boxed};

const SESSIONS_AT_ONCE: usize = 100;
/// A session may still write a record or two as `/clear` ends it.
const CLEARING_TAKES: TimeDelta = TimeDelta::seconds(5);

pub enum Which {
    All,
    /// Those that go on from no other session, and so need not wait until all have been listed.
    Independent,
    Only(SessionId),
}

row_struct! {
    struct Unplaced {
        id: SessionId,
        agent: Agent,
        own_id: Option<String>,
        parent_id: Option<String>,
        cwd: HostPath,
        checkout: Option<HostPath>,
        branch: Option<String>,
        opening: Option<String>,
        was_cleared: bool,
        continues: Option<Json<Vec<String>>>,
        started_at: Time,
        modified_at: Time,
        thread_id: Option<ThreadId>,
        home_id: Option<ThreadId>,
        repo_offered: bool,
    }
}

row_struct! {
    struct Folder {
        id: WorktreeId,
        path: HostPath,
        branch: Option<String>,
        is_main: bool,
        made_ns: i64,
        state: String,
    }
}

async fn folders(db: &mut Db<'_>, worker: &HostWorker) -> Result<Vec<Folder>> {
    db.all(sql!(
        "SELECT w.id, w.path, w.branch, w.is_main, w.made_ns, w.state FROM worktrees w \
         JOIN repos r ON r.id = w.repo_id WHERE r.scanned = 1 AND w.host_id = ?",
        worker.id
    ))
    .await
}

impl HostWorker {
    /// With `some_are_new`, a session may be in a worktree that no scan has seen yet.
    #[boxed]
    pub(super) async fn place_sessions(&self, some_are_new: bool, which: Which) -> Result<()> {
        self.name_runs().await?;
        let mut db = self.read().await?;
        // Subagents last, since their leads' threads must exist.
        let mut sessions: Vec<Unplaced> = db
            .all(sql!(
                "SELECT id, agent, own_id, parent_id, cwd, checkout, branch, opening, was_cleared, \
                     continues, started_at, modified_at, thread_id, home_id, repo_offered \
                 FROM agent_sessions \
                 WHERE host_id = ? AND placed = 0 AND started_at IS NOT NULL AND file_key IS NOT NULL \
                 ORDER BY CASE WHEN parent_id IS NULL THEN 0 ELSE 1 END, started_at, modified_at, file_key",
                self.id
            ))
            .await?;
        sessions.retain(|session| match &which {
            Which::All => true,
            Which::Independent => {
                session.parent_id.is_none() && !session.was_cleared && session.forerunners().is_empty()
            }
            Which::Only(id) => session.id == *id,
        });
        if sessions.is_empty() {
            return Ok(());
        }
        let mut known = folders(&mut db, self).await?;
        drop(db);
        let present: HashSet<_> =
            known.iter().filter(|folder| folder.state == "present").map(|folder| &folder.path).collect();
        let strangers: Vec<_> = sessions
            .iter()
            .filter(|session| session.checkout.as_ref().is_some_and(|checkout| !present.contains(checkout)))
            .collect();
        if !strangers.is_empty() && (self.scan_their_repos(&strangers).await? || some_are_new) {
            self.discover(Look::AtChanges).await?;
            known = folders(&mut self.read().await?, self).await?;
        }

        let homes: Vec<_> = sessions
            .iter()
            .map(|session| (session, session.folder(&known)))
            .filter(|(session, folder)| folder.is_some() || session.thread_id.is_some())
            .collect();
        for some in homes.chunks(SESSIONS_AT_ONCE) {
            let mut tx = self.write().await?;
            for (session, folder) in some {
                session.place(&mut tx, self, *folder).await?;
            }
            tx.commit().await?;
        }
        Ok(())
    }

    /// Unless `--repo` says which are wanted. Returns true when it added one.
    async fn scan_their_repos(&self, sessions: &[&Unplaced]) -> Result<bool> {
        let sessions: Vec<_> = sessions.iter().filter(|session| !session.repo_offered).collect();
        let are_named =
            sql!("SELECT 1 FROM repo_paths WHERE source = ? AND host_id = ?", RepoSource::Flag, self.id);
        if sessions.is_empty() || !self.is_local || self.read().await?.exists(are_named).await? {
            return Ok(false);
        }
        let checkouts: BTreeSet<_> = sessions.iter().filter_map(|session| session.checkout.clone()).collect();
        let scans = self.host.scan((checkouts.into_iter().collect(), Look::Afresh)).await?;
        let mut tx = self.write().await?;
        let mut added = false;
        for scan in scans.into_iter().flatten() {
            let scanned = sql!(
                "SELECT id FROM repos WHERE common_dir = ? AND scanned = 1 AND host_id = ?",
                scan.common_dir,
                self.id
            );
            if tx.value::<RepoId>(scanned).await?.is_none() {
                tables::repos::add_path(&mut tx, &self.id, scan.root(), RepoSource::Session).await?;
                added = true;
            }
        }
        for session in sessions {
            tables::agent_sessions::mark_repo_offered(&mut tx, &session.id).await?;
        }
        tx.commit().await?;
        Ok(added)
    }
}

impl Unplaced {
    /// Of worktrees that had one path in turn, it is the last that was made before the session's last word.
    fn folder<'f>(&self, folders: &'f [Folder]) -> Option<&'f Folder> {
        let rank = |folder: &&Folder| {
            let existed = Time::from_timestamp_nanos(folder.made_ns) <= self.modified_at;
            (folder.path.as_str().len(), existed, if existed { folder.made_ns } else { -folder.made_ns })
        };
        folders.iter().filter(|folder| folder.path.holds(&self.cwd)).max_by_key(rank)
    }

    /// A session that has left every worktree stays where it was.
    async fn place(&self, tx: &mut Tx<'_>, worker: &HostWorker, folder: Option<&Folder>) -> Result<()> {
        let of_run: Option<ThreadId> = tx
            .value(sql!(
                "SELECT t.id FROM runs r JOIN threads t ON t.id = r.thread_id \
                 WHERE r.own_id = ? AND t.worktree_id = ? ORDER BY r.seq",
                self.own_id,
                folder.map(|folder| folder.id.clone())
            ))
            .await?;
        let given = match (of_run, folder) {
            (None, Some(folder)) => self.continued_thread(tx, worker, folder).await?,
            (of_run, _) => of_run,
        };
        let (thread, home) = match (folder, &self.parent_id) {
            (Some(folder), Some(parent)) => return self.give_lead(tx, worker, folder, parent).await,
            (Some(folder), None) if given.is_some() => {
                (given.clone(), if folder.is_main { given } else { self.home_id.clone() })
            }
            (Some(folder), None) if folder.is_main => {
                let home = Some(self.own_thread(tx, worker, folder).await?);
                (home.clone(), home)
            }
            (Some(folder), None) => (Some(worktree_thread(tx, worker, folder).await?), self.home_id.clone()),
            (None, _) => (self.thread_id.clone(), self.home_id.clone()),
        };
        tables::agent_sessions::place(tx, &self.id, thread, home).await
    }

    fn forerunners(&self) -> &[String] {
        self.continues.as_ref().map_or(&[], |ids| &ids.0)
    }

    /// Returns the thread of the session that this one was forked from or cleared from, if that is in this folder.
    async fn continued_thread(
        &self,
        tx: &mut Tx<'_>,
        worker: &HostWorker,
        folder: &Folder,
    ) -> Result<Option<ThreadId>> {
        for own_id in self.forerunners() {
            let thread = sql!(
                "SELECT t.id FROM agent_sessions s JOIN threads t ON t.id IN (s.thread_id, s.home_id) \
                 WHERE s.host_id = ? AND s.own_id = ? AND t.worktree_id = ? AND t.owner_id = ? AND t.trashed = 0",
                worker.id,
                own_id,
                folder.id,
                worker.owner_id
            );
            if let Some(thread) = tx.value(thread).await? {
                return Ok(Some(thread));
            }
        }
        Ok(None)
    }

    async fn own_thread(&self, tx: &mut Tx<'_>, worker: &HostWorker, main: &Folder) -> Result<ThreadId> {
        let beside = || {
            sql!(
                "SELECT t.id FROM agent_sessions s JOIN threads t ON t.id = s.home_id \
                 WHERE t.worktree_id = ? AND s.agent = ? AND t.owner_id = ?",
                main.id,
                self.agent,
                worker.owner_id
            )
        };
        let mut continued = tx.value(beside().then(sql!(" AND s.own_id = ?", self.own_id))).await?;
        if continued.is_none() && self.was_cleared && self.forerunners().is_empty() {
            // Without hooks nothing names the old session, so it is taken to be the one that fell silent last.
            let before = sql!(
                " AND t.trashed = 0 AND s.started_at <= ? AND s.last_at <= ? ORDER BY s.last_at DESC LIMIT 1",
                self.started_at,
                self.started_at + CLEARING_TAKES
            );
            continued = tx.value(beside().then(before)).await?;
        }
        if let Some(thread) = continued {
            return Ok(thread);
        }
        let title = format!(
            "{} in {}, {}",
            self.agent.name(),
            main.path.name(),
            self.started_at.format("%-d %b %H:%M UTC")
        );
        let row = NewThreadRow {
            title: &title,
            title_source: TitleSource::Start,
            owner: &worker.owner_id,
            host: &worker.id,
            worktree: Some(&main.id),
        };
        let thread = row.insert(tx).await?;
        let branch = self.branch.clone().or(main.branch.clone());
        tables::threads::set_session_start(tx, &thread, self.started_at, self.opening.clone(), branch)
            .await?;
        Ok(thread)
    }

    /// A worktree that was made for a subagent works under the thread of that subagent's session.
    async fn give_lead(
        &self,
        tx: &mut Tx<'_>,
        worker: &HostWorker,
        folder: &Folder,
        parent: &str,
    ) -> Result<()> {
        let above: Option<(SessionId, ThreadId, Time, Option<ThreadId>)> = tx
            .optional(sql!(
                "SELECT r.id, r.thread_id, r.started_at, p.work_thread_id FROM agent_sessions p \
                 JOIN agent_sessions r ON r.id = COALESCE(p.root_id, p.id) \
                 WHERE p.own_id = ? AND p.host_id = ? AND r.thread_id IS NOT NULL ORDER BY p.modified_at DESC",
                parent,
                worker.id
            ))
            .await?;
        let Some((root, lead, lead_started_at, parents_thread)) = above else { return Ok(()) };
        if folder.is_main || Time::from_timestamp_nanos(folder.made_ns) < lead_started_at {
            return tables::agent_sessions::place_subagent(tx, &self.id, &root, parents_thread.as_ref())
                .await;
        }
        let worker_thread = worktree_thread(tx, worker, folder).await?;
        tables::agent_sessions::place_subagent(tx, &self.id, &root, Some(&worker_thread)).await?;
        let is_free = sql!(
            "SELECT 1 FROM threads t \
             WHERE id = ? AND lead_id IS NULL \
                 AND NOT EXISTS (SELECT 1 FROM agent_sessions WHERE thread_id = t.id)",
            worker_thread
        );
        if tx.exists(is_free).await? {
            match set_lead(tx, &worker_thread, Some(lead)).await {
                // The lead is in the trash, or works under this thread.
                Err(Error::Invalid(_)) => {}
                outcome => outcome?,
            }
        }
        Ok(())
    }
}

/// A session's words are its host's owner's, so they never go into another person's thread.
async fn worktree_thread(tx: &mut Tx<'_>, worker: &HostWorker, folder: &Folder) -> Result<ThreadId> {
    let theirs = sql!(
        "SELECT id FROM threads WHERE worktree_id = ? AND owner_id = ? ORDER BY trashed, seq",
        folder.id,
        worker.owner_id
    );
    if let Some(thread) = tx.value(theirs).await? {
        return Ok(thread);
    }
    let title = &first_title(folder.branch.as_deref(), &folder.path);
    NewThreadRow {
        title,
        title_source: TitleSource::Branch,
        owner: &worker.owner_id,
        host: &worker.id,
        worktree: Some(&folder.id),
    }
    .insert(tx)
    .await
}

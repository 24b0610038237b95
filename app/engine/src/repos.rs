//! Which repositories are scanned.

use std::collections::HashSet;

use crewdeck_host::Look;
use crewdeck_model::id::{HostId, RepoId};
use crewdeck_model::path::HostPath;
use crewdeck_model::person::Need;
use crewdeck_model::repo::RepoSource;
use crewdeck_model::text::quoted;

use crate::fleet::jobs;
use crate::store::tables::audit;
use crate::store::tables::audit::Topic;
use crate::store::{Db, tables};
use crate::worker::resolve_path;
use crate::{Caller, Engine, Error, Result, boxed};

row_struct! {
    /// A path that is scanned.
    pub struct ScannedPath {
        pub path: HostPath,
        pub source: RepoSource,
        pub(crate) host_id: HostId,
        pub(crate) repo_id: Option<RepoId>,
        /// Its host's name, unless that is the server's own machine.
        pub host: Option<String>,
        /// Its repository's name, once a scan has found one.
        pub name: Option<String>,
        pub error: Option<String>,
        pub remote_problem: Option<String>,
    }
}

row_struct! {
    pub(crate) struct PathState {
        pub source: RepoSource,
        pub error: Option<String>,
        pub remote_problem: Option<String>,
    }
}

const SCANNED: &str = " FROM repo_paths rp JOIN hosts h ON h.id = rp.host_id \
    LEFT JOIN repos r ON r.id = rp.repo_id \
    WHERE rp.active = 1 AND (h.is_local = 1 OR h.token_hash IS NOT NULL)";

impl Engine {
    /// The server calls this at start. With `named` paths, only they and those from settings are scanned;
    /// with none, `here` joins the repositories that the server was started in before, and those in
    /// which agents worked.
    #[boxed]
    pub async fn start_with_repos(&self, named: &[HostPath], here: Option<HostPath>) -> Result<()> {
        self.local_owner().await?;
        let Some(worker) = self.fleet.local_worker(true).await? else {
            if !named.is_empty() {
                tracing::warn!(
                    "Another server looks after the local repositories, so --repo is not used here. To \
                     add this machine's, run `crewdeck host` on it."
                );
            }
            return Ok(());
        };
        worker.settle_operations(&worker.lock_scans().await).await?;
        let here = match here {
            Some(path) if named.is_empty() => {
                let scan =
                    self.fleet.machine.scan((vec![path], Look::Afresh)).await?.pop().and_then(Result::ok);
                scan.map(|scan| scan.root().clone())
            }
            _ => None,
        };
        let mut tx = self.write().await?;
        tx.outdate_verdicts().await?;
        tables::repos::delete_paths_where(
            &mut tx,
            sql!("source = ? AND host_id = ?", RepoSource::Flag, worker.id),
        )
        .await?;
        tables::repos::set_found_paths_active(&mut tx, named.is_empty()).await?;
        for (path, source) in named
            .iter()
            .map(|path| (path, RepoSource::Flag))
            .chain(here.iter().map(|path| (path, RepoSource::Found)))
        {
            tables::repos::add_path(&mut tx, &worker.id, path, source).await?;
        }
        // Whatever was due on the last run's beat, or failed for want of a token, is due now.
        tables::prs::make_due_where(&mut tx, sql!("state IN ('open', 'unknown')")).await?;
        tables::worktrees::search_now_where(&mut tx, sql!("1 = 1")).await?;
        tx.commit().await
    }

    /// Returns one path for each repository. One that `--repo` names goes before any other.
    #[boxed]
    pub async fn scanned_paths(&self, _caller: &Caller) -> Result<Vec<ScannedPath>> {
        let select = sql!(
            "SELECT rp.path, rp.source, rp.host_id, rp.repo_id, rp.error, r.name, r.remote_problem, \
                 CASE WHEN h.is_local = 0 THEN h.name END AS host"
        );
        let mut paths: Vec<ScannedPath> = self
            .read()
            .await?
            .all(select.then(sql!(SCANNED)).then(sql!(" ORDER BY rp.path, rp.source")))
            .await?;
        paths.sort_by_key(|scanned| scanned.source != RepoSource::Flag);
        let mut seen = HashSet::new();
        paths.retain(|scanned| {
            // A path that cannot be read stays, since its row says why.
            let repo = if scanned.error.is_none() { scanned.repo_id.as_ref() } else { None };
            seen.insert((scanned.host_id.clone(), repo.map_or(scanned.path.to_string(), RepoId::to_string)))
        });
        paths.sort_by(|a, b| a.path.cmp(&b.path));
        Ok(paths)
    }

    /// Returns false when its repository is scanned already.
    #[boxed]
    pub async fn add_repo(&self, caller: &Caller, path: &str) -> Result<bool> {
        caller.require(Need::Admin, "add a repository")?;
        let local = tables::hosts::local(&mut self.read().await?).await?.id;
        let host = self.fleet.host(&local);
        let resolved = resolve_path(&*host, path.trim()).await?;
        let resolved = resolved.ok_or_else(|| {
            Error::Invalid(format!(
                "There is no folder {} on the server's machine. Give a repository's full path.",
                quoted(path, 200)
            ))
        })?;
        let scan = host
            .scan((vec![resolved.clone()], Look::Afresh))
            .await?
            .pop()
            .transpose()
            .map_err(|cause| Error::Invalid(cause.to_string()))?;
        let mut tx = self.write().await?;
        let is_scanned = sql!("SELECT 1").then(sql!(SCANNED)).then(sql!(
            " AND rp.error IS NULL AND rp.host_id = ? AND (rp.path = ? OR r.common_dir = ?)",
            local,
            resolved,
            scan.map(|scan| scan.common_dir)
        ));
        if tx.exists(is_scanned).await? {
            return Ok(false);
        }
        tables::repos::add_path(&mut tx, &local, &resolved, RepoSource::Settings).await?;
        audit::record(&mut tx, Some(&caller.id), Topic::Settings, format!("added the repository {resolved}"))
            .await?;
        tx.commit().await?;
        self.fleet.on_host(&local, jobs::Discover {}).await.map(|_| true)
    }

    /// Stops scanning the path's repository. Its threads stay, and their PRs are still polled.
    #[boxed]
    pub async fn remove_repo(&self, caller: &Caller, path: &HostPath) -> Result<()> {
        caller.require(Need::Admin, "remove a repository")?;
        let mut tx = self.write().await?;
        let local = tables::hosts::local(&mut tx).await?.id;
        if !tables::repos::delete_paths_where(
            &mut tx,
            sql!(
                "source <> ? AND host_id = ? \
                 AND (path = ? OR repo_id IN (SELECT repo_id FROM repo_paths WHERE path = ? AND error IS NULL))",
                RepoSource::Flag, local, path, path
            ),
        )
        .await?
        {
            return Err(Error::Conflict(format!(
                "{} was not added here. If --repo names it, take it out there.",
                quoted(path.as_str(), 200)
            )));
        }
        audit::record(&mut tx, Some(&caller.id), Topic::Settings, format!("stopped scanning {path}")).await?;
        tx.commit().await?;
        self.fleet.on_host(&local, jobs::Discover {}).await.map(drop)
    }
}

/// Every page asks, so paths that fare alike are one row, however many hosts there are.
pub(crate) async fn path_states(db: &mut Db<'_>) -> Result<Vec<PathState>> {
    let select = sql!(
        "SELECT DISTINCT rp.source, r.remote_problem, \
            CASE WHEN h.is_local = 1 THEN rp.error ELSE 'On ' || h.name || ': ' || rp.error END AS error"
    );
    db.all(select.then(sql!(SCANNED))).await
}

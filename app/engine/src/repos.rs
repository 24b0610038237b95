//! Which repositories are scanned.

use crewdeck_model::id::HostId;
use crewdeck_model::limits::PATH_BYTES;
use crewdeck_model::path::HostPath;
use crewdeck_model::person::Need;
use crewdeck_model::repo::RepoSource;
use crewdeck_model::text::quoted;

use crate::audit::{self, Topic};
use crate::fleet::Errand;
use crate::host::Host;
use crate::people::local_host;
use crate::store::{Db, Tx};
use crate::{Caller, Engine, Error, Result};

row_struct! {
    /// A path that is scanned.
    pub struct ScannedPath {
        pub path: HostPath,
        pub source: RepoSource,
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

const SCANNED: &str = " FROM repo_paths rp JOIN hosts h ON h.id = rp.host_id LEFT JOIN repos r ON r.id = rp.repo_id \
    WHERE rp.active = 1 AND (h.is_local = 1 OR h.token_hash IS NOT NULL)";

impl Engine {
    /// For the operator, at start. With `named` paths, only they and those from settings are scanned;
    /// with none, `here` joins the repositories that the server was started in before, and those in
    /// which agents worked.
    pub async fn start_with_repos(&self, named: &[HostPath], here: Option<HostPath>) -> Result<()> {
        self.local_owner().await?;
        let Some(link) = self.local_link(true).await? else {
            if !named.is_empty() {
                tracing::warn!(
                    "Another server looks after the local repositories, so --repo is not used here. To add this machine's, run `crewdeck host` on it."
                );
            }
            return Ok(());
        };
        self.settle_deeds(&link.scanning().await).await?;
        let mut here = here.filter(|_| named.is_empty());
        if let Some(path) = here.take() {
            let scan = self.0.host.scan(vec![path]).await?.pop().and_then(Result::ok);
            here = scan.map(|scan| scan.root().clone());
        }
        let mut tx = self.write().await?;
        crate::board::outdate_verdicts(&mut tx).await?;
        tx.run(sql!("DELETE FROM repo_paths WHERE source = ? AND host_id = ?", RepoSource::Flag, link.id))
            .await?;
        tx.run(sql!(
            "UPDATE repo_paths SET active = ? WHERE source IN (?, ?)",
            named.is_empty(),
            RepoSource::Found,
            RepoSource::Session
        ))
        .await?;
        for (path, source) in named
            .iter()
            .map(|path| (path, RepoSource::Flag))
            .chain(here.iter().map(|path| (path, RepoSource::Found)))
        {
            add_path(&mut tx, &link.id, path, source).await?;
        }
        // Whatever was due on the last run's beat, or failed for want of a token, is due now.
        tx.run(sql!("UPDATE prs SET due_at = ? WHERE state IN ('open', 'unknown')", tx.now)).await?;
        tx.run(sql!("UPDATE worktrees SET search_at = ? WHERE state = 'present'", tx.now)).await?;
        tx.commit().await
    }

    pub async fn scanned_paths(&self, _caller: &Caller) -> Result<Vec<ScannedPath>> {
        let select = sql!(
            "SELECT rp.path, rp.source, rp.error, r.name, r.remote_problem, CASE WHEN h.is_local = 0 THEN h.name END AS host"
        );
        self.read().await?.all(select.then(sql!(SCANNED)).then(sql!(" ORDER BY rp.path, rp.source"))).await
    }

    pub async fn add_repo(&self, caller: &Caller, path: &str) -> Result<()> {
        caller.require(Need::Admin, "add a repository")?;
        let local = local_host(&mut self.read().await?).await?.id;
        let host = self.host(&local);
        let resolved = resolve_path(&*host, path.trim()).await?;
        let resolved = resolved.ok_or_else(|| {
            Error::Invalid(format!(
                "There is no folder {} on the server's machine. Give a repository's full path.",
                quoted(path, 200)
            ))
        })?;
        if let Some(Err(cause)) = host.scan(vec![resolved.clone()]).await?.pop() {
            return Err(Error::Invalid(cause));
        }
        let mut tx = self.write().await?;
        add_path(&mut tx, &local, &resolved, RepoSource::Settings).await?;
        audit::record(&mut tx, Some(&caller.id), Topic::Settings, format!("added the repository {resolved}"))
            .await?;
        tx.commit().await?;
        self.on_host::<Vec<String>>(&local, Errand::Discover).await.map(drop)
    }

    /// Stops scanning the path. Its threads stay, and their PRs are still polled.
    pub async fn remove_repo(&self, caller: &Caller, path: &HostPath) -> Result<()> {
        caller.require(Need::Admin, "remove a repository")?;
        let mut tx = self.write().await?;
        let local = local_host(&mut tx).await?.id;
        if tx
            .run(sql!("DELETE FROM repo_paths WHERE path = ? AND source <> ?", path, RepoSource::Flag))
            .await?
            == 0
        {
            return Err(Error::Conflict(format!(
                "{} was not added here. If --repo names it, take it out there.",
                quoted(path.as_str(), 200)
            )));
        }
        audit::record(&mut tx, Some(&caller.id), Topic::Settings, format!("stopped scanning {path}")).await?;
        tx.commit().await?;
        self.on_host::<Vec<String>>(&local, Errand::Discover).await.map(drop)
    }
}

pub(crate) async fn resolve_path(host: &dyn Host, path: &str) -> Result<Option<HostPath>> {
    if path.len() > PATH_BYTES {
        return Err(Error::Invalid(format!("The path is too long: the limit is {PATH_BYTES} bytes.")));
    }
    host.resolve(path.to_owned().into()).await
}

/// Every page asks, so paths that fare alike are one row, however many hosts there are.
pub(crate) async fn path_states(db: &mut Db<'_>) -> Result<Vec<PathState>> {
    let select = sql!(
        "SELECT DISTINCT rp.source, r.remote_problem, \
            CASE WHEN h.is_local = 1 THEN rp.error ELSE 'On ' || h.name || ': ' || rp.error END AS error"
    );
    db.all(select.then(sql!(SCANNED))).await
}

pub(crate) async fn add_path(
    tx: &mut Tx<'_>,
    host: &HostId,
    path: &HostPath,
    source: RepoSource,
) -> Result<()> {
    // A path that is unreadable at a restart still leads to the repository that it did before.
    tx.run(sql!(
        "INSERT INTO repo_paths (host_id, path, source, active, repo_id) \
         VALUES (?, ?, ?, 1, (SELECT MAX(repo_id) FROM worktrees WHERE host_id = ? AND path = ?)) ON CONFLICT DO NOTHING",
        host, path, source, host, path
    )).await.map(drop)
}

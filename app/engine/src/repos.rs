//! Which repositories are scanned, and the rules that a team sets for each.

use std::collections::{BTreeMap, BTreeSet};

use crewdeck_model::id::HostId;
use crewdeck_model::limits::{CHECK_NAME_CHARS, PATH_BYTES, RULE_ENTRIES};
use crewdeck_model::path::HostPath;
use crewdeck_model::person::Need;
use crewdeck_model::repo::{RepoRef, RepoRules, RepoSource};
use crewdeck_model::text::{one_line, quoted};

use crate::audit::{self, Topic};
use crate::fleet::Errand;
use crate::host::Host;
use crate::people::local_host;
use crate::store::{Db, Json, Tx};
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

/// A GitHub repository that threads come from.
pub struct RuledRepo {
    pub repo: RepoRef,
    pub rules: RepoRules,
    pub adopt_error: Option<String>,
}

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
        scanned_paths(&mut self.read().await?).await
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

    /// Every GitHub repository that has rules, a checkout here or a PR on the board.
    pub async fn ruled_repos(&self, _caller: &Caller) -> Result<Vec<RuledRepo>> {
        let mut db = self.read().await?;
        let remotes: Vec<Json<Vec<RepoRef>>> =
            db.column(sql!("SELECT remotes FROM repos WHERE scanned = 1")).await?;
        let of_prs: Vec<String> = db.column(sql!("SELECT DISTINCT repo_key FROM prs")).await?;
        let ruled: Vec<(String, Json<RepoRules>, Option<String>)> =
            db.all(sql!("SELECT repo_key, rules, adopt_error FROM repo_rules")).await?;
        let keys = remotes.iter().filter_map(|remotes| remotes.0.first()).map(RepoRef::key).chain(of_prs);
        let mut all: BTreeMap<_, _> = keys.map(|key| (key, (RepoRules::default(), None))).collect();
        all.extend(ruled.into_iter().map(|(key, rules, error)| (key, (rules.0, error))));
        Ok(all
            .into_iter()
            .filter_map(|(key, (rules, adopt_error))| {
                Some(RuledRepo { repo: RepoRef::from_key(&key)?, rules, adopt_error })
            })
            .collect())
    }

    /// `repo` is `host/owner/name`. Threads that the rules adopt belong to the caller.
    pub async fn set_repo_rules(&self, caller: &Caller, repo: &str, rules: RepoRules) -> Result<()> {
        caller.require(Need::Admin, "set a repository's rules")?;
        let parsed = RepoRef::from_remote(repo)
            .or_else(|| RepoRef::from_key(repo.trim()))
            .or_else(|| RepoRef::from_full_name(crewdeck_model::repo::GITHUB_COM, repo.trim()));
        let repo = parsed.ok_or_else(|| {
            Error::Invalid(format!(
                "{} is not a repository's name. Write it like acme/shop.",
                quoted(repo, 100)
            ))
        })?;
        if !self.0.github.knows(&repo.host).await {
            return Err(Error::Invalid(crate::github::GitHub::unknown_host(&repo.host)));
        }
        let rules = RepoRules {
            ignored_checks: checked_list(rules.ignored_checks)?,
            adopt_prefixes: checked_list(rules.adopt_prefixes)?,
            adopt_authors: checked_list(rules.adopt_authors)?,
        };
        let mut tx = self.write().await?;
        tx.run(sql!("DELETE FROM repo_rules WHERE repo_key = ?", repo.key())).await?;
        if rules != RepoRules::default() {
            let adopt_at = rules.adopts_any().then_some(tx.now);
            tx.run(sql!(
                "INSERT INTO repo_rules (repo_key, rules, set_by, adopt_at) VALUES (?, ?, ?, ?)",
                repo.key(),
                Json(rules),
                caller.id,
                adopt_at
            ))
            .await?;
        }
        tx.run(sql!("UPDATE prs SET due_at = ? WHERE repo_key = ? AND state = 'open'", tx.now, repo.key()))
            .await?;
        audit::record(&mut tx, Some(&caller.id), Topic::Settings, format!("set the rules of {}", repo.key()))
            .await?;
        tx.commit().await
    }
}

pub(crate) async fn resolve_path(host: &dyn Host, path: &str) -> Result<Option<HostPath>> {
    if path.len() > PATH_BYTES {
        return Err(Error::Invalid(format!("The path is too long: the limit is {PATH_BYTES} bytes.")));
    }
    host.resolve(path.to_owned().into()).await
}

pub(crate) async fn scanned_paths(db: &mut Db<'_>) -> Result<Vec<ScannedPath>> {
    db.all(sql!(
        "SELECT rp.path, rp.source, rp.error, r.name, r.remote_problem, CASE WHEN h.is_local = 0 THEN h.name END AS host \
         FROM repo_paths rp JOIN hosts h ON h.id = rp.host_id LEFT JOIN repos r ON r.id = rp.repo_id \
         WHERE rp.active = 1 AND (h.is_local = 1 OR h.token_hash IS NOT NULL) ORDER BY rp.path, rp.source"
    )).await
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

/// Trimmed, without blanks and repeats.
fn checked_list(entries: Vec<String>) -> Result<Vec<String>> {
    if entries.len() > RULE_ENTRIES || entries.iter().any(|entry| entry.chars().count() > CHECK_NAME_CHARS) {
        return Err(Error::Invalid(format!(
            "A list is too long: the limit is {RULE_ENTRIES} lines of {CHECK_NAME_CHARS} characters."
        )));
    }
    let mut seen = BTreeSet::new();
    Ok(entries
        .iter()
        .map(|entry| one_line(entry, CHECK_NAME_CHARS))
        .filter(|entry| !entry.is_empty() && seen.insert(entry.clone()))
        .collect())
}

//! The rules that a team sets for each GitHub repository.

use std::collections::{BTreeMap, BTreeSet};

use crewdeck_model::limits::{CHECK_NAME_CHARS, RULE_ENTRIES};
use crewdeck_model::person::Need;
use crewdeck_model::repo::{RepoRef, RepoRules};
use crewdeck_model::text::{one_line, quoted};

use crate::audit::{self, Topic};
use crate::store::Json;
use crate::{Caller, Engine, Error, Result};

/// A GitHub repository that threads come from.
pub struct RuledRepo {
    pub repo: RepoRef,
    pub rules: RepoRules,
    pub adopt_error: Option<String>,
}

impl Engine {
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

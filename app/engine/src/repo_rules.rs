//! The rules that a team sets for each GitHub repository.

use std::collections::{BTreeMap, BTreeSet};

use crewdeck_model::Time;
use crewdeck_model::id::{PersonId, PrId, RepoId};
use crewdeck_model::limits::{CHECK_NAME_CHARS, DEFAULT_PAGE, RULE_ENTRIES};
use crewdeck_model::person::Need;
use crewdeck_model::repo::{RepoRef, RepoRules};
use crewdeck_model::text::{one_line, quoted};

use crate::store::tables::audit;
use crate::store::tables::audit::Topic;
use crate::store::{Json, Tx, tables};
use crate::{Caller, Engine, Error, Result, boxed};

/// A GitHub repository that threads come from.
pub struct RuledRepo {
    pub repo: RepoRef,
    pub rules: RepoRules,
    pub adopt_error: Option<String>,
}

row_struct! {
    pub struct BotOffer {
        pub repo_key: String,
        pub login: String,
        /// The PR on which it first commented.
        pub pr_id: PrId,
        pub created_at: Time,
    }
}

impl Engine {
    /// Every GitHub repository that has rules, a checkout here or a PR on the board.
    #[boxed]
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
    #[boxed]
    pub async fn set_repo_rules(&self, caller: &Caller, repo: &str, rules: RepoRules) -> Result<()> {
        caller.require(Need::Admin, "set a repository's rules")?;
        let repo = self.checked_repo(repo).await?;
        let mut tx = self.write().await?;
        store(&mut tx, caller, &repo, rules, &caller.id).await?;
        tx.commit().await
    }

    /// Adds to the rules that the repository has, for a form that does not show those.
    #[boxed]
    pub async fn add_repo_rules(&self, caller: &Caller, repo: &str, added: RepoRules) -> Result<()> {
        caller.require(Need::Admin, "set a repository's rules")?;
        let repo = self.checked_repo(repo).await?;
        let mut tx = self.write().await?;
        let stored: Option<(Json<RepoRules>, PersonId)> =
            tx.optional(sql!("SELECT rules, set_by FROM repo_rules WHERE repo_key = ?", repo.key())).await?;
        let (Json(mut rules), mut adopter) =
            stored.unwrap_or((Json(RepoRules::default()), caller.id.clone()));
        if added.adopts_any() {
            adopter = caller.id.clone();
        }
        rules.ignored_checks.extend(added.ignored_checks);
        rules.adopt_prefixes.extend(added.adopt_prefixes);
        rules.adopt_authors.extend(added.adopt_authors);
        rules.review_bots.extend(added.review_bots);
        rules.test_commands.extend(added.test_commands);
        store(&mut tx, caller, &repo, rules, &adopter).await?;
        tx.commit().await
    }

    /// Returns the bots that have commented, and that no admin has listed or declined. Only admins get any.
    #[boxed]
    pub async fn bot_offers(&self, caller: &Caller) -> Result<Vec<BotOffer>> {
        if !caller.meets(Need::Admin) {
            return Ok(Vec::new());
        }
        self.read_with_others()
            .all(sql!(
                "SELECT * FROM bot_offers WHERE is_answered = 0 ORDER BY created_at DESC LIMIT ?",
                DEFAULT_PAGE
            ))
            .await
    }

    /// Puts a bot on a repository's list, or only ends the offer.
    #[boxed]
    pub async fn answer_bot_offer(
        &self,
        caller: &Caller,
        repo: &str,
        bot: &str,
        is_listed: bool,
    ) -> Result<()> {
        if is_listed {
            return self
                .add_repo_rules(
                    caller,
                    repo,
                    RepoRules { review_bots: vec![bot.to_owned()], ..RepoRules::default() },
                )
                .await;
        }
        caller.require(Need::Admin, "set a repository's rules")?;
        let repo = self.checked_repo(repo).await?;
        let mut tx = self.write().await?;
        tables::discussions::answer_offer(&mut tx, &repo, bot).await?;
        tx.commit().await
    }

    pub(crate) async fn checked_repo(&self, repo: &str) -> Result<RepoRef> {
        let parsed = RepoRef::from_remote(repo)
            .or_else(|| RepoRef::from_key(repo.trim()))
            .or_else(|| RepoRef::from_full_name(crewdeck_model::repo::GITHUB_COM, repo.trim()));
        let repo = parsed.ok_or_else(|| {
            Error::Invalid(format!(
                "{} is not a repository's name. Write it like acme/shop.",
                quoted(repo, 100)
            ))
        })?;
        if !self.services.github.knows(&repo.host).await {
            return Err(Error::Invalid(crewdeck_github::GitHub::unknown_host(&repo.host)));
        }
        Ok(repo)
    }
}

/// Threads that the rules adopt belong to `adopter`.
async fn store(
    tx: &mut Tx<'_>,
    caller: &Caller,
    repo: &RepoRef,
    rules: RepoRules,
    adopter: &PersonId,
) -> Result<()> {
    let rules = RepoRules {
        ignored_checks: checked_list(rules.ignored_checks)?,
        adopt_prefixes: checked_list(rules.adopt_prefixes)?,
        adopt_authors: checked_list(rules.adopt_authors)?,
        review_bots: checked_list(rules.review_bots)?,
        test_commands: checked_list(rules.test_commands)?,
    };
    let earlier = tables::repo_rules::get(tx, repo).await?;
    if rules.test_commands != earlier.test_commands {
        let mut clones: Vec<(RepoId, Json<Vec<RepoRef>>)> =
            tx.all(sql!("SELECT id, remotes FROM repos")).await?;
        clones.retain(|(_, remotes)| remotes.0.iter().any(|remote| remote.key() == repo.key()));
        tables::agent_sessions::work::read_again(
            tx,
            &clones.into_iter().map(|(id, _)| id).collect::<Vec<_>>(),
        )
        .await?;
    }
    if rules.review_bots != earlier.review_bots {
        tables::discussions::outdate_where(
            tx,
            sql!("pr_id IN (SELECT id FROM prs WHERE repo_key = ?)", repo.key()),
        )
        .await?;
    }
    let offered: Vec<String> =
        tx.column(sql!("SELECT login FROM bot_offers WHERE repo_key = ?", repo.key())).await?;
    for bot in offered.iter().filter(|bot| rules.lists_bot(bot)) {
        tables::discussions::answer_offer(tx, repo, bot).await?;
    }
    tables::repo_rules::replace(tx, repo, rules, adopter).await?;
    tables::prs::make_due_where(tx, sql!("repo_key = ? AND state = 'open'", repo.key())).await?;
    audit::record(tx, Some(&caller.id), Topic::Settings, format!("set the rules of {}", repo.key())).await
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

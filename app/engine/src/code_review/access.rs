//! Who may see a repository's code. The server's token may read more than the team should, so by default
//! only the owner of the server's machine may. And whose comments go straight to a person's agents.

use std::collections::HashMap;

use crewdeck_model::comment::PersonalNews;
use crewdeck_model::id::{PersonId, PrId};
use crewdeck_model::person::{Need, Role};
use crewdeck_model::pr::PullRequest;
use crewdeck_model::repo::RepoRef;
use crewdeck_model::text::some_of;

use crate::steps::code;
use crate::steps::reader::Audience;
use crate::store::Db;
use crate::store::tables::audit::{self, Topic};
use crate::store::tables::{code_access, people, personal_notices, prs};
use crate::{Caller, Engine, Error, Result, boxed};

#[derive(Debug, Clone, PartialEq)]
pub enum CodeAccess {
    /// The server's token is theirs, so nothing is masked for them.
    Owner,
    Teammate,
    Refused {
        admins: Vec<String>,
        has_asked: bool,
    },
}

pub struct RepoAccess {
    pub repo: RepoRef,
    /// The least role that may see its code, beside the owner of the server's machine.
    pub role: Option<Role>,
}

impl CodeAccess {
    pub(super) async fn of(db: &mut Db<'_>, caller: &Caller, repo: &RepoRef) -> Result<Self> {
        match code::audience(db, &caller.id, &repo.key()).await? {
            Some(Audience::Owner) => return Ok(Self::Owner),
            Some(Audience::Teammate) => return Ok(Self::Teammate),
            None => {}
        }
        let asked = sql!(
            "SELECT 1 FROM personal_notices n JOIN prs p ON p.id = n.pr_id WHERE n.news = ? AND n.from_id = ? AND p.repo_key = ?",
            PersonalNews::AskedForCode,
            caller.id,
            repo.key()
        );
        let admins =
            sql!("SELECT name FROM people WHERE role = 'admin' AND removed_at IS NULL ORDER BY name_key");
        Ok(Self::Refused { has_asked: db.exists(asked).await?, admins: db.column(admins).await? })
    }

    pub fn is_refused(&self) -> bool {
        matches!(self, Self::Refused { .. })
    }

    pub(super) fn require(&self, repo: &RepoRef) -> Result<()> {
        let Self::Refused { admins, .. } = self else { return Ok(()) };
        Err(Error::Forbidden(format!(
            "The code of {} is not shared with you. An admin can share it in Settings: ask {}.",
            repo.full_name(),
            some_of(admins, 3)
        )))
    }
}

/// The one check before a PR's code, or a comment on it, leaves the engine.
pub(super) async fn readable(
    db: &mut Db<'_>,
    caller: &Caller,
    id: &PrId,
) -> Result<(PullRequest, CodeAccess)> {
    let pr = prs::get(db, id).await?;
    let access = CodeAccess::of(db, caller, &pr.reference.repo).await?;
    access.require(&pr.reference.repo)?;
    Ok((pr, access))
}

impl Engine {
    /// Returns the setting of every repository that Crewdeck knows, and the name of the machine's owner.
    #[boxed]
    pub async fn code_access(&self, caller: &Caller) -> Result<(Vec<RepoAccess>, String)> {
        let repos = self.ruled_repos(caller).await?;
        let mut db = self.read().await?;
        let mut roles: HashMap<String, Role> =
            db.all(sql!("SELECT repo_key, role FROM code_access")).await?.into_iter().collect();
        let mut all: Vec<_> = repos
            .into_iter()
            .map(|ruled| RepoAccess { role: roles.remove(&ruled.repo.key()), repo: ruled.repo })
            .collect();
        all.extend(
            roles.into_iter().filter_map(|(key, role)| {
                Some(RepoAccess { repo: RepoRef::from_key(&key)?, role: Some(role) })
            }),
        );
        all.sort_by_key(|access| access.repo.key());
        let owner = db
            .value(sql!("SELECT p.name FROM hosts h JOIN people p ON p.id = h.owner_id WHERE h.is_local = 1"))
            .await?;
        Ok((all, owner.unwrap_or_default()))
    }

    #[boxed]
    pub async fn set_code_access(&self, caller: &Caller, repo: &str, role: Option<Role>) -> Result<()> {
        caller.require(Need::Admin, "choose who sees a repository's code")?;
        let repo = self.checked_repo(repo).await?;
        let who = match role {
            None => "nobody",
            Some(Role::Member) => "members",
            Some(Role::Viewer) => "members and viewers",
            Some(Role::Admin) => {
                return Err(Error::Invalid("Code is shared with members, or with viewers too.".into()));
            }
        };
        let mut tx = self.write().await?;
        if tx.value(sql!("SELECT role FROM code_access WHERE repo_key = ?", repo.key())).await? == role {
            return Ok(());
        }
        code_access::set(&mut tx, &repo, role).await?;
        let granted: Vec<_> =
            Role::ALL.iter().copied().filter(|other| role.is_some_and(|least| *other >= least)).collect();
        let answered = sql!(
            "news = ? AND pr_id IN (SELECT id FROM prs WHERE repo_key = ?) AND from_id IN (SELECT id FROM people WHERE role IN (?))",
            PersonalNews::AskedForCode,
            repo.key(),
            granted
        );
        personal_notices::delete_where(&mut tx, answered).await?;
        audit::record(
            &mut tx,
            Some(&caller.id),
            Topic::Sharing,
            format!("shared the code of {} with {who}", repo.key()),
        )
        .await?;
        tx.commit().await
    }

    /// Tells every admin, once for each repository.
    #[boxed]
    pub async fn ask_for_code(&self, caller: &Caller, id: &PrId) -> Result<()> {
        let mut tx = self.write().await?;
        let repo = prs::get(&mut tx, id).await?.reference.repo;
        if let CodeAccess::Refused { has_asked: false, .. } = CodeAccess::of(&mut tx, caller, &repo).await? {
            let admins: Vec<_> =
                tx.column(sql!("SELECT id FROM people WHERE role = 'admin' AND removed_at IS NULL")).await?;
            for admin in &admins {
                personal_notices::insert(&mut tx, admin, id, PersonalNews::AskedForCode, Some(&caller.id))
                    .await?;
            }
        }
        tx.commit().await
    }

    /// Returns the size of the whole code cache, or of one repository in it.
    #[boxed]
    pub async fn code_cache_bytes(&self, _caller: &Caller, repo: Option<&RepoRef>) -> u64 {
        match &self.services.code {
            Some(cache) => cache.bytes(repo).await,
            None => 0,
        }
    }

    #[boxed]
    pub async fn empty_code_cache(&self, caller: &Caller) -> Result<()> {
        caller.require(Need::Admin, "empty the code cache")?;
        match &self.services.code {
            Some(cache) => Ok(cache.clear().await?),
            None => Ok(()),
        }
    }

    /// Returns the people whose comments reach the caller's agents without a click.
    #[boxed]
    pub async fn allowed_reviewers(&self, caller: &Caller) -> Result<Vec<PersonId>> {
        self.read()
            .await?
            .column(sql!("SELECT reviewer_id FROM allowed_reviewers WHERE owner_id = ?", caller.id))
            .await
    }

    #[boxed]
    pub async fn allow_reviewer(&self, caller: &Caller, reviewer: &PersonId, is_allowed: bool) -> Result<()> {
        caller.require(Need::Member, "let a teammate's comments through")?;
        let mut tx = self.write().await?;
        let name = people::get(&mut tx, reviewer).await?.name.clone();
        if code_access::allow_reviewer(&mut tx, &caller.id, reviewer, is_allowed).await? {
            let words = format!(
                "{} the comments of {name} go straight to their agents",
                if is_allowed { "let" } else { "no longer let" }
            );
            audit::record(&mut tx, Some(&caller.id), Topic::Settings, words).await?;
        }
        tx.commit().await
    }
}

//! Opening a repository in the code cache, and who may see what comes of it.

use crewdeck_code::{Repo, Source};
use crewdeck_host::HostError;
use crewdeck_model::id::PersonId;
use crewdeck_model::path::HostPath;
use crewdeck_model::person::Role;
use crewdeck_model::repo::RepoRef;
use crewdeck_system::local_path;

use super::reader::Audience;
use crate::Result;
use crate::services::Services;
use crate::store::{Db, Json};

pub async fn open_repo(services: &Services, repo: &RepoRef) -> Result<Repo> {
    let cache = services.code.as_ref().ok_or(HostError::NoDataFolder)?;
    let scanned = sql!(
        "SELECT r.common_dir, r.remotes FROM repos r JOIN hosts h ON h.id = r.host_id WHERE r.scanned = 1 AND h.is_local = 1"
    );
    let mut clones: Vec<(HostPath, Json<Vec<RepoRef>>)> = services.store.read().await?.all(scanned).await?;
    clones.retain(|(_, remotes)| remotes.0.iter().any(|remote| remote.key() == repo.key()));
    let source = Source {
        repo: repo.clone(),
        clones: clones.iter().map(|(folder, _)| local_path(folder)).collect(),
        github: services.github.git_access(repo).await,
    };
    Ok(cache.open(source).await?)
}

/// Returns `None` for whoever may not see the repository's code. Its owner is the one whose token reads it.
pub async fn audience(db: &mut Db<'_>, person: &PersonId, repo_key: &str) -> Result<Option<Audience>> {
    let (owns_token, role, least): (bool, Role, Option<Role>) = db
        .one(sql!(
            "SELECT (SELECT COUNT(*) FROM hosts WHERE is_local = 1 AND owner_id = p.id), p.role, \
             (SELECT role FROM code_access WHERE repo_key = ?) FROM people p WHERE p.id = ?",
            repo_key,
            person
        ))
        .await?;
    if owns_token {
        return Ok(Some(Audience::Owner));
    }
    Ok(least.is_some_and(|least| role >= least).then_some(Audience::Teammate))
}

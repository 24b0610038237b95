//! Who may see a repository's code, and whose comments go straight to an agent: `code_access` and `allowed_reviewers`.

use crewdeck_model::id::PersonId;
use crewdeck_model::person::Role;
use crewdeck_model::repo::RepoRef;

use crate::Result;
use crate::store::Tx;

/// With no role, only the owner of the server's machine may.
pub async fn set(tx: &mut Tx<'_>, repo: &RepoRef, role: Option<Role>) -> Result<()> {
    tx.run(sql!("DELETE FROM code_access WHERE repo_key = ?", repo.key())).await?;
    if let Some(role) = role {
        tx.run(sql!("INSERT INTO code_access (repo_key, role) VALUES (?, ?)", repo.key(), role)).await?;
    }
    Ok(())
}

/// Another repository can take the old name, and must not inherit the setting.
pub async fn rename(tx: &mut Tx<'_>, from: &RepoRef, to: &RepoRef) -> Result<()> {
    if from.key() == to.key() {
        return Ok(());
    }
    let update = sql!(
        "UPDATE code_access SET repo_key = ? WHERE repo_key = ? AND NOT EXISTS (SELECT 1 FROM code_access WHERE repo_key = ?)",
        to.key(),
        from.key(),
        to.key()
    );
    tx.run(update).await?;
    set(tx, from, None).await
}

/// Returns whether that changed anything.
pub async fn allow_reviewer(
    tx: &mut Tx<'_>,
    owner: &PersonId,
    reviewer: &PersonId,
    is_allowed: bool,
) -> Result<bool> {
    tx.run(if is_allowed {
        sql!(
            "INSERT INTO allowed_reviewers (owner_id, reviewer_id) VALUES (?, ?) ON CONFLICT DO NOTHING",
            owner,
            reviewer
        )
    } else {
        sql!("DELETE FROM allowed_reviewers WHERE owner_id = ? AND reviewer_id = ?", owner, reviewer)
    })
    .await
}

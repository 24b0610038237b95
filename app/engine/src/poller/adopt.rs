//! Threads for open PRs that have no checkout here, such as a cloud agent's.

use crewdeck_model::id::{PersonId, WorktreeId};
use crewdeck_model::pr::binding::Candidate;
use crewdeck_model::repo::{RepoRef, RepoRules};
use crewdeck_model::thread::TitleSource;

use super::pass::Pass;
use crate::Result;
use crate::steps::binding;
use crate::store::tables::prs;
use crate::store::tables::thread_prs::PrSource;
use crate::store::tables::threads::NewThreadRow;
use crate::store::{Json, Tx, tables};

impl Pass<'_> {
    pub async fn adopt(&mut self) -> Result<()> {
        let due: Vec<(String, Json<RepoRules>, PersonId)> = self
            .poller
            .read()
            .await?
            .all(sql!("SELECT repo_key, rules, set_by FROM repo_rules WHERE adopt_at <= ?", self.horizon()))
            .await?;
        for (key, Json(rules), owner) in due {
            let Some(repo) = RepoRef::from_key(&key) else { continue };
            let open = self.client(&repo.host).await?.open_prs(&repo).await;
            let error = open
                .as_ref()
                .err()
                .inspect(|error| self.report(repo.full_name(), error))
                .map(|error| error.message.clone());
            let cadence = self.cadence(&repo.host);
            let mut tx = self.poller.write().await?;
            let adopt_at = cadence.after(self.began_at, cadence.quiet());
            // Rules that changed while GitHub was asked stay due.
            if !tables::repo_rules::note_adoption(&mut tx, &key, &rules, adopt_at, error).await? {
                continue;
            }
            for pr in open.iter().flatten().rev() {
                if rules.adopts(
                    &pr.branch,
                    pr.author.as_deref(),
                    pr.head_repo.as_ref() != Some(&pr.reference.repo),
                ) {
                    adopt(&mut tx, pr, &owner).await?;
                }
            }
            tx.commit().await?;
        }
        Ok(())
    }
}

/// A PR that any thread has had is left alone, so trashing an adopted thread keeps it away.
async fn adopt(tx: &mut Tx<'_>, pr: &Candidate, owner: &PersonId) -> Result<()> {
    // It has a checkout here after all, whose own search is about to find it.
    let checkouts: Vec<(WorktreeId, Json<Vec<RepoRef>>)> = tx
        .all(sql!(
            "SELECT w.id, r.remotes FROM worktrees w JOIN repos r ON r.id = w.repo_id \
             WHERE w.state = 'present' AND w.thread_id IS NOT NULL AND w.branch = ?",
            pr.branch
        ))
        .await?;
    if let Some((worktree, _)) = checkouts.iter().find(|(_, remotes)| {
        remotes.0.iter().any(|remote| Some(remote.key()) == pr.head_repo.as_ref().map(RepoRef::key))
    }) {
        return tables::worktrees::search_now_where(tx, sql!("id = ?", worktree)).await;
    }
    let id = prs::find_or_add(tx, &pr.reference, Some(pr.node_id.clone())).await?;
    if tx.exists(sql!("SELECT 1 FROM thread_prs WHERE pr_id = ?", id)).await? {
        return Ok(());
    }
    let host = tables::hosts::local(tx).await?.id;
    let thread = NewThreadRow {
        title: &pr.branch,
        title_source: TitleSource::Branch,
        owner,
        host: &host,
        worktree: None,
    }
    .insert(tx)
    .await?;
    binding::add(tx, &thread, &id, PrSource::Branch).await?;
    binding::make_current(tx, &thread, &id).await?;
    Ok(())
}

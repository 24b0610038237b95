//! Following the hosts' journals. They are the record of what is set aside: the store may be a backup
//! from before a reclaim, a new one, or one that had no room to write.

use std::collections::HashMap;

use crewdeck_host::{Reclaim, ReclaimState};
use crewdeck_model::TimeDelta;
use crewdeck_model::id::{HostId, OperationId, PersonId, WorktreeId};
use crewdeck_model::reclaim::{Action, Aside, RESTORABLE_FOR, WHOLE_FOR};

use super::operation::tell_threads;
use crate::store::{Json, Tx, tables};
use crate::worker::{HostWorker, ScanLock};
use crate::{Result, boxed};

/// A reclaim that the store learns of late is listed for at least this long before it expires.
const LISTED_FOR: TimeDelta = TimeDelta::days(1);

row_struct! {
    /// An operation that may have a journal, with its worktree.
    struct Known {
        operation: OperationId,
        id: WorktreeId,
        reclaim_id: Option<OperationId>,
        aside: Option<Json<Aside>>,
    }
}

impl HostWorker {
    /// Frees each worktree that has been whole for long enough, or whose disk is low.
    pub(crate) async fn free_due(&self) -> Result<()> {
        if !self.allows_reclaims {
            return Ok(());
        }
        let _scanning = self.lock_scans().await;
        for reclaim in self.host.reclaims(()).await? {
            let is_whole =
                reclaim.state == ReclaimState::Reclaimed && reclaim.aside.is_some_and(|aside| aside.is_whole);
            let has_waited = self.now() - reclaim.at >= WHOLE_FOR;
            if is_whole && (reclaim.is_disk_low || has_waited && !self.doubts_clock().await?) {
                // The journal says why one stays whole, and so do the pages.
                let _ = self.host.free(reclaim.operation).await;
            }
        }
        Ok(())
    }

    /// Brings the store in line with the journals. `latest` is an operation that it could not record, and whose.
    #[boxed]
    pub(crate) async fn follow_journals(
        &self,
        _: &ScanLock<'_>,
        latest: Option<(&OperationId, &PersonId)>,
    ) -> Result<()> {
        let mut reclaims = self.host.reclaims(()).await?;
        if reclaims.is_empty() {
            return Ok(());
        }
        reclaims.sort_by_key(|reclaim| (reclaim.at, reclaim.state == ReclaimState::Reclaimed));
        let known: Vec<Known> = self
            .read()
            .await?
            .all(sql!(
                "SELECT d.id AS operation, w.id, w.reclaim_id, w.aside FROM deeds d \
                 JOIN worktrees w ON w.id = d.worktree_id \
                 WHERE w.host_id = ? AND (d.expires_at IS NOT NULL OR d.done = 0)",
                self.id
            ))
            .await?;
        let known: HashMap<_, _> = known.iter().map(|row| (&row.operation, row)).collect();
        for reclaim in reclaims {
            let Some(Known { id, reclaim_id, aside, .. }) = known.get(&reclaim.operation) else {
                let by = latest.filter(|(operation, _)| **operation == reclaim.operation).map(|(_, by)| by);
                let mut tx = self.write().await?;
                adopt(&mut tx, &self.id, &reclaim, by).await?;
                tx.commit().await?;
                continue;
            };
            let is_as_stored =
                reclaim.state == ReclaimState::Reclaimed && *aside == reclaim.aside.clone().map(Json);
            if reclaim_id.as_ref() != Some(&reclaim.operation) || is_as_stored {
                continue;
            }
            let mut tx = self.write().await?;
            if let ReclaimState::Restored(made) = &reclaim.state {
                tables::worktrees::mark_restored(&mut tx, id, made).await?;
                tell_threads(&mut tx, id, "was restored").await?;
            } else {
                tables::worktrees::mark_reclaimed(&mut tx, id, &reclaim.operation, reclaim.aside.clone())
                    .await?;
                let freed = reclaim.aside.map_or(0, |aside| aside.freed_bytes);
                tables::operations::raise_bytes(&mut tx, &reclaim.operation, freed).await?;
            }
            tx.commit().await?;
        }
        Ok(())
    }
}

/// Records a reclaim that the store has never heard of.
async fn adopt(tx: &mut Tx<'_>, host: &HostId, reclaim: &Reclaim, by: Option<&PersonId>) -> Result<()> {
    // Another host's journal must not name one of its operations.
    if tx.exists(sql!("SELECT 1 FROM deeds WHERE id = ?", reclaim.operation)).await? {
        return Ok(());
    }
    let id = find_or_add_worktree(tx, host, reclaim).await?;
    let is_forgotten = reclaim.aside.is_none() && !matches!(reclaim.state, ReclaimState::Restored(_));
    let action = if is_forgotten { Action::Forget } else { Action::Reclaim };
    let expires_at = (reclaim.at.min(tx.now) + RESTORABLE_FOR).max(tx.now + LISTED_FOR);
    tables::operations::insert_from_journal(tx, reclaim, &id, action, by, expires_at).await?;
    let words = if let ReclaimState::Restored(made) = &reclaim.state {
        tables::worktrees::mark_restored(tx, &id, made).await?;
        "was reclaimed and restored"
    } else if is_forgotten {
        tables::worktrees::mark_forgotten(tx, &id).await?;
        "was forgotten"
    } else {
        tables::worktrees::mark_reclaimed(tx, &id, &reclaim.operation, reclaim.aside.clone()).await?;
        "was reclaimed"
    };
    tell_threads(tx, &id, words).await
}

async fn find_or_add_worktree(tx: &mut Tx<'_>, host: &HostId, reclaim: &Reclaim) -> Result<WorktreeId> {
    let identity = &reclaim.identity;
    let repo_name =
        identity.common_dir.as_str().trim_end_matches("/.git").rsplit('/').next().unwrap_or_default();
    let repo = tables::repos::find_or_add(tx, host, &identity.common_dir, repo_name).await?;
    // A restore can give a worktree another admin directory.
    let latest_admin_dir = match &reclaim.state {
        ReclaimState::Restored(made) => &made.admin_dir,
        _ => &identity.admin_dir,
    };
    let known = tx
        .value(sql!(
            "SELECT id FROM worktrees WHERE repo_id = ? AND made_ns = ? AND admin_dir IN (?, ?) \
             ORDER BY admin_dir <> ?",
            repo,
            identity.made_ns,
            identity.admin_dir,
            latest_admin_dir,
            latest_admin_dir
        ))
        .await?;
    if let Some(id) = known {
        return Ok(id);
    }
    tables::worktrees::insert_from_journal(tx, host, &repo, reclaim).await
}

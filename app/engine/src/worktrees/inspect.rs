//! Full inspections. A walk of a build folder takes seconds, so no page waits for one.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use crewdeck_model::TimeDelta;
use crewdeck_model::id::{HostId, WorktreeId};
use crewdeck_model::person::Need;
use crewdeck_model::pr::{PrState, PullRequest};
use crewdeck_model::worktree::WorktreeState;

use super::Listing;
use crate::fleet::{Errand, Link};
use crate::host::{Identity, Inspection, PrHead, Subject};
use crate::store::{Db, Json, Tx};
use crate::{Caller, Engine, Error, Result, prs};

const AGAIN_AFTER_WORK: TimeDelta = TimeDelta::minutes(10);
const AGAIN_ANYWAY: TimeDelta = TimeDelta::hours(6);
/// A preview begins no inspection after this long. The rest follow in the background.
const PREVIEW_WAITS: Duration = Duration::from_secs(15);

impl Engine {
    /// Returns these worktrees as they are now, for a person who is about to act on them.
    pub async fn inspected_afresh(&self, caller: &Caller, ids: &[WorktreeId]) -> Result<Vec<Listing>> {
        let mut listings = self.selected_worktrees(caller, ids).await?;
        listings.sort_by_key(|listing| listing.worktree.inspected_at);
        let mut by_host = HashMap::<HostId, Vec<WorktreeId>>::new();
        for Listing { worktree, .. } in listings {
            if worktree.state == WorktreeState::Present
                && caller.meets(Need::OwnerOrAdmin(&worktree.host_owner))
            {
                by_host.entry(worktree.host_id).or_default().push(worktree.id);
            }
        }
        let mut found = HashMap::<WorktreeId, Option<Inspection>>::new();
        for (host, ids) in by_host {
            found.extend(ids.iter().map(|id| (id.clone(), None)));
            // The pages already say that a host is offline.
            let inspections: Vec<(WorktreeId, Inspection)> =
                self.on_host(&host, Errand::Inspect(ids)).await.unwrap_or_default();
            found.extend(inspections.into_iter().map(|(id, inspection)| (id, Some(inspection))));
        }
        // A store whose disk is full has not recorded them, and that is when a preview is needed most.
        let mut listings = self.selected_worktrees(caller, ids).await?;
        for Listing { worktree, .. } in &mut listings {
            match found.remove(&worktree.id) {
                Some(Some(Inspection { glance, depth })) => {
                    (worktree.glance, worktree.depth, worktree.depth_is_current) =
                        (glance, Some(depth), true);
                }
                Some(None) => worktree.depth_is_current = false,
                None => {}
            }
        }
        Ok(listings)
    }

    pub(crate) async fn inspect_for_preview(
        &self,
        link: &Link,
        ids: Vec<WorktreeId>,
    ) -> Vec<(WorktreeId, Inspection)> {
        let (began, mut found, mut left) = (Instant::now(), Vec::new(), Vec::new());
        for id in ids {
            if began.elapsed() < PREVIEW_WAITS
                && let Ok((inspection, _)) = self.look_and_record(link, &id, true).await
            {
                found.push((id, inspection));
            } else {
                left.push(id);
            }
        }
        let outdate = async {
            let mut tx = self.write().await?;
            tx.run(sql!(
                "UPDATE worktrees SET depth_is_current = 0, inspect_at = ? WHERE id IN (?)",
                tx.now,
                left
            ))
            .await?;
            tx.commit().await
        };
        if !left.is_empty()
            && let Err(error) = outdate.await
        {
            tracing::warn!("{error}");
        }
        found
    }

    /// For tests, which run no background tasks: one round on each host of this server's.
    pub async fn inspect_worktrees(&self) -> Result<()> {
        for link in self.links().await? {
            self.inspect_due(&link).await?;
        }
        Ok(())
    }

    /// Inspects, one at a time, each worktree whose findings are missing or old. One with uncommitted files
    /// is kept anyway, so it can wait.
    pub(crate) async fn inspect_due(&self, link: &Link) -> Result<()> {
        let now = self.now();
        let due: Vec<(WorktreeId, i64)> = self.read().await?.all(sql!(
            "SELECT w.id, (SELECT COUNT(*) FROM threads t JOIN prs p ON p.id = t.pr_id WHERE t.worktree_id = w.id AND p.state IN ('merged', 'closed')) \
             FROM worktrees w JOIN repos r ON r.id = w.repo_id WHERE w.host_id = ? AND w.state = 'present' AND r.scanned = 1 \
                AND (w.depth IS NULL OR w.inspect_at <= ? OR w.inspected_at < ? OR w.depth_is_current = 0 AND (w.inspected_at < ? OR w.dirty = 0 AND w.is_main = 0)) \
             ORDER BY COALESCE(w.inspected_at, 0), w.is_main",
            link.id, now, now - AGAIN_ANYWAY, now - AGAIN_AFTER_WORK
        )).await?;
        for (id, finished_prs) in due {
            // Any other failure means that it has just gone, which the next scan records.
            if let Err(error @ Error::Store(_)) = self.inspect(link, &id, finished_prs > 0).await {
                return Err(error);
            }
        }
        Ok(())
    }

    pub(crate) async fn inspect(
        &self,
        link: &Link,
        id: &WorktreeId,
        ask_remotes: bool,
    ) -> Result<Inspection> {
        let (inspection, recorded) = self.look_and_record(link, id, ask_remotes).await?;
        recorded.map(|()| inspection)
    }

    /// Also returns whether the store took the findings.
    pub(crate) async fn look_and_record(
        &self,
        link: &Link,
        id: &WorktreeId,
        ask_remotes: bool,
    ) -> Result<(Inspection, Result<()>)> {
        let mut db = self.read().await?;
        let (subject, version) = (subject(&mut db, id, ask_remotes).await?, version(&mut db, id).await?);
        drop(db);
        let inspection = link.host.inspect(subject).await?;
        let record = async {
            let mut tx = self.write().await?;
            // Findings from before a scan saw a change, or from the middle of a reclaim, are worth nothing.
            if version.is_some() && self::version(&mut tx, id).await? == version {
                record_inspection(&mut tx, id, &inspection).await?;
            }
            tx.commit().await
        };
        let recorded = record.await;
        Ok((inspection, recorded))
    }
}

/// Differs after any change to the worktree's row that matters to an inspection.
async fn version(db: &mut Db<'_>, id: &WorktreeId) -> Result<Option<(i64, Option<i64>)>> {
    db.optional(sql!(
        "SELECT moved_at, inspected_at FROM worktrees w WHERE id = ? AND state = 'present' AND NOT EXISTS (SELECT 1 FROM deeds WHERE worktree_id = w.id AND done = 0)",
        id
    )).await
}

pub(crate) async fn record_inspection(
    tx: &mut Tx<'_>,
    id: &WorktreeId,
    Inspection { glance, depth }: &Inspection,
) -> Result<()> {
    let dirty = glance.dirty.as_ref().map(|files| files.count);
    let inspect_at = (!depth.holders.is_empty()).then(|| tx.now + depth.rest().max(TimeDelta::minutes(1)));
    tx.run(sql!(
        "UPDATE worktrees SET glance = ?, dirty = ?, depth = ?, depth_is_current = 1, inspected_at = ?, inspect_at = ? WHERE id = ?",
        Json(glance.clone()), dirty, Json(depth.clone()), tx.now, inspect_at, id
    )).await?;
    tx.announce();
    Ok(())
}

/// The worktree as its host knows it, with the heads of the PRs that its threads have had.
pub(crate) async fn subject(db: &mut Db<'_>, id: &WorktreeId, ask_remotes: bool) -> Result<Subject> {
    let (common_dir, admin_dir, made_ns) = db.one(sql!("SELECT r.common_dir, w.admin_dir, w.made_ns FROM worktrees w JOIN repos r ON r.id = w.repo_id WHERE w.id = ?", id)).await?;
    let of_threads = sql!(
        " FROM prs p WHERE p.id IN (SELECT tp.pr_id FROM thread_prs tp JOIN threads t ON t.id = tp.thread_id WHERE t.worktree_id = ? AND tp.detached = 0)",
        id
    );
    let mut heads = Vec::new();
    for pr in db.all::<PullRequest>(sql!("SELECT ").then(sql!(prs::COLUMNS)).then(of_threads)).await? {
        let Some(status) = pr.last_known().cloned() else { continue };
        let is_a_base = db
            .exists(sql!(
                "SELECT 1 FROM prs WHERE repo_key = ? AND base = ? AND state = 'open'",
                pr.reference.repo.key(),
                status.branch
            ))
            .await?;
        let is_produced = db
            .exists(sql!("SELECT 1 FROM thread_prs WHERE pr_id = ? AND produced_in = ?", pr.id, id))
            .await?;
        let merged_branch =
            (status.state == PrState::Merged && is_produced && !is_a_base).then_some(status.branch);
        heads.push(PrHead {
            repo: pr.reference.repo,
            number: pr.reference.number,
            head: status.head,
            merged_branch,
        });
    }
    Ok(Subject { identity: Identity { common_dir, admin_dir, made_ns }, prs: heads, ask_remotes })
}

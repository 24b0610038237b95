//! Full inspections. A walk of a build folder takes seconds, so no page waits for one.

use std::time::{Duration, Instant};

use crewdeck_host::{Identity, Inspection, PrHead, Subject};
use crewdeck_model::TimeDelta;
use crewdeck_model::id::WorktreeId;
use crewdeck_model::pr::{PrState, PullRequest};

use crate::store::tables::prs;
use crate::store::{Db, tables};
use crate::worker::HostWorker;
use crate::{Error, Result};

const AGAIN_AFTER_WORK: TimeDelta = TimeDelta::minutes(10);
const AGAIN_WHEN_ASKED: TimeDelta = TimeDelta::seconds(10);
const AGAIN_ANYWAY: TimeDelta = TimeDelta::hours(6);
/// A preview begins no inspection after this long. The rest follow in the background.
const PREVIEW_WAITS: Duration = Duration::from_secs(15);

impl HostWorker {
    pub(crate) async fn inspect_for_preview(&self, ids: Vec<WorktreeId>) -> Vec<(WorktreeId, Inspection)> {
        let began = Instant::now();
        let mut found = Vec::new();
        let mut left = Vec::new();
        for id in ids {
            if began.elapsed() < PREVIEW_WAITS
                && let Ok((inspection, _)) = self.look_and_record(&id, true).await
            {
                found.push((id, inspection));
            } else {
                left.push(id);
            }
        }
        let outdate = async {
            let mut tx = self.write().await?;
            tables::worktrees::inspect_now_where(&mut tx, sql!("id IN (?)", left)).await?;
            tx.commit().await
        };
        if !left.is_empty()
            && let Err(error) = outdate.await
        {
            tracing::warn!("{error}");
        }
        found
    }

    /// Has the sizes measured again in the background, for a person who has asked for a refresh.
    pub(super) async fn measure_again(&self) -> Result<()> {
        let mut tx = self.write().await?;
        tables::worktrees::measure_again(&mut tx, &self.id, self.now() - AGAIN_WHEN_ASKED).await?;
        tx.commit().await
    }

    /// Inspects, one at a time, each worktree whose findings are missing or old. One with uncommitted files
    /// is kept anyway, so it can wait.
    pub async fn inspect_due(&self) -> Result<()> {
        let now = self.now();
        let due: Vec<(WorktreeId, i64)> = self
            .read()
            .await?
            .all(sql!(
                "SELECT w.id, (SELECT COUNT(*) FROM threads t JOIN prs p ON p.id = t.pr_id \
                     WHERE t.worktree_id = w.id AND p.state IN ('merged', 'closed')) \
                 FROM worktrees w JOIN repos r ON r.id = w.repo_id \
                 WHERE w.host_id = ? AND w.state = 'present' AND r.scanned = 1 \
                     AND (w.depth IS NULL OR w.inspect_at <= ? OR w.inspected_at < ? \
                     OR w.depth_is_current = 0 AND (w.inspected_at < ? OR w.dirty = 0 AND w.is_main = 0)) \
                 ORDER BY COALESCE(w.inspected_at, 0), w.is_main",
                self.id,
                now,
                now - AGAIN_ANYWAY,
                now - AGAIN_AFTER_WORK
            ))
            .await?;
        for (id, finished_prs) in due {
            // Any other failure means that it has just gone, which the next scan records.
            if let Err(error @ Error::Store(_)) = self.inspect(&id, finished_prs > 0).await {
                return Err(error);
            }
        }
        Ok(())
    }

    pub(crate) async fn inspect(&self, id: &WorktreeId, ask_remotes: bool) -> Result<Inspection> {
        let (inspection, recorded) = self.look_and_record(id, ask_remotes).await?;
        recorded.map(|()| inspection)
    }

    /// Returns the findings, and whether the store took them.
    pub(crate) async fn look_and_record(
        &self,
        id: &WorktreeId,
        ask_remotes: bool,
    ) -> Result<(Inspection, Result<()>)> {
        let mut db = self.read().await?;
        let subject = subject(&mut db, id, ask_remotes).await?;
        let version = version(&mut db, id).await?;
        drop(db);
        let known_prs = subject.prs.clone();
        let inspection = self.host.inspect(subject).await?;
        let record = async {
            let mut tx = self.write().await?;
            // Findings from before a scan saw a change, or from the middle of a reclaim, are worth nothing.
            if version.is_some() && self::version(&mut tx, id).await? == version {
                tables::worktrees::store_inspection(&mut tx, id, &inspection).await?;
                // What counts as pushed depends on the PRs, and a poll may have found or changed one meanwhile.
                if self::subject(&mut tx, id, ask_remotes).await?.prs != known_prs {
                    tables::worktrees::outdate_inspection_where(&mut tx, sql!("id = ?", id)).await?;
                }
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
        "SELECT moved_at, inspected_at FROM worktrees w \
         WHERE id = ? AND state = 'present' \
             AND NOT EXISTS (SELECT 1 FROM deeds WHERE worktree_id = w.id AND done = 0)",
        id
    ))
    .await
}

/// The worktree as its host knows it, with the heads of the PRs that its threads have had.
pub(crate) async fn subject(db: &mut Db<'_>, id: &WorktreeId, ask_remotes: bool) -> Result<Subject> {
    let (common_dir, admin_dir, made_ns) = db
        .one(sql!(
            "SELECT r.common_dir, w.admin_dir, w.made_ns FROM worktrees w JOIN repos r ON r.id = w.repo_id \
             WHERE w.id = ?",
            id
        ))
        .await?;
    let of_threads = sql!(
        " FROM prs p \
         WHERE p.id IN (SELECT tp.pr_id FROM thread_prs tp JOIN threads t ON t.id = tp.thread_id \
             WHERE t.worktree_id = ? AND tp.detached = 0) \
         ORDER BY p.id",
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

//! Reclaims that nobody waits for: the automatic ones, a confirmed selection, and expiry.

use crewdeck_model::TimeDelta;
use crewdeck_model::id::{OperationId, PersonId, WorktreeId};
use crewdeck_model::reclaim::{Action, DeepFindings, Holds, RETRY_AFTER, due_at, reasons_to_keep};

use crate::store::tables::worktrees;
use crate::store::{Db, tables};
use crate::worker::HostWorker;
use crate::{Error, Result};
use crewdeck_model::inventory::Listing;

/// The longest that a lease which lapsed unheard is waited for.
const LONGEST_GRACE_SECONDS: i64 = 3_600;
const DOUBTED_FOR: TimeDelta = TimeDelta::days(1);

impl HostWorker {
    /// Part of every whole pass. Returns what went wrong, other than by the guard.
    pub(crate) async fn reclaim_due(&self, was_asked: bool) -> Result<Vec<String>> {
        let Some(_sweeping) = self.turn_to_sweep(was_asked).await else { return Ok(Vec::new()) };
        let now = self.now();
        let finished = sql!(
            " AND w.state = 'present' AND w.is_main = 0 AND w.host_id = ? AND h.allows_reclaims = 1 \
                 AND EXISTS (SELECT 1 FROM threads t LEFT JOIN prs p ON p.id = t.pr_id \
             WHERE t.worktree_id = w.id AND (p.state IN ('merged', 'closed') OR t.archived = 1 AND t.pr_id IS NULL))",
            self.id
        );
        let candidates = worktrees::list(&mut self.read().await?, finished).await?;
        let mut errors = Vec::new();
        for listing in candidates.iter().take_while(|_| self.host.is_connected()) {
            let Listing { worktree, threads } = listing;
            let failed_lately = worktree.trouble.as_ref().is_some_and(|(_, at)| now - *at < RETRY_AFTER);
            if failed_lately && !was_asked
                || !self.is_due(&mut self.services.store.read_with_others(), listing).await?
            {
                continue;
            }
            let last_look = worktree.inspected_at.zip(worktree.depth.as_ref());
            let rested = last_look.is_none_or(|(at, depth)| now - at >= depth.rest());
            let kept_at_a_glance =
                !reasons_to_keep(&Holds::of(threads, now), &worktree.glance, &DeepFindings::default())
                    .is_empty();
            let kept_before = worktree.depth_is_current && !worktree.keep_reasons(threads, now).is_empty();
            if kept_before && !was_asked && (kept_at_a_glance || !rested) {
                continue;
            }
            let attempt = async {
                // An operation keeps leases off, so none is begun for a worktree that is likely to stay.
                if kept_at_a_glance || kept_before {
                    let found = self.inspect(&worktree.id, true).await?;
                    if !reasons_to_keep(&Holds::of(threads, now), &found.glance, &found.depth).is_empty() {
                        return Ok(());
                    }
                }
                self.carry_out(&worktree.id, Action::Reclaim, None, &self.lock_scans().await).await
            };
            let outcome = attempt.await;
            errors.extend(
                unless_kept(outcome)?.map(|error| format!("{} was not reclaimed: {error}", worktree.path)),
            );
        }
        errors.extend(self.expire().await?);
        Ok(errors)
    }

    pub(super) async fn is_due(&self, db: &mut Db<'_>, listing: &Listing) -> Result<bool> {
        let now = self.now();
        if !due_at(&listing.worktree, &listing.threads, now).is_ok_and(|due| due <= now) {
            return Ok(false);
        }
        // A lease that was never released may have lapsed only because nobody was here to renew it with.
        let awake_for = (now - self.services.clock_monitor.pulse().max(self.since)).num_seconds();
        let awaited = sql!(
            "SELECT 1 FROM threads t \
             WHERE t.worktree_id = ? \
                 AND (EXISTS (SELECT 1 FROM runs WHERE thread_id = t.id AND state = 'queued') \
                 OR EXISTS (SELECT 1 FROM leases WHERE thread_id = t.id AND kind = ? AND expires_at <= ? \
                 AND ttl_seconds > ?))",
            listing.worktree.id,
            tables::leases::NAMED,
            now,
            if awake_for < LONGEST_GRACE_SECONDS { awake_for } else { i64::MAX }
        );
        Ok(!db.exists(awaited).await?)
    }

    /// Says whether the clock leapt within the last day. Nothing is deleted on its word meanwhile.
    pub(super) async fn doubts_clock(&self) -> Result<bool> {
        if self.services.clock_monitor.has_leapt() {
            let mut tx = self.write().await?;
            tables::store_state::doubt_clock_until(&mut tx, self.now() + DOUBTED_FOR).await?;
            tx.commit().await?;
            self.services.clock_monitor.forget_leap();
        }
        // A doubt that lies further ahead is from a clock that has been set right since.
        let now = self.now();
        let doubt = sql!(
            "SELECT 1 FROM store_state WHERE clock_doubted_until > ? AND clock_doubted_until <= ?",
            now,
            now + DOUBTED_FOR
        );
        self.read().await?.exists(doubt).await
    }

    async fn expire(&self) -> Result<Vec<String>> {
        if self.doubts_clock().await? {
            return Ok(Vec::new());
        }
        let expired: Vec<OperationId> = self
            .read()
            .await?
            .column(sql!(
                "SELECT d.id FROM deeds d JOIN worktrees w ON w.id = d.worktree_id \
                 JOIN hosts h ON h.id = w.host_id \
                 WHERE d.expires_at <= ? AND h.id = ? AND h.allows_reclaims = 1",
                self.now(),
                self.id
            ))
            .await?;
        let mut errors = Vec::new();
        for operation in expired {
            let _not_being_restored = self.lock_scans().await;
            if let Err(error) = self.host.discard(operation.clone()).await {
                errors.push(error.to_string());
                continue;
            }
            let mut tx = self.write().await?;
            tables::worktrees::mark_expired(&mut tx, &operation).await?;
            tables::operations::mark_expired(&mut tx, &operation).await?;
            tx.commit().await?;
        }
        Ok(errors)
    }

    /// Reclaims, one by one, the worktrees that people have selected.
    pub async fn reclaim_queued(&self) -> Result<()> {
        let queued: Vec<(WorktreeId, PersonId)> = self
            .read()
            .await?
            .all(sql!(
                "SELECT id, queued_by FROM worktrees WHERE queued_by IS NOT NULL AND host_id = ? ORDER BY seq",
                self.id
            ))
            .await?;
        for (id, person) in queued.into_iter().take_while(|_| self.host.is_connected()) {
            let scanning = self.lock_scans().await;
            let stayed_because = match self.carry_out(&id, Action::Reclaim, Some(&person), &scanning).await {
                Err(error @ Error::Store(_)) => return Err(error),
                outcome => outcome.err().map(|error| error.to_string()),
            };
            let mut tx = self.write().await?;
            tables::worktrees::dequeue(&mut tx, &id, &person, stayed_because).await?;
            tx.commit().await?;
        }
        Ok(())
    }
}

/// A kept worktree is no failure, and one worktree's failure does not stop the rest.
fn unless_kept(outcome: Result<()>) -> Result<Option<Error>> {
    match outcome {
        Ok(()) | Err(Error::Kept(_)) => Ok(None),
        Err(error @ Error::Store(_)) => Err(error),
        Err(error) => Ok(Some(error)),
    }
}

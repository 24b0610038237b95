//! Reclaims that nobody waits for: the automatic ones, a confirmed selection, and expiry.

use crewdeck_model::TimeDelta;
use crewdeck_model::id::{DeedId, PersonId, WorktreeId};
use crewdeck_model::limits::SELECTION;
use crewdeck_model::person::Need;
use crewdeck_model::reclaim::{Action, Depth, Holds, RETRY_AFTER, due_at, verdict};

use crate::error::is_out_of_room;
use crate::fleet::Link;
use crate::store::Db;
use crate::worktrees::{self, Listing};
use crate::{Caller, Engine, Error, Result};

/// The longest that a lease which lapsed unheard is waited for.
const LONGEST_GRACE_SECONDS: i64 = 3_600;
const DOUBTED_FOR: TimeDelta = TimeDelta::days(1);

impl Engine {
    /// Part of every whole pass. Gives what went wrong, other than by the guard.
    pub(crate) async fn reclaim_due(&self, link: &Link, was_asked: bool) -> Result<Vec<String>> {
        let Some(_sweeping) = link.turn_to_sweep(was_asked).await else { return Ok(Vec::new()) };
        let now = self.now();
        let finished = sql!(
            " AND w.state = 'present' AND w.is_main = 0 AND w.host_id = ? AND h.allows_reclaims = 1 \
              AND EXISTS (SELECT 1 FROM threads t JOIN prs p ON p.id = t.pr_id WHERE t.worktree_id = w.id AND p.state IN ('merged', 'closed'))",
            link.id
        );
        let candidates = worktrees::list(&mut self.read().await?, finished).await?;
        let mut errors = Vec::new();
        for listing in candidates.iter().take_while(|_| link.host.is_connected()) {
            let Listing { worktree, threads } = listing;
            let failed_lately = worktree.trouble.as_ref().is_some_and(|(_, at)| now - *at < RETRY_AFTER);
            if failed_lately && !was_asked
                || !self.is_due(&mut self.read_with_others(), link, listing).await?
            {
                continue;
            }
            let last_look = worktree.inspected_at.zip(worktree.depth.as_ref());
            let rested = last_look.is_none_or(|(at, depth)| now - at >= depth.rest());
            let kept_at_a_glance =
                !verdict(&Holds::of(threads, now), &worktree.glance, &Depth::default()).is_empty();
            let kept_before = worktree.depth_is_current && !worktree.keep_reasons(threads, now).is_empty();
            if kept_before && !was_asked && (kept_at_a_glance || !rested) {
                continue;
            }
            let attempt = async {
                // A deed keeps leases off, so none is begun for a worktree that is likely to stay.
                if kept_at_a_glance || kept_before {
                    let found = self.inspect(link, &worktree.id, true).await?;
                    if !verdict(&Holds::of(threads, now), &found.glance, &found.depth).is_empty() {
                        return Ok(());
                    }
                }
                self.carry_out(&worktree.id, Action::Reclaim, None, &link.scanning().await).await
            };
            let outcome = attempt.await;
            errors.extend(
                unless_kept(outcome)?.map(|error| format!("{} was not reclaimed: {error}", worktree.path)),
            );
        }
        errors.extend(self.expire(link).await?);
        Ok(errors)
    }

    pub(super) async fn is_due(&self, db: &mut Db<'_>, link: &Link, listing: &Listing) -> Result<bool> {
        let now = self.now();
        if !due_at(&listing.worktree, &listing.threads, now).is_ok_and(|due| due <= now) {
            return Ok(false);
        }
        // A lease that was never released may have lapsed only because nobody was here to renew it with.
        let awake_for = (now - self.0.clock.pulse().max(link.since)).num_seconds();
        let awaited = sql!(
            "SELECT 1 FROM threads t WHERE t.worktree_id = ? AND (EXISTS (SELECT 1 FROM runs WHERE thread_id = t.id AND state = 'queued') \
                OR EXISTS (SELECT 1 FROM leases WHERE thread_id = t.id AND name <> '' AND expires_at <= ? AND ttl_seconds > ?))",
            listing.worktree.id,
            now,
            if awake_for < LONGEST_GRACE_SECONDS { awake_for } else { i64::MAX }
        );
        Ok(!db.exists(awaited).await?)
    }

    /// Says whether the clock leapt within the last day. Nothing is deleted on its word meanwhile.
    pub(super) async fn doubts_clock(&self) -> Result<bool> {
        if self.0.clock.has_leapt() {
            let mut tx = self.write().await?;
            tx.run(sql!("UPDATE store_state SET clock_doubted_until = ?", tx.now + DOUBTED_FOR)).await?;
            tx.commit().await?;
            self.0.clock.forget_leap();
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

    async fn expire(&self, link: &Link) -> Result<Vec<String>> {
        if self.doubts_clock().await? {
            return Ok(Vec::new());
        }
        let expired: Vec<DeedId> =
            self.read().await?.column(sql!("SELECT d.id FROM deeds d JOIN worktrees w ON w.id = d.worktree_id JOIN hosts h ON h.id = w.host_id \
             WHERE d.expires_at <= ? AND h.id = ? AND h.allows_reclaims = 1", self.now(), link.id)).await?;
        let mut errors = Vec::new();
        for deed in expired {
            let _not_being_restored = link.scanning().await;
            if let Err(error) = link.host.discard(deed.clone()).await {
                errors.push(error.to_string());
                continue;
            }
            let mut tx = self.write().await?;
            tx.run(sql!(
                "UPDATE worktrees SET reclaim_id = NULL, aside = NULL, forgotten = 1 WHERE reclaim_id = ?",
                deed
            ))
            .await?;
            tx.run(sql!("UPDATE deeds SET expires_at = NULL WHERE id = ?", deed)).await?;
            tx.announce();
            tx.commit().await?;
        }
        Ok(errors)
    }

    /// The worktrees are reclaimed in the background, one by one, each behind the guard.
    pub async fn queue_reclaims(&self, caller: &Caller, ids: &[WorktreeId]) -> Result<()> {
        let mut ids = ids;
        loop {
            match (self.try_to_queue(caller, ids).await, ids) {
                // A store on a full disk cannot take the list until one of them has made room.
                (Err(Error::Store(error)), [first, rest @ ..]) if is_out_of_room(&error) => {
                    let outcome = self.act_on_worktree(caller, first, Action::Reclaim).await;
                    if rest.is_empty() {
                        return outcome.map(drop);
                    }
                    ids = rest;
                }
                (outcome, _) => return outcome,
            }
        }
    }

    async fn try_to_queue(&self, caller: &Caller, ids: &[WorktreeId]) -> Result<()> {
        if !(1..=SELECTION).contains(&ids.len()) {
            return Err(Error::Invalid(format!(
                "{} worktrees are selected. Select from 1 to {SELECTION}.",
                ids.len()
            )));
        }
        let mut tx = self.write().await?;
        for id in ids {
            let worktree = worktrees::get(&mut tx, id).await?.worktree;
            caller.require(Need::OwnerOrAdmin(&worktree.host_owner), "reclaim a worktree")?;
            super::check_allowed(&worktree)?;
        }
        tx.run(sql!(
            "UPDATE worktrees SET selected_by = NULL WHERE selected_by = ? AND queued_by IS NULL",
            caller.id
        ))
        .await?;
        tx.run(sql!(
            "UPDATE worktrees SET queued_by = ?, queued_of = ?, selected_by = ? WHERE id IN (?)",
            caller.id,
            ids.len(),
            caller.id,
            ids
        ))
        .await?;
        tx.announce();
        tx.commit().await
    }

    /// For tests, which run no background tasks: one round on each host of this server's.
    pub async fn reclaim_queued(&self) -> Result<()> {
        for link in self.links().await? {
            self.reclaim_queued_on(&link).await?;
        }
        Ok(())
    }

    pub(crate) async fn reclaim_queued_on(&self, link: &Link) -> Result<()> {
        let queued: Vec<(WorktreeId, PersonId)> = self
            .read()
            .await?
            .all(sql!("SELECT id, queued_by FROM worktrees WHERE queued_by IS NOT NULL AND host_id = ? ORDER BY seq", link.id))
            .await?;
        for (id, person) in queued.into_iter().take_while(|_| link.host.is_connected()) {
            let scanning = link.scanning().await;
            let stayed_because = match self.carry_out(&id, Action::Reclaim, Some(&person), &scanning).await {
                Err(error @ Error::Store(_)) => return Err(error),
                outcome => outcome.err().map(|error| error.to_string()),
            };
            let mut tx = self.write().await?;
            // The automatic pass may have taken it first.
            tx.run(sql!(
                "UPDATE worktrees SET queued_by = NULL, queued_of = NULL, stayed_because = CASE WHEN state <> 'reclaimed' THEN ? END WHERE id = ?",
                stayed_because,
                id
            )).await?;
            tx.run(sql!("UPDATE worktrees SET selected_at = ? WHERE selected_by = ?", tx.now, person))
                .await?;
            tx.announce();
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

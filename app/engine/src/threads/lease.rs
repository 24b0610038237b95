//! Leases: a thread is running until its last one ends.

use crewdeck_model::id::ThreadId;
use crewdeck_model::limits::{LEASE_SECONDS, LEASES_PER_THREAD, NAME_CHARS};
use crewdeck_model::person::Need;
use crewdeck_model::text::{one_line, quoted};
use crewdeck_model::{Time, TimeDelta};

use crate::store::tables;
use crate::store::tables::threads::{get, get_untrashed};
use crate::{Caller, Engine, Error, Result, boxed, steps};

impl Engine {
    /// Takes or renews the lease, and gives its end.
    #[boxed]
    pub async fn put_lease(
        &self,
        caller: &Caller,
        id: &ThreadId,
        name: &str,
        ttl_seconds: i64,
    ) -> Result<Time> {
        let mut tx = self.write().await?;
        let thread = get_untrashed(&mut tx, id).await?;
        caller.require(Need::OwnerOrAdmin(&thread.owner_id), "hold a lease on a thread")?;
        if !(1..=LEASE_SECONDS).contains(&ttl_seconds) {
            return Err(Error::Invalid(format!(
                "ttl_seconds is {ttl_seconds}, but it must be from 1 to {LEASE_SECONDS}. Renew a lease to \
                 hold it longer."
            )));
        }
        if name.is_empty() || one_line(name, NAME_CHARS) != name {
            return Err(Error::Invalid(format!(
                "{} cannot name a lease. Use one line of 1 to {NAME_CHARS} characters.",
                quoted(name, 80)
            )));
        }
        steps::turns::refuse_lease_unless_present(&mut tx, &thread).await?;
        tables::leases::delete_named(&mut tx, id, name).await?;
        tables::leases::delete_expired(&mut tx, id).await?;
        if tx.value(sql!("SELECT COUNT(*) FROM leases WHERE thread_id = ?", id)).await?
            >= Some(LEASES_PER_THREAD)
        {
            return Err(Error::Conflict(format!(
                "The thread has {LEASES_PER_THREAD} leases, which is the limit. Release one."
            )));
        }
        let expires_at = tx.now + TimeDelta::seconds(ttl_seconds);
        tables::leases::insert_named(&mut tx, id, name, expires_at, ttl_seconds).await?;
        tx.commit().await?;
        Ok(expires_at)
    }

    /// A lease that has ended, or never was, is released already.
    #[boxed]
    pub async fn release_lease(&self, caller: &Caller, id: &ThreadId, name: &str) -> Result<()> {
        let mut tx = self.write().await?;
        caller
            .require(Need::OwnerOrAdmin(&get(&mut tx, id).await?.owner_id), "release a lease on a thread")?;
        tables::leases::delete_named(&mut tx, id, name).await?;
        // Whoever held it may have held the worktree open too.
        tables::worktrees::inspect_now_where(
            &mut tx,
            sql!("inspect_at IS NOT NULL AND id = (SELECT worktree_id FROM threads WHERE id = ?)", id),
        )
        .await?;
        tx.commit().await
    }
}

//! "I'm on it", and snoozing.

use crewdeck_model::Time;
use crewdeck_model::id::{PersonId, PrId};
use crewdeck_model::person::Need;
use crewdeck_model::review::CLAIM_LASTS;
use crewdeck_model::text::{age, quoted};

use crate::steps::queue;
use crate::store::{Tx, tables};
use crate::{Caller, Engine, Error, Result, boxed};

impl Engine {
    /// Takes the claim, or renews the caller's own. Returns its end.
    #[boxed]
    pub async fn claim(&self, caller: &Caller, pr: &PrId) -> Result<Time> {
        caller.require(Need::Member, "claim a pull request")?;
        let mut tx = self.write().await?;
        if let Some((_, name, until)) = holder(&mut tx, pr).await?.filter(|(person, ..)| *person != caller.id)
        {
            return Err(Error::Conflict(format!(
                "{name} is on it already. Their claim lapses in {}; take another, or ask them.",
                age((until - tx.now).num_seconds())
            )));
        }
        let until = tx.now + CLAIM_LASTS;
        tables::review::delete_claims_where(&mut tx, sql!("pr_id = ?", pr)).await?;
        tables::review::insert_claim(&mut tx, pr, &caller.id, until).await?;
        tx.commit().await?;
        Ok(until)
    }

    #[boxed]
    pub async fn release_claim(&self, caller: &Caller, pr: &PrId) -> Result<()> {
        caller.require(Need::Member, "release a claim")?;
        let mut tx = self.write().await?;
        if let Some((person, ..)) = holder(&mut tx, pr).await? {
            caller.require_self_or_admin(&person, "release another person's claim")?;
        }
        tables::review::delete_claims_where(&mut tx, sql!("pr_id = ?", pr)).await?;
        tx.commit().await
    }

    /// Hides it from the caller alone, until it changes. They are then no longer on it.
    #[boxed]
    pub async fn snooze(&self, caller: &Caller, pr: &PrId, snoozed: bool) -> Result<()> {
        let mut tx = self.write().await?;
        holder(&mut tx, pr).await?;
        tables::snoozes::end(&mut tx, pr, &caller.id).await?;
        if snoozed && let Some(item) = queue::load_some(&mut tx, std::slice::from_ref(pr)).await?.pop() {
            tables::snoozes::insert(&mut tx, pr, &caller.id, item.pr.last_readiness()).await?;
            tables::review::delete_claims_where(&mut tx, sql!("pr_id = ? AND person_id = ?", pr, caller.id))
                .await?;
        }
        tx.commit().await
    }
}

/// Who holds the claim, and until when. Refuses a PR that is not in the queue.
async fn holder(tx: &mut Tx<'_>, pr: &PrId) -> Result<Option<(PersonId, String, Time)>> {
    if !tx.exists(sql!("SELECT 1 FROM prs WHERE id = ? AND state IN ('open', 'unknown')", pr)).await? {
        return Err(Error::NotFound(format!(
            "{} is not in the queue. It may have been merged or closed.",
            quoted(pr.as_str(), 40)
        )));
    }
    let claim = sql!(
        "SELECT o.id, o.name, c.expires_at FROM claims c JOIN people o ON o.id = c.person_id \
         WHERE c.pr_id = ? AND c.expires_at > ?",
        pr,
        tx.now
    );
    tx.optional(claim).await
}

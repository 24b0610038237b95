//! "I'm on it", and snoozing.

use crewdeck_model::Time;
use crewdeck_model::id::{PersonId, PrId};
use crewdeck_model::person::Need;
use crewdeck_model::pr::{PullRequest, Reading, Status};
use crewdeck_model::review::CLAIM_LASTS;
use crewdeck_model::text::{age, quoted};

use super::items;
use crate::ids::digest;
use crate::store::Tx;
use crate::{Caller, Engine, Error, Result};

impl Engine {
    /// Takes the claim, or renews the caller's own. Gives its end.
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
        tx.run(sql!("DELETE FROM claims WHERE pr_id = ?", pr)).await?;
        tx.run(sql!(
            "INSERT INTO claims (pr_id, person_id, expires_at) VALUES (?, ?, ?)",
            pr,
            caller.id,
            until
        ))
        .await?;
        tx.announce();
        tx.commit().await?;
        Ok(until)
    }

    pub async fn release_claim(&self, caller: &Caller, pr: &PrId) -> Result<()> {
        caller.require(Need::Member, "release a claim")?;
        let mut tx = self.write().await?;
        if let Some((person, ..)) = holder(&mut tx, pr).await? {
            caller.require_self_or_admin(&person, "release another person's claim")?;
        }
        tx.run(sql!("DELETE FROM claims WHERE pr_id = ?", pr)).await?;
        tx.announce();
        tx.commit().await
    }

    /// Hides it from the caller alone, until it changes. They are then no longer on it.
    pub async fn snooze(&self, caller: &Caller, pr: &PrId, snoozed: bool) -> Result<()> {
        let mut tx = self.write().await?;
        holder(&mut tx, pr).await?;
        tx.run(sql!("DELETE FROM snoozes WHERE pr_id = ? AND person_id = ?", pr, caller.id)).await?;
        if snoozed && let Some(item) = items::load_some(self, &mut tx, std::slice::from_ref(pr)).await?.pop()
        {
            tx.run(sql!(
                "INSERT INTO snoozes (pr_id, person_id, readiness) VALUES (?, ?, ?)",
                pr,
                caller.id,
                item.pr.last_readiness()
            ))
            .await?;
            tx.run(sql!("DELETE FROM claims WHERE pr_id = ? AND person_id = ?", pr, caller.id)).await?;
        }
        tx.announce();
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
        "SELECT o.id, o.name, c.expires_at FROM claims c JOIN people o ON o.id = c.person_id WHERE c.pr_id = ? AND c.expires_at > ?",
        pr,
        tx.now
    );
    tx.optional(claim).await
}

/// A change outdates a PR's details and ends its snoozes, and a review ends its claim.
pub async fn note_reading(
    tx: &mut Tx<'_>,
    stored: &PullRequest,
    reading: &Reading,
    status: &Status,
    old_mark: Option<&String>,
) -> Result<()> {
    let (id, mark) = (&stored.id, digest(&reading.change_mark()));
    if old_mark != Some(&mark) && !status.is_partial() {
        tx.run(sql!("UPDATE prs SET change_mark = ? WHERE id = ?", mark, id)).await?;
    }
    let Some(earlier) = stored.last_known() else { return Ok(()) };
    let has_changed =
        old_mark != Some(&mark) || earlier.changed_at != status.changed_at && !earlier.is_partial();
    if has_changed && !status.is_partial() {
        tx.run(sql!("DELETE FROM snoozes WHERE pr_id = ?", id)).await?;
    }
    if !status.is_open()
        || status.reviews.iter().any(|review| earlier.reviews.iter().all(|old| old.id != review.id))
    {
        tx.run(sql!("DELETE FROM claims WHERE pr_id = ?", id)).await?;
    }
    if !status.is_open() {
        tx.run(sql!("DELETE FROM pr_details WHERE pr_id = ?", id)).await?;
        tx.run(sql!("UPDATE prs SET details_mark = NULL WHERE id = ?", id)).await?;
    }
    Ok(())
}

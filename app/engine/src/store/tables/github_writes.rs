//! The `github_writes` table: each person's last write of each kind to a PR, and whether a request is at work on it.

use crewdeck_model::id::{CommentId, PersonId, PrId};
use crewdeck_model::write::Write;
use crewdeck_model::{Time, TimeDelta};
use serde::{Deserialize, Serialize};

use crate::store::{Db, Json, Sql, Tx};
use crate::{Error, Result};

const KEPT_FOR: TimeDelta = TimeDelta::days(90);

pub struct SlotKey {
    pub person: PersonId,
    pub pr: PrId,
    pub subject: String,
    /// When its holder loses it. That also tells one holder from the next.
    pub until: Time,
}

/// A write that was sent, or is just about to be.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Attempt {
    /// A hash of what the person asked for, by which a second click is known.
    pub order: String,
    pub login: String,
    pub write: Write,
    /// The drafts that it carries, each with its text at the time.
    pub drafts: Vec<(CommentId, String)>,
    /// A review's own text, if that goes to the agent with those, and the comment that will hold it.
    pub summary: Option<(CommentId, String)>,
    pub goes_to_the_agent: bool,
    /// Its entry in the audit trail.
    pub audit_seq: i64,
    pub sent_at: Time,
    /// It is `None` until the write is known to have arrived.
    pub arrived_at: Option<Time>,
    pub warnings: Vec<String>,
}

impl SlotKey {
    fn while_held(&self) -> Sql {
        sql!(
            " WHERE person_id = ? AND pr_id = ? AND subject = ? AND busy_until = ?",
            self.person,
            self.pr,
            self.subject,
            self.until
        )
    }
}

/// Returns false while another request has the slot.
pub async fn take(tx: &mut Tx<'_>, slot: &SlotKey) -> Result<bool> {
    let until = slot.until;
    tx.run_quietly(sql!("DELETE FROM github_writes WHERE updated_at < ?", tx.now - KEPT_FOR)).await?;
    // A time far beyond `until` was set before the clock was put back.
    tx.run_quietly(sql!(
        "INSERT INTO github_writes (person_id, pr_id, subject, busy_until, updated_at) VALUES (?, ?, ?, ?, ?) \
         ON CONFLICT (person_id, pr_id, subject) DO UPDATE SET busy_until = excluded.busy_until, updated_at = excluded.updated_at \
         WHERE COALESCE(github_writes.busy_until, 0) NOT BETWEEN ? AND ?",
        slot.person,
        slot.pr,
        slot.subject,
        until,
        tx.now,
        tx.now,
        until + (until - tx.now)
    ))
    .await
}

pub async fn release(tx: &mut Tx<'_>, slot: &SlotKey) -> Result<()> {
    tx.run(sql!("UPDATE github_writes SET busy_until = NULL").then(slot.while_held())).await.map(drop)
}

pub async fn attempt(
    db: &mut Db<'_>,
    person: &PersonId,
    pr: &PrId,
    subject: &str,
) -> Result<Option<Attempt>> {
    let stored: Option<Option<Json<Attempt>>> = db
        .value(sql!(
            "SELECT attempt FROM github_writes WHERE person_id = ? AND pr_id = ? AND subject = ?",
            person,
            pr,
            subject
        ))
        .await?;
    Ok(stored.flatten().map(|json| json.0))
}

/// Returns the attempts whose outcome is not known, each with its subject. One that has only just been sent is left out.
pub async fn unsettled(db: &mut Db<'_>, person: &PersonId, pr: &PrId) -> Result<Vec<(String, Write)>> {
    let now = db.as_of().now;
    let attempts: Vec<(String, Json<Attempt>, Option<Time>)> = db
        .all(sql!("SELECT subject, attempt, busy_until FROM github_writes WHERE person_id = ? AND pr_id = ? AND attempt IS NOT NULL", person, pr))
        .await?;
    let open = attempts.into_iter().filter(|(_, Json(attempt), busy_until)| {
        attempt.arrived_at.is_none()
            && (*busy_until < Some(now) || now - attempt.sent_at > TimeDelta::seconds(1))
    });
    Ok(open.map(|(subject, attempt, _)| (subject, attempt.0.write)).collect())
}

/// Fails once another request has taken the slot over. That one settles what this one began.
pub async fn set_attempt(tx: &mut Tx<'_>, slot: &SlotKey, attempt: Option<&Attempt>) -> Result<()> {
    let update = sql!("UPDATE github_writes SET attempt = ?", attempt.cloned().map(Json));
    if tx.run_quietly(update.then(slot.while_held())).await? {
        return Ok(());
    }
    Err(Error::Conflict("A later click of yours has taken this over.".into()))
}

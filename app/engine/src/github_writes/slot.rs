//! The record of a write, from before it is sent until its outcome is known. One request at a time holds it.

use std::time::Duration;

use crewdeck_github::BATCH;
use crewdeck_model::TimeDelta;
use crewdeck_model::person::Need;
use crewdeck_model::write::{Snapshot, Write};
use tokio::time::{Instant, sleep};

use super::connect;
use super::review::{self, Outgoing};
use super::writer::PrWriter;
use crate::store::Tx;
use crate::store::tables::audit::{self, Topic};
use crate::store::tables::github_writes::{self, Attempt, SlotKey};
use crate::store::tables::{discussions, people, prs};
use crate::{Error, Result};

/// A slot is free again after this long, in case its server has died.
const LASTS: TimeDelta = TimeDelta::minutes(3);
/// Nothing is sent unless the slot is left for this long, which covers the answer and the looks for it.
const NEEDED_TO_SEND: TimeDelta = TimeDelta::minutes(1);
const LONGEST_WAIT: Duration = Duration::from_secs(60);
/// How many other PRs are polled at once after a merge. The rest wait for their turn.
const NEIGHBOURS: usize = 4 * BATCH;

pub struct Slot<'a> {
    writer: &'a PrWriter<'a>,
    key: SlotKey,
}

impl<'a> Slot<'a> {
    /// Waits for any other request that has it.
    pub async fn take(writer: &'a PrWriter<'a>, subject: String) -> Result<Self> {
        let deadline = Instant::now() + LONGEST_WAIT;
        while Instant::now() < deadline {
            let mut tx = writer.engine.write().await?;
            let key = SlotKey {
                person: writer.caller.id.clone(),
                pr: writer.id.clone(),
                subject: subject.clone(),
                until: tx.now + LASTS,
            };
            let is_taken = github_writes::take(&mut tx, &key).await?;
            tx.commit().await?;
            if is_taken {
                return Ok(Self { writer, key });
            }
            sleep(Duration::from_millis(200)).await;
        }
        Err(Error::Conflict(
            "Your earlier click is still on its way to GitHub. Try again in two minutes.".into(),
        ))
    }

    pub async fn release(self) {
        let released = async {
            let mut tx = self.writer.engine.write().await?;
            github_writes::release(&mut tx, &self.key).await?;
            tx.commit().await
        };
        if let Err(error) = released.await {
            tracing::warn!(%error, "a write's slot was not released");
        }
    }

    pub async fn last_attempt(&self) -> Result<Option<Attempt>> {
        let SlotKey { person, pr, subject, .. } = &self.key;
        github_writes::attempt(&mut self.writer.engine.read().await?, person, pr, subject).await
    }

    /// Call it just before sending. `summary` is the review's own text, if that goes to the agent too.
    pub async fn begin(
        &self,
        mut attempt: Attempt,
        drafts: &[Outgoing],
        summary: Option<&str>,
    ) -> Result<Attempt> {
        let PrWriter { engine, caller, pr, .. } = self.writer;
        let mut tx = engine.write().await?;
        // The session may have ended, or the role, while GitHub was read.
        people::get(&mut tx, &caller.id).await?.require(Need::Member, "write to GitHub")?;
        connect::require(&mut tx, caller, &pr.repo.host).await?;
        if self.key.until - tx.now < NEEDED_TO_SEND {
            return Err(Error::Unavailable(
                "Getting ready took too long, so nothing was sent. Try again.".into(),
            ));
        }
        attempt.sent_at = tx.now;
        let words = self.audit_words(&attempt, "and no answer came");
        attempt.audit_seq = audit::begin(&mut tx, Some(&caller.id), Topic::Github, words).await?;
        review::note_postings(&mut tx, self.writer, &mut attempt, drafts, summary).await?;
        github_writes::set_attempt(&mut tx, &self.key, Some(&attempt)).await?;
        tx.commit().await.map(|()| attempt)
    }

    /// Records that GitHub has it. `after` is a reading that shows it, if there is one.
    pub async fn finish(&self, mut attempt: Attempt, after: Option<&Snapshot>) -> Result<Attempt> {
        attempt.arrived_at = Some(self.writer.engine.now());
        let mut noted = self.note_arrival(attempt.clone(), after).await;
        // The comments are then left to GitHub, from where they reach the agent like any other.
        if let (Err(error), true) = (&noted, attempt.goes_to_the_agent) {
            attempt.warnings.push(format!("Its comments were not sent to the agent. {}", error.report()));
            attempt.goes_to_the_agent = false;
            noted = self.note_arrival(attempt, after).await;
        }
        noted.map_err(|error| {
            Error::Unavailable(format!("GitHub has it, but Crewdeck could not note that. {}", error.report()))
        })
    }

    async fn note_arrival(&self, mut attempt: Attempt, after: Option<&Snapshot>) -> Result<Attempt> {
        let PrWriter { engine, caller, id, .. } = self.writer;
        let mut placed = Vec::new();
        if attempt.goes_to_the_agent {
            placed = engine.comments(caller, id).await?;
        }
        let mut tx = engine.write().await?;
        review::note_arrival(&mut tx, self.writer, &mut attempt, after, &placed).await?;
        github_writes::set_attempt(&mut tx, &self.key, Some(&attempt)).await?;
        audit::reword(&mut tx, attempt.audit_seq, self.audit_words(&attempt, "which it did")).await?;
        self.make_due(&mut tx, &attempt.write).await?;
        tx.commit().await.map(|()| attempt)
    }

    /// Records that GitHub does not have it. `outcome` ends its entry in the audit trail.
    pub async fn give_up(&self, attempt: &Attempt, outcome: &str) -> Result<()> {
        let mut tx = self.writer.engine.write().await?;
        github_writes::set_attempt(&mut tx, &self.key, None).await?;
        audit::reword(&mut tx, attempt.audit_seq, self.audit_words(attempt, outcome)).await?;
        review::forget_postings(&mut tx, attempt).await?;
        prs::make_due(&mut tx, std::slice::from_ref(&self.key.pr)).await?;
        tx.commit().await
    }

    async fn make_due(&self, tx: &mut Tx<'_>, write: &Write) -> Result<()> {
        prs::make_due(tx, std::slice::from_ref(self.writer.id)).await?;
        match write {
            // Resolving a thread changes nothing that a poll reads.
            Write::Review { .. } | Write::Reply { .. } | Write::Resolve { .. } => {
                prs::forget_details(tx, self.writer.id).await?;
                discussions::outdate_where(tx, sql!("pr_id = ?", self.writer.id)).await
            }
            Write::Merge { .. } => {
                let neighbours = sql!(
                    "id IN (SELECT o.id FROM prs o JOIN prs p ON p.repo_key = o.repo_key AND o.base IN (p.base, p.branch) \
                     WHERE p.id = ? AND o.state = 'open' ORDER BY o.checked_at LIMIT ?)",
                    self.writer.id,
                    NEIGHBOURS
                );
                prs::make_due_where(tx, neighbours).await
            }
            _ => Ok(()),
        }
    }

    fn audit_words(&self, attempt: &Attempt, outcome: &str) -> String {
        format!(
            "asked GitHub, as {}, to {}, {outcome}",
            attempt.login,
            attempt.write.in_words(&self.writer.pr)
        )
    }
}

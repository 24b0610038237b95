//! Carrying out an order once. GitHub repeats whatever it is sent twice, so:
//!
//! 1. A request takes its slot. A second click, at any server, waits for that.
//! 2. It finds out what became of an earlier write that got no answer.
//! 3. It stores its attempt and the audit entry, and only then sends.
//! 4. If the answer is lost, it reads again. It never sends again by itself.

use std::time::Duration;

use crewdeck_github::{Part, WriteError};
use crewdeck_model::TimeDelta;
use crewdeck_model::write::{Snapshot, Write};

use super::review::{self, Outgoing};
use super::slot::Slot;
use super::writer::PrWriter;
use super::{Order, Written, plan};
use crate::ids::sha256;
use crate::store::tables::github_writes::{self, Attempt};
use crate::{Error, Result};

/// The pause before each look for a write that was just sent.
const LOOKS: [Duration; 2] = [Duration::ZERO, Duration::from_secs(1)];
/// GitHub ends a request after 10 s. Until then, one that got no answer may still arrive.
const MAY_ARRIVE_FOR: TimeDelta = TimeDelta::seconds(12);
/// For this long, the same order is a second click even if a reading does not show the first one yet.
const DOUBLE_CLICK: TimeDelta = TimeDelta::seconds(30);

pub async fn carry_out(writer: &PrWriter<'_>, order: &Order) -> Result<Written> {
    let slot = Slot::take(writer, plan::subject(order)).await?;
    let outcome = in_slot(writer, &slot, order).await;
    slot.release().await;
    outcome
}

/// Settles each of the person's writes to the PR that got no answer.
pub async fn settle_all(writer: &PrWriter<'_>) -> Result<()> {
    let subjects =
        github_writes::unsettled(&mut writer.engine.read().await?, &writer.caller.id, writer.id).await?;
    for (subject, _) in subjects {
        let slot = Slot::take(writer, subject).await?;
        let outcome = settle(writer, &slot).await;
        slot.release().await;
        outcome?;
    }
    Ok(())
}

/// Returns the slot's last attempt that arrived.
async fn settle(writer: &PrWriter<'_>, slot: &Slot<'_>) -> Result<Option<Attempt>> {
    let mut last = slot.last_attempt().await?;
    let Some(open) = last.take_if(|last| last.arrived_at.is_none()) else { return Ok(last) };
    let part = Part::that_shows(&open.write);
    let mut seen = writer.read(part, &open.login).await?;
    // Any other write does no harm if it arrives twice.
    if !open.write.has_arrived(&seen) && matches!(open.write, Write::Review { .. } | Write::Reply { .. }) {
        let wait = (open.sent_at + MAY_ARRIVE_FOR - writer.engine.now()).min(MAY_ARRIVE_FOR);
        tokio::time::sleep(wait.to_std().unwrap_or_default()).await;
        seen = writer.read(part, &open.login).await?;
    }
    if open.write.has_arrived(&seen) {
        return slot.finish(open, Some(&seen)).await.map(Some);
    }
    slot.give_up(&open, "which did not arrive").await.map(|()| None)
}

async fn in_slot(writer: &PrWriter<'_>, slot: &Slot<'_>, order: &Order) -> Result<Written> {
    let last = settle(writer, slot).await?;
    let drafts = match order {
        Order::Review { .. } => writer.engine.outgoing_drafts(writer.caller, writer.id).await?,
        _ => Vec::new(),
    };
    let snapshot = writer.read(plan::part(order), &writer.login).await?;
    let hash = sha256(&format!("{} {}", writer.login, serde_json::json!(order)));
    if let Some(last) = last.filter(|last| last.order == hash && is_repeat(writer, last, &drafts, &snapshot))
    {
        return Ok(last.into());
    }
    let write = match plan::write(writer, order, &snapshot, &drafts).await {
        // The page showed less than GitHub knows.
        Err(conflict @ Error::Conflict(_)) => return writer.poll_at_once().await.and(Err(conflict)),
        planned => planned?,
    };
    // What it asks for may be so already, by someone else's hand.
    if write.has_arrived(&snapshot) {
        writer.poll_at_once().await?;
        return Ok(Written { write, login: writer.login.clone(), warnings: Vec::new() });
    }

    let summary = review::summary_for_the_agent(order)?;
    let new = Attempt {
        order: hash,
        login: writer.login.clone(),
        write,
        drafts: drafts.iter().map(|draft| (draft.comment.id.clone(), draft.comment.body.clone())).collect(),
        summary: None,
        goes_to_the_agent: matches!(order, Order::Review { to_agent: true, .. })
            && (summary.is_some() || !drafts.is_empty()),
        audit_seq: 0,
        sent_at: writer.engine.now(),
        arrived_at: None,
        warnings: Vec::new(),
    };
    let mut attempt = slot.begin(new.clone(), &drafts, summary.as_deref()).await?;
    let mut sent = writer.send(&attempt.write).await;
    // GitHub shows no lines of a diff that it finds too large, and refuses the whole review for one of them.
    if matches!(&sent, Err(WriteError::Refused(why)) if review::is_about_a_line(why, &attempt.write)) {
        slot.give_up(&attempt, "which it refused for a comment's line").await?;
        let drafts = review::all_in_the_text(drafts);
        let write = plan::write(writer, order, &snapshot, &drafts).await?;
        let warnings = vec![
            "GitHub would not put the comments on their lines, so they are in the review’s text.".into(),
        ];
        attempt = slot.begin(Attempt { write, warnings, ..new }, &drafts, summary.as_deref()).await?;
        sent = writer.send(&attempt.write).await;
    }
    conclude(writer, slot, attempt, sent).await.map(Written::from)
}

async fn conclude(
    writer: &PrWriter<'_>,
    slot: &Slot<'_>,
    attempt: Attempt,
    sent: Result<(), WriteError>,
) -> Result<Attempt> {
    match sent {
        // GitHub can leave a line comment out without a word.
        Ok(()) if review::has_line_comments(&attempt.write) => {
            let after = look_for(writer, &attempt.write).await;
            slot.finish(attempt, after.as_ref()).await
        }
        Ok(()) => slot.finish(attempt, None).await,
        Err(WriteError::Unanswered(why)) => {
            if let Some(after) = look_for(writer, &attempt.write).await {
                return slot.finish(attempt, Some(&after)).await;
            }
            // The attempt stays open, so the next click or visit looks for it again.
            writer.poll_at_once().await?;
            Err(Error::Unavailable(format!(
                "{why}, and it is not known to have arrived. Press it again: Crewdeck looks first, so it is not done twice."
            )))
        }
        Err(refusal) => {
            slot.give_up(&attempt, &format!("which failed: {refusal}")).await?;
            Err(writer.explain(refusal, &attempt.write).await)
        }
    }
}

/// Returns a reading that shows the write.
async fn look_for(writer: &PrWriter<'_>, write: &Write) -> Option<Snapshot> {
    for pause in LOOKS {
        tokio::time::sleep(pause).await;
        let seen = writer.read(Part::that_shows(write), &writer.login).await;
        if let Some(seen) = seen.ok().filter(|seen| write.has_arrived(seen)) {
            return Some(seen);
        }
    }
    None
}

/// Says whether the same order as the last one asks for nothing new.
fn is_repeat(writer: &PrWriter<'_>, last: &Attempt, drafts: &[Outgoing], pr: &Snapshot) -> bool {
    let is_recent = last.arrived_at.is_some_and(|at| writer.engine.now() - at < DOUBLE_CLICK);
    match &last.write {
        Write::Review { head, .. } if *head != pr.head => false,
        Write::Review { .. } if is_recent => {
            drafts.iter().all(|draft| last.drafts.iter().any(|(id, _)| *id == draft.comment.id))
        }
        Write::Review { .. } => {
            drafts.is_empty()
                && last.write.review_in(pr).is_some_and(|review| pr.own_reviews.last() == Some(review))
        }
        Write::Reply { .. } | Write::UpdateBranch { .. } => is_recent,
        Write::Rerun { .. } => is_recent && pr.run.is_some_and(|run| !run.is_finished),
        // The others ask for a state, and the PR shows whether it still has that.
        _ => false,
    }
}

impl From<Attempt> for Written {
    fn from(Attempt { write, login, warnings, .. }: Attempt) -> Self {
        Self { write, login, warnings }
    }
}

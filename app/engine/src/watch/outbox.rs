//! From an observation to notices, inside the transaction that stores the observation. What was told
//! and the notice that tells it commit together or not at all: that is why each is told exactly once.

use std::collections::HashMap;

use crewdeck_model::id::{HostId, NoticeId, PrId, ThreadId};
use crewdeck_model::pr::PrRef;
use crewdeck_model::watch::{self, Observed, Signal, Told};

use crate::ids::new_id;
use crate::store::{Json, Tx};
use crate::{Result, history, threads};

/// Advances every watch on these PRs, and marks the pending notices that they prove wrong.
pub async fn observe(tx: &mut Tx<'_>, observations: &HashMap<PrId, (&PrRef, Observed<'_>)>) -> Result<()> {
    let prs = Vec::from_iter(observations.keys().cloned());
    let pending: Vec<(NoticeId, PrId, Json<Vec<Signal>>)> = tx
        .all(sql!("SELECT id, pr_id, signals FROM notices WHERE state = 'pending' AND pr_id IN (?)", prs))
        .await?;
    for (notice, pr, Json(signals)) in pending {
        if observations
            .get(&pr)
            .is_some_and(|(_, observed)| !signals.iter().any(|signal| signal.holds(*observed)))
        {
            tx.run(sql!("UPDATE notices SET state = 'stale' WHERE id = ?", notice)).await?;
            tx.announce();
        }
    }

    let watches: Vec<(ThreadId, PrId, Option<Json<Told>>)> = tx
        .all(sql!(
            "SELECT t.id, tp.pr_id, tp.told FROM thread_prs tp JOIN threads t ON t.id = tp.thread_id \
             WHERE tp.pr_id IN (?) AND tp.covered = 1 AND t.watched = 1 AND t.trashed = 0 ORDER BY t.seq",
            prs
        ))
        .await?;
    for (thread, pr, told) in watches {
        let Some((reference, observed)) = observations.get(&pr) else { continue };
        let told = told.map(|json| json.0);
        let (signals, now_told) = watch::advance(told.as_ref(), *observed);
        if told.as_ref() != Some(&now_told) {
            tx.run(sql!(
                "UPDATE thread_prs SET told = ? WHERE thread_id = ? AND pr_id = ?",
                Json(now_told),
                thread,
                pr
            ))
            .await?;
        }
        if !signals.is_empty() {
            tell(tx, &thread, &pr, reference, signals).await?;
        }
    }
    Ok(())
}

async fn tell(
    tx: &mut Tx<'_>,
    about: &ThreadId,
    pr: &PrId,
    reference: &PrRef,
    signals: Vec<Signal>,
) -> Result<()> {
    let thread = threads::get(tx, about).await?;
    let Some(recipient) = thread.recipient() else { return Ok(()) };
    let text = watch::line(about, &thread.title, reference, &signals);
    let (id, seq, wakes): (NoticeId, _, _) = (new_id()?, tx.next_seq(), signals.iter().any(Signal::wakes));
    if wakes {
        let (host,): (HostId,) = tx.one(sql!("SELECT host_id FROM threads WHERE id = ?", recipient)).await?;
        tx.stir(host);
    }
    tx.run(sql!(
        "UPDATE threads SET told_summary = ?, told_at = ? WHERE id = ?",
        watch::summary(&signals),
        tx.now,
        about
    ))
    .await?;
    if signals.iter().any(Signal::alerts) {
        tx.run(sql!("INSERT INTO chat_outbox (notice_seq) SELECT ? FROM chat_webhook", seq)).await?;
    }
    tx.run(sql!(
        "INSERT INTO notices (id, seq, to_id, about_id, pr_id, pr_url, pr_number, signals, text, state, created_at, wakes) \
         VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, 'pending', ?, ?)",
        id, seq, recipient, about, pr, reference.url(), reference.number, Json(signals), text, tx.now, wakes
    )).await?;
    history::add_activity(tx, recipient, &text).await?;
    tx.announce();
    Ok(())
}

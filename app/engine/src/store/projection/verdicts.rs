//! Keeps `pr_verdicts` and `pr_counts` equal to the model's verdicts, so that every figure counts PRs by
//! the rule that the queue lists them by, and each PR once.

use std::collections::{HashMap, HashSet};

use crewdeck_model::Time;
use crewdeck_model::id::PrId;
use crewdeck_model::pr::{Facts, PullRequest, Readiness, Status};

use crate::Result;
use crate::store::tables::{prs, snoozes};
use crate::store::{CHUNK, Tx};

/// Returns the PRs whose readiness changed.
pub async fn update(tx: &mut Tx<'_>, ids: &[PrId]) -> Result<Vec<PrId>> {
    let mut changed = Vec::new();
    for ids in ids.chunks(CHUNK) {
        let stored: Vec<(PrId, Readiness, Option<Time>)> = tx
            .all(sql!("SELECT pr_id, readiness, valid_until FROM pr_verdicts WHERE pr_id IN (?)", ids))
            .await?;
        let stored: HashMap<_, _> =
            stored.into_iter().map(|(id, readiness, until)| (id, (readiness, until))).collect();
        let queued = in_queue(tx, ids).await?;
        for id in ids {
            let old = stored.get(id).copied();
            let new = queued.get(id).and_then(|pr| Some((pr.verdict()?.readiness(), next_change(tx, pr))));
            if old == new {
                continue;
            }
            tx.run_quietly(match new {
                Some((readiness, until)) => sql!(
                    "INSERT INTO pr_verdicts (pr_id, readiness, valid_until) VALUES (?, ?, ?) \
                     ON CONFLICT (pr_id) DO UPDATE SET readiness = excluded.readiness, \
                         valid_until = excluded.valid_until",
                    id,
                    readiness,
                    until
                ),
                None => sql!("DELETE FROM pr_verdicts WHERE pr_id = ?", id),
            })
            .await?;
            let old = old.map(|row| row.0);
            let new = new.map(|row| row.0);
            if old != new {
                count(tx, old, -1).await?;
                count(tx, new, 1).await?;
                changed.push(id.clone());
                tx.is_visible = true;
            }
        }
        end_snoozes(tx, &queued).await?;
    }
    Ok(changed)
}

async fn in_queue(tx: &mut Tx<'_>, ids: &[PrId]) -> Result<HashMap<PrId, PullRequest>> {
    let with_a_thread = sql!(
        " FROM prs p \
         WHERE p.id IN (?) AND p.state IN ('open', 'unknown') \
             AND EXISTS (SELECT 1 FROM thread_prs tp JOIN threads t ON t.id = tp.thread_id \
             WHERE tp.pr_id = p.id AND tp.detached = 0 AND t.trashed = 0)",
        ids
    );
    let found: Vec<PullRequest> =
        tx.all(sql!("SELECT ").then(sql!(prs::COLUMNS)).then(with_a_thread)).await?;
    Ok(found.into_iter().map(|pr| (pr.id.clone(), pr)).collect())
}

/// Returns when the clock alone can next change its verdict.
fn next_change(tx: &Tx<'_>, pr: &PullRequest) -> Option<Time> {
    let overdue_at = match pr.facts {
        Facts::Current { read_at, .. } => Some(read_at + tx.as_of().overdue_after),
        Facts::Unread(_) | Facts::Old { .. } => None,
    };
    overdue_at.into_iter().chain(pr.worked_on_until).min()
}

async fn count(tx: &mut Tx<'_>, readiness: Option<Readiness>, by: i64) -> Result<()> {
    if let Some(readiness) = readiness {
        tx.run_quietly(sql!(
            "INSERT INTO pr_counts (readiness, n) VALUES (?, ?) \
             ON CONFLICT (readiness) DO UPDATE SET n = pr_counts.n + excluded.n",
            readiness,
            by
        ))
        .await?;
    }
    Ok(())
}

/// A snooze ends for good once its PR is known to be in another state than it was snoozed in.
async fn end_snoozes(tx: &mut Tx<'_>, prs: &HashMap<PrId, PullRequest>) -> Result<()> {
    let ids: Vec<_> = prs.keys().cloned().collect();
    let snoozed: HashSet<PrId> = tx.column(sql!("SELECT pr_id FROM snoozes WHERE pr_id IN (?)", ids)).await?;
    for pr in snoozed.iter().filter_map(|id| prs.get(id)) {
        if !pr.last_known().is_some_and(Status::is_partial) {
            snoozes::end_unless_taken_in(tx, &pr.id, pr.last_readiness()).await?;
        }
    }
    Ok(())
}

/// Has every verdict made anew by the next reader.
pub async fn outdate_all(tx: &mut Tx<'_>) -> Result<()> {
    tx.run_quietly(sql!("UPDATE pr_verdicts SET valid_until = 0")).await.map(drop)
}

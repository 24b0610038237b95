//! A PR's causes: noting what has to be read, putting together what has been, and giving that to its notices.

use crewdeck_model::cause::{Cause, CauseKind, FailedCheck, Flake, of_checks};
use crewdeck_model::id::{NoticeId, PrId, ThreadId};
use crewdeck_model::limits::{CAUSES_PER_NOTICE, LOGS_PER_COMMIT};
use crewdeck_model::pr::{Check, ChecksState, Outcome, PrRef, PullRequest, Review, Status};
use crewdeck_model::text::one_line;
use crewdeck_model::watch::Signal;

use crate::store::tables::findings::{self, StoredFinding};
use crate::store::tables::{discussions, notices, prs};
use crate::store::{Db, Json, Tx};
use crate::{Result, boxed};

/// Asks for what a new reading needs, and drops what it has ended. `stored` holds the PR's findings so far.
pub async fn note_reading(
    tx: &mut Tx<'_>,
    (id, reference): (&PrId, &PrRef),
    status: &Status,
    checks: &[Check],
    stored: &[&StoredFinding],
) -> Result<()> {
    let mut ended = Vec::new();
    for row in stored {
        let has_passed = |Json(failed): &Json<Check>| {
            checks.iter().filter(|check| check.name == failed.name).map(|check| check.outcome).min()
                == Some(Outcome::Passed)
        };
        let passed = row.failed_check.as_ref().filter(|failed| row.head == status.head && has_passed(failed));
        if let Some((Json(check), Json(finding))) = passed.zip(row.finding.as_ref())
            && !finding.signature.is_empty()
        {
            let flake = Flake {
                check: check.name.clone(),
                signature: finding.signature.clone(),
                pr_number: reference.number,
            };
            findings::add_flake(tx, &reference.repo, flake).await?;
        }
        let is_merged_cleanly = row.failed_check.is_none() && status.conflict == Some(false);
        if passed.is_some() || is_merged_cleanly || row.head != status.head || !status.is_open() {
            ended.push(row.finding_key.clone());
        }
    }
    if !ended.is_empty() {
        findings::delete(tx, id, &ended).await?;
    }
    if !status.is_open() {
        return Ok(());
    }
    let failed =
        checks.iter().filter(|check| check.is_own_failure(&status.checks) && check.absence.is_none());
    let conflict = (status.conflict_of_head() == Some(true)).then_some(None);
    for check in failed.take(LOGS_PER_COMMIT).map(Some).chain(conflict) {
        let key = findings::key(&status.head, check);
        if stored.iter().all(|row| row.finding_key != key) {
            findings::insert(tx, id, &status.head, check).await?;
        }
    }
    Ok(())
}

/// Returns what GitHub holds against a PR, as it was last read. The caller checks who may see that.
pub async fn of_pr(db: &mut Db<'_>, pr: &PullRequest) -> Result<Vec<Cause>> {
    let objectors = pr.last_known().and_then(Status::objectors).unwrap_or_default();
    gather(db, pr, |review| objectors.contains(&review.author)).await
}

/// `counts` says which of the deciding reviews are wanted.
async fn gather(db: &mut Db<'_>, pr: &PullRequest, counts: impl Fn(&Review) -> bool) -> Result<Vec<Cause>> {
    let Some(status) = pr.last_known().filter(|status| status.is_open()) else { return Ok(Vec::new()) };
    let url = pr.reference.url();
    let stored = findings::load(db, std::slice::from_ref(&pr.id)).await?;
    let row_of = |check: Option<&Check>| {
        let key = findings::key(&status.head, check);
        stored.iter().find(|row| row.finding_key == key)
    };

    let mut causes = Vec::new();
    if status.checks.state == ChecksState::Failing {
        let checks = prs::checks(db, &pr.id).await?;
        let failed = checks.iter().filter(|check| check.is_own_failure(&status.checks)).map(|check| {
            let row = row_of(Some(check));
            let finding = row.and_then(|row| Some(&row.finding.as_ref()?.0));
            // After an upgrade, a check has no row until its PR is read again.
            FailedCheck {
                check,
                finding,
                is_being_read: finding.is_none()
                    && check.absence.is_none()
                    && (row.is_some() || stored.is_empty()),
            }
        });
        let failed: Vec<_> = failed.collect();
        causes = of_checks(&failed, &findings::flakes(db, &pr.reference.repo).await?);
    }
    if let Some(ejection) = status.queue.ejection() {
        causes.push(Cause {
            note: Some("The merge queue threw it out. The queue's own run, on its page, has the log.".into()),
            subjects: vec![ejection.id.clone()],
            ..Cause::new(CauseKind::Check, "merge queue", &ejection.reason, Some(url.clone()))
        });
    }
    if status.conflict_of_head() == Some(true) {
        let title = format!("conflicts with {}", one_line(&status.base, 100));
        let cause = Cause::new(CauseKind::Conflict, title, "", Some(format!("{url}/conflicts")));
        causes.push(match row_of(None).and_then(|row| row.finding.clone()) {
            Some(Json(finding)) => {
                Cause { text: finding.text, note: finding.note, locations: finding.locations, ..cause }
            }
            None => Cause {
                note: Some("Its files have not been worked out yet.".into()),
                is_awaited: true,
                ..cause
            },
        });
    }
    let (discussion, has_changed) = discussions::get(db, &pr.id).await?;
    let requests: Vec<_> = status.deciding_reviews().filter(|review| counts(review)).collect();
    causes.extend(discussion.causes(status, &requests, &url, has_changed));
    Ok(causes)
}

/// Gives the notices about a PR's present commit their causes, and lets go of those that waited for them. What
/// an agent has been given stays as it was, unless a cause had no text then.
#[boxed]
pub async fn attach(tx: &mut Tx<'_>, pr: &PrId) -> Result<()> {
    type Open = (NoticeId, ThreadId, Json<Vec<Signal>>, Option<Json<Vec<Cause>>>, Option<String>);
    let open: Vec<Open> = tx
        .all(sql!(
            "SELECT n.id, n.to_id, n.signals, n.causes, n.digest_id FROM notices n JOIN prs p ON p.id = n.pr_id AND p.head = n.head \
             WHERE n.pr_id = ? AND n.state <> 'stale'",
            pr
        ))
        .await?;
    if open.is_empty() {
        return Ok(());
    }
    let pr = prs::get(tx, pr).await?;
    // A request for changes is news also when it was made on an older commit.
    let told = open.iter().flat_map(|(_, _, Json(signals), ..)| signals).flat_map(|signal| match signal {
        Signal::ChangesRequested { by } => by.clone(),
        _ => Vec::new(),
    });
    let objectors: Vec<_> =
        told.chain(pr.last_known().and_then(Status::objectors).unwrap_or_default()).collect();
    let all = gather(tx, &pr, |review| !review.approves && objectors.contains(&review.author)).await?;
    for (id, recipient, Json(signals), earlier, digest) in open {
        let explaining = all.iter().filter(|cause| signals.iter().any(|signal| cause.explains(signal)));
        let causes: Vec<_> = explaining.take(CAUSES_PER_NOTICE).cloned().collect();
        if causes.iter().all(|cause| !cause.is_awaited) {
            notices::stop_waiting(tx, &id, &recipient).await?;
        }
        let is_final = digest.is_some()
            && earlier.is_some_and(|earlier| earlier.0.iter().all(|cause| !cause.text.is_empty()));
        if !is_final && !causes.is_empty() {
            notices::set_causes(tx, &id, causes).await?;
        }
    }
    Ok(())
}

//! Storing a batch of readings, with the notices that follow from them, in one transaction.

use std::collections::{BTreeSet, HashMap, HashSet};

use crewdeck_model::id::PrId;
use crewdeck_model::pr::cadence::{ACTIVE_FOR, Cadence, DetailsRank};
use crewdeck_model::pr::{PrState, PullRequest, Reading, Status, Surroundings};
use crewdeck_model::repo::RepoRules;
use crewdeck_model::watch::Observed;
use crewdeck_model::{Time, TimeDelta};

use super::bases::BaseFacts;
use super::pass::Pass;
use super::poll::Results;
use super::targets::Target;
use crate::Result;
use crate::ids::sha256;
use crate::steps::outbox::Observation;
use crate::steps::{binding, causes, exchange, outbox};
use crate::store::tables::prs;
use crate::store::{Json, Tx, tables};

impl Pass<'_> {
    pub async fn record(&mut self, host: &str, results: Results, bases: BaseFacts) -> Result<()> {
        if results.is_empty() && bases.is_empty() {
            return Ok(());
        }
        let cadence = self.cadence(host);
        let mut tx = self.poller.write().await?;
        bases.store(&mut tx).await?;
        let mut readings = HashMap::new();
        for (Target { pr, due_at, error: last_error, fingerprint, .. }, result) in results {
            match result {
                Ok(reading) => {
                    let mut id = pr.id.clone();
                    if reading.reference != pr.reference {
                        id = binding::follow_rename(&mut tx, &id, &pr.reference.repo, &reading.reference)
                            .await?;
                        self.tried.insert(id.clone());
                    }
                    readings.insert(
                        id,
                        Answered {
                            reading,
                            chosen_due: due_at,
                            follows_failure: last_error.is_some(),
                            is_new: fingerprint.is_none(),
                        },
                    );
                }
                Err(error) => {
                    self.report(&pr.reference, &error);
                    // A PR that keeps failing by itself is not worth a request every interval.
                    let own_error = last_error.clone().filter(|last| !last.host_wide);
                    let wait = if own_error.is_some() && !error.host_wide {
                        cadence.quiet()
                    } else {
                        TimeDelta::zero()
                    };
                    if own_error.is_none() && !error.host_wide {
                        self.blamed.push((PullRequest::clone(&pr), error.clone()));
                    }
                    // An outage does not make a PR's own trouble go away.
                    let error = match own_error {
                        Some(own) if error.host_wide => own,
                        _ => error,
                    };
                    let due_at = cadence.after(self.began_at, wait);
                    tables::prs::store_error(&mut tx, &pr.id, error, due_at).await?;
                }
            }
        }
        let changed = record_readings(&mut tx, &readings, cadence, self.began_at).await?;
        // What counts as pushed depends on the PR's head.
        tables::worktrees::outdate_inspection_where(
            &mut tx,
            sql!("ahead > 0 AND id IN (SELECT worktree_id FROM threads WHERE pr_id IN (?))", changed),
        )
        .await?;
        tx.commit().await?;
        self.polled += readings.len() as u64;
        Ok(())
    }
}

struct Answered {
    reading: Reading,
    /// The due time that its PR was chosen at.
    chosen_due: Option<Time>,
    follows_failure: bool,
    /// GitHub has just given it. Any other is the stored one, whose fingerprint has not changed.
    is_new: bool,
}

/// Returns the PRs that changed.
async fn record_readings(
    tx: &mut Tx<'_>,
    readings: &HashMap<PrId, Answered>,
    cadence: Cadence,
    began_at: Time,
) -> Result<Vec<PrId>> {
    let ids = readings.keys().cloned().collect::<Vec<_>>();
    let now = tx.now;
    let repos: Vec<_> = readings
        .values()
        .map(|answered| answered.reading.reference.repo.key())
        .collect::<BTreeSet<_>>()
        .into_iter()
        .collect();
    let rules: Vec<(String, Json<RepoRules>)> =
        tx.all(sql!("SELECT repo_key, rules FROM repo_rules WHERE repo_key IN (?)", repos)).await?;
    let bases: Vec<(String, String, Json<BTreeSet<String>>)> = tx
        .all(sql!("SELECT repo_key, branch, failing FROM base_branches WHERE repo_key IN (?)", repos))
        .await?;
    let requirements: Vec<(String, String, Json<Vec<String>>)> = tx
        .all(sql!("SELECT repo_key, branch, names FROM required_checks WHERE repo_key IN (?)", repos))
        .await?;
    let due_now: HashMap<PrId, Time> = tx
        .all(sql!("SELECT id, due_at FROM prs WHERE id IN (?) AND due_at <= ?", ids, now))
        .await?
        .into_iter()
        .collect();
    let busy: HashSet<PrId> = tx
        .column(sql!(
            "SELECT t.pr_id FROM threads t JOIN worktrees w ON w.id = t.worktree_id \
             WHERE t.pr_id IN (?) AND w.moved_at > ?",
            ids,
            now - ACTIVE_FOR
        ))
        .await?;

    let marks: HashMap<PrId, String> = tx
        .all(sql!("SELECT id, change_mark FROM prs WHERE id IN (?) AND change_mark IS NOT NULL", ids))
        .await?
        .into_iter()
        .collect();

    let known_bases: Vec<(PrId, String, Option<String>)> = tx
        .all(sql!(
            "SELECT p.id, u.base, u.base_head FROM prs p JOIN pr_pushes u ON u.pr_id = p.id AND u.head = p.head \
             WHERE p.id IN (?)",
            ids
        ))
        .await?;
    let known_bases: HashMap<_, _> =
        known_bases.into_iter().map(|(id, base, commit)| (id, (base, commit))).collect();
    let findings = tables::findings::load(tx, &ids).await?;
    let no_rules = RepoRules::default();
    let no_failures = BTreeSet::new();
    let mut changed = Vec::new();
    let mut judged = Vec::new();
    let mut without_fingerprint = Vec::new();
    for stored in prs::load(tx, &ids).await? {
        let Some(Answered { reading, chosen_due, follows_failure, is_new }) = readings.get(&stored.id) else {
            continue;
        };
        let repo = reading.reference.repo.key();
        let rules = rules.iter().find(|(key, _)| *key == repo).map_or(&no_rules, |(_, rules)| &rules.0);
        let base_failing = bases
            .iter()
            .find(|(key, branch, _)| *key == repo && *branch == reading.base)
            .map_or(&no_failures, |(.., failing)| &failing.0);
        let required = requirements
            .iter()
            .find(|(key, branch, _)| *key == repo && *branch == reading.base)
            .map_or(&[][..], |(.., names)| &names.0);
        let (status, checks) =
            reading.apply(stored.last_known(), Surroundings { rules, base_failing, required, now });

        let mut due =
            cadence.due(&status, stored.worked_on_until.is_some() || busy.contains(&stored.id), began_at);
        // A webhook that came while the request was out may be about something newer than its answer.
        let asked_again_at = due_now.get(&stored.id).copied().filter(|at| Some(*at) != *chosen_due);
        if asked_again_at.is_some() && status.state != PrState::Merged {
            due.at = asked_again_at;
        }
        if prs::store_reading(tx, &stored, &reading.node_id, &status, &checks, due).await? {
            changed.push(stored.id.clone());
        }
        match reading.reliable_fingerprint(&status, now).filter(|_| asked_again_at.is_none()) {
            Some(fingerprint) if *is_new => {
                tables::pr_readings::store(tx, &stored.id, fingerprint, reading).await?
            }
            Some(_) => {}
            None => without_fingerprint.push(stored.id.clone()),
        }
        exchange::note_reading(tx, &stored, reading, &status, known_bases.get(&stored.id)).await?;
        let own_findings: Vec<_> = findings.iter().filter(|row| row.pr_id == stored.id).collect();
        causes::note_reading(tx, (&stored.id, &reading.reference), &status, &checks, &own_findings).await?;
        note_change(tx, &stored, reading, &status, marks.get(&stored.id)).await?;
        if stored.last_known().is_none_or(|earlier| earlier.title != status.title) {
            binding::pass_on_title(tx, &stored.id, &status.title).await?;
        }
        judged.push((stored, &reading.reference, status, checks, rules, *follows_failure));
    }
    tables::pr_readings::forget(tx, &without_fingerprint).await?;
    binding::note_readings(tx, &ids).await?;
    binding::drop_finished_bases(tx, &ids).await?;
    let observations = judged.iter().map(|(earlier, reference, status, checks, rules, follows_failure)| {
        let observed = Observed { status, checks, rules, now };
        (earlier.id.clone(), Observation { reference, observed, earlier, follows_failure: *follows_failure })
    });
    outbox::observe(tx, &observations.collect()).await?;
    Ok(changed)
}

/// A change outdates a PR's details and ends its snoozes, and a review ends its claim.
async fn note_change(
    tx: &mut Tx<'_>,
    stored: &PullRequest,
    reading: &Reading,
    status: &Status,
    old_mark: Option<&String>,
) -> Result<()> {
    let id = &stored.id;
    let mark = sha256(&reading.change_mark());
    if old_mark != Some(&mark) && !status.is_partial() {
        let rank = DetailsRank::of(stored.last_known(), status, tx.now);
        tables::prs::set_change_mark(tx, id, &mark, rank).await?;
    }
    let Some(earlier) = stored.last_known() else { return Ok(()) };
    let has_changed =
        old_mark != Some(&mark) || earlier.changed_at != status.changed_at && !earlier.is_partial();
    if has_changed && !status.is_partial() {
        tables::snoozes::end_all(tx, id).await?;
    }
    if !status.is_open()
        || status.reviews.iter().any(|review| earlier.reviews.iter().all(|old| old.id != review.id))
    {
        tables::review::delete_claims_where(tx, sql!("pr_id = ?", id)).await?;
    }
    if !status.is_open() {
        tables::review::delete_details(tx, id).await?;
        tables::discussions::delete(tx, id).await?;
        tables::test_changes::delete(tx, id).await?;
        tables::prs::forget_details(tx, id).await?;
    }
    Ok(())
}

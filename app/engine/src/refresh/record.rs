//! Storing a batch of readings, with the notices that follow from them, in one transaction.

use std::collections::{BTreeSet, HashMap, HashSet};

use crewdeck_model::id::PrId;
use crewdeck_model::pr::cadence::{ACTIVE_FOR, Cadence};
use crewdeck_model::pr::{PrState, Reading, Surroundings};
use crewdeck_model::repo::RepoRules;
use crewdeck_model::watch::Observed;
use crewdeck_model::{Time, TimeDelta};

use super::bases::BaseFacts;
use super::pass::Pass;
use super::poll::{Results, Target};
use crate::board::{project, project_with_prs};
use crate::store::{Json, Tx};
use crate::threads::link;
use crate::watch::outbox::{self, Observation};
use crate::{Result, prs, review};

impl Pass<'_> {
    pub async fn record(&mut self, host: &str, results: Results, bases: BaseFacts) -> Result<()> {
        if results.is_empty() && bases.is_empty() {
            return Ok(());
        }
        let cadence = self.cadence(host);
        let mut tx = self.engine.write_as_poller().await?;
        bases.store(&mut tx).await?;
        let mut tried = Vec::new();
        let (mut readings, mut changed) = (HashMap::new(), Vec::new());
        for (Target { pr, due_at, error: last_error, .. }, result) in results {
            tried.push(pr.id.clone());
            match result {
                Ok(reading) => {
                    let mut id = pr.id;
                    if reading.reference != pr.reference {
                        id = prs::follow_rename(&mut tx, &id, &pr.reference.repo, &reading.reference).await?;
                        self.tried.insert(id.clone());
                        changed.push(id.clone());
                    }
                    readings.insert(
                        id,
                        Answered { reading, chosen_due: due_at, follows_failure: last_error.is_some() },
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
                        self.blamed.push((pr.clone(), error.clone()));
                    }
                    // An outage does not make a PR's own trouble go away.
                    let error = match own_error {
                        Some(own) if error.host_wide => own,
                        _ => error,
                    };
                    let due_at = cadence.after(self.began_at, wait);
                    changed.extend((last_error.as_ref() != Some(&error)).then(|| pr.id.clone()));
                    tx.run(sql!(
                        "UPDATE prs SET error = ?, due_at = ?, hurry = 0 WHERE id = ? AND state <> 'merged'",
                        Json(error),
                        due_at,
                        pr.id
                    ))
                    .await?;
                }
            }
        }
        changed.extend(record_readings(&mut tx, &readings, cadence, self.began_at).await?);
        let threads =
            tx.column(sql!("SELECT DISTINCT thread_id FROM thread_prs WHERE pr_id IN (?)", changed)).await?;
        project_with_prs(&mut tx, threads, tried).await?;
        // What counts as pushed depends on the PR's head.
        tx.run(sql!("UPDATE worktrees SET depth_is_current = 0 WHERE ahead > 0 AND id IN (SELECT worktree_id FROM threads WHERE pr_id IN (?))", changed)).await?;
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
}

/// Returns the PRs that changed.
async fn record_readings(
    tx: &mut Tx<'_>,
    readings: &HashMap<PrId, Answered>,
    cadence: Cadence,
    began_at: Time,
) -> Result<Vec<PrId>> {
    let (ids, now) = (Vec::from_iter(readings.keys().cloned()), tx.now);
    let repos = Vec::from_iter(
        readings.values().map(|answered| answered.reading.reference.repo.key()).collect::<BTreeSet<_>>(),
    );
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
    let busy: HashSet<PrId> = tx.column(sql!(
        "SELECT t.pr_id FROM threads t LEFT JOIN worktrees w ON w.id = t.worktree_id WHERE t.pr_id IN (?) \
            AND (w.moved_at > ? OR EXISTS (SELECT 1 FROM leases WHERE thread_id = t.id AND expires_at > ?))",
        ids, now - ACTIVE_FOR, now
    )).await?;

    let marks: HashMap<PrId, String> = tx
        .all(sql!("SELECT id, change_mark FROM prs WHERE id IN (?) AND change_mark IS NOT NULL", ids))
        .await?
        .into_iter()
        .collect();

    let (no_rules, no_failures) = (RepoRules::default(), BTreeSet::new());
    let (mut changed, mut judged) = (Vec::new(), Vec::new());
    for stored in prs::load(tx, &ids).await? {
        let Some(Answered { reading, chosen_due, follows_failure }) = readings.get(&stored.id) else {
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

        let due = cadence.due(&status, busy.contains(&stored.id), began_at);
        // A webhook that came while the request was out may be about something newer than its answer.
        let hastened =
            due_now.get(&stored.id).filter(|at| Some(**at) != *chosen_due && status.state != PrState::Merged);
        tx.run(sql!(
            "UPDATE prs SET node_id = ?, state = ?, base = ?, branch = ?, head = ?, status = ?, checks = ?, checked_at = ?, error = NULL, is_suspect = 0, \
                due_at = ?, hurry = ? WHERE id = ?",
            reading.node_id, status.state.as_str(), status.base, status.branch, status.head, Json(status.clone()), Json(checks.clone()), now,
            hastened.copied().or(due.at), due.hurry, stored.id
        )).await?;
        review::note_reading(tx, &stored, reading, &status, marks.get(&stored.id)).await?;
        if stored.current() != Some(&status) {
            changed.push(stored.id.clone());
        }
        if stored.last_known().is_none_or(|earlier| earlier.title != status.title) {
            link::pass_on_title(tx, &stored.id, &status.title).await?;
        }
        judged.push((stored, &reading.reference, status, checks, rules, *follows_failure));
    }
    link::note_readings(tx, &ids).await?;
    let stacked = link::drop_finished_bases(tx, &ids).await?;
    project(tx, stacked).await?;
    let observations = judged.iter().map(|(earlier, reference, status, checks, rules, follows_failure)| {
        let observed = Observed { status, checks, rules, now };
        (earlier.id.clone(), Observation { reference, observed, earlier, follows_failure: *follows_failure })
    });
    outbox::observe(tx, &observations.collect()).await?;
    Ok(changed)
}

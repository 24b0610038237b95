//! The merge order, with what trial merges have shown. Pages only read trials; passes run them.

use std::collections::{BTreeSet, HashMap};
use std::time::Duration;

use crewdeck_model::id::{HostId, PrId};
use crewdeck_model::path::HostPath;
use crewdeck_model::pr::Reason;
use crewdeck_model::pr::{Details, PrRef, Status};
use crewdeck_model::repo::RepoRef;
use crewdeck_model::review::{Open, Step, merge_order};
use crewdeck_model::{Time, TimeDelta};

use super::Item;
use crate::store::{Db, Json};
use crate::{Engine, Result};

const TRIALS_A_PASS: usize = 20;
const TIME_A_PASS: Duration = Duration::from_secs(15);
/// A commit that was not on disk may have been fetched by then.
const RETRY_AFTER: TimeDelta = TimeDelta::minutes(10);

pub struct Merge {
    pub item: Item,
    pub stacked_on: Option<PrRef>,
    pub partners: Vec<Partner>,
    pub step: Step,
}

/// A ready PR that changes some of the same files.
pub struct Partner {
    pub pr: PrRef,
    pub files: Vec<String>,
    pub trial: Trial,
    /// The two heads, sorted, and when git last failed to merge them.
    commits: [String; 2],
    tried_at: Option<Time>,
}

#[derive(Debug, Clone, PartialEq)]
pub enum Trial {
    /// The branches are not both on disk, or no pass has come to them yet.
    Untried,
    Clean,
    Conflicts(Vec<String>),
}

pub async fn plan(db: &mut Db<'_>, items: &[Item]) -> Result<Vec<Merge>> {
    let read: Vec<(&Item, &Status)> =
        items.iter().filter_map(|item| Some((item, item.pr.last_known()?))).collect();
    let is_ready = |item: &Item| item.verdict.reason == Reason::Ready;
    let ready = Vec::from_iter(items.iter().filter(|item| is_ready(item)).map(|item| item.pr.id.clone()));
    let details: Vec<(PrId, Json<Details>)> =
        db.all(sql!("SELECT pr_id, details FROM pr_details WHERE pr_id IN (?)", ready)).await?;
    let details: HashMap<_, _> = details.iter().map(|(id, details)| (id, &details.0)).collect();
    type Tried = (String, String, Option<Json<Vec<String>>>, Time);
    let trials: Vec<Tried> =
        db.all(sql!("SELECT ours, theirs, conflicts, tried_at FROM merge_trials")).await?;
    let trials: HashMap<_, _> =
        trials.into_iter().map(|(ours, theirs, conflicts, at)| ([ours, theirs], (conflicts, at))).collect();

    let open = read.iter().map(|(item, status)| Open {
        repo: item.pr.reference.repo.key(),
        branch: &status.branch,
        base: &status.base,
        is_ready: is_ready(item),
        details: details
            .get(&item.pr.id)
            .copied()
            .filter(|details| (&details.head, &details.base) == (&status.head, &status.base)),
    });
    let merge = |step: Step| {
        let partners = step.overlaps.iter().map(|overlap| {
            let mut commits = [step.pr, overlap.other].map(|index| read[index].1.head.clone());
            commits.sort();
            let tried = trials.get(&commits);
            let trial = match tried.and_then(|(conflicts, _)| conflicts.as_ref()) {
                None => Trial::Untried,
                Some(Json(files)) if files.is_empty() => Trial::Clean,
                Some(Json(files)) => Trial::Conflicts(files.clone()),
            };
            Partner {
                pr: read[overlap.other].0.pr.reference.clone(),
                files: overlap.files.clone(),
                trial,
                tried_at: tried.map(|(_, at)| *at),
                commits,
            }
        });
        Merge {
            item: read[step.pr].0.clone(),
            stacked_on: step.stacked_on.map(|below| read[below].0.pr.reference.clone()),
            partners: partners.collect(),
            step,
        }
    };
    Ok(merge_order(&Vec::from_iter(open)).into_iter().map(merge).collect())
}

impl Engine {
    /// Only pairs that share a file, each pair of commits once, and a few in each pass.
    pub(super) async fn try_merges(&self, items: &[Item]) -> Result<()> {
        let mut db = self.read().await?;
        let merges = plan(&mut db, items).await?;
        let repos: Vec<(HostId, HostPath, Json<Vec<RepoRef>>)> = db.all(sql!(
            "SELECT h.id, r.common_dir, r.remotes FROM repos r JOIN hosts h ON h.id = r.host_id WHERE r.scanned = 1 AND h.server IS NOT NULL \
             ORDER BY h.is_local DESC"
        )).await?;
        drop(db);
        let clones_of = |repo: &RepoRef| -> Vec<_> {
            repos
                .iter()
                .filter(|(.., remotes)| remotes.0.iter().any(|remote| remote.key() == repo.key()))
                .map(|(host, dir, _)| (host, dir))
                .collect()
        };
        let mut due: Vec<_> = merges
            .iter()
            .flat_map(|merge| &merge.partners)
            .filter(|partner| {
                partner.trial == Trial::Untried
                    && partner.tried_at.is_none_or(|at| self.now() - at >= RETRY_AFTER)
            })
            .filter(|partner| !clones_of(&partner.pr.repo).is_empty())
            .collect();
        due.sort_by_key(|partner| partner.tried_at);
        let (mut seen, deadline) = (BTreeSet::new(), tokio::time::Instant::now() + TIME_A_PASS);
        for partner in due.into_iter().filter(|partner| seen.insert(&partner.commits)).take(TRIALS_A_PASS) {
            if deadline.elapsed() > Duration::ZERO {
                break;
            }
            let mut conflicts = None;
            for (host, clone) in clones_of(&partner.pr.repo) {
                if conflicts.is_none() {
                    // A host that has just gone cannot tell either.
                    conflicts = tokio::time::timeout_at(
                        deadline,
                        self.host(host).try_merge((clone.clone(), partner.commits.clone())),
                    )
                    .await
                    .ok()
                    .and_then(|tried| tried.ok()?);
                }
            }
            let (mut tx, [ours, theirs]) = (self.write().await?, &partner.commits);
            let heads = || sql!("(SELECT head FROM prs WHERE state = 'open')");
            tx.run(
                sql!("DELETE FROM merge_trials WHERE ours = ? AND theirs = ? OR ours NOT IN ", ours, theirs)
                    .then(heads())
                    .then(sql!(" OR theirs NOT IN "))
                    .then(heads()),
            )
            .await?;
            tx.run(sql!(
                "INSERT INTO merge_trials (ours, theirs, conflicts, tried_at) VALUES (?, ?, ?, ?)",
                ours,
                theirs,
                conflicts.map(Json),
                tx.now
            ))
            .await?;
            tx.announce();
            tx.commit().await?;
        }
        Ok(())
    }
}

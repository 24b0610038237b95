//! The merge order, with what trial merges have shown. Pages only read trials; passes run them.

use std::collections::HashMap;

use crewdeck_model::Time;
use crewdeck_model::id::PrId;
use crewdeck_model::pr::{Details, PrRef, Reason, Status};
use crewdeck_model::review::{MergeStep, Open, merge_order};

use super::queue::Item;
use crate::Result;
use crate::store::{Db, Json};

pub struct Merge {
    pub item: Item,
    pub stacked_on: Option<PrRef>,
    pub partners: Vec<Partner>,
    pub step: MergeStep,
}

/// A ready PR that changes some of the same files.
pub struct Partner {
    pub pr: PrRef,
    pub files: Vec<String>,
    pub trial: Trial,
    /// The two heads, sorted, and when git last failed to merge them.
    pub(crate) commits: [String; 2],
    pub(crate) tried_at: Option<Time>,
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
    let ready: Vec<_> = items.iter().filter(|item| is_ready(item)).map(|item| item.pr.id.clone()).collect();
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
    let merge = |step: MergeStep| {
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
    Ok(merge_order(&open.into_iter().collect::<Vec<_>>()).into_iter().map(merge).collect())
}

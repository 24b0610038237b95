//! The last days' cost, in lines from which any table or chart can be summed.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use crewdeck_model::Time;
use crewdeck_model::cost::{Outcome, Sum};
use crewdeck_model::id::ThreadId;
use crewdeck_model::limits::COST_DAYS;
use crewdeck_model::thread::Thread;

use super::with_crews;
use crate::steps::spending::{self, PrsOfThreads};
use crate::store::CHUNK;
use crate::store::tables::threads;
use crate::{Caller, Engine, Error, Result, boxed, days};

#[derive(Debug, Clone)]
pub struct CostFilter {
    /// They are days by UTC, and today is the last.
    pub days: u32,
    /// Only the caller's own threads.
    pub mine: bool,
    /// Only this thread, and the workers below it.
    pub crew: Option<ThreadId>,
}

impl CostFilter {
    pub const DEFAULT_DAYS: u32 = 30;
}

pub struct CostReport {
    /// The start of each day, oldest first.
    pub days: Vec<Time>,
    pub lines: Vec<CostLine>,
    /// How many threads have spent something that the caller may not see.
    pub withheld: u64,
}

/// What one thread spent on one day, with one model, for one PR.
pub struct CostLine {
    pub day: Time,
    pub thread_id: ThreadId,
    pub title: String,
    pub owner: String,
    pub repo: Option<String>,
    pub model: String,
    pub pr_url: Option<String>,
    pub outcome: Outcome,
    pub sum: Sum,
}

impl Engine {
    #[boxed]
    pub async fn cost_report(&self, caller: &Caller, filter: &CostFilter) -> Result<CostReport> {
        if !(1..=COST_DAYS).contains(&filter.days) {
            return Err(Error::Invalid(format!(
                "A report covers 1 to {COST_DAYS} days, and {} is not within that.",
                filter.days
            )));
        }
        let starts: BTreeMap<_, _> = days::last(filter.days.into(), self.now()).collect();
        let mut db = self.read().await?;
        let mut which = sql!("s.spent_at >= ?", starts.values().next().copied());
        if let Some(top) = &filter.crew {
            threads::get(&mut db, top).await?;
            which = which
                .then(sql!(" AND s.thread_id IN ("))
                .then(with_crews(std::slice::from_ref(top)))
                .then(sql!("SELECT id FROM crew)"));
        }
        let all = spending::priced(&mut db, which).await?;
        let ids: BTreeSet<_> = all.iter().map(|(spent, _)| spent.thread_id.clone()).collect();

        let mut withheld = 0;
        let mut shown = HashMap::<ThreadId, Thread>::new();
        for ids in ids.into_iter().collect::<Vec<_>>().chunks(CHUNK) {
            for thread in threads::load(&mut db, ids).await? {
                let is_elsewhere = caller.host.as_ref().is_some_and(|host| *host != thread.host_id);
                if is_elsewhere || filter.mine && thread.owner_id != caller.id {
                    continue;
                }
                if thread.shows_evidence_to(&caller.id) {
                    shown.insert(thread.id.clone(), thread.seen_by(&caller.id));
                } else {
                    withheld += 1;
                }
            }
        }

        let prs = PrsOfThreads::load(&mut db, shown.keys().collect()).await?;
        let mut lines = BTreeMap::new();
        for (spent, sum) in &all {
            let Some((thread, day)) = shown.get(&spent.thread_id).zip(starts.get(&days::of(spent.spend.at)))
            else {
                continue;
            };
            let pr = prs.for_spent(spent);
            let key = (day, thread.seq, &spent.spend.model, pr.map(|pr| &pr.id));
            let line = lines.entry(key).or_insert_with(|| CostLine {
                day: *day,
                thread_id: thread.id.clone(),
                title: thread.title.clone(),
                owner: thread.owner.clone(),
                repo: pr.map(|pr| pr.reference.repo.full_name()).or_else(|| thread.repo()),
                model: spent.spend.model.clone(),
                pr_url: pr.map(|pr| pr.reference.url()),
                outcome: Outcome::of(pr),
                sum: Sum::default(),
            });
            line.sum += sum;
        }
        Ok(CostReport {
            lines: lines.into_values().collect(),
            days: starts.into_values().collect(),
            withheld,
        })
    }
}

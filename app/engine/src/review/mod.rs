//! The review queue: every unfinished PR that a thread has, by whose turn it is.

mod card;
mod claims;
mod daily;

use std::collections::BTreeMap;

use crewdeck_model::Time;
use crewdeck_model::id::{PrId, ThreadId};
use crewdeck_model::pr::{PrRef, Reason, Turn};
use crewdeck_model::repo::distinct_names;
use crewdeck_model::review::{SharedFailure, shared_failures};

pub use self::card::Card;
pub use self::queue::{Claim, Item, Worker};
use crate::board::{PAGE_ROWS, checked_search, search_word};
pub use crate::steps::merge_plan::{Merge, Partner, Trial};
use crate::steps::queue::count;
use crate::steps::{merge_plan, queue};
use crate::{Caller, Engine, Page, PageRequest, Result, boxed};

#[derive(Debug, Clone, Default)]
pub struct ReviewFilter {
    pub search: String,
    /// Those that the caller has claimed or reviewed, or owns a thread of.
    pub mine: bool,
    /// `owner/name`.
    pub repo: Option<String>,
    pub lead: Option<ThreadId>,
    pub turn: Option<Turn>,
    /// Those that the caller has snoozed, in place of the others.
    pub snoozed: bool,
}

pub struct Queue {
    /// One page of them.
    pub items: Vec<Item>,
    pub page: u64,
    pub pages: u64,
    /// Under every filter but `turn`.
    pub counts: BTreeMap<Turn, u64>,
    /// How many of the merger's PRs GitHub would not merge as they are.
    pub held: u64,
    pub snoozed: u64,
    /// Of the PR that was asked for, or else of the first.
    pub card: Option<Card>,
    pub failures: Vec<SharedFailure>,
    pub merges: Vec<Merge>,
    /// Each of the last 30 days, with the whole queue's count for each turn, if Crewdeck ran that day.
    pub days: Vec<(Time, Option<[u64; 4]>)>,
    pub repos: Vec<String>,
    pub leads: BTreeMap<ThreadId, String>,
}

impl Engine {
    #[boxed]
    pub async fn review_items(
        &self,
        caller: &Caller,
        filter: &ReviewFilter,
        page: PageRequest,
    ) -> Result<Page<Item>> {
        self.services.store.try_to_catch_up().await;
        let mut items = queue::load(&mut self.read().await?, caller).await?;
        let words = words(filter)?;
        items.retain(|item| filter.takes(item, caller, &words) && filter.lists(item));
        Ok(page.of_list(items))
    }

    /// All that the page shows, from the same few queries at any size. `page` counts from 0.
    #[boxed]
    pub async fn review_queue(
        &self,
        caller: &Caller,
        filter: &ReviewFilter,
        page: u64,
        shown: Option<&PrId>,
    ) -> Result<Queue> {
        self.services.store.try_to_catch_up().await;
        let mut db = self.read().await?;
        let all = queue::load(&mut db, caller).await?;
        let words = words(filter)?;
        let matching: Vec<_> = all.iter().filter(|item| filter.takes(item, caller, &words)).collect();
        let listed: Vec<_> = matching.iter().copied().filter(|item| filter.lists(item)).collect();
        let pages = (listed.len() as u64).div_ceil(PAGE_ROWS).max(1);
        let page = page.min(pages - 1);
        let items: Vec<_> =
            listed.into_iter().skip((page * PAGE_ROWS) as usize).take(PAGE_ROWS as usize).cloned().collect();
        let card = match all.iter().find(|item| Some(&item.pr.id) == shown).or(items.first()) {
            Some(item) => Some(card::load(&mut db, caller, item.clone()).await?),
            None => None,
        };
        let mut merges = merge_plan::plan(&mut db, &all).await?;
        merges.retain(|merge| filter.takes(&merge.item, caller, &words));
        let mut failures = shared_failures(all.iter().map(|item| &item.pr));
        failures.retain(|failure| matching.iter().any(|item| failure.prs.contains(&item.pr.reference)));
        let counted = || matching.iter().copied().filter(|item| item.is_snoozed == filter.snoozed);
        Ok(Queue {
            page,
            pages,
            items,
            counts: count(counted()),
            held: counted().filter(|item| item.verdict.reason == Reason::Held).count() as u64,
            snoozed: matching.iter().filter(|item| item.is_snoozed).count() as u64,
            card,
            failures,
            merges,
            days: daily::days(&mut db, &all, self.now()).await?,
            repos: distinct_names(all.iter().map(|item| (item.pr.reference.repo.full_name(), 1))),
            leads: all
                .iter()
                .flat_map(|item| &item.workers)
                .filter_map(|worker| worker.lead_id.clone().zip(worker.lead_title.clone()))
                .collect(),
        })
    }
}

fn words(filter: &ReviewFilter) -> Result<Vec<String>> {
    Ok(checked_search(&filter.search)?.split_whitespace().map(search_word).collect())
}

impl ReviewFilter {
    fn takes(&self, item: &Item, caller: &Caller, words: &[String]) -> bool {
        let pr = &item.pr.reference;
        let status = item.pr.last_known();
        let is_mine = || {
            item.claim.as_ref().is_some_and(|claim| claim.person_id == caller.id)
                || item.workers.iter().any(|worker| worker.owner_id == caller.id)
                || status.is_some_and(|status| {
                    status.reviews.iter().any(|review| caller.is_on_github(&review.author))
                })
        };
        let is_found = || {
            let branch = status.map_or("", |status| &status.branch);
            let threads: Vec<_> = item.workers.iter().map(|worker| worker.title.as_str()).collect();
            let text =
                format!("{} {} {branch} {pr} {}", item.title(), threads.join(" "), pr.url()).to_lowercase();
            words.iter().all(|word| match PrRef::from_url(word) {
                Ok(pasted) => pasted.number == pr.number && pasted.repo.key() == pr.repo.key(),
                Err(_) => text.contains(word),
            })
        };
        (!self.mine || is_mine())
            && self.repo.as_ref().is_none_or(|repo| repo.eq_ignore_ascii_case(&pr.repo.full_name()))
            && (self.lead.is_none() || item.workers.iter().any(|worker| worker.lead_id == self.lead))
            && (words.is_empty() || is_found())
    }

    fn lists(&self, item: &Item) -> bool {
        item.is_snoozed == self.snoozed && self.turn.is_none_or(|turn| turn == item.verdict.turn())
    }
}

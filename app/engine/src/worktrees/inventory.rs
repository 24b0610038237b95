//! The inventory page: how much can be freed, why the rest is kept, and what was done.

use std::collections::BTreeMap;

use crewdeck_model::id::{PersonId, WorktreeId};
use crewdeck_model::path::HostPath;
use crewdeck_model::reclaim::{Action, Aside, Holds, Operation, Policy, reasons_to_keep_build_output};
use crewdeck_model::repo::distinct_names;
use crewdeck_model::worktree::{Worktree, WorktreeState};
use crewdeck_model::{Time, TimeDelta};

use super::{Listing, list};
use crate::board::checked_search;
use crate::store::{Db, Json};
use crate::{Caller, Engine, Result, steps};

const PAGE_ROWS: usize = 100;
const OPERATIONS_SHOWN: usize = 20;
const RESULT_SHOWN_FOR: TimeDelta = TimeDelta::minutes(15);

#[derive(Debug, Clone, Default)]
pub struct InventoryFilter {
    pub search: String,
    pub repo: Option<String>,
    /// The first page is 0.
    pub page: usize,
}

pub struct Inventory {
    /// The sections that have any match, in order. One may have no rows on this page.
    pub sections: Vec<Section>,
    pub page: usize,
    pub pages: usize,
    pub disk: DiskUse,
    /// The worktrees that can be reclaimed, across all pages.
    pub reclaimable: Vec<WorktreeId>,
    /// How many of a confirmed selection are still to come, and its size.
    pub progress: Option<(u64, u64)>,
    /// How the caller's last selection ended.
    pub result: Option<SelectionResult>,
    pub repos: Vec<String>,
    pub has_several_hosts: bool,
    /// The local host's, with who may change it.
    pub policy: (Policy, PersonId),
    /// The newest operation comes first.
    pub operations: Vec<Operation>,
}

#[derive(Debug, Default)]
pub struct SelectionResult {
    pub reclaimed: u64,
    pub freed_bytes: u64,
    /// Each path, with why it was not reclaimed.
    pub stayed: Vec<(String, String)>,
}

/// Of the worktrees that match and are on disk. The first three sizes add up to the whole.
#[derive(Debug, Default)]
pub struct DiskUse {
    pub worktrees: u64,
    pub unmeasured: u64,
    pub reclaimable: u64,
    pub idle_build_output: u64,
    pub kept: u64,
    /// What reclaimed worktrees take up besides.
    pub set_aside: u64,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Stage {
    /// Its PR is finished, and the guard has nothing against it.
    Reclaimable,
    FinishedButKept,
    InProgress,
    Main,
    Reclaimed,
    Missing,
}

pub struct Section {
    pub stage: Stage,
    pub count: u64,
    /// Largest first.
    pub rows: Vec<Listing>,
}

impl Engine {
    pub async fn inventory(&self, caller: &Caller, filter: &InventoryFilter) -> Result<Inventory> {
        let search = checked_search(&filter.search)?.to_lowercase();
        let now = self.now();
        let mut db = self.read_with_others();
        let all = list(&mut db, sql!("")).await?;
        let operations: Vec<(Action, Option<String>, HostPath, u64, Time)> = db.all(sql!(
            "SELECT d.action, CASE WHEN d.is_adopted = 1 THEN 'Someone' ELSE p.name END, w.path, d.bytes, \
                 d.created_at \
             FROM deeds d JOIN worktrees w ON w.id = d.worktree_id \
             LEFT JOIN people p ON p.id = d.person_id WHERE d.done = 1 ORDER BY d.seq DESC LIMIT ?",
            OPERATIONS_SHOWN
        )).await?;
        let (policy, owner, home): (_, _, Option<HostPath>) =
            db.one(sql!("SELECT reclaim_policy, owner_id, home FROM hosts WHERE is_local = 1")).await?;

        // It would read as the result of whatever was done after it.
        let shown_since =
            operations.first().map_or(Time::MIN_UTC, |(.., at)| *at).max(now - RESULT_SHOWN_FOR);
        let result = selection_result(&mut db, caller, shown_since).await?;
        let queued: Vec<_> = all.iter().filter_map(|listing| listing.worktree.queued_of).collect();
        let repos = distinct_names(all.iter().map(|listing| (listing.worktree.repo.clone(), 1)));
        let has_several_hosts = all.windows(2).any(|two| two[0].worktree.host_id != two[1].worktree.host_id);
        let seen = |listing: Listing| Listing {
            threads: steps::threads::seen_by(caller, listing.threads),
            ..listing
        };
        let matching = all.into_iter().map(seen).filter(|listing| {
            filter.repo.as_ref().is_none_or(|repo| repo.eq_ignore_ascii_case(&listing.worktree.repo))
                && listing.mentions(&search)
        });
        let mut rows: Vec<_> = matching.map(|listing| (listing.stage(now), listing)).collect();
        rows.sort_by_key(|(stage, listing)| {
            (*stage, std::cmp::Reverse(listing.worktree.bytes()), listing.worktree.seq)
        });

        let pages = rows.len().div_ceil(PAGE_ROWS).max(1);
        let page = filter.page.min(pages - 1);
        let mut sections = BTreeMap::new();
        let mut disk = DiskUse::default();
        let mut reclaimable = Vec::new();
        for (index, (stage, listing)) in rows.into_iter().enumerate() {
            disk.add(stage, &listing, now);
            reclaimable.extend((stage == Stage::Reclaimable).then(|| listing.worktree.id.clone()));
            let section = sections.entry(stage).or_insert(Section { stage, count: 0, rows: Vec::new() });
            section.count += 1;
            section.rows.extend((index / PAGE_ROWS == page).then_some(listing));
        }
        Ok(Inventory {
            sections: sections.into_values().collect(),
            page,
            pages,
            disk,
            reclaimable,
            progress: queued.iter().max().map(|size| (queued.len() as u64, (*size).max(queued.len() as u64))),
            result: if queued.is_empty() { result } else { None },
            repos,
            has_several_hosts,
            policy: (policy, owner),
            operations: operations
                .into_iter()
                .map(|(action, by, path, bytes, at)| Operation {
                    action,
                    by,
                    path: path.shortened(home.as_ref()),
                    bytes,
                    at,
                })
                .collect(),
        })
    }
}

row_struct! {
    struct Selected {
        path: HostPath,
        home: Option<HostPath>,
        stayed_because: Option<String>,
        aside: Option<Json<Aside>>,
        selected_at: Time,
    }
}

async fn selection_result(db: &mut Db<'_>, caller: &Caller, since: Time) -> Result<Option<SelectionResult>> {
    let rows: Vec<Selected> = db
        .all(sql!(
            "SELECT w.path, h.home, w.stayed_because, w.aside, w.selected_at FROM worktrees w \
             JOIN hosts h ON h.id = w.host_id WHERE w.selected_by = ? AND w.selected_at IS NOT NULL \
             ORDER BY w.seq",
            caller.id
        ))
        .await?;
    let mut result = None::<SelectionResult>;
    for Selected { path, home, stayed_because, aside, .. } in
        rows.into_iter().filter(|row| row.selected_at >= since)
    {
        let result = result.get_or_insert_default();
        match stayed_because {
            Some(why) => result.stayed.push((path.shortened(home.as_ref()), why)),
            None => {
                result.reclaimed += 1;
                result.freed_bytes += aside.map_or(0, |aside| aside.0.freed_bytes);
            }
        }
    }
    Ok(result)
}

impl DiskUse {
    fn add(&mut self, stage: Stage, listing: &Listing, now: Time) {
        if listing.worktree.state != WorktreeState::Present {
            self.set_aside += listing.worktree.aside.as_ref().map_or(0, |aside| aside.bytes);
            return;
        }
        let bytes = listing.worktree.bytes();
        self.worktrees += 1;
        self.unmeasured += u64::from(bytes.is_none());
        match (stage, bytes.unwrap_or_default(), listing.idle_build_output(now)) {
            (Stage::Reclaimable, bytes, _) => self.reclaimable += bytes,
            (_, bytes, build) => {
                (self.idle_build_output, self.kept) =
                    (self.idle_build_output + build, self.kept + bytes.saturating_sub(build))
            }
        }
    }
}

impl Listing {
    /// Inspected since it last changed, and nothing was found to keep it.
    pub fn is_safe_to_reclaim(&self, now: Time) -> bool {
        self.worktree.state == WorktreeState::Present
            && self.worktree.host_away_since.is_none()
            && self.worktree.depth_is_current
            && self.keep_reasons(now).is_empty()
    }

    /// Says whether a PR came of its work, and all of its threads' PRs are finished.
    pub fn is_finished(&self) -> bool {
        !self.has_unfinished_pr() && self.threads.iter().any(|thread| !thread.trashed && thread.produced_pr)
    }

    pub fn has_unfinished_pr(&self) -> bool {
        self.threads
            .iter()
            .any(|thread| !thread.trashed && thread.pr.as_ref().is_some_and(|pr| pr.is_unfinished()))
    }

    /// The bytes that "Free build output" would free now.
    pub fn idle_build_output(&self, now: Time) -> u64 {
        let is_idle = |depth: &&_| {
            reasons_to_keep_build_output(&Holds::of(&self.threads, now), &self.worktree.glance, depth)
                .is_empty()
        };
        self.worktree.depth.as_ref().filter(is_idle).map_or(0, |depth| depth.build_bytes)
    }

    fn stage(&self, now: Time) -> Stage {
        match self.worktree.state {
            WorktreeState::Missing => Stage::Missing,
            WorktreeState::Reclaimed => Stage::Reclaimed,
            _ if self.worktree.glance.is_never_reclaimed() => Stage::Main,
            _ if !self.is_finished() => Stage::InProgress,
            _ if self.is_safe_to_reclaim(now)
                && self.worktree.may_change
                && self.worktree.trouble.is_none() =>
            {
                Stage::Reclaimable
            }
            _ => Stage::FinishedButKept,
        }
    }

    /// `search` is in lower case.
    fn mentions(&self, search: &str) -> bool {
        let Worktree { path, branch, host, .. } = &self.worktree;
        let title = self.thread().map(|thread| thread.title.as_str()).unwrap_or_default();
        let text = format!("{host} {path} {} {title}", branch.as_deref().unwrap_or_default()).to_lowercase();
        search.split_whitespace().all(|word| text.contains(word))
    }
}

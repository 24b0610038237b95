//! The inventory page: worktrees by how far along their work is, and the disk that each kind takes.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use crewdeck_model::id::WorktreeId;
use crewdeck_model::limits::SEARCH_CHARS;
use crewdeck_model::thread::Thread;
use crewdeck_model::worktree::{Worktree, WorktreeState};

use super::{LISTED, select};
use crate::{Caller, Engine, Error, Result, threads};

const PAGE_ROWS: usize = 100;

#[derive(Debug, Clone, Default)]
pub struct InventoryFilter {
    pub search: String,
    pub repo: Option<String>,
    /// From 0.
    pub page: usize,
}

pub struct Inventory {
    /// Those with any match, in order. A section may have no rows on this page.
    pub sections: Vec<Section>,
    pub page: usize,
    pub pages: usize,
    pub unmeasured: u64,
    pub repos: BTreeSet<String>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Stage {
    /// Its PR is merged or closed.
    Finished,
    InProgress,
    Main,
    Missing,
}

pub struct Section {
    pub stage: Stage,
    pub count: u64,
    pub bytes: u64,
    /// Largest first.
    pub rows: Vec<InventoryRow>,
}

pub struct InventoryRow {
    pub worktree: Worktree,
    pub thread: Option<Thread>,
}

impl Engine {
    pub async fn inventory(&self, _caller: &Caller, filter: &InventoryFilter) -> Result<Inventory> {
        if filter.search.chars().count() > SEARCH_CHARS {
            return Err(Error::Invalid(format!(
                "The search is too long: the limit is {SEARCH_CHARS} characters. Use fewer words."
            )));
        }
        let mut db = self.read().await?;
        let worktrees: Vec<Worktree> = db.all(select().then(sql!(LISTED))).await?;
        let owners =
            threads::select().then(sql!(" WHERE r.scanned = 1 AND t.trashed = 0 ORDER BY t.seq DESC"));
        let mut threads: HashMap<WorktreeId, Thread> = db
            .all::<Thread>(owners)
            .await?
            .into_iter()
            .filter_map(|thread| Some((thread.worktree.clone()?.id, thread)))
            .collect();

        let repos = worktrees.iter().map(|worktree| worktree.repo.clone()).collect();
        let rows = worktrees
            .into_iter()
            .map(|worktree| InventoryRow { thread: threads.remove(&worktree.id), worktree });
        let mut rows: Vec<_> = rows.filter(|row| row.matches(filter)).collect();
        rows.sort_by_key(|row| (row.stage(), std::cmp::Reverse(row.bytes()), row.worktree.seq));

        let pages = rows.len().div_ceil(PAGE_ROWS).max(1);
        let page = filter.page.min(pages - 1);
        let unmeasured = rows
            .iter()
            .filter(|row| row.worktree.state == WorktreeState::Present && row.worktree.size.is_none())
            .count() as u64;
        let mut sections = BTreeMap::new();
        for (index, row) in rows.into_iter().enumerate() {
            let section = sections.entry(row.stage()).or_insert(Section {
                stage: row.stage(),
                count: 0,
                bytes: 0,
                rows: Vec::new(),
            });
            section.count += 1;
            section.bytes += row.bytes();
            section.rows.extend((index / PAGE_ROWS == page).then_some(row));
        }
        Ok(Inventory { sections: sections.into_values().collect(), page, pages, unmeasured, repos })
    }
}

impl InventoryRow {
    fn stage(&self) -> Stage {
        match self.thread.as_ref().and_then(|thread| thread.pr.as_ref()) {
            _ if self.worktree.state != WorktreeState::Present => Stage::Missing,
            _ if self.worktree.is_main => Stage::Main,
            Some(pr) if !pr.is_unfinished() => Stage::Finished,
            _ => Stage::InProgress,
        }
    }

    fn bytes(&self) -> u64 {
        self.worktree
            .size
            .filter(|_| self.worktree.state == WorktreeState::Present)
            .map_or(0, |size| size.bytes)
    }

    fn matches(&self, filter: &InventoryFilter) -> bool {
        let Worktree { path, branch, repo, .. } = &self.worktree;
        let title = self.thread.as_ref().map(|thread| thread.title.as_str()).unwrap_or_default();
        let text = format!("{path} {} {title}", branch.as_deref().unwrap_or_default()).to_lowercase();
        filter.repo.as_ref().is_none_or(|wanted| wanted == repo)
            && filter.search.to_lowercase().split_whitespace().all(|word| text.contains(word))
    }
}

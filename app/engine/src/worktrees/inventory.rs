//! The inventory page: how much can be freed, why the rest is kept, and what was done.

use std::collections::{BTreeMap, HashMap};

use crewdeck_model::id::{HostId, PersonId, WorktreeId};
use crewdeck_model::inventory::{DiskUse, Listing, Stage};
use crewdeck_model::limits::SELECTION;
use crewdeck_model::path::HostPath;
use crewdeck_model::reclaim::{Action, Aside, Operation, Policy};
use crewdeck_model::repo::distinct_names;
use crewdeck_model::{Time, TimeDelta};

use crate::board::checked_search;
use crate::store::tables::worktrees::list;
use crate::store::{Db, Json, Sql, like};
use crate::{Caller, Engine, Result, boxed, steps};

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
    /// The groups that have any match, in order. One may have no rows on this page.
    pub groups: Vec<StageGroup>,
    pub page: usize,
    pub pages: usize,
    pub disk: DiskUse,
    /// The worktrees that can be reclaimed, across all pages, as far as one selection takes them.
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

pub struct StageGroup {
    pub stage: Stage,
    pub count: u64,
    /// Largest first.
    pub rows: Vec<Listing>,
}

impl Engine {
    #[boxed]
    pub async fn inventory(&self, caller: &Caller, filter: &InventoryFilter) -> Result<Inventory> {
        self.services.store.try_to_catch_up().await;
        let search = checked_search(&filter.search)?.to_lowercase();
        // A thread without a name shows its first prompt, which only its readers may search.
        let has_word = |word| {
            sql!(" AND (search LIKE ? ESCAPE '\\' OR worktree_id IN (", like(word))
                .then(sql!(
                    "SELECT ht.worktree_id FROM threads ht JOIN people hp ON hp.id = ht.owner_id WHERE "
                ))
                .then(steps::reader::is_readable(&caller.id))
                .then(sql!(" AND LOWER(ht.opening) LIKE ? ESCAPE '\\'))", like(word)))
        };
        let in_repo = sql!("").then_unless_null(sql!(" AND LOWER(repo) = LOWER(?)", filter.repo));
        let narrowing = search.split_whitespace().map(has_word).fold(in_repo, Sql::then);
        let now = self.now();
        let mut db = self.read_with_others();
        let table = if search.trim().is_empty() { sql!("worktree_counts") } else { sql!("worktree_rows") };
        let (mut groups, disk) = sum_up(&mut db, table, narrowing.clone()).await?;
        let matching: u64 = groups.values().map(|group| group.count).sum();
        let pages = (matching as usize).div_ceil(PAGE_ROWS).max(1);
        let page = filter.page.min(pages - 1);
        let in_order = |which: Sql, most: usize, skipped: usize| {
            sql!("SELECT worktree_id, stage FROM worktree_rows WHERE ")
                .then(which)
                .then(narrowing.clone())
                .then(sql!(" ORDER BY stage, size_place, seq LIMIT ? OFFSET ?", most, skipped))
        };
        let shown: Vec<(WorktreeId, Stage)> =
            db.all(in_order(sql!("1 = 1"), PAGE_ROWS, page * PAGE_ROWS)).await?;
        let mut listings = by_id(&mut db, caller, shown.iter().map(|(id, _)| id.clone()).collect()).await?;
        for (id, stage) in shown {
            if let Some(group) = groups.get_mut(&stage) {
                group.rows.extend(listings.remove(&id));
            }
        }
        let mut reclaimable = Vec::new();
        if groups.contains_key(&Stage::Reclaimable) {
            reclaimable = db.column(in_order(sql!("stage = ?", Stage::Reclaimable), SELECTION, 0)).await?;
        }
        let facets: Vec<(String, u64, HostId, HostId)> = db
            .all(sql!(
                "SELECT repo, CAST(SUM(n) AS BIGINT), MIN(host_id), MAX(host_id) FROM worktree_counts \
                 WHERE n > 0 GROUP BY repo"
            ))
            .await?;
        let operations: Vec<(Action, Option<String>, HostPath, u64, Time)> = db.all(sql!(
            "SELECT d.action, CASE WHEN d.is_adopted = 1 THEN 'Someone' ELSE p.name END, w.path, d.bytes, \
                 d.created_at \
             FROM deeds d JOIN worktrees w ON w.id = d.worktree_id \
             LEFT JOIN people p ON p.id = d.person_id WHERE d.done = 1 ORDER BY d.seq DESC LIMIT ?",
            OPERATIONS_SHOWN
        )).await?;
        let (policy, owner, home, queued, selected, has_result): (_, _, Option<HostPath>, u64, Option<u64>, bool) = db
            .one(sql!(
                "SELECT reclaim_policy, owner_id, home, queue.n, queue.size, \
                     (SELECT COUNT(*) FROM worktrees WHERE selected_by = ?) \
                 FROM hosts, (SELECT COUNT(*) AS n, MAX(queued_of) AS size FROM worktrees w WHERE queued_by IS NOT NULL \
                     AND EXISTS (SELECT 1 FROM worktree_rows WHERE worktree_id = w.id)) queue \
                 WHERE is_local = 1",
                caller.id
            ))
            .await?;

        // It would read as the result of whatever was done after it.
        let shown_since =
            operations.first().map_or(Time::MIN_UTC, |(.., at)| *at).max(now - RESULT_SHOWN_FOR);
        let result = if has_result && queued == 0 {
            selection_result(&mut db, caller, shown_since).await?
        } else {
            None
        };
        let hosts: Vec<_> = facets.iter().flat_map(|(.., first, last)| [first, last]).collect();
        let has_several_hosts = hosts.iter().any(|host| *host != hosts[0]);
        let repos = distinct_names(facets.into_iter().map(|(repo, n, ..)| (repo, n)));
        Ok(Inventory {
            groups: groups.into_values().collect(),
            page,
            pages,
            disk,
            reclaimable,
            progress: selected.map(|size| (queued, size.max(queued))),
            result,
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
    struct Sums {
        stage: Stage,
        n: u64,
        on_disk: u64,
        unmeasured: u64,
        reclaimable: u64,
        idle_build_output: u64,
        kept: u64,
        set_aside: u64,
    }
}

/// Returns a group without rows for each stage that has a match, and the disk use of all matches.
async fn sum_up(
    db: &mut Db<'_>,
    table: Sql,
    narrowing: Sql,
) -> Result<(BTreeMap<Stage, StageGroup>, DiskUse)> {
    let select = sql!(
        "SELECT stage, CAST(SUM(n) AS BIGINT) AS n, CAST(SUM(on_disk) AS BIGINT) AS on_disk, \
         CAST(SUM(unmeasured) AS BIGINT) AS unmeasured, CAST(SUM(reclaimable) AS BIGINT) AS reclaimable, \
         CAST(SUM(idle_build_output) AS BIGINT) AS idle_build_output, CAST(SUM(kept) AS BIGINT) AS kept, \
         CAST(SUM(set_aside) AS BIGINT) AS set_aside FROM "
    );
    let select = select.then(table).then(sql!(" WHERE n > 0")).then(narrowing).then(sql!(" GROUP BY stage"));
    let mut groups = BTreeMap::new();
    let mut disk = DiskUse::default();
    for Sums { stage, n, on_disk, unmeasured, reclaimable, idle_build_output, kept, set_aside } in
        db.all(select).await?
    {
        groups.insert(stage, StageGroup { stage, count: n, rows: Vec::new() });
        disk += DiskUse { worktrees: on_disk, unmeasured, reclaimable, idle_build_output, kept, set_aside };
    }
    Ok((groups, disk))
}

async fn by_id(
    db: &mut Db<'_>,
    caller: &Caller,
    ids: Vec<WorktreeId>,
) -> Result<HashMap<WorktreeId, Listing>> {
    let seen = |Listing { worktree, threads }| {
        (worktree.id.clone(), Listing { threads: steps::threads::seen_by(caller, threads), worktree })
    };
    Ok(list(db, sql!(" AND w.id IN (?)", ids)).await?.into_iter().map(seen).collect())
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

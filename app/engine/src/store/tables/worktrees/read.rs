//! Reading whole worktrees.

use std::collections::HashMap;

use crewdeck_model::id::WorktreeId;
use crewdeck_model::inventory::Listing;
use crewdeck_model::text::quoted;
use crewdeck_model::thread::Thread;
use crewdeck_model::worktree::Worktree;

use crate::store::tables::{hosts, threads};
use crate::store::{CHUNK, Db, FromRow, Row, Sql};
use crate::{Error, Result, boxed};

const IN_INVENTORY: &str =
    " WHERE (r.scanned = 1 OR w.state = 'reclaimed') AND w.forgotten = 0 AND h.removed = 0";

/// What the inventory holds, narrowed by conditions on `worktrees w` and `hosts h`.
pub async fn list(db: &mut Db<'_>, conditions: Sql) -> Result<Vec<Listing>> {
    load(db, sql!(IN_INVENTORY).then(conditions), OfMain::AllThatBearOnIt).await
}

/// Like [`list`], but enough only to place each. No thread changes where a main checkout stands.
pub async fn list_to_place(db: &mut Db<'_>, ids: &[WorktreeId]) -> Result<Vec<Listing>> {
    load(db, sql!(IN_INVENTORY).then(sql!(" AND w.id IN (?)", ids)), OfMain::First).await
}

/// Which of a main checkout's threads are read. It has one for each session, which can be thousands.
#[derive(Clone, Copy, PartialEq)]
enum OfMain {
    First,
    AllThatBearOnIt,
}

pub async fn get(db: &mut Db<'_>, id: &WorktreeId) -> Result<Listing> {
    let found = load(db, sql!(" WHERE w.id = ?", id), OfMain::AllThatBearOnIt).await?.pop();
    found.ok_or_else(|| {
        Error::NotFound(format!(
            "There is no worktree {}. Look it up in the inventory.",
            quoted(id.as_str(), 40)
        ))
    })
}

pub fn select() -> Sql {
    sql!("SELECT ").then(sql!(hosts::REVOKED)).then(sql!(
        "w.*, h.name AS host, h.owner_id AS host_owner, h.home, h.reclaim_policy, h.away_since, \
             h.allows_reclaims, r.name AS repo, \
             (SELECT created_at FROM deeds WHERE id = w.reclaim_id) AS reclaimed_at, \
             (SELECT expires_at FROM deeds WHERE id = w.reclaim_id) AS restorable_until, \
             (SELECT MAX(action) FROM deeds WHERE worktree_id = w.id AND done = 0) AS busy \
         FROM worktrees w JOIN hosts h ON h.id = w.host_id JOIN repos r ON r.id = w.repo_id"
    ))
}

#[boxed]
async fn load(db: &mut Db<'_>, picking: Sql, of_main: OfMain) -> Result<Vec<Listing>> {
    let worktrees: Vec<Worktree> = db.all(select().then(picking)).await?;
    let mut by_worktree: HashMap<WorktreeId, Vec<Thread>> = HashMap::new();
    for some in worktrees.chunks(CHUNK) {
        let ids: Vec<_> = some.iter().map(|worktree| worktree.id.clone()).collect();
        let wanted = sql!(
            " WHERE t.id IN (SELECT o.id FROM worktrees m JOIN threads o ON o.worktree_id = m.id \
                 WHERE m.id IN (?) AND m.is_main = 0 \
             UNION ALL SELECT (SELECT id FROM threads WHERE worktree_id = m.id AND trashed = 0 ORDER BY seq LIMIT 1) \
                 FROM worktrees m WHERE m.id IN (?) AND m.is_main = 1",
            ids,
            ids
        );
        let bearing = sql!(
            " UNION ALL SELECT o.id FROM worktrees m JOIN threads o ON o.worktree_id = m.id \
                 WHERE m.id IN (?) AND m.is_main = 1 \
                 AND (o.pinned = 1 OR o.pr_id IS NOT NULL OR o.id IN (SELECT thread_id FROM leases))",
            ids
        );
        let wanted =
            wanted.then_if(of_main == OfMain::AllThatBearOnIt, bearing).then(sql!(") ORDER BY t.seq"));
        for thread in db.all::<Thread>(threads::select().then(wanted)).await? {
            if let Some(worktree) = &thread.worktree {
                by_worktree.entry(worktree.id.clone()).or_default().push(thread);
            }
        }
    }
    Ok(worktrees
        .into_iter()
        .map(|worktree| Listing { threads: by_worktree.remove(&worktree.id).unwrap_or_default(), worktree })
        .collect())
}

impl FromRow for Worktree {
    fn from_row(row: &Row) -> Result<Self> {
        Ok(Self {
            id: row.get("id")?,
            seq: row.get("seq")?,
            host: row.get("host")?,
            host_id: row.get("host_id")?,
            host_owner: row.get("host_owner")?,
            host_away_since: row.get("away_since")?,
            host_is_revoked: row.get("revoked")?,
            is_forgotten: row.get("forgotten")?,
            may_change: row.get("allows_reclaims")?,
            policy: row.get("reclaim_policy")?,
            home: row.get("home")?,
            repo: row.get("repo")?,
            path: row.get("path")?,
            branch: row.get("branch")?,
            head: row.get("head")?,
            state: row.get("state")?,
            thread_id: row.get("thread_id")?,
            ahead: row.get("ahead")?,
            glance: row.json("glance")?.unwrap_or_default(),
            depth: row.json("depth")?,
            inspected_at: row.get("inspected_at")?,
            depth_is_current: row.get("depth_is_current")?,
            switched: row.get("switched")?,
            restored: row.get("restored")?,
            reclaimed_at: row.get("reclaimed_at")?,
            restorable_until: row.get("restorable_until")?,
            aside: row.json("aside")?,
            trouble: row.get::<Option<_>>("trouble")?.zip(row.get::<Option<_>>("trouble_at")?),
            busy: row.get("busy")?,
            queued_of: row.get("queued_of")?,
        })
    }
}

//! Keeps `worktree_rows` and `worktree_counts` equal to what the model's rules say of each worktree. The clock changes
//! that only through a thread's lease, so these rows are outdated together with that thread's.

use std::collections::HashMap;

use crewdeck_model::Time;
use crewdeck_model::id::{HostId, WorktreeId};
use crewdeck_model::inventory::{Listing, Stage};

use crate::Result;
use crate::store::tables::worktrees;
use crate::store::{CHUNK, Tx};

/// No disk is this large. It keeps a host's wrong figure from overflowing a sum.
const MOST_BYTES: u64 = 1 << 46;

row_struct! {
    #[derive(PartialEq)]
    struct WorktreeRow {
        worktree_id: WorktreeId,
        stage: Stage,
        repo: String,
        host_id: HostId,
        on_disk: i64,
        unmeasured: i64,
        reclaimable: i64,
        idle_build_output: i64,
        kept: i64,
        set_aside: i64,
        size_place: i64,
        seq: i64,
        search: String,
    }
}

pub async fn update(tx: &mut Tx<'_>, ids: &[WorktreeId]) -> Result<()> {
    for ids in ids.chunks(CHUNK) {
        let stored: Vec<WorktreeRow> =
            tx.all(sql!("SELECT * FROM worktree_rows WHERE worktree_id IN (?)", ids)).await?;
        let stored: HashMap<_, _> = stored.iter().map(|row| (&row.worktree_id, row)).collect();
        let listings = worktrees::list_to_place(tx, ids).await?;
        let fresh: HashMap<_, _> =
            listings.iter().map(|listing| (&listing.worktree.id, WorktreeRow::of(listing, tx.now))).collect();
        for id in ids {
            let (old, new) = (stored.get(id).copied(), fresh.get(id));
            if old == new {
                continue;
            }
            if let Some(old) = old {
                old.count(tx, -1).await?;
                tx.run(sql!("DELETE FROM worktree_rows WHERE worktree_id = ?", id)).await?;
            }
            if let Some(new) = new {
                new.count(tx, 1).await?;
                new.insert(tx).await?;
            }
        }
    }
    Ok(())
}

impl WorktreeRow {
    fn of(listing: &Listing, now: Time) -> Self {
        let worktree = &listing.worktree;
        let disk = listing.disk_use(now);
        let number = |count: u64| count.min(MOST_BYTES) as i64;
        let title = listing.thread().map(|thread| thread.title.as_str()).unwrap_or_default();
        let shown_path = worktree.path.shortened(worktree.home.as_ref());
        let branch = worktree.branch.as_deref().unwrap_or_default();
        Self {
            worktree_id: worktree.id.clone(),
            stage: listing.stage(now),
            repo: worktree.repo.clone(),
            host_id: worktree.host_id.clone(),
            on_disk: number(disk.worktrees),
            unmeasured: number(disk.unmeasured),
            reclaimable: number(disk.reclaimable),
            idle_build_output: number(disk.idle_build_output),
            kept: number(disk.kept),
            set_aside: number(disk.set_aside),
            // The largest comes first, and one that has not been measured comes last.
            size_place: worktree.bytes().map_or(1, |bytes| -number(bytes)),
            seq: worktree.seq,
            search: format!("{} {} {shown_path} {branch} {title}", worktree.host, worktree.path)
                .to_lowercase(),
        }
    }

    async fn count(&self, tx: &mut Tx<'_>, by: i64) -> Result<()> {
        let insert = sql!(
            "INSERT INTO worktree_counts AS c \
                 (stage, repo, host_id, n, on_disk, unmeasured, reclaimable, idle_build_output, kept, set_aside) \
             VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?) ON CONFLICT (stage, repo, host_id) DO UPDATE SET \
                 n = c.n + excluded.n, on_disk = c.on_disk + excluded.on_disk, \
                 unmeasured = c.unmeasured + excluded.unmeasured, reclaimable = c.reclaimable + excluded.reclaimable, \
                 idle_build_output = c.idle_build_output + excluded.idle_build_output, kept = c.kept + excluded.kept, \
                 set_aside = c.set_aside + excluded.set_aside",
            self.stage,
            self.repo,
            self.host_id,
            by,
            by * self.on_disk,
            by * self.unmeasured,
            by * self.reclaimable,
            by * self.idle_build_output,
            by * self.kept,
            by * self.set_aside
        );
        tx.run(insert).await.map(drop)
    }

    async fn insert(&self, tx: &mut Tx<'_>) -> Result<()> {
        let insert = sql!(
            "INSERT INTO worktree_rows (worktree_id, stage, repo, host_id, on_disk, unmeasured, reclaimable, \
                 idle_build_output, kept, set_aside, size_place, seq, search) \
             VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
            self.worktree_id,
            self.stage,
            self.repo,
            self.host_id,
            self.on_disk,
            self.unmeasured,
            self.reclaimable,
            self.idle_build_output,
            self.kept,
            self.set_aside,
            self.size_place,
            self.seq,
            self.search
        );
        tx.run(insert).await.map(drop)
    }
}

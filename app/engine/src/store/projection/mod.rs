//! The tables that hold what the model's rules say of each thread, PR and worktree, so that a page costs the same at
//! any size. Every commit updates them for what its transaction has touched.

mod inventory;
mod rows;
mod verdicts;

use std::collections::BTreeSet;

use crewdeck_model::Time;
use crewdeck_model::id::{HostId, PrId, ThreadId, WorktreeId};

use super::{CHUNK, Column, Sql, Store, Tx, tables};
use crate::{Result, boxed};

/// `build.rs` hashes the source of the rules into this.
const RULES_VERSION: &str = env!("RULES_VERSION");

/// The rows that a transaction has changed. The modules in [`tables`] fill it in.
#[derive(Default)]
pub struct Touched {
    pub threads: BTreeSet<ThreadId>,
    pub worktrees: BTreeSet<WorktreeId>,
    /// These worktrees may stand elsewhere in the inventory, and so may all of these hosts'.
    pub inventory: BTreeSet<WorktreeId>,
    pub hosts: BTreeSet<HostId>,
    /// These PRs have other facts now.
    pub prs: BTreeSet<PrId>,
    /// These PRs may have another verdict, and their threads need a new row only if so.
    pub verdicts: BTreeSet<PrId>,
}

pub async fn update(tx: &mut Tx<'_>) -> Result<()> {
    let Touched { mut threads, worktrees, mut inventory, hosts, prs, verdicts: mut to_judge } =
        std::mem::take(&mut tx.touched);
    let threads_of = |prs: &[PrId]| sql!("SELECT thread_id FROM thread_prs WHERE pr_id IN (?)", prs);
    let worktrees: Vec<_> = worktrees.into_iter().collect();
    for worktrees in worktrees.chunks(CHUNK) {
        tables::repos::count_worktrees(tx, worktrees).await?;
    }
    // A main checkout can have thousands of sessions that are put away. Their rows have nothing from it but its repository.
    let affected = |ids: &[WorktreeId]| {
        sql!(
            "SELECT t.id FROM threads t JOIN board_rows b ON b.thread_id = t.id \
             WHERE t.worktree_id IN (?) AND (b.shelf = 'active' OR t.session_branch IS NULL)",
            ids
        )
    };
    threads.extend(related(tx, &worktrees, affected).await?);
    threads.extend(related(tx, &prs, threads_of).await?);
    to_judge.extend(prs);
    to_judge.extend(
        related(tx, &threads, |ids| sql!("SELECT pr_id FROM thread_prs WHERE thread_id IN (?)", ids)).await?,
    );
    let changed = verdicts::update(tx, &to_judge.into_iter().collect::<Vec<_>>()).await?;
    threads.extend(related(tx, &changed, threads_of).await?);
    inventory.extend(rows::update(tx, threads).await?);
    inventory.extend(worktrees);
    let of_hosts =
        |ids: &[HostId]| sql!("SELECT id FROM worktrees WHERE host_id IN (?) AND forgotten = 0", ids);
    inventory.extend(related(tx, &hosts, of_hosts).await?);
    inventory::update(tx, &inventory.into_iter().collect::<Vec<_>>()).await
}

/// Returns the ids that `select` finds for these.
async fn related<'a, From: Clone + 'a, To: Column>(
    tx: &mut Tx<'_>,
    ids: impl IntoIterator<Item = &'a From>,
    select: fn(&[From]) -> Sql,
) -> Result<Vec<To>> {
    let ids: Vec<_> = ids.into_iter().cloned().collect();
    let mut found = Vec::new();
    for ids in ids.chunks(CHUNK) {
        found.append(&mut tx.column(select(ids)).await?);
    }
    Ok(found)
}

impl Store {
    /// Makes the whole projection anew, unless the rules of this build have made it.
    pub async fn follow_changed_rules(&self) -> Result<()> {
        if self
            .read()
            .await?
            .exists(sql!("SELECT 1 FROM store_state WHERE rules_version = ?", RULES_VERSION))
            .await?
        {
            return Ok(());
        }
        let mut tx = self.write().await?;
        tx.touched.threads = tx.column(sql!("SELECT id FROM threads")).await?;
        tx.touched.verdicts = tx.column(sql!("SELECT pr_id FROM pr_verdicts")).await?;
        tx.touched.inventory = tx.column(sql!("SELECT id FROM worktrees")).await?;
        tables::pr_readings::forget_all(&mut tx).await?;
        tables::store_state::set_rules_version(&mut tx, RULES_VERSION).await?;
        tx.commit().await
    }

    /// Redoes the rows that time has outdated: a lease ran out, a PR missed its polls, or three days passed.
    #[boxed]
    pub async fn catch_up(&self) -> Result<()> {
        // The time is not in this statement, so that tabs can share it.
        let soonest = sql!(
            "SELECT (SELECT MIN(valid_until) FROM board_rows), (SELECT MIN(valid_until) FROM pr_verdicts)"
        );
        let (rows, verdicts): (Option<Time>, Option<Time>) = self.read_with_others().one(soonest).await?;
        if rows.into_iter().chain(verdicts).all(|valid_until| valid_until > self.now()) {
            return Ok(());
        }
        let mut tx = self.write().await?;
        let threads = sql!("SELECT thread_id FROM board_rows WHERE valid_until <= ?", self.now());
        let prs = sql!("SELECT pr_id FROM pr_verdicts WHERE valid_until <= ?", self.now());
        tx.touched.threads = tx.column(threads).await?;
        tx.touched.verdicts = tx.column(prs).await?;
        tx.commit().await
    }

    /// Catches up for a reader. A store that cannot be written to still shows its rows, some on yesterday's shelf.
    pub async fn try_to_catch_up(&self) {
        if self.failure.borrow().is_some() {
            return;
        }
        if let Err(error) = self.catch_up().await {
            self.note_failure(&error);
        }
    }
}

impl Tx<'_> {
    /// A server calls this as it starts, since its `--refresh-every` may make facts overdue at another age than before.
    pub async fn outdate_verdicts(&mut self) -> Result<()> {
        verdicts::outdate_all(self).await
    }
}

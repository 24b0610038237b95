//! Worktrees: finding them, measuring them, and listing them.

mod discover;
mod inventory;
mod measure;

use crewdeck_model::id::WorktreeId;
use crewdeck_model::text::quoted;
use crewdeck_model::worktree::{Size, Worktree};
use tokio::sync::MutexGuard;

pub use self::inventory::{Inventory, InventoryFilter, InventoryRow, Section, Stage};
use crate::store::{FromRow, Row, Sql};
use crate::{Caller, Engine, Error, Page, PageRequest, Result};

impl Engine {
    /// Those of the repositories that are scanned, oldest first.
    pub async fn worktrees(&self, _caller: &Caller, page: PageRequest) -> Result<Page<Worktree>> {
        let worktrees =
            self.read().await?.all(select().then(sql!(LISTED)).then(page.oldest_first("w.seq"))).await?;
        Ok(page.cut(worktrees, |worktree: &Worktree| worktree.seq))
    }

    /// By id or path. One that was made since the last pass is found by a scan of its own.
    pub(crate) async fn find_worktree(
        &self,
        name: &str,
        scanning: &MutexGuard<'_, ()>,
    ) -> Result<WorktreeId> {
        let path = self.resolve_path(name).await?;
        if path.is_some() {
            self.scan(scanning).await?;
        }
        let found = self
            .read()
            .await?
            .value(sql!(
                "SELECT id FROM worktrees WHERE state = 'present' AND (id = ? OR path = ?) ORDER BY seq DESC",
                name,
                path
            ))
            .await?;
        found.ok_or_else(|| {
            Error::Invalid(format!(
                "{} is not a worktree of a repository that Crewdeck scans. Give the full path that `git worktree list` prints, or add its repository in settings.",
                quoted(name, 200)
            ))
        })
    }
}

/// The start of the conditions that pick what the inventory lists.
const LISTED: &str = " WHERE r.scanned = 1";

/// Whole worktrees, as `w`, with their repositories as `r`.
pub(crate) fn select() -> Sql {
    sql!(
        "SELECT w.*, h.name AS host, h.owner_id AS host_owner, h.home, r.name AS repo FROM worktrees w JOIN hosts h ON h.id = w.host_id JOIN repos r ON r.id = w.repo_id"
    )
}

impl FromRow for Worktree {
    fn from_row(row: &Row) -> Result<Self> {
        let size = |(bytes, measured_at)| -> Result<_> {
            Ok(Size {
                bytes,
                build_bytes: row.get::<Option<_>>("build_bytes")?.unwrap_or_default(),
                measured_at,
            })
        };
        Ok(Self {
            id: row.get("id")?,
            seq: row.get("seq")?,
            host: row.get("host")?,
            host_owner: row.get("host_owner")?,
            home: row.get("home")?,
            repo: row.get("repo")?,
            path: row.get("path")?,
            is_main: row.get("is_main")?,
            branch: row.get("branch")?,
            head: row.get("head")?,
            state: row.get("state")?,
            thread_id: row.get("thread_id")?,
            dirty: row.get("dirty")?,
            ahead: row.get("ahead")?,
            locked: row.get("locked")?,
            size: row
                .get::<Option<_>>("bytes")?
                .zip(row.get::<Option<_>>("measured_at")?)
                .map(size)
                .transpose()?,
            error: row.get("error")?,
        })
    }
}

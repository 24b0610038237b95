//! Sizes. A walk of a build folder takes seconds, so it is never part of a pass or a page.

use crewdeck_model::TimeDelta;
use crewdeck_model::id::WorktreeId;
use crewdeck_model::path::HostPath;

use crate::host::Measure;
use crate::{Engine, Result};

const AGAIN_AFTER_WORK: TimeDelta = TimeDelta::minutes(10);
const AGAIN_ANYWAY: TimeDelta = TimeDelta::hours(6);

impl Engine {
    /// Measures, one at a time, each worktree whose size is unknown or old.
    pub async fn measure_worktrees(&self) -> Result<()> {
        let now = self.now();
        let due: Vec<(WorktreeId, HostPath)> = self.read().await?.all(sql!(
            "SELECT w.id, w.path FROM worktrees w JOIN repos r ON r.id = w.repo_id WHERE w.state = 'present' AND r.scanned = 1 \
                AND (w.measured_at IS NULL OR w.measured_at < ? OR w.measured_at < w.moved_at AND w.measured_at < ?) \
             ORDER BY COALESCE(w.measured_at, 0), w.is_main",
            now - AGAIN_ANYWAY, now - AGAIN_AFTER_WORK
        )).await?;
        if due.is_empty() {
            return Ok(());
        }
        let all: Vec<HostPath> =
            self.read().await?.column(sql!("SELECT path FROM worktrees WHERE state = 'present'")).await?;
        for (id, path) in due {
            let inside = format!("{path}/");
            let without = all.iter().filter(|other| other.as_str().starts_with(&inside)).cloned().collect();
            let bytes = self.0.host.measure(Measure { path, without }).await.ok();
            let mut tx = self.write().await?;
            tx.run(sql!("UPDATE worktrees SET bytes = ?, measured_at = ? WHERE id = ?", bytes, tx.now, id))
                .await?;
            tx.announce();
            tx.commit().await?;
        }
        Ok(())
    }
}

//! Trying, on a host, whether two ready PRs conflict with each other.

use std::collections::BTreeSet;
use std::time::Duration;

use crewdeck_model::TimeDelta;
use crewdeck_model::id::HostId;
use crewdeck_model::path::HostPath;
use crewdeck_model::repo::RepoRef;

use super::Poller;
use crate::Result;
use crate::steps::merge_plan::{Trial, plan};
use crate::steps::queue::Item;
use crate::store::{Json, tables};

const TRIALS_A_PASS: usize = 20;

const TIME_A_PASS: Duration = Duration::from_secs(15);

/// A commit that was not on disk may have been fetched by then.
const RETRY_AFTER: TimeDelta = TimeDelta::minutes(10);

impl Poller {
    /// Only pairs that share a file, each pair of commits once, and a few in each pass.
    pub(super) async fn try_merges(&self, items: &[Item]) -> Result<()> {
        let mut db = self.read().await?;
        let merges = plan(&mut db, items).await?;
        let repos: Vec<(HostId, HostPath, Json<Vec<RepoRef>>)> = db
            .all(sql!(
                "SELECT h.id, r.common_dir, r.remotes FROM repos r JOIN hosts h ON h.id = r.host_id \
                 WHERE r.scanned = 1 AND h.server IS NOT NULL ORDER BY h.is_local DESC"
            ))
            .await?;
        drop(db);
        let clones_of = |repo: &RepoRef| -> Vec<_> {
            repos
                .iter()
                .filter(|(.., remotes)| remotes.0.iter().any(|remote| remote.key() == repo.key()))
                .map(|(host, dir, _)| (host, dir))
                .collect()
        };
        let mut due: Vec<_> = merges
            .iter()
            .flat_map(|merge| &merge.partners)
            .filter(|partner| {
                partner.trial == Trial::Untried
                    && partner.tried_at.is_none_or(|at| self.now() - at >= RETRY_AFTER)
            })
            .filter(|partner| !clones_of(&partner.pr.repo).is_empty())
            .collect();
        due.sort_by_key(|partner| partner.tried_at);
        let mut seen = BTreeSet::new();
        let deadline = tokio::time::Instant::now() + TIME_A_PASS;
        for partner in due.into_iter().filter(|partner| seen.insert(&partner.commits)).take(TRIALS_A_PASS) {
            if deadline.elapsed() > Duration::ZERO {
                break;
            }
            let mut conflicts = None;
            for (host, clone) in clones_of(&partner.pr.repo) {
                if conflicts.is_none() {
                    // A host that has just gone cannot tell either.
                    conflicts = tokio::time::timeout_at(
                        deadline,
                        self.fleet.host(host).try_merge((clone.clone(), partner.commits.clone())),
                    )
                    .await
                    .ok()
                    .and_then(|tried| tried.ok()?);
                }
            }
            let mut tx = self.write().await?;
            tables::review::store_trial(&mut tx, &partner.commits, conflicts).await?;
            tx.commit().await?;
        }
        Ok(())
    }
}

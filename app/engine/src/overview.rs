//! What every page shows around its own content: counts, freshness, and whatever is wrong.

use crewdeck_model::repo::RepoSource;
use crewdeck_model::watch::waking::{Switch, Waking};
use crewdeck_model::{Time, TimeDelta};

use crate::github::HostState;
use crate::repos::path_states;
use crate::sessions::Import;
use crate::store::Json;
use crate::watch::unread_count;
use crate::{Caller, Engine, Result};

#[derive(Debug, Clone)]
pub struct Overview {
    pub now: Time,
    pub revision: i64,
    pub threads: u64,
    /// PRs that wait for a person, as of the last pass.
    pub to_review: u64,
    pub worktrees: u64,
    pub unread: u64,
    /// Bad news that still waits because it could not wake one of the caller's leads.
    pub held: u64,
    pub waking_is_paused: bool,
    /// When the last pass ended.
    pub refreshed_at: Option<Time>,
    /// An open PR that was last read longer ago than this is shown as stale.
    pub overdue_after: TimeDelta,
    pub github: Vec<(String, HostState)>,
    pub has_repos: bool,
    pub import: Option<Import>,
    /// Repositories that cannot be read.
    pub repo_errors: Vec<String>,
    /// Repositories whose PRs cannot be looked for.
    pub repo_notes: Vec<String>,
}

impl Engine {
    /// Read this before the page's content: a change in between then only costs one more redraw.
    pub async fn overview(&self, caller: &Caller) -> Result<Overview> {
        let mut db = self.read_with_others();
        let (revision, refreshed_at, threads, worktrees, to_review) = db.one(sql!(
            "SELECT revision, refreshed_at, (SELECT CAST(COALESCE(SUM(n), 0) AS BIGINT) FROM board_counts WHERE shelf = 'active'), \
                (SELECT CAST(COALESCE(SUM(present), 0) AS BIGINT) FROM repos WHERE scanned = 1), \
                COALESCE((SELECT reviewer + merger FROM review_days ORDER BY day DESC LIMIT 1), 0) FROM store_state"
        )).await?;
        let hosts: Vec<(String, Json<HostState>)> =
            db.all(sql!("SELECT host, state FROM github_hosts ORDER BY host")).await?;
        let paths = path_states(&mut db).await?;
        let import = Import::under_way(&mut db).await?;
        // The caller's own come last, so that all before can be read with others.
        let (held, waking): (u64, Option<Json<Waking>>) = db.one(sql!(
            "SELECT (SELECT COUNT(*) FROM notices n WHERE n.state = 'pending' AND n.held IS NOT NULL \
                AND (SELECT owner_id FROM threads WHERE id = n.to_id AND archived = 0 AND trashed = 0) = people.id), waking FROM people WHERE id = ?",
            caller.id
        )).await?;
        let chosen = || paths.iter().filter(|path| path.source != RepoSource::Session);
        let distinct = |messages: std::collections::BTreeSet<String>| Vec::from_iter(messages);
        Ok(Overview {
            now: self.now(),
            revision,
            threads,
            worktrees,
            to_review,
            unread: unread_count(&mut db, &caller.id).await?,
            held,
            waking_is_paused: waking.is_some_and(|waking| waking.0.state == Switch::Paused),
            refreshed_at,
            overdue_after: self.0.cadence.overdue_after(),
            github: hosts.into_iter().map(|(host, state)| (host, state.0)).collect(),
            import,
            has_repos: !paths.is_empty(),
            repo_errors: distinct(chosen().filter_map(|path| path.error.clone()).collect()),
            repo_notes: distinct(chosen().filter_map(|path| path.remote_problem.clone()).collect()),
        })
    }
}

//! What every page shows around its own content: counts, freshness, and whatever is wrong.

use crewdeck_github::ApiState;
use crewdeck_model::Time;
use crewdeck_model::pr::Readiness;
use crewdeck_model::repo::RepoSource;
use crewdeck_model::watch::waking::{Switch, Waking};

use crate::history::Import;
use crate::people::{Recovery, unseen_recoveries};
use crate::repos::path_states;
use crate::store::Json;
use crate::watch::unread_count;
use crate::{Caller, Engine, Result, boxed};

const FOR_A_PERSON: [Readiness; 3] = [Readiness::ToReview, Readiness::ToMerge, Readiness::Held];

#[derive(Debug, Clone)]
pub struct Overview {
    pub now: Time,
    pub revision: i64,
    pub threads: u64,
    /// PRs that wait for a person, less those that the caller has snoozed.
    pub to_review: u64,
    /// PRs whose facts are old for a cause that is not their own.
    pub stale_prs: u64,
    /// Why nothing that GitHub says can be saved now.
    pub store_failure: Option<String>,
    pub worktrees: u64,
    pub unread: u64,
    /// Bad news that still waits because it could not wake one of the caller's leads.
    pub held: u64,
    pub waking_is_paused: bool,
    /// Sign-ins to the caller's account by an admin's link, which this browser has not dismissed.
    pub recoveries: Vec<Recovery>,
    /// When the last pass ended.
    pub refreshed_at: Option<Time>,
    /// How many PRs a long refresh has read, and how many it has to.
    pub refresh_progress: Option<(u64, u64)>,
    pub github: Vec<(String, ApiState)>,
    pub has_repos: bool,
    pub import: Option<Import>,
    /// Repositories that cannot be read.
    pub repo_errors: Vec<String>,
    /// Repositories whose PRs cannot be looked for.
    pub repo_notes: Vec<String>,
}

row_struct! {
    /// What is the same for everyone.
    struct Shared {
        revision: i64,
        refreshed_at: Option<Time>,
        refresh_done: Option<u64>,
        refresh_total: Option<u64>,
        threads: u64,
        worktrees: u64,
        to_review: u64,
        stale_prs: u64,
        unread_session_at: Option<Time>,
        rows_valid_until: Option<Time>,
        verdicts_valid_until: Option<Time>,
    }
}

impl Engine {
    /// Read this before the page's content: a change in between then only costs one more redraw.
    #[boxed]
    pub async fn overview(&self, caller: &Caller) -> Result<Overview> {
        let select = || {
            sql!(
                "SELECT revision, refreshed_at, refresh_done, refresh_total, \
                     (SELECT CAST(COALESCE(SUM(n), 0) AS BIGINT) FROM board_counts WHERE shelf = 'active') AS threads, \
                     (SELECT CAST(COALESCE(SUM(present), 0) AS BIGINT) FROM repos WHERE scanned = 1) AS worktrees, \
                     (SELECT CAST(COALESCE(SUM(n), 0) AS BIGINT) FROM pr_counts WHERE readiness IN (?)) AS to_review, \
                     (SELECT CAST(COALESCE(SUM(n), 0) AS BIGINT) FROM pr_counts WHERE readiness = ?) AS stale_prs, \
                     (SELECT MAX(modified_at) FROM agent_sessions WHERE pending = 1 AND placed = 1) AS unread_session_at, \
                     (SELECT MIN(valid_until) FROM board_rows) AS rows_valid_until, \
                     (SELECT MIN(valid_until) FROM pr_verdicts) AS verdicts_valid_until \
                 FROM store_state",
                FOR_A_PERSON[..],
                Readiness::Stale
            )
        };
        let mut db = self.read_with_others();
        let mut shared: Shared = db.one(select()).await?;
        if [shared.rows_valid_until, shared.verdicts_valid_until]
            .into_iter()
            .flatten()
            .any(|until| until <= self.now())
        {
            self.services.store.try_to_catch_up().await;
            shared = db.one(select()).await?;
        }
        let store_failure = db.as_of().store_failure;
        let hosts: Vec<(String, Json<ApiState>)> =
            db.all(sql!("SELECT host, state FROM github_hosts ORDER BY host")).await?;
        let paths = path_states(&mut db).await?;
        let import =
            if shared.unread_session_at.is_some() { Import::under_way(&mut db).await? } else { None };
        // The caller's own come last, so that all before can be read with others.
        let own = sql!(
            "SELECT (SELECT COUNT(*) FROM notices n WHERE n.state = 'pending' AND n.held IS NOT NULL \
                 AND (SELECT owner_id FROM threads WHERE id = n.to_id AND archived = 0 AND trashed = 0) = me.id), \
             waking, \
             (SELECT COUNT(*) FROM snoozes z JOIN pr_verdicts v ON v.pr_id = z.pr_id \
                 WHERE z.person_id = me.id AND v.readiness IN (?)), \
             (SELECT COUNT(*) FROM personal_notices WHERE person_id = me.id) + (",
            FOR_A_PERSON[..]
        );
        let own = own.then(unread_count(&caller.id)).then(sql!(") FROM people me WHERE id = ?", caller.id));
        let (held, waking, snoozed, unread): (u64, Option<Json<Waking>>, u64, u64) = db.one(own).await?;
        let Shared { revision, refreshed_at, threads, worktrees, to_review, stale_prs, .. } = shared;
        let chosen = || paths.iter().filter(|path| path.source != RepoSource::Session);
        let distinct =
            |messages: std::collections::BTreeSet<String>| messages.into_iter().collect::<Vec<_>>();
        Ok(Overview {
            now: self.now(),
            revision,
            threads,
            worktrees,
            to_review: if store_failure.is_some() { 0 } else { to_review.saturating_sub(snoozed) },
            stale_prs,
            store_failure,
            unread,
            held,
            waking_is_paused: waking.is_some_and(|waking| waking.0.state == Switch::Paused),
            recoveries: unseen_recoveries(&mut db, caller).await?,
            refreshed_at,
            refresh_progress: shared.refresh_done.zip(shared.refresh_total),
            github: hosts.into_iter().map(|(host, state)| (host, state.0)).collect(),
            import,
            has_repos: !paths.is_empty(),
            repo_errors: distinct(chosen().filter_map(|path| path.error.clone()).collect()),
            repo_notes: distinct(chosen().filter_map(|path| path.remote_problem.clone()).collect()),
        })
    }
}

//! Reading whole threads.

use std::collections::{BTreeSet, HashMap};

use crewdeck_model::id::{PersonId, ThreadId};
use crewdeck_model::pr::PullRequest;
use crewdeck_model::text::quoted;
use crewdeck_model::thread::{LastTold, Lead, Thread, ThreadWorktree, TitleSource};
use crewdeck_model::worktree::WorktreeState;

use crate::store::tables::{hosts, prs};
use crate::store::{CHUNK, Db, FromRow, Json, Row, Sql};
use crate::{Error, Result, boxed};

/// Whether the evidence of `threads t`, whose owner is `people o`, is shared. Sharing a conversation shares that too.
pub const EVIDENCE_SHARED: &str =
    "COALESCE(t.shared, o.shares_words) + COALESCE(t.evidence_shared, o.shares_evidence)";

/// The column for `RunPlace::is_restorable`, of `worktrees w` on `hosts h`.
pub const RESTORABLE: &str =
    "CAST(CASE WHEN w.reclaim_id IS NULL THEN 0 ELSE h.allows_reclaims END AS BIGINT) AS is_restorable, ";

/// Whole threads, as `t`. Add the joins and conditions that pick them.
pub fn select() -> Sql {
    select_with(sql!(""))
}

/// Selects threads with extra columns. Each of those must be followed by a comma.
pub fn select_with(columns: Sql) -> Sql {
    sql!("SELECT ")
        .then(columns)
        .then(sql!(hosts::REVOKED))
        .then(sql!(RESTORABLE))
        .then(sql!(EVIDENCE_SHARED))
        .then(sql!(
            " AS evidence_shared, h.allows_runs, h.installed_agents, h.shares_words AS host_shares_words, \
             h.shares_evidence AS host_shares_evidence, "
        ))
        .then(sql!(
            "t.id, t.seq, t.title, t.owner_id, t.archived, t.pinned, t.trashed, t.settled_choice, t.watched, t.tells_workers, \
             t.told_summary, t.told_at, t.created_at, t.last_human_at, o.name AS owner, o.role, \
             h.name AS host, t.host_id, h.owner_id AS host_owner, h.away_since, t.waits_for, \
             t.ending, t.agent, t.active_at, t.last_answer, t.has_unread_answer, t.was_spawned, \
             (SELECT MIN(q.seq) FROM runs q WHERE q.thread_id = t.id AND q.state = 'queued') AS queued_run, \
             t.lead_id, l.seq AS lead_seq, l.title AS lead_title, \
             l.archived AS lead_archived, l.trashed AS lead_trashed, CASE \
             WHEN l.title_source = 'start' THEN l.opening END AS lead_opening, l.owner_id AS lead_owner, \
             COALESCE(l.shared, lo.shares_words) AS lead_shared, \
             (SELECT wb.n FROM board_rows wb WHERE wb.live_lead_id = t.id \
             AND wb.shelf = 'active' LIMIT 1) AS active_worker, \
             (SELECT MIN(twin.seq) FROM threads twin WHERE twin.pr_id = t.pr_id AND twin.id <> t.id \
             AND twin.trashed = 0) AS twin_seq, \
             CASE WHEN t.pr_id IS NULL OR t.worktree_id IS NULL THEN 0 ELSE (SELECT COUNT(*) FROM thread_prs tp \
             WHERE tp.thread_id = t.id AND tp.pr_id = t.pr_id AND tp.produced_in = t.worktree_id) END AS produced_pr, w.awaits_search, \
             w.branch AS checked_out, r.remote_problem, CASE \
             WHEN t.title_source = 'start' THEN t.opening END AS opening, t.shared, o.shares_words, \
             t.worktree_id, w.path, COALESCE(t.session_branch, w.branch) AS branch, \
             w.state AS worktree_state, w.search_error, r.name AS worktree_repo, r.scanned, \
             (SELECT MAX(expires_at) FROM leases WHERE thread_id = t.id) AS leased_until, \
             (SELECT COUNT(*) FROM thread_prs tp JOIN prs e ON e.id = tp.pr_id WHERE tp.thread_id = t.id \
             AND tp.detached = 0 AND e.state = 'open' \
             AND tp.pr_id <> COALESCE(t.pr_id, '')) AS earlier_open_prs, \
             (SELECT MIN(tp.pr_id) FROM thread_prs tp JOIN pr_verdicts v ON v.pr_id = tp.pr_id \
             WHERE tp.thread_id = t.id AND tp.detached = 0 AND v.readiness = 'agent' \
             AND tp.pr_id <> COALESCE(t.pr_id, '')) AS broken_earlier_pr, "
        ))
        .then(sql!(prs::COLUMNS))
        .then(sql!(
            " FROM threads t LEFT JOIN people o ON o.id = t.owner_id LEFT JOIN hosts h ON h.id = t.host_id \
             LEFT JOIN threads l ON l.id = t.lead_id LEFT JOIN people lo ON lo.id = l.owner_id \
             LEFT JOIN worktrees w ON w.id = t.worktree_id \
             LEFT JOIN repos r ON r.id = w.repo_id LEFT JOIN prs p ON p.id = t.pr_id"
        ))
}

pub async fn load(db: &mut Db<'_>, ids: &[ThreadId]) -> Result<Vec<Thread>> {
    db.all(select().then(sql!(" WHERE t.id IN (?)", ids))).await
}

pub async fn get(db: &mut Db<'_>, id: &ThreadId) -> Result<Thread> {
    let thread = db.optional(select().then(sql!(" WHERE t.id = ?", id))).await?;
    thread.ok_or_else(|| {
        Error::NotFound(format!("There is no thread {}. Look it up on the board.", quoted(id.as_str(), 40)))
    })
}

pub async fn get_untrashed(db: &mut Db<'_>, id: &ThreadId) -> Result<Thread> {
    let thread = get(db, id).await?;
    if thread.trashed {
        return Err(Error::NotFound(format!("Thread {id} is in the trash. Restore it first.")));
    }
    Ok(thread)
}

/// Replaces each stored title with the one that [`Thread::seen_by`] gives this reader.
#[boxed]
pub async fn title_as_seen_by(
    db: &mut Db<'_>,
    reader: &PersonId,
    titles: Vec<(&ThreadId, &mut String)>,
) -> Result<()> {
    let ids: BTreeSet<_> = titles.iter().map(|(id, _)| (*id).clone()).collect();
    let mut seen = HashMap::new();
    for ids in ids.into_iter().collect::<Vec<_>>().chunks(CHUNK) {
        let unnamed = sql!(" WHERE t.id IN (?) AND t.title_source = ?", ids, TitleSource::Start);
        for thread in db.all::<Thread>(select().then(unnamed)).await? {
            seen.insert(thread.id.clone(), thread.seen_by(reader).title);
        }
    }
    for (id, title) in titles {
        if let Some(seen) = seen.get(id) {
            title.clone_from(seen);
        }
    }
    Ok(())
}

impl FromRow for Thread {
    fn from_row(row: &Row) -> Result<Self> {
        let lead = |id| -> Result<_> {
            Ok(Lead {
                id,
                seq: row.get("lead_seq")?,
                title: row.get("lead_title")?,
                opening: row.get("lead_opening")?,
                owner_id: row.get("lead_owner")?,
                shared: row.get("lead_shared")?,
                archived: row.get("lead_archived")?,
                trashed: row.get("lead_trashed")?,
            })
        };
        let worktree = |id| -> Result<_> {
            let mut worktree = ThreadWorktree {
                id,
                path: row.get("path")?,
                branch: row.get("branch")?,
                state: row.get("worktree_state")?,
                is_restorable: row.get("is_restorable")?,
                repo: row.get("worktree_repo")?,
                is_scanned: row.get("scanned")?,
                search_error: row.get("search_error")?,
                awaits_search: row.get("awaits_search")?,
            };
            // No search comes for the others, so there is nothing to wait for.
            worktree.awaits_search &= worktree.is_scanned
                && worktree.state == WorktreeState::Present
                && worktree.branch == row.get("checked_out")?
                && row.get::<Option<String>>("remote_problem")?.is_none();
            Ok(worktree)
        };
        let told = row.get::<Option<_>>("told_summary")?.zip(row.get::<Option<_>>("told_at")?);
        Ok(Self {
            id: row.get("id")?,
            seq: row.get("seq")?,
            title: row.get("title")?,
            opening: row.get("opening")?,
            shared: row.get::<Option<_>>("shared")?.unwrap_or(row.get("shares_words")?),
            shared_choice: row.get("shared")?,
            evidence_shared: row.get("evidence_shared")?,
            host_shares_evidence: row.get("host_shares_evidence")?,
            lead: row.get::<Option<_>>("lead_id")?.map(lead).transpose()?,
            owner_id: row.get("owner_id")?,
            owner: row.get("owner")?,
            owner_role: row.get("role")?,
            host: row.get("host")?,
            host_id: row.get("host_id")?,
            host_owner: row.get("host_owner")?,
            host_away_since: row.get("away_since")?,
            host_is_revoked: row.get("revoked")?,
            host_allows_runs: row.get("allows_runs")?,
            host_agents: row.get::<Json<_>>("installed_agents")?.0,
            host_shares_words: row.get("host_shares_words")?,
            waits_for: row.get("waits_for")?,
            ending: row.get("ending")?,
            has_queued_run: row.get::<Option<i64>>("queued_run")?.is_some(),
            agent: row.get("agent")?,
            active_at: row.get("active_at")?,
            stored_answer: row.get("last_answer")?,
            last_answer: None,
            has_unread_answer: row.get("has_unread_answer")?,
            was_spawned: row.get("was_spawned")?,
            worktree: row.get::<Option<_>>("worktree_id")?.map(worktree).transpose()?,
            pr: row.get::<Option<String>>("pr_id")?.map(|_| PullRequest::from_row(row)).transpose()?,
            produced_pr: row.get("produced_pr")?,
            earlier_open_prs: row.get("earlier_open_prs")?,
            broken_earlier_pr: row.get("broken_earlier_pr")?,
            shares_pr: row.get::<Option<i64>>("twin_seq")?.is_some(),
            leads_active_workers: row.get::<Option<i64>>("active_worker")?.is_some(),
            archived: row.get("archived")?,
            pinned: row.get("pinned")?,
            trashed: row.get("trashed")?,
            settled_choice: row.get("settled_choice")?,
            watched: row.get("watched")?,
            tells_workers: row.get("tells_workers")?,
            last_told: told.map(|(summary, at)| LastTold { summary, at }),
            leased_until: row.get("leased_until")?,
            created_at: row.get("created_at")?,
            last_human_at: row.get("last_human_at")?,
        })
    }
}

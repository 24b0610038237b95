//! Giving the PRs that a search found to the worktree's threads.

use std::collections::HashSet;

use crewdeck_model::Time;
use crewdeck_model::id::{PrId, ThreadId};
use crewdeck_model::pr::binding::Candidate;
use crewdeck_model::pr::{PrRef, PrState};

use super::search::Search;
use crate::Result;
use crate::steps::binding;
use crate::store::tables::prs;
use crate::store::tables::thread_prs::PrSource;
use crate::store::{Tx, tables};

row_struct! {
    /// A thread of the worktree, with its current PR.
    struct Holder {
        thread: ThreadId,
        current: Option<PrId>,
        state: Option<String>,
        source: Option<String>,
        created_at: Time,
        /// The worktree's own thread stands for all the work that was done there, however late it was found.
        is_first: bool,
    }
}

impl Search {
    /// Returns each thread of the worktree these PRs, the best one last.
    pub async fn bind(&self, tx: &mut Tx<'_>, own: &[&Candidate], source: PrSource) -> Result<()> {
        // Each with when it finished, unless it is open.
        let mut all: Vec<(PrId, Option<Time>)> = Vec::new();
        for pr in own {
            if source == PrSource::Upstream
                && tx
                    .exists(sql!(
                        "SELECT 1 FROM prs WHERE repo_key = ? AND base = ?",
                        pr.reference.repo.key(),
                        pr.branch
                    ))
                    .await?
            {
                continue;
            }
            let id = prs::find_or_add(tx, &pr.reference, Some(pr.node_id.clone())).await?;
            // A closed PR is polled only hourly, but here it shows as reopened.
            tables::prs::make_due_where(
                tx,
                sql!("id = ? AND state = 'closed' AND state <> ?", id, pr.state.as_str()),
            )
            .await?;
            all.push((id, (pr.state != PrState::Open).then(|| pr.finished_at.unwrap_or(pr.created_at))));
        }
        if all.is_empty()
            && let Some(pr) = self.checked_out_pr()
        {
            let id = prs::find_or_add(tx, &pr, None).await?;
            if !tx
                .exists(sql!("SELECT 1 FROM prs WHERE id = ? AND state IN ('merged', 'closed')", id))
                .await?
            {
                all.push((id, None));
            }
        }
        if all.is_empty() {
            return Ok(());
        }
        let threads: Vec<Holder> = tx
            .all(sql!(
                "SELECT t.id AS thread, t.pr_id AS current, p.state, tp.source, t.created_at, \
                     (SELECT COUNT(*) FROM worktrees w WHERE w.id = t.worktree_id \
                     AND w.thread_id = t.id) AS is_first \
                 FROM threads t LEFT JOIN prs p ON p.id = t.pr_id \
                 LEFT JOIN thread_prs tp ON tp.thread_id = t.id AND tp.pr_id = t.pr_id \
                 WHERE t.worktree_id = ? AND t.trashed = 0 \
                     AND (t.session_branch IS NULL OR t.session_branch = ?)",
                self.id,
                self.branch
            ))
            .await?;
        for Holder { thread, current, state, source: current_source, created_at, is_first } in threads {
            // GitHub's times are whole seconds.
            let began_before = |end: Time| is_first || created_at.timestamp() <= end.timestamp();
            let found: Vec<_> = all
                .iter()
                .filter(|(_, finished_at)| finished_at.is_none_or(began_before))
                .map(|(pr, finished_at)| (pr.clone(), finished_at.is_none()))
                .collect();
            let chosen = current_source.map(|source| source == PrSource::Person.as_str());
            let mut added = HashSet::new();
            for (pr, is_open) in &found {
                if binding::add(tx, &thread, pr, source).await? {
                    added.insert(pr);
                    // A stack's PRs are found together, and each of them can break.
                    if *is_open && chosen != Some(true) {
                        tables::thread_prs::cover(tx, &thread, pr).await?;
                    }
                }
            }
            if source == PrSource::Branch {
                let prs: Vec<_> = found.iter().map(|(pr, _)| pr.clone()).collect();
                tables::thread_prs::set_produced_in(tx, &thread, &prs, &self.id).await?;
            }
            let detached: HashSet<PrId> = tx
                .column(sql!("SELECT pr_id FROM thread_prs WHERE thread_id = ? AND detached = 1", thread))
                .await?;
            let current_is_finished = matches!(state.as_deref(), Some("merged" | "closed"));
            let takes_over = |(best, is_open): &&(PrId, bool)| match chosen {
                _ if current.as_ref() == Some(best) => false,
                None => true,
                // A person's choice stands until it is finished and the branch has a new PR.
                Some(true) => current_is_finished && *is_open && added.contains(best),
                Some(false) => *is_open || current_is_finished,
            };
            let successor = found.iter().rfind(|(pr, _)| !detached.contains(pr)).filter(takes_over);

            if let Some((best, _)) = successor {
                binding::make_current(tx, &thread, best).await?;
                if source == PrSource::Branch {
                    // It has a PR of its own now, so what it tracked was its base.
                    tables::thread_prs::delete_tracked_except(tx, &thread, best).await?;
                }
            }
        }
        Ok(())
    }

    /// `gh pr checkout` of a PR that it cannot push to tracks the PR's own ref.
    fn checked_out_pr(&self) -> Option<PrRef> {
        let upstream = self.tracked()?;
        Some(PrRef {
            number: upstream.pr_number()?,
            repo: upstream.repos.iter().find(|repo| self.remotes.0.contains(repo))?.clone(),
        })
    }
}

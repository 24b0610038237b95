//! What the store knows of a PR under review. None of it needs git.

use crewdeck_model::write::Write;
use std::sync::Arc;

use crewdeck_code::{Diff, Push, Repo};
use crewdeck_model::Time;
use crewdeck_model::id::{PrId, ThreadId};
use crewdeck_model::pr::{PullRequest, Reason, Status, Turn, runs_to_repeat};
use crewdeck_model::text::quoted;
use crewdeck_model::thread::Thread;

use super::CodeAccess;
use crate::steps::connections;
use crate::steps::queue::{self, Claim};
use crate::steps::threads::seen_by;
use crate::store::tables::{github_writes, prs, pushes, threads};
use crate::store::{Db, FromRow, Row};
use crate::{Caller, Engine, Error, Result, boxed};

/// The shortest start of a commit's id that names it.
const SHORTEST_PREFIX: usize = 7;

pub struct PrSummary {
    pub pr: PullRequest,
    /// The first of them is the one that gets its comments, if it has a worktree.
    pub threads: Vec<Thread>,
    pub access: CodeAccess,
    /// The heads that it was seen at, newest first.
    pub pushes: Vec<SeenPush>,
    /// The commit that the caller last reviewed, here or on GitHub.
    pub reviewed: Option<String>,
    pub claim: Option<Claim>,
    /// The login under which the caller's browser writes to the PR's GitHub.
    pub connected_as: Option<String>,
    /// The workflow runs of its head with a job that failed or was cancelled. Only a connected browser gets them.
    pub failed_runs: Vec<u64>,
    /// The caller's writes to it that got no answer, and may have arrived.
    pub unanswered_writes: Vec<Write>,
    /// It is stuck, and the caller can send the failure to this thread.
    pub stuck_worker: Option<ThreadId>,
    /// The commits that anyone has reviewed on GitHub.
    reviewed_on_github: Vec<String>,
}

pub struct SeenPush {
    pub push: Push,
    pub seen_at: Time,
    first_base_head: Option<String>,
}

impl FromRow for SeenPush {
    fn from_row(row: &Row) -> Result<Self> {
        Ok(Self {
            push: Push {
                head: row.get("head")?,
                base_branch: row.get("base")?,
                base_head: row.get("base_head")?,
            },
            seen_at: row.get("seen_at")?,
            first_base_head: row.get("first_base_head")?,
        })
    }
}

impl PrSummary {
    pub fn recipient(&self) -> Option<&Thread> {
        recipient(&self.threads)
    }

    pub fn status(&self) -> Result<&Status> {
        self.pr.last_known().ok_or_else(|| {
            let cause = self.pr.error().map_or("It is read with the next refresh.", |error| &error.message);
            Error::Conflict(format!("GitHub has not said yet which commit this pull request is at. {cause}"))
        })
    }

    /// Returns the push that a commit's id, or its start, names. Only heads of this PR are found.
    pub fn find_push(&self, commit: &str) -> Option<Push> {
        let commit = commit.to_ascii_lowercase();
        let is_named = |head: &str| commit.len() >= SHORTEST_PREFIX && head.starts_with(&commit);
        let seen = self.pushes.iter().find(|seen| is_named(&seen.push.head));
        seen.map(|seen| seen.push.clone()).or_else(|| {
            let head = self.reviewed_on_github.iter().chain(&self.reviewed).find(|head| is_named(head))?;
            self.unseen_push(head)
        })
    }

    pub(crate) fn push(&self, commit: &str) -> Result<Push> {
        self.status()?;
        self.find_push(commit).ok_or_else(|| {
            Error::Conflict(format!(
                "This pull request has not been seen at the commit {}. If that was just pushed, refresh and try again.",
                quoted(commit, 50)
            ))
        })
    }

    /// Returns what the author changed between two pushes. The earlier one is taken with the base that it was pushed
    /// on: against a base that was rewritten since, it would seem to hold that base's old commits.
    pub(super) async fn since(&self, repo: &Repo, earlier: &Push, later: &Push) -> Result<Arc<Diff>> {
        if earlier.head == later.head {
            return Ok(repo.since(later, later).await?);
        }
        let seen = self.pushes.iter().find(|seen| seen.push.head == earlier.head);
        let first_base = seen.and_then(|seen| seen.first_base_head.clone()).or(earlier.base_head.clone());
        Ok(repo.since(&Push { base_head: first_base, ..earlier.clone() }, later).await?)
    }

    /// A commit that Crewdeck never saw as the head is compared with the present base.
    pub(super) fn unseen_push(&self, head: &str) -> Option<Push> {
        Some(Push { head: head.to_owned(), ..self.pushes.first()?.push.clone() })
    }
}

impl Engine {
    #[boxed]
    pub async fn pr_summary(&self, caller: &Caller, id: &PrId) -> Result<PrSummary> {
        self.services.store.try_to_catch_up().await;
        let mut db = self.read().await?;
        let pr = prs::get(&mut db, id).await?;
        let pushes = db.all(sql!("SELECT * FROM pr_pushes WHERE pr_id = ? ORDER BY seq DESC", id)).await?;
        let mut reviews: Vec<(String, String, Time)> = db
            .all(sql!("SELECT reviewer, head, reviewed_at FROM reviewed_heads WHERE pr_id = ?", id))
            .await?;
        for review in pr.last_known().iter().flat_map(|status| &status.reviews) {
            let reviewed = review.commit.clone().zip(review.submitted_at);
            reviews.extend(reviewed.map(|(head, at)| (pushes::github_reviewer(&review.author), head, at)));
        }
        let is_own = |reviewer: &str| match reviewer.strip_prefix('@') {
            Some(login) => caller.is_on_github(login),
            None => reviewer == caller.id.as_str(),
        };
        let own = reviews.iter().filter(|(reviewer, ..)| is_own(reviewer)).max_by_key(|(.., at)| *at);
        let item = queue::load_some(&mut db, std::slice::from_ref(id)).await?.pop();
        let connection = connections::find(&mut db, caller, &pr.reference.repo.host).await?;
        let (checks, unsettled) = match connection {
            Some(_) => {
                (prs::checks(&mut db, id).await?, github_writes::unsettled(&mut db, &caller.id, id).await?)
            }
            None => Default::default(),
        };
        Ok(PrSummary {
            connected_as: connection.map(|connection| connection.login),
            failed_runs: runs_to_repeat(&checks),
            unanswered_writes: unsettled.into_iter().map(|(_, write)| write).collect(),
            stuck_worker: item.as_ref().and_then(|item| item.worker_to_send_to(caller)).cloned(),
            threads: seen_by(caller, threads_of(&mut db, id).await?),
            access: CodeAccess::of(&mut db, caller, &pr.reference.repo).await?,
            pushes,
            reviewed: own.map(|(_, head, _)| head.clone()),
            reviewed_on_github: reviews
                .into_iter()
                .filter(|(reviewer, ..)| reviewer.starts_with('@'))
                .map(|(_, head, _)| head)
                .collect(),
            claim: item.and_then(|item| item.claim),
            pr,
        })
    }

    /// Returns the PR after this one that waits for a reviewer. It passes over those that the caller has snoozed or
    /// has reviewed as they are, and those that someone else is on.
    #[boxed]
    pub async fn next_to_review(&self, caller: &Caller, after: &PrId) -> Result<Option<PrId>> {
        self.services.store.try_to_catch_up().await;
        let mut db = self.read().await?;
        let mut items = queue::load(&mut db, caller).await?;
        let reviewed = sql!(
            "SELECT p.id FROM reviewed_heads r JOIN prs p ON p.id = r.pr_id AND p.head = r.head \
             WHERE r.reviewer = ? AND p.state = 'open' AND r.reviewed_at >= COALESCE(p.handed_back_at, 0)",
            caller.id
        );
        let reviewed: Vec<PrId> = db.column(reviewed).await?;
        let start = items.iter().position(|item| item.pr.id == *after).unwrap_or_default();
        items.rotate_left(start);
        let next = items.into_iter().find(|item| {
            item.verdict.turn() == Turn::Reviewer
                && item.verdict.reason != Reason::CommentsWait
                && item.pr.id != *after
                && !item.is_snoozed
                && !reviewed.contains(&item.pr.id)
                && item.claim.as_ref().is_none_or(|claim| claim.person_id == caller.id)
        });
        Ok(next.map(|item| item.pr.id))
    }
}

/// Anyone can attach a PR's URL to a thread of their own, so the thread that produced it comes first.
pub(super) async fn threads_of(db: &mut Db<'_>, pr: &PrId) -> Result<Vec<Thread>> {
    let having_it = sql!(
        " JOIN thread_prs own ON own.thread_id = t.id WHERE own.pr_id = ? AND own.detached = 0 AND t.trashed = 0 \
         ORDER BY t.worktree_id IS NULL, own.produced_in IS NULL, t.archived, t.seq",
        pr
    );
    db.all(threads::select().then(having_it)).await
}

/// Returns the one of a PR's threads whose agent gets its comments.
pub(super) fn recipient(threads: &[Thread]) -> Option<&Thread> {
    threads.first().filter(|thread| thread.worktree.is_some())
}

//! A thread, as the API gives it.

use chrono::{DateTime, Utc};
use crewdeck_model::agent::{Activity, ThreadState};
use crewdeck_model::board::{Attention, Shelf};
use crewdeck_model::history::Agent;
use crewdeck_model::pr::{ChecksState, PrState, PullRequest, Readiness, ReviewState, Turn};
use crewdeck_model::thread;
use crewdeck_model::worktree::WorktreeState;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;
use utoipa::openapi::ObjectBuilder;

use crate::one_of;

#[derive(Serialize, Deserialize, ToSchema)]
pub struct Thread {
    pub id: String,
    pub title: String,
    #[schema(required)]
    pub lead_id: Option<String>,
    pub owner: String,
    pub host: String,
    #[schema(required)]
    pub branch: Option<String>,
    /// Its worktree's path; null when it has none, or it was reclaimed.
    #[schema(required)]
    pub worktree: Option<String>,
    #[schema(required)]
    pub worktree_id: Option<String>,
    pub archived: bool,
    pub pinned: bool,
    pub running: bool,
    /// `blocked`: it waits for a person, or its last turn was denied a permission. `done`: its last turn ended.
    #[schema(schema_with = thread_states)]
    pub state: ThreadState,
    /// The agent that last worked in it, or was last asked to.
    #[schema(required, value_type = Option<String>)]
    pub agent: Option<Agent>,
    /// When its agent last wrote anything.
    #[schema(required)]
    pub active_at: Option<DateTime<Utc>>,
    /// One line of its last answer; null for whoever may not see its evidence.
    #[schema(required)]
    pub last_answer: Option<String>,
    /// A run has left an answer that neither its owner nor its lead has read.
    pub answer_unread: bool,
    /// `permission` or `quota`, while its agent waits for that.
    #[schema(required, value_type = Option<String>)]
    pub waits_for: Option<Activity>,
    /// Its last run failed, and no turn has begun since.
    pub run_failed: bool,
    /// Set while its host is offline. Its PR is still refreshed; all else is as of then.
    #[schema(required)]
    pub host_offline_since: Option<DateTime<Utc>>,
    /// Its host was revoked, and will not come back unless it joins again.
    #[serde(default)]
    #[schema(required)]
    pub host_revoked: bool,
    pub settled: bool,
    /// The default board lists it.
    pub on_board: bool,
    pub watched: bool,
    /// Bad news of its workers goes straight to them.
    #[serde(default)]
    #[schema(required)]
    pub tells_workers: bool,
    /// The team may read its conversation.
    pub shared: bool,
    /// The team may see its task, last answer, test commands and cost.
    pub evidence_shared: bool,
    /// Its current pull request.
    #[schema(required)]
    pub pr: Option<Pr>,
    /// While `pr` is null and GitHub has not said that there is none, the reason.
    #[schema(required)]
    pub pr_unknown: Option<String>,
    /// Another thread has the same pull request.
    pub shares_pr: bool,
    /// The board lists it among those that need attention.
    pub needs_attention: bool,
    pub created_at: DateTime<Utc>,
}

/// While `error` is set, the other facts are as old as `checked_at`.
#[derive(Serialize, Deserialize, ToSchema)]
pub struct Pr {
    /// The same as in `/review`.
    pub id: String,
    pub url: String,
    pub number: u32,
    /// Empty until it has been read.
    pub title: String,
    #[schema(schema_with = states)]
    pub state: String,
    pub draft: bool,
    #[schema(schema_with = checks_states)]
    pub checks: ChecksState,
    /// The names of the failing checks, sorted.
    pub failing: Vec<String>,
    /// Those of `failing` that fail on the base branch too.
    pub failing_on_base: Vec<String>,
    /// What pending checks wait for, when it is an approval or a required check that has not reported.
    #[schema(required)]
    pub checks_wait_for: Option<String>,
    #[schema(schema_with = review_states)]
    pub review: ReviewState,
    /// The deciding reviews are of older commits. Such an approval makes an open PR's `review` `required`.
    pub pushed_since_review: bool,
    /// Whose turn it is, as in `/review`; null once it is finished.
    #[schema(required, value_type = Option<String>)]
    pub turn: Option<Turn>,
    #[schema(required)]
    pub why: Option<String>,
    pub ready_to_merge: bool,
    /// The last definite answer for its present commit; null before there is one.
    #[schema(required)]
    pub conflict: Option<bool>,
    pub in_merge_queue: bool,
    #[schema(required)]
    pub checked_at: Option<DateTime<Utc>>,
    #[schema(required)]
    pub error: Option<String>,
}

fn thread_states() -> ObjectBuilder {
    one_of(ThreadState::WORDS)
}

fn states() -> ObjectBuilder {
    one_of(PrState::WORDS.iter().chain(&["unknown"]))
}

fn checks_states() -> ObjectBuilder {
    one_of(ChecksState::WORDS)
}

fn review_states() -> ObjectBuilder {
    one_of(ReviewState::WORDS)
}

impl Thread {
    pub fn new(thread: thread::Thread, now: DateTime<Utc>) -> Self {
        let on_board = Shelf::of(&thread, now) == Shelf::Active;
        Self {
            id: thread.id.to_string(),
            lead_id: thread.lead.as_ref().map(|lead| lead.id.to_string()),
            branch: thread.branch().map(str::to_owned),
            worktree: thread
                .worktree
                .as_ref()
                .filter(|worktree| worktree.state != WorktreeState::Reclaimed)
                .map(|worktree| worktree.path.to_string()),
            worktree_id: thread.worktree.as_ref().map(|worktree| worktree.id.to_string()),
            running: thread.is_running(now),
            waits_for: thread.waits_for,
            run_failed: thread.ending == Some(ThreadState::Failed),
            state: thread.state(now),
            agent: thread.agent,
            active_at: thread.active_at,
            answer_unread: thread.has_unread_answer,
            host_revoked: thread.host_is_revoked,
            host_offline_since: thread.host_away_since,
            on_board,
            settled: thread.is_settled(now),
            pr_unknown: thread.why_pr_is_unknown().map(str::to_owned),
            shares_pr: thread.shares_pr,
            needs_attention: on_board && Attention::of(&thread).is_some(),
            last_answer: thread.last_answer,
            title: thread.title,
            owner: thread.owner,
            host: thread.host,
            archived: thread.archived,
            pinned: thread.pinned,
            watched: thread.watched,
            tells_workers: thread.tells_workers,
            shared: thread.shared,
            evidence_shared: thread.evidence_shared,
            pr: thread.pr.map(Pr::from),
            created_at: thread.created_at,
        }
    }
}

impl From<PullRequest> for Pr {
    fn from(pr: PullRequest) -> Self {
        let status = pr.last_known();
        let verdict = pr.verdict();
        Self {
            id: pr.id.to_string(),
            checks_wait_for: status.and_then(|status| status.checks.awaited()),
            pushed_since_review: status.is_some_and(|status| status.pushed_since_review()),
            turn: verdict.as_ref().map(|verdict| verdict.turn()),
            ready_to_merge: verdict.as_ref().is_some_and(|verdict| verdict.readiness() == Readiness::ToMerge),
            why: verdict.map(|verdict| verdict.why),
            url: pr.reference.url(),
            number: pr.reference.number,
            title: status.map(|status| status.title.clone()).unwrap_or_default(),
            state: pr.state().map_or("unknown", PrState::as_str).to_owned(),
            draft: status.is_some_and(|status| status.draft),
            checks: status.map_or(ChecksState::Unknown, |status| status.checks.state),
            failing: status.map(|status| status.checks.failing.clone()).unwrap_or_default(),
            failing_on_base: status.map(|status| status.checks.on_base.clone()).unwrap_or_default(),
            review: status.map_or(ReviewState::None, |status| status.review_of_head()),
            conflict: status.and_then(|status| status.conflict_of_head()),
            in_merge_queue: status.is_some_and(|status| status.queue.queued),
            checked_at: pr.read_at(),
            error: pr.error().map(|error| error.message.clone()),
        }
    }
}

//! A thread, as the API gives it.

use chrono::{DateTime, Utc};
use crewdeck_model::board::Shelf;
use crewdeck_model::pr::{ChecksState, PrState, PullRequest, ReviewState};
use crewdeck_model::thread;
use crewdeck_model::worktree::WorktreeState;
use serde::Serialize;
use utoipa::ToSchema;
use utoipa::openapi::ObjectBuilder;

use crate::api::one_of;

#[derive(Serialize, ToSchema)]
pub struct Thread {
    id: String,
    title: String,
    #[schema(required)]
    lead_id: Option<String>,
    owner: String,
    host: String,
    #[schema(required)]
    branch: Option<String>,
    /// Its worktree's path; null when it has none, or it was reclaimed.
    #[schema(required)]
    worktree: Option<String>,
    #[schema(required)]
    worktree_id: Option<String>,
    archived: bool,
    pinned: bool,
    running: bool,
    /// `permission` or `quota`, while its agent waits for that.
    #[schema(required)]
    waits_for: Option<&'static str>,
    /// Its last run failed, and no turn has begun since.
    run_failed: bool,
    /// Set while its host is offline. Its PR is still refreshed; all else is as of then.
    #[schema(required)]
    host_offline_since: Option<DateTime<Utc>>,
    settled: bool,
    /// The default board lists it.
    on_board: bool,
    watched: bool,
    /// The team may read its conversation.
    shared: bool,
    /// Its current pull request.
    #[schema(required)]
    pr: Option<Pr>,
    created_at: DateTime<Utc>,
}

/// While `error` is set, the other facts are as old as `checked_at`.
#[derive(Serialize, ToSchema)]
pub struct Pr {
    url: String,
    number: u32,
    /// Empty until it has been read.
    title: String,
    #[schema(schema_with = states)]
    state: &'static str,
    draft: bool,
    #[schema(schema_with = checks_states)]
    checks: &'static str,
    /// The names of the failing checks, sorted.
    failing: Vec<String>,
    /// Those of `failing` that fail on the base branch too.
    failing_on_base: Vec<String>,
    #[schema(schema_with = review_states)]
    review: &'static str,
    /// The last definite answer; null before there is one.
    #[schema(required)]
    conflict: Option<bool>,
    in_merge_queue: bool,
    #[schema(required)]
    checked_at: Option<DateTime<Utc>>,
    #[schema(required)]
    error: Option<String>,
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
            waits_for: thread.waits_for.map(|activity| activity.as_str()),
            run_failed: thread.run_failed,
            host_offline_since: thread.host_away_since,
            on_board: Shelf::of(&thread, now) == Shelf::Active,
            settled: thread.is_settled(now),
            title: thread.title,
            owner: thread.owner,
            host: thread.host,
            archived: thread.archived,
            pinned: thread.pinned,
            watched: thread.watched,
            shared: thread.shared,
            pr: thread.pr.map(Pr::from),
            created_at: thread.created_at,
        }
    }
}

impl From<PullRequest> for Pr {
    fn from(pr: PullRequest) -> Self {
        let status = pr.status.as_ref();
        Self {
            url: pr.reference.url(),
            number: pr.reference.number,
            title: status.map(|status| status.title.clone()).unwrap_or_default(),
            state: pr.state().map_or("unknown", PrState::as_str),
            draft: status.is_some_and(|status| status.draft),
            checks: status.map_or(ChecksState::Unknown, |status| status.checks.state).as_str(),
            failing: status.map(|status| status.checks.failing.clone()).unwrap_or_default(),
            failing_on_base: status.map(|status| status.checks.on_base.clone()).unwrap_or_default(),
            review: status.map_or(ReviewState::None, |status| status.review).as_str(),
            conflict: status.and_then(|status| status.conflict),
            in_merge_queue: status.is_some_and(|status| status.queue.queued),
            checked_at: pr.checked_at,
            error: pr.error.map(|error| error.message),
        }
    }
}

//! GitHub's JSON, and how it becomes the model's types. Whatever an older server can lack is optional.

use crewdeck_model::Time;
use crewdeck_model::limits::TITLE_CHARS;
use crewdeck_model::pr::binding::Candidate;
use crewdeck_model::pr::{
    self, ChecksReading, Fingerprint, Obstacle, PrRef, PrState, QueueRemoval, Reading, ReviewState,
};
use crewdeck_model::repo::RepoRef;
use crewdeck_model::text::one_line;
use serde::Deserialize;

use super::checks::Commit;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Connection<T> {
    #[serde(default)]
    page_info: PageInfo,
    /// An item that the token cannot read is null.
    pub nodes: Option<Vec<Option<T>>>,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase")]
struct PageInfo {
    has_next_page: bool,
    end_cursor: Option<String>,
}

impl<T> Connection<T> {
    pub fn end_here(&mut self) {
        self.page_info = PageInfo::default();
    }

    pub fn next_cursor(&self) -> Option<String> {
        self.page_info.has_next_page.then(|| self.page_info.end_cursor.clone().unwrap_or_default())
    }
}

pub fn items<T>(connection: Option<Connection<T>>) -> impl Iterator<Item = T> {
    connection.and_then(|connection| connection.nodes).into_iter().flatten().flatten()
}

/// The only field of a small object.
#[derive(Deserialize)]
pub struct Named {
    #[serde(alias = "nameWithOwner", alias = "login", alias = "slug", alias = "oid", alias = "context")]
    pub name: String,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Repository {
    name_with_owner: String,
    default_branch_ref: Option<Named>,
    parent: Option<Named>,
    /// Only one of these two is asked for.
    pub pull_requests: Option<Connection<PrIdentity>>,
    object: Option<CommitPrs>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct CommitPrs {
    associated_pull_requests: Option<Connection<PrIdentity>>,
}

impl Repository {
    pub fn into_prs(self, host: &str) -> Option<super::BranchPrs> {
        let default_branch = self.default_branch_ref.map(|branch| branch.name);
        Some(super::BranchPrs {
            repo: RepoRef::from_full_name(host, &self.name_with_owner)?,
            parent: self.parent.and_then(|parent| RepoRef::from_full_name(host, &parent.name)),
            prs: items(self.pull_requests.or(self.object.and_then(|commit| commit.associated_pull_requests)))
                .filter_map(|pr| pr.into_candidate(host, default_branch.as_deref()))
                .collect(),
            default_branch,
        })
    }
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct PrIdentity {
    id: String,
    number: u32,
    state: String,
    created_at: Time,
    closed_at: Option<Time>,
    merged_at: Option<Time>,
    repository: Named,
    head_ref_name: String,
    head_ref_oid: String,
    head_repository: Option<Named>,
    author: Option<Named>,
}

impl PrIdentity {
    fn into_candidate(self, host: &str, default_branch: Option<&str>) -> Option<Candidate> {
        let repo = RepoRef::from_full_name(host, &self.repository.name)?;
        let head_repo = self.head_repository.and_then(|head| RepoRef::from_full_name(host, &head.name));
        Some(Candidate {
            from_default_branch: head_repo.as_ref() == Some(&repo)
                && default_branch == Some(&self.head_ref_name),
            node_id: self.id,
            reference: PrRef { repo, number: self.number },
            state: self.state.to_ascii_lowercase().parse::<PrState>().ok()?,
            created_at: self.created_at,
            finished_at: self.merged_at.or(self.closed_at),
            branch: self.head_ref_name,
            head: self.head_ref_oid,
            head_repo,
            author: self.author.map(|author| author.name),
        })
    }
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Facts {
    #[serde(flatten)]
    identity: PrIdentity,
    title: String,
    updated_at: Option<Time>,
    is_draft: Option<bool>,
    base_ref_name: String,
    base_ref_oid: Option<String>,
    mergeable: Option<String>,
    merge_state_status: Option<String>,
    review_decision: Option<String>,
    latest_opinionated_reviews: Option<Connection<Review>>,
    commits: Option<Connection<PrCommit>>,
    is_in_merge_queue: Option<bool>,
    merge_queue_entry: Option<QueueEntry>,
    timeline_items: Option<Connection<Removal>>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Review {
    id: String,
    /// A number, which GitHub sends as text.
    full_database_id: Option<String>,
    state: String,
    submitted_at: Option<Time>,
    author: Option<Named>,
    commit: Option<Named>,
}

#[derive(Deserialize)]
struct PrCommit {
    commit: Commit,
}

#[derive(Deserialize)]
struct QueueEntry {
    position: Option<u32>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Removal {
    id: Option<String>,
    created_at: Option<Time>,
    reason: Option<String>,
}

impl Facts {
    pub fn head(&self) -> &str {
        &self.identity.head_ref_oid
    }

    pub fn take_last_commit(&mut self) -> Option<Commit> {
        items(self.commits.take()).last().map(|last| last.commit)
    }

    /// `None` when its state or its repository's name makes no sense.
    pub fn into_reading(
        self,
        host: &str,
        checks: ChecksReading,
        fingerprint: Option<Fingerprint>,
    ) -> Option<Reading> {
        let pr = self.identity.into_candidate(host, None)?;
        let verdicts = items(self.latest_opinionated_reviews)
            .filter(|review| matches!(review.state.as_str(), "APPROVED" | "CHANGES_REQUESTED"));
        let reviews = verdicts.map(|review| pr::Review {
            approves: review.state == "APPROVED",
            id: review.id,
            // GitHub's own name for a deleted account.
            author: review.author.map_or("ghost".into(), |author| one_line(&author.name, 100)),
            submitted_at: review.submitted_at,
            number: review.full_database_id.and_then(|id| id.parse().ok()),
            commit: review.commit.map(|commit| commit.name),
        });
        let removal = items(self.timeline_items).last().and_then(|event| {
            Some(QueueRemoval {
                id: event.id?,
                at: event.created_at?,
                reason: one_line(&event.reason.unwrap_or_default().replace('_', " "), 200),
            })
        });
        Some(Reading {
            node_id: pr.node_id,
            reference: pr.reference,
            title: one_line(&self.title, TITLE_CHARS),
            state: pr.state,
            draft: self.is_draft.unwrap_or_default(),
            created_at: pr.created_at,
            updated_at: self.updated_at,
            finished_at: pr.finished_at,
            base: self.base_ref_name,
            base_head: self.base_ref_oid,
            branch: pr.branch,
            head: pr.head,
            conflict: match self.mergeable.as_deref() {
                Some("CONFLICTING") => Some(true),
                Some("MERGEABLE") => Some(false),
                _ => None,
            },
            obstacle: self
                .merge_state_status
                .and_then(|status| status.to_ascii_lowercase().parse::<Obstacle>().ok()),
            decision: match self.review_decision.as_deref() {
                Some("APPROVED") => Some(ReviewState::Approved),
                Some("CHANGES_REQUESTED") => Some(ReviewState::ChangesRequested),
                Some("REVIEW_REQUIRED") => Some(ReviewState::Required),
                _ => None,
            },
            reviews: reviews.collect(),
            checks,
            queued: self.is_in_merge_queue.unwrap_or(self.merge_queue_entry.is_some()),
            queue_position: self.merge_queue_entry.and_then(|entry| entry.position),
            queue_removal: removal,
            fingerprint,
        })
    }
}

//! GitHub's JSON for the text of a PR's reviews and threads.

use crewdeck_model::Time;
use crewdeck_model::diff::Side;
use crewdeck_model::discussion::{self, Handling, Remark, Subject, Topic, Writer, kept_text};
use crewdeck_model::text::one_line;
use serde::Deserialize;

use super::checks::safe_link;
use super::details::PATH_CHARS;
use super::wire::{Connection, Named, items};

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Discussion {
    head_ref_oid: String,
    author: Option<Actor>,
    commits: Option<Connection<LastCommit>>,
    reviews: Option<Connection<Comment>>,
    comments: Option<Connection<Comment>>,
    review_threads: Option<Threads>,
}

#[derive(Deserialize)]
struct LastCommit {
    commit: Option<Commit>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Commit {
    oid: String,
    committed_date: Option<Time>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Threads {
    total_count: usize,
    nodes: Vec<Option<Thread>>,
}

#[derive(Deserialize, PartialEq)]
struct Actor {
    #[serde(rename = "__typename")]
    kind: Option<String>,
    login: String,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Thread {
    is_resolved: Option<bool>,
    is_outdated: Option<bool>,
    path: Option<String>,
    line: Option<u32>,
    diff_side: Option<String>,
    comments: Option<Connection<Comment>>,
}

/// A review, a comment in a thread, or one on the whole PR.
#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Comment {
    id: Option<String>,
    state: Option<String>,
    body: Option<String>,
    url: Option<String>,
    #[serde(alias = "createdAt")]
    submitted_at: Option<Time>,
    author: Option<Actor>,
    author_association: Option<String>,
    author_can_push_to_repository: Option<bool>,
    viewer_did_author: Option<bool>,
    #[serde(alias = "originalCommit")]
    commit: Option<Named>,
    pull_request_review: Option<Box<Comment>>,
}

impl From<Discussion> for discussion::Discussion {
    fn from(pr: Discussion) -> Self {
        let is_own = |comment: &Comment| pr.author.is_some() && comment.author == pr.author;
        // The token's own person is also given the review that they have not submitted yet.
        let is_published = |comment: &Comment| !comment.is("PENDING") && !comment.is("DISMISSED");
        let reviews: Vec<_> = items(pr.reviews).filter(is_published).collect();

        let mut topics = Vec::new();
        for (index, review) in reviews.iter().enumerate() {
            let is_settled =
                reviews[index..].iter().any(|later| later.author == review.author && later.is("APPROVED"));
            let remark = review.remark(is_own(review)).filter(|remark| !remark.body.is_empty());
            topics.extend(
                remark.map(|remark| Topic { subject: Subject::Review { is_settled }, remarks: vec![remark] }),
            );
        }
        let threads = pr.review_threads.unwrap_or_default();
        for thread in threads.nodes.into_iter().flatten().filter(|thread| thread.is_resolved != Some(true)) {
            let is_outdated = thread.is_outdated == Some(true);
            let subject = Subject::Code {
                path: one_line(&thread.path.unwrap_or_default(), PATH_CHARS),
                line: if is_outdated { None } else { thread.line },
                side: if thread.diff_side.as_deref() == Some("LEFT") { Side::Old } else { Side::New },
                is_outdated,
            };
            let comments = items(thread.comments).filter(is_published);
            let remarks: Vec<_> = comments.filter_map(|comment| comment.remark(is_own(&comment))).collect();
            if !remarks.is_empty() {
                topics.push(Topic { subject, remarks });
            }
        }

        let last_review = reviews
            .iter()
            .rfind(|review| review.is("COMMENTED") && review.writer() == Writer::Trusted && !is_own(review));
        // For some seconds after a push, the last commit is still the one before it.
        let head_commit =
            items(pr.commits).find_map(|last| last.commit).filter(|last| last.oid == pr.head_ref_oid);
        Self {
            committed_at: head_commit.and_then(|commit| commit.committed_date),
            author_wrote_at: items(pr.comments)
                .filter(is_own)
                .filter_map(|comment| comment.submitted_at)
                .max(),
            reviewed_head: last_review.and_then(|review| Some(review.commit.as_ref()?.name.clone())),
            head: pr.head_ref_oid,
            topics,
            thread_count: threads.total_count,
            bot_rounds: Vec::new(),
        }
    }
}

impl Comment {
    fn is(&self, state: &str) -> bool {
        self.state.as_deref() == Some(state)
    }

    /// A member of the organisation may have no write access, so the association counts only where GitHub says no more.
    fn writer(&self) -> Writer {
        let Some(author) = &self.author else { return Writer::Stranger };
        if author.kind.as_deref() == Some("Bot") || author.login.ends_with("[bot]") {
            return Writer::Bot;
        }
        let review = self.pull_request_review.as_deref().unwrap_or(self);
        let is_associated =
            matches!(self.author_association.as_deref(), Some("OWNER" | "MEMBER" | "COLLABORATOR"));
        if review.author_can_push_to_repository.unwrap_or(is_associated)
            || self.viewer_did_author == Some(true)
        {
            return Writer::Trusted;
        }
        Writer::Stranger
    }

    /// A comment has the time at which it was drafted, and a reply the commit of its thread. Its review has the true ones.
    fn remark(&self, is_by_pr_author: bool) -> Option<Remark> {
        let review = self.pull_request_review.as_deref().unwrap_or(self);
        Some(Remark {
            id: self.id.clone()?,
            author: self.author.as_ref().map_or("ghost".into(), |author| one_line(&author.login, 100)),
            writer: self.writer(),
            is_by_pr_author,
            is_by_viewer: self.viewer_did_author == Some(true),
            body: kept_text(self.body.as_deref().unwrap_or_default()),
            url: safe_link(self.url.clone()),
            created_at: review.submitted_at.max(self.submitted_at)?,
            commit: review.commit.as_ref().or(self.commit.as_ref()).map(|commit| commit.name.clone()),
            handling: Handling::Stranger,
            copy_of: None,
        })
    }
}

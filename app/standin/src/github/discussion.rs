//! A PR's reviews, threads and comments, and those as GraphQL objects.

use chrono::TimeDelta;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::objects::time;
use super::{Pr, World};

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Review {
    /// Reviews and comments are counted together, and each is written that many seconds after the PR was opened.
    pub id: u32,
    pub author: String,
    pub state: String,
    /// What it reviewed; `None` for whatever the head is.
    pub commit: Option<String>,
    #[serde(default)]
    pub body: String,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Thread {
    pub path: String,
    pub line: u32,
    /// Its line counts in the base.
    #[serde(default)]
    pub is_left: bool,
    #[serde(default)]
    pub start_line: Option<u32>,
    #[serde(default)]
    pub is_resolved: bool,
    pub comments: Vec<Comment>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Comment {
    /// As [`Review::id`].
    pub id: u32,
    pub author: String,
    pub body: String,
    /// As [`Review::commit`].
    pub commit: Option<String>,
    /// The review that it was sent with. Without one, it has a review of its own.
    #[serde(default)]
    pub review: Option<u32>,
}

impl Pr {
    /// Takes `APPROVED` or `CHANGES_REQUESTED`, which replace the author's earlier verdict, or `COMMENTED`.
    pub fn review(&mut self, author: &str, state: &str) -> &mut Self {
        self.review_saying(author, state, "")
    }

    pub fn review_saying(&mut self, author: &str, state: &str, body: &str) -> &mut Self {
        let Comment { id, author, body, commit, .. } = self.new_comment(author, body);
        let review = Review { id, author, state: state.into(), commit, body };
        let is_verdict = review.is_verdict();
        self.reviews
            .retain(|earlier| !(is_verdict && earlier.is_verdict() && earlier.author == review.author));
        self.reviews.push(review);
        let blocked = self.reviews.iter().any(|review| review.state == "CHANGES_REQUESTED");
        if let Some(decision) = self.decision.as_mut().filter(|_| is_verdict) {
            *decision = if blocked { "CHANGES_REQUESTED" } else { "APPROVED" }.into();
        }
        self
    }

    pub fn open_thread(&mut self, author: &str, path: &str, line: u32, body: &str) -> &mut Self {
        let comments = vec![self.new_comment(author, body)];
        self.threads.push(Thread {
            path: path.into(),
            line,
            is_left: false,
            start_line: None,
            is_resolved: false,
            comments,
        });
        self
    }

    /// Replies in the last thread. It panics if there is none.
    pub fn reply(&mut self, author: &str, body: &str) -> &mut Self {
        let comment = self.new_comment(author, body);
        let last = self.threads.len() - 1;
        self.threads[last].comments.push(comment);
        self
    }

    pub fn comment(&mut self, author: &str, body: &str) -> &mut Self {
        self.comments.push(self.new_comment(author, body));
        self
    }

    pub(super) fn new_comment(&self, author: &str, body: &str) -> Comment {
        Comment {
            id: self.last_id() + 1,
            author: author.into(),
            body: body.into(),
            commit: Some(self.head.clone()),
            review: None,
        }
    }

    fn last_id(&self) -> u32 {
        let comments = self.threads.iter().flat_map(|thread| &thread.comments).chain(&self.comments);
        comments
            .map(|comment| comment.id)
            .chain(self.reviews.iter().map(|review| review.id))
            .max()
            .unwrap_or_default()
    }
}

impl Review {
    fn is_verdict(&self) -> bool {
        matches!(self.state.as_str(), "APPROVED" | "CHANGES_REQUESTED")
    }
}

/// Returns a field of the PR that comes of what was written on it.
pub fn field(world: &World, repo: usize, pr: &Pr, name: &str, author: Option<&str>) -> Option<Value> {
    let objects = Objects { world, repo, pr };
    Some(match name {
        // Writing moves it, and resolving a thread does not.
        "updatedAt" => json!(objects.written_at(pr.last_id())),
        "latestOpinionatedReviews" | "latestReviews" => {
            let counts = |review: &&Review| review.is_verdict() && objects.can_push(&review.author);
            pr.reviews.iter().filter(counts).map(|review| objects.review(review)).collect()
        }
        "reviews" => {
            let comments = pr.threads.iter().flat_map(|thread| &thread.comments);
            let mut all: Vec<_> = comments
                .filter(|comment| comment.review.is_none())
                .map(review_of)
                .chain(pr.reviews.iter().cloned())
                .collect();
            all.retain(|review| author.is_none_or(|author| author == review.author));
            all.retain(|review| review.state != "PENDING" || review.author == world.viewer);
            all.sort_by_key(|review| review.id);
            all.iter().map(|review| objects.review(review)).collect()
        }
        "reviewThreads" => {
            pr.threads.iter().enumerate().map(|(index, thread)| objects.thread(index, thread)).collect()
        }
        "comments" => pr.comments.iter().map(|comment| objects.comment("IssueComment", comment)).collect(),
        _ => return None,
    })
}

/// A comment that is written alone gets a review of its own, with no text.
fn review_of(comment: &Comment) -> Review {
    let Comment { id, author, commit, .. } = comment.clone();
    Review { id, author, state: "COMMENTED".into(), commit, body: String::new() }
}

/// GraphQL gives an app's login without the ending that REST and the pages show.
pub fn actor(login: &str) -> Value {
    match login.strip_suffix("[bot]") {
        Some(app) => json!({ "__typename": "Bot", "login": app }),
        None => json!({ "__typename": "User", "login": login }),
    }
}

struct Objects<'a> {
    world: &'a World,
    repo: usize,
    pr: &'a Pr,
}

impl Objects<'_> {
    fn can_push(&self, login: &str) -> bool {
        !login.ends_with("[bot]") && !self.world.strangers.iter().any(|stranger| stranger == login)
    }

    fn written_at(&self, id: u32) -> String {
        time(self.pr.created_at + TimeDelta::seconds(id.into()))
    }

    fn commit(&self, oid: Option<&String>) -> Value {
        json!({ "__typename": "Commit", "oid": oid.unwrap_or(&self.pr.head) })
    }

    fn comment(&self, kind: &str, Comment { id, author, body, .. }: &Comment) -> Value {
        let number = self.pr.number;
        let anchor = if kind == "PullRequestReview" { "pullrequestreview-" } else { "discussion_r" };
        json!({
            "__typename": kind, "id": format!("{kind}_{}_{number}_{id}", self.repo), "body": body,
            "url": format!("https://github.com/{}/pull/{number}#{anchor}{id}", self.world.repos[self.repo].full_name),
            "createdAt": self.written_at(*id), "author": actor(author), "viewerDidAuthor": *author == self.world.viewer,
            "authorAssociation": if self.can_push(author) { "MEMBER" } else { "NONE" },
        })
    }

    fn review(&self, review: &Review) -> Value {
        let Review { id, author, state, commit, body } = review.clone();
        let mut object =
            self.comment("PullRequestReview", &Comment { id, author, body, commit: None, review: None });
        let comments = self.pr.threads.iter().flat_map(|thread| &thread.comments);
        let own = comments.filter(|comment| comment.review.unwrap_or(comment.id) == id);
        object["comments"] = own.map(|comment| self.comment("PullRequestReviewComment", comment)).collect();
        object["state"] = json!(state);
        object["fullDatabaseId"] = json!((5_000_000_000 + u64::from(id)).to_string());
        object["submittedAt"] = object["createdAt"].clone();
        object["authorCanPushToRepository"] = json!(self.can_push(&review.author));
        object["commit"] = self.commit(commit.as_ref());
        object
    }

    fn thread(&self, index: usize, thread: &Thread) -> Value {
        let comment = |comment: &Comment| {
            let mut object = self.comment("PullRequestReviewComment", comment);
            object["state"] = json!("SUBMITTED");
            // A reply has the commit on which its thread was opened.
            object["originalCommit"] = self.commit(thread.comments[0].commit.as_ref());
            object["pullRequestReview"] = self.review(&review_of(comment));
            object
        };
        json!({
            "__typename": "PullRequestReviewThread", "path": thread.path, "line": thread.line, "diffSide": if thread.is_left { "LEFT" } else { "RIGHT" },
            "id": format!("THREAD_{}_{}_{index}", self.repo, self.pr.number),
            "isResolved": thread.is_resolved, "isOutdated": false,
            "comments": Value::from_iter(thread.comments.iter().map(comment)),
        })
    }
}

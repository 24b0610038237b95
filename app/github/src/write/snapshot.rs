//! Reading a PR as one person sees it.

use crewdeck_model::text::one_line;
use crewdeck_model::write::{
    MergeMethod, MergeRules, OwnReview, ReviewThread, ReviewVerdict, Snapshot, Write,
};
use serde_json::{Value, json};

const FRAGMENTS: &str = include_str!("snapshot.graphql");

/// What is read beside the PR's own facts.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Part {
    Facts,
    Reviews,
    /// It comes with the reviews.
    Threads,
    Run(u64),
}

impl Part {
    pub fn that_shows(write: &Write) -> Self {
        match write {
            Write::Review { .. } => Self::Reviews,
            Write::Reply { .. } | Write::Resolve { .. } => Self::Threads,
            Write::Rerun { run, .. } => Self::Run(*run),
            _ => Self::Facts,
        }
    }
}

pub fn query(node_id: &str, login: &str, part: Part) -> (String, Value) {
    let (declared, spread, variables) = match part {
        Part::Facts | Part::Run(_) => ("", "", json!({ "id": node_id })),
        Part::Reviews => (", $login: String!", "...Reviews", json!({ "id": node_id, "login": login })),
        Part::Threads => (", $login: String!", "...Threads", json!({ "id": node_id, "login": login })),
    };
    (
        format!(
            "query Snapshot($id: ID!{declared}) {{ node(id: $id) {{ ...Facts {spread} }} }}\n{FRAGMENTS}"
        ),
        variables,
    )
}

/// A list that did not arrive must not pass for an empty one, since a write that is in it would be sent again.
pub fn parse(pr: &Value, part: Part) -> Option<Snapshot> {
    let has_reviews = matches!(part, Part::Reviews | Part::Threads);
    Some(Snapshot {
        state: pr["state"].as_str()?.to_ascii_lowercase().parse().ok()?,
        head: text(&pr["headRefOid"])?,
        base: text(&pr["baseRefName"])?,
        is_draft: pr["isDraft"] == true,
        is_own: pr["viewerDidAuthor"] == true,
        is_queued: pr["isInMergeQueue"] == true,
        has_auto_merge: pr["autoMergeRequest"].is_object(),
        rules: rules(pr),
        own_reviews: if has_reviews { list(&pr["reviews"], review)? } else { Vec::new() },
        threads: if part == Part::Threads { list(&pr["reviewThreads"], thread)? } else { Vec::new() },
        run: None,
    })
}

/// What a server does not say is left for it to refuse.
fn rules(pr: &Value) -> MergeRules {
    let repo = &pr["repository"];
    let mut methods: Vec<_> = [
        (MergeMethod::Merge, "mergeCommitAllowed"),
        (MergeMethod::Squash, "squashMergeAllowed"),
        (MergeMethod::Rebase, "rebaseMergeAllowed"),
    ]
    .into_iter()
    .filter_map(|(method, switch)| (repo[switch] != false).then_some(method))
    .collect();
    methods.sort_by_key(|method| repo["viewerDefaultMergeMethod"] != method.as_str().to_ascii_uppercase());
    MergeRules {
        methods,
        has_queue: pr["isMergeQueueEnabled"] == true,
        allows_auto_merge: repo["autoMergeAllowed"] == true,
        may_push: !matches!(repo["viewerPermission"].as_str(), Some("READ" | "TRIAGE")),
        default_branch: repo["defaultBranchRef"]["name"].as_str().map(|name| one_line(name, 300)),
    }
}

fn review(review: &Value) -> Option<OwnReview> {
    let comments = &review["comments"];
    Some(OwnReview {
        id: text(&review["id"])?,
        verdict: match review["state"].as_str()? {
            "APPROVED" => Some(ReviewVerdict::Approve),
            "CHANGES_REQUESTED" => Some(ReviewVerdict::RequestChanges),
            "COMMENTED" => Some(ReviewVerdict::Comment),
            _ => None,
        },
        is_pending: review["state"] == "PENDING",
        head: text(&review["commit"]["oid"]),
        body: text(&review["body"])?,
        comments: list(comments, |comment| text(&comment["body"])).unwrap_or_default(),
        comment_count: comments["totalCount"].as_u64().map_or(usize::MAX, |count| count as usize),
    })
}

fn thread(thread: &Value) -> Option<ReviewThread> {
    let own =
        thread["comments"]["nodes"].as_array()?.iter().filter(|comment| comment["viewerDidAuthor"] == true);
    Some(ReviewThread {
        id: text(&thread["id"])?,
        first_comment: text(&thread["opening"]["nodes"][0]["id"]).unwrap_or_default(),
        is_resolved: thread["isResolved"] == true,
        own_comments: own.filter_map(|comment| text(&comment["id"]).zip(text(&comment["body"]))).collect(),
    })
}

fn list<T>(connection: &Value, item: impl Fn(&Value) -> Option<T>) -> Option<Vec<T>> {
    connection["nodes"].as_array()?.iter().map(item).collect()
}

fn text(value: &Value) -> Option<String> {
    value.as_str().map(str::to_owned)
}

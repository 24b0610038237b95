//! Every request by which Crewdeck changes something on GitHub. People's words travel as variables, never in the text.

use crewdeck_model::diff::Side;
use crewdeck_model::write::{LineComment, Write};
use serde_json::{Value, json};

pub enum Request {
    Mutation {
        field: &'static str,
        text: String,
        input: Value,
    },
    /// A POST to this path under the repository.
    Rest(String),
}

pub fn request(pr: &str, write: &Write) -> Request {
    let upper = |word: &str| word.to_ascii_uppercase();
    let (field, input) = match write {
        Write::Rerun { run, .. } => return Request::Rest(format!("actions/runs/{run}/rerun-failed-jobs")),
        Write::Review { head, verdict, body, comments, .. } => {
            let mut input =
                json!({ "pullRequestId": pr, "commitOID": head, "event": upper(verdict.as_str()) });
            if !body.is_empty() {
                input["body"] = json!(body);
            }
            if !comments.is_empty() {
                input["threads"] = comments.iter().map(thread).collect();
            }
            ("addPullRequestReview", input)
        }
        Write::Reply { thread, body, .. } => {
            ("addPullRequestReviewThreadReply", json!({ "pullRequestReviewThreadId": thread, "body": body }))
        }
        Write::Resolve { thread } => ("resolveReviewThread", json!({ "threadId": thread })),
        Write::MarkReady => ("markPullRequestReadyForReview", json!({ "pullRequestId": pr })),
        Write::UpdateBranch { head } => {
            ("updatePullRequestBranch", json!({ "pullRequestId": pr, "expectedHeadOid": head }))
        }
        Write::Merge { head, method } => (
            "mergePullRequest",
            json!({ "pullRequestId": pr, "expectedHeadOid": head, "mergeMethod": upper(method.as_str()) }),
        ),
        Write::Enqueue { head } => {
            ("enqueuePullRequest", json!({ "pullRequestId": pr, "expectedHeadOid": head }))
        }
        Write::AutoMerge { head, method } => (
            "enablePullRequestAutoMerge",
            json!({ "pullRequestId": pr, "expectedHeadOid": head, "mergeMethod": upper(method.as_str()) }),
        ),
        Write::StopAutoMerge => ("disablePullRequestAutoMerge", json!({ "pullRequestId": pr })),
    };
    let name = upper(&field[..1]) + &field[1..];
    let text =
        format!("mutation {name}($input: {name}Input!) {{ {field}(input: $input) {{ clientMutationId }} }}");
    Request::Mutation { field, text, input }
}

fn thread(LineComment { path, lines, body }: &LineComment) -> Value {
    let side = if lines.side == Side::Old { "LEFT" } else { "RIGHT" };
    let mut thread = json!({ "path": path, "line": lines.last, "side": side, "body": body });
    if lines.first < lines.last {
        thread["startLine"] = lines.first.into();
        thread["startSide"] = side.into();
    }
    thread
}

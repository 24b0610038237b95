//! GitHub's mutations, with the refusals that it documents or that others have reported.

use std::ops::Range;
use std::path::Path;

use axum::Json;
use axum::response::{IntoResponse, Response};
use serde_json::{Value, json};

use super::execute::Document;
use super::objects::merge_state;
use super::{Mishap, Pr, Thread, World};
use crate::git::bare_git;

const UNPROCESSABLE: &str = "UNPROCESSABLE";

/// An error's type and its message.
type Refusal = (&'static str, String);

pub fn run(world: &mut World, document: &Document<'_>) -> Response {
    let fields = document.root.as_ref().map(|root| document.fields(root, None)).unwrap_or_default();
    let [field] = fields[..] else {
        return Json(json!({ "errors": [{ "message": "Send one mutation" }] })).into_response();
    };
    let name = field.name.as_str();
    let input = document.arguments(field).remove("input").unwrap_or_default();
    let mishap = world.writes.mishaps.pop_front();
    let answer = match apply(world, name, input, mishap.as_ref()) {
        Ok(()) => json!({ "data": { name: { "clientMutationId": null } } }),
        Err((kind, message)) => {
            json!({ "data": { name: null }, "errors": [{ "type": kind, "message": message, "path": [name] }] })
        }
    };
    Mishap::garble(mishap.as_ref(), world, Json(answer).into_response())
}

fn apply(world: &mut World, name: &str, mut input: Value, mishap: Option<&Mishap>) -> Result<(), Refusal> {
    let id =
        ["pullRequestId", "threadId", "pullRequestReviewThreadId"].iter().find_map(|key| input[key].as_str());
    let id = id.unwrap_or_default().to_owned();
    let missing = || ("NOT_FOUND", format!("Could not resolve to a node with the global id of '{id}'."));
    let (repo, number) = world.by_id(&id).map(|(repo, pr)| (repo, pr.number as usize)).ok_or_else(missing)?;
    match mishap {
        Some(Mishap::LostRequest) => return Ok(()),
        Some(Mishap::Push(head)) => world.repos[repo].prs[number - 1].head.clone_from(head),
        Some(Mishap::DroppedThread) => drop(input["threads"].as_array_mut().and_then(Vec::pop)),
        _ => {}
    }
    let login = world.viewer.clone();
    let is_talk = name.starts_with("addPullRequestReview");
    let permission = if is_talk { "pull_requests" } else { "contents" };
    if world.writes.lacking.iter().any(|lacking| lacking == permission) {
        return Err(("FORBIDDEN", "Resource not accessible by personal access token".into()));
    }
    if !is_talk && world.strangers.contains(&login) {
        return Err((
            "FORBIDDEN",
            format!("{login} does not have the correct permissions to execute `{name}`"),
        ));
    }

    // It works on a copy, so that a refusal changes nothing.
    let mut pr = world.repos[repo].prs[number - 1].clone();
    if input["expectedHeadOid"].as_str().is_some_and(|expected| expected != pr.head) {
        return refuse("Head branch was modified. Review and try the merge again.");
    }
    let thread = id
        .rsplit('_')
        .next()
        .and_then(|index| index.parse::<usize>().ok())
        .filter(|index| *index < pr.threads.len());
    match name {
        "addPullRequestReview" => review(&mut pr, &login, &input, world.repos[repo].git_dir.as_deref())?,
        "addPullRequestReviewThreadReply" => {
            let comment = pr.new_comment(&login, input["body"].as_str().unwrap_or_default());
            pr.threads[thread.ok_or_else(missing)?].comments.push(comment);
        }
        "resolveReviewThread" => pr.threads[thread.ok_or_else(missing)?].is_resolved = true,
        _ if pr.state != "OPEN" => return refuse("Pull Request is not mergeable"),
        "markPullRequestReadyForReview" => pr.draft = false,
        "disablePullRequestAutoMerge" => pr.auto_merge = false,
        "updatePullRequestBranch" if pr.mergeable == "CONFLICTING" => {
            return refuse("merge conflict between base and head");
        }
        "updatePullRequestBranch" => {
            pr.head = format!("{:040x}", 0xa000 + world.writes.done.len());
            pr.merge_state = "CLEAN".into();
        }
        "mergePullRequest" | "enqueuePullRequest" | "enablePullRequestAutoMerge" => {
            merge(world, repo, &mut pr, name, &input)?
        }
        _ => return Err(("undefinedField", format!("Field '{name}' doesn't exist on type 'Mutation'"))),
    }
    world.repos[repo].prs[number - 1] = pr;
    world.writes.done.push(format!("{login} {name}"));
    Ok(())
}

fn refuse<T>(message: &str) -> Result<T, Refusal> {
    Err((UNPROCESSABLE, message.into()))
}

fn review(pr: &mut Pr, login: &str, input: &Value, git_dir: Option<&Path>) -> Result<(), Refusal> {
    let body = input["body"].as_str().unwrap_or_default();
    let threads = input["threads"].as_array().map_or(&[][..], Vec::as_slice);
    if pr.reviews.iter().any(|review| review.author == login && review.state == "PENDING") {
        return refuse("User can only have one pending review per pull request");
    }
    let state = match input["event"].as_str() {
        Some("APPROVE") if pr.author == login => {
            return refuse("Review Can not approve your own pull request");
        }
        Some("REQUEST_CHANGES") if pr.author == login => {
            return refuse("Review Can not request changes on your own pull request");
        }
        Some("APPROVE") => "APPROVED",
        _ if body.is_empty() && threads.is_empty() => {
            return refuse("You need to leave a comment indicating the requested changes.");
        }
        Some("REQUEST_CHANGES") => "CHANGES_REQUESTED",
        Some(_) => "COMMENTED",
        None => "PENDING",
    };
    let commit = input["commitOID"].as_str().unwrap_or(&pr.head).to_owned();
    let id = pr.new_comment(login, body).id;
    pr.review_saying(login, state, body);
    if let Some(review) = pr.reviews.last_mut() {
        review.commit = Some(commit.clone());
    }
    for thread in threads {
        let number = |key: &str| thread[key].as_u64().map(|number| number as u32);
        let (path, line) = (thread["path"].as_str().unwrap_or_default(), number("line").unwrap_or_default());
        let (is_left, start_line) = (thread["side"] == "LEFT", number("startLine"));
        let is_within =
            |hunk: &Range<u32>| hunk.contains(&line) && hunk.contains(&start_line.unwrap_or(line));
        if start_line >= Some(line)
            || git_dir
                .is_some_and(|repo| !hunks(repo, &pr.base_head, &commit, path, is_left).iter().any(is_within))
        {
            return refuse("Line could not be resolved");
        }
        let mut comment = pr.new_comment(login, thread["body"].as_str().unwrap_or_default());
        (comment.review, comment.commit) = (Some(id), Some(commit.clone()));
        pr.threads.push(Thread {
            path: path.into(),
            line,
            is_left,
            start_line,
            is_resolved: false,
            comments: vec![comment],
        });
    }
    Ok(())
}

/// Returns the lines that git's own diff of the PR shows of one side of a file.
fn hunks(git_dir: &Path, base: &str, head: &str, path: &str, is_left: bool) -> Vec<Range<u32>> {
    let diff = bare_git()
        .env("GIT_CONFIG_NOSYSTEM", "1")
        .arg("--git-dir")
        .arg(git_dir)
        .args(["diff", "--end-of-options", &format!("{base}...{head}"), "--", path])
        .output();
    let range = |header: &str| {
        let side = header.strip_prefix("@@ ")?.split(' ').nth(usize::from(!is_left))?.get(1..)?;
        let (start, count) = side.split_once(',').unwrap_or((side, "1"));
        let start: u32 = start.parse().ok()?;
        Some(start..start + count.parse::<u32>().ok()?)
    };
    String::from_utf8_lossy(&diff.map(|diff| diff.stdout).unwrap_or_default())
        .lines()
        .filter_map(range)
        .collect()
}

fn merge(world: &mut World, repo: usize, pr: &mut Pr, name: &str, input: &Value) -> Result<(), Refusal> {
    let state = merge_state(world, repo, pr).to_owned();
    let now = world.now();
    let repo = &mut world.repos[repo];
    let method = input["mergeMethod"].as_str().unwrap_or_default();
    match name {
        _ if pr.in_stack => {
            return refuse(
                "This pull request is part of a stack and must be merged using the asynchronous merge REST API.",
            );
        }
        _ if pr.draft => return refuse("Pull Request is still a draft"),
        _ if repo.forbidden_methods.iter().any(|forbidden| forbidden == method) => {
            return refuse("This merge method is not allowed on this repository.");
        }
        "enablePullRequestAutoMerge" if !repo.allows_auto_merge => {
            return refuse("Auto merge is not allowed for this repository");
        }
        "enablePullRequestAutoMerge" if state == "CLEAN" && !repo.has_merge_queue => {
            return refuse("Pull request is in clean status");
        }
        "enablePullRequestAutoMerge" => pr.auto_merge = true,
        _ if pr.mergeable == "CONFLICTING" => return refuse("Pull Request is not mergeable"),
        _ if state == "BEHIND" => return refuse("The head branch is not up to date with the base branch."),
        _ if state == "BLOCKED" => {
            return refuse("Repository rule violations found: a required review or status check is missing.");
        }
        "enqueuePullRequest" if !repo.has_merge_queue => {
            return refuse("No merge queue found for this branch");
        }
        "enqueuePullRequest" => pr.queued = true,
        _ if repo.has_merge_queue => return refuse("Changes must be made through the merge queue"),
        _ => {
            (pr.state, pr.finished_at, pr.mergeable) = ("MERGED".into(), Some(now), "UNKNOWN".into());
            for other in repo.prs.iter_mut().filter(|other| other.conflicts_with.contains(&pr.number)) {
                other.mergeable = "CONFLICTING".into();
            }
        }
    }
    Ok(())
}

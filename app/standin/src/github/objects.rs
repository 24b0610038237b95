//! The world as GraphQL objects. A connection is a plain array here, and `__error` stands for a
//! null with an entry in `errors`.

use chrono::{DateTime, SecondsFormat, TimeDelta, Utc};
use serde_json::{Map, Value, json};

use super::{Check, Pr, World};

/// A field whose value depends on its arguments, or would cost too much to build unasked.
pub fn computed(world: &World, parent: &Value, field: &str, args: &Map<String, Value>) -> Option<Value> {
    let text = |name: &str| args.get(name).and_then(Value::as_str);
    let repo = parent["__repo"].as_u64().map(|index| index as usize);
    Some(match (parent["__typename"].as_str()?, field) {
        ("Query", "node") => node(world, text("id")?),
        ("Query", "nodes") => args
            .get("ids")?
            .as_array()?
            .iter()
            .map(|id| node(world, id.as_str().unwrap_or_default()))
            .collect(),
        ("Query", "repository") => {
            let name = format!("{}/{}", text("owner")?, text("name")?);
            world.find(&name).map_or_else(
                || not_found(&format!("a Repository with the name '{name}'")),
                |index| repository(world, index),
            )
        }
        ("Repository", "pullRequest") => {
            let number = args.get("number")?;
            let found = world.by_id(&format!("PR_{}_{number}", repo?));
            found.map_or_else(
                || not_found(&format!("a PullRequest with the number of {number}")),
                |(repo, pr)| pull_request(world, repo, pr),
            )
        }
        // Only gh asks for these.
        ("Repository", "id") => json!(format!("REPO_{}", parent["nameWithOwner"].as_str()?)),
        ("Repository", "name") => json!(parent["nameWithOwner"].as_str()?.split_once('/')?.1),
        ("User", "id") => json!(format!("USER_{}", parent["login"].as_str()?)),
        ("User", "name") => Value::Null,
        ("PullRequest", "latestReviews") => parent["latestOpinionatedReviews"].clone(),
        ("PullRequestReview", "authorAssociation") => json!("MEMBER"),
        ("PullRequestReview", "body") => json!(""),
        ("CheckRun", "startedAt") => parent["checkSuite"]["createdAt"].clone(),
        ("CheckRun", "completedAt") => {
            json!((parent["status"] == "COMPLETED").then(|| &parent["checkSuite"]["createdAt"]))
        }
        ("Repository", "pullRequests") => {
            let repo = repo?;
            let in_state = |pr: &Pr| {
                args.get("states")
                    .and_then(Value::as_array)
                    .is_none_or(|states| states.contains(&json!(pr.state)))
            };
            let listed = |pr: &&Pr| {
                !pr.hidden && in_state(pr) && text("headRefName").is_none_or(|branch| branch == pr.branch)
            };
            world.repos[repo]
                .prs
                .iter()
                .rev()
                .filter(listed)
                .map(|pr| pull_request(world, repo, pr))
                .collect()
        }
        _ => return None,
    })
}

fn node(world: &World, id: &str) -> Value {
    match (id.split('_').next(), world.by_id(id)) {
        (Some("PR"), Some((repo, pr))) => pull_request(world, repo, pr),
        (Some("HEAD"), Some((repo, pr))) => head_commit(world, repo, pr),
        (Some("BASE"), Some((repo, pr))) => base_commit(world, repo, pr),
        _ => not_found(&format!("a node with the global id of '{id}'")),
    }
}

fn not_found(what: &str) -> Value {
    json!({ "__error": { "type": "NOT_FOUND", "message": format!("Could not resolve to {what}.") } })
}

fn time(time: DateTime<Utc>) -> String {
    time.to_rfc3339_opts(SecondsFormat::Secs, true)
}

fn named_repository(full_name: &str) -> Value {
    json!({ "__typename": "Repository", "nameWithOwner": full_name })
}

fn repository(world: &World, index: usize) -> Value {
    let repo = &world.repos[index];
    json!({
        "__typename": "Repository", "__repo": index, "nameWithOwner": repo.full_name,
        "defaultBranchRef": { "__typename": "Ref", "name": "main" },
        "parent": repo.parent.as_deref().map(named_repository),
    })
}

fn pull_request(world: &World, repo: usize, pr: &Pr) -> Value {
    let full_name = &world.repos[repo].full_name;
    let user = |login: &str| json!({ "__typename": "User", "login": login });
    let reviews = pr.reviews.iter().map(|review| {
        json!({
            "__typename": "PullRequestReview", "id": format!("REVIEW_{repo}_{}_{}", pr.number, review.id),
            "databaseId": review.id, "state": review.state, "submittedAt": time(pr.created_at), "author": user(&review.author),
            "commit": { "__typename": "Commit", "oid": review.commit.as_ref().unwrap_or(&pr.head) },
        })
    });
    let removals = pr.queue_removals.iter().enumerate().map(|(index, (reason, at))| {
        json!({ "__typename": "RemovedFromMergeQueueEvent", "id": format!("REMOVAL_{index}"), "createdAt": time(*at), "reason": reason })
    });
    let files = pr.files.iter().map(|(path, additions, deletions)| {
        json!({ "__typename": "PullRequestChangedFile", "path": path, "changeType": "MODIFIED", "additions": additions, "deletions": deletions })
    });
    let threads = pr.threads.iter().map(|(path, line, resolved)| {
        json!({ "__typename": "PullRequestReviewThread", "path": path, "line": line, "isResolved": resolved, "isOutdated": false })
    });
    let (additions, deletions) = pr.files.iter().fold((0, 0), |sum, file| (sum.0 + file.1, sum.1 + file.2));
    json!({
        "files": Value::from_iter(files), "reviewThreads": Value::from_iter(threads),
        "additions": additions, "deletions": deletions, "changedFiles": pr.files.len(),
        // A new thread moves it; resolving one does not.
        "updatedAt": time(pr.created_at + TimeDelta::seconds(pr.threads.len() as i64)),
        "__typename": "PullRequest", "id": format!("PR_{repo}_{}", pr.number), "number": pr.number,
        "title": pr.title, "author": user(&pr.author), "state": pr.state, "isDraft": pr.draft,
        "createdAt": time(pr.created_at), "closedAt": pr.finished_at.map(time),
        "mergedAt": pr.finished_at.filter(|_| pr.state == "MERGED").map(time),
        "repository": repository(world, repo), "headRepository": named_repository(pr.fork.as_ref().unwrap_or(full_name)),
        "baseRefName": pr.base, "headRefName": pr.branch, "headRefOid": pr.head,
        "baseRef": { "__typename": "Ref", "target": base_commit(world, repo, pr) },
        "mergeable": pr.mergeable, "mergeStateStatus": pr.merge_state, "reviewDecision": pr.decision,
        "latestOpinionatedReviews": Value::from_iter(reviews),
        "commits": [{ "__typename": "PullRequestCommit", "commit": head_commit(world, repo, pr) }],
        "isInMergeQueue": pr.queued,
        "mergeQueueEntry": pr.queued.then(|| json!({ "__typename": "MergeQueueEntry", "position": 1 })),
        "timelineItems": Value::from_iter(removals),
    })
}

fn head_commit(world: &World, repo: usize, pr: &Pr) -> Value {
    let forbidden = json!({ "__error": { "type": "FORBIDDEN", "message": "Resource not accessible by personal access token" } });
    let row = |(index, row)| {
        if pr.checks_forbidden {
            forbidden.clone()
        } else {
            check(&world.repos[repo].full_name, pr, index, row)
        }
    };
    commit(
        &format!("HEAD_{repo}_{}", pr.number),
        pr.checks_commit.as_ref().unwrap_or(&pr.head),
        pr.checks.iter().enumerate().map(row).collect(),
    )
}

fn base_commit(world: &World, repo: usize, pr: &Pr) -> Value {
    let checks = world.repos[repo].branch_checks.get(&pr.base).into_iter().flatten();
    let rows = checks.enumerate().map(|(index, row)| check(&world.repos[repo].full_name, pr, index, row));
    commit(&format!("BASE_{repo}_{}", pr.number), &"b".repeat(40), rows.collect())
}

fn commit(id: &str, oid: &str, rows: Vec<Value>) -> Value {
    let rollup = (!rows.is_empty()).then(|| json!({ "__typename": "StatusCheckRollup", "contexts": rows }));
    json!({ "__typename": "Commit", "id": id, "oid": oid, "statusCheckRollup": rollup })
}

fn check(repo: &str, pr: &Pr, index: usize, check: &Check) -> Value {
    // Real ids are past 32 bits.
    let id = 40_000_000_000 + index as u64;
    let url = check.url.clone().unwrap_or_else(|| format!("https://github.com/{repo}/runs/{id}"));
    let created_at = time(pr.created_at + TimeDelta::seconds(check.run.into()));
    if check.is_status {
        return json!({ "__typename": "StatusContext", "context": check.name, "state": check.result, "createdAt": created_at, "targetUrl": url, "description": check.summary });
    }
    let finished =
        !["QUEUED", "IN_PROGRESS", "WAITING", "PENDING", "REQUESTED"].contains(&check.result.as_str());
    json!({
        "__typename": "CheckRun", "databaseId": id, "name": check.name, "detailsUrl": url, "title": null, "summary": check.summary,
        "status": if finished { "COMPLETED" } else { &check.result }, "conclusion": finished.then_some(&check.result),
        "checkSuite": {
            "__typename": "CheckSuite", "createdAt": created_at, "app": { "__typename": "App", "slug": "github-actions" },
            "workflowRun": { "__typename": "WorkflowRun", "event": "pull_request", "workflow": { "__typename": "Workflow", "name": "CI" } },
        },
    })
}

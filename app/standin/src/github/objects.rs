//! The world as GraphQL objects. A connection is a plain array here, and `__error` stands for a
//! null with an entry in `errors`. `__NAME` holds the fields that the connection `NAME` has beside its items.

use chrono::{DateTime, SecondsFormat, Utc};
use serde_json::{Map, Value, json};

use super::checks::{base_commit, base_ref, head_commit};
use super::{Pr, World, discussion};

/// A field whose value depends on its arguments, or would cost too much to build unasked.
pub fn computed(world: &World, parent: &Value, field: &str, args: &Map<String, Value>) -> Option<Value> {
    let text = |name: &str| args.get(name).and_then(Value::as_str);
    let repo = parent["__repo"].as_u64().map(|index| index as usize);
    Some(match (parent["__typename"].as_str()?, field) {
        ("Query", "node") => node(world, text("id")?),
        ("Query", "viewer") => discussion::actor(&world.viewer),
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
        ("PullRequest", "statusCheckRollup") => parent["commits"][0]["commit"]["statusCheckRollup"].clone(),
        ("PullRequest", _) => {
            let (repo, pr) = world.by_id(parent["id"].as_str()?)?;
            discussion::field(world, repo, pr, field, text("author"))?
        }
        // Only gh asks for these.
        ("Repository", "id") => json!(format!("REPO_{}", parent["nameWithOwner"].as_str()?)),
        ("Repository", "name") => json!(parent["nameWithOwner"].as_str()?.split_once('/')?.1),
        ("User", "id") => json!(format!("USER_{}", parent["login"].as_str()?)),
        ("User", "name") => Value::Null,
        ("CheckRun", "startedAt") => parent["checkSuite"]["createdAt"].clone(),
        // It knows no commits but the heads of its PRs.
        ("Repository", "object") => {
            let repo = repo?;
            let oid = text("oid")?;
            let prs = world.repos[repo].prs.iter().filter(|pr| !pr.hidden && pr.head == oid);
            let prs: Vec<_> = prs.map(|pr| pull_request(world, repo, pr)).collect();
            json!(
                (!prs.is_empty())
                    .then(|| json!({ "__typename": "Commit", "oid": oid, "associatedPullRequests": prs }))
            )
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

pub fn time(time: DateTime<Utc>) -> String {
    time.to_rfc3339_opts(SecondsFormat::Secs, true)
}

fn named_repository(full_name: &str) -> Value {
    json!({ "__typename": "Repository", "nameWithOwner": full_name })
}

fn repository(world: &World, index: usize) -> Value {
    let repo = &world.repos[index];
    let allows = |method: &str| repo.forbidden_methods.iter().all(|forbidden| forbidden != method);
    json!({
        "__typename": "Repository", "__repo": index, "nameWithOwner": repo.full_name,
        "defaultBranchRef": { "__typename": "Ref", "name": "main" },
        "parent": repo.parent.as_deref().map(named_repository),
        "mergeCommitAllowed": allows("MERGE"), "squashMergeAllowed": allows("SQUASH"), "rebaseMergeAllowed": allows("REBASE"),
        "autoMergeAllowed": repo.allows_auto_merge, "viewerDefaultMergeMethod": "SQUASH",
        "viewerPermission": if world.strangers.contains(&world.viewer) { "READ" } else { "WRITE" },
    })
}

fn pull_request(world: &World, repo: usize, pr: &Pr) -> Value {
    let full_name = &world.repos[repo].full_name;
    let removals = pr.queue_removals.iter().enumerate().map(|(index, (reason, at))| {
        json!({ "__typename": "RemovedFromMergeQueueEvent", "id": format!("REMOVAL_{index}"), "createdAt": time(*at), "reason": reason })
    });
    let files = pr.files.iter().map(|(path, additions, deletions)| {
        json!({ "__typename": "PullRequestChangedFile", "path": path, "changeType": "MODIFIED", "additions": additions, "deletions": deletions })
    });
    let (additions, deletions) = pr.files.iter().fold((0, 0), |sum, file| (sum.0 + file.1, sum.1 + file.2));
    json!({
        "files": Value::from_iter(files),
        "additions": additions, "deletions": deletions, "changedFiles": pr.files.len(),
        "__typename": "PullRequest", "id": format!("PR_{repo}_{}", pr.number), "number": pr.number,
        "title": pr.title, "author": discussion::actor(&pr.author), "state": pr.state, "isDraft": pr.draft,
        "createdAt": time(pr.created_at), "closedAt": pr.finished_at.map(time),
        "mergedAt": if pr.state == "MERGED" { pr.finished_at.map(time) } else { None },
        "repository": repository(world, repo), "headRepository": named_repository(pr.fork.as_ref().unwrap_or(full_name)),
        "baseRefName": pr.base, "baseRefOid": pr.base_head, "headRefName": pr.branch, "headRefOid": pr.head,
        "baseRef": base_ref(world, repo, pr),
        "mergeable": pr.mergeable, "mergeStateStatus": merge_state(world, repo, pr), "reviewDecision": pr.decision,

        "commits": [{ "__typename": "PullRequestCommit", "commit": head_commit(world, repo, pr) }],
        "isInMergeQueue": pr.queued,
        "isMergeQueueEnabled": world.repos[repo].has_merge_queue, "viewerDidAuthor": pr.author == world.viewer,
        "autoMergeRequest": pr.auto_merge.then(|| json!({ "__typename": "AutoMergeRequest", "enabledAt": time(pr.created_at) })),
        "mergeQueueEntry": pr.queued.then(|| json!({ "__typename": "MergeQueueEntry", "position": 1 })),
        "timelineItems": Value::from_iter(removals),
    })
}

/// GitHub blocks a PR that lacks a required review or a required check.
pub fn merge_state<'a>(world: &World, repo: usize, pr: &'a Pr) -> &'a str {
    let repo = &world.repos[repo];
    let mut required = [&repo.required_checks, &repo.ruleset_checks]
        .into_iter()
        .filter_map(|rules| rules.get(&pr.base))
        .flatten();
    let lacks_check =
        required.any(|name| !pr.checks.iter().any(|check| check.name == *name && check.result == "SUCCESS"));
    let lacks_review = pr.decision.as_ref().is_some_and(|decision| decision != "APPROVED");
    if pr.merge_state == "CLEAN" && (lacks_check || lacks_review) { "BLOCKED" } else { &pr.merge_state }
}

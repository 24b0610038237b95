//! Checks, reviews and the merge queue, as GitHub means them.

use crewdeck_model::pr::{ChecksState, Doubt, ReviewState};
use crewdeck_model::repo::RepoRules;
use crewdeck_standin::github::{Check, Fault};

use crate::rig::*;

async fn watched_pr() -> (Rig, crewdeck_model::id::ThreadId) {
    let rig = Rig::new().await;
    let worker = rig.worker(Some(&rig.lead("Lead").await), "fix").await;
    rig.refresh().await;
    (rig, worker)
}

#[tokio::test]
async fn statuses_count_and_superseded_runs_do_not() {
    let (rig, worker) = watched_pr().await;
    let news = rig
        .news(1, |pr| {
            pr.checks = vec![
                Check { run: 2, ..Check::new("test", "SUCCESS") },
                Check { run: 1, ..Check::new("test", "FAILURE") },
                Check {
                    is_status: true,
                    url: Some("javascript:alert(1)".into()),
                    ..Check::new("ci/legacy", "ERROR")
                },
            ];
        })
        .await;
    assert_eq!(news, ["checks failed: ci/legacy!"]);
    let checks = rig.engine.thread_detail(&rig.admin, &worker).await.unwrap().checks;
    assert_eq!(
        checks.iter().map(|check| (check.name.as_str(), check.url.is_some())).collect::<Vec<_>>(),
        [("ci/legacy", false), ("test", true)]
    );
}

#[tokio::test]
async fn a_failure_past_the_first_hundred_checks_is_seen_and_a_lost_page_changes_nothing() {
    let (rig, worker) = watched_pr().await;
    let matrix = |pr: &mut crewdeck_standin::github::Pr| {
        pr.checks = (0..250)
            .map(|n| Check::new(&format!("job {n}"), if n == 249 { "FAILURE" } else { "SUCCESS" }))
            .collect();
    };
    assert_eq!(rig.news(1, matrix).await, ["checks failed: job 249!"]);
    assert_eq!(rig.status(&worker).await.checks.total, 250);

    rig.world().faults.extend([None, None, Some(Fault::Status(500))]);
    assert_eq!(rig.news(1, |_| ()).await, NOTHING);
    assert_eq!(rig.status(&worker).await.checks.doubt, Some(Doubt::Incomplete));
    assert_eq!(rig.news(1, |_| ()).await, NOTHING);
}

#[tokio::test]
async fn an_older_commits_results_are_unknown() {
    let (rig, worker) = watched_pr().await;
    rig.news(1, fail).await;
    assert_eq!(
        rig.news(1, |pr| pr.checks_commit = Some(std::mem::replace(&mut pr.head, "pushed".into()))).await,
        NOTHING
    );
    assert_eq!(rig.status(&worker).await.checks.state, ChecksState::Unknown);
}

#[tokio::test]
async fn checks_that_the_token_cannot_read_are_unknown_and_the_rest_of_the_pr_is_not() {
    let (rig, worker) = watched_pr().await;
    rig.news(1, fail).await;
    assert_eq!(
        rig.news(1, |pr| (pr.checks_forbidden, pr.mergeable) = (true, "CONFLICTING".into())).await,
        ["conflicts with main!"]
    );
    let checks = rig.status(&worker).await.checks;
    assert_eq!((checks.doubt, checks.failing), (Some(Doubt::Forbidden), vec!["test".to_owned()]));
    assert_eq!(rig.news(1, |pr| pr.checks_forbidden = false).await, NOTHING);
}

#[tokio::test]
async fn reviews_count_where_none_is_required() {
    let (rig, worker) = watched_pr().await;
    rig.news(1, |pr| pr.decision = None).await;
    assert_eq!(rig.status(&worker).await.review, ReviewState::None);
    assert_eq!(
        rig.news(1, |pr| _ = pr.review("dev-b", "APPROVED").review("dev-c", "CHANGES_REQUESTED")).await,
        ["changes requested by dev-c!"]
    );
    rig.news(1, |pr| _ = pr.review("dev-c", "APPROVED")).await;
    assert!(rig.status(&worker).await.is_ready_to_merge());
}

#[tokio::test]
async fn leaving_the_merge_queue_is_bad_news_only_when_the_pr_stays_open() {
    let (rig, worker) = watched_pr().await;
    let leave = |reason: &'static str| {
        move |pr: &mut crewdeck_standin::github::Pr| {
            pr.queued = false;
            pr.queue_removals.push((reason.into(), pr.created_at));
        }
    };
    assert_eq!(rig.news(1, |pr| pr.queued = true).await, NOTHING);
    assert!(rig.status(&worker).await.queue.queued);
    assert_eq!(rig.news(1, leave("failed_checks")).await, NOTHING);
    assert_eq!(rig.news(1, |_| ()).await, ["was ejected from the merge queue: failed checks!"]);
    assert_eq!(rig.news(1, |pr| pr.queued = true).await, NOTHING);
    assert_eq!(rig.news(1, leave("merged")).await, NOTHING);
    assert_eq!(rig.news(1, merge).await, ["merged"]);
}

#[tokio::test]
async fn a_broken_base_wakes_nobody_about_thirty_prs() {
    let rig = Rig::new().await;
    let lead = rig.lead("Lead").await;
    for n in 1..=30 {
        rig.worker(Some(&lead), &format!("work-{n}")).await;
    }
    rig.refresh().await;
    rig.world().repo(SHOP).branch_checks.insert("main".into(), vec![Check::new("test", "FAILURE")]);
    rig.world().repo(SHOP).prs.iter_mut().for_each(fail);
    rig.world().requests.clear();
    let news = rig.news(30, |pr| pr.checks.push(Check::new("lint", "FAILURE"))).await;
    assert_eq!(news[..29], ["checks failed that also fail on the base branch: test"; 29]);
    assert_eq!(news[29..], ["checks failed: lint (also failing on the base branch: test)!"]);
    // Two polls, the base, and the details.
    assert_eq!((rig.board().await.counts.attention, rig.world().requests.len()), (1, 4));

    // From now on the base is read along with the PRs.
    rig.world().repo(SHOP).branch_checks.insert("main".into(), vec![Check::new("test", "SUCCESS")]);
    assert_eq!(rig.news(1, |_| ()).await, NOTHING);
    assert_eq!((rig.board().await.counts.attention, rig.world().requests.len()), (30, 6));
}

#[tokio::test]
async fn a_repositorys_ignored_checks_do_not_count() {
    let (rig, worker) = watched_pr().await;
    rig.engine
        .set_repo_rules(
            &rig.admin,
            "github.com/Acme/Shop",
            RepoRules { ignored_checks: vec!["codecov/*".into()], ..Default::default() },
        )
        .await
        .unwrap();
    assert_eq!(rig.news(1, |pr| pr.checks.push(Check::new("codecov/patch", "FAILURE"))).await, NOTHING);
    assert_eq!(rig.status(&worker).await.checks.state, ChecksState::Passing);
    rig.world().rename(SHOP, "acme/store");
    assert_eq!(rig.news(1, |_| ()).await, NOTHING, "the rules follow a rename");
}

//! Checks, reviews and the merge queue, as GitHub means them.

use crewdeck_model::TimeDelta;
use crewdeck_model::pr::{ChecksState, Doubt, ReviewState};
use crewdeck_model::repo::RepoRules;
use crewdeck_standin::github::{Check, Fault, Pr, Run};

use crate::rig::*;

const READY: &str = "merger: checks pass, approved, no conflict";

fn run(workflow: &str, run: u32, result: &str) -> Run {
    Run { workflow: workflow.into(), run, result: result.into(), event: None }
}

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
async fn of_two_jobs_with_one_name_the_failed_one_counts_until_a_later_run() {
    for twins in [["FAILURE", "SUCCESS"], ["SUCCESS", "FAILURE"], ["FAILURE", "SKIPPED"]] {
        let (rig, worker) = watched_pr().await;
        rig.news(1, approve).await;
        let news = rig.news(1, |pr| _ = pr.set_checks(&twins.map(|result| ("test", result)))).await;
        assert_eq!(news, ["checks failed: test!"], "{twins:?}");
        assert_eq!(rig.verdict(&worker).await, "agent: test fails");

        let later = Check { run: 1, ..Check::new("test", "SUCCESS") };
        let news = rig.news(1, |pr| pr.checks.extend([later.clone(), later])).await;
        assert_eq!((news, rig.verdict(&worker).await), (vec!["checks recovered: test".into()], READY.into()));
    }
}

#[tokio::test]
async fn a_workflow_that_cannot_start_fails_and_is_told_once() {
    const BROKEN: &str = ".github/workflows/ci.yml";
    for (result, others) in [("STARTUP_FAILURE", &[][..]), ("FAILURE", &[("lint", "SUCCESS")])] {
        let (rig, worker) = watched_pr().await;
        let breaks = |pr: &mut Pr| {
            (pr.head, pr.runs) = ("broken".into(), vec![run(BROKEN, 0, result)]);
            approve(pr.set_checks(others));
        };
        assert_eq!(rig.news(1, breaks).await, [format!("checks failed: {BROKEN}!")]);
        rig.advance(TimeDelta::minutes(10));
        assert_eq!(rig.news(1, |_| ()).await, NOTHING);
        assert_eq!(rig.verdict(&worker).await, format!("agent: {BROKEN} fails"));

        let mends = |pr: &mut Pr| {
            (pr.head, pr.runs) = ("mended".into(), Vec::new());
            pass(pr);
        };
        assert_eq!(rig.news(1, mends).await, [format!("checks recovered: {BROKEN}")]);
    }
}

#[tokio::test]
async fn a_workflow_that_cannot_start_fails_also_for_a_token_that_may_not_see_its_name() {
    let (rig, _) = watched_pr().await;
    rig.world().hides_actions = true;
    let news = rig.news(1, |pr| pr.runs = vec![run("Lint", 0, "STARTUP_FAILURE")]).await;
    assert_eq!(news, ["checks failed: an unnamed workflow!"]);
}

#[tokio::test]
async fn a_manual_run_on_the_branch_is_no_check_of_the_pr() {
    let (rig, worker) = watched_pr().await;
    for result in ["IN_PROGRESS", "FAILURE"] {
        let manual = Run { event: Some("workflow_dispatch".into()), ..run("Deploy", 1, result) };
        assert_eq!(rig.news(1, |pr| pr.review("dev-c", "APPROVED").runs = vec![manual]).await, NOTHING);
        assert_eq!(rig.verdict(&worker).await, READY);
    }
}

#[tokio::test]
async fn a_workflow_that_awaits_approval_is_no_pass_however_long_it_waits() {
    let (rig, worker) = watched_pr().await;
    let news = rig
        .news(1, |pr| pr.review("dev-c", "APPROVED").runs = vec![run("Deploy", 0, "ACTION_REQUIRED")])
        .await;
    rig.run_for(600).await;
    assert_eq!((news.len(), rig.notices().await.len(), rig.board().await.counts.merge), (0, 0, 0));
    assert_eq!(rig.verdict(&worker).await, "waiting: checks are waiting: Deploy must be approved to run");
}

#[tokio::test]
async fn a_required_check_that_never_reported_is_named_whichever_rule_requires_it() {
    for is_ruleset in [false, true] {
        let rig = Rig::new().await;
        let worker = rig.worker(Some(&rig.lead("Lead").await), "fix").await;
        {
            let mut world = rig.world();
            let repo = world.repo(SHOP);
            let rules = if is_ruleset { &mut repo.ruleset_checks } else { &mut repo.required_checks };
            rules.insert("main".into(), vec!["test".into(), "e2e".into()]);
        }
        // The very first reading is right already.
        rig.engine.loops().poller.tick().await.unwrap();
        let waiting = "waiting: checks are waiting: e2e is required, and has not reported";
        assert_eq!(rig.verdict(&worker).await, waiting);
        assert_eq!(rig.news(1, approve).await, NOTHING);
        assert_eq!(rig.verdict(&worker).await, waiting);
        rig.news(1, |pr| pr.checks.push(Check::new("e2e", "SUCCESS"))).await;
        assert_eq!(rig.verdict(&worker).await, READY);
    }
}

#[tokio::test]
async fn running_failed_jobs_again_is_silent_until_they_pass() {
    for other in ["lint", "test"] {
        let (rig, worker) = watched_pr().await;
        rig.news(1, approve).await;
        let with = |result| move |pr: &mut Pr| _ = pr.set_checks(&[(other, "SUCCESS"), ("test", result)]);
        let withdraw = |pr: &mut Pr| _ = pr.checks.pop();
        assert_eq!(rig.news(1, with("FAILURE")).await, ["checks failed: test!"]);
        for (result, news) in [("FAILURE", &[][..]), ("SUCCESS", &["checks recovered: test"])] {
            assert_eq!(rig.news(1, withdraw).await, NOTHING, "{other}");
            assert_eq!(rig.verdict(&worker).await, "waiting: checks running, 1 of 2 done");
            rig.advance(TimeDelta::seconds(20));
            assert_eq!(rig.news(1, with("QUEUED")).await, NOTHING);
            rig.advance(TimeDelta::minutes(5));
            assert_eq!(rig.news(1, with(result)).await, news);
        }
    }
}

#[tokio::test]
async fn a_run_with_a_conclusion_and_an_end_has_finished_though_it_is_left_in_progress() {
    let (rig, worker) = watched_pr().await;
    let left = |result| {
        move |pr: &mut Pr| pr.checks = vec![Check { left_in_progress: true, ..Check::new("test", result) }]
    };
    assert_eq!(rig.news(1, left("FAILURE")).await, ["checks failed: test!"]);
    assert_eq!(rig.news(1, left("SUCCESS")).await, ["checks recovered: test"]);
    assert_eq!(rig.verdict(&worker).await, "reviewer: checks pass, no review yet");
}

#[tokio::test]
async fn a_review_whose_id_is_past_32_bits_keeps_its_link() {
    let (rig, worker) = watched_pr().await;
    rig.news(1, approve).await;
    assert!(rig.status(&worker).await.reviews[0].number > Some(i32::MAX.into()));
}

#[tokio::test]
async fn a_failure_past_the_first_hundred_checks_is_seen_and_a_lost_page_changes_nothing() {
    let (rig, worker) = watched_pr().await;
    let matrix = |pr: &mut Pr| {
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
    assert_eq!(rig.verdict(&worker).await, READY);
}

#[tokio::test]
async fn leaving_the_merge_queue_is_bad_news_only_when_the_pr_stays_open() {
    let (rig, worker) = watched_pr().await;
    let leave = |reason: &'static str| {
        move |pr: &mut Pr| {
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

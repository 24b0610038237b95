//! The causes of failing checks.

use crewdeck_standin::Sink;
use crewdeck_standin::github::Fault;

use super::*;

fn logs_read(rig: &Rig) -> usize {
    rig.world().rest_requests.iter().filter(|path| path.ends_with("/logs")).count()
}

#[tokio::test]
async fn twenty_legs_with_one_error_are_one_cause_and_each_log_is_read_once() {
    let (mut rig, worker) = watched().await;
    let leg = |version| {
        failing(&format!("test (node-{version})"), &format!("FAIL cart.test.js ({version} ms)\nExpected: 3"))
    };
    let lint = failing("lint", "src/cart.js:7:1: error: total is never used");
    rig.news(1, |pr| pr.checks = (1..=20).map(leg).chain([lint]).collect()).await;

    let causes = rig.causes(&worker).await;
    assert_eq!(causes.iter().map(|cause| cause.subjects.len()).collect::<Vec<_>>(), [1, 20]);
    assert_says(&causes[1].text, "Expected: 3");
    assert_eq!((causes[0].locations[0].path.as_str(), causes[0].locations[0].line), ("src/cart.js", Some(7)));
    assert_eq!(rig.notices().await[0].causes, causes);
    assert_eq!(rig.queue(&rig.admin).await.card.unwrap().causes, Some(causes));

    rig.restart().await;
    rig.run_for(600).await;
    rig.refresh().await;
    assert_eq!(logs_read(&rig), 21);
    rig.news(1, pass).await;
    assert_eq!(rig.causes(&worker).await, []);
}

#[tokio::test]
async fn a_missing_log_says_why_and_a_late_one_is_read_when_it_comes() {
    for (status, why, comes) in
        [(404, "not on GitHub yet", true), (410, "has expired", false), (403, "is forbidden", true)]
    {
        let (rig, _) = watched().await;
        let check = Check { log_refusal: Some(status), ..failing("unit", "Expected: 3") };
        assert_eq!(rig.news(1, |pr| pr.checks = vec![check]).await, ["checks failed: unit!"]);
        assert_says(&rig.last_causes().await[0], why);

        rig.world().pr(SHOP, 1).checks[0].log_refusal = None;
        rig.run_for(120).await;
        assert_eq!(
            (rig.last_causes().await[0].contains("Expected: 3"), rig.notices().await.len()),
            (comes, 1),
            "{status}"
        );
    }
}

#[tokio::test]
async fn another_apps_check_gives_its_summary_and_annotations() {
    let (rig, _) = watched().await;
    let check = Check {
        app: Some("scanner".into()),
        summary: Some("1 new finding".into()),
        annotations: vec![("src/cart.js".into(), 7, "SQL is built from input".into())],
        ..Check::new("scan", "FAILURE")
    };
    rig.news(1, |pr| pr.checks = vec![check]).await;
    assert_eq!(rig.last_causes().await, ["scan: 1 new finding\nsrc/cart.js:7: SQL is built from input"]);
    assert_eq!(logs_read(&rig), 0);
}

#[tokio::test]
async fn a_step_that_may_fail_is_not_the_cause() {
    let (rig, _) = watched().await;
    let log = failed_log("npm audit", "error: advisory").replace(":11:12.", ":05:00.")
        + &failed_log("npm test", "FAIL cart");
    let at = |time: &str| format!("2026-08-17T10:{time}Z").parse().unwrap();
    let steps =
        vec![("SUCCESS".into(), at("04:00"), at("05:00")), ("FAILURE".into(), at("05:01"), at("11:12"))];
    rig.news(1, |pr| pr.checks = vec![Check { log: Some(log), steps, ..Check::new("unit", "FAILURE") }])
        .await;
    assert_eq!(
        rig.last_causes().await,
        ["unit: Run npm test\nFAIL cart\nProcess completed with exit code 1."]
    );
}

#[tokio::test]
async fn a_check_is_flaky_only_if_the_same_failure_passed_on_the_same_commit() {
    let (rig, _) = watched().await;
    let other = rig.worker(None, "other").await;
    rig.news(1, |pr| pr.checks = vec![failing("test", "Error: port in use")]).await;
    rig.news(1, pass).await;
    rig.news(1, |pr| pr.checks = vec![failing("test", "Error: total is wrong")]).await;
    rig.news(1, |pr| pr.set_checks(&[("test", "SUCCESS")]).head = "fixed".into()).await;

    for (head, printed, is_flaky) in
        [("a", "Error: total is wrong", false), ("b", "Error: port in use", true)]
    {
        rig.news(2, |pr| (pr.head, pr.checks) = (head.into(), vec![failing("test", printed)])).await;
        let cause = rig.causes(&other).await.remove(0);
        assert_eq!(
            (cause.is_flaky, cause.whole_text().contains("same way on #1")),
            (is_flaky, is_flaky),
            "{printed}"
        );
    }
}

#[tokio::test]
async fn causes_count_as_code_and_stay_out_of_chat() {
    let (rig, worker) = watched().await;
    let chat = Sink::start().await.unwrap();
    rig.engine.set_chat_webhook(&rig.admin, Some(&chat.url())).await.unwrap();
    rig.news(1, |pr| {
        pr.open_thread("dev-c", "cart.js", 7, "A zebra?").checks = vec![failing("unit", "FAIL zebra")]
    })
    .await;
    rig.engine.loops().chat.deliver().await.unwrap();
    let posts = format!("{:?}", chat.received().accepted);
    assert!(posts.contains("unit") && posts.contains("dev-c") && !posts.contains("zebra"), "{posts}");

    let member = rig.person("dev-b", Role::Member).await;
    let pr = rig.pr(&worker).await;
    for is_shared in [true, false] {
        rig.engine.set_code_access(&rig.admin, SHOP, is_shared.then_some(Role::Member)).await.unwrap();
        let explanation =
            rig.engine.explanation(&rig.engine.pr_summary(&member, &pr.id).await.unwrap()).await.unwrap();
        let seen = [
            format!("{:?}", rig.engine.pr_causes(&member, &pr.id).await),
            format!("{:?}", rig.engine.shown_causes(&member, &pr).await),
            format!(
                "{:?}",
                rig.engine.notices(&member, &Default::default(), everything()).await.unwrap().items
            ),
            format!("{:?}", rig.queue(&member).await.card.unwrap().causes),
            format!("{:?} {:?}", explanation.causes, explanation.discussion),
        ];
        assert_eq!(seen.map(|seen| seen.contains("zebra")), [is_shared; 5]);
    }
}

#[tokio::test]
async fn while_github_is_down_no_list_says_that_nothing_is_wrong() {
    let (rig, worker) = watched().await;
    rig.world().lasting_fault = Some(Fault::Status(502));
    rig.refresh().await;
    assert_says(
        rig.engine.pr_causes(&rig.admin, &rig.pr(&worker).await.id).await.unwrap_err(),
        "not known now",
    );
}

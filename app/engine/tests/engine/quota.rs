//! How often GitHub is asked, on a simulated clock.

use crewdeck_github::webhook::WebhookEvent;
use crewdeck_model::TimeDelta;
use crewdeck_model::repo::RepoRef;
use crewdeck_standin::github::Fault;

use crate::rig::*;

/// One PR, read once on the first beat.
async fn rig_with_pr(age: TimeDelta) -> Rig {
    let rig = Rig::new().await;
    rig.worker(None, "fix").await;
    rig.world().pr(SHOP, 1).created_at -= age;
    rig.engine.loops().poller.tick().await.unwrap();
    rig
}

/// The second of each request in the next `seconds`.
async fn request_times(rig: &Rig, seconds: i64) -> Vec<i64> {
    let start = rig.engine.now();
    rig.world().requests.clear();
    rig.run_for(seconds).await;
    rig.world().requests.iter().map(|request| (request.at - start).num_seconds()).collect()
}

#[tokio::test]
async fn active_prs_are_polled_every_interval_and_sooner_while_checks_run() {
    let rig = rig_with_pr(TimeDelta::zero()).await;
    assert_eq!(request_times(&rig, 120).await, [60, 120]);
    rig.world().pr(SHOP, 1).set_checks(&[("test", "IN_PROGRESS")]);
    assert_eq!(request_times(&rig, 120).await, [60, 90, 120]);
}

#[tokio::test]
async fn quiet_prs_back_off_until_something_happens() {
    let rig = rig_with_pr(TimeDelta::days(2)).await;
    assert_eq!(request_times(&rig, 600).await, [300, 600]);
    rig.world().pr(SHOP, 1).head = "pushed".into();
    // The second request is for the details.
    assert_eq!(request_times(&rig, 420).await, [300, 300, 360, 420]);
}

#[tokio::test]
async fn a_lazy_mergeable_is_asked_for_again_soon() {
    let rig = rig_with_pr(TimeDelta::days(2)).await;
    rig.world().pr(SHOP, 1).mergeable = "UNKNOWN".into();
    assert_eq!(request_times(&rig, 300).await, [300]);
    rig.world().pr(SHOP, 1).mergeable = "MERGEABLE".into();
    assert_eq!(request_times(&rig, 120).await, [30]);
}

#[tokio::test]
async fn polling_slows_down_and_then_leaves_the_reserve_alone() {
    let rig = rig_with_pr(TimeDelta::zero()).await;
    rig.world().charge(4_100);
    assert_eq!(request_times(&rig, 600).await, [60, 300, 600]);
    rig.world().charge(400);
    assert_eq!(request_times(&rig, 2_900).await, [300]);
    assert_says(
        &rig.threads().await.remove(0).pr.unwrap().error().unwrap().message,
        "kept for your other tools",
    );
    let report = rig.refresh().await;
    assert_eq!((report.polled, report.paused_until), (1, None), "a person may spend it");
    assert_eq!(request_times(&rig, 100).await, [100], "the hour is over");
}

#[tokio::test]
async fn nothing_is_sent_during_a_pause_not_even_after_a_restart() {
    let mut rig = rig_with_pr(TimeDelta::zero()).await;
    rig.world().faults.push_back(Some(Fault::RetryAfter(200)));
    let until = Some(rig.engine.now() + TimeDelta::seconds(200));
    assert_eq!(rig.refresh().await.paused_until, until);
    rig.restart().await;
    rig.world().requests.clear();
    let report = rig.refresh().await;
    assert_eq!((report.paused_until, report.polled, rig.world().requests.len()), (until, 0, 0));
    assert_says(&report.errors[0], "asked for a pause");
    assert_eq!(request_times(&rig, 240).await, [240]);
}

#[tokio::test]
async fn a_rate_limit_inside_a_200_backs_off_further_each_time() {
    let rig = rig_with_pr(TimeDelta::zero()).await;
    rig.world().faults.extend([Some(Fault::RateLimited); 3]);
    assert_eq!(request_times(&rig, 540).await, [60, 120, 240, 480, 540]);
}

#[tokio::test]
async fn a_secondary_limit_inside_a_200_is_a_pause_for_as_long_as_it_says() {
    let rig = rig_with_pr(TimeDelta::zero()).await;
    rig.world().faults.push_back(Some(Fault::SecondaryLimit(150)));
    assert_says(&rig.refresh().await.errors[0], "asked for a pause");
    assert_eq!(request_times(&rig, 180).await, [180]);
}

#[tokio::test]
async fn the_last_point_is_a_success_and_then_a_wait_for_the_reset() {
    let rig = rig_with_pr(TimeDelta::zero()).await;
    let left = rig.world().remaining();
    rig.world().charge(left - 1);
    let report = rig.refresh().await;
    assert_eq!(
        (report.polled, report.errors.len(), report.paused_until),
        (1, 0, Some(rig.world().resets_at()))
    );
    assert_eq!(rig.refresh().await.polled, 0);
}

#[tokio::test]
async fn a_hint_hastens_only_the_prs_that_it_names() {
    let rig = rig_with_pr(TimeDelta::days(2)).await;
    rig.worker(None, "other").await;
    rig.world().pr(SHOP, 2).base = "release".into();
    rig.engine.loops().poller.tick().await.unwrap();
    let hint = WebhookEvent {
        repo: RepoRef::from_key("github.com/Acme/Shop").unwrap(),
        numbers: vec![],
        head: None,
        opened_branch: None,
        pushed_branch: None,
    };
    let head = Some(rig.world().pr(SHOP, 1).head.clone());
    for hint in [
        WebhookEvent { numbers: vec![1, 99], ..hint.clone() },
        WebhookEvent { head, ..hint.clone() },
        WebhookEvent { pushed_branch: Some("main".into()), ..hint.clone() },
    ] {
        rig.engine.poll_sooner(&hint).await.unwrap();
        assert_eq!(request_times(&rig, 5).await, [5]);
        assert_eq!(rig.world().requests[0].ids, ["PR_0_1"]);
    }
    assert_eq!(rig.engine.poll_sooner(&hint).await.unwrap(), 0);
}

#[tokio::test]
async fn a_flood_of_hints_costs_a_few_polls_a_minute() {
    let rig = rig_with_pr(TimeDelta::days(2)).await;
    let hint = WebhookEvent {
        repo: RepoRef::from_key("github.com/acme/shop").unwrap(),
        numbers: vec![1],
        head: None,
        opened_branch: None,
        pushed_branch: None,
    };
    let mut polls = Vec::new();
    for _ in 0..120 {
        rig.engine.poll_sooner(&hint).await.unwrap();
        polls.push(request_times(&rig, 5).await.len());
    }
    assert_eq!(polls[..10], [1; 10]);
    assert!(polls[60..].iter().sum::<usize>() <= 15, "{polls:?}");
}

//! Polling more PRs than one request reads in full.

use std::pin::pin;
use std::time::Duration;

use crewdeck_model::TimeDelta;
use crewdeck_model::watch::summary;
use crewdeck_standin::github::{Check, Pr, Run};

use crate::rig::*;

const PRS: u32 = 40;
/// The hourly full reading reaches this one last.
const LAST: u32 = PRS;

/// Every PR is active, and has been read since its runs could have appeared.
async fn crew(change: impl Fn(&mut Pr)) -> Rig {
    let rig = Rig::new().await;
    let lead = rig.lead("Lead").await;
    for number in 1..=PRS {
        rig.worker(Some(&lead), &format!("work-{number}")).await;
        change(rig.world().pr(SHOP, number));
    }
    for _ in 0..2 {
        beat(&rig).await;
    }
    rig
}

/// Returns the new notices, and how many PRs were read in full and by fingerprint.
async fn beat(rig: &Rig) -> (Vec<String>, usize, usize) {
    let before = rig.notices().await.len();
    rig.world().requests.clear();
    rig.advance(TimeDelta::seconds(60));
    rig.engine.loops().poller.tick().await.unwrap();
    let told = rig.notices().await[before..].iter().map(|notice| summary(&notice.signals)).collect();
    let requests = &rig.world().requests;
    let in_full = requests.iter().map(|request| request.ids.len()).sum();
    (told, in_full, requests.iter().map(|request| request.fingerprints.len()).sum())
}

#[tokio::test]
async fn only_a_pr_that_has_changed_is_read_in_full_and_the_rest_stay_current() {
    let rig = crew(|_| ()).await;
    assert_eq!(beat(&rig).await, (vec![], 1, 39));
    assert!(
        rig.threads()
            .await
            .iter()
            .flat_map(|thread| &thread.pr)
            .all(|pr| pr.read_at() == Some(rig.engine.now()))
    );

    let changes = [
        (fail as fn(&mut Pr), "checks failed"),
        (|pr| pr.mergeable = "CONFLICTING".into(), "conflict"),
        (|pr| _ = pr.review("dev-b", "CHANGES_REQUESTED"), "changes requested"),
        (merge, "merged"),
    ];
    for (number, (change, news)) in (LAST - 3..).zip(changes) {
        change(rig.world().pr(SHOP, number));
        let (told, in_full, _) = beat(&rig).await;
        assert_says(told.join(" and "), news);
        assert!(told.len() == 1 && in_full <= 3, "{told:?} after {in_full} full readings");
    }

    rig.world().requests.clear();
    rig.refresh().await;
    assert!(rig.world().requests.iter().all(|request| request.fingerprints.is_empty()), "a person asked");
}

#[tokio::test]
async fn two_checks_that_swap_their_results_are_told_at_the_next_poll() {
    let rig = crew(|pr| _ = pr.set_checks(&[("unit", "FAILURE"), ("e2e", "SUCCESS")])).await;
    rig.world().pr(SHOP, LAST).set_checks(&[("unit", "SUCCESS"), ("e2e", "FAILURE")]);
    let (told, in_full, _) = beat(&rig).await;
    assert_eq!((told.len(), in_full), (1, 2));
    assert_says(&told[0], "e2e");
}

#[tokio::test]
async fn a_failed_run_that_github_leaves_in_progress_is_told() {
    let rig = crew(|pr| _ = pr.set_checks(&[("test", "IN_PROGRESS")])).await;
    rig.world().pr(SHOP, LAST).checks =
        vec![Check { left_in_progress: true, ..Check::new("test", "FAILURE") }];
    assert_says(beat(&rig).await.0.join(""), "checks failed");
}

#[tokio::test]
async fn a_workflow_that_cannot_start_is_told_after_a_push_and_else_within_the_hour() {
    let rig = crew(|_| ()).await;
    let broken =
        || vec![Run { workflow: "Lint".into(), run: 1, result: "STARTUP_FAILURE".into(), event: None }];
    rig.world().pr(SHOP, LAST).head = "pushed".into();
    assert_eq!(beat(&rig).await.0, NOTHING);
    rig.world().pr(SHOP, LAST).runs = broken();
    assert_says(beat(&rig).await.0.join(""), "Lint");

    rig.world().pr(SHOP, LAST - 1).runs = broken();
    let mut told = Vec::new();
    for _ in 0..60 {
        told.extend(beat(&rig).await.0);
    }
    assert_eq!(told.len(), 1);
}

#[tokio::test]
async fn a_server_too_old_for_fingerprints_has_every_pr_read_in_full() {
    for field in ["PullRequest.statusCheckRollup", "StatusCheckRollupContextConnection.checkRunCountsByState"]
    {
        let rig = crew(|_| ()).await;
        rig.world().missing_fields.push(field.into());
        fail(rig.world().pr(SHOP, LAST));
        assert_says(beat(&rig).await.0.join(""), "checks failed");
        assert_eq!(beat(&rig).await, (vec![], PRS as usize, 0));
    }
}

#[tokio::test]
async fn a_pr_that_is_hidden_from_the_token_is_not_taken_for_unchanged() {
    let rig = crew(|_| ()).await;
    rig.world().pr(SHOP, LAST).hidden = true;
    rig.world().pr(SHOP, LAST - 1).checks_forbidden = true;
    rig.world().pr(SHOP, LAST - 1).head = "pushed".into();
    beat(&rig).await;
    let threads = rig.threads().await;
    assert!(threads[LAST as usize].pr.as_ref().unwrap().current().is_none());
    assert!(rig.status(&threads[LAST as usize - 1].id).await.checks.doubt.is_some());
}

#[tokio::test]
async fn a_slow_refresh_shows_its_progress_and_reads_a_new_pr_before_it_goes_on() {
    let rig = crew(|_| ()).await;
    let (delays, mut waiting) = tokio::sync::mpsc::unbounded_channel();
    rig.world().requests.clear();
    rig.world().delay = Duration::from_secs(3);
    rig.world().delays = Some(delays);
    let mut refresh = pin!(rig.refresh());
    let mut added = None;
    let mut seen = Vec::new();
    loop {
        let query = tokio::select! {
            _ = &mut refresh => break,
            Some(query) = waiting.recv() => query,
        };
        let id = match &added {
            Some(id) => id,
            None => added.insert(rig.worker(None, "new").await),
        };
        seen.push((rig.overview().await.refresh_progress, rig.pr(id).await.read_at().is_some()));
        rig.advance(TimeDelta::from_std(query.length).unwrap());
    }
    assert_eq!(seen[..3], [(Some((0, 40)), false), (Some((25, 40)), false), (Some((25, 40)), true)]);
    assert_eq!(rig.overview().await.refresh_progress, None);
}

#[tokio::test]
async fn batches_of_fingerprints_shrink_until_github_answers_them_in_time() {
    let rig = crew(|_| ()).await;
    let (delays, mut waiting) = tokio::sync::mpsc::unbounded_channel();
    rig.world().delay_per_object = Duration::from_millis(30);
    rig.world().delays = Some(delays);
    let mut slowest = Vec::new();
    for _ in 0..4 {
        let mut pass = pin!(beat(&rig));
        let mut lengths = Vec::new();
        loop {
            tokio::select! {
                _ = &mut pass => break,
                Some(query) = waiting.recv() => {
                    rig.advance(TimeDelta::from_std(query.length).unwrap());
                    lengths.push(query.length.as_secs());
                }
            }
        }
        slowest.extend(lengths.into_iter().max());
    }
    assert!(slowest[0] == 10 && slowest[3] < 10, "{slowest:?}");
    assert!(rig.threads().await.iter().flat_map(|thread| &thread.pr).all(|pr| pr.current().is_some()));
}

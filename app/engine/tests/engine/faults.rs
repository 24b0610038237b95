//! GitHub failing in each of its ways. What is known stays, with its age and the reason.

use std::os::unix::fs::PermissionsExt;
use std::time::Duration;

use crewdeck_engine::threads::NewThread;
use crewdeck_model::TimeDelta;
use crewdeck_model::pr::{ChecksState, PrState};
use crewdeck_standin::github::{Fault, GitHub, TOKEN};

use crate::rig::*;

async fn rig_with(prs: u32) -> Rig {
    let rig = Rig::new().await;
    for n in 1..=prs {
        rig.worker(None, &format!("work-{n}")).await;
    }
    rig.refresh().await;
    rig.world().requests.clear();
    rig
}

async fn failed_numbers(rig: &Rig) -> Vec<u32> {
    rig.threads()
        .await
        .into_iter()
        .filter_map(|thread| Some(thread.pr.filter(|pr| pr.error().is_some())?.reference.number))
        .collect()
}

#[tokio::test]
async fn one_prs_error_stays_on_that_pr_and_it_is_never_taken_for_closed() {
    let rig = rig_with(3).await;
    rig.create(NewThread { pr_url: Some(url("acme/nowhere", 9)), ..titled("Typo") }).await;
    rig.world().pr(SHOP, 2).hidden = true;
    let report = rig.refresh().await;
    assert_eq!((report.polled, report.errors.len(), failed_numbers(&rig).await), (2, 2, vec![2, 9]));
    assert_says(&report.errors[1], "acme/shop#2: GitHub does not have it, or the token cannot see it.");
    assert_eq!(rig.threads().await[1].pr.as_ref().unwrap().state(), Some(PrState::Open));
    rig.news(2, |pr| pr.hidden = false).await;
    assert_eq!(failed_numbers(&rig).await, [9]);
}

#[tokio::test]
async fn an_outage_is_reported_once_keeps_what_is_known_and_costs_few_requests() {
    for (fault, words, requests) in [
        (Fault::Status(502), "answered 502", 2),
        (Fault::Status(503), "answered 503", 2),
        (Fault::InternalError, "gave up on the query", 2),
        (Fault::Garbage, "something other than GraphQL", 2),
        (Fault::Status(403), "Check the token's access", 2),
    ] {
        let rig = rig_with(60).await;
        let before = rig.threads().await.remove(59).pr.unwrap();
        rig.advance(TimeDelta::minutes(1));
        rig.world().lasting_fault = Some(fault);
        let report = rig.refresh().await;
        assert_eq!(
            (report.polled, report.errors.len(), rig.world().requests.len()),
            (0, 1, requests),
            "{fault:?}"
        );
        assert_says(&report.errors[0], words);
        let after = rig.threads().await.remove(59).pr.unwrap();
        assert_eq!(
            (after.current(), after.last_known(), after.read_at(), after.error().unwrap().host_wide),
            (None, before.current(), before.read_at(), true)
        );
        rig.run_for(300).await;
        assert_eq!((rig.board().await.counts.attention, rig.board().await.counts.unknown), (0, 60));

        rig.world().lasting_fault = None;
        rig.run_for(60).await;
        assert!(failed_numbers(&rig).await.is_empty(), "all is read on the next pass");
        assert_eq!(rig.engine.overview(&rig.admin).await.unwrap().github[0].1.error, None);
    }
}

#[tokio::test]
async fn a_server_that_is_slow_or_gone_is_named_as_that() {
    let mut rig = rig_with(1).await;
    rig.setup.github.timeout = Duration::from_millis(100);
    rig.restart().await;
    rig.world().delay = Duration::from_secs(60);
    assert_says(&rig.refresh().await.errors[0], "did not answer in time");

    let closed_port = std::net::TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap();
    rig.setup.github =
        rig.setup.github.clone().with_host("github.com", format!("http://{closed_port}").parse().ok());
    rig.setup.github.timeout = Duration::from_secs(60);
    rig.restart().await;
    assert_says(&rig.refresh().await.errors[0], "github.com cannot be reached");
}

#[tokio::test]
async fn a_revoked_or_missing_token_comes_with_its_cure() {
    let mut rig = rig_with(30).await;
    rig.world().token = "another".into();
    let errors = rig.refresh().await.errors;
    assert_says(&errors[0], "refused the token in GH_TOKEN");
    assert!(!errors[0].contains(TOKEN));
    assert_eq!(rig.world().requests.len(), 1);

    rig.setup.github.env = rig.setup.env.clone().with("PATH", &rig.root);
    rig.restart().await;
    assert_says(&rig.refresh().await.errors[0], "There is no token for github.com. Run `gh auth login");

    // Signing in to gh is enough: no restart is needed.
    std::fs::write(
        rig.root.join("gh"),
        "#!/bin/sh\n[ \"$*\" = 'auth token --hostname github.com' ] && echo another\n",
    )
    .unwrap();
    std::fs::set_permissions(rig.root.join("gh"), PermissionsExt::from_mode(0o755)).unwrap();
    assert_eq!(rig.refresh().await.polled, 30);
}

/// Returns how many PRs each poll since the last call was for.
fn batches(rig: &Rig) -> Vec<usize> {
    let requests = std::mem::take(&mut rig.world().requests);
    requests.iter().map(|request| request.ids.len()).filter(|prs| *prs > 0).collect()
}

#[tokio::test]
async fn a_batch_that_times_out_is_halved_and_the_size_that_worked_is_remembered() {
    for timeout in [Fault::Status(502), Fault::Status(504), Fault::InternalError, Fault::ResourceLimits] {
        let mut rig = rig_with(51).await;
        rig.world().times_out_above = 13;
        rig.world().timeout = timeout;
        assert_eq!(rig.refresh().await.polled, 51);
        // The first has details riding on it, and is tried again without them.
        assert_eq!(batches(&rig), [25, 25, 13, 12, 13, 13], "{timeout:?}");
        rig.restart().await;
        assert_eq!((rig.refresh().await.polled, batches(&rig)), (51, vec![13, 13, 13, 12]));
    }
}

#[tokio::test]
async fn one_passing_error_does_not_make_later_batches_smaller() {
    let rig = rig_with(25).await;
    rig.world().faults.push_back(Some(Fault::Status(502)));
    rig.run_for(120).await;
    assert_eq!(batches(&rig), [25, 13, 12, 25]);
}

#[tokio::test]
async fn an_outage_that_spares_the_trivial_query_is_blamed_on_no_pr() {
    let rig = rig_with(3).await;
    rig.world().times_out_above = 0;
    rig.run_for(180).await;
    assert_eq!((rig.board().await.counts.attention, rig.overview().await.stale_prs), (0, 3));
    assert_eq!(rig.refresh().await.errors.len(), 1);
    rig.world().times_out_above = usize::MAX;
    rig.run_for(60).await;
    assert!(failed_numbers(&rig).await.is_empty());
}

#[tokio::test]
async fn batches_grow_again_once_github_keeps_up() {
    let rig = rig_with(26).await;
    rig.world().times_out_above = 13;
    for _ in 0..3 {
        rig.advance(TimeDelta::minutes(1));
        rig.refresh().await;
    }
    assert_eq!(batches(&rig).last(), Some(&13));
    rig.world().times_out_above = usize::MAX;
    for _ in 0..6 {
        rig.advance(TimeDelta::minutes(10));
        rig.refresh().await;
    }
    batches(&rig);
    rig.refresh().await;
    assert_eq!(batches(&rig), [25, 1]);
}

#[tokio::test]
async fn prs_that_time_out_keep_the_error_to_themselves() {
    let rig = rig_with(30).await;
    rig.world().pr(SHOP, 1).times_out = true;
    assert_eq!((rig.refresh().await.polled, failed_numbers(&rig).await), (29, vec![1]));
    assert_eq!(rig.board().await.counts.attention, 1);

    (2..=6).for_each(|number| rig.world().pr(SHOP, number).times_out = true);
    for _ in 0..3 {
        rig.refresh().await;
    }
    for _ in 0..2 {
        assert_eq!(
            (rig.refresh().await.polled, failed_numbers(&rig).await),
            (24, (1..=6).collect::<Vec<_>>())
        );
    }
}

#[tokio::test]
async fn a_host_that_answers_nothing_is_not_asked_again_in_halves() {
    let mut rig = rig_with(25).await;
    rig.setup.github.timeout = Duration::from_millis(500);
    rig.restart().await;
    rig.world().delay = Duration::from_secs(60);
    assert_eq!((rig.refresh().await.errors.len(), batches(&rig)), (1, vec![25]));
}

#[tokio::test]
async fn fields_that_an_older_server_lacks_are_dropped_for_that_host_and_remembered() {
    let mut rig = rig_with(1).await;
    let enterprise = GitHub::start().await.unwrap();
    fail(enterprise.world().open("corp/app", "fix"));
    enterprise.world().token = "enterprise".into();
    enterprise.world().missing_fields =
        ["PullRequest.mergeQueueEntry", "PullRequest.isInMergeQueue", "WorkflowRun.event"]
            .map(Into::into)
            .into();
    rig.setup.github = rig.setup.github.clone().with_host("git.example", enterprise.url().parse().ok());
    rig.setup.github.env = rig.setup.github.env.clone().with("GH_ENTERPRISE_TOKEN", "enterprise");
    rig.restart().await;
    let thread = rig
        .create(NewThread { pr_url: Some("https://git.example/corp/app/pull/1".into()), ..titled("Old") })
        .await;

    assert_eq!(rig.refresh().await.errors, NOTHING);
    assert_eq!(rig.status(&thread).await.checks.state, ChecksState::Failing);
    rig.restart().await;
    enterprise.world().requests.clear();
    assert_eq!(rig.refresh().await.polled, 2);
    assert_eq!(enterprise.world().requests.len(), 1);
    assert!(rig.world().requests.last().unwrap().query.contains("mergeQueueEntry"));
}

#[tokio::test]
async fn a_clock_that_is_set_back_does_not_stop_the_polling() {
    let rig = Rig::new().await;
    rig.worker(Some(&rig.lead("Lead").await), "fix").await;
    rig.run_for(120).await;
    rig.setup.clock.jump(TimeDelta::days(-2));
    fail(rig.world().pr(SHOP, 1));
    rig.run_for(65).await;
    assert_eq!(rig.notices().await.len(), 1);
}

//! Which PRs a pass reads, and what it makes of them.

use std::time::Duration;

use crewdeck_engine::threads::{NewThread, ThreadChange};
use crewdeck_model::TimeDelta;
use crewdeck_model::pr::{ChecksState, PrState, ReviewState};

use crate::rig::*;

#[tokio::test]
async fn thirty_four_archived_workers_are_put_right_in_one_silent_pass() {
    for known_as_open in [true, false] {
        let rig = Rig::new().await;
        let lead = rig.lead("Lead").await;
        let mut workers = Vec::new();
        for n in 1..=34 {
            let worker = rig.worker(Some(&lead), &format!("work-{n}")).await;
            rig.archive(&worker).await;
            workers.push(worker);
        }
        if known_as_open {
            rig.engine.set_crew_watches(&rig.admin, &lead, false).await.unwrap();
            rig.refresh().await;
            rig.engine.set_crew_watches(&rig.admin, &lead, true).await.unwrap();
        }
        (1..=32).for_each(|n| rig.world().finish(SHOP, n, if n <= 29 { "MERGED" } else { "CLOSED" }));

        assert_eq!(rig.refresh().await.polled, 34);
        let states: Vec<_> =
            rig.threads().await.iter().filter_map(|thread| thread.pr.as_ref()?.state()).collect();
        let count = |state| states.iter().filter(|each| **each == state).count();
        assert_eq!([PrState::Merged, PrState::Closed, PrState::Open].map(count), [29, 3, 2]);
        assert_eq!(rig.notices().await, []);
        let on_board: Vec<_> =
            rig.board().await.groups[0].threads.iter().map(|thread| thread.id.clone()).collect();
        assert_eq!(on_board, [workers[33].clone(), workers[32].clone()]);

        rig.advance(TimeDelta::hours(2));
        assert_eq!(rig.refresh().await.polled, 2, "finished PRs drop out");
    }
}

#[tokio::test]
async fn an_archived_worker_is_polled_with_all_fields() {
    let rig = Rig::new().await;
    let worker = rig.worker(Some(&rig.lead("Lead").await), "fix").await;
    rig.archive(&worker).await;
    rig.refresh().await;
    let news = rig
        .news(1, |pr| {
            (pr.draft, pr.mergeable) = (true, "CONFLICTING".into());
            pr.set_checks(&[("unit", "FAILURE"), ("e2e", "TIMED_OUT"), ("lint", "SUCCESS")])
                .review("dev-b", "CHANGES_REQUESTED");
        })
        .await;
    assert_eq!(news, ["conflicts with main; changes requested by dev-b; checks failed: e2e, unit!"]);
    let status = rig.status(&worker).await;
    assert_eq!(
        (status.draft, status.conflict, status.review, status.checks.state),
        (true, Some(true), ReviewState::ChangesRequested, ChecksState::Failing)
    );
}

#[tokio::test]
async fn batches_span_repositories_and_a_shared_pr_is_read_once() {
    let rig = Rig::new().await;
    for n in 0..30 {
        let repo = format!("acme/repo-{}", n % 6);
        let number = rig.world().open(&repo, &format!("work-{n}")).number;
        for spelling in [url(&repo, number), url(&repo, number).to_uppercase()] {
            rig.create(NewThread { pr_url: Some(spelling), ..titled("Twin") }).await;
        }
    }
    // The first pass also reads their details, and the checks that their bases require.
    for requests in [6, 2] {
        rig.world().requests.clear();
        assert_eq!(rig.refresh().await.polled, 30);
        assert_eq!(
            rig.world().requests.iter().map(|request| request.cost).collect::<Vec<_>>(),
            vec![1; requests]
        );
    }
}

#[tokio::test]
async fn a_closed_pr_is_looked_at_hourly_until_its_thread_is_archived() {
    let rig = Rig::new().await;
    let kept = rig.worker(None, "kept").await;
    let archived = rig.worker(None, "archived").await;
    rig.archive(&archived).await;
    (1..=2).for_each(|n| rig.world().finish(SHOP, n, "CLOSED"));
    rig.refresh().await;
    (1..=2).for_each(|n| rig.world().pr(SHOP, n).state = "OPEN".into());
    rig.run_for(120).await;
    assert_eq!(rig.status(&kept).await.state, PrState::Closed);
    rig.advance(TimeDelta::hours(1));
    rig.engine.loops().poller.tick().await.unwrap();
    assert_eq!(
        (rig.status(&kept).await.state, rig.status(&archived).await.state),
        (PrState::Open, PrState::Closed)
    );
}

#[tokio::test]
async fn refresh_now_sees_that_a_closed_pr_was_reopened() {
    let rig = Rig::new().await;
    let worker = rig.worker(None, "fix").await;
    rig.world().finish(SHOP, 1, "CLOSED");
    rig.refresh().await;
    rig.news(1, |pr| pr.state = "OPEN".into()).await;
    assert_eq!((rig.status(&worker).await.state, rig.board().await.counts.active), (PrState::Open, 1));
}

#[tokio::test]
async fn an_earlier_pr_is_still_polled_and_keeps_its_thread_in_sight() {
    let rig = Rig::new().await;
    let worker = rig.worker(None, "first").await;
    rig.world().open(SHOP, "second");
    rig.world().finish(SHOP, 2, "MERGED");
    rig.change(&worker, ThreadChange { pr_url: Some(Some(url(SHOP, 2))), ..Default::default() }).await;
    assert_eq!(rig.refresh().await.polled, 2);
    assert_eq!((rig.thread(&worker).await.earlier_open_prs, rig.board().await.counts.active), (1, 1));
    rig.news(1, fail).await;
    assert_eq!(rig.board().await.counts.attention, 1);
    rig.news(1, merge).await;
    assert_eq!(rig.board().await.counts.active, 0);
}

#[tokio::test]
async fn passes_never_overlap_and_callers_who_wait_share_the_next_one() {
    let rig = Rig::new().await;
    let worker = rig.worker(None, "fix").await;
    rig.world().delay = Duration::from_millis(300);
    let latecomers = async {
        while rig.world().requests.is_empty() {
            tokio::task::yield_now().await;
        }
        // After GitHub made its answer to the first pass.
        merge(rig.world().pr(SHOP, 1));
        futures_util::future::join_all((0..10).map(|_| rig.refresh())).await
    };
    let (_, reports) = tokio::join!(rig.refresh(), latecomers);
    assert_eq!(rig.status(&worker).await.state, PrState::Merged);
    assert!(reports.iter().all(|report| report.polled == 1));
    let world = rig.world();
    // Two polls, and the required checks and the details after the first.
    assert_eq!((world.requests.len(), world.most_in_flight), (4, 1));
}

#[tokio::test]
async fn a_renamed_repository_is_followed_and_its_two_names_become_one_pr() {
    let rig = Rig::new().await;
    let old = rig.worker(Some(&rig.lead("Lead").await), "fix").await;
    assert_eq!(rig.news(1, fail).await.len(), 1);
    rig.world().rename(SHOP, "acme/store");
    let new = rig.create(NewThread { pr_url: Some(url("acme/store", 1)), ..titled("New name") }).await;
    assert_eq!(rig.news(1, |_| ()).await, NOTHING);
    let again = rig.create(NewThread { pr_url: Some(url(SHOP, 1)), ..titled("Old name") }).await;
    rig.refresh().await;

    let pr = rig.pr(&old).await;
    assert_eq!(pr.reference.url(), url("acme/store", 1));
    assert_eq!([rig.pr(&new).await.id, rig.pr(&again).await.id], [pr.id.clone(), pr.id]);
    assert_eq!(rig.refresh().await.polled, 1);
}

#[tokio::test]
async fn a_pr_whose_id_changed_is_found_again_by_number() {
    let rig = Rig::new().await;
    let worker = rig.worker(None, "fix").await;
    rig.refresh().await;
    rig.setup.execute("UPDATE prs SET node_id = 'legacy'").await;
    rig.news(1, fail).await;
    assert_eq!(
        (rig.pr(&worker).await.error(), rig.status(&worker).await.checks.state),
        (None, ChecksState::Failing)
    );
}

#[tokio::test]
async fn open_prs_are_adopted_by_prefix_or_author_once() {
    let rig = Rig::new().await;
    let had = rig.worker(None, "codex/known").await;
    for n in 0..120 {
        rig.world().open(SHOP, &format!("human/{n}"));
    }
    rig.world().pr(SHOP, 2).branch = "codex/cloud".into();
    rig.world().pr(SHOP, 3).author = "cloud-agent".into();
    rig.world().open(SHOP, "codex/from-a-fork").fork = Some("stranger/shop".into());
    let rules = crewdeck_model::repo::RepoRules {
        adopt_prefixes: vec![" codex/\r".into(), String::new()],
        adopt_authors: vec!["Cloud-Agent[bot]".into()],
        ..Default::default()
    };
    rig.engine.set_repo_rules(&rig.admin, SHOP, rules).await.unwrap();
    rig.refresh().await;

    let threads = rig.threads().await;
    assert_eq!(threads[0].id, had);
    assert_eq!(
        threads[1..]
            .iter()
            .map(|thread| (thread.title.as_str(), thread.branch().unwrap()))
            .collect::<Vec<_>>(),
        [("Work on human/0", "codex/cloud"), ("Work on human/1", "human/1")]
    );
    rig.engine.set_trashed(&rig.admin, &threads[1].id, true).await.unwrap();
    rig.refresh().await;
    assert_eq!(rig.threads().await.len(), 2);
}

//! Creating and editing threads, and leases.

use crewdeck_engine::threads::{NewThread, ThreadChange, ThreadFilter};
use crewdeck_engine::{Error, PageRequest};
use crewdeck_model::TimeDelta;

use crate::rig::*;

#[tokio::test]
async fn bad_input_names_its_cause_and_stores_nothing() {
    let rig = Rig::new().await;
    let with_pr = |url: &str| NewThread { pr_url: Some(url.into()), ..titled("Fine") };
    for (new, cause) in [
        (titled(" \n\0"), "The title is empty"),
        (titled(&"é".repeat(301)), "it has 301 characters, and the limit is 300"),
        (
            NewThread { lead_id: Some("t-\0nobody".to_owned().into()), ..with_pr(&url(SHOP, 1)) },
            "to be the lead",
        ),
        (NewThread { worktree: Some("/no/such\0/folder".into()), ..titled("Fine") }, "is not a worktree"),
        (with_pr("https://github.com/acme/shop/issues/1"), "is not a pull request's address"),
        (with_pr("https://stranger.example/acme/shop/pull/1"), "not a GitHub host"),
    ] {
        let error = rig.engine.create_thread(&rig.admin, new).await.unwrap_err();
        assert!(matches!(error, Error::Invalid(_)), "{error:?}");
        assert_says(error, cause);
    }
    assert_eq!((rig.threads().await.len(), rig.board().await.counts), (0, Default::default()));
}

#[tokio::test]
async fn a_lead_cannot_make_a_cycle_and_a_refused_change_changes_nothing() {
    let rig = Rig::new().await;
    let top = rig.lead("Top").await;
    let middle = rig.create(NewThread { lead_id: Some(top.clone()), ..titled("Middle") }).await;
    let bottom = rig.create(NewThread { lead_id: Some(middle.clone()), ..titled("Bottom") }).await;
    for lead in [&top, &middle, &bottom] {
        let change = ThreadChange {
            title: Some("Renamed".into()),
            lead_id: Some(Some(lead.clone())),
            ..Default::default()
        };
        assert_says(rig.engine.change_thread(&rig.admin, &top, change).await.unwrap_err(), "cycle");
    }
    assert_eq!(rig.thread(&top).await.title, "Top");
}

#[tokio::test]
async fn two_threads_cannot_become_each_others_lead_at_once() {
    let rig = Rig::new().await;
    let other = rig.setup.open().await.unwrap();
    for _ in 0..10 {
        let a = rig.lead("A").await;
        let b = rig.lead("B").await;
        let under = |lead: &crewdeck_model::id::ThreadId| ThreadChange {
            lead_id: Some(Some(lead.clone())),
            ..Default::default()
        };
        let (first, second) = tokio::join!(
            rig.engine.change_thread(&rig.admin, &a, under(&b)),
            other.change_thread(&rig.admin, &b, under(&a))
        );
        assert_says(first.and(second).unwrap_err(), "cycle");
    }
}

#[tokio::test]
async fn the_trash_keeps_everything_and_costs_no_request() {
    let rig = Rig::new().await;
    let worker = rig.worker(Some(&rig.lead("Lead").await), "fix").await;
    rig.engine.deliver().await.unwrap();
    let before = rig.thread(&worker).await;
    rig.engine.set_trashed(&rig.admin, &worker, true).await.unwrap();
    assert_eq!((rig.threads().await.len(), rig.refresh().await.polled), (1, 0));
    assert_says(rig.engine.thread(&rig.admin, &worker).await.unwrap_err(), "in the trash");
    assert_eq!(rig.engine.set_trashed(&rig.admin, &worker, false).await.unwrap(), before);
}

#[tokio::test]
async fn a_pr_that_comes_back_from_the_trash_is_unknown_until_it_is_read() {
    let rig = Rig::new().await;
    let worker = rig.worker(None, "fix").await;
    rig.news(1, approve).await;
    for trashed in [true, false] {
        let thread = rig.engine.set_trashed(&rig.admin, &worker, trashed).await.unwrap();
        assert_eq!((thread.pr.unwrap().current(), rig.board().await.counts.merge), (None, 0));
    }
    rig.run_for(5).await;
    assert_eq!(rig.board().await.counts.merge, 1);
}

#[tokio::test]
async fn a_lease_keeps_a_finished_thread_running_until_it_ends() {
    let rig = Rig::new().await;
    let worker = rig.worker(None, "fix").await;
    rig.engine.put_lease(&rig.admin, &worker, "short", 10).await.unwrap();
    rig.engine.put_lease(&rig.admin, &worker, "long", 600).await.unwrap();
    rig.news(1, merge).await;
    let running = async || rig.board().await.counts.running;
    assert_eq!(running().await, 1);
    rig.engine.release_lease(&rig.admin, &worker, "long").await.unwrap();
    assert_eq!(running().await, 1);
    rig.advance(TimeDelta::seconds(10));
    assert_eq!((running().await, rig.board().await.counts.settled), (0, 1));
    for ttl in [0, -1, i64::MAX] {
        assert_says(
            rig.engine.put_lease(&rig.admin, &worker, "bad", ttl).await.unwrap_err(),
            "must be from 1 to",
        );
    }
}

#[tokio::test]
async fn a_cursor_walks_every_thread_once_while_more_arrive() {
    let rig = Rig::new().await;
    let mut created = Vec::new();
    for _ in 0..4 {
        created.push(rig.lead("Early").await);
    }
    let mut seen = Vec::new();
    let mut cursor = None;
    loop {
        let page = rig
            .engine
            .threads(
                &rig.admin,
                &ThreadFilter::default(),
                PageRequest::new(Some(2), cursor.as_deref()).unwrap(),
            )
            .await
            .unwrap();
        seen.extend(page.items.into_iter().map(|thread| thread.id));
        let Some(next) = page.next else { break };
        cursor = Some(next);
        created.push(rig.lead("Late").await);
    }
    assert_eq!(seen, created);
}

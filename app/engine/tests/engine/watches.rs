//! Who is told what, and when a watch is armed.

use crewdeck_engine::threads::{NewThread, ThreadChange};
use crewdeck_model::TimeDelta;
use crewdeck_model::id::ThreadId;
use crewdeck_model::watch::NoticeState::{Pending, Stale};
use crewdeck_standin::Sink;
use crewdeck_standin::github::Fault;

use crate::rig::*;

const FAILED: [&str; 1] = ["checks failed: test!"];

#[tokio::test]
async fn a_failure_is_told_once_and_again_on_a_new_commit() {
    let mut rig = Rig::new().await;
    let lead = rig.lead("Lead").await;
    let worker = rig.worker(Some(&lead), "Fix cart").await;
    assert_eq!(rig.news(1, pass).await, NOTHING);
    assert_eq!(rig.news(1, fail).await, FAILED);
    rig.restart().await;
    assert_eq!(rig.news(1, fail).await, NOTHING);
    assert_eq!(rig.news(1, |pr| pr.head = "pushed".into()).await, FAILED);

    let notice = rig.notices().await.remove(0);
    assert_eq!((&notice.to.id, &notice.about.id), (&lead, &worker));
    assert_eq!(
        notice.text,
        format!(
            r#"[pr] Worker {worker} ("Fix cart") PR #1 checks failed: "test". https://github.com/acme/shop/pull/1. Send the worker the fix with thread_send; merging stays with the user."#
        )
    );
    assert_eq!(rig.thread(&worker).await.last_told.unwrap().summary, "checks failed: test");
}

#[tokio::test]
async fn a_conflict_is_told_once_through_unknown() {
    let rig = Rig::new().await;
    rig.worker(Some(&rig.lead("Lead").await), "fix").await;
    for (mergeable, told) in [
        ("MERGEABLE", 0),
        ("CONFLICTING", 1),
        ("UNKNOWN", 0),
        ("CONFLICTING", 0),
        ("MERGEABLE", 0),
        ("CONFLICTING", 1),
    ] {
        assert_eq!(rig.news(1, |pr| pr.mergeable = mergeable.into()).await.len(), told, "{mergeable}");
    }
}

#[tokio::test]
async fn unarmed_threads_and_those_without_a_live_lead_tell_nobody() {
    let rig = Rig::new().await;
    let live = rig.lead("Live").await;
    let archived = rig.lead("Archived").await;
    let trashed = rig.lead("Trashed").await;
    rig.worker(None, "unarmed").await;
    let pr_url = Some(url(SHOP, 1));
    rig.create(NewThread {
        lead_id: Some(live),
        pr_url: pr_url.clone(),
        watched: Some(false),
        ..titled("Declined")
    })
    .await;
    for lead in [&archived, &trashed] {
        rig.create(NewThread { lead_id: Some(lead.clone()), pr_url: pr_url.clone(), ..titled("Orphan") })
            .await;
    }
    rig.archive(&archived).await;
    rig.engine.set_trashed(&rig.admin, &trashed, true).await.unwrap();
    rig.refresh().await;
    assert_eq!(rig.board().await.counts.unheard, 2);
    assert_eq!(rig.news(1, fail).await, NOTHING);

    rig.change(&archived, ThreadChange { archived: Some(false), ..Default::default() }).await;
    assert_eq!(rig.news(1, fail).await, NOTHING, "what nobody heard still counts as told");
    assert_eq!(rig.news(1, merge).await, ["merged"]);
}

#[tokio::test]
async fn a_watched_thread_without_a_lead_is_its_own_recipient() {
    let rig = Rig::new().await;
    let thread = rig.worker(None, "solo").await;
    rig.watch(&thread, true).await;
    assert_eq!(rig.news(1, fail).await, FAILED);
    assert_eq!(rig.notices().await[0].to.id, thread);
}

#[tokio::test]
async fn a_new_switch_lead_or_pr_starts_from_a_first_look_and_a_repeated_one_does_not() {
    let rig = Rig::new().await;
    let lead = rig.lead("Lead").await;
    let other = rig.lead("Other").await;
    let worker = rig.worker(Some(&lead), "fix").await;
    let under = |lead: &ThreadId, number| ThreadChange {
        lead_id: Some(Some(lead.clone())),
        pr_url: Some(Some(url(SHOP, number))),
        watched: Some(true),
        ..Default::default()
    };
    assert_eq!(rig.news(1, fail).await, FAILED);
    rig.change(&worker, under(&lead, 1)).await;
    assert_eq!(rig.news(1, fail).await, NOTHING);

    rig.watch(&worker, false).await;
    rig.watch(&worker, true).await;
    assert_eq!(rig.news(1, fail).await, FAILED);
    rig.change(&worker, under(&other, 1)).await;
    assert_eq!(rig.news(1, fail).await, FAILED);
    assert_eq!(rig.notices().await[2].to.id, other);

    let head = rig.world().pr(SHOP, 1).head.clone();
    rig.world().open(SHOP, "again").head = head;
    rig.change(&worker, under(&other, 2)).await;
    assert_eq!(rig.news(2, fail).await, FAILED);
}

#[tokio::test]
async fn a_merge_is_told_to_the_lead_that_took_over_before_the_next_poll() {
    let rig = Rig::new().await;
    let lead = rig.lead("Lead").await;
    let other = rig.lead("Other").await;
    let worker = rig.worker(Some(&lead), "fix").await;
    rig.refresh().await;
    merge(rig.world().pr(SHOP, 1));
    rig.advance(TimeDelta::seconds(10));
    rig.change(&worker, ThreadChange { lead_id: Some(Some(other.clone())), ..Default::default() }).await;
    assert_eq!(rig.news(1, |_| ()).await, ["merged"]);
    assert_eq!(rig.notices().await[0].to.id, other);

    rig.change(&worker, ThreadChange { lead_id: Some(Some(lead)), ..Default::default() }).await;
    assert_eq!(rig.news(1, |_| ()).await, NOTHING, "an end that was known is no news");
}

#[tokio::test]
async fn a_watch_that_is_armed_in_an_outage_tells_of_a_merge_before_or_after_the_arming() {
    for merges_first in [true, false] {
        let rig = Rig::new().await;
        let thread = rig.worker(None, "fix").await;
        rig.refresh().await;
        rig.world().lasting_fault = Some(Fault::Status(502));
        for merges_now in [merges_first, !merges_first] {
            rig.run_for(60).await;
            if merges_now { rig.world().finish(SHOP, 1, "MERGED") } else { rig.watch(&thread, true).await }
        }
        rig.run_for(60).await;
        rig.world().lasting_fault = None;
        assert_eq!(rig.news(1, |_| ()).await, ["merged"], "{merges_first}");
    }
}

#[tokio::test]
async fn threads_on_one_pr_tell_each_recipient_once() {
    let rig = Rig::new().await;
    let chat = Sink::start().await.unwrap();
    rig.engine.set_chat_webhook(&rig.admin, Some(&chat.url())).await.unwrap();
    let lead = rig.lead("Lead").await;
    let other = rig.lead("Other").await;
    let twin = |lead: &ThreadId| NewThread {
        lead_id: Some(lead.clone()),
        pr_url: Some(url(SHOP, 1)),
        ..titled("Twin")
    };
    let first = rig.worker(Some(&lead), "fix").await;
    rig.create(twin(&lead)).await;
    rig.create(twin(&other)).await;
    rig.news(1, fail).await;
    let recipients = async || rig.notices().await.into_iter().map(|notice| notice.to.id).collect::<Vec<_>>();
    assert_eq!(recipients().await, [lead.clone(), other.clone()]);
    rig.engine.loops().chat.deliver().await.unwrap();
    assert_eq!(chat.received().accepted[0]["text"].as_str().unwrap().lines().count(), 1);

    rig.create(twin(&lead)).await;
    assert_eq!(rig.news(1, fail).await, NOTHING, "a late twin repeats nothing");
    rig.engine.set_trashed(&rig.admin, &first, true).await.unwrap();
    assert_eq!(rig.news(1, fail).await, NOTHING);
    assert_eq!(rig.news(1, merge).await, ["merged", "merged"]);
}

#[tokio::test]
async fn a_worker_is_armed_when_its_pr_attaches_unless_someone_declined() {
    let mut rig = Rig::new().await;
    let shop = rig.shop().await;
    let lead = rig.lead("Lead").await;
    for branch in ["worker", "declined", "alone", "mine"] {
        rig.worktree(&shop, branch);
    }
    rig.refresh().await;
    for branch in ["worker", "declined"] {
        let thread = rig
            .change(
                &rig.on_branch(branch).await.id,
                ThreadChange { lead_id: Some(Some(lead.clone())), ..Default::default() },
            )
            .await;
        assert!(!thread.watched);
    }
    rig.watch(&rig.on_branch("declined").await.id, false).await;
    ["worker", "declined", "alone"].into_iter().for_each(|branch| _ = rig.world().open(SHOP, branch));
    rig.refresh().await;
    rig.engine.set_watch_new_prs(&rig.admin, true).await.unwrap();
    rig.world().open(SHOP, "mine");
    rig.refresh().await;
    let watched: Vec<_> = rig
        .threads()
        .await
        .iter()
        .filter(|thread| thread.watched)
        .map(|thread| thread.branch().unwrap().to_owned())
        .collect();
    assert_eq!(watched, ["worker", "mine"]);
}

#[tokio::test]
async fn a_notice_goes_stale_only_when_nothing_in_it_is_true() {
    let rig = Rig::new().await;
    rig.worker(Some(&rig.lead("Lead").await), "fix").await;
    let states = async || rig.notices().await.iter().map(|notice| notice.state).collect::<Vec<_>>();
    rig.news(1, |pr| pr.set_checks(&[("test", "FAILURE")]).mergeable = "CONFLICTING".into()).await;
    rig.news(1, |pr| pr.set_checks(&[("test", "QUEUED")]).mergeable = "MERGEABLE".into()).await;
    assert_eq!(states().await, [Pending]);
    assert_eq!(rig.news(1, pass).await, ["checks recovered: test"]);
    assert_eq!(states().await, [Stale, Pending]);
    rig.news(1, merge).await;
    assert_eq!(states().await, [Stale, Pending, Pending], "the merge does not undo the recovery");
}

#[tokio::test]
async fn a_notice_cannot_keep_a_thread_from_settling() {
    let rig = Rig::new().await;
    let lead = rig.lead("Lead").await;
    rig.worker(Some(&lead), "fix").await;
    rig.refresh().await;
    rig.advance(TimeDelta::hours(71));
    assert_eq!(rig.news(1, merge).await, ["merged"]);
    assert!(!rig.thread(&lead).await.is_settled(rig.engine.now()));
    rig.advance(TimeDelta::hours(1));
    assert!(rig.thread(&lead).await.is_settled(rig.engine.now()));
    assert_eq!(rig.board().await.settled[0].id, lead);
}

#[tokio::test]
async fn told_and_its_notice_commit_together() {
    let rig = Rig::new().await;
    rig.worker(Some(&rig.lead("Lead").await), "fix").await;
    fail(rig.world().pr(SHOP, 1));
    // The last write of a notice is its entry in the recipient's history.
    rig.setup.execute("ALTER TABLE history RENAME TO away").await;
    assert!(rig.engine.refresh(&rig.admin).await.is_err());
    assert_eq!(rig.notices().await, []);
    rig.setup.execute("ALTER TABLE away RENAME TO history").await;
    assert_eq!(rig.news(1, fail).await, FAILED);
}

#[tokio::test]
async fn a_pr_stays_watched_when_its_worker_moves_on_by_itself() {
    let mut rig = Rig::new().await;
    let shop = rig.shop().await;
    let lead = rig.lead("Lead").await;
    let worktree = rig.worktree(&shop, "one");
    let worker = rig
        .create(NewThread {
            lead_id: Some(lead),
            worktree: worktree.path.to_str().map(Into::into),
            ..titled("Worker")
        })
        .await;
    ["one", "two", "three"].into_iter().for_each(|branch| _ = rig.world().open(SHOP, branch));
    rig.refresh().await;
    worktree.git(["switch", "-c", "two"]).unwrap();
    rig.world().faults.push_back(Some(Fault::Status(403)));
    assert_eq!(rig.news(1, merge).await, NOTHING);
    assert_eq!(rig.pr(&worker).await.reference.number, 2);
    assert_eq!(rig.news(1, |_| ()).await, ["merged"]);

    rig.change(&worker, ThreadChange { pr_url: Some(Some(url(SHOP, 3))), ..Default::default() }).await;
    assert_eq!(rig.news(2, fail).await, NOTHING, "a person moved the watch");
}

#[tokio::test]
async fn coming_back_from_the_trash_repeats_nothing() {
    let rig = Rig::new().await;
    let worker = rig.worker(Some(&rig.lead("Lead").await), "fix").await;
    assert_eq!(rig.news(1, fail).await, FAILED);
    for trashed in [true, false] {
        rig.engine.set_trashed(&rig.admin, &worker, trashed).await.unwrap();
    }
    assert_eq!(rig.news(1, fail).await, NOTHING);
}

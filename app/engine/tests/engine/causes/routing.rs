//! What an agent is given of the causes, and which agent that is.

use crewdeck_agents::hooks::Moment;
use crewdeck_agents::tools::Tool;
use crewdeck_engine::agents::{ToolOutcome, WakingChange};
use crewdeck_engine::threads::ThreadChange;
use crewdeck_host::calls::Origin;
use crewdeck_model::watch::Routing;
use crewdeck_model::watch::waking::Switch;
use serde_json::json;

use super::*;
use crate::delivery::Lead;

#[tokio::test]
async fn a_digest_keeps_to_its_size_and_the_tool_has_the_rest() {
    let lead = Lead::new().await;
    let long = |name: &str| {
        failing(
            name,
            &(0..200)
                .fold(String::new(), |text, line| text + &format!("{name} says {line} {}\n", "x".repeat(90))),
        )
    };
    for number in 1..=3 {
        lead.rig.news(number, |pr| pr.checks = ["a", "b", "c", "d", "e"].map(long).into()).await;
    }
    let digest = lead.hook(Moment::Prompt).await.unwrap();
    assert!(digest.len() < 9_000 && digest.matches("\n[pr]").count() == 3, "{digest}");
    let worker = lead.rig.on_branch("two").await.id;
    assert_says(&digest, &format!("call pr_causes with thread_id {worker}"));

    let origin = Origin { thread: Some(lead.id.clone()), ..Origin::default() };
    let mut causes = Vec::new();
    let mut cursor = None;
    loop {
        let tool = Tool::parse("pr_causes", json!({ "thread_id": worker, "cursor": cursor })).unwrap();
        let Ok(ToolOutcome::Causes(page)) = lead.rig.engine.use_tool(&lead.rig.admin, &origin, tool).await
        else {
            panic!("no causes")
        };
        causes.extend(page.items);
        cursor = page.next;
        if cursor.is_none() {
            break;
        }
    }
    assert_eq!((causes.len(), causes), (5, lead.rig.causes(&worker).await));
}

#[tokio::test]
async fn legs_that_fail_one_by_one_bring_their_log_once() {
    let lead = Lead::new().await;
    for leg in ["test (a)", "test (b)", "test (c)"] {
        lead.rig.news(1, |pr| pr.checks.push(failing(leg, "Expected: 3"))).await;
    }
    assert_eq!(lead.hook(Moment::Prompt).await.unwrap().matches("Expected: 3").count(), 1);
}

#[tokio::test]
async fn a_slow_log_holds_its_notice_only_for_a_moment() {
    let lead = Lead::new().await;
    lead.rig.world().log_delay = std::time::Duration::from_secs(600);
    lead.rig.news(1, fail).await;
    assert_eq!(lead.hook(Moment::Prompt).await, None);
    lead.rig.advance(TimeDelta::seconds(21));
    assert_says(lead.hook(Moment::Prompt).await.unwrap(), "Failed check \"test\": Its log");
}

/// Returns the rig, a lead that has bad news go to its workers, and its worker, who has had a session.
async fn crew() -> (Rig, ThreadId, ThreadId) {
    let mut rig = Rig::new().await;
    let shop = rig.shop().await;
    let work = rig.worktree(&shop, "fix");
    rig.session(&work.path, "work").user("Fix it").assistant("Done").save().unwrap();
    rig.world().open(SHOP, "fix").head = work.head().unwrap();
    rig.refresh().await;
    let (lead, worker) = (rig.lead("Lead").await, rig.on_branch("fix").await.id);
    rig.change(&worker, ThreadChange { lead_id: Some(Some(lead.clone())), ..ThreadChange::default() }).await;
    rig.change(&lead, ThreadChange { tells_workers: Some(true), ..ThreadChange::default() }).await;
    rig.watch(&worker, true).await;
    rig.refresh().await;
    (rig, lead, worker)
}

#[tokio::test]
async fn bad_news_goes_straight_to_a_worker_that_can_be_woken_and_the_rest_to_its_lead() {
    let (rig, lead, worker) = crew().await;
    rig.news(1, fail).await;
    rig.engine
        .change_waking(&rig.admin, WakingChange { state: Some(Switch::On), ..WakingChange::default() })
        .await
        .unwrap();
    rig.news(1, |pr| _ = pr.open_thread("dev-c", "cart.js", 7, "Round it.")).await;
    assert_eq!(rig.overview().await.unread, 2);
    rig.news(1, merge).await;

    let told = rig
        .notices()
        .await
        .into_iter()
        .map(|notice| (notice.wakes(), notice.to.id, notice.routing, notice.causes.len()));
    assert_eq!(
        told.collect::<Vec<_>>(),
        [
            (true, lead.clone(), Routing::Usual, 1),
            (false, lead.clone(), Routing::Copy, 0),
            (true, worker, Routing::Direct, 1),
            (false, lead, Routing::Usual, 0)
        ]
    );
}

#[tokio::test]
async fn only_its_owner_can_send_a_stuck_prs_failure_and_only_once() {
    let (rig, _, worker) = crew().await;
    let other = rig.person("dev-b", Role::Admin).await;
    rig.advance(TimeDelta::minutes(10));
    rig.news(1, |pr| pr.checks = vec![failing("unit", "Expected: 3")]).await;
    let pr = rig.pr(&worker).await.id;
    assert_eq!(rig.board().await.stuck_workers.get(&pr), Some(&worker));
    assert_eq!(rig.engine.pr_summary(&other, &pr).await.unwrap().stuck_worker, None);
    assert!(rig.engine.send_failure(&other, &worker, &pr).await.is_err());

    for is_queued in [true, false] {
        assert_eq!(rig.engine.send_failure(&rig.admin, &worker, &pr).await.unwrap().is_some(), is_queued);
    }
    assert_says(rig.said(&worker).await, "Failed check \"unit\":\n> Run npm test\n> Expected: 3");
    assert!(rig.board().await.stuck_workers.is_empty());
}

#[tokio::test]
async fn a_stuck_prs_failure_is_offered_for_sending_only_where_its_agent_can_start() {
    let (rig, _, worker) = crew().await;
    rig.advance(TimeDelta::minutes(10));
    rig.news(1, |pr| pr.checks = vec![failing("unit", "Expected: 3")]).await;
    let pr = rig.pr(&worker).await.id;
    let reclaim = format!(
        "UPDATE worktrees SET state = 'reclaimed', reclaim_id = 'd-1' \
         WHERE id = (SELECT worktree_id FROM threads WHERE id = '{worker}')"
    );
    for (change, refusal) in [
        (reclaim.as_str(), None),
        ("UPDATE hosts SET allows_reclaims = 0", Some("cannot be restored")),
        ("UPDATE hosts SET allows_reclaims = 1", None),
        ("UPDATE worktrees SET reclaim_id = NULL", Some("cannot be restored")),
        ("UPDATE worktrees SET state = 'present'", None),
        ("UPDATE hosts SET allows_runs = 0", Some("starts no agents")),
    ] {
        rig.setup.execute(change).await;
        assert_eq!(rig.board().await.stuck_workers.contains_key(&pr), refusal.is_none(), "{change}");
        assert_eq!(rig.thread(&worker).await.obstacle_to_runs().is_none(), refusal.is_none(), "{change}");
        if let Some(refusal) = refusal {
            assert_says(rig.engine.send_failure(&rig.admin, &worker, &pr).await.unwrap_err(), refusal);
        }
    }
}

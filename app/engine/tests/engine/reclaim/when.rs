//! When a reclaim happens, who may ask for one, and what it excludes.

use std::time::Duration;

use crewdeck_engine::threads::ThreadChange;
use crewdeck_engine::worktrees::InventoryFilter;
use crewdeck_model::TimeDelta;
use crewdeck_model::person::Role;
use crewdeck_model::reclaim::Policy;

use super::*;
use crate::rig::EachWorker;

#[tokio::test]
async fn a_merge_is_told_while_the_worker_runs_and_the_cleanup_follows_when_it_stops() {
    let scene = Scene::new().await;
    let rig = &scene.rig;
    rig.engine.put_lease(&rig.admin, &scene.thread, "run", 100).await.unwrap();
    scene.merge();
    rig.run_for(115).await;
    assert_eq!((rig.notices().await.len(), scene.tree.path.exists()), (1, true));
    rig.run_for(5).await;
    assert!(!scene.tree.path.exists());
    assert_eq!(
        rig.engine.inventory(&rig.admin, &InventoryFilter::default()).await.unwrap().operations[0].by,
        None
    );
}

#[tokio::test]
async fn by_default_only_a_workers_worktree_goes_by_itself() {
    let scene = Scene::new().await;
    scene.rig.change(&scene.thread, ThreadChange { lead_id: Some(None), ..Default::default() }).await;
    scene.merge();
    for (policy, outcome) in
        [(Policy::Workers, &NOTHING[..]), (Policy::Manual, &NOTHING), (Policy::All, &["reclaimed"])]
    {
        scene.rig.engine.set_reclaim_policy(&scene.rig.admin, None, policy).await.unwrap();
        assert_eq!(scene.after_a_pass().await, outcome, "{policy}");
    }
}

#[tokio::test]
async fn a_closed_prs_worktree_goes_after_seven_days_by_githubs_clock_and_its_branch_stays() {
    let scene = Scene::new().await;
    scene.rig.world().finish(SHOP, 1, "CLOSED");
    scene.rig.advance(TimeDelta::days(7) - TimeDelta::hours(2));
    assert_eq!(scene.after_a_pass().await, NOTHING);
    scene.rig.advance(TimeDelta::hours(2));
    assert_eq!((scene.after_a_pass().await, scene.has_branch("fix")), (vec!["reclaimed"], true));
}

#[tokio::test]
async fn a_worktree_that_has_moved_on_to_a_fresh_branch_stays() {
    let scene = Scene::new().await;
    scene.merge();
    scene.tree.git(["switch", "--create", "next-task", "origin/main"]).unwrap();
    assert_eq!(scene.after_a_pass().await, NOTHING);
}

#[tokio::test]
async fn every_thread_that_points_at_it_holds_it() {
    let scene = Scene::new().await;
    let rig = &scene.rig;
    rig.world().open(SHOP, "other");
    let second = rig
        .create(NewThread {
            worktree: Some(scene.id.to_string()),
            pr_url: Some(url(SHOP, 2)),
            ..titled("Second")
        })
        .await;
    scene.merge();
    assert_eq!(scene.after_a_pass().await, NOTHING);
    rig.engine.put_lease(&rig.admin, &second, "run", 60).await.unwrap();
    rig.engine.set_trashed(&rig.admin, &second, true).await.unwrap();
    scene.assert_kept(&["running"]).await;
    rig.run_for(65).await;
    assert_eq!(scene.after_a_pass().await, ["reclaimed"]);
}

#[tokio::test]
async fn a_lease_that_lapsed_while_the_server_slept_or_was_stopped_gets_time_to_be_renewed() {
    for is_restarted in [false, true] {
        let mut scene = Scene::new().await;
        let admin = scene.rig.admin.clone();
        let thread = scene.thread.clone();
        scene.rig.run_for(120).await;
        scene.rig.engine.put_lease(&admin, &thread, "run", 60).await.unwrap();
        scene.merge();
        scene.rig.advance(TimeDelta::seconds(65));
        if is_restarted {
            scene.rig.restart().await;
        }
        assert_eq!(scene.after_a_pass().await, NOTHING);
        scene.rig.run_for(55).await;
        assert_eq!(scene.after_a_pass().await, NOTHING);
        scene.rig.run_for(5).await;
        assert_eq!(scene.after_a_pass().await, ["reclaimed"]);
    }
}

#[tokio::test]
async fn a_preview_looks_afresh() {
    let scene = Scene::new().await;
    let rig = &scene.rig;
    let ids = [scene.id.clone()];
    rig.engine.inspect_due().await.unwrap();
    assert!(scene.listing().await.worktree.bytes().unwrap() < 1_000_000);
    scene.tree.install_package("large", "x".repeat(2_000_000)).unwrap();
    Checkout::init(&scene.tree.path.join("target/clone"), None).unwrap();
    let fresh = rig.engine.inspected_afresh(&rig.admin, &ids).await.unwrap().remove(0);
    assert!(fresh.worktree.bytes().unwrap() > 2_000_000);
    assert_eq!(fresh.keep_reasons(rig.engine.now())[0].words, "1 nested repository");
    assert_eq!(scene.listing().await.worktree.depth, fresh.worktree.depth);
}

#[tokio::test]
async fn a_reclaim_that_fails_says_why_and_is_not_tried_on_every_pass() {
    let scene = Scene::new().await;
    let rig = &scene.rig;
    let obstacle = scene.shop.path.join(".git/crewdeck");
    fs::write(&obstacle, "a file where git's entry would go").unwrap();
    let before = files(&scene.tree.path);
    scene.merge();
    assert_says(&rig.refresh().await.errors[0], "was not reclaimed");
    assert_eq!(files(&scene.tree.path), before);
    let inventory = rig.engine.inventory(&rig.admin, &InventoryFilter::default()).await.unwrap();
    assert_eq!(inventory.reclaimable, []);
    assert_says(scene.listing().await.worktree.trouble.unwrap().0, "cannot be moved");

    fs::remove_file(obstacle).unwrap();
    rig.run_for(180).await;
    assert!(scene.tree.path.exists());
    rig.advance(TimeDelta::hours(1));
    rig.run_for(5).await;
    assert!(!scene.tree.path.exists());
}

#[tokio::test]
async fn only_the_hosts_owner_or_an_admin_reclaims_and_only_the_owner_sets_the_policy() {
    let scene = Scene::new().await;
    let engine = &scene.rig.engine;
    let member = scene.rig.person("member", Role::Member).await;
    let admin = scene.rig.person("admin", Role::Admin).await;
    for action in [
        Action::Reclaim,
        Action::Restore,
        Action::FreeNow,
        Action::FreeBuildOutput,
        Action::Unlock,
        Action::Forget,
    ] {
        assert!(matches!(engine.act_on_worktree(&member, &scene.id, action).await, Err(Error::Forbidden(_))));
    }
    assert!(matches!(
        engine.queue_reclaims(&member, std::slice::from_ref(&scene.id)).await,
        Err(Error::Forbidden(_))
    ));
    assert!(matches!(engine.set_reclaim_policy(&admin, None, Policy::All).await, Err(Error::Forbidden(_))));
    engine.act_on_worktree(&admin, &scene.id, Action::Reclaim).await.unwrap();
}

#[tokio::test]
async fn a_confirmed_selection_is_guarded_one_by_one() {
    let scene = Scene::new().await;
    let rig = &scene.rig;
    let late = scene.rig.worktree(&scene.shop, "late");
    rig.refresh().await;
    let ids: Vec<_> = rig.worktrees().await.into_iter().map(|worktree| worktree.id).collect();
    rig.engine.queue_reclaims(&rig.admin, &ids).await.unwrap();
    let progress =
        async || rig.engine.inventory(&rig.admin, &InventoryFilter::default()).await.unwrap().progress;
    assert_eq!(progress().await, Some((3, 3)));
    late.write("written after the preview", "").unwrap();
    rig.engine.reclaim_queued().await.unwrap();
    assert_eq!(
        ([&scene.shop, &scene.tree, &late].map(|tree| tree.path.exists()), progress().await),
        ([true, false, true], None)
    );
    let result = rig.engine.inventory(&rig.admin, &InventoryFilter::default()).await.unwrap().result.unwrap();
    assert_eq!((result.reclaimed, result.freed_bytes), (1, scene.aside().await.freed_bytes));
    assert_eq!(result.stayed.iter().map(|(path, _)| path).collect::<Vec<_>>(), ["~/shop", "~/wt/late"]);
    assert_says(&result.stayed[1].1, "1 uncommitted file (written after the preview)");
}

#[tokio::test(flavor = "multi_thread")]
async fn a_lease_racing_a_reclaim_never_both_succeed() {
    let scene = Scene::new().await;
    let mut rng = fastrand::Rng::with_seed(4);
    // A second engine, so that only the database orders the two.
    let other = scene.rig.setup.open().await.unwrap();
    let admin = &scene.rig.admin;
    let mut wins = [0, 0];
    let mut lease_lag_us = 0i64;
    for _ in 0..200 {
        let pause = |microseconds: i64| tokio::time::sleep(Duration::from_micros(microseconds.max(0) as u64));
        let lag = lease_lag_us + rng.i64(-2_000..2_000);
        let (reclaimed, leased) = tokio::join!(
            async {
                pause(-lag).await;
                scene.act(Action::Reclaim).await
            },
            async {
                pause(lag).await;
                other.put_lease(admin, &scene.thread, "run", 600).await
            },
        );
        assert_ne!(reclaimed.is_ok(), leased.is_ok(), "{reclaimed:?} {leased:?}");
        assert_eq!(scene.tree.path.exists(), leased.is_ok());
        wins[usize::from(leased.is_ok())] += 1;
        // Steers towards a dead heat, where the race is closest.
        lease_lag_us += if leased.is_ok() { 300 } else { -900 };
        match leased {
            Ok(_) => other.release_lease(admin, &scene.thread, "run").await.unwrap(),
            Err(_) => drop(scene.act(Action::Restore).await.unwrap()),
        }
    }
    assert!(wins.iter().all(|wins| *wins >= 10), "one side nearly always won: {wins:?}");
}

#[tokio::test]
async fn trying_a_kept_worktree_again_does_not_make_it_busy() {
    let scene = Scene::new().await;
    scene.merge();
    scene.tree.commit("a review comment's fix", "").unwrap();
    assert_eq!(scene.after_a_pass().await, ["unpushed"]);
    let becomes_busy = async { while scene.listing().await.worktree.busy.is_none() {} };
    tokio::select! {
        _ = scene.rig.refresh() => {}
        () = becomes_busy => panic!("a lease would have been refused"),
    }
}

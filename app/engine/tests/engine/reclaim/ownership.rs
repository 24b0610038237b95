//! Only a PR that a worktree's work produced has it reclaimed.

use crewdeck_engine::history::Posted;
use crewdeck_engine::threads::ThreadChange;
use crewdeck_model::TimeDelta;

use super::*;
use crate::rig::EachWorker;

/// A second worker of the same lead, in a worktree that git makes with these arguments.
async fn second_worker(scene: &Scene, arguments: &[&str]) -> (Checkout, ThreadId) {
    let rig = &scene.rig;
    let tree = Checkout { path: scene.rig.root.join("wt/second") };
    scene.shop.git([&["worktree", "add", "--quiet", "../wt/second"], arguments].concat()).unwrap();
    let lead_id = rig.thread(&scene.thread).await.lead.map(|lead| lead.id);
    let new = NewThread { lead_id, worktree: tree.path.to_str().map(Into::into), ..titled("Second") };
    let thread = rig.create(new).await;
    rig.refresh().await;
    (tree, thread)
}

async fn prompt(rig: &Rig, thread: &ThreadId) {
    let posted = Posted { id: None, content: "Now add the tests.".into() };
    rig.engine.post_turns(&rig.admin, thread, vec![posted]).await.unwrap();
}

#[tokio::test]
async fn a_look_at_a_branch_that_is_merged_binds_nothing_and_removes_nothing() {
    let scene = Scene::new().await;
    let rig = &scene.rig;
    scene.tree.git(["switch", "--detach"]).unwrap();
    let (tree, thread) = second_worker(&scene, &["-b", "next"]).await;
    rig.world().finish(SHOP, 1, "MERGED");
    rig.advance(TimeDelta::minutes(1));
    tree.git(["switch", "fix"]).unwrap();
    rig.refresh().await;
    rig.refresh().await;
    let thread = rig.thread(&thread).await;
    assert!(thread.pr.is_none() && !thread.is_settled(rig.engine.now()));
    assert!(tree.path.exists() && scene.has_branch("fix"));
}

#[tokio::test]
async fn a_worktree_that_was_only_started_from_a_branch_outlives_its_merge() {
    let scene = Scene::new().await;
    let rig = &scene.rig;
    let (tree, thread) = second_worker(&scene, &["-b", "part-two", "origin/fix"]).await;
    scene.merge();
    assert_eq!(scene.after_a_pass().await, ["reclaimed"]);
    rig.refresh().await;
    let thread = rig.thread(&thread).await;
    assert!(thread.pr.is_none() && !thread.is_settled(rig.engine.now()));
    assert!(tree.path.exists() && scene.has_branch("part-two"));
    assert_eq!(rig.notices().await.len(), 1);
}

#[tokio::test]
async fn another_branchs_url_settles_the_thread_and_leaves_the_worktree() {
    let scene = Scene::new().await;
    let rig = &scene.rig;
    let (tree, thread) = second_worker(&scene, &["-b", "next"]).await;
    rig.change(&thread, ThreadChange { pr_url: Some(Some(url(SHOP, 1))), ..Default::default() }).await;
    rig.refresh().await;
    scene.merge();
    assert_eq!(scene.after_a_pass().await, ["reclaimed"]);
    rig.engine.inspect_due().await.unwrap();
    rig.refresh().await;
    assert!(rig.thread(&thread).await.is_settled(rig.engine.now()) && tree.path.exists());
    assert_eq!(rig.engine.inventory(&rig.admin, &Default::default()).await.unwrap().reclaimable, []);
}

#[tokio::test]
async fn a_pr_given_by_its_url_removes_the_worktree_that_made_its_head() {
    let scene = Scene::new().await;
    let rig = &scene.rig;
    let (tree, thread) = second_worker(&scene, &["-b", "next"]).await;
    let head = tree.commit("work", "").unwrap();
    rig.world().open("acme/elsewhere", "another-name").head = head;
    rig.world().finish("acme/elsewhere", 1, "MERGED");
    rig.change(&thread, ThreadChange { pr_url: Some(Some(url("acme/elsewhere", 1))), ..Default::default() })
        .await;
    rig.refresh().await;
    assert!(!tree.path.exists());
}

#[tokio::test]
async fn a_thread_that_begins_after_the_merge_does_not_inherit_it_and_keeps_the_worktree() {
    let scene = Scene::new().await;
    let rig = &scene.rig;
    scene.merge();
    rig.advance(TimeDelta::seconds(30));
    let lead_id = rig.thread(&scene.thread).await.lead.map(|lead| lead.id);
    let follow_up =
        rig.create(NewThread { lead_id, worktree: Some(scene.id.to_string()), ..titled("More") }).await;
    prompt(rig, &follow_up).await;
    assert_eq!(scene.after_a_pass().await, NOTHING);
    assert_eq!(rig.thread(&follow_up).await.pr, None);
    rig.advance(TimeDelta::days(3));
    assert_eq!(scene.after_a_pass().await, ["reclaimed"]);
}

#[tokio::test]
async fn a_prompt_after_the_merge_keeps_the_worktree_for_three_days() {
    let scene = Scene::new().await;
    scene.merge();
    scene.rig.advance(TimeDelta::seconds(30));
    prompt(&scene.rig, &scene.thread).await;
    scene.rig.advance(TimeDelta::days(3) - TimeDelta::seconds(1));
    assert_eq!(scene.after_a_pass().await, NOTHING);
    scene.rig.advance(TimeDelta::seconds(1));
    assert_eq!(scene.after_a_pass().await, ["reclaimed"]);
}

#[tokio::test]
async fn the_url_of_a_namesake_in_another_repository_removes_nothing() {
    let scene = Scene::new().await;
    let rig = &scene.rig;
    let (tree, thread) = second_worker(&scene, &["-b", "next"]).await;
    rig.world().open("acme/elsewhere", "next");
    rig.change(&thread, ThreadChange { pr_url: Some(Some(url("acme/elsewhere", 1))), ..Default::default() })
        .await;
    rig.refresh().await;
    rig.world().finish("acme/elsewhere", 1, "MERGED");
    rig.refresh().await;
    rig.refresh().await;
    assert!(rig.thread(&thread).await.is_settled(rig.engine.now()) && tree.path.exists());
}

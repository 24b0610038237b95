//! Whether the commits are safe, and what becomes of the branch.

use std::sync::Arc;

use tokio::sync::Barrier;

use super::*;

#[tokio::test]
async fn after_a_squash_merge_the_prs_head_is_the_proof_and_its_branch_goes() {
    let scene = Scene::new().await;
    scene.merge();
    scene.shop.git(["fetch", "--quiet", "--prune"]).unwrap();
    assert_eq!(scene.after_a_pass().await, ["reclaimed"]);
    assert!(!scene.has_branch("fix") && scene.shop.git(["config", "branch.fix.merge"]).is_err());
    assert!(scene.survives_gc(&scene.rig.world().pr(SHOP, 1).head));
}

#[tokio::test]
async fn a_prs_head_that_is_not_here_is_fetched() {
    let scene = Scene::new().await;
    let reviewer = Checkout { path: scene.rig.root.join("reviewer") };
    scene.shop.git(["clone", "--quiet", "--branch=fix", "../remote.git", "../reviewer"]).unwrap();
    scene.rig.world().pr(SHOP, 1).head = reviewer.commit("suggestion", "").unwrap();
    reviewer.git(["push", "--quiet"]).unwrap();
    scene.merge();
    scene.shop.git(["fetch", "--quiet", "--prune"]).unwrap();

    let away = scene.rig.root.join("unreachable.git");
    fs::rename(&scene.remote.path, &away).unwrap();
    scene.assert_kept(&["unpushed"]).await;
    fs::rename(away, &scene.remote.path).unwrap();
    assert_eq!(scene.after_a_pass().await, ["reclaimed"]);
    assert!(!scene.has_branch("fix"));
}

#[tokio::test]
async fn a_tracking_ref_counts_only_while_the_remote_has_its_branch() {
    let scene = Scene::new().await;
    scene.merge();
    scene.tree.commit("later", "").unwrap();
    scene.tree.git(["push", "--quiet"]).unwrap();
    scene.remote.git(["branch", "-D", "fix"]).unwrap();
    scene.assert_kept(&["unpushed"]).await;

    scene.tree.git(["push", "--quiet"]).unwrap();
    assert_eq!(scene.after_a_pass().await, ["reclaimed"]);
    assert!(scene.has_branch("fix"), "it has a commit that the merged PR lacks");
}

#[tokio::test]
async fn with_the_remote_out_of_reach_only_a_branch_that_stays_makes_it_safe() {
    let scene = Scene::new().await;
    scene.tree.commit("later", "").unwrap();
    scene.tree.git(["push", "--quiet"]).unwrap();
    fs::remove_dir_all(&scene.remote.path).unwrap();
    scene.tree.git(["switch", "--detach"]).unwrap();
    assert_eq!(refusal(scene.act(Action::Reclaim).await), ["unreadable"]);
    scene.tree.git(["switch", "fix"]).unwrap();
    scene.act(Action::Reclaim).await.unwrap();
    assert!(scene.has_branch("fix"));
}

#[tokio::test]
async fn commits_that_head_has_left_behind_are_rescued_too() {
    let scene = Scene::new().await;
    scene.tree.git(["switch", "--detach"]).unwrap();
    let left_behind = [scene.tree.commit("experiment", "").unwrap(), scene.tree.commit("more", "").unwrap()];
    scene.tree.git(["switch", "fix"]).unwrap();
    scene.merge();
    assert_eq!(scene.after_a_pass().await, ["reclaimed"]);
    scene.shop.git(["gc", "--quiet", "--prune=now"]).unwrap();
    scene.act(Action::Restore).await.unwrap();
    let reflog = scene.tree.git(["reflog", "--format=%H"]).unwrap();
    assert!(left_behind.iter().all(|commit| reflog.contains(commit) && scene.survives_gc(commit)));
}

#[tokio::test]
async fn a_default_branch_or_one_that_others_build_on_is_never_deleted() {
    let scene = Scene::at("wt/trunk", "trunk").await;
    scene.shop.git(["remote", "set-head", "origin", "trunk"]).unwrap();
    scene.merge();
    assert_eq!((scene.after_a_pass().await, scene.has_branch("trunk")), (vec!["reclaimed"], true));

    let scene = Scene::new().await;
    scene.rig.worker(None, "stacked").await;
    scene.rig.world().pr(SHOP, 2).base = "fix".into();
    scene.merge();
    assert_eq!((scene.after_a_pass().await, scene.has_branch("fix")), (vec!["reclaimed"], true));
}

#[tokio::test]
async fn without_a_remote_the_main_checkout_is_where_work_is_safe() {
    let mut rig = Rig::new().await;
    let repo = rig.repo("local", None).await;
    rig.worktree(&repo, "fix").commit("work", "").unwrap();
    rig.refresh().await;
    let id = rig.worktrees().await.remove(1).id;
    assert_eq!(refusal(rig.engine.act_on_worktree(&rig.admin, &id, Action::Reclaim).await), ["unpushed"]);
    repo.git(["merge", "fix"]).unwrap();
    rig.engine.act_on_worktree(&rig.admin, &id, Action::Reclaim).await.unwrap();
}

#[tokio::test]
async fn with_no_tracking_refs_the_remote_is_asked() {
    let scene = Scene::new().await;
    scene.shop.git(["config", "--unset", "remote.origin.fetch"]).unwrap();
    ["main", "fix"].into_iter().for_each(|branch| {
        _ = scene.shop.git(["update-ref", "-d", &format!("refs/remotes/origin/{branch}")]).unwrap()
    });
    scene.tree.commit("later", "").unwrap();
    assert_eq!(refusal(scene.act(Action::Reclaim).await), ["unpushed"]);
    scene.tree.git(["push", "--quiet", "origin", "HEAD"]).unwrap();
    scene.act(Action::Reclaim).await.unwrap();
}

#[tokio::test]
async fn a_pr_that_is_found_during_an_inspection_still_proves_its_commits_pushed() {
    let mut rig = Rig::new().await;
    let shop = rig.shop().await;
    let head = rig.worktree(&shop, "fix").commit("fix.rs", "fixed").unwrap();
    rig.refresh().await;
    let barrier = Arc::new(Barrier::new(2));
    *rig.setup.held_inspection.lock().unwrap() = Some(barrier.clone());
    let find_the_pr = async {
        barrier.wait().await;
        rig.world().open(SHOP, "fix").head = head;
        rig.refresh().await;
        barrier.wait().await;
    };
    tokio::join!(rig.engine.inspect_due(), find_the_pr).0.unwrap();

    rig.engine.inspect_due().await.unwrap();
    let worktree = rig.worktrees().await.remove(1);
    assert_eq!((worktree.depth_is_current, worktree.depth.unwrap().unpushed.count), (true, 0));
}

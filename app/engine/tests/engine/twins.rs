//! Threads that share a worktree or a PR.

use crewdeck_engine::threads::NewThread;
use crewdeck_model::repo::RepoRules;

use crate::rig::*;

#[tokio::test]
async fn a_new_thread_takes_over_the_one_that_a_scan_made_and_a_second_must_be_asked_for() {
    let mut rig = Rig::new().await;
    let shop = rig.shop().await;
    let lead = rig.lead("Lead").await;
    let worktree = rig.worktree(&shop, "fix").path.to_str().map(String::from);
    rig.world().open(SHOP, "fix");
    rig.refresh().await;
    let found = rig.on_branch("fix").await.id;
    let new = NewThread { worktree, lead_id: Some(lead), only_if_first: true, ..titled("Fix the cart") };
    assert_eq!(rig.create(new.clone()).await, found);
    assert!(rig.thread(&found).await.watched);

    let by_url = NewThread { pr_url: Some(url(SHOP, 1)), only_if_first: true, ..titled("Again") };
    for (again, shared) in [(new.clone(), "worktree"), (by_url, "pull request")] {
        let refusal = rig.engine.create_thread(&rig.admin, again).await.unwrap_err();
        assert_says(refusal, &format!("That {shared} already has the thread \"Fix the cart\""));
    }
    let second = rig.create(NewThread { only_if_first: false, ..new }).await;
    rig.refresh().await;
    assert!(second != found && rig.thread(&second).await.shares_pr);
    let board = rig.board().await;
    assert_eq!((board.counts.review, board.groups[0].lead.as_ref().unwrap().workers.review), (1, 1));
    rig.news(1, fail).await;
    assert_eq!((rig.board().await.counts.attention, rig.notices().await.len()), (1, 1));
}

#[tokio::test]
async fn a_checkout_of_an_adopted_pr_joins_its_thread() {
    let mut rig = Rig::new().await;
    let shop = rig.shop().await;
    rig.world().open(SHOP, "codex/cloud");
    let rules = RepoRules { adopt_prefixes: vec!["codex/".into()], ..RepoRules::default() };
    rig.engine.set_repo_rules(&rig.admin, SHOP, rules).await.unwrap();
    rig.refresh().await;
    let adopted = rig.threads().await.remove(0).id;
    rig.worktree(&shop, "codex/cloud");
    rig.refresh().await;
    let threads: Vec<_> =
        rig.threads().await.into_iter().map(|thread| (thread.id, thread.worktree.is_some())).collect();
    assert_eq!(threads, [(adopted, true)]);
}

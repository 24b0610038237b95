//! What a PR's agent ran, and who sees that.

use crewdeck_engine::threads::ThreadChange;
use crewdeck_model::person::Role;
use crewdeck_model::repo::RepoRules;

use crate::rig::*;

#[tokio::test]
async fn runs_and_later_edits_follow_the_session_and_a_repository_can_name_its_own_command() {
    let mut rig = Rig::new().await;
    let tree = rig.tree_with_pr().await;
    rig.refresh().await;
    assert_eq!(rig.evidence(&rig.admin).await, "no session");

    let mut session = rig.session(&tree.path, "s");
    session.user("Fix it").edit("a.js").run("./go all", "Exit code 2\n1 failed", true).edit("b.js");
    session.edit("../elsewhere.md").assistant("All pass").save().unwrap();
    rig.refresh().await;
    assert_eq!(rig.evidence(&rig.admin).await, "Fix it; All pass; $0.00");

    let rules = RepoRules { test_commands: vec!["./go all".into()], ..RepoRules::default() };
    rig.engine.set_repo_rules(&rig.admin, SHOP, rules).await.unwrap();
    rig.refresh().await;
    let ran = "Fix it; ./go all (Some(2)) 1 failed";
    assert_eq!(rig.evidence(&rig.admin).await, format!("{ran}; then b.js; All pass; $0.00"));

    rig.engine.share_all_evidence(&rig.admin, true).await.unwrap();
    assert_says(
        rig.evidence(&rig.person("dev-b", Role::Admin).await).await,
        "./go all (Some(2)) (Its arguments",
    );

    session.run("npm run lint", "clean", false).save().unwrap();
    rig.refresh().await;
    assert_says(rig.evidence(&rig.admin).await, "clean; then b.js");
    session.run("npm test | tail", "ok", false).save().unwrap();
    rig.refresh().await;
    assert_says(rig.evidence(&rig.admin).await, "npm test | tail (None) ok; All pass");
}

#[tokio::test]
async fn a_reviewer_asks_once_and_gets_the_evidence_with_no_secret_and_no_conversation() {
    let mut rig = Rig::new().await;
    let tree = rig.tree_with_pr().await;
    let secret = format!("ghp_{}", "a1B2".repeat(9));
    let mut session = rig.session(&tree.path, "s");
    session.user("Fix it").assistant("A zebra").run(
        &format!("KEY={secret} npm test"),
        &format!("used {secret}"),
        false,
    );
    session.assistant("Done").save().unwrap();
    rig.refresh().await;
    let thread = rig.on_branch("fix").await;
    let reviewer = rig.person("dev-b", Role::Admin).await;
    assert_eq!(rig.evidence(&reviewer).await, "not shared");

    for _ in 0..2 {
        rig.engine.ask_for_evidence(&reviewer, &thread.pr.as_ref().unwrap().id).await.unwrap();
    }
    let told = async || rig.engine.personal_notices(&rig.admin).await.unwrap().len();
    assert_eq!((rig.evidence(&reviewer).await.as_str(), told().await), ("asked", 1));

    let share = |shared| ThreadChange { evidence_shared: Some(shared), ..ThreadChange::default() };
    assert!(rig.engine.change_thread(&reviewer, &thread.id, share(Some(true))).await.is_err());
    rig.engine.share_all_evidence(&rig.admin, true).await.unwrap();
    let shown = rig.evidence(&reviewer).await;
    assert!(
        shown.starts_with("Fix it; KEY=") && !shown.contains(&secret) && !shown.contains("zebra"),
        "{shown}"
    );
    assert!(rig.engine.messages(&reviewer, &thread.id, everything()).await.is_err());
    assert_eq!((rig.found(&reviewer, "zebra").await.len(), told().await), (0, 0));

    rig.change(&thread.id, share(Some(false))).await;
    assert_eq!(rig.evidence(&reviewer).await, "not shared");
}

#[tokio::test]
async fn a_purge_takes_the_commands_for_good_and_leaves_the_cost() {
    let mut rig = Rig::new().await;
    let tree = rig.tree_with_pr().await;
    let mut session = rig.session(&tree.path, "s");
    session
        .user("A zebra")
        .spends("claude-opus-5", 200_000, 0)
        .run("npm test zebra", "zebra", false)
        .save()
        .unwrap();
    rig.refresh().await;
    rig.engine.purge_history(&rig.admin, &rig.on_branch("fix").await.id).await.unwrap();

    std::fs::copy(&session.file, session.file.with_file_name("fork.jsonl")).unwrap();
    let rules = RepoRules { test_commands: vec!["./go".into()], ..RepoRules::default() };
    rig.engine.set_repo_rules(&rig.admin, SHOP, rules).await.unwrap();
    rig.refresh().await;
    assert_eq!(rig.evidence(&rig.admin).await, "$1.00");
}

#[tokio::test]
async fn what_a_session_did_before_it_moved_stays_with_its_earlier_thread() {
    let mut rig = Rig::new().await;
    let tree = rig.tree_with_pr().await;
    let earlier = rig.worktree(&tree, "earlier");
    let mut session = rig.session(&earlier.path, "s");
    session.user("Begin").spends("claude-opus-5", 200_000, 0).run("npm test", "there", false).save().unwrap();
    rig.refresh().await;
    session.cwd = tree.path.clone();
    session.user("Go on").run("cargo test", "here", false).save().unwrap();
    rig.refresh().await;
    let rules = RepoRules { test_commands: vec!["./go".into()], ..RepoRules::default() };
    rig.engine.set_repo_rules(&rig.admin, SHOP, rules).await.unwrap();
    rig.refresh().await;
    assert_eq!(rig.evidence(&rig.admin).await, "Go on; cargo test (Some(0)) here; $1.00");
}

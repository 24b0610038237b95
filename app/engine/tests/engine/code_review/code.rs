//! Where the code comes from, who sees it, and how far each person has read.

use crewdeck_engine::threads::NewThread;
use crewdeck_standin::github::{Fault, TOKEN};

use super::*;

const WHOLE: [&str; 2] = ["NOTES.md +1 -0", "src/cart.js +1 -1"];

#[tokio::test]
async fn only_the_machines_owner_sees_the_code_until_an_admin_shares_it() {
    let review = Review::new().await;
    let Rig { engine, admin, .. } = &review.rig;
    let member = review.rig.person("dev-b", Role::Member).await;
    let viewer = review.rig.person("dev-v", Role::Viewer).await;
    engine
        .create_thread(&member, NewThread { pr_url: Some(url(SHOP, 1)), ..titled("Mine too") })
        .await
        .unwrap();
    assert_eq!(review.files(admin, None).await.unwrap(), WHOLE);
    assert_says(review.files(&member, None).await.unwrap_err(), "ask dev-a");
    assert!(matches!(engine.comments(&member, &review.pr).await, Err(Error::Forbidden(_))));

    for caller in [&member, &member, &viewer] {
        engine.ask_for_code(caller, &review.pr).await.unwrap();
    }
    assert_eq!(review.told(admin).await.len(), 2);
    engine.set_code_access(admin, SHOP, Some(Role::Member)).await.unwrap();
    assert_eq!(review.files(&member, None).await.unwrap(), WHOLE);
    assert!(review.files(&viewer, None).await.is_err());
    assert_eq!(review.told(admin).await, ["dev-v asks to see the code of acme/shop"]);
}

#[tokio::test]
async fn a_teammate_gets_no_secret_and_no_commit_that_was_never_pushed() {
    let review = Review::new().await;
    let member = review.teammate().await;
    edit(&review.work, "line 20;", "token = ghp_0123456789abcdefghij;");
    review.push().await;
    for (caller, sees) in [(&review.rig.admin, true), (&member, false)] {
        let summary = review.rig.engine.pr_summary(caller, &review.pr).await.unwrap();
        let comparison = review.rig.engine.comparison(&summary, &Scope::default()).await.unwrap();
        assert_eq!(comparison.patch(&comparison.whole.files[1]).await.unwrap().contains("ghp_"), sees);
        assert_eq!(review.comment(caller, 20, "Why?").await.code.contains("ghp_"), sees);
    }
    let private = review.work.commit("private.txt", "Not pushed.").unwrap();
    assert_eq!(review.files(&review.rig.admin, Some(&private)).await.unwrap(), ["private.txt +0 -1"]);
    assert_says(review.files(&member, Some(&private)).await.unwrap_err(), "no commit of this pull request");
}

#[tokio::test]
async fn code_that_no_clone_has_comes_from_github_and_a_failure_names_its_cause() {
    let review = Review::new().await;
    let Rig { admin, root, .. } = &review.rig;
    review.shop.git(["clone", "--quiet", "--branch=fix", ".", root.join("fork").to_str().unwrap()]).unwrap();
    let fork = Checkout { path: root.join("fork") };
    let push = async |text: &str| {
        review.rig.world().pr(SHOP, 1).head = fork.commit("cloud.txt", text).unwrap();
        review.rig.refresh().await;
    };
    push("1\n").await;
    assert_says(review.files(admin, None).await.unwrap_err(), "no such repository");
    review.rig.world().repo(SHOP).git_dir = Some(fork.path.join(".git"));
    push("2\n").await;
    review.rig.world().token = "another".into();
    assert_says(review.files(admin, None).await.unwrap_err(), "the token was refused");
    review.rig.world().token = TOKEN.into();
    push("3\n").await;
    let files = review.files(admin, None).await.unwrap();
    assert_eq!(files, [WHOLE[0], "cloud.txt +1 -0", WHOLE[1]]);

    for file in walkdir::WalkDir::new(root.join("data/code"))
        .into_iter()
        .flatten()
        .filter(|entry| entry.path().is_file())
    {
        let text = String::from_utf8_lossy(&std::fs::read(file.path()).unwrap()).into_owned();
        assert!(!text.contains(TOKEN) && !text.contains("Authorization"), "{file:?}");
    }
    review.rig.world().lasting_fault = Some(Fault::Status(502));
    let mut review = review;
    review.rig.restart().await;
    assert_eq!(review.files(&review.rig.admin, None).await.unwrap(), files);
}

#[tokio::test]
async fn a_review_here_or_on_github_is_kept_for_each_person() {
    let review = Review::new().await;
    let Rig { engine, admin, .. } = &review.rig;
    let member = review.teammate().await;
    let reviewed = async |caller| engine.pr_summary(caller, &review.pr).await.unwrap().reviewed;
    let first = review.push().await;
    engine.mark_reviewed(admin, &review.pr, &first).await.unwrap();
    assert_eq!((reviewed(admin).await, reviewed(&member).await), (Some(first.clone()), None));
    assert!(matches!(
        engine.mark_reviewed(admin, &review.pr, &"a".repeat(40)).await,
        Err(Error::Conflict(_))
    ));

    review.rebase().await;
    assert_eq!(review.files(admin, Some(&first)).await.unwrap(), NOTHING);
    review.rig.world().pr(SHOP, 1).review("dev-b", "APPROVED");
    let second = review.push().await;
    // The next push dismisses the approval.
    edit(&review.work, "total;", "rounded;");
    review.rig.world().pr(SHOP, 1).reviews.clear();
    review.push().await;
    assert_eq!(reviewed(&member).await, Some(second.clone()));
    engine.mark_reviewed(admin, &review.pr, &second).await.unwrap();
    engine.take_back_reviewed(admin, &review.pr, &second).await.unwrap();
    assert_eq!(reviewed(admin).await, Some(first.clone()));
    assert_eq!(review.files(admin, Some(&first)).await.unwrap(), ["src/cart.js +1 -1"]);
}

#[tokio::test]
async fn a_tick_clears_only_when_its_files_own_change_did() {
    let review = Review::new().await;
    let Rig { engine, admin, .. } = &review.rig;
    let head = review.push().await;
    let ticks = async || {
        let summary = engine.pr_summary(admin, &review.pr).await.unwrap();
        let comparison = engine.comparison(&summary, &Scope::default()).await.unwrap();
        let deadline = tokio::time::Instant::now() + Duration::from_secs(600);
        let viewed: HashMap<_, _> =
            engine.viewed_files(admin, &summary, &comparison, deadline).await.unwrap();
        [CART, "NOTES.md"].map(|path| viewed[&file_key(path)])
    };
    for path in [CART, "NOTES.md"] {
        engine.mark_viewed(admin, &review.pr, &head, &file_key(path), true).await.unwrap();
    }
    review.rebase().await;
    assert_eq!(ticks().await, [Viewed::Yes, Viewed::Yes]);
    edit(&review.work, "total;", "rounded;");
    review.push().await;
    assert_eq!(ticks().await, [Viewed::ChangedSince, Viewed::Yes]);
}

#[tokio::test]
async fn a_worktrees_changes_are_its_owners_to_see_and_reading_them_writes_nothing() {
    let review = Review::new().await;
    let Rig { engine, admin, .. } = &review.rig;
    review.work.write("new file.js", "let a;\n").unwrap();
    review.work.write(".env", "ignored").unwrap();
    review.work.git(["mv", "README.md", "READ.md"]).unwrap();
    let state =
        || ["status --porcelain", "count-objects"].map(|args| review.work.git(args.split(' ')).unwrap());
    let before = state();
    let changes = engine.worktree_changes(admin, &review.thread).await.unwrap();
    let files = &changes.changes.files;
    let listed: Vec<_> =
        files.iter().map(|file| format!("{} {} {}", file.status(), file.path, file.additions)).collect();
    assert_eq!(
        listed,
        ["added NOTES.md 1", "renamed READ.md 0", "added new file.js 1", "modified src/cart.js 1"]
    );
    assert_eq!(changes.view(&files[2], Default::default()).await.unwrap().unwrap().rows.len(), 1);
    assert_eq!(state(), before);
    let member = review.teammate().await;
    assert!(matches!(engine.worktree_changes(&member, &review.thread).await, Err(Error::Forbidden(_))));
}

#[tokio::test]
async fn a_rebase_on_a_rewritten_parent_shows_nothing() {
    let review = Review::new().await;
    review.shop.commit("parent.txt", "first\n").unwrap();
    review.rebase().await;
    let reviewed = review.work.head().unwrap();
    let old_parent = review.shop.head().unwrap();
    review.shop.git(["reset", "--quiet", "--soft", "HEAD~2"]).unwrap();
    review.shop.commit("parent.txt", "amended\n").unwrap();
    review.push().await;
    review.work.git(["rebase", "--quiet", "--onto", "main", &old_parent]).unwrap();
    review.push().await;
    assert_eq!(review.files(&review.rig.admin, Some(&reviewed)).await.unwrap(), NOTHING);
}

//! Finding a worktree's PR by the commits that were made in it, whatever its branch is called.

use crewdeck_model::thread::Thread;
use crewdeck_standin::git::Checkout;
use crewdeck_system::host_path;

use crate::rig::{EachWorker, *};

/// As Codex makes them: on a detached HEAD, in a folder that is named after the repository.
fn detached(rig: &Rig, repo: &Checkout, id: &str) -> Checkout {
    let path = rig.root.join("worktrees").join(id).join("shop");
    repo.git(["worktree", "add", "--quiet", "--detach", path.to_str().unwrap()]).unwrap();
    Checkout { path }
}

/// Does what `git push origin HEAD:<branch>` and `gh pr create` do. Returns the PR's number.
fn publish(rig: &Rig, worktree: &Checkout, branch: &str) -> u32 {
    worktree.git(["update-ref", &format!("refs/remotes/origin/{branch}"), "HEAD"]).unwrap();
    let mut world = rig.world();
    let pr = world.open(SHOP, branch);
    pr.head = worktree.head().unwrap();
    pr.number
}

async fn thread_of(rig: &Rig, worktree: &Checkout) -> Thread {
    let path = host_path(&worktree.path);
    rig.threads().await.into_iter().find(|thread| thread.worktree.as_ref().unwrap().path == path).unwrap()
}

async fn pr_of(rig: &Rig, worktree: &Checkout) -> Option<u32> {
    thread_of(rig, worktree).await.pr.map(|pr| pr.reference.number)
}

#[tokio::test]
async fn detached_worktrees_get_names_of_their_own_and_then_their_prs() {
    let mut rig = Rig::new().await;
    let shop = rig.shop().await;
    rig.engine.set_watch_new_prs(&rig.admin, true).await.unwrap();
    let first = detached(&rig, &shop, "a1b2");
    let second = detached(&rig, &shop, "c3d4");
    rig.engine.loops().poller.tick().await.unwrap();
    assert_eq!(
        rig.threads().await.into_iter().map(|thread| thread.title).collect::<Vec<_>>(),
        ["shop (a1b2)", "shop (c3d4)"]
    );

    first.commit("cart.js", "").unwrap();
    publish(&rig, &first, "codex/cart");
    // A commit that is not pushed yet does not hide the PR.
    first.commit("more.js", "").unwrap();
    // A push to a URL leaves no tracking branch.
    let head = second.commit("tax.js", "").unwrap();
    rig.world().open(SHOP, "codex/tax").head = head;
    rig.run_for(60).await;
    assert_eq!((pr_of(&rig, &first).await, pr_of(&rig, &second).await), (Some(1), Some(2)));
    assert_eq!(thread_of(&rig, &first).await.title, "Work on codex/cart");
    assert_eq!(rig.news(1, fail).await, ["checks failed: test!"]);
}

#[tokio::test]
async fn each_pr_of_a_stack_is_watched_and_a_detached_one_takes_its_title_along() {
    let mut rig = Rig::new().await;
    let shop = rig.shop().await;
    rig.engine.set_watch_new_prs(&rig.admin, true).await.unwrap();
    let worktree = detached(&rig, &shop, "a1b2");
    for part in ["one", "two"] {
        worktree.commit(part, "").unwrap();
        publish(&rig, &worktree, part);
    }
    assert_eq!(rig.news(1, fail).await, ["checks failed: test!"]);
    let thread = thread_of(&rig, &worktree).await;
    rig.engine.detach_pr(&rig.admin, &thread.id, &thread.pr.unwrap().id).await.unwrap();
    assert_eq!(
        (thread.title.as_str(), rig.thread(&thread.id).await.title.as_str()),
        ("Work on two", "shop (a1b2)")
    );
}

#[tokio::test]
async fn a_branch_that_was_pushed_under_another_name_gets_its_pr() {
    let mut rig = Rig::new().await;
    let shop = rig.shop().await;
    let worktree = rig.worktree(&shop, "worktree-calm-otter");
    worktree.commit("cart.js", "").unwrap();
    publish(&rig, &worktree, "fix/cart");
    rig.engine.loops().poller.tick().await.unwrap();
    assert_eq!(pr_of(&rig, &worktree).await, Some(1));
}

#[tokio::test]
async fn a_worktree_that_only_looks_at_a_pr_or_builds_on_it_does_not_get_it() {
    let mut rig = Rig::new().await;
    let shop = rig.shop().await;
    let [author, reader, stacked, idle] =
        ["author", "reader", "stacked", "idle"].map(|id| detached(&rig, &shop, id));
    let head = author.commit("cart.js", "").unwrap();
    publish(&rig, &author, "codex/cart");
    reader.git(["checkout", "--quiet", &head]).unwrap();
    stacked.git(["merge", "--quiet", "--ff-only", &head]).unwrap();
    stacked.commit("next.js", "").unwrap();
    rig.world().open(SHOP, "release").head = idle.head().unwrap();
    rig.refresh().await;
    for (worktree, pr) in [(&author, Some(1)), (&reader, None), (&stacked, None), (&idle, None)] {
        assert_eq!(pr_of(&rig, worktree).await, pr, "{}", worktree.path.display());
    }
}

#[tokio::test]
async fn a_bare_repository_is_scanned_where_git_trusts_only_those_that_are_named() {
    let mut rig = Rig::new().await;
    let source = Checkout::init(&rig.root.join("source"), None).unwrap();
    source.git(["clone", "--quiet", "--bare", ".", "../shop.git"]).unwrap();
    let bare = Checkout { path: rig.root.join("shop.git") };
    bare.git(["remote", "set-url", "origin", "git@github.com:acme/shop.git"]).unwrap();
    let worktree = rig.worktree(&bare, "fix");
    std::fs::write(rig.root.join(".gitconfig"), "[safe]\n\tbareRepository = explicit\n").unwrap();
    rig.world().open(SHOP, "fix");
    for named in [&bare, &worktree] {
        rig.engine.start_with_repos(&[host_path(&named.path)], None).await.unwrap();
        assert_eq!(rig.refresh().await.errors, NOTHING);
        assert_eq!((pr_of(&rig, &worktree).await, rig.overview().await.worktrees), (Some(1), 1));
    }
    rig.restart().await;
    rig.engine.inspect_due().await.unwrap();
    assert!(rig.worktrees().await[0].bytes().is_some());
}

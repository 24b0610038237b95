//! From real repositories to threads, and from their branches to PRs.

use std::fs;

use crewdeck_engine::threads::{NewThread, ThreadChange};
use crewdeck_model::TimeDelta;
use crewdeck_model::pr::PrState;
use crewdeck_model::worktree::WorktreeState::{Missing, Present};
use crewdeck_standin::git::Checkout;
use crewdeck_system::host_path;

use crate::rig::{EachWorker, *};

fn dirty(worktree: &crewdeck_model::worktree::Worktree) -> Option<u64> {
    worktree.glance.dirty.as_ref().map(|files| files.count)
}

async fn pr_of(rig: &Rig, branch: &str) -> Option<String> {
    rig.on_branch(branch).await.pr.map(|pr| pr.reference.to_string())
}

#[tokio::test]
async fn each_linked_worktree_becomes_one_unwatched_thread_with_its_pr() {
    let mut rig = Rig::new().await;
    let shop = rig.shop().await;
    let cart = rig.worktree(&shop, "fix/cart");
    rig.worktree(&shop, "no-pr");
    rig.scan_too(&cart.path).await;
    rig.world().open(SHOP, "fix/cart").title = "Fix cart totals".into();
    for _ in 0..2 {
        assert_eq!(rig.refresh().await.polled, 1);
    }
    let threads = rig.threads().await;
    let seen: Vec<_> = threads
        .iter()
        .map(|thread| {
            (
                thread.title.as_str(),
                thread.pr.as_ref().and_then(|pr| pr.state()),
                thread.watched,
                thread.owner.as_str(),
            )
        })
        .collect();
    assert_eq!(
        seen,
        [("Fix cart totals", Some(PrState::Open), false, "dev-a"), ("no-pr", None, false, "dev-a")]
    );
    assert_eq!(
        rig.worktrees().await.iter().map(|worktree| worktree.glance.is_main).collect::<Vec<_>>(),
        [true, false, false]
    );
}

#[tokio::test]
async fn a_worktree_keeps_its_thread_when_it_moves_and_gets_a_new_one_when_it_is_made_again() {
    let mut rig = Rig::new().await;
    let shop = rig.shop().await;
    rig.worktree(&shop, "old");
    rig.refresh().await;
    let first = rig.on_branch("old").await.id;

    shop.git(["worktree", "move", "../wt/old", "../moved"]).unwrap();
    shop.git(["branch", "--move", "old", "renamed"]).unwrap();
    rig.refresh().await;
    let thread = rig.on_branch("renamed").await;
    assert_eq!(
        (&thread.id, thread.title.as_str(), thread.worktree.unwrap().path.name()),
        (&first, "renamed", "moved")
    );

    shop.git(["worktree", "remove", "../moved"]).unwrap();
    rig.worktree(&shop, "old");
    rig.refresh().await;
    let states: Vec<_> = rig
        .threads()
        .await
        .into_iter()
        .map(|thread| (thread.id == first, thread.worktree.unwrap().state))
        .collect();
    assert_eq!(states, [(true, Missing), (false, Present)]);
}

#[tokio::test]
async fn a_folder_that_vanishes_and_returns_is_missing_in_between() {
    let mut rig = Rig::new().await;
    let shop = rig.shop().await;
    let worktree = rig.worktree(&shop, "fix");
    let away = rig.root.join("away");
    rig.refresh().await;
    for (from, to, state) in [(&worktree.path, &away, Missing), (&away, &worktree.path, Present)] {
        fs::rename(from, to).unwrap();
        rig.refresh().await;
        assert_eq!((rig.worktrees().await[1].state, rig.threads().await.len()), (state, 1));
    }
}

#[tokio::test]
async fn dirty_and_ahead_are_counted_whatever_the_settings_and_the_environment_say() {
    let mut rig = Rig::new().await;
    let shop = rig.shop().await;
    shop.git(["config", "status.showUntrackedFiles", "no"]).unwrap();
    let busy = rig.worktree(&shop, "busy");
    let detached = rig.worktree(&shop, "detached");
    busy.commit("pushed", "").unwrap();
    busy.mark_pushed().unwrap();
    busy.commit("a", "").unwrap();
    busy.commit("b", "").unwrap();
    ["README.md", "untracked", ".env"].into_iter().for_each(|file| busy.write(file, "changed").unwrap());
    detached.git(["switch", "--detach"]).unwrap();
    detached.commit("c", "").unwrap();
    rig.setup.env =
        rig.setup.env.clone().with("GIT_DIR", shop.path.join(".git")).with("GIT_WORK_TREE", &shop.path);
    rig.restart().await;
    rig.refresh().await;
    let seen: Vec<_> = rig
        .worktrees()
        .await
        .into_iter()
        .map(|worktree| (worktree.branch.clone(), dirty(&worktree), worktree.ahead))
        .collect();
    assert_eq!(
        seen,
        [
            (Some("main".into()), Some(0), Some(0)),
            (Some("busy".into()), Some(2), Some(2)),
            (None, Some(0), Some(1))
        ]
    );
}

#[tokio::test]
async fn odd_paths_and_branch_names_are_only_text() {
    let mut rig = Rig::new().await;
    let shop = rig.shop().await;
    let mut folders = vec![rig.root.join("with space"), rig.root.join("new\nline"), rig.root.join("店 100%")];
    // Other systems refuse such a name.
    if cfg!(target_os = "linux") {
        folders
            .push(rig.root.join(<std::ffi::OsStr as std::os::unix::ffi::OsStrExt>::from_bytes(b"caf\xe9")));
    }
    for (folder, branch) in folders.iter().zip(["<script>x</script>", "q\"){$a}", "--force", "ветка"]) {
        let worktree = shop.add_worktree(folder, "placeholder").unwrap();
        worktree.git(["update-ref", &format!("refs/heads/{branch}"), "HEAD"]).unwrap();
        worktree.git(["symbolic-ref", "HEAD", &format!("refs/heads/{branch}")]).unwrap();
        shop.git(["branch", "-D", "placeholder"]).unwrap();
        rig.world().open(SHOP, branch);
    }
    assert_eq!(rig.refresh().await.polled, folders.len() as u64);
    let seen: Vec<_> = rig
        .worktrees()
        .await
        .into_iter()
        .skip(1)
        .map(|worktree| (worktree.path.clone(), dirty(&worktree)))
        .collect();
    assert_eq!(seen, folders.iter().map(|folder| (host_path(folder), Some(0))).collect::<Vec<_>>());
}

#[tokio::test]
async fn one_broken_repository_does_not_stop_the_rest_or_lose_its_worktrees() {
    let mut rig = Rig::new().await;
    let broken = rig.repo("broken", None).await;
    let shop = rig.shop().await;
    rig.worktree(&broken, "stranded");
    rig.refresh().await;
    fs::write(broken.path.join(".git/config"), "[[[").unwrap();
    fs::create_dir(rig.root.join("plain")).unwrap();
    rig.scan_too(&rig.root.join("plain")).await;
    rig.scan_too(&rig.root.join("typo")).await;
    rig.worktree(&shop, "fix");

    let errors = rig.refresh().await.errors;
    assert_says(&errors[0], "bad config line");
    assert_says(&errors[1], "plain is not a git repository");
    assert_says(&errors[2], "typo is not a folder");
    assert_eq!(rig.threads().await.len(), 2);
    let stranded = rig.worktrees().await.remove(1);
    assert_eq!((stranded.state, dirty(&stranded)), (Present, None));
}

#[tokio::test]
async fn a_worktree_without_its_git_file_is_not_read_as_the_checkout_around_it() {
    let mut rig = Rig::new().await;
    let shop = rig.shop().await;
    let inner = shop.add_worktree(&shop.path.join("target/inner"), "inner").unwrap();
    fs::remove_file(inner.path.join(".git")).unwrap();
    rig.refresh().await;
    let worktree = rig.worktrees().await.remove(1);
    assert_eq!(dirty(&worktree), None);
    assert_says(worktree.glance.unreadable.unwrap(), "git worktree repair");
}

#[tokio::test]
async fn repositories_that_are_not_on_github_say_so_and_cost_no_request() {
    let mut rig = Rig::new().await;
    for (name, origin) in [
        ("bare", None),
        ("lab", Some("https://user:hunter2@gitlab.example/a/b.git")),
        ("local", Some("/srv/git/x.git")),
    ] {
        let repo = rig.repo(name, origin).await;
        rig.worktree(&repo, name);
    }
    assert_eq!(
        (rig.refresh().await.errors.len(), rig.threads().await.len(), rig.world().requests.len()),
        (0, 3, 0)
    );
    let notes = rig.engine.overview(&rig.admin).await.unwrap().repo_notes;
    assert_says(&notes[0], "it has no remote");
    assert_says(&notes[1], "gitlab.example is not a GitHub host");
    assert_says(&notes[2], "none of its remotes is on GitHub");
    assert!(!notes[1].contains("hunter2"));
}

#[tokio::test]
async fn rewritten_remotes_and_bare_clones_are_understood() {
    let mut rig = Rig::new().await;
    let short = rig.repo("short", Some("gh:acme/shop")).await;
    short.git(["config", "url.https://github.com/.insteadOf", "gh:"]).unwrap();
    let mirrored = rig.repo("mirrored", Some("https://github.com/acme/shop")).await;
    mirrored.git(["config", "url./srv/mirror/.insteadOf", "https://github.com/"]).unwrap();
    short.git(["clone", "--bare", ".", "../bare.git"]).unwrap();
    let bare = Checkout { path: rig.root.join("bare.git") };
    bare.git(["remote", "set-url", "origin", "ssh://git@ssh.github.com:443/acme/shop.git"]).unwrap();
    rig.scan_too(&bare.path).await;
    for (repo, branch) in [(&short, "a"), (&mirrored, "b"), (&bare, "c")] {
        rig.worktree(repo, branch);
        rig.world().open(SHOP, branch);
    }
    assert_eq!(rig.refresh().await.polled, 3);
}

#[tokio::test]
async fn a_forks_pr_is_found_in_the_parent_and_a_strangers_is_not_taken() {
    let mut rig = Rig::new().await;
    rig.world().repo("dev-a/shop").parent = Some(SHOP.into());
    let fork = rig.repo("fork", Some("git@github.com:dev-a/shop.git")).await;
    rig.worktree(&fork, "fix");
    rig.world().open(SHOP, "fix").fork = Some("dev-a/shop".into());
    rig.world().open(SHOP, "fix").fork = Some("stranger/shop".into());
    assert_eq!(rig.refresh().await.polled, 1);
    assert_eq!(pr_of(&rig, "fix").await.as_deref(), Some("acme/shop#1"));
}

#[tokio::test]
async fn an_upstream_names_the_pr_unless_it_is_a_base() {
    let mut rig = Rig::new().await;
    let shop = rig.shop().await;
    rig.worktree(&shop, "parent");
    for branch in ["pushed-as", "main", "parent", "theirs"] {
        rig.world().open(SHOP, branch);
    }
    let tracking = [
        ("local", "refs/heads/pushed-as", Some(1)),
        ("fresh", "refs/heads/main", None),
        ("stacked", "refs/heads/parent", None),
        ("review", "refs/pull/4/head", Some(4)),
    ];
    for (branch, merge, _) in tracking {
        rig.worktree(&shop, branch);
        shop.git(["config", &format!("branch.{branch}.remote"), "origin"]).unwrap();
        shop.git(["config", &format!("branch.{branch}.merge"), merge]).unwrap();
    }
    rig.refresh().await;
    for (branch, _, number) in tracking {
        assert_eq!(pr_of(&rig, branch).await, number.map(|number| format!("acme/shop#{number}")), "{branch}");
    }
}

#[tokio::test]
async fn a_reused_branch_name_brings_only_the_new_pr() {
    let mut rig = Rig::new().await;
    let shop = rig.shop().await;
    rig.world().open(SHOP, "fix").created_at -= TimeDelta::days(30);
    merge(rig.world().pr(SHOP, 1));
    rig.worktree(&shop, "fix");
    rig.refresh().await;
    assert_eq!(pr_of(&rig, "fix").await, None);

    rig.advance(TimeDelta::hours(1));
    rig.world().open(SHOP, "fix");
    rig.refresh().await;
    rig.watch(&rig.on_branch("fix").await.id, true).await;
    rig.refresh().await;
    rig.world().open(SHOP, "fix");
    assert_eq!(rig.news(2, merge).await, ["merged"], "the end of one PR is told before the next takes over");
    assert_eq!(pr_of(&rig, "fix").await.as_deref(), Some("acme/shop#3"));
}

#[tokio::test]
async fn the_current_pr_follows_the_branch_but_never_overrules_a_person() {
    let mut rig = Rig::new().await;
    let shop = rig.shop().await;
    let worktree = rig.worktree(&shop, "one");
    ["one", "two", "elsewhere"].into_iter().for_each(|branch| _ = rig.world().open(SHOP, branch));
    rig.refresh().await;
    let id = rig.on_branch("one").await.id;
    let current = async || {
        rig.refresh().await;
        rig.thread(&id).await.pr.map(|pr| pr.reference.number)
    };
    worktree.git(["switch", "-c", "two"]).unwrap();
    assert_eq!(current().await, Some(2));
    worktree.git(["switch", "one"]).unwrap();
    assert_eq!(current().await, Some(1));
    rig.change(&id, ThreadChange { pr_url: Some(None), ..Default::default() }).await;
    assert_eq!(current().await, None);
    rig.change(&id, ThreadChange { pr_url: Some(Some(url(SHOP, 3))), ..Default::default() }).await;
    worktree.git(["switch", "two"]).unwrap();
    assert_eq!(current().await, Some(3));
}

#[tokio::test]
async fn a_thread_can_be_made_for_a_worktree_that_no_pass_has_seen() {
    let mut rig = Rig::new().await;
    let shop = rig.shop().await;
    std::os::unix::fs::symlink(rig.worktree(&shop, "fix").path, rig.root.join("link")).unwrap();
    let id = rig.create(NewThread { worktree: Some("~/link/".into()), ..titled("Named by hand") }).await;
    rig.world().open(SHOP, "fix");
    rig.refresh().await;
    let threads = rig.threads().await;
    assert_eq!(
        threads
            .iter()
            .map(|thread| (&thread.id, thread.title.as_str(), thread.pr.is_some()))
            .collect::<Vec<_>>(),
        [(&id, "Named by hand", true)]
    );
}

#[tokio::test]
async fn naming_repositories_sets_aside_those_that_were_only_found() {
    let rig = Rig::new().await;
    let [found, named, added] =
        ["found", "named", "added"].map(|name| Checkout::init(&rig.root.join(name), None).unwrap());
    found.write("src/file", "").unwrap();
    rig.engine.add_repo(&rig.admin, added.path.to_str().unwrap()).await.unwrap();
    let listed = async |named: &[_], here: &std::path::Path| {
        rig.engine.start_with_repos(named, Some(host_path(here))).await.unwrap();
        assert_eq!(rig.refresh().await.errors, NOTHING);
        rig.worktrees().await.iter().map(|worktree| worktree.path.name().to_owned()).collect::<Vec<_>>()
    };
    assert_eq!(listed(&[], &found.path.join("src")).await, ["added", "found"]);
    assert_eq!(listed(&[host_path(&named.path)], &found.path).await, ["added", "named"]);
    assert_eq!(listed(&[], &rig.root).await, ["added", "found"]);
}

#[tokio::test]
async fn sizes_count_a_file_once_and_leave_out_links_and_inner_worktrees() {
    const MB: usize = 1 << 20;
    let mut rig = Rig::new().await;
    let shop = rig.shop().await;
    let inner = shop.add_worktree(&shop.path.join("inner"), "inner").unwrap();
    inner.write("target/big", (0..4 * MB).map(|_| fastrand::u8(..)).collect::<Vec<_>>()).unwrap();
    fs::hard_link(inner.path.join("target/big"), inner.path.join("target/twin")).unwrap();
    std::os::unix::fs::symlink(inner.path.join("target"), shop.path.join("link")).unwrap();
    rig.refresh().await;
    rig.engine.inspect_due().await.unwrap();
    let sizes: Vec<_> =
        rig.worktrees().await.iter().map(|worktree| worktree.bytes().unwrap() as usize / MB).collect();
    assert_eq!(sizes, [0, 4]);
}

#[tokio::test]
async fn a_worker_does_not_take_the_pr_of_the_branch_that_it_started_from() {
    let mut rig = Rig::new().await;
    let shop = rig.shop().await;
    for (branch, base) in [("from-develop", "develop"), ("at-work", "part-1"), ("fresh", "part-1")] {
        rig.worktree(&shop, branch);
        shop.git(["config", &format!("branch.{branch}.remote"), "origin"]).unwrap();
        shop.git(["config", &format!("branch.{branch}.merge"), &format!("refs/heads/{base}")]).unwrap();
    }
    Checkout { path: rig.root.join("wt/at-work") }.commit("own", "").unwrap();
    ["develop", "part-1"].into_iter().for_each(|branch| _ = rig.world().open(SHOP, branch));
    rig.refresh().await;
    assert_eq!((pr_of(&rig, "from-develop").await, pr_of(&rig, "at-work").await), (None, None));

    // Until it has work of its own, a fresh branch cannot be told from a checkout of that PR.
    rig.world().open(SHOP, "fresh").base = "part-1".into();
    rig.refresh().await;
    assert_eq!(
        (pr_of(&rig, "fresh").await.as_deref(), rig.on_branch("fresh").await.earlier_open_prs),
        (Some("acme/shop#3"), 0)
    );
    assert_eq!(rig.board().await.counts.review, 1, "the PR of its base is no longer counted");
}

#[tokio::test]
async fn a_pr_is_found_even_when_its_worktree_went_first() {
    let mut rig = Rig::new().await;
    let shop = rig.shop().await;
    ["tidy", "no-pr"].into_iter().for_each(|branch| _ = rig.worktree(&shop, branch));
    rig.refresh().await;
    rig.world().open(SHOP, "tidy");
    ["../wt/tidy", "../wt/no-pr"]
        .into_iter()
        .for_each(|path| _ = shop.git(["worktree", "remove", path]).unwrap());
    rig.refresh().await;
    assert_eq!(pr_of(&rig, "tidy").await.as_deref(), Some("acme/shop#1"));
    rig.world().requests.clear();
    rig.refresh().await;
    assert_eq!(rig.world().requests.len(), 1, "the other is not searched for again");
}

#[tokio::test]
async fn a_pr_with_a_checkout_here_is_not_adopted() {
    let mut rig = Rig::new().await;
    let shop = rig.shop().await;
    rig.worktree(&shop, "codex/local");
    rig.engine.loops().poller.tick().await.unwrap();
    rig.world().open(SHOP, "codex/local");
    rig.engine
        .set_repo_rules(
            &rig.admin,
            SHOP,
            crewdeck_model::repo::RepoRules { adopt_prefixes: vec!["codex/".into()], ..Default::default() },
        )
        .await
        .unwrap();
    rig.run_for(10).await;
    assert_eq!(
        rig.threads()
            .await
            .iter()
            .map(|thread| (thread.worktree.is_some(), thread.pr.is_some()))
            .collect::<Vec<_>>(),
        [(true, true)]
    );
}

#[tokio::test]
async fn a_repository_is_listed_once_by_whichever_of_its_folders_it_is_named() {
    let mut rig = Rig::new().await;
    let shop = rig.shop().await;
    let tree = rig.worktree(&shop, "fix");
    rig.scan_too(&tree.path).await;
    rig.refresh().await;
    assert!(!rig.engine.add_repo(&rig.admin, tree.path.to_str().unwrap()).await.unwrap());
    assert_eq!(rig.engine.scanned_paths(&rig.admin).await.unwrap().len(), 1);
}

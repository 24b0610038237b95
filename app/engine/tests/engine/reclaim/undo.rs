//! Restoring, expiry, and the smaller operations.

use std::os::unix::fs::symlink;

use crewdeck_engine::worktrees::InventoryFilter;
use crewdeck_model::TimeDelta;

use super::*;

fn add_build_output(tree: &Checkout) {
    tree.install_package("left-pad", "x".repeat(5_000)).unwrap();
}

#[tokio::test]
async fn restore_gives_back_the_same_bytes_and_modes_at_any_path_on_any_branch() {
    for (path, branch) in [("wt/fix", "fix"), ("shop/target/with space\nand 店", "--force")] {
        let scene = Scene::at(path, branch).await;
        let tree = &scene.tree;
        let outside = scene.rig.root.join("outside");
        Checkout { path: outside.clone() }.write("precious", "not ours").unwrap();
        tree.write(".env", b"SECRET=\xff\r\n").unwrap();
        tree.write("target/notes/read only", "only called target").unwrap();
        [(".gitignore", "*"), ("pyvenv.cfg", ""), ("prod.env", "beside a venv")]
            .into_iter()
            .for_each(|(file, text)| tree.write(&format!("env/{file}"), text).unwrap());
        fs::create_dir_all(tree.path.join("src/empty")).unwrap();
        symlink(&outside, tree.path.join("target/link")).unwrap();
        symlink("nowhere", tree.path.join("target/dangling")).unwrap();
        [
            (".env", 0o640),
            ("README.md", 0o600),
            ("target/notes/read only", 0o444),
            ("target/notes", 0o555),
            ("", 0o550),
        ]
        .into_iter()
        .for_each(|(path, mode)| chmod(tree, path, mode));
        let before = files(&tree.path);
        let outside_before = files(&outside);
        let head = tree.head().unwrap();
        chmod(tree, "", 0o750);
        add_build_output(tree);
        chmod(tree, "", 0o550);
        scene.merge();

        assert_eq!(scene.after_a_pass().await, ["reclaimed"]);
        assert_eq!(fs::read_dir(tree.path.parent().unwrap()).unwrap().count(), 0);
        assert_eq!(scene.shop.git(["worktree", "list"]).unwrap().lines().count(), 1);
        let place = scene.rig.setup.data_dir.join("reclaimed").read_dir().unwrap().next().unwrap().unwrap();
        assert_eq!(place.metadata().unwrap().permissions().mode() & 0o077, 0);
        scene.act(Action::FreeNow).await.unwrap();
        assert!(scene.survives_gc(&head));

        scene.act(Action::Restore).await.unwrap();
        assert_eq!((files(&tree.path), files(&outside)), (before, outside_before));
        assert_eq!(
            tree.git(["status", "--porcelain=v2", "--branch"]).unwrap().lines().take(3).collect::<Vec<_>>(),
            [
                format!("# branch.oid {head}"),
                format!("# branch.head {branch}"),
                format!("# branch.upstream origin/{branch}"),
            ]
        );
        assert_eq!(scene.after_a_pass().await, NOTHING, "it is not reclaimed again by itself");
        assert_eq!((scene.rig.threads().await.len(), scene.rig.worktrees().await.len()), (2, 2));
        ["", "target/notes"].into_iter().for_each(|folder| chmod(tree, folder, 0o755));
    }
}

async fn assert_comes_back_clean(scene: &Scene) {
    let before = files(&scene.tree.path);
    scene.act(Action::Reclaim).await.unwrap();
    scene.act(Action::Restore).await.unwrap();
    assert_eq!(
        (files(&scene.tree.path), scene.tree.git(["status", "--short"]).unwrap()),
        (before, String::new())
    );
}

#[tokio::test]
async fn a_sparse_checkout_comes_back_sparse() {
    let scene = Scene::new().await;
    scene.tree.git(["sparse-checkout", "set", "docs"]).unwrap();
    assert_comes_back_clean(&scene).await;
}

#[tokio::test]
async fn only_its_own_entry_is_touched() {
    let scene = Scene::new().await;
    let unmounted = scene.rig.worktree(&scene.shop, "unmounted");
    fs::rename(&unmounted.path, scene.rig.root.join("away")).unwrap();
    scene.act(Action::Reclaim).await.unwrap();
    scene.act(Action::Restore).await.unwrap();
    fs::rename(scene.rig.root.join("away"), &unmounted.path).unwrap();
    assert_eq!(unmounted.git(["branch", "--show-current"]).unwrap(), "unmounted");
}

#[tokio::test]
async fn restore_overwrites_nothing_and_moves_no_branch() {
    let scene = Scene::new().await;
    let head = scene.tree.head().unwrap();
    scene.act(Action::Reclaim).await.unwrap();
    scene.tree.write("new", "someone else's").unwrap();
    assert_says(scene.act(Action::Restore).await.unwrap_err(), "Something else is at");
    fs::remove_file(scene.tree.path.join("new")).unwrap();

    scene.shop.git(["branch", "--force", "fix", "main"]).unwrap();
    let restored = scene.act(Action::Restore).await.unwrap().worktree;
    assert_eq!((restored.branch, restored.head), (None, Some(head)));
    assert_eq!(scene.shop.git(["rev-parse", "fix"]).unwrap(), scene.shop.head().unwrap());
    assert_says(scene.act(Action::Restore).await.unwrap_err(), "nothing to restore");
}

#[tokio::test]
async fn a_failure_half_way_is_rolled_back() {
    let scene = Scene::new().await;
    scene.tree.write(".env", "SECRET=1").unwrap();
    let before = files(&scene.tree.path);
    // An agent that writes at the very last moment: this hook runs as the rescue ref is made.
    let hook = format!("#!/bin/sh\necho late > '{}/late.txt'\n", scene.tree.path.display());
    scene.shop.write(".git/hooks/reference-transaction", hook).unwrap();
    chmod(&scene.shop, ".git/hooks/reference-transaction", 0o755);
    assert_eq!(refusal(scene.act(Action::Reclaim).await), ["dirty"]);

    fs::remove_file(scene.tree.path.join("late.txt")).unwrap();
    assert_eq!(files(&scene.tree.path), before);
    assert_eq!(scene.shop.git(["for-each-ref", "refs/crewdeck"]).unwrap(), "");
    assert_eq!(fs::read_dir(scene.rig.setup.data_dir.join("reclaimed")).unwrap().count(), 0);
    scene.rig.engine.put_lease(&scene.rig.admin, &scene.thread, "run", 1).await.unwrap();
}

#[tokio::test]
async fn what_was_saved_expires_after_thirty_days_and_the_record_stays() {
    let scene = Scene::new().await;
    scene.tree.write(".env", "SECRET=1").unwrap();
    scene.act(Action::Reclaim).await.unwrap();
    let kept = || {
        (
            scene.shop.git(["for-each-ref", "refs/crewdeck"]).unwrap().lines().count(),
            fs::read_dir(scene.rig.setup.data_dir.join("reclaimed")).unwrap().count(),
        )
    };
    scene.rig.advance(TimeDelta::days(30) - TimeDelta::seconds(1));
    assert_eq!((scene.after_a_pass().await, kept()), (vec!["reclaimed"], (1, 1)));
    scene.rig.advance(TimeDelta::seconds(1));
    scene.rig.refresh().await;
    assert_eq!((kept(), scene.rig.worktrees().await.len()), ((0, 0), 1));
    assert!(
        fs::read_dir(scene.shop.path.join(".git")).unwrap().all(|entry| !entry
            .unwrap()
            .file_name()
            .to_string_lossy()
            .starts_with("crewdeck"))
    );
    assert_says(scene.act(Action::Restore).await.unwrap_err(), "has expired");
    let operation = scene
        .rig
        .engine
        .inventory(&scene.rig.admin, &InventoryFilter::default())
        .await
        .unwrap()
        .operations
        .remove(0);
    assert_eq!(
        (operation.action, operation.by.as_deref(), operation.path.as_str()),
        (Action::Reclaim, Some("dev-a"), "~/wt/fix")
    );
}

#[tokio::test]
async fn only_build_output_is_freed_and_only_when_idle() {
    let scene = Scene::new().await;
    let tree = &scene.tree;
    tree.write("vendor/node_modules/patched.js", "tracked").unwrap();
    tree.git(["add", "--force", "vendor"]).unwrap();
    [".env", "target/notes", "vendor/node_modules/beside.js", "tools/uncommitted", "untracked/__pycache__/x"]
        .into_iter()
        .for_each(|file| tree.write(file, "stays").unwrap());
    Checkout::init(&tree.path.join("src/node_modules/own-work"), None).unwrap();
    let without_build_output = files(&tree.path);
    add_build_output(tree);
    tree.git(["add", "tools/uncommitted"]).unwrap();

    let mut shell = shell_in(&tree.path);
    scene.rig.engine.put_lease(&scene.rig.admin, &scene.thread, "run", 60).await.unwrap();
    assert_eq!(refusal(scene.act(Action::FreeBuildOutput).await), ["running", "in_use"]);
    scene.rig.advance(TimeDelta::seconds(60));
    assert_eq!(refusal(scene.act(Action::FreeBuildOutput).await), ["in_use"]);
    shell.kill().await.unwrap();
    assert!(tree.path.join("node_modules").exists());
    scene.act(Action::FreeBuildOutput).await.unwrap();
    assert_eq!(files(&tree.path), without_build_output);
}

#[tokio::test]
async fn only_a_lock_whose_process_is_gone_can_be_unlocked() {
    let scene = Scene::new().await;
    let mut agent = shell_in(&scene.rig.root);
    scene
        .shop
        .git([
            "worktree",
            "lock",
            "--reason",
            &format!("claude agent a1 (pid {})", agent.id().unwrap()),
            "../wt/fix",
        ])
        .unwrap();
    scene.merge();
    assert_says(scene.act(Action::Unlock).await.unwrap_err(), "not stale");
    agent.kill().await.unwrap();
    scene.assert_kept(&["locked"]).await;
    assert!(scene.listing().await.worktree.glance.lock.unwrap().stale);
    scene.act(Action::Unlock).await.unwrap();
    assert_eq!(scene.after_a_pass().await, ["reclaimed"]);
}

#[tokio::test]
async fn a_missing_worktree_can_be_forgotten_and_its_commits_stay() {
    let scene = Scene::new().await;
    scene.tree.git(["switch", "--detach"]).unwrap();
    let commit = scene.tree.commit("only here", "").unwrap();
    assert_says(scene.act(Action::Forget).await.unwrap_err(), "The worktree is there");
    fs::remove_dir_all(&scene.tree.path).unwrap();
    assert_eq!(scene.after_a_pass().await, ["missing"]);
    scene.act(Action::Forget).await.unwrap();
    scene.rig.refresh().await;
    assert_eq!(
        (scene.rig.worktrees().await.len(), scene.shop.git(["worktree", "list"]).unwrap().lines().count()),
        (1, 1)
    );
    assert!(scene.survives_gc(&commit));
}

#[tokio::test]
async fn a_file_that_differs_from_its_commit_and_reads_clean_comes_back_as_it_was() {
    let scene = Scene::new().await;
    scene.shop.git(["config", "filter.strip.clean", "grep -v output"]).unwrap();
    scene.tree.write(".gitattributes", "*.txt text=auto\n*.ipynb filter=strip\n").unwrap();
    scene.tree.write("\"odd\"\nname.txt", "saved on Windows\r\n").unwrap();
    scene.tree.commit("plot.ipynb", "code\noutput: hours of work\n").unwrap();
    scene.tree.git(["push", "--quiet"]).unwrap();
    assert_comes_back_clean(&scene).await;
}

#[tokio::test]
async fn a_restore_without_its_repository_can_be_tried_again() {
    let scene = Scene::new().await;
    scene.act(Action::Reclaim).await.unwrap();
    let moved = scene.rig.root.join("moved");
    fs::rename(&scene.shop.path, &moved).unwrap();
    for _ in 0..2 {
        assert_says(scene.act(Action::Restore).await.unwrap_err(), "Its repository is no longer at");
    }
    fs::rename(moved, &scene.shop.path).unwrap();
    scene.act(Action::Restore).await.unwrap();
}

#[tokio::test]
async fn a_repository_is_still_scanned_when_the_worktree_that_named_it_is_reclaimed() {
    let scene = Scene::new().await;
    let named = [crewdeck_system::host_path(&scene.tree.path)];
    scene.rig.engine.start_with_repos(&named, None).await.unwrap();
    scene.merge();
    assert_eq!(scene.after_a_pass().await, ["reclaimed"]);
    scene.rig.engine.start_with_repos(&named, None).await.unwrap();
    scene.rig.worktree(&scene.shop, "next");
    assert_eq!((scene.rig.refresh().await.errors.len(), scene.rig.worktrees().await.len()), (0, 3));
}

#[tokio::test]
async fn an_entry_that_holds_a_paused_operation_is_not_forgotten() {
    let scene = Scene::new().await;
    scene.tree.write("README.md", "only in the autostash").unwrap();
    scene.tree.git(["rebase", "--autostash", "--exec", "false", "HEAD~"]).unwrap_err();
    fs::rename(&scene.tree.path, scene.rig.root.join("moved")).unwrap();
    assert_eq!(scene.after_a_pass().await, ["missing"]);
    assert_says(scene.act(Action::Forget).await.unwrap_err(), "git worktree repair");
}

#[tokio::test]
async fn a_clock_that_leaps_forward_discards_nothing_that_was_saved() {
    let mut scene = Scene::new().await;
    scene.merge();
    assert_eq!(scene.after_a_pass().await, ["reclaimed"]);
    scene.rig.setup.clock.jump(crewdeck_model::TimeDelta::days(400));
    scene.rig.refresh().await;
    // It leaps again while the server is off, and the server is restarted once more within the day.
    for days in [800, 800] {
        scene.rig.setup.clock = crewdeck_standin::clock::SimulatedClock::starting_now();
        scene.rig.setup.clock.advance(crewdeck_model::TimeDelta::days(days));
        scene.rig.restart().await;
        scene.rig.refresh().await;
    }
    scene.act(Action::Restore).await.unwrap();
    assert!(scene.tree.path.join("src/fix.rs").exists());
}

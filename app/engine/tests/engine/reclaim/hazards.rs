//! What an unforced `git worktree remove` destroys or refuses, one hazard a test.

use std::os::unix::fs::symlink;

use crewdeck_engine::threads::ThreadChange;

use super::*;
use crate::rig::EachWorker;

/// Each sets up its hazard in a merged worker's worktree, which must then be kept for these reasons.
macro_rules! kept {
    ($($name:ident: $reasons:expr, |$scene:ident| $hazard:expr;)+) => {$(
        #[tokio::test]
        async fn $name() {
            let $scene = Scene::new().await;
            $scene.merge();
            let _kept_alive = $hazard;
            $scene.assert_kept(&$reasons).await;
        }
    )+};
}

kept! {
    a_modified_file: ["dirty"], |scene| scene.tree.write("README.md", "edited");
    an_untracked_file_that_the_settings_hide: ["dirty"], |scene| {
        scene.shop.git(["config", "status.showUntrackedFiles", "no"]).unwrap();
        scene.tree.write("notes/plan.md", "")
    };
    an_edit_under_assume_unchanged: ["dirty"], |scene| hide_edit(&scene, "--assume-unchanged");
    an_edit_under_skip_worktree: ["dirty"], |scene| hide_edit(&scene, "--skip-worktree");
    a_commit_after_the_merge: ["unpushed"], |scene| scene.tree.commit("later", "");
    a_commit_on_a_detached_head: ["unpushed"], |scene| {
        scene.tree.git(["switch", "--detach"]).unwrap();
        scene.tree.commit("later", "")
    };
    a_commit_that_only_the_worktrees_own_ref_holds: ["unpushed"], |scene| {
        let commit = scene.tree.commit("later", "").unwrap();
        scene.tree.git(["update-ref", "refs/worktree/saved", &commit]).unwrap();
        scene.tree.git(["reset", "--hard", "HEAD~"])
    };
    a_paused_rebase_that_holds_an_autostash: ["operation_in_progress"], |scene| {
        scene.tree.write("README.md", "only in the autostash").unwrap();
        scene.tree.git(["rebase", "--autostash", "--exec", "false", "HEAD~"]).unwrap_err()
    };
    a_paused_merge: ["operation_in_progress"], |scene| {
        scene.shop.git(["commit", "--allow-empty", "--message=Base"]).unwrap();
        scene.tree.git(["merge", "--no-commit", "--no-ff", "main"]).unwrap()
    };
    a_paused_cherry_pick: ["operation_in_progress"], |scene| scene.tree.git(["cherry-pick", "HEAD"]).unwrap_err();
    a_bisection: ["operation_in_progress"], |scene| scene.tree.git(["bisect", "start"]).unwrap();
    a_git_command_at_work: ["operation_in_progress"], |scene| fs::write(scene.shop.path.join(".git/worktrees/fix/index.lock"), "").unwrap();
    a_lock: ["locked"], |scene| scene.shop.git(["worktree", "lock", "../wt/fix"]).unwrap();
    a_repository_in_an_ignored_folder: ["nested_repository"], |scene| Checkout::init(&scene.tree.path.join("node_modules/patched"), None);
    a_repository_in_a_tracked_folder: ["nested_repository"], |scene| scene.tree.git(["init", "--quiet", "src"]).unwrap();
    a_worktree_in_an_ignored_folder: ["nested_repository"], |scene| scene.shop.add_worktree(&scene.tree.path.join("target/inner"), "inner");
    more_than_100_mb_that_is_not_build_output: ["ignored_files"], |scene| sparse_file(&scene.tree, "target/dump.sql", 100_000_001);
    a_process_in_a_folder_inside: ["in_use"], |scene| shell_in(&scene.tree.path.join("src"));
    a_file_that_a_job_elsewhere_holds_open: ["in_use"], |scene| {
        let log = fs::File::create(scene.tree.path.join(".env")).unwrap();
        tokio::process::Command::new("sleep").arg("600").stdout(log).kill_on_drop(true).spawn().unwrap()
    };
    a_lease: ["running"], |scene| scene.rig.engine.put_lease(&scene.rig.admin, &scene.thread, "run", 600).await;
    a_pin: ["pinned"], |scene| scene.rig.change(&scene.thread, ThreadChange { pinned: Some(true), ..Default::default() }).await;
    a_branch_with_no_commit: ["unreadable"], |scene| scene.tree.git(["switch", "--orphan", "fresh"]).unwrap();
    a_lost_git_file: ["unreadable"], |scene| fs::remove_file(scene.tree.path.join(".git"));
    a_damaged_index: ["unreadable"], |scene| fs::write(scene.shop.path.join(".git/worktrees/fix/index"), "damaged");
    a_path_that_has_become_a_link: ["unreadable"], |scene| {
        fs::rename(&scene.tree.path, scene.rig.root.join("elsewhere")).unwrap();
        symlink(scene.rig.root.join("elsewhere"), &scene.tree.path)
    };
    everything_at_once: ["running", "in_use", "dirty", "unpushed", "locked"], |scene| {
        scene.tree.commit("later", "").unwrap();
        scene.tree.write("notes", "").unwrap();
        scene.shop.git(["worktree", "lock", "../wt/fix"]).unwrap();
        scene.rig.engine.put_lease(&scene.rig.admin, &scene.thread, "run", 600).await.unwrap();
        shell_in(&scene.tree.path)
    };
}

fn hide_edit(scene: &Scene, flag: &str) {
    scene.tree.git(["update-index", flag, "README.md"]).unwrap();
    scene.tree.write("README.md", "edited").unwrap();
}

#[tokio::test]
async fn submodules_checked_out_deinited_or_only_filled() {
    let scene = Scene::new().await;
    let library = Checkout::init(&scene.rig.root.join("library"), None).unwrap();
    scene
        .tree
        .git([
            "-c",
            "protocol.file.allow=always",
            "submodule",
            "--quiet",
            "add",
            library.path.to_str().unwrap(),
            "vendor",
        ])
        .unwrap();
    scene.rig.world().pr(SHOP, 1).head = scene.tree.commit("more", "").unwrap();
    scene.merge();
    scene.assert_kept(&["submodules"]).await;
    scene.tree.git(["submodule", "--quiet", "deinit", "--force", "vendor"]).unwrap();
    scene.assert_kept(&["submodules"]).await;
    fs::remove_dir_all(scene.shop.path.join(".git/worktrees/fix/modules")).unwrap();
    scene.tree.write("vendor/notes", "unseen by git status").unwrap();
    scene.assert_kept(&["submodules"]).await;
    fs::remove_file(scene.tree.path.join("vendor/notes")).unwrap();
    assert_eq!(scene.after_a_pass().await, ["reclaimed"]);
    for setting in [["submodule.recurse", "true"], ["submodule.vendor.active", "true"]] {
        scene.shop.git(["config"].into_iter().chain(setting)).unwrap();
    }
    scene.act(Action::Restore).await.unwrap();
}

#[tokio::test]
async fn the_main_checkout() {
    let scene = Scene::new().await;
    let main = scene.rig.worktrees().await.remove(0).id;
    for action in [Action::Reclaim, Action::FreeBuildOutput] {
        assert_eq!(
            refusal(scene.rig.engine.act_on_worktree(&scene.rig.admin, &main, action).await),
            ["main_checkout"]
        );
    }
}

#[tokio::test]
async fn the_default_branchs_checkout_in_a_bare_layout() {
    let mut rig = Rig::new().await;
    let origin = Checkout::init(&rig.root.join("origin"), None).unwrap();
    origin.git(["clone", "--quiet", "--bare", ".", "../shop/.bare"]).unwrap();
    let bare = Checkout { path: rig.root.join("shop/.bare") };
    bare.git(["worktree", "add", "--quiet", "../trunk", "main"]).unwrap();
    bare.git(["worktree", "add", "--quiet", "-b", "fix", "../fix"]).unwrap();
    rig.scan_too(&bare.path).await;
    rig.refresh().await;
    let reclaim = async |name: &str| {
        let id = rig.worktrees().await.into_iter().find(|each| each.path.name() == name).unwrap().id;
        rig.engine.act_on_worktree(&rig.admin, &id, Action::Reclaim).await
    };
    assert_eq!(refusal(reclaim("trunk").await), ["main_checkout"]);
    reclaim("fix").await.unwrap();
}

#[tokio::test]
async fn a_link_to_the_main_checkouts_packages_is_no_work_and_is_never_followed() {
    let scene = Scene::new().await;
    scene.shop.write("package.json", "{}").unwrap();
    scene.shop.install_package("left-pad", "shared").unwrap();
    symlink(scene.shop.path.join("node_modules"), scene.tree.path.join("node_modules")).unwrap();
    let before = files(&scene.tree.path);
    scene.act(Action::Reclaim).await.unwrap();
    assert!(!scene.aside().await.is_whole);
    scene.act(Action::Restore).await.unwrap();
    assert_eq!(files(&scene.tree.path), before);
    assert!(scene.tree.path.join("node_modules/left-pad/index.js").exists());
}

#[tokio::test]
async fn a_process_probe_that_cannot_prove_itself() {
    let mut scene = Scene::new().await;
    let tools = scene.rig.root.join("tools");
    fs::create_dir(&tools).unwrap();
    let git = std::env::split_paths(&std::env::var_os("PATH").unwrap())
        .map(|folder| folder.join("git"))
        .find(|git| git.exists());
    symlink(git.unwrap(), tools.join("git")).unwrap();
    scene.rig.setup.env = scene.rig.setup.env.clone().with("PATH", tools);
    scene.rig.restart().await;
    scene.merge();
    scene.assert_kept(&["unreadable"]).await;
}

#[tokio::test]
async fn a_process_next_door_does_not_count() {
    let scene = Scene::new().await;
    fs::create_dir(scene.rig.root.join("wt/fix-2")).unwrap();
    let _neighbour = shell_in(&scene.rig.root.join("wt/fix-2"));
    scene.merge();
    assert_eq!(scene.after_a_pass().await, ["reclaimed"]);
}

#[tokio::test]
async fn an_agents_git_never_meets_our_index_lock() {
    let scene = Scene::new().await;
    let index = scene.shop.path.join(".git/worktrees/fix/index");
    // A file that is newer than its index entry is what makes a plain `git status` lock and rewrite the index.
    fs::File::open(scene.tree.path.join("README.md")).unwrap().set_modified(std::time::UNIX_EPOCH).unwrap();
    let before = fs::read(&index).unwrap();
    scene.rig.refresh().await;
    scene.rig.engine.inspect_due().await.unwrap();
    assert_eq!(fs::read(&index).unwrap(), before);
    scene.tree.git(["status"]).unwrap();
    assert_ne!(fs::read(&index).unwrap(), before);
}

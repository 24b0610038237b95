//! A worktree while it is set aside: whole at first, then freed, and restorable with any store or none.

use crewdeck_engine::Database;
use crewdeck_model::TimeDelta;
use crewdeck_system::local_path;

use super::*;

/// A merged worker's worktree with a secret and a package, and its files.
async fn finished() -> (Scene, BTreeMap<PathBuf, (u32, Vec<u8>)>) {
    let scene = Scene::new().await;
    scene.tree.write(".env", "SECRET=1").unwrap();
    scene.tree.install_package("left-pad", "x".repeat(50_000)).unwrap();
    scene.merge();
    let before = files(&scene.tree.path);
    (scene, before)
}

#[tokio::test]
async fn an_automatic_reclaim_is_a_move_that_outlasts_prune_and_gc() {
    let (scene, before) = finished().await;
    assert_eq!(scene.after_a_pass().await, ["reclaimed"]);
    let aside = scene.aside().await;
    assert_eq!((aside.is_whole, files(&local_path(&aside.place))), (true, before.clone()));
    scene.shop.git(["worktree", "prune", "--expire=now"]).unwrap();
    scene.shop.git(["gc", "--quiet", "--prune=now"]).unwrap();
    scene.act(Action::Restore).await.unwrap();
    assert_eq!(files(&scene.tree.path), before);
    assert_eq!(scene.tree.git(["status", "--short"]).unwrap(), "");
}

#[tokio::test]
async fn after_a_day_only_what_can_be_made_again_is_freed() {
    let (scene, mut before) = finished().await;
    scene.after_a_pass().await;
    scene.rig.advance(TimeDelta::days(1) - TimeDelta::seconds(1));
    scene.after_a_pass().await;
    assert!(scene.aside().await.is_whole);
    scene.rig.advance(TimeDelta::seconds(1));
    scene.after_a_pass().await;
    let aside = scene.aside().await;
    assert!(!aside.is_whole && aside.freed_bytes > 50_000);
    assert_eq!(
        files(&local_path(&aside.place)).into_keys().collect::<Vec<_>>(),
        ["", ".env"].map(PathBuf::from)
    );
    assert_says(scene.act(Action::FreeNow).await.unwrap_err(), "freed already");

    scene.act(Action::Restore).await.unwrap();
    before.retain(|path, _| !path.starts_with("node_modules"));
    assert_eq!(files(&scene.tree.path), before);
}

#[tokio::test]
async fn what_is_written_where_it_waits_is_neither_freed_nor_expired() {
    let (scene, _) = finished().await;
    scene.after_a_pass().await;
    let place = Checkout { path: local_path(&scene.aside().await.place) };
    place.write("src/fix.rs", "written through a handle that was open").unwrap();
    assert_says(scene.act(Action::FreeNow).await.unwrap_err(), "src/fix.rs");
    assert_says(scene.aside().await.why_whole.unwrap(), "uncommitted files");
    scene.rig.advance(TimeDelta::days(31));
    assert_says(&scene.rig.refresh().await.errors[0], "stays");
    scene.act(Action::Restore).await.unwrap();
    assert_eq!(scene.tree.git(["status", "--short"]).unwrap(), " M src/fix.rs");
}

#[tokio::test]
async fn its_branch_is_free_meanwhile() {
    let scene = Scene::new().await;
    scene.act(Action::Reclaim).await.unwrap();
    scene.shop.git(["worktree", "add", "--quiet", "../again/fix", "fix"]).unwrap();
    assert_eq!(scene.act(Action::Restore).await.unwrap().worktree.branch, None);
    for tree in [&scene.tree, &Checkout { path: scene.rig.root.join("again/fix") }] {
        assert_eq!(tree.git(["rev-parse", "--show-toplevel"]).unwrap(), tree.path.to_str().unwrap());
        assert_eq!(tree.git(["status", "--short"]).unwrap(), "");
    }
}

#[tokio::test]
async fn a_file_that_a_filter_decrypts_comes_back_without_that_filter() {
    let scene = Scene::new().await;
    // Like git-crypt, the filter has its key in the worktree's own git directory, and needs it both ways.
    let cipher = "test -f \"$(git rev-parse --git-dir)/key\" && tr a-z n-za-m";
    for (key, value) in [("clean", cipher), ("smudge", cipher), ("required", "true")] {
        scene.shop.git(["config", &format!("filter.crypt.{key}"), value]).unwrap();
    }
    fs::write(scene.shop.path.join(".git/worktrees/fix/key"), "").unwrap();
    scene.tree.write(".gitattributes", "secret filter=crypt\n").unwrap();
    scene.tree.commit("secret", "plain text\n").unwrap();
    scene.tree.git(["push", "--quiet"]).unwrap();
    let before = files(&scene.tree.path);
    scene.act(Action::Reclaim).await.unwrap();
    assert!(!scene.aside().await.is_whole);
    scene.shop.git(["config", "filter.crypt.smudge", "false"]).unwrap();
    scene.act(Action::Restore).await.unwrap();
    assert_eq!(files(&scene.tree.path), before);
    assert_eq!(scene.tree.git(["status", "--short"]).unwrap(), "");
}

#[tokio::test]
async fn a_worktree_whose_settings_name_its_folder_as_codex_writes_them() {
    let (scene, mut before) = finished().await;
    scene.shop.git(["config", "extensions.worktreeConfig", "true"]).unwrap();
    scene.tree.git(["config", "--worktree", "core.worktree", scene.tree.path.to_str().unwrap()]).unwrap();
    scene.act(Action::Reclaim).await.unwrap();
    assert!(!scene.aside().await.is_whole);
    scene.act(Action::Restore).await.unwrap();
    before.retain(|path, _| !path.starts_with("node_modules"));
    assert_eq!(
        (files(&scene.tree.path), scene.tree.git(["status", "--short"]).unwrap()),
        (before, String::new())
    );
}

#[tokio::test]
async fn an_older_backup_or_an_empty_store_can_restore_it() {
    for has_backup in [true, false] {
        let (mut scene, before) = finished().await;
        let other = scene.rig.root.join("other.db");
        if has_backup {
            crewdeck_engine::back_up(&scene.rig.setup.database, &other).await.unwrap();
        }
        assert_eq!(scene.after_a_pass().await, ["reclaimed"]);
        scene.rig.setup.database = Database::Sqlite(other);
        scene.rig.restart().await;
        let rig = &mut scene.rig;
        rig.admin = rig.engine.local_owner().await.unwrap();
        assert_eq!(rig.refresh().await.errors, NOTHING);
        let found = rig.worktrees().await.pop().unwrap();
        assert_eq!(
            (found.state, found.path.name(), found.id == scene.id),
            (WorktreeState::Reclaimed, "fix", has_backup)
        );
        rig.engine.act_on_worktree(&rig.admin, &found.id, Action::Restore).await.unwrap();
        rig.refresh().await;
        assert_eq!(files(&scene.tree.path), before);
    }
}

#[tokio::test]
async fn a_backup_from_before_a_restore_learns_of_it() {
    let (mut scene, before) = finished().await;
    let backup = scene.rig.root.join("backup.db");
    scene.after_a_pass().await;
    crewdeck_engine::back_up(&scene.rig.setup.database, &backup).await.unwrap();
    scene.act(Action::Restore).await.unwrap();
    scene.rig.setup.database = Database::Sqlite(backup);
    scene.rig.restart().await;
    assert_eq!((scene.after_a_pass().await, files(&scene.tree.path)), (vec![], before));
}

#[tokio::test]
async fn a_reclaim_in_the_first_format_is_restored() {
    let scene = Scene::new().await;
    let tree = &scene.tree;
    let git_dir = scene.shop.path.join(".git");
    tree.write(".env", "SECRET=1").unwrap();
    chmod(tree, ".env", 0o640);
    chmod(tree, "README.md", 0o600);
    let before = files(&tree.path);
    let head = tree.head().unwrap();

    let made = git_dir.join("worktrees/fix/commondir").metadata().unwrap().modified().unwrap();
    let identity = serde_json::json!({
        "common_dir": git_dir, "admin_dir": git_dir.join("worktrees/fix"),
        "made_ns": made.duration_since(std::time::UNIX_EPOCH).unwrap().as_nanos() as i64,
    });
    let journal = serde_json::json!({
        "deed": "d-first", "step": "removed", "identity": identity, "path": tree.path,
        "head": head, "branch": "fix", "deleted_branch": [["branch.fix.remote", "origin"]],
    });
    let modes = before.iter().map(|(path, (mode, _))| (path, mode & 0o7777, tree.path.join(path).is_dir()));
    let saved = Checkout { path: scene.rig.setup.data_dir.join("reclaimed/d-first") };
    saved.write("journal.json", journal.to_string()).unwrap();
    saved
        .write("modes.json", serde_json::to_string(&modes.into_iter().collect::<Vec<_>>()).unwrap())
        .unwrap();
    saved.write("files/.env", "SECRET=1").unwrap();
    scene.shop.git(["update-ref", "refs/crewdeck/rescue/d-first", &head]).unwrap();
    fs::rename(git_dir.join("worktrees/fix"), git_dir.join("crewdeck-d-first")).unwrap();
    fs::remove_dir_all(&tree.path).unwrap();
    scene.shop.git(["branch", "-D", "fix"]).unwrap();

    assert_eq!(scene.after_a_pass().await, ["reclaimed"]);
    scene.act(Action::Restore).await.unwrap();
    assert_eq!(
        (files(&tree.path), tree.git(["status", "--short", "--branch"]).unwrap()),
        (before, "## fix".into())
    );
}

#[tokio::test]
async fn what_is_written_there_after_the_freeing_does_not_expire() {
    let (scene, _) = finished().await;
    scene.act(Action::Reclaim).await.unwrap();
    let place = Checkout { path: local_path(&scene.aside().await.place) };
    place.write("notes.md", "late").unwrap();
    let notes = fs::File::open(place.path.join("notes.md")).unwrap();
    notes.set_modified(std::time::SystemTime::now() + std::time::Duration::from_secs(1)).unwrap();
    // A process that another test starts would hold it too, for a moment, and so keep the folder.
    drop(notes);
    scene.rig.advance(TimeDelta::days(31));
    assert_says(&scene.rig.refresh().await.errors[0], "notes.md");
    scene.act(Action::Restore).await.unwrap();
    assert!(scene.tree.path.join("notes.md").exists());
}

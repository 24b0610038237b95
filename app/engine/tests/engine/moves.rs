//! A main checkout that is renamed.

use std::fs;

use crewdeck_standin::git::Checkout;

use crate::rig::*;

/// A session in the main checkout, a worker beside it, and one inside it.
async fn crew() -> (Rig, Checkout) {
    let mut rig = Rig::new().await;
    let shop = rig.shop().await;
    rig.worktree(&shop, "outside");
    shop.write(".git/info/exclude", "trees").unwrap();
    shop.add_worktree(&shop.path.join("trees/inside"), "inside").unwrap();
    rig.session(&shop.path, "lead").user("Lead").save().unwrap();
    rig.refresh().await;
    (rig, shop)
}

/// Each thread's id, with its worktree's path and state.
async fn places(rig: &Rig) -> Vec<String> {
    let place = |thread: crewdeck_model::thread::Thread| {
        let worktree = thread.worktree.unwrap();
        format!("{} {} {} {}", thread.id, worktree.path, worktree.state, worktree.is_scanned)
    };
    rig.threads().await.into_iter().map(place).collect()
}

fn rename(rig: &Rig, shop: &Checkout) -> Checkout {
    let store = Checkout { path: rig.root.join("store") };
    fs::rename(&shop.path, &store.path).unwrap();
    store
}

#[tokio::test]
async fn its_threads_follow_it_once_its_worktrees_are_repaired() {
    let (rig, shop) = crew().await;
    let expected: Vec<_> = places(&rig).await.iter().map(|place| place.replace("/shop", "/store")).collect();
    let store = rename(&rig, &shop);
    assert_says(&rig.refresh().await.errors[0], "is not a folder");
    assert!(rig.worktrees().await[0].glance.is_main, "it stays a main checkout while it cannot be read");
    store.git(["worktree", "repair", "trees/inside"]).unwrap();
    for _ in 0..2 {
        assert_eq!(rig.refresh().await.errors, NOTHING);
        assert_eq!(places(&rig).await, expected);
    }
    let paths = rig.engine.scanned_paths(&rig.admin).await.unwrap();
    assert_eq!(paths.iter().map(|scanned| scanned.path.name()).collect::<Vec<_>>(), ["store"]);
}

#[tokio::test]
async fn its_threads_follow_it_when_its_new_path_is_added_before_the_repair() {
    let (mut rig, shop) = crew().await;
    let expected: Vec<_> = places(&rig).await.iter().map(|place| place.replace("/shop", "/store")).collect();
    let store = rename(&rig, &shop);
    rig.scan_too(&store.path).await;
    rig.refresh().await;
    store.git(["worktree", "repair", "trees/inside"]).unwrap();
    assert_eq!(rig.refresh().await.errors, NOTHING);
    assert_eq!(places(&rig).await, expected);
}

#[tokio::test]
async fn a_copy_takes_nothing_from_its_original_whether_or_not_that_is_scanned() {
    let (mut rig, shop) = crew().await;
    let before = places(&rig).await;
    let copy = rig.root.join("copy");
    assert!(std::process::Command::new("cp").arg("-a").args([&shop.path, &copy]).status().unwrap().success());
    rig.engine.start_with_repos(&[crewdeck_system::host_path(&copy)], None).await.unwrap();
    rig.refresh().await;
    rig.scan_too(&copy).await;
    rig.refresh().await;
    assert_eq!(places(&rig).await[..3], before);
}

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

use super::*;

fn files_in(folder: &Path) -> BTreeMap<PathBuf, Vec<u8>> {
    let files =
        walkdir::WalkDir::new(folder).into_iter().flatten().filter(|entry| entry.file_type().is_file());
    files.map(|entry| (entry.path().to_owned(), fs::read(entry.path()).unwrap())).collect()
}

fn noise(bytes: usize) -> Vec<u8> {
    std::iter::repeat_with(|| fastrand::u8(..)).take(bytes).collect()
}

#[tokio::test]
async fn it_takes_only_the_files_of_the_diff_and_writes_nothing_to_the_clone() {
    let rig = Rig::new();
    rig.clone.write("large.bin", noise(1_000_000)).unwrap();
    rig.commit();
    rig.git("switch --quiet -c work");
    rig.clone.commit("a.txt", "a\n").unwrap();
    let before = files_in(&rig.clone.path);
    assert_eq!(rig.repo().await.diff(&rig.push()).await.unwrap().files[0].path, "a.txt");
    assert!(rig.cache.bytes(None).await < 50_000);
    assert!(files_in(&rig.clone.path) == before);
}

#[tokio::test]
async fn it_keeps_a_head_that_the_clone_has_lost_and_can_be_deleted_at_any_time() {
    let rig = Rig::new();
    rig.git("switch --quiet -c work");
    rig.clone.commit("a.txt", "first\n").unwrap();
    let first = rig.push();
    rig.repo().await.diff(&first).await.unwrap();
    rig.git("reset --quiet --hard main");
    rig.clone.commit("a.txt", "second\n").unwrap();
    rig.git("reflog expire --expire=now --all");
    rig.git("gc --quiet --prune=now");

    let repo = rig.repo().await;
    let since = repo.since(&first, &rig.push()).await.unwrap();
    assert_eq!(repo.patch(&since.files[0], 3, false).await.unwrap(), "@@ -1 +1 @@\n-first\n+second\n");

    fs::remove_dir_all(rig.root.join("cache")).unwrap();
    let repo = rig.repo().await;
    let whole = repo.diff(&rig.push()).await.unwrap();
    assert_eq!(repo.patch(&whole.files[0], 3, false).await.unwrap(), "@@ -0,0 +1 @@\n+second\n");
    assert!(repo.since(&first, &rig.push()).await.unwrap_err().to_string().contains("There is no token"));
}

#[tokio::test]
async fn the_repository_that_was_used_least_lately_makes_room() {
    let rig = Rig::new();
    rig.git("switch --quiet -c work");
    rig.clone.write("large.bin", noise(100_000)).unwrap();
    rig.commit();
    let cache = cache_in(&rig.root, 250_000);
    let named = |name| source(name, rig.clone.path.join(".git"));
    for name in ["a", "b", "a", "c"] {
        cache.open(named(name)).await.unwrap().diff(&rig.push()).await.unwrap();
    }
    for (name, is_kept) in [("a", true), ("b", false), ("c", true)] {
        assert_eq!(cache.bytes(Some(&named(name).repo)).await > 0, is_kept, "{name}");
    }
    let small = cache_in(&rig.root, 50_000).open(named("d")).await.unwrap();
    assert!(small.diff(&rig.push()).await.unwrap_err().to_string().contains("limit"));
}

#[tokio::test]
async fn many_fetches_are_packed_together_and_lose_nothing() {
    let rig = Rig::new();
    rig.git("switch --quiet -c work");
    let mut pushes = Vec::new();
    for number in 0..55 {
        rig.clone.commit("a.txt", &format!("{number}\n")).unwrap();
        pushes.push(rig.push());
        rig.repo().await.diff(&rig.push()).await.unwrap();
    }
    let packs = files_in(&rig.root.join("cache"))
        .into_keys()
        .filter(|file| file.extension() == Some("pack".as_ref()));
    assert!(packs.count() < 30);
    fs::remove_dir_all(&rig.clone.path).unwrap();
    let repo = rig.repo().await;
    let since = repo.since(&pushes[0], &pushes[54]).await.unwrap();
    assert_eq!(repo.patch(&since.files[0], 3, false).await.unwrap(), "@@ -1 +1 @@\n-0\n+54\n");
}

//! The files and their counts equal git's own.

use std::ffi::OsStr;
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{PermissionsExt, symlink};

use crewdeck_code::view::Fold;
use crewdeck_model::diff::{ChangedFile, lossy, parse_lines};

use super::*;

/// Compares a commit's diff, and the lines of each of its patches, with what `git diff` prints in the clone.
async fn assert_equals_git(repo: &Repo, clone: &Checkout, base: &str, head: &str) -> Vec<ChangedFile> {
    let push = Push { head: head.into(), base_branch: "main".into(), base_head: Some(base.into()) };
    let files = repo.diff(&push).await.unwrap().files.clone();
    let mut listed = String::new();
    for file in &files {
        let counts =
            if file.is_binary { "-\t-".into() } else { format!("{}\t{}", file.additions, file.deletions) };
        let old_path = file.old_path.as_ref().map(|path| format!("\0{path}\0")).unwrap_or_default();
        listed += &format!("{counts}\t{old_path}{}\0", file.path);
        let lines =
            parse_lines(&repo.patch(file, crewdeck_code::view::context_lines(file), false).await.unwrap());
        let added = lines.iter().filter(|line| line.old.is_none()).count() as u64;
        let removed = lines.iter().filter(|line| line.new.is_none()).count() as u64;
        assert_eq!((added, removed), (file.additions, file.deletions), "{} in {head}", file.path);
    }
    assert_eq!(
        lossy(&listed),
        clone.git(["diff", "--numstat", "-z", "-M", &format!("{base}...{head}")]).unwrap()
    );
    files
}

#[tokio::test]
async fn every_kind_of_change_is_counted_as_git_counts_it() {
    let rig = Rig::new();
    let path = |name: &str| rig.clone.path.join(name);
    let text: String = (0..30).map(|line| format!("line {line}\n")).collect();
    for name in ["moved.txt", "run.sh", "gone.txt", "now-a-link", "crlf.txt"] {
        rig.clone.write(name, text.replace("line", name)).unwrap();
    }
    rig.clone.write(".gitattributes", "api/** linguist-generated\nown.lock -linguist-generated\n").unwrap();
    rig.commit();
    rig.git("switch --quiet -c work");
    rig.clone.write("new place/é \"q\"\n\t*.txt", text.replace("line", "moved.txt") + "more").unwrap();
    for name in ["moved.txt", "gone.txt", "now-a-link"] {
        fs::remove_file(path(name)).unwrap();
    }
    symlink("run.sh", path("now-a-link")).unwrap();
    fs::set_permissions(path("run.sh"), PermissionsExt::from_mode(0o755)).unwrap();
    fs::write(rig.clone.path.join(OsStr::from_bytes(b":caf\xe9")), b"caf\xe9\n").unwrap();
    rig.clone.write("crlf.txt", text.replace("line", "crlf.txt").replace('\n', "\r\n")).unwrap();
    for (name, content) in
        [("empty", ""), ("logo.png", "\0\0"), ("api/a.ts", "a"), ("own.lock", "b"), ("Cargo.lock", "c")]
    {
        rig.clone.write(name, content).unwrap();
    }
    rig.clone.write("hidden/.gitattributes", "* linguist-generated\n").unwrap();
    rig.git("add --all");
    rig.git(&format!("update-index --add --cacheinfo 160000,{},vendor/kit", "1".repeat(40)));
    rig.git("commit --quiet --message=Work");

    let push = rig.push();
    let files = assert_equals_git(&rig.repo().await, &rig.clone, &push.base_head.unwrap(), &push.head).await;
    let folded: Vec<_> =
        files.iter().filter_map(|file| Some((file.path.as_str(), Fold::of(file)?))).collect();
    let expected = [
        ("Cargo.lock", Fold::Generated),
        ("api/a.ts", Fold::Generated),
        ("gone.txt", Fold::Removed),
        ("logo.png", Fold::Binary),
    ];
    assert_eq!(folded, expected);
    assert_eq!(files.len(), 13);
}

#[tokio::test]
#[ignore = "needs the git folder of a real repository, named in CREWDECK_TEST_REPO"]
async fn the_last_200_commits_of_a_real_repository_are_counted_as_git_counts_them() {
    let rig = Rig::new();
    let real = Checkout { path: std::env::var("CREWDECK_TEST_REPO").unwrap().into() };
    let repo = rig.cache.open(source("real", real.path.clone())).await.unwrap();
    let commits = real.git(["rev-list", "--parents", "--min-parents=1", "--max-count=200", "HEAD"]).unwrap();
    let mut files = 0;
    for line in commits.lines() {
        let ids: Vec<_> = line.split(' ').collect();
        files += assert_equals_git(&repo, &real, ids[1], ids[0]).await.len();
    }
    assert_eq!(commits.lines().count(), 200);
    println!("{files} files");
}

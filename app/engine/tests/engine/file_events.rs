//! Which worktrees a scheduled scan runs `git status` in.
#![cfg(target_os = "linux")]

use std::fs;
use std::os::unix::fs::PermissionsExt;

use crewdeck_model::TimeDelta;
use crewdeck_standin::git::Checkout;

use crate::rig::*;

/// Four worktrees, and a git that notes each `status` that it is run with.
async fn watched() -> (Rig, Checkout) {
    let mut rig = Rig::new().await;
    let path = std::env::var("PATH").unwrap();
    let log = rig.root.join("statuses");
    let script = format!(
        "#!/bin/sh\ncase \"$*\" in *' status '*) echo >>'{}';; esac\nPATH='{path}' exec git \"$@\"\n",
        log.display()
    );
    Checkout { path: rig.root.clone() }.write("tools/git", script).unwrap();
    fs::set_permissions(rig.root.join("tools/git"), PermissionsExt::from_mode(0o755)).unwrap();
    rig.setup.env = rig.setup.env.clone().with("PATH", format!("{}/tools:{path}", rig.root.display()));
    rig.restart().await;
    let shop = rig.repo("shop", None).await;
    shop.commit("src/cart/total.js", "1").unwrap();
    rig.worktree(&shop, "one");
    rig.worktree(&shop, "two");
    let tree = rig.worktree(&shop, "fix");
    assert_eq!(scan(&rig).await, (4, 0));
    (rig, tree)
}

/// Returns how often the next pass runs `git status`, and how many uncommitted files it finds in `fix`.
async fn scan(rig: &Rig) -> (usize, u64) {
    fs::write(rig.root.join("statuses"), "").unwrap();
    rig.advance(TimeDelta::seconds(60));
    rig.engine.loops().poller.tick().await.unwrap();
    (fs::read(rig.root.join("statuses")).unwrap().len(), dirty(rig).await)
}

async fn dirty(rig: &Rig) -> u64 {
    let worktrees = rig.worktrees().await;
    let fix = worktrees.into_iter().find(|worktree| worktree.branch.as_deref() == Some("fix"));
    fix.unwrap().glance.dirty.unwrap().count
}

#[tokio::test]
async fn each_kind_of_change_shows_in_the_next_pass_and_idle_worktrees_take_turns() {
    let (rig, tree) = watched().await;
    assert_eq!(scan(&rig).await, (1, 0));
    let path = |file: &str| tree.path.join(file);
    let changes: [(&dyn Fn(), u64); 10] = [
        (&|| tree.write("src/cart/total.js", "2").unwrap(), 1),
        (&|| drop(tree.git(["commit", "--quiet", "--all", "--message", "Two"]).unwrap()), 0),
        (&|| fs::create_dir_all(path("notes/later")).unwrap(), 0),
        (&|| tree.write("notes/later/plan.md", "").unwrap(), 1),
        (&|| fs::remove_file(path("notes/later/plan.md")).unwrap(), 0),
        (&|| fs::set_permissions(path("src/cart/total.js"), PermissionsExt::from_mode(0o755)).unwrap(), 1),
        (&|| drop(tree.git(["checkout", "."]).unwrap()), 0),
        (&|| drop(tree.git(["rm", "--quiet", "--cached", "README.md"]).unwrap()), 2),
        (&|| drop(tree.git(["add", "README.md"]).unwrap()), 0),
        (
            &|| {
                drop(
                    Checkout { path: rig.root.join("shop") }
                        .git(["update-ref", "refs/heads/fix", "main"])
                        .unwrap(),
                )
            },
            1,
        ),
    ];
    for (n, (change, expected)) in changes.into_iter().enumerate() {
        change();
        let (statuses, dirty) = scan(&rig).await;
        // A commit also stirs the main checkout's git directory.
        assert!(dirty == expected && statuses <= 3, "change {n}: {dirty} files, after {statuses} statuses");
    }
}

#[tokio::test]
async fn a_change_without_an_event_shows_in_its_turn_or_at_once_when_asked() {
    let (rig, tree) = watched().await;
    tree.write("scratch", "").unwrap();
    assert_eq!(scan(&rig).await.1, 1);
    let ignore =
        |pattern| Checkout { path: rig.root.join("shop") }.write(".git/info/exclude", pattern).unwrap();
    ignore("scratch");
    let mut counts = Vec::new();
    for _ in 0..4 {
        counts.push(scan(&rig).await.1);
    }
    assert_eq!(counts, [1, 1, 1, 0]);

    ignore("");
    rig.refresh().await;
    assert_eq!(dirty(&rig).await, 1);
}

//! A fresh scan of 100 worktrees, beside Worktrunk's `wt list` on the same repository.

use std::process::Command;
use std::time::Instant;

use crewdeck_standin::git::Checkout;
use serde_json::{Value, json};

use crate::harness::{Home, SHOP, Server, eventually};
use crate::{Figures, median_ms};

const WORKTREES: usize = 100;
const FILES_A_FOLDER: usize = 25;

/// Worktrees of the repository `shop`, on branches `work-N`. Each is one commit ahead, and a quarter are dirty.
pub async fn worktrees(home: &Home, count: usize, files: usize, origin: Option<&str>) -> Vec<Checkout> {
    let trees = clean_worktrees(home, count, files, origin).await;
    trees.iter().step_by(4).for_each(|tree| tree.write("notes", "").unwrap());
    trees
}

async fn clean_worktrees(home: &Home, count: usize, files: usize, origin: Option<&str>) -> Vec<Checkout> {
    let repo = Checkout::init(&home.path.join("shop"), origin).unwrap();
    (0..files).for_each(|n| {
        repo.write(&format!("src/{}/{n}.rs", n / FILES_A_FOLDER), format!("// {n}\n")).unwrap()
    });
    repo.commit("src/lib.rs", "").unwrap();
    let trees: Vec<_> = (0..count)
        .map(|n| repo.add_worktree(&home.path.join(format!("wt/{n}")), &format!("work-{n}")).unwrap())
        .collect();
    // In its first second, git has to read each file to know that it is unchanged.
    tokio::time::sleep(std::time::Duration::from_secs(2)).await;
    repo.git(["status"]).unwrap();
    for (n, tree) in trees.iter().enumerate() {
        tree.commit("work", &n.to_string()).unwrap();
    }
    trees
}

/// Waits for the work that a server does only once for each worktree.
pub async fn settle(server: &Server) {
    server.refresh().await;
    eventually("the first inspections", async || {
        // Each look costs the server time that the inspections could use.
        tokio::time::sleep(std::time::Duration::from_millis(100)).await;
        server.list("/worktrees").await.iter().all(|worktree| worktree["inspected"] == true)
    })
    .await;
}

pub async fn scan(figures: &mut Figures) {
    let home = Home::on_sqlite().await;
    worktrees(&home, WORKTREES, 500, None).await;
    let is_as_made = |worktree: &&Value| worktree["ahead"] == 1 && worktree["dirty_files"] == 1;
    let [ours, theirs] =
        beside_peer(&home, &["list"], |all| all.iter().filter(is_as_made).count() == WORKTREES / 4).await;
    figures.note("milliseconds for a pass over 100 worktrees with no remote", ours);
    figures.at_most("that, over the time of `wt list`", ours / theirs, 1.0);

    let home = Home::on_sqlite().await;
    home.github.world().repo(SHOP);
    for tree in clean_worktrees(&home, WORKTREES, 300, Some(&format!("https://github.com/{SHOP}.git"))).await
    {
        tree.mark_pushed().unwrap();
    }
    let is_as_made = |worktree: &&Value| worktree["ahead"] == 0 && worktree["dirty_files"] == 0;
    let [ours, theirs] = beside_peer(&home, &["list", "--format", "json"], |all| {
        all.iter().filter(is_as_made).count() >= WORKTREES
    })
    .await;
    figures.note("milliseconds for a pass over 100 clean and pushed ones", ours);
    figures.at_most("that, over the time of `wt list --format json`", ours / theirs, 0.9);
}

/// Returns the median milliseconds of a refresh with the list of worktrees, and of Worktrunk with these arguments.
async fn beside_peer(home: &Home, arguments: &[&str], is_right: impl Fn(&[Value]) -> bool) -> [f64; 2] {
    let server = home.serve(&["--repo", "shop"]).await;
    settle(&server).await;
    let mut peer = Command::new(std::env::var_os("WORKTRUNK").expect("scripts/bench sets WORKTRUNK"));
    peer.args(arguments)
        .current_dir(home.path.join("shop"))
        .env_clear()
        .env("PATH", std::env::var_os("PATH").unwrap())
        .env("HOME", &home.path);

    let mut times = [Vec::new(), Vec::new()];
    for _ in 0..31 {
        let start = Instant::now();
        assert_eq!(server.refresh().await["errors"], json!([]));
        let listed = server.list("/worktrees").await;
        times[0].push(start.elapsed());
        assert!(is_right(&listed));

        let start = Instant::now();
        let printed = peer.output().unwrap();
        times[1].push(start.elapsed());
        assert!(String::from_utf8_lossy(&printed.stdout).matches("work-").count() >= WORKTREES);
    }
    times.map(median_ms)
}

//! A fresh scan of 100 worktrees, beside Worktrunk's `wt list` on the same repository.

use std::process::Command;
use std::time::Instant;

use crewdeck_standin::git::Checkout;

use crate::harness::{Home, Server, eventually};
use crate::{Figures, median_ms};

const WORKTREES: usize = 100;
const FILES: usize = 500;

/// Worktrees of the repository `shop`, on branches `work-N`. Each is one commit ahead, and a quarter are dirty.
pub async fn worktrees(home: &Home, count: usize, origin: Option<&str>) -> Vec<Checkout> {
    let repo = Checkout::init(&home.path.join("shop"), origin).unwrap();
    (0..FILES).for_each(|n| repo.write(&format!("src/{}/{n}.rs", n % 20), format!("// {n}\n")).unwrap());
    repo.commit("src/lib.rs", "").unwrap();
    let trees: Vec<_> = (0..count)
        .map(|n| repo.add_worktree(&home.path.join(format!("wt/{n}")), &format!("work-{n}")).unwrap())
        .collect();
    // In its first second, git has to read each file to know that it is unchanged.
    tokio::time::sleep(std::time::Duration::from_secs(2)).await;
    for (n, tree) in trees.iter().enumerate() {
        tree.commit("work", &n.to_string()).unwrap();
    }
    trees.iter().step_by(4).for_each(|tree| tree.write("notes", "").unwrap());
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
    worktrees(&home, WORKTREES, None).await;
    let server = home.serve(&["--repo", "shop"]).await;
    settle(&server).await;
    let mut peer = Command::new(std::env::var_os("WORKTRUNK").expect("scripts/bench sets WORKTRUNK"));
    peer.arg("list")
        .current_dir(home.path.join("shop"))
        .env_clear()
        .env("PATH", std::env::var_os("PATH").unwrap())
        .env("HOME", &home.path);

    let mut times = [Vec::new(), Vec::new()];
    for _ in 0..15 {
        let start = Instant::now();
        server.refresh().await;
        let listed = server.list("/worktrees").await;
        times[0].push(start.elapsed());
        assert_eq!(
            listed.iter().filter(|worktree| worktree["ahead"] == 1 && worktree["dirty_files"] == 1).count(),
            WORKTREES / 4
        );

        let start = Instant::now();
        let printed = peer.output().unwrap();
        times[1].push(start.elapsed());
        assert_eq!(
            String::from_utf8_lossy(&printed.stdout).lines().filter(|line| line.contains("work-")).count(),
            WORKTREES
        );
    }
    let [ours, theirs] = times.map(median_ms);
    figures.note("milliseconds for a scan of 100 worktrees", ours);
    figures.at_most("that, over the time of `wt list`", ours / theirs, 1.0);
}

//! What a server costs while nothing changes and nobody looks.

use std::time::{Duration, Instant};

use crate::harness::{Home, SHOP, Server, eventually};
use crate::{Figures, cpu, scan, transcripts};

/// The default interval. Wherever it starts, it holds one whole pass.
const INTERVAL: Duration = Duration::from_secs(60);

pub async fn idle(figures: &mut Figures) {
    figures.at_most("percent of a core for 30 idle worktrees of 500 files", percent(30, 500).await, 1.0);
    figures.at_most(
        "percent of a core for 15 idle worktrees of 30,000 files",
        percent(15, 30_000).await,
        1.0,
    );
}

async fn percent(worktrees: usize, files: usize) -> f64 {
    let with_prs = worktrees * 2 / 3;
    let home = Home::on_sqlite().await;
    let trees =
        scan::worktrees(&home, worktrees, files, Some(&format!("https://github.com/{SHOP}.git"))).await;
    for (n, tree) in trees.iter().enumerate() {
        transcripts::write(&home.path, &tree.path, &format!("session-{n}"), 100_000);
        if n < with_prs {
            home.github.world().open(SHOP, &format!("work-{n}")).head = tree.head().unwrap();
        }
    }
    let token = home.token(&[]).await;
    let server = Server { token, ..Server::start(&mut home.command(&["serve", "--repo", "shop"])).await };
    scan::settle(&server).await;
    eventually("the import", async || !server.page("/").await.contains("Importing agent sessions")).await;
    assert_eq!(server.refresh().await["polled"], with_prs);

    // This leaves time for the inspections that the refresh has asked for.
    tokio::time::sleep(INTERVAL).await;
    home.github.world().requests.clear();
    let start = Instant::now();
    let before = cpu::of(&server);
    tokio::time::sleep(INTERVAL).await;
    let share = (cpu::of(&server) - before) / start.elapsed().as_secs_f64();
    let polled: usize = home.github.world().requests.iter().map(|request| request.ids.len()).sum();
    assert!(polled >= with_prs, "the server did not poll by itself");
    share * 100.0
}

//! What a server costs while nothing changes and nobody looks.

use std::time::{Duration, Instant};

use crate::harness::{Home, SHOP, Server, eventually};
use crate::{Figures, cpu, scan, transcripts};

const WORKTREES: usize = 30;
const WITH_PRS: usize = 20;
/// The default interval. Wherever it starts, it holds one whole pass.
const INTERVAL: Duration = Duration::from_secs(60);

pub async fn idle(figures: &mut Figures) {
    let home = Home::on_sqlite().await;
    let trees = scan::worktrees(&home, WORKTREES, Some(&format!("https://github.com/{SHOP}.git"))).await;
    for (n, tree) in trees.iter().enumerate() {
        transcripts::write(&home.path, &tree.path, &format!("session-{n}"), 100_000);
        if n < WITH_PRS {
            home.github.world().open(SHOP, &format!("work-{n}")).head = tree.head().unwrap();
        }
    }
    let token = home.token(&[]).await;
    let server = Server { token, ..Server::start(&mut home.command(&["serve", "--repo", "shop"])).await };
    scan::settle(&server).await;
    eventually("the import", async || !server.page("/").await.contains("Importing agent sessions")).await;
    assert_eq!(server.refresh().await["polled"], WITH_PRS);

    home.github.world().requests.clear();
    let start = Instant::now();
    let before = cpu::of(&server);
    tokio::time::sleep(INTERVAL).await;
    let share = (cpu::of(&server) - before) / start.elapsed().as_secs_f64();
    let polled: usize = home.github.world().requests.iter().map(|request| request.ids.len()).sum();
    assert!(polled >= WITH_PRS, "the server did not poll by itself");
    figures.at_most("percent of a core for an idle server with 30 worktrees", share * 100.0, 1.0);
}

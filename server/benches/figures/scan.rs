//! A pass over 100 worktrees, beside Worktrunk's `wt list` on the same repository.

use std::process::Command;
use std::time::Instant;

use crewdeck_engine::PageRequest;
use crewdeck_engine::refresh::Report;
use crewdeck_engine::worktrees::Listing;
use crewdeck_model::TimeDelta;
use crewdeck_standin::clock::SimulatedClock;
use crewdeck_standin::git::Checkout;
use crewdeck_system::host_path;
use futures_util::{StreamExt, stream};
use serde_json::Value;

use crate::harness::{Home, SHOP, Server, eventually};
use crate::{Figures, median_ms, quota};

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
    // A dirty worktree whose PR is found after its inspection waits ten minutes for the next.
    let is_done = |worktree: &Value| {
        let is_dirty = worktree["dirty_files"].as_u64() > Some(0);
        worktree["inspected"] == true || is_dirty && !worktree["build_bytes"].is_null()
    };
    eventually("the first inspections", async || {
        // Each look costs the server time that the inspections could use.
        tokio::time::sleep(std::time::Duration::from_millis(100)).await;
        server.list("/worktrees").await.iter().all(is_done)
    })
    .await;
}

pub async fn scan(figures: &mut Figures) {
    let home = Home::on_sqlite().await;
    worktrees(&home, WORKTREES, 500, None).await;
    let server = home.serve(&["--repo", "shop"]).await;
    settle(&server).await;
    let [ours, theirs] = beside_peer(&home, &["list"], async || {
        server.refresh().await;
        let is_dirty = |worktree: &&Value| worktree["ahead"] == 1 && worktree["dirty_files"] == 1;
        assert_eq!(server.list("/worktrees").await.iter().filter(is_dirty).count(), WORKTREES / 4);
    })
    .await;
    figures.note("milliseconds to refresh 100 worktrees with no remote", ours);
    figures.at_most("that, over the time of `wt list`", ours / theirs, 1.0);
    drop(server);
    clean_and_pushed(figures).await;
}

/// The peer is at its fastest here, and each branch must also be looked for on GitHub.
async fn clean_and_pushed(figures: &mut Figures) {
    let home = Home::on_sqlite().await;
    home.github.world().repo(SHOP);
    let trees = clean_worktrees(&home, WORKTREES, 300, Some(&format!("https://github.com/{SHOP}.git"))).await;
    trees.iter().for_each(|tree| tree.mark_pushed().unwrap());
    let clock = SimulatedClock::starting_now();
    let (engine, owner) = quota::engine(&home, &clock).await;
    engine.start_with_repos(&[host_path(&home.path.join("shop"))], None).await.unwrap();
    let poller = engine.loops().poller;
    let check = async |report: Report| {
        assert_eq!(report.errors, [""; 0]);
        let listed =
            engine.worktrees(&owner, PageRequest::new(Some(1_000), None).unwrap()).await.unwrap().items;
        let is_clean = |listing: &&Listing| listing.worktree.glance.dirty == Some(Default::default());
        assert_eq!(listed.iter().filter(is_clean).count(), WORKTREES + 1);
    };
    let json = ["list", "--format", "json"];

    let [ours, theirs] = beside_peer(&home, &json, async || {
        // After five minutes, every branch is due for a search.
        clock.advance(TimeDelta::minutes(5));
        check(poller.tick().await.unwrap()).await;
    })
    .await;
    figures.note("milliseconds for a pass over 100 clean and pushed ones", ours);
    figures.at_most("that, over the time of `wt list --format json`", ours / theirs, 0.9);
    let [ours, theirs] =
        beside_peer(&home, &json, async || check(engine.refresh(&owner).await.unwrap()).await).await;
    figures.note("Refresh now, which runs `git status` in each, over the same", ours / theirs);
    let [bare, theirs] = beside_peer(&home, &json, async || {
        let status = |tree: &Checkout| {
            let mut git = tokio::process::Command::new("git");
            git.args(["--no-optional-locks", "-C"])
                .arg(&tree.path)
                .args(["status", "--porcelain=v2"])
                .output()
        };
        let outputs: Vec<_> = stream::iter(&trees).map(status).buffered(4).collect().await;
        assert!(outputs.into_iter().all(|output| output.unwrap().status.success()));
    })
    .await;
    figures.note("nothing but those calls of git, over the same", bare / theirs);
}

/// Returns the median milliseconds of `work`, and of Worktrunk with these arguments.
async fn beside_peer(home: &Home, arguments: &[&str], work: impl AsyncFn()) -> [f64; 2] {
    let mut peer = Command::new(std::env::var_os("WORKTRUNK").expect("scripts/bench sets WORKTRUNK"));
    peer.args(arguments)
        .current_dir(home.path.join("shop"))
        .env_clear()
        .env("PATH", std::env::var_os("PATH").unwrap())
        .env("HOME", &home.path);

    let mut times = [Vec::new(), Vec::new()];
    for _ in 0..15 {
        let start = Instant::now();
        work().await;
        times[0].push(start.elapsed());

        let start = Instant::now();
        let printed = peer.output().unwrap();
        times[1].push(start.elapsed());
        assert!(String::from_utf8_lossy(&printed.stdout).matches("work-").count() >= WORKTREES);
    }
    times.map(median_ms)
}

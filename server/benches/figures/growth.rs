//! CPU time at ten times the usual size, over that at the usual size.

use crate::board::filled;
use crate::harness::Home;
use crate::{Figures, cpu, scan, transcripts};

const TIMES: usize = 10;
/// How far a ratio may exceed that of the work, for noise and for caches that the larger size outgrows.
const LEEWAY: f64 = 1.25;
const LINEAR: f64 = TIMES as f64 * LEEWAY;

const THREADS: [usize; 2] = [1_000, 1_000 * TIMES];
const WORKTREES: [usize; 2] = [30, 30 * TIMES];
const TRANSCRIPT_BYTES: [usize; 2] = [20_000_000, 20_000_000 * TIMES];

pub async fn growth(figures: &mut Figures) {
    board_and_refresher(figures).await;
    scanner(figures).await;
    reader(figures).await;
}

async fn board_and_refresher(figures: &mut Figures) {
    let homes = [Home::on_sqlite().await, Home::on_sqlite().await];
    let servers = [filled(&homes[0], THREADS[0]).await, filled(&homes[1], THREADS[1]).await];
    homes.iter().for_each(|home| home.github.world().hourly_points = i64::MAX);
    let spent = |size: usize| cpu::of(&servers[size]);
    let board = async |size: usize, path: &str, rows: usize| {
        assert_eq!(servers[size].page(path).await.matches("role=\"switch\"").count(), rows);
    };

    cpu::wait_until_idle(&servers[1]).await;
    // Both pages have 50 rows, so the work is the same.
    let costs = compare(200, 1, spent, async |size| board(size, "/", 50).await).await;
    report(figures, "the board at 1,000 threads", costs, LEEWAY);
    let costs = compare(20, TIMES, spent, async |size| board(size, "/?q=work-17-3", 2).await).await;
    report(figures, "a search of them", costs, LINEAR);
    let refresh = async |size: usize| {
        assert_eq!(servers[size].refresh().await["polled"], THREADS[size] / 10 * 9);
    };
    // The first passes also read each PR's details, which would weigh on the few rounds at the large size.
    for (size, home) in homes.iter().enumerate() {
        loop {
            home.github.world().requests.clear();
            refresh(size).await;
            if home.github.world().requests.iter().all(|request| request.details.is_empty()) {
                break;
            }
        }
    }
    report(figures, "a refresh of their 900 PRs", compare(3, TIMES, spent, refresh).await, LINEAR);
}

async fn scanner(figures: &mut Figures) {
    let homes = [Home::on_sqlite().await, Home::on_sqlite().await];
    let mut servers = Vec::new();
    for (home, count) in homes.iter().zip(WORKTREES) {
        scan::worktrees(home, count, 500, None).await;
        let server = home.serve(&["--repo", "shop"]).await;
        scan::settle(&server).await;
        assert_eq!(server.list("/worktrees").await.iter().filter(|tree| tree["ahead"] == 1).count(), count);
        servers.push(server);
    }
    let scan = async |size: usize| assert_eq!(servers[size].refresh().await["errors"], serde_json::json!([]));
    let costs = compare(3, TIMES, |size| cpu::of(&servers[size]), scan).await;
    report(figures, "a scan of 30 worktrees", costs, LINEAR);
}

async fn reader(figures: &mut Figures) {
    let home = Home::on_sqlite().await;
    let files = TRANSCRIPT_BYTES
        .map(|bytes| transcripts::write(&home.path, &home.path, &bytes.to_string(), bytes as u64).file);
    let brief = async |size: usize| {
        assert!(home.run(&["brief", files[size].to_str().unwrap()]).await.stdout.len() > 7_000);
    };
    let costs = compare(5, TIMES, |_| cpu::of_finished_commands(), brief).await;
    report(figures, "a brief of a 20 MB transcript", costs, LINEAR);
}

/// The CPU seconds of one `work` at size 0, the usual, and at size 1. Each round does it `repeats` times
/// at the usual size and once at the other, so that both take about as long and meet the same noise.
async fn compare(
    rounds: usize,
    repeats: usize,
    spent: impl Fn(usize) -> f64,
    work: impl AsyncFn(usize),
) -> [f64; 2] {
    let mut costs = [0.0; 2];
    for _ in 0..rounds {
        for (size, repeats) in [repeats, 1].into_iter().enumerate() {
            let before = spent(size);
            for _ in 0..repeats {
                work(size).await;
            }
            costs[size] += (spent(size) - before) / (rounds * repeats) as f64;
        }
    }
    costs
}

fn report(figures: &mut Figures, what: &str, [usual, large]: [f64; 2], target: f64) {
    figures.note(&format!("CPU milliseconds for {what}"), usual * 1_000.0);
    figures.at_most("  at ten times the size, over that", large / usual, target);
}

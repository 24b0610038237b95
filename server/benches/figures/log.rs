//! The memory that the server takes to find the cause in a very large log.

use std::time::{Duration, Instant};

use crewdeck_standin::github::{Check, failed_log};
use serde_json::json;

use crate::harness::Home;
use crate::{Figures, peak_kb, resident_mb};

const CAUSE: &str = "AssertionError: expected 3813 to equal 3812";

pub async fn log(figures: &mut Figures) {
    let home = Home::on_sqlite().await;
    let server = home.serve(&[]).await;
    home.github.world().open("acme/shop", "fix");
    server.create(json!({ "title": "Work", "pr_url": "https://github.com/acme/shop/pull/1" })).await;
    server.refresh().await;

    let line = |number: u32| match number % 500 {
        0 => format!("request {number} failed, trying again\n"),
        _ => format!("PASS test/cart-{number}.test.js rounds the total of its basket (3 ms)\n"),
    };
    let half = (0..1_050_000).map(line).collect::<String>();
    let log = failed_log("npm test", &format!("{half}{CAUSE}\n{half}"));
    figures.at_least("MB in the log", log.len() as f64 / 1e6, 200.0);
    home.github.world().pr("acme/shop", 1).checks =
        vec![Check { log: Some(log), ..Check::new("test", "FAILURE") }];

    let before = resident_mb(&server);
    let began = Instant::now();
    server.refresh().await;
    while !server.page("/review").await.contains(CAUSE) {
        assert!(began.elapsed() < Duration::from_secs(600), "the cause was not found");
        tokio::time::sleep(Duration::from_millis(500)).await;
    }
    figures.note("seconds until its cause is on the page", began.elapsed().as_secs_f64());
    let peak = peak_kb(&format!("/proc/{}/status", server.process.id().unwrap())).unwrap() * 1_024.0 / 1e6;
    figures.at_most("the server's peak memory over what it had before, in MB", peak - before, 32.0);
}

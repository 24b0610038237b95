//! The board's cost at two sizes, and what the browser downloads.

use std::time::Instant;

use reqwest::Method;
use serde_json::json;

use crate::harness::{Home, SHOP, Server};
use crate::{Figures, cpu, median_ms};

/// Crews of a lead and nine workers. Nothing is settled, and one PR in ten fails.
pub async fn filled(home: &Home, threads: usize) -> Server {
    let server = home.serve(&[]).await;
    for crew in 0..threads / 10 {
        let lead = server.create(json!({ "title": format!("Lead {crew}") })).await;
        for worker in 0..9 {
            server.worker(home, Some(&lead), &format!("work-{crew}-{worker}")).await;
        }
    }
    home.github
        .world()
        .repo(SHOP)
        .prs
        .iter_mut()
        .step_by(10)
        .for_each(|pr| _ = pr.set_checks(&[("test", "FAILURE")]));
    assert_eq!(server.refresh().await["polled"], threads / 10 * 9);
    server
}

pub async fn board(figures: &mut Figures) {
    let homes = [Home::on_sqlite().await, Home::on_sqlite().await];
    let servers = [filled(&homes[0], 100).await, filled(&homes[1], 10_000).await];
    cpu::wait_until_idle(&servers[1]).await;
    let mut times = [Vec::new(), Vec::new()];
    // In turns, so that whatever else the machine does falls on both alike.
    for _ in 0..300 {
        for (server, times) in servers.iter().zip(&mut times) {
            let start = Instant::now();
            let page = server.page("/").await;
            times.push(start.elapsed());
            assert_eq!(page.matches("role=\"switch\"").count(), 50);
        }
    }
    let [small, large] = times.map(median_ms);
    figures.note("milliseconds for the board at 100 threads", small);
    figures.at_most("its time at 10,000 threads, over that", large / small, 1.25);

    let server = &servers[1];
    server.refresh().await;
    figures.at_most(
        "MB resident at 10,000 threads, just after a full pass",
        crate::resident_mb(server),
        100.0,
    );

    let page = server.page("/").await;
    let assets = page.split("data-assets=\"").nth(1).unwrap().split('"').next().unwrap();
    let undecoded = crewdeck_http::http_client_builder().no_proxy().no_gzip().build().unwrap();
    let request = server
        .request(Method::GET, &format!("{assets}/crewdeck_bg.wasm"))
        .header("accept-encoding", "gzip")
        .build()
        .unwrap();
    let wasm = undecoded.execute(request).await.unwrap().error_for_status().unwrap().bytes().await.unwrap();
    figures.at_most("KB of gzipped wasm", wasm.len() as f64 / 1_000.0, 200.0);
}

//! Killing the server in the middle of its passes.

use std::collections::HashMap;
use std::time::Duration;

use rustix::process::Signal;
use serde_json::json;

use crate::harness::*;

/// Three batches, so that a kill can fall between two transactions as well as inside one.
const PRS: usize = 60;
const ROUNDS: usize = 5;
const KILLS_A_ROUND: usize = 4;

#[tokio::test(flavor = "multi_thread")]
async fn killed_over_and_over_it_tells_each_failure_exactly_once() {
    let home = Home::new().await;
    let mut rng = fastrand::Rng::with_seed(1);
    let mut server = home.serve(&[]).await;
    let lead = server.create(json!({ "title": "Lead" })).await;
    for n in 0..PRS {
        server.worker(&home, Some(&lead), &format!("work-{n}")).await;
    }
    server.refresh().await;

    for round in 1..=ROUNDS {
        server.stop(Signal::KILL).await;
        for pr in &mut home.github.world().repo(SHOP).prs {
            pr.set_checks(&[("test", "FAILURE")]).head = format!("commit-{round}");
        }
        for _ in 0..KILLS_A_ROUND {
            let kill_after = home.github.world().requests.len() + rng.usize(1..=3);
            let doomed = Server::start(&mut home.command(&["serve"])).await;
            eventually("a pass", async || home.github.world().requests.len() >= kill_after).await;
            tokio::time::sleep(Duration::from_millis(rng.u64(0..80))).await;
            doomed.stop(Signal::KILL).await;
        }
        server = home.serve(&[]).await;
        server.refresh().await;

        let mut told = HashMap::<String, usize>::new();
        for notice in server.list("/notices").await {
            assert_eq!(notice["signals"], json!(["checks_failed"]));
            *told.entry(notice["about"].to_string()).or_default() += 1;
        }
        assert_eq!(told.into_values().collect::<Vec<_>>(), [round; PRS], "round {round}");
    }
}

//! A year of sessions beside a tenth of it: the first import, and a start with the store that it leaves.

use std::fs::File;
use std::time::{Duration, Instant};

use chrono::{TimeDelta, Utc};
use crewdeck_standin::git::Checkout;
use crewdeck_standin::transcript::Transcript;
use rustix::process::Signal;
use serde_json::json;

use crate::harness::{Home, SHOP, Server};
use crate::{Figures, cpu, median_ms};

const SESSIONS: [usize; 2] = [1_500, 15_000];
const SERVE: [&str; 5] = ["serve", "--repo", "shop", "--data-dir", "data"];

pub async fn year(figures: &mut Figures) {
    let homes = [with_sessions(SESSIONS[0]).await, with_sessions(SESSIONS[1]).await];
    let (small_cpu, _) = import(&homes[0], SESSIONS[0]).await;
    let (large_cpu, first_conversation) = import(&homes[1], SESSIONS[1]).await;
    figures.note("CPU seconds to import 15,000 sessions", large_cpu);
    figures.at_most("that, over the same for 1,500", large_cpu / small_cpu, 12.5);
    figures.at_most(
        "seconds until the first conversation can be read",
        first_conversation.as_secs_f64(),
        5.0,
    );

    let mut times = [Vec::new(), Vec::new()];
    for _ in 0..9 {
        for (home, times) in homes.iter().zip(&mut times) {
            let start = Instant::now();
            let server = Server::start(&mut home.command(&SERVE)).await;
            assert!(
                server
                    .http
                    .get(format!("{}/healthz", server.origin))
                    .send()
                    .await
                    .unwrap()
                    .status()
                    .is_success()
            );
            times.push(start.elapsed());
            server.stop(Signal::TERM).await;
        }
    }
    let [small, large] = times.map(median_ms);
    figures.note(
        "MB in that store",
        homes[1].path.join("data/crewdeck.db").metadata().unwrap().len() as f64 / 1e6,
    );
    figures.note("milliseconds to start with it", large);
    figures.at_most("that, over a start with a tenth", large / small, 2.0);
}

/// They are all in the main checkout, about 40 a day. Each has eight tool calls, and one in ten follows a `/clear`.
async fn with_sessions(count: usize) -> Home {
    let home = Home::on_sqlite().await;
    home.github.world().repo(SHOP);
    let shop =
        Checkout::init(&home.path.join("shop"), Some(&format!("https://github.com/{SHOP}.git"))).unwrap();
    let code = "    const total = items.reduce((sum, item) => sum + item.price, 0);\n".repeat(55);
    for n in 0..count {
        let mut session = Transcript::new(&home.path, &shop.path, &format!("session-{n}"));
        session.clock = Utc::now() - TimeDelta::minutes(35 * (n as i64 + 1));
        if n % 10 == 9 {
            session.user("<command-name>/clear</command-name>");
        }
        session
            .spends("claude-sonnet-4-5", 1_000, 100)
            .user(&format!("Why is the total wrong for order {n}?"));
        for call in 0..8 {
            let id = format!("toolu_{n}_{call}");
            session.call(&id, "Read", json!({ "file_path": "src/cart.js" })).result(&id, &code, false);
        }
        session.assistant("The reducer ignores the quantity.").save().unwrap();
        File::open(&session.file).unwrap().set_modified(session.clock.into()).unwrap();
    }
    home
}

/// Returns the CPU seconds that it took, and the time until a thread had an answer to read.
async fn import(home: &Home, sessions: usize) -> (f64, Duration) {
    let token = home.token(&["--data-dir", "data"]).await;
    let began = Instant::now();
    let server = Server { token, ..Server::start(&mut home.command(&SERVE)).await };
    while !server.page("/").await.contains("The reducer ignores") {
        tokio::time::sleep(Duration::from_millis(100)).await;
    }
    let first_conversation = began.elapsed();
    let spent = loop {
        let before = cpu::of(&server);
        tokio::time::sleep(Duration::from_secs(2)).await;
        if cpu::of(&server) - before < 0.1 {
            break before;
        }
    };
    let oldest = server.get(&format!("/threads?q=order+{}?", sessions - 1)).await;
    assert!(!oldest["items"].as_array().unwrap().is_empty());
    assert!(!server.page("/").await.contains("Importing agent sessions"));
    server.stop(Signal::TERM).await;
    (spent, first_conversation)
}

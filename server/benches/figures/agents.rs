//! What a hook costs a prompt, and how soon an idle lead has a notice.

use std::process::Stdio;
use std::time::{Duration, Instant};

use crewdeck_standin::git::Checkout;
use crewdeck_standin::transcript::Transcript;
use rustix::process::{Pid, Signal, kill_process};
use serde_json::json;

use crate::harness::*;
use crate::{Figures, median_ms};

const PROMPTS: usize = 200;
const WAKES: u32 = 20;

pub async fn agents(figures: &mut Figures) {
    let home = Home::on_sqlite().await;
    let shop = Checkout::init(&home.path.join("shop"), None).unwrap();
    let mut session = Transcript::new(&home.path, &shop.path, "lead");
    session.user("Lead the work").save().unwrap();
    let server = home.serve(&["--repo", "shop"]).await;
    server.refresh().await;
    let lead = server.list("/threads").await.remove(0)["id"].as_str().unwrap().to_owned();
    let hook = async |event: &str| {
        let event = json!({ "hook_event_name": event, "session_id": "lead", "cwd": shop.path });
        let start = Instant::now();
        run_with(&mut home.command(&["hook"]), &event.to_string()).await;
        start.elapsed()
    };

    let mut hooks = Vec::new();
    let mut bare = Vec::new();
    for _ in 0..PROMPTS {
        hooks.push(hook("UserPromptSubmit").await);
        assert_eq!(server.get(&format!("/threads/{lead}")).await["running"], true);
        hook("Stop").await;
        let start = Instant::now();
        home.run(&["--version"]).await;
        bare.push(start.elapsed());
        tokio::time::sleep(Duration::from_millis(20)).await;
    }
    let hook_ms = median_ms(hooks);
    figures.at_most("milliseconds that the hook adds to a prompt, at the median", hook_ms, 15.0);
    figures.at_most("that, over starting the binary to print its version", hook_ms / median_ms(bare), 2.0);

    server.ok("PATCH /me/waking", json!({ "state": "on", "cooldown_seconds": 0 })).await;
    let mut slowest = Duration::ZERO;
    for number in 1..=WAKES {
        let listener = home.command(&["await-news"]).stderr(Stdio::piped()).spawn().unwrap();
        server.worker(&home, Some(&lead), &format!("work-{number}")).await;
        server.refresh().await;
        tokio::time::sleep(Duration::from_millis(200 + 37 * u64::from(number))).await;
        home.github.world().pr(SHOP, number).set_checks(&[("test", "FAILURE")]);
        let start = Instant::now();
        let (_, woken) = tokio::join!(server.refresh(), listener.wait_with_output());
        slowest = slowest.max(start.elapsed());
        let digest = String::from_utf8(woken.unwrap().stderr).unwrap();
        assert_says(&digest, &format!("PR #{number} checks failed"));
        session.user(&digest).save().unwrap();
        server.refresh().await;
    }
    figures.at_most(
        "seconds from a pass's start to an idle lead's notice, at worst",
        slowest.as_secs_f64(),
        2.0,
    );

    let pid = Pid::from_raw(server.process.id().unwrap() as i32).unwrap();
    kill_process(pid, Signal::STOP).unwrap();
    figures.at_most(
        "seconds for the hook while the server hangs",
        hook("UserPromptSubmit").await.as_secs_f64(),
        1.0,
    );
}

//! What a page of very long messages takes in memory.

use crewdeck_model::limits::MESSAGE_CHARS;
use rustix::process::Signal;
use serde_json::json;

use crate::harness::Home;
use crate::{Figures, peak_kb};

const MESSAGES: usize = 160;

pub async fn messages(figures: &mut Figures) {
    let home = Home::on_sqlite().await;
    let server = home.serve(&[]).await;
    let thread = format!("/threads/{}", server.create(json!({ "title": "Long" })).await);
    for n in 0..MESSAGES {
        let content = format!("{n:04} ").repeat(MESSAGE_CHARS / 5);
        server
            .ok(
                &format!("POST {thread}/messages"),
                json!({ "messages": [{ "role": "user", "content": content }] }),
            )
            .await;
    }
    server.stop(Signal::TERM).await;

    let server = home.serve(&[]).await;
    let peak_mb = || peak_kb(&format!("/proc/{}/status", server.process.id().unwrap())).unwrap() / 1_000.0;
    server.page("/").await;
    let before = peak_mb();
    assert!(server.page(&thread).await.contains("0159 0159"));
    let mut read = 0;
    let mut cursor = Some(String::new());
    while let Some(at) = cursor {
        let page = server.get(&format!("{thread}/messages?limit={MESSAGES}&cursor={at}")).await;
        read += page["items"].as_array().unwrap().len();
        cursor = page["next"].as_str().map(str::to_owned);
    }
    assert_eq!(read, MESSAGES);
    figures.at_most("more MB at the peak, to read 160 messages of 2 MB", peak_mb() - before, 100.0);
}

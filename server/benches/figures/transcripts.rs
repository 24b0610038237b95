//! Reading one large transcript, beside a Node script, and the first import of many.

use std::path::Path;
use std::process::Command;
use std::time::{Duration, Instant};

use crewdeck_standin::git::Checkout;
use crewdeck_standin::transcript::Transcript;
use serde_json::json;

use crate::harness::Home;
use crate::{Figures, median_ms, peak_kb};

/// It only parses, which is the least that a reader in Node must do.
const PEER: &str = "let records = 0;
    require('readline').createInterface({ input: require('fs').createReadStream(process.argv[1]) })
        .on('line', (line) => { records += JSON.parse(line).type === 'user'; })
        .on('close', () => console.log(records));";

/// Exchanges of eight tool calls each, whose results Claude Code writes twice, and a compaction now and then.
pub fn write(home: &Path, cwd: &Path, id: &str, bytes: u64) -> Transcript {
    let mut session = Transcript::new(home, cwd, id);
    let mut random = fastrand::Rng::with_seed(bytes);
    session.user("Begin").save().unwrap();
    let mut exchange = 0;
    while session.file.metadata().unwrap().len() < bytes {
        exchange += 1;
        session.user(&format!("Task {exchange}: why is the total “wrong” for order {}?", random.u32(..)));
        for call in 0..8 {
            let line = |n| {
                format!("{n}\t    const total{n} = items.reduce((sum, item) => sum + item[\"price\"], 0);\n")
            };
            let id = format!("toolu_{exchange}_{call}");
            let code = (0..random.usize(5..150)).map(line).collect::<String>();
            let result = json!([{ "type": "tool_result", "tool_use_id": id, "content": code }]);
            session.block("assistant", json!({ "type": "thinking", "thinking": "Look first. ".repeat(30) }));
            session.call(&id, "Read", json!({ "file_path": format!("src/cart{call}.js") }));
            session.linked(json!({ "type": "user", "message": { "role": "user", "content": result }, "toolUseResult": { "content": code } }));
        }
        session
            .assistant(&format!("Answer {exchange}. {}", "The reducer ignores the quantity.\n".repeat(20)));
        if exchange % 20 == 0 {
            session.compact(&"What was tried so far. ".repeat(300));
        }
        session.save().unwrap();
    }
    session
}

pub async fn reader(figures: &mut Figures) {
    let home = Home::on_sqlite().await;
    let session = write(&home.path, &home.path, "large", 200_000_000);
    let file = session.file.to_str().unwrap();
    let mut times = [Vec::new(), Vec::new()];
    let mut most_kb = 0.0_f64;
    for _ in 0..7 {
        let start = Instant::now();
        let mut child = home.command(&["brief", file]).stdout(std::process::Stdio::piped()).spawn().unwrap();
        let status = format!("/proc/{}/status", child.id().unwrap());
        let stdout = child.stdout.take().unwrap();
        let printed = tokio::spawn(async { tokio::io::copy(&mut { stdout }, &mut tokio::io::sink()).await });
        while tokio::time::timeout(Duration::from_millis(5), child.wait()).await.is_err() {
            most_kb = most_kb.max(peak_kb(&status).unwrap_or_default());
        }
        times[0].push(start.elapsed());
        assert!(printed.await.unwrap().unwrap() > 7_000);

        let start = Instant::now();
        assert!(Command::new("node").args(["-e", PEER, file]).output().unwrap().status.success());
        times[1].push(start.elapsed());
    }
    let [ours, theirs] = times.map(median_ms);
    figures.note("milliseconds for a brief of a 200 MB transcript", ours);
    figures.at_most("that, over the time of a Node script that parses each line", ours / theirs, 0.33);
    assert!(most_kb > 0.0, "memory is read from /proc, which only Linux has");
    figures.at_most("its peak memory, in MB", most_kb / 1_000.0, 64.0);
}

pub async fn import(figures: &mut Figures) {
    let home = Home::on_sqlite().await;
    let shop = Checkout::init(&home.path.join("shop"), None).unwrap();
    (0..400).for_each(|n| drop(write(&home.path, &shop.path, &format!("session-{n}"), 5_000_000)));
    let server = home.serve(&[]).await;
    let began = Instant::now();
    let mut times = [Vec::new(), Vec::new()];
    while times[1].len() < 50 {
        let start = Instant::now();
        let is_importing = server.page("/").await.contains("Importing agent sessions");
        if is_importing || !times[0].is_empty() {
            times[usize::from(!is_importing)].push(start.elapsed());
        }
        if times[1].len() == 1 {
            figures.note("seconds to import 400 transcripts, 2 GB in all", began.elapsed().as_secs_f64());
        }
        tokio::time::sleep(Duration::from_millis(100)).await;
    }
    figures.note(
        "milliseconds for the slowest board meanwhile",
        times[0].iter().max().unwrap().as_secs_f64() * 1_000.0,
    );
    let [during, after] = times.map(median_ms);
    figures.at_most("the median board meanwhile, over that afterwards", during / after, 3.0);
    let status = format!("/proc/{}/status", server.process.id().unwrap());
    figures.note("the server's peak memory, in MB", peak_kb(&status).unwrap() / 1_000.0);
}

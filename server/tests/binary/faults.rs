//! The server keeps serving or stops with a clear message, and loses nothing.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::time::Duration;

use crewdeck_standin::git::Checkout;
use crewdeck_standin::github::Fault;
use reqwest::Method;
use rustix::process::Signal;
use serde_json::{Value, json};
use sqlx::{Connection, Executor};
use tokio::io::AsyncWriteExt;
use tokio::net::TcpStream;

use crate::harness::*;

const DATA: &[&str] = &["--data-dir", "data"];

async fn health(server: &Server) -> (u16, Value) {
    let response = server.request(Method::GET, "/healthz").send().await.unwrap();
    (response.status().as_u16(), response.json().await.unwrap())
}

#[tokio::test]
async fn on_a_full_disk_it_still_reads_says_why_it_cannot_write_and_loses_nothing() {
    let home = Home::on_sqlite().await;
    let token = home.token(DATA).await;
    let args = [&["serve", "--refresh-every", "1s"], DATA].concat();
    let server = Server {
        token: token.clone(),
        ..Server::start(&mut home.limited("trap '' XFSZ; ulimit -f 4000", &args)).await
    };
    let mut stored = 0;
    let refusal = loop {
        match server.call("POST /threads", json!({ "title": format!("Thread {stored}") })).await {
            (status, _) if status == 201 => stored += 1,
            (_, refusal) => break refusal,
        }
    };
    assert_says(&refusal["detail"], "full");
    assert_says(server.page("/").await, "Thread 0");
    eventually("a failing health check", async || {
        health(&server).await == (503, json!({ "status": "failing", "failing": ["refresh"] }))
    })
    .await;
    assert_says(server.page("/").await, "The database cannot be written to");
    assert_says(server.page("/metrics").await, "crewdeck_task_up{task=\"refresh\"} 0\n");

    server.stop(Signal::KILL).await;
    let server = Server { token, ..Server::start(&mut home.command(&args)).await };
    assert_eq!((server.list("/threads").await.len(), health(&server).await.0), (stored, 200));
}

#[tokio::test]
async fn while_another_program_locks_the_database_it_reads_and_afterwards_it_writes() {
    let home = Home::on_sqlite().await;
    let server = home.serve(DATA).await;
    let server = Server { token: home.token(DATA).await, ..server };
    let mut other =
        sqlx::SqliteConnection::connect(home.path.join("data/crewdeck.db").to_str().unwrap()).await.unwrap();
    other.execute("BEGIN EXCLUSIVE").await.unwrap();
    assert_says(&server.call("POST /threads", json!({ "title": "Refused" })).await.1["detail"], "locked");
    assert_eq!(server.list("/threads").await.len(), 0);
    other.close().await.unwrap();
    server.create(json!({ "title": "Taken" })).await;
}

#[tokio::test]
async fn a_corrupt_database_stops_the_start_and_is_left_as_it_is() {
    let home = Home::on_sqlite().await;
    home.token(DATA).await;
    let file = home.path.join("data/crewdeck.db");
    let whole = fs::read(&file).unwrap();
    // All but the first page, then one page that no start reads.
    for damaged in [4_096..whole.len(), whole.len() - 4_096..whole.len()] {
        let mut bytes = whole.clone();
        bytes[damaged].fill(0xaa);
        fs::write(&file, &bytes).unwrap();
        let ran = home.run(&[&["serve"], DATA].concat()).await;
        assert_eq!(ran.code, Some(1));
        assert_says(ran.stderr, "restore a backup");
        assert!(fs::read(&file).unwrap() == bytes);
    }
}

#[tokio::test]
async fn a_large_store_is_checked_while_it_is_served_and_damage_stops_the_server() {
    let home = Home::on_sqlite().await;
    home.token(DATA).await;
    let file = home.path.join("data/crewdeck.db");
    let mut store = sqlx::SqliteConnection::connect(&format!("sqlite:{}", file.display())).await.unwrap();
    let fill = "WITH RECURSIVE n (i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n LIMIT 20000) \
        INSERT INTO prices SELECT i, HEX(RANDOMBLOB(500)) FROM n";
    store.execute(fill).await.unwrap();
    store.close().await.unwrap();
    let server = Server::start(&mut home.command(&[&["serve"], DATA].concat())).await;
    assert!(server.stop(Signal::TERM).await.success());

    // A start renews this token. The check can end the server before that has printed anything.
    let local_token = async || {
        let mut store = sqlx::SqliteConnection::connect(&format!("sqlite:{}", file.display())).await.unwrap();
        let select = sqlx::query_scalar::<_, String>("SELECT hash FROM tokens WHERE is_local = 1");
        let hashes = select.fetch_all(&mut store).await.unwrap();
        store.close().await.unwrap();
        hashes
    };
    let before = local_token().await;
    let mut bytes = fs::read(&file).unwrap();
    bytes[8 << 20..][..4_096].fill(0xaa);
    fs::write(&file, &bytes).unwrap();
    let ran = home.run(&[&["serve"], DATA].concat()).await;
    assert_eq!(ran.code, Some(1));
    assert_ne!(local_token().await, before);
    assert_says(ran.stderr, "restore a backup");
}

#[tokio::test]
async fn a_git_that_hangs_does_not_stop_the_polling() {
    let home = Home::new().await;
    Checkout::init(&home.path.join("shop"), None).unwrap();
    Checkout { path: home.path.clone() }.write("tools/git", "#!/bin/sh\nexec sleep 60\n").unwrap();
    fs::set_permissions(home.path.join("tools/git"), PermissionsExt::from_mode(0o755)).unwrap();
    let token = home.token(&[]).await;
    let mut command = home.command(&["serve", "--repo", "shop", "--refresh-every", "1s"]);
    let server = Server {
        token,
        ..Server::start(command.env("PATH", format!("{}/tools:/usr/bin:/bin", home.path.display()))).await
    };
    let id = server.worker(&home, None, "fix").await;
    eventually("a reading", async || server.get(&format!("/threads/{id}")).await["pr"]["state"] == "open")
        .await;
    assert!(server.stop(Signal::TERM).await.success());
}

#[tokio::test]
async fn clients_that_drop_or_never_read_harm_nobody_and_sigterm_lets_a_request_finish() {
    let home = Home::new().await;
    let server = home.serve(&[]).await;
    server.worker(&home, None, "fix").await;
    let send = async |line: &str, rest: &str| {
        let mut client = TcpStream::connect(&server.origin["http://".len()..]).await.unwrap();
        let request =
            format!("{line} HTTP/1.1\r\nhost: localhost\r\nauthorization: Bearer {}\r\n{rest}", server.token);
        client.write_all(request.as_bytes()).await.map(|()| client).unwrap()
    };
    let upgrade = "connection: upgrade\r\nupgrade: websocket\r\nsec-websocket-version: 13\r\nsec-websocket-key: AAAAAAAAAAAAAAAAAAAAAA==\r\n\r\n";
    let _never_reads = send("GET /live", upgrade).await;
    let _never_finishes = send("POST /api/v1/threads", "content-length: 99\r\n\r\n{\"title\":").await;
    for round in 0..60 {
        let writer = send("POST /api/v1/threads", "content-length: 16\r\n\r\n{\"title\":\"Gone\"}").await;
        let others = (send("GET /", "\r\n").await, send("POST /api/v1/refresh", "\r\n").await);
        tokio::time::sleep(Duration::from_micros(round * 200)).await;
        drop((writer, others));
    }
    server.create(json!({ "title": "Still here" })).await;
    assert_eq!((&server.refresh().await["errors"], health(&server).await.0), (&json!([]), 200));

    let asked = {
        let mut world = home.github.world();
        (world.delay, world.lasting_fault) = (Duration::from_secs(1), Some(Fault::Garbage));
        world.requests.len()
    };
    let slow =
        tokio::spawn(server.request(Method::POST, "/api/v1/refresh").bearer_auth(&server.token).send());
    eventually("a request to GitHub", async || {
        let world = home.github.world();
        world.in_flight > 0 || world.requests.len() > asked
    })
    .await;
    assert!(server.stop(Signal::TERM).await.success());
    assert_eq!(slow.await.unwrap().unwrap().status(), 200);
}

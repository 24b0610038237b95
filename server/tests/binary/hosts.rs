//! `crewdeck host` as its owner meets it: restarted, revoked, asleep, and given the wrong address.

use crewdeck_standin::git::Checkout;
use reqwest::Method;
use rustix::process::{Pid, Signal, kill_process};
use serde_json::{Value, json};
use tokio::process::Child;

use crate::harness::*;

/// A clone with one linked worktree.
async fn laptop() -> Home {
    let home = Home::on_sqlite().await;
    let shop = Checkout::init(&home.path.join("shop"), None).unwrap();
    shop.add_worktree(&home.path.join("fix"), "fix").unwrap();
    home
}

/// The hosts other than the server's own machine.
async fn hosts(server: &Server) -> Vec<Value> {
    server.list("/hosts").await.split_off(1)
}

async fn start(laptop: &Home, server: &Server, flags: &[&str]) -> Child {
    let host = laptop.command(&[&["host", "--repo", "shop"], flags].concat()).spawn().unwrap();
    eventually("the host", async || hosts(server).await.iter().any(|host| host["online"] == true)).await;
    server.refresh().await;
    host
}

async fn join(laptop: &Home, server: &Server, flags: &[&str]) -> Child {
    let invitation = server.ok("POST /hosts", Value::Null).await;
    let code = invitation["code"].as_str().unwrap();
    start(laptop, server, &[&["--server", &server.origin, "--join", code], flags].concat()).await
}

#[tokio::test]
async fn a_host_keeps_its_name_and_its_threads_through_a_restart_and_a_revocation() {
    let home = Home::new().await;
    let laptop = laptop().await;
    let server = home.serve(&[]).await;
    let mut host = join(&laptop, &server, &["--name", "walrus"]).await;
    let threads = server.list("/threads").await;
    assert_eq!(threads.iter().map(|thread| &thread["host"]).collect::<Vec<_>>(), ["walrus"]);

    host.kill().await.unwrap();
    eventually("its leaving", async || hosts(&server).await[0]["online"] == false).await;
    assert_says(laptop.run(&["status"]).await.stderr, "`crewdeck host` is not running");
    let mut host = start(&laptop, &server, &[]).await;
    assert_eq!(server.list("/threads").await, threads);

    let id = hosts(&server).await[0]["id"].as_str().unwrap().to_owned();
    server.ok(&format!("DELETE /hosts/{id}"), Value::Null).await;
    assert_eq!(host.wait().await.unwrap().code(), Some(1));
    let _host = join(&laptop, &server, &[]).await;
    assert_eq!((hosts(&server).await.len(), server.list("/threads").await), (1, threads));
}

#[tokio::test]
async fn a_pass_goes_on_without_a_laptop_that_was_shut_before_it_counts_as_offline() {
    let home = Home::new().await;
    let laptop = laptop().await;
    let server = home.serve(&[]).await;
    let host = join(&laptop, &server, &["--name", "walrus"]).await;
    server.worker(&home, None, "other").await;
    kill_process(Pid::from_raw(host.id().unwrap() as i32).unwrap(), Signal::STOP).unwrap();
    let report = server.refresh().await;
    assert_eq!(report["errors"], json!(["On walrus: It does not answer, so the pass went on without it."]));
    assert_eq!(report["polled"], 1);
}

#[tokio::test]
async fn a_host_is_told_why_it_cannot_join_or_connect() {
    let home = Home::new().await;
    let laptop = laptop().await;
    let server = home.serve(&[]).await;
    let invite = async || server.ok("POST /hosts", Value::Null).await["code"].as_str().unwrap().to_owned();
    let join =
        |url: &str, code: &str| laptop.command(&["host", "--server", url, "--join", code, "--repo", "shop"]);
    assert_says(laptop.run(&["host", "--repo", "shop"]).await.stderr, "joined no server");
    assert_says(laptop.run(&["host", "--repo", "."]).await.stderr, "not a git repository");
    assert_says(run(&mut join("http://deck.example", "code")).await.stderr, "must start with https://");
    for (address, words) in [
        (server.origin.clone(), "That code was used, is mistyped"),
        (server.origin.replace("http://", ""), "must begin with https://"),
        (server.origin.replace("http:", "https:"), "does not speak HTTPS"),
        (home.github.url(), "not as Crewdeck does"),
    ] {
        assert_says(run(&mut join(&address, "wrong")).await.stderr, words);
    }

    let joined = server
        .request(Method::POST, "/hosts/join")
        .json(&json!({ "code": invite().await }))
        .send()
        .await
        .unwrap();
    let token = joined.json::<Value>().await.unwrap()["token"].as_str().unwrap().to_owned();
    let newer =
        server.request(Method::GET, "/hosts/connect").bearer_auth(&token).header("crewdeck-protocol", 99);
    assert_says(newer.send().await.unwrap().text().await.unwrap(), "the host speaks 99. Upgrade the server.");

    let mut host = join(&server.origin, &invite().await);
    let revoke = async {
        eventually("the host", async || server.list("/hosts").await.len() == 2).await;
        server
            .ok(
                &format!("DELETE /hosts/{}", server.list("/hosts").await[1]["id"].as_str().unwrap()),
                Value::Null,
            )
            .await
    };
    let (ran, _) = tokio::join!(run(&mut host), revoke);
    assert_eq!(ran.code, Some(1));
    assert_says(ran.stderr, "it was revoked");
}

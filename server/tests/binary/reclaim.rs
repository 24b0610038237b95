//! Reclaiming through the API and the pages, on a full disk, and beside `crewdeck run`.

use std::fs;
use std::process::Stdio;

use crewdeck_standin::git::Checkout;
use rustix::process::{Pid, Signal, kill_process};
use serde_json::{Value, json};
use tokio::io::{AsyncBufReadExt, BufReader};

use crate::harness::*;

/// A worktree whose PR is merged, with a secret in it.
pub fn finished_worktree(home: &Home) -> (Checkout, Checkout) {
    let shop = Checkout::init(&home.path.join("shop"), Some("https://github.com/acme/shop.git")).unwrap();
    let tree = shop.add_worktree(&home.path.join("wt/fix"), "fix").unwrap();
    tree.write(".env", "SECRET=1").unwrap();
    tree.write("package.json", "{}").unwrap();
    home.github.world().open(SHOP, "fix").head = tree.commit("work", "done").unwrap();
    home.github.world().finish(SHOP, 1, "MERGED");
    (shop, tree)
}

pub async fn listed(server: &Server) -> Value {
    server.list("/worktrees").await.remove(1)
}

#[tokio::test]
async fn the_api_refuses_with_reasons_reclaims_and_restores() {
    let home = Home::new().await;
    let (_, tree) = finished_worktree(&home);
    tree.write("notes", "").unwrap();
    let server = home.serve(&["--repo", "shop"]).await;
    server.refresh().await;
    let worktree = listed(&server).await;
    let path = format!("/worktrees/{}", worktree["id"].as_str().unwrap());
    let thread = format!("/threads/{}", worktree["thread_id"].as_str().unwrap());
    let (status, problem) =
        server.call(&format!("POST {path}/reclaim?force=true"), json!({ "force": true })).await;
    assert_eq!(
        (status.as_u16(), &problem["reasons"], &worktree["keep_reasons"]),
        (409, &json!(["dirty"]), &json!(["dirty"]))
    );
    assert_says(&problem["detail"], "1 uncommitted file (notes)");

    fs::remove_file(tree.path.join("notes")).unwrap();
    assert_eq!(server.ok(&format!("POST {path}/reclaim"), Value::Null).await["state"], "reclaimed");
    assert_eq!((server.get(&thread).await["worktree"].clone(), tree.path.exists()), (Value::Null, false));
    assert_eq!(server.call(&format!("PUT {thread}/leases/late"), json!({ "ttl_seconds": 5 })).await.0, 409);
    assert_eq!(server.ok(&format!("POST {path}/restore"), Value::Null).await["state"], "present");
    assert_eq!(server.get(&thread).await["worktree"], json!(tree.path));
}

#[tokio::test]
async fn run_holds_a_lease_for_as_long_as_its_command_lives() {
    let home = Home::new().await;
    let (_, tree) = finished_worktree(&home);
    let server = home.serve(&["--repo", "shop"]).await;
    server.refresh().await;
    let id = listed(&server).await["thread_id"].as_str().unwrap().to_owned();
    let script = "trap 'exit 42' TERM; echo started; while :; do sleep 0.05; done";
    let mut running = home
        .command(&["run", "--thread", &id, "--ttl", "4", "--", "sh", "-c", script])
        .stdout(Stdio::piped())
        .spawn()
        .unwrap();
    BufReader::new(running.stdout.take().unwrap()).lines().next_line().await.unwrap();

    // Past the first lease's end, and through a restart of the server, which changes its port and token.
    server.stop(Signal::TERM).await;
    let server = home.serve(&["--repo", "shop", "--reclaim", "manual"]).await;
    tokio::time::sleep(std::time::Duration::from_secs(4)).await;
    eventually("a renewal", async || server.get(&format!("/threads/{id}")).await["running"] == true).await;
    eventually("an inspection", async || listed(&server).await["inspected"] == true).await;
    assert_eq!(listed(&server).await["keep_reasons"], json!(["running"]));

    kill_process(Pid::from_raw(running.id().unwrap() as i32).unwrap(), Signal::TERM).unwrap();
    assert_eq!(running.wait().await.unwrap().code(), Some(42));
    assert_eq!(server.get(&format!("/threads/{id}")).await["running"], false);
    server.stop(Signal::TERM).await;
    home.serve(&["--repo", "shop", "--reclaim", "all"]).await.refresh().await;
    assert!(!tree.path.exists());
}

#[tokio::test]
async fn run_starts_nothing_without_its_lease_and_hands_on_no_token() {
    let home = Home::new().await;
    let ran = home.run(&["run", "--thread", "t-1", "--", "echo", "started"]).await;
    assert_eq!((ran.code, ran.stdout.as_str()), (Some(1), ""));
    assert_says(ran.stderr, "No Crewdeck is serving");

    let server = home.serve(&[]).await;
    let id = server.create(json!({ "title": "Thread" })).await;
    let remote = async |thread: &str, script: &str| {
        let mut command = home.command(&["run", "--thread", thread, "--", "sh", "-c", script]);
        run(command
            .env("CREWDECK_DATA_DIR", "elsewhere")
            .env("CREWDECK_URL", &server.origin)
            .env("CREWDECK_TOKEN", &server.token))
        .await
    };
    assert_says(remote("../typo", "echo started").await.stderr, "There is no thread");
    let hang_up = format!(
        "trap '' HUP; exec '{}' run --thread {id} -- sh -c 'kill -HUP $PPID $$; echo survived'",
        env!("CARGO_BIN_EXE_crewdeck")
    );
    let under_nohup = format!("export CREWDECK_TOKEN={}; {hang_up}", server.token);
    assert_eq!(remote(&id, &under_nohup).await.stdout, "survived\n");
    let ran = remote(&id, "env; kill -9 $$").await;
    assert_eq!(
        (ran.code, ran.stdout.contains("CREWDECK_URL"), ran.stdout.contains(&server.token)),
        (Some(137), true, false)
    );
}

#[tokio::test]
async fn a_job_whose_lease_has_lapsed_still_keeps_its_worktree() {
    let home = Home::new().await;
    let (_, tree) = finished_worktree(&home);
    let server = home.serve(&["--repo", "shop"]).await;
    server.refresh().await;
    let worktree = listed(&server).await;
    let thread = worktree["thread_id"].as_str().unwrap();
    let mut running =
        home.command(&["run", "--thread", thread, "--ttl", "4", "--", "sh", "-c", "echo started; read line"]);
    let mut running = running.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    BufReader::new(running.stdout.take().unwrap()).lines().next_line().await.unwrap();
    let pid = Pid::from_raw(running.id().unwrap() as i32).unwrap();
    kill_process(pid, Signal::STOP).unwrap();
    eventually("the lease's end", async || {
        server.get(&format!("/threads/{thread}")).await["running"] == false
    })
    .await;

    let reclaim = format!("POST /worktrees/{}/reclaim", worktree["id"].as_str().unwrap());
    assert_eq!(server.call(&reclaim, Value::Null).await.1["reasons"], json!(["in_use"]));
    kill_process(pid, Signal::CONT).unwrap();
    drop(running.stdin.take());
    running.wait().await.unwrap();
    server.ok(&reclaim, Value::Null).await;
    assert!(!tree.path.exists());
}

#[tokio::test]
async fn an_automatic_reclaim_names_its_place_and_is_freed_when_asked() {
    let home = Home::new().await;
    let (_, tree) = finished_worktree(&home);
    tree.install_package("left-pad", "x".repeat(500_000)).unwrap();
    let server = home.serve(&["--repo", "shop", "--reclaim", "all"]).await;
    server.refresh().await;
    let worktree = listed(&server).await;
    let place = std::path::PathBuf::from(worktree["set_aside"]["path"].as_str().unwrap());
    assert!(!tree.path.exists() && place.join("node_modules").exists());
    let page = server.page("/worktrees").await;
    assert_says(&page, &format!("~/{}", place.strip_prefix(&home.path).unwrap().display()));
    assert_says(&page, "Free it now");

    let freed =
        server.ok(&format!("POST /worktrees/{}/free", worktree["id"].as_str().unwrap()), Value::Null).await;
    assert!(
        freed["set_aside"]["whole"] == false && freed["set_aside"]["freed_bytes"].as_u64() > Some(500_000)
    );
    assert_eq!((place.join(".env").exists(), place.join("node_modules").exists()), (true, false));
}

#[tokio::test]
async fn while_the_database_has_no_room_space_can_still_be_freed_and_is_recorded_later() {
    let home = Home::on_sqlite().await;
    let (shop, tree) = finished_worktree(&home);
    let idle = shop.add_worktree(&home.path.join("wt/idle"), "idle").unwrap();
    idle.commit("package.json", "{}").unwrap();
    idle.install_package("left-pad", "x".repeat(500_000)).unwrap();
    let token = home.token(&[]).await;
    let mut limited =
        home.limited("trap '' XFSZ; ulimit -f 4000", &["serve", "--repo", "shop", "--refresh-every", "24h"]);
    let server = Server { token, ..Server::start(&mut limited).await };
    server.refresh().await;
    let worktrees = server.list("/worktrees").await;
    let id = |index: usize| worktrees[index]["id"].as_str().unwrap();
    while server.call("POST /threads", json!({ "title": "Filler" })).await.0 == 201 {}

    assert_says(server.page(&format!("/worktrees/free?id={}", id(2))).await, "node_modules (");
    for line in
        [format!("POST /worktrees/{}/free-build-output", id(2)), format!("POST /worktrees/{}/reclaim", id(1))]
    {
        let (status, answer) = server.call(&line, Value::Null).await;
        assert!(status == 200 || answer["detail"].to_string().contains("It was done"), "{answer}");
    }
    assert_eq!((idle.path.join("node_modules").exists(), tree.path.exists()), (false, false));

    server.stop(Signal::KILL).await;
    let server = home.serve(&["--repo", "shop"]).await;
    server.refresh().await;
    server.ok(&format!("POST /worktrees/{}/restore", id(1)), Value::Null).await;
    assert_eq!(fs::read_to_string(tree.path.join(".env")).unwrap(), "SECRET=1");
}

//! Reclaiming through the API, `crewdeck run`, and kills in the middle of a reclaim.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::process::Stdio;

use crewdeck_standin::git::Checkout;
use reqwest::Method;
use rustix::process::{Pid, Signal, kill_process};
use serde_json::{Value, json};
use tokio::io::{AsyncBufReadExt, BufReader};

use crate::harness::*;

/// A worktree whose PR is merged, with a secret in it.
fn finished_worktree(home: &Home) -> (Checkout, Checkout) {
    let shop = Checkout::init(&home.path.join("shop"), Some("https://github.com/acme/shop.git")).unwrap();
    let tree = shop.add_worktree(&home.path.join("wt/fix"), "fix").unwrap();
    tree.write(".env", "SECRET=1").unwrap();
    home.github.world().open(SHOP, "fix").head = tree.commit("work", "done").unwrap();
    home.github.world().finish(SHOP, 1, "MERGED");
    (shop, tree)
}

async fn listed(server: &Server) -> Value {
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
    let (path, thread) = (
        format!("/worktrees/{}", worktree["id"].as_str().unwrap()),
        format!("/threads/{}", worktree["thread_id"].as_str().unwrap()),
    );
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

/// A `git` that kills the server at its nth call that is part of a deed, just before or just after the
/// real one runs. There is such a call between every two steps of the journal.
const TRAP: &str = r#"#!/bin/sh
if read -r left when < "$HOME/trap" && grep -rqsE '"(begun|saved|restoring)"' --include=journal.json "$HOME/data/reclaimed"; then
  echo "$((left - 1)) $when" > "$HOME/trap"
  if [ "$left" = 1 ]; then
    [ "$when" = before ] || PATH=${PATH#*:} git "$@"
    kill -9 "$PPID"
    exit 1
  fi
fi
PATH=${PATH#*:} exec git "$@"
"#;

#[tokio::test(flavor = "multi_thread")]
async fn a_kill_at_any_step_of_a_reclaim_or_a_restore_loses_nothing() {
    for action in ["reclaim", "restore"] {
        let mut outcomes = Vec::new();
        for nth_call in 1.. {
            let (before, after) =
                tokio::join!(killed_at(action, nth_call, "before"), killed_at(action, nth_call, "after"));
            let Some(both) = before.zip(after) else { break };
            outcomes.extend([both.0, both.1]);
        }
        outcomes.dedup();
        let (rolled_back, finished) =
            if action == "reclaim" { ("present", "reclaimed") } else { ("reclaimed", "present") };
        assert_eq!(outcomes, [rolled_back, finished], "{action}");
    }
}

/// Gives the worktree's state after the next start, or `None` when the action had fewer calls.
async fn killed_at(action: &str, nth_call: usize, when: &str) -> Option<String> {
    let home = Home::new().await;
    let (shop, tree) = finished_worktree(&home);
    let head = tree.head().unwrap();
    let tools = Checkout { path: home.path.join("tools") };
    tools.write("git", TRAP).unwrap();
    fs::set_permissions(tools.path.join("git"), PermissionsExt::from_mode(0o755)).unwrap();
    fs::write(home.path.join("trap"), "").unwrap();
    let token = home.token(&["--data-dir", "data"]).await;
    let serve = async || {
        let mut command =
            home.command(&["serve", "--repo", "shop", "--data-dir", "data", "--refresh-every", "24h"]);
        Server {
            token: token.clone(),
            ..Server::start(
                command.env("PATH", format!("{}:{}", tools.path.display(), std::env::var("PATH").unwrap())),
            )
            .await
        }
    };

    let server = serve().await;
    server.refresh().await;
    let path = format!("/worktrees/{}", listed(&server).await["id"].as_str().unwrap());
    if action == "restore" {
        server.ok(&format!("POST {path}/reclaim"), Value::Null).await;
    }
    // The background inspection's calls must not count.
    eventually("the inspections", async || {
        server.list("/worktrees").await.iter().all(|worktree| worktree["inspected"] == true)
    })
    .await;
    fs::write(home.path.join("trap"), format!("{nth_call} {when}\n")).unwrap();
    server
        .request(Method::POST, &format!("/api/v1{path}/{action}"))
        .bearer_auth(&token)
        .send()
        .await
        .err()?;
    server.stop(Signal::KILL).await;
    fs::write(home.path.join("trap"), "").unwrap();

    let server = serve().await;
    let state = listed(&server).await["state"].as_str().unwrap().to_owned();
    assert_eq!(
        fs::read_dir(home.path.join("wt")).unwrap().count(),
        usize::from(state == "present"),
        "{action} {nth_call} {when}"
    );
    if state == "reclaimed" {
        server.ok(&format!("POST {path}/restore"), Value::Null).await;
    }
    server.refresh().await;
    let found = (
        fs::read_to_string(tree.path.join(".env")).unwrap(),
        tree.git(["status", "--short", "--branch"]).unwrap(),
        tree.head().unwrap(),
    );
    assert_eq!(found, ("SECRET=1".into(), "## fix".into(), head), "{action} {nth_call} {when}");
    assert_eq!(
        (server.list("/threads").await.len(), shop.git(["worktree", "list"]).unwrap().lines().count()),
        (1, 2)
    );
    Some(state)
}

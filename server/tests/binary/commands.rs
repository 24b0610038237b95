//! The command line: settings, refusals and exit statuses.

use std::fs;

use crewdeck_standin::git::Checkout;
use reqwest::Method;
use rustix::process::Signal;
use serde_json::json;

use crate::harness::*;

#[tokio::test]
async fn bare_crewdeck_serves_the_repository_that_it_is_started_in() {
    let home = Home::new().await;
    let shop = Checkout::init(&home.path.join("shop"), Some("git@github.com:acme/shop.git")).unwrap();
    let worktree = shop.add_worktree(&home.path.join("fix"), "fix").unwrap();
    home.github.world().open(SHOP, "fix");
    let server =
        Server::start(home.command(&[]).current_dir(&worktree.path).env("CREWDECK_REFRESH_EVERY", "1s"))
            .await;
    let server = Server { token: home.token(&[]).await, ..server };
    let state = async || server.get("/threads").await["items"][0]["pr"]["state"].clone();
    eventually("the first pass", async || state().await == "open").await;
    home.github.world().finish(SHOP, 1, "MERGED");
    eventually("a pass that nobody asked for", async || state().await == "merged").await;
    eventually("a size", async || server.list("/worktrees").await[1]["bytes"].as_u64() > Some(0)).await;
}

#[tokio::test]
async fn the_first_admin_owns_what_is_discovered() {
    let home = Home::new().await;
    Checkout::init(&home.path.join("shop"), None)
        .unwrap()
        .add_worktree(&home.path.join("fix"), "fix")
        .unwrap();
    let first_tokens = [["early", "--role", "member"], ["early", "--role", "member"]];
    let (a, b) = tokio::join!(home.token(&first_tokens[0]), home.token(&first_tokens[1]));
    assert_ne!(a, b);
    home.token(&["first"]).await;
    home.token(&["second"]).await;
    let server = home.serve(&["--repo", "shop", "--repo", "typo"]).await;
    assert_says(&server.refresh().await["errors"][0], "typo is not a folder");
    assert_eq!(server.list("/threads").await[0]["owner"], "first");
    assert_says(server.page("/").await, "typo is not a folder");
}

#[tokio::test]
async fn a_flag_beats_a_variable_which_beats_the_file() {
    let home = Home::on_sqlite().await;
    fs::create_dir(home.path.join("settings")).unwrap();
    fs::write(home.path.join("settings/crewdeck.toml"), "\u{feff}# Saved on Windows\r\n\r\ndata-dir = \"from file\"\r\nrepo = [\"~/shop\"]\r\nno_open = true\r\n").unwrap();
    let command = |args: &[&str]| {
        home.command(&[&["token", "create", "--config", "settings/crewdeck.toml"], args].concat())
    };
    run(command(&[]).env("CREWDECK_DATA_DIR", "")).await;
    run(command(&[]).env("CREWDECK_DATA_DIR", "from-variable")).await;
    run(command(&["--data-dir", "from-flag"]).env("CREWDECK_DATA_DIR", "unused")).await;
    let made = ["settings/from file", "from-variable", "from-flag", "unused"]
        .map(|folder| home.path.join(folder).join("crewdeck.db").exists());
    assert_eq!(made, [true, true, true, false]);
}

#[tokio::test]
async fn wrong_usage_is_status_2_and_a_failure_is_1_each_with_its_cause() {
    let home = Home::on_sqlite().await;
    let server = home.serve(&[]).await;
    let taken = server.origin.replace("http://", "");
    let closed = std::net::TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap();
    fs::write(home.path.join("typo.toml"), "lisen = 1").unwrap();
    fs::write(home.path.join("broken.toml"), "\nwebhook_secret = hunter2").unwrap();
    fs::create_dir(home.path.join("junk")).unwrap();
    fs::write(home.path.join("junk/crewdeck.db"), "not a database, but long enough to be taken for one")
        .unwrap();
    for (args, code, cause) in [
        (&["--refresh-every", "soon"][..], 2, "--refresh-every cannot be used"),
        (&["--refresh-every", "0s"], 2, "from 1s"),
        (&["--github-api-url", "http://github.example"], 2, "must start with https://"),
        (&["--database-url", "mysql://user:hunter2@localhost/db"], 2, "postgres://"),
        (&["--config", "typo.toml"], 2, "the key \"lisen\""),
        (&["--config", "broken.toml"], 2, "line 2"),
        (&["token", "create", "x", "--role", "boss"], 2, "viewer, member, admin"),
        (&["--listen", &taken], 1, "already in use"),
        (&[], 1, "Another Crewdeck already serves"),
        (&["--data-dir", "junk"], 1, "not a database"),
        (
            &["--database-url", &format!("postgres://user:hunter2@{closed}/db")],
            1,
            "PostgreSQL cannot be used: Connection refused",
        ),
    ] {
        let ran = home.run(args).await;
        assert_eq!(
            (ran.code, ran.stdout.as_str(), ran.stderr.contains("hunter2")),
            (Some(code), "", false),
            "{args:?}: {}",
            ran.stderr
        );
        assert_says(ran.stderr, cause);
    }
}

#[tokio::test]
async fn the_demo_touches_nothing_of_the_users_and_leaves_nothing_behind() {
    let home = Home::on_sqlite().await;
    let mine = Checkout::init(&home.path.join("mine"), None).unwrap();
    let demo = Server::start(
        home.command(&["demo"]).current_dir(&mine.path).env("CREWDECK_DATA_DIR", home.path.join("data")),
    )
    .await;
    let signed_in = demo.http.get(&demo.sign_in_link).send().await.unwrap();
    let cookie = signed_in.headers()["set-cookie"].to_str().unwrap().split(';').next().unwrap();
    let board =
        demo.request(Method::GET, "/").header("cookie", cookie).send().await.unwrap().text().await.unwrap();
    ["This is a demo.", "Fix cart totals rounding", "2 failing"]
        .into_iter()
        .for_each(|part| assert_says(&board, part));
    let added = demo
        .request(Method::POST, "/actions/add-repo")
        .header("cookie", cookie)
        .form(&json!({ "path": mine.path }))
        .send()
        .await
        .unwrap();
    assert_eq!(added.status(), 422);

    assert_eq!(demo.stop(Signal::INT).await.code(), Some(0));
    assert_eq!(
        fs::read_dir(&home.path).unwrap().map(|entry| entry.unwrap().file_name()).collect::<Vec<_>>(),
        ["mine"]
    );
    assert_eq!(home.github.world().requests.len(), 0);
}

#[tokio::test]
async fn completions_know_the_commands_and_mind_no_closed_pipe() {
    let home = Home::on_sqlite().await;
    for shell in ["bash", "zsh", "fish"] {
        assert_says(home.run(&["completions", shell]).await.stdout, "sign-in-link");
    }
    let (_, closed) = std::io::pipe().unwrap();
    assert!(home.command(&["completions", "bash"]).stdout(closed).status().await.unwrap().success());
}

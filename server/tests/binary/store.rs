//! Backups, and moving a store. The copies go into PostgreSQL when the tests run on that.

use std::os::unix::fs::PermissionsExt;

use serde_json::{Value, json};
use sqlx::{Connection, Executor, SqliteConnection};

use crate::harness::*;

async fn everything(server: &Server) -> Vec<Value> {
    let mut all =
        [server.list("/threads").await, server.list("/notices").await, server.list("/people").await].concat();
    for thread in server.list("/threads").await {
        all.extend(server.list(&format!("/threads/{}/messages", thread["id"].as_str().unwrap())).await);
    }
    // Each start reads the PRs again.
    all.iter_mut()
        .filter_map(|item| item.get_mut("pr")?.as_object_mut())
        .for_each(|pr| drop(pr.remove("checked_at")));
    all
}

#[tokio::test]
async fn a_backup_made_while_serving_restores_whole_and_tells_nothing_twice() {
    let home = Home::unmigrated().await;
    let server = home.serve(&[]).await;
    let worker = server.worker(&home, None, "fix").await;
    let lead = server.create(json!({ "title": "A lead that is younger than its worker" })).await;
    server.ok(&format!("PATCH /threads/{worker}"), json!({ "lead_id": lead })).await;
    server
        .ok(
            &format!("POST /threads/{lead}/messages"),
            json!({ "messages": [{ "role": "user", "content": "語 ? $1 '\"\\" }] }),
        )
        .await;
    home.github.world().pr(SHOP, 1).set_checks(&[("test", "FAILURE")]);
    server.refresh().await;
    let before = everything(&server).await;

    let ran = home.run(&["backup", "my backup.db"]).await;
    assert_eq!(ran.code, Some(0), "{}", ran.stderr);
    assert_says(home.run(&["backup", "my backup.db"]).await.stderr, "exists already");
    server.create(json!({ "title": "Too late" })).await;

    let fresh = Home { github: home.github.clone(), ..Home::unmigrated().await };
    let restore = async || {
        fresh
            .run(&[
                "copy-store",
                "--database-url",
                &format!("sqlite:{}/my backup.db", home.path.display()),
                "--to",
                &fresh.store_url(),
            ])
            .await
    };
    assert_says(restore().await.stdout, "every table reads back the same");
    assert_says(restore().await.stderr, "has data in it already");
    let names =
        std::fs::read_dir(&home.path).unwrap().map(|entry| entry.unwrap().file_name().into_string().unwrap());
    assert_eq!(names.filter(|name| name.starts_with("my backup")).collect::<Vec<_>>(), ["my backup.db"]);
    // This byte is 2 in a file that needs a log, and so a folder that can be written to.
    assert_eq!(std::fs::read(home.path.join("my backup.db")).unwrap()[18], 1);
    let restored = Server {
        token: server.token.clone(),
        ..Server::start(&mut fresh.command(&["serve", "--database-url", &fresh.store_url()])).await
    };
    restored.refresh().await;
    assert_eq!(everything(&restored).await, before);
    restored.create(json!({ "title": "After" })).await;
}

#[tokio::test]
async fn a_store_that_is_served_or_missing_is_not_moved() {
    let home = Home::on_sqlite().await;
    let target = Home::unmigrated().await;
    let copy = async || home.run(&["copy-store", "--to", &target.store_url()]).await.stderr;
    assert_says(copy().await, "there is no such file");
    assert_says(target.run(&["backup", "empty.db"]).await.stderr, "There is no data in");
    let _server = home.serve(&[]).await;
    assert_says(copy().await, "Stop it first");
}

#[tokio::test]
async fn only_a_store_that_moved_to_postgresql_warns_whoever_still_uses_it() {
    let home = Home::on_sqlite().await;
    let target = Home::unmigrated().await;
    home.serve(&[]).await.stop(rustix::process::Signal::TERM).await;
    if let Some(url) = &target.database_url {
        let refusal = home.run(&["copy-store", "--to", &format!("{url}_gone")]).await.stderr;
        assert_says(refusal, "does not exist. Check its URL");
    }
    assert_eq!(home.run(&["token", "create"]).await.stderr, "");
    assert_eq!(home.run(&["copy-store", "--to", &target.store_url()]).await.code, Some(0));
    let ran = home.run(&["token", "create"]).await;
    let has_warned = ran.stderr.contains("was copied into PostgreSQL");
    assert_eq!((ran.code, has_warned), (Some(0), target.database_url.is_some()), "{}", ran.stderr);
}

#[tokio::test]
async fn a_backup_leaves_an_older_store_as_it_is() {
    let home = Home::on_sqlite().await;
    home.token(&["--data-dir", "old"]).await;
    let mut store =
        SqliteConnection::connect(home.path.join("old/crewdeck.db").to_str().unwrap()).await.unwrap();
    store.execute("DELETE FROM _sqlx_migrations WHERE version > 6").await.unwrap();
    assert_eq!(home.run(&["backup", "old.db", "--data-dir", "old"]).await.code, Some(0));
    for store in [["--data-dir", "old"], ["--database-url", "sqlite:old.db"]] {
        assert_says(home.run(&[&["doctor"], &store[..]].concat()).await.stdout, "The next start migrates");
    }
}

#[tokio::test]
async fn a_backup_is_restored_in_place_as_the_manual_says() {
    let home = Home::on_sqlite().await;
    let token = home.token(&["--data-dir", "data"]).await;
    home.run(&["backup", "monday.db", "--data-dir", "data"]).await;
    std::fs::rename(home.path.join("data/crewdeck.db"), home.path.join("broken.db")).unwrap();
    let ran = home
        .run(&["copy-store", "--database-url", "sqlite:~/monday.db", "--to", "sqlite:~/data/crewdeck.db"])
        .await;
    assert_eq!(ran.code, Some(0), "{}", ran.stderr);
    let server = Server { token, ..Server::start(&mut home.command(&["serve", "--data-dir", "data"])).await };
    assert_eq!(server.get("/me").await["role"], "admin");
}

#[tokio::test]
async fn a_sign_in_link_leads_to_the_server_and_is_not_made_on_a_host() {
    let home = Home::on_sqlite().await;
    let ran = run(home.command(&["sign-in-link"]).env("CREWDECK_LISTEN", "7500")).await;
    assert_says(ran.stdout, "http://127.0.0.1:7500/sign-in?code=");
    std::fs::create_dir(home.path.join("laptop")).unwrap();
    std::fs::write(home.path.join("laptop/host.json"), r#"{"server":"https://deck.test","token":"dummy"}"#)
        .unwrap();
    for command in [&["sign-in-link"][..], &["token", "create"]] {
        let ran = home.run(&[command, &["--data-dir", "laptop"]].concat()).await;
        assert_says(ran.stderr, "is a host of https://deck.test");
    }
    assert!(!home.path.join("laptop/crewdeck.db").exists());
}

#[tokio::test]
async fn a_backup_or_a_copy_that_is_cut_off_leaves_nothing_that_others_can_read() {
    let home = Home::on_sqlite().await;
    home.token(&[]).await;
    // A store of an earlier release is copied by way of a temporary folder.
    let old = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/releases/0.1.0/store.db");
    std::fs::copy(old, home.path.join("old.db")).unwrap();
    for command in [
        &["backup", "cut.db"][..],
        &["copy-store", "--database-url", "sqlite:old.db", "--to", "sqlite:cut.db"],
    ] {
        // The system kills it as soon as it writes past this size.
        let ran = run(&mut home.limited("umask 022; ulimit -c 0; ulimit -f 128", command)).await;
        assert_eq!((ran.code, home.path.join("cut.db").exists()), (None, false), "{}", ran.stderr);
    }
    let inside = |folder: &std::path::Path| {
        folder.read_dir().unwrap().map(|entry| entry.unwrap().path()).collect::<Vec<_>>()
    };
    let mut left = inside(&home.path);
    left.retain(|path| path.file_name().unwrap().to_str().unwrap().starts_with("crewdeck-unfinished-"));
    assert_eq!(left.len(), 2);
    for folder in left {
        let parts = inside(&folder);
        assert!(parts.iter().any(|part| part.metadata().unwrap().len() > 0));
        for path in parts.iter().chain([&folder]) {
            assert_eq!(path.metadata().unwrap().permissions().mode() & 0o077, 0, "{}", path.display());
        }
    }
    assert_eq!(run(&mut home.limited("umask 022", &["backup", "whole.db"])).await.code, Some(0));
    assert_eq!(home.path.join("whole.db").metadata().unwrap().permissions().mode() & 0o777, 0o600);
}

#[tokio::test]
async fn a_backup_that_is_interrupted_leaves_nothing() {
    let home = Home::on_sqlite().await;
    home.token(&["--data-dir", "data"]).await;
    // The backup waits for this lock, with its folder made.
    let mut store =
        SqliteConnection::connect(home.path.join("data/crewdeck.db").to_str().unwrap()).await.unwrap();
    store.execute("PRAGMA journal_mode = DELETE; BEGIN EXCLUSIVE").await.unwrap();
    std::fs::create_dir(home.path.join("out")).unwrap();
    let entries = || home.path.join("out").read_dir().unwrap().count();
    let mut backup = home.command(&["backup", "out/monday.db", "--data-dir", "data"]).spawn().unwrap();
    eventually("its folder", async || entries() == 1).await;
    let pid = rustix::process::Pid::from_raw(backup.id().unwrap() as i32).unwrap();
    rustix::process::kill_process(pid, rustix::process::Signal::INT).unwrap();
    assert_eq!((backup.wait().await.unwrap().code(), entries()), (Some(1), 0));
}

#[tokio::test]
async fn purged_words_are_in_no_file_of_a_server_that_goes_on() {
    let home = Home::on_sqlite().await;
    let token = home.token(&["--data-dir", "data"]).await;
    let server = Server { token, ..home.serve(&["--data-dir", "data"]).await };
    let messages = format!("/threads/{}/messages", server.create(json!({ "title": "Thread" })).await);
    let is_on_disk = || {
        let files = home.path.join("data").read_dir().unwrap().map(|entry| entry.unwrap().path());
        let mut contents = files.filter(|path| path.is_file()).map(|file| std::fs::read(file).unwrap());
        contents.any(|bytes| String::from_utf8_lossy(&bytes).contains("zebra"))
    };
    server
        .ok(&format!("POST {messages}"), json!({ "messages": [{ "role": "user", "content": "zebra" }] }))
        .await;
    assert!(is_on_disk());
    server.ok(&format!("DELETE {messages}"), Value::Null).await;
    assert!(!is_on_disk());
}

#[tokio::test]
async fn an_upgrade_ends_what_the_last_release_left_open() {
    let home = Home::on_sqlite().await;
    let old = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/releases/0.1.0/store.db");
    std::fs::copy(old, home.path.join("old.db")).unwrap();
    let mut store = SqliteConnection::connect(home.path.join("old.db").to_str().unwrap()).await.unwrap();
    store
        .execute(
            "UPDATE people SET shares_words = 1, removed_at = 1 WHERE name = 'dev-a'; UPDATE threads SET shared = 1;
             UPDATE people SET role = 'admin';
             INSERT INTO invitations SELECT 'i-older', 'older', 'DEV-Z', 'admin', invited_by, expires_at - 1 FROM invitations",
        )
        .await
        .unwrap();
    let token = home.token(&["newcomer", "--database-url", "sqlite:old.db"]).await;
    let invited: Vec<String> =
        sqlx::query_scalar("SELECT name FROM invitations").fetch_all(&mut store).await.unwrap();
    assert_eq!(invited, ["dev-z"]);
    let mut serve = home.command(&["serve", "--database-url", "sqlite:old.db"]);
    let server = Server { token, ..Server::start(serve.env("GH_TOKEN", "revoked")).await };
    let threads = server.list("/threads").await;
    assert!(threads.iter().any(|thread| thread["owner"] == "dev-a"));
    for thread in threads {
        assert_eq!(thread["shared"], thread["owner"] != "dev-a", "{thread}");
    }
}

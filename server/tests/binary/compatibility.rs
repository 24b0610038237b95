//! What each release offered and stored, kept in `server/tests/releases`, still works.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use crewdeck_standin::git::Checkout;
use reqwest::Method;
use serde_json::{Map, Value, json};

use crate::harness::*;

const RELEASES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/releases");
/// Wording, and what time or a start of the server changes.
const FREE_TO_CHANGE: [&str; 14] = [
    "description",
    "summary",
    "version",
    "operationId",
    "checked_at",
    "error",
    "running",
    "settled",
    "on_board",
    "host",
    "online",
    "offline_since",
    "host_offline_since",
    "used",
];

fn releases() -> Vec<PathBuf> {
    let all: Vec<_> = fs::read_dir(RELEASES).unwrap().map(|release| release.unwrap().path()).collect();
    assert!(!all.is_empty());
    all
}

fn read(file: &Path) -> Value {
    serde_json::from_slice(&fs::read(file).unwrap()).unwrap()
}

/// Where `new` lacks something of `old`. Anything may be added.
fn losses(old: &Value, new: &Value, at: &str) -> Vec<String> {
    match (old, new) {
        (Value::Object(old), Value::Object(new)) => {
            let kept = old
                .iter()
                .filter(|(key, value)| value.is_object() || !FREE_TO_CHANGE.contains(&key.as_str()));
            let lost = |(key, old)| {
                new.get(key)
                    .map_or(vec![format!("{at}/{key}")], |new| losses(old, new, &format!("{at}/{key}")))
            };
            kept.flat_map(lost).collect()
        }
        (Value::Array(old), Value::Array(new)) => {
            let is_lost = |old: &&Value| new.iter().all(|new| !losses(old, new, "").is_empty());
            old.iter().filter(is_lost).map(|old| format!("{at}/{old}")).collect()
        }
        _ => (old != new).then(|| format!("{at}: {old} is now {new}")).into_iter().collect::<Vec<_>>(),
    }
}

/// What a caller must send: each required field of a request or a tool, and each required parameter.
fn demands(offer: &Value) -> BTreeSet<String> {
    let mut all = BTreeSet::new();
    let required = |schema: &Value| schema["required"].as_array().cloned().unwrap_or_default();
    for (path, methods) in offer["openapi"]["paths"].as_object().unwrap() {
        for (method, operation) in methods.as_object().unwrap() {
            let body = operation["requestBody"]["content"]["application/json"]["schema"]["$ref"].as_str();
            let fields =
                body.and_then(|name| offer["openapi"].pointer(&name[1..])).map(required).unwrap_or_default();
            let parameters = operation["parameters"]
                .as_array()
                .into_iter()
                .flatten()
                .filter(|each| each["required"] == true);
            all.extend(
                fields
                    .iter()
                    .chain(parameters.map(|each| &each["name"]))
                    .map(|name| format!("{method} {path}|{name}")),
            );
        }
    }
    for tool in offer["tools"].as_array().unwrap() {
        all.extend(required(&tool["inputSchema"]).iter().map(|name| format!("{}|{name}", tool["name"])));
    }
    all
}

fn breaks(old: &Value, new: &Value) -> Vec<String> {
    let offered = |demand: &&String| {
        let subject = demand.split('|').next().unwrap();
        match subject.split_once(' ') {
            Some((method, path)) => !old["openapi"]["paths"][path][method].is_null(),
            None => {
                old["tools"].as_array().unwrap().iter().any(|tool| tool["name"] == subject.trim_matches('"'))
            }
        }
    };
    losses(old, new, "")
        .into_iter()
        .chain(demands(new).difference(&demands(old)).filter(offered).cloned())
        .collect()
}

/// `--help` of the command and of each below it, as their flags and arguments.
async fn help(home: &Home, command: Vec<String>, all: &mut Map<String, Value>) {
    let words: Vec<_> = command.iter().map(String::as_str).chain(["--help"]).collect();
    let text = home.run(&words).await.stdout;
    let entries = text.lines().filter(|line| line.starts_with("  ") && !line.starts_with("        "));
    let entries: Vec<_> = entries.filter_map(|line| line.trim().split("  ").next()).collect();
    all.insert(format!("crewdeck {}", command.join(" ")).trim().into(), json!(entries));
    for below in
        entries.into_iter().filter(|entry| entry.starts_with(char::is_alphabetic) && *entry != "help")
    {
        Box::pin(help(home, [command.clone(), vec![below.into()]].concat(), all)).await;
    }
}

async fn offer(home: &Home) -> Value {
    let server = home.serve(&[]).await;
    let mut commands = Map::new();
    help(home, Vec::new(), &mut commands).await;
    let tools = server
        .request(Method::POST, "/mcp")
        .bearer_auth(&server.token)
        .header("accept", "application/json, text/event-stream");
    let tools: Value = tools
        .json(&json!({ "jsonrpc": "2.0", "id": 1, "method": "tools/list" }))
        .send()
        .await
        .unwrap()
        .json()
        .await
        .unwrap();
    json!({ "help": commands, "openapi": server.get("/openapi.json").await, "tools": tools["result"]["tools"] })
}

/// What the API says is stored.
async fn stored(server: &Server) -> Value {
    let mut all =
        json!({ "waking": server.get("/me/waking").await, "consent": server.get("/consent").await });
    for list in ["/threads", "/notices", "/people", "/audit"] {
        all[list] = server.list(list).await.into();
    }
    all["/hosts"] = server.list("/hosts").await.into_iter().filter(|host| host["local"] == false).collect();
    for thread in server
        .list("/threads")
        .await
        .iter()
        .filter(|thread| thread["owner"] == "dev-a" || thread["shared"] == true)
    {
        for list in
            ["messages", "runs"].map(|list| format!("/threads/{}/{list}", thread["id"].as_str().unwrap()))
        {
            all[&list] = server.list(&list).await.into();
        }
    }
    all
}

#[tokio::test]
async fn every_command_flag_route_field_and_tool_of_every_release_is_still_offered() {
    let now = offer(&Home::on_sqlite().await).await;
    for release in releases() {
        let mut broken = breaks(&read(&release.join("offer.json")), &now);
        // A notice's `pr_url` is null only for a caller that asks for workers' reports, which no earlier one does.
        broken.retain(|change| !(change.contains("Notice/") && change.contains("/pr_url/type")));
        // This request now demands less.
        broken.retain(|change| !change.ends_with("MyChange/required"));
        assert_eq!(broken, [""; 0], "{}", release.display());
    }
    for (place, change) in [
        ("/help/crewdeck token create", json!([])),
        ("/openapi/components/schemas/Thread/properties/host/type", json!("integer")),
        ("/openapi/components/schemas/NewRun/required", json!(["content", "agent"])),
        ("/tools/0/name", json!("threads")),
    ] {
        let mut broken = now.clone();
        *broken.pointer_mut(place).unwrap() = change;
        assert!(!breaks(&now, &broken).is_empty(), "{place}");
    }
}

#[tokio::test]
async fn the_store_of_every_release_opens_whole() {
    for release in releases() {
        let home = Home::unmigrated().await;
        let expected = read(&release.join("stored.json"));
        fs::copy(release.join("store.db"), home.path.join("old.db")).unwrap();
        let copied =
            home.run(&["copy-store", "--database-url", "sqlite:old.db", "--to", &home.store_url()]).await;
        assert_eq!(copied.code, Some(0), "{}", copied.stderr);
        // With no token that GitHub takes, what was read stays as it was.
        let mut serve = home.command(&["serve", "--database-url", &home.store_url()]);
        let server = Server::start(serve.env("GH_TOKEN", "revoked")).await;
        let server = Server { token: expected["token"].as_str().unwrap().into(), ..server };
        assert_eq!(losses(&expected["stored"], &stored(&server).await, ""), [""; 0], "{}", release.display());
        for page in ["/", "/review", "/worktrees", "/inbox", "/settings/hosts", "/settings/agents"] {
            assert_eq!(
                server.request(Method::GET, page).bearer_auth(&server.token).send().await.unwrap().status(),
                200,
                "{page}"
            );
        }
    }
}

/// The demo's crew, with a host, a run and a digest that is on its way.
#[tokio::test]
#[ignore = "writes the fixtures of a new release; see docs/contributing.md"]
async fn freeze_this_release() {
    let release = Path::new(RELEASES).join(env!("CARGO_PKG_VERSION"));
    let home = Home::on_sqlite().await;
    let laptop = Home::on_sqlite().await;
    fs::create_dir(&release).expect("a release is frozen once");
    let write = |name: &str, value: Value| fs::write(release.join(name), format!("{value:#}\n")).unwrap();
    write("offer.json", offer(&Home::on_sqlite().await).await);

    let demo = Server::start(&mut home.command(&["demo"])).await;
    let mut folders = fs::read_dir(&home.path).unwrap().map(|folder| folder.unwrap().path().join("data"));
    let data = folders.find(|data| data.exists()).unwrap().display().to_string();
    let demo = Server { token: home.token(&["--data-dir", &data]).await, ..demo };
    demo.ok("PATCH /me/waking", json!({ "state": "paused", "per_day": 7 })).await;
    demo.ok("PUT /consent", json!({ "answer": "granted" })).await;
    demo.ok("POST /invitations", json!({ "name": "dev-z", "role": "viewer" })).await;

    let shop = Checkout::init(&laptop.path.join("shop"), None).unwrap();
    let tree = shop.add_worktree(&laptop.path.join("lead"), "lead").unwrap();
    let code = demo.ok("POST /hosts", Value::Null).await["code"].as_str().unwrap().to_owned();
    let mut host = laptop.command(&[
        "host",
        "--server",
        &demo.origin,
        "--join",
        &code,
        "--repo",
        "shop",
        "--name",
        "laptop",
        "--allow-runs",
    ]);
    let _host = host.spawn().unwrap();
    let on_laptop =
        async || demo.list("/threads").await.into_iter().find(|thread| thread["host"] == "laptop");
    eventually("its thread", async || on_laptop().await.is_some()).await;
    let event =
        json!({ "hook_event_name": "UserPromptSubmit", "session_id": "lead", "cwd": tree.path }).to_string();
    run_with(&mut laptop.command(&["hook"]), &event).await;
    let runs = format!("POST /threads/{}/runs", on_laptop().await.unwrap()["id"].as_str().unwrap());
    for content in ["Handed to the live session", "Still queued"] {
        demo.ok(&runs, json!({ "content": content })).await;
        run_with(&mut laptop.command(&["hook"]), &event).await;
    }

    home.run(&["backup", release.join("store.db").to_str().unwrap(), "--data-dir", &data]).await;
    fs::copy(release.join("store.db"), home.path.join("frozen.db")).unwrap();
    let frozen = Server::start(
        home.command(&["serve", "--database-url", "sqlite:frozen.db"]).env("GH_TOKEN", "revoked"),
    )
    .await;
    write(
        "stored.json",
        json!({ "token": demo.token, "stored": stored(&Server { token: demo.token.clone(), ..frozen }).await }),
    );
}

//! Two replicas and two hosts, as real processes. They restart PostgreSQL, so they run by themselves:
//! `scripts/test postgres` runs them one at a time.
#![allow(clippy::unwrap_used)]

#[path = "../binary/harness.rs"]
#[expect(dead_code, reason = "the other tests use the rest")]
mod harness;
mod proxy;

use std::sync::{Arc, Mutex};
use std::time::Duration;

use crewdeck_engine::{Config, Database, Engine};
use crewdeck_host::LocalHost;
use crewdeck_model::TimeDelta;
use crewdeck_standin::git::Checkout;
use crewdeck_standin::transcript::Transcript;
use crewdeck_system::{Environment, SystemClock};
use futures_util::StreamExt;
use reqwest::Method;
use rustix::process::{Pid, Signal, kill_process};
use serde_json::{Value, json};
use tokio::process::Child;
use tokio_tungstenite::tungstenite::client::IntoClientRequest;

use self::harness::*;

const PRS: usize = 30;
const TURNS: usize = 2_500;

/// The one that polls comes first.
async fn two_replicas(home: &Home) -> [Server; 2] {
    assert!(home.database_url.is_some(), "run this with scripts/with-postgres");
    let serve =
        async |folder| home.serve(&["--data-dir", folder, "--public-url", "http://deck.example"]).await;
    let first = serve("a").await;
    first.refresh().await;
    [first, serve("b").await]
}

/// A machine with a home of its own, and a clone of acme/shop in it.
struct Laptop {
    home: Home,
    shop: Checkout,
    _host: Child,
}

impl Laptop {
    async fn join(server: &Server, url: &str, name: &str) -> Self {
        let home = Home::on_sqlite().await;
        let shop = Checkout::init(&home.path.join("shop"), Some("https://github.com/acme/shop.git")).unwrap();
        let code = server.ok("POST /hosts", Value::Null).await["code"].as_str().unwrap().to_owned();
        let args = [
            "host",
            "--server",
            url,
            "--join",
            &code,
            "--repo",
            "shop",
            "--name",
            name,
            "--share-conversations",
            "--allow-reclaim",
        ];
        Self { _host: home.command(&args).env_remove("GH_TOKEN").spawn().unwrap(), home, shop }
    }

    async fn hook(&self, event: &str) -> String {
        let event = json!({ "hook_event_name": event, "session_id": "lead", "cwd": self.shop.path });
        // These are for other commands, and must not lead a hook past its host.
        let elsewhere = [("CREWDECK_URL", self.home.github.url()), ("CREWDECK_TOKEN", "dummy".into())];
        run_with(self.home.command(&["hook"]).envs(elsewhere), &event.to_string()).await.stdout
    }
}

async fn all_online(server: &Server) {
    let online = async || {
        server.call("GET /hosts", Value::Null).await.1["items"]
            .as_array()
            .map(|hosts| hosts.iter().filter(|host| host["online"] == true).count())
    };
    eventually("three hosts online", async || online().await == Some(3)).await;
}

async fn restart_database() {
    let mut restart = tokio::process::Command::new("bash");
    restart.arg(std::env::var("CREWDECK_TEST_RESTART_POSTGRES").unwrap());
    assert!(restart.status().await.unwrap().success());
}

fn fail_all(home: &Home, commit: &str) {
    for pr in home.github.world().repo(SHOP).prs.iter_mut().take(PRS) {
        pr.set_checks(&[("test", "FAILURE")]).head = commit.into();
    }
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs a PostgreSQL of its own"]
async fn through_cut_links_a_killed_poller_and_a_restarted_database_nothing_is_lost_or_doubled() {
    let home = Home::new().await;
    let [poller, other] = two_replicas(&home).await;
    let rules = Arc::new(Mutex::new(proxy::Rules {
        replicas: vec![poller.origin.clone(), other.origin.clone()],
        ..Default::default()
    }));
    let url = proxy::start(rules.clone()).await;
    let one = Laptop::join(&other, &url, "one").await;
    let two = Laptop::join(&poller, &url, "two").await;
    all_online(&other).await;

    // A link is cut in the middle of an upload.
    rules.lock().unwrap().cut_upload_after = Some(400_000);
    let mut session = Transcript::new(&one.home.path, &one.shop.path, "lead");
    let turns: Vec<_> = (0..TURNS).map(|n| format!("Turn {n} {}", "word ".repeat(20).trim())).collect();
    turns.iter().for_each(|turn| _ = session.user(turn));
    session.save().unwrap();
    eventually("the cut", async || rules.lock().unwrap().cuts == 1).await;
    all_online(&other).await;
    other.refresh().await;
    let lead = other.list("/threads").await[0]["id"].as_str().unwrap().to_owned();
    for n in 0..PRS {
        poller.worker(&home, Some(&lead), &format!("work-{n}")).await;
    }

    // And in the middle of a reclaim.
    let tree = two.shop.add_worktree(&two.home.path.join("fix"), "fix").unwrap();
    tree.write(".env", "SECRET=1").unwrap();
    let head = tree.commit("work", "done").unwrap();
    home.github.world().open(SHOP, "fix").head = head.clone();
    other.refresh().await;
    let worktree = async |server: &Server| {
        server.list("/worktrees").await.into_iter().find(|worktree| worktree["branch"] == "fix").unwrap()
    };
    let path = format!("/worktrees/{}", worktree(&other).await["id"].as_str().unwrap());
    rules.lock().unwrap().cut_after = Some("{\"Reclaim\":");
    assert_says(&other.call(&format!("POST {path}/reclaim"), Value::Null).await.1["detail"], "connection");
    eventually("the reclaim's end", async || worktree(&poller).await["state"] == "reclaimed").await;

    // The poller is killed in the middle of a pass that another replica waits for.
    fail_all(&home, "first");
    home.github.world().delay = Duration::from_millis(300);
    let asked = home.github.world().requests.len();
    let kill = async {
        eventually("a second batch", async || home.github.world().requests.len() > asked + 1).await;
        poller.stop(Signal::KILL).await
    };
    tokio::join!(other.refresh(), kill);
    assert_eq!(other.list("/notices").await.len(), PRS);
    all_online(&other).await;

    // PostgreSQL restarts in the middle of a pass.
    let third = home.serve(&["--data-dir", "a"]).await;
    fail_all(&home, "second");
    let asked = home.github.world().requests.len();
    let restart = async {
        eventually("a pass", async || home.github.world().requests.len() > asked).await;
        restart_database().await;
    };
    tokio::join!(third.call("POST /refresh", Value::Null), restart);
    eventually("a whole pass", async || third.call("POST /refresh", Value::Null).await.0 == 200).await;
    all_online(&third).await;

    third.ok(&format!("POST {path}/restore"), Value::Null).await;
    assert_eq!(
        (tree.head().unwrap(), std::fs::read_to_string(tree.path.join(".env")).unwrap()),
        (head, "SECRET=1".into())
    );
    let digest = one.hook("UserPromptSubmit").await;
    assert_eq!((digest.matches("[pr]").count(), one.hook("UserPromptSubmit").await), (PRS, String::new()));
    session.linked(json!({ "type": "attachment", "attachment": { "type": "hook_additional_context", "content": [digest] } })).save().unwrap();
    third.refresh().await;
    assert_eq!(
        other.list("/notices").await.iter().map(|notice| notice["state"].clone()).collect::<Vec<_>>(),
        ["delivered"; 2 * PRS]
    );
    let mut said = Vec::new();
    let mut cursor = json!("");
    while let Some(at) = cursor.as_str() {
        let page = other.get(&format!("/threads/{lead}/messages?limit=1000&cursor={at}")).await;
        said.extend(
            page["items"]
                .as_array()
                .unwrap()
                .iter()
                .filter(|message| message["role"] == "user")
                .map(|turn| turn["content"].clone()),
        );
        cursor = page["next"].clone();
    }
    assert!(said == turns, "{} turns", said.len());
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs a PostgreSQL of its own"]
async fn a_poller_that_stalled_cannot_write_a_second_notice() {
    let home = Home::new().await;
    let [stalled, other] = two_replicas(&home).await;
    let id = other.worker(&home, Some(&other.create(json!({ "title": "Lead" })).await), "fix").await;
    fail_all(&home, "first");
    other.refresh().await;

    // It stalls with an answer on its way that says "failing".
    home.github.world().delay = Duration::from_secs(1);
    let pid = Pid::from_raw(stalled.process.id().unwrap() as i32).unwrap();
    let asked = home.github.world().requests.len();
    let late =
        tokio::spawn(stalled.request(Method::POST, "/api/v1/refresh").bearer_auth(&stalled.token).send());
    eventually("a request", async || home.github.world().in_flight > 0).await;
    kill_process(pid, Signal::STOP).unwrap();
    eventually("its answer", async || {
        let world = home.github.world();
        world.in_flight == 0 && world.requests.len() > asked
    })
    .await;
    home.github.world().pr(SHOP, 1).set_checks(&[("test", "SUCCESS")]);
    other.refresh().await;

    kill_process(pid, Signal::CONT).unwrap();
    assert_says(late.await.unwrap().unwrap().text().await.unwrap(), "taken over the polling");
    let signals: Vec<_> =
        stalled.list("/notices").await.iter().map(|notice| notice["signals"][0].clone()).collect();
    assert_eq!(signals, ["checks_failed", "checks_recovered"]);
    assert_eq!(stalled.get(&format!("/threads/{id}")).await["pr"]["checks"], "passing");
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs a PostgreSQL of its own"]
async fn sessions_and_live_updates_work_through_either_replica_and_only_one_polls() {
    let home = Home::new().await;
    let [poller, other] = two_replicas(&home).await;
    let mut request = format!("{}/live", other.origin.replace("http", "ws")).into_client_request().unwrap();
    let signed_in = Browser::signed_in(&poller, &poller.token).await;

    let cookies: Vec<_> = signed_in.cookies.iter().map(|(name, value)| format!("{name}={value}")).collect();
    request.headers_mut().insert("cookie", cookies.join("; ").parse().unwrap());
    let (mut tab, _) = tokio_tungstenite::connect_async(request).await.unwrap();
    tab.next().await.unwrap().unwrap();

    poller.worker(&home, Some(&poller.create(json!({ "title": "Lead" })).await), "fix").await;
    fail_all(&home, "first");
    other.refresh().await;
    eventually("an alert", async || {
        tab.next().await.unwrap().unwrap().to_string().contains("#1 checks failed")
    })
    .await;
    assert_says(poller.page("/metrics").await, "crewdeck_poller 1");
    assert_says(other.page("/metrics").await, "crewdeck_poller 0");
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs a PostgreSQL of its own"]
async fn a_browser_that_connected_at_one_replica_writes_once_through_both() {
    let home = Home::new().await;
    let [first, second] = two_replicas(&home).await;
    first.worker(&home, None, "fix").await;
    first.refresh().await;
    let pr = first.list("/review").await[0]["id"].as_str().unwrap().to_owned();
    let mut here = Browser::signed_in(&first, &first.token).await;
    let token = json!({ "token": crewdeck_standin::github::token_of("dev-b") });
    assert_eq!(here.go("PUT /api/v1/me/github", &token.to_string()).await.0, 200);
    let mut there = Browser::new(&second);
    there.cookies = here.cookies.clone();

    let line = format!("POST /api/v1/prs/{pr}/reviews");
    let review = json!({ "head": home.github.world().pr(SHOP, 1).head, "verdict": "approve" }).to_string();
    let (one, other) = tokio::join!(here.go(&line, &review), there.go(&line, &review));
    assert_eq!((one.0, other.0), (200, 200));
    assert_eq!(home.github.world().writes.done, ["dev-b addPullRequestReview"]);
}

/// The engine runs no loops here, since one of them could meet the dead connection first.
#[tokio::test]
#[ignore = "needs a PostgreSQL of its own"]
async fn the_first_request_after_a_restart_of_the_database_succeeds() {
    let home = Home::new().await;
    let config = Config {
        database: Database::from_url(home.database_url.as_ref().unwrap()).unwrap(),
        github: crewdeck_github::Config::new(Environment::default()),
        host: Arc::new(LocalHost::new(Environment::isolated(&home.path).with("USER", "dev-a"))),
        refresh_every: TimeDelta::hours(1),
        clock: Arc::new(SystemClock),
    };
    let engine = Engine::open(config).await.unwrap();
    let owner = engine.local_owner().await.unwrap();
    restart_database().await;
    assert_eq!(engine.local_owner().await.unwrap().id, owner.id);
}

//! Many hosts, threads and open tabs on one server, and a tenth of each.

use std::sync::Arc;
use std::time::{Duration, Instant};

use crewdeck_host::wire::{PROTOCOL, PROTOCOL_HEADER, Peer};
use crewdeck_host::{
    Inspection, LiveAgents, Machine, Reply, RepoScan, Request, Terms, TranscriptListing, WorktreeScan,
};
use crewdeck_model::live::{REST_AFTER_REDRAW_MS, Update};
use crewdeck_model::path::HostPath;
use crewdeck_model::reclaim::{DeepFindings, QuickFindings};
use futures_util::{SinkExt, StreamExt};
use reqwest::Method;
use serde_json::{Value, json};
use tokio::net::TcpStream;
use tokio::sync::mpsc;
use tokio::task::JoinSet;
use tokio_tungstenite::tungstenite::client::IntoClientRequest;
use tokio_tungstenite::tungstenite::{Error, Message};
use tokio_tungstenite::{MaybeTlsStream, WebSocketStream};

use crate::harness::*;
use crate::{Figures, cpu, median_ms, resident_mb};

const WORKTREES_A_HOST: usize = 200;
const TABS_A_HOST: usize = 4;
const CHANGES: u32 = 30;
/// So that the changes take the default interval, which holds one whole pass.
const BETWEEN_CHANGES: Duration = Duration::from_secs(2);
/// Ten times the load, and a quarter more for noise.
const GROWTH: f64 = 12.5;

pub async fn fleet(figures: &mut Figures) {
    let small = measure(5).await;
    let large = measure(50).await;
    let names = [
        "MB resident",
        "median milliseconds from a change to the last tab",
        "percent of a core",
        "median milliseconds for the review queue",
        "median milliseconds for the worktrees page",
    ];
    for (name, (small, large)) in names.into_iter().zip(small.into_iter().zip(large)) {
        figures.note(&format!("{name}, at full size"), large);
        figures.at_most("that, over the same at a tenth", large / small, GROWTH);
    }
}

async fn measure(hosts: usize) -> [f64; 5] {
    let home = Home::on_sqlite().await;
    let token = home.token(&[]).await;
    let server = Arc::new(Server { token, ..Server::start(&mut home.command(&["serve"])).await });
    let mut clients = JoinSet::new();
    let mut people = Vec::new();
    for number in 0..hosts {
        people.push(home.token(&[&format!("dev-{number}"), "--role", "member"]).await);
        let (_, code) = server.call_as(&people[number], "POST /hosts", Value::Null).await;
        let joined = server.request(Method::POST, "/hosts/join").json(&code).send().await.unwrap();
        let token = joined.json::<Value>().await.unwrap()["token"].as_str().unwrap().to_owned();
        clients.spawn(host(number, connect(&server, "/hosts/connect", &token).await));
    }
    let threads = format!("crewdeck_threads {}\n", hosts * WORKTREES_A_HOST);
    let is_calm = async || {
        let before = cpu::of(&server);
        tokio::time::sleep(Duration::from_secs(3)).await;
        cpu::of(&server) - before < 0.6 && server.page("/metrics").await.contains(&threads)
    };
    eventually("the first scans and inspections", is_calm).await;
    // One thread in ten has a PR. The last of them is pinned to the top of the board by a failure.
    let mut shown = String::new();
    for (n, thread) in server.list("/threads").await.iter().take(hosts * WORKTREES_A_HOST / 10).enumerate() {
        let number = home.github.world().open(SHOP, &format!("work-{n}")).number;
        shown = format!("PATCH /threads/{}", thread["id"].as_str().unwrap());
        server.ok(&shown, json!({ "pr_url": format!("https://github.com/{SHOP}/pull/{number}") })).await;
    }
    home.github.world().repo(SHOP).prs.last_mut().unwrap().set_checks(&[("test", "FAILURE")]);
    assert_eq!(server.refresh().await["polled"], hosts * WORKTREES_A_HOST / 10);

    let mut tabs = JoinSet::new();
    let (drawn, mut seen) = mpsc::unbounded_channel();
    for token in people.iter().flat_map(|token| [token; TABS_A_HOST]) {
        tabs.spawn(tab(server.clone(), token.clone(), drawn.clone()));
    }
    eventually("the tabs", is_calm).await;
    let began = tokio::time::Instant::now();
    let before = cpu::of(&server);
    let mut delays = Vec::new();
    for change in 1..=CHANGES {
        let start = Instant::now();
        server.ok(&shown, json!({ "title": format!("Change {change}.") })).await;
        for _ in 0..hosts * TABS_A_HOST {
            assert_eq!(seen.recv().await, Some(change));
        }
        delays.push(start.elapsed());
        tokio::time::sleep_until(began + BETWEEN_CHANGES * change).await;
    }
    assert_eq!(server.list("/hosts").await.iter().filter(|host| host["online"] == true).count(), hosts + 1);
    let busy = (cpu::of(&server) - before) / began.elapsed().as_secs_f64() * 100.0;
    let resident = resident_mb(&server);
    tabs.shutdown().await;
    let review = page_ms(&server, "/review").await;
    let worktrees = page_ms(&server, "/worktrees").await;
    [resident, median_ms(delays), busy, review, worktrees]
}

async fn page_ms(server: &Server, path: &str) -> f64 {
    let mut times = Vec::new();
    for _ in 0..15 {
        let start = Instant::now();
        assert_says(server.page(path).await, "Page 1 of");
        times.push(start.elapsed());
    }
    median_ms(times)
}

type Socket = WebSocketStream<MaybeTlsStream<TcpStream>>;

async fn connect(server: &Server, path: &str, token: &str) -> Socket {
    let mut request = format!("{}{path}", server.origin.replace("http", "ws")).into_client_request().unwrap();
    request.headers_mut().insert("authorization", format!("Bearer {token}").parse().unwrap());
    request.headers_mut().insert(PROTOCOL_HEADER, PROTOCOL.into());
    tokio_tungstenite::connect_async(request).await.unwrap().0
}

/// As a visible tab does, it fetches the board when it hears of a revision after the one that it shows, and
/// then rests. It reports each change once.
async fn tab(server: Arc<Server>, token: String, drawn: mpsc::UnboundedSender<u32>) {
    let mut socket = connect(&server, "/live", &token).await;
    let mut shown = -1;
    let mut next = 1;
    while let Some(Ok(Message::Text(update))) = socket.next().await {
        if serde_json::from_str::<Update>(&update).unwrap().revision <= shown {
            continue;
        }
        let board = server.request(Method::GET, "/").bearer_auth(&token).send().await.unwrap();
        let board = board.text().await.unwrap();
        shown = board.split_once("data-revision=\"").unwrap().1.split_once('"').unwrap().0.parse().unwrap();
        if board.contains(&format!("Change {next}.")) {
            drawn.send(next).unwrap();
            next += 1;
        }
        tokio::time::sleep(Duration::from_millis(REST_AFTER_REDRAW_MS.into())).await;
    }
}

/// It speaks the real protocol, about worktrees that it makes up.
async fn host(number: usize, socket: Socket) {
    let (peer, outbox) = Peer::new();
    let (sink, stream) = socket.split();
    let sink = sink.with(async |text: String| Ok::<_, Error>(Message::text(text)));
    let stream = stream.map(|message| Some(message.ok()?.to_text().ok()?.to_owned()));
    peer.exchange_frames((outbox, sink, stream), |request| async move { answer(number, request) }).await;
}

fn answer(number: usize, request: Request) -> Result<Reply, crewdeck_host::HostError> {
    let now = chrono::Utc::now();
    let path = |path: &str| HostPath::from(path.to_owned());
    let worktree = |n| WorktreeScan {
        own_work: Default::default(),
        admin_dir: path(&format!("/shop/.git/worktrees/{n}")),
        made_ns: 1,
        path: path(&format!("/trees/{n}")),
        exists: true,
        branch: Some(format!("task-{number}-{n}")),
        upstream: None,
        head: Some("0".repeat(40)),
        ahead: Some(0),
        glance: QuickFindings::default(),
    };
    Ok(match request {
        Request::Describe(()) => Reply::Describe(Machine {
            name: format!("laptop-{number}"),
            user: None,
            home: None,
            data_dir: None,
            version: "simulated".into(),
            now,
            terms: Terms::default(),
            repos: vec![path("/shop")],
        }),
        Request::Scan(_) => {
            let worktrees = (0..WORKTREES_A_HOST).map(worktree).collect();
            Reply::Scan(vec![Ok(RepoScan { common_dir: path("/shop/.git"), remotes: Vec::new(), worktrees })])
        }
        Request::Inspect(_) => {
            Reply::Inspect(Inspection { glance: QuickFindings::default(), depth: DeepFindings::default() })
        }
        Request::Transcripts(_) => {
            Reply::Transcripts(TranscriptListing { as_of: now, files: Vec::new(), names: Default::default() })
        }
        Request::Agents(()) => {
            Reply::Agents(LiveAgents { stamp: now.timestamp_micros(), agents: Vec::new() })
        }
        request => return Err(crewdeck_host::HostError::Refused(format!("{request:?} is not simulated"))),
    })
}

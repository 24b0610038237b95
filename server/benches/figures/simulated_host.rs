//! A host that speaks the real protocol, about worktrees that it makes up.

use crewdeck_host::wire::{PROTOCOL, PROTOCOL_HEADER, Peer};
use crewdeck_host::{
    Inspection, LiveAgents, Machine, Reply, RepoScan, Request, Terms, TranscriptListing, WorktreeScan,
};
use crewdeck_model::path::HostPath;
use crewdeck_model::reclaim::{DeepFindings, QuickFindings};
use futures_util::{SinkExt, StreamExt};
use reqwest::Method;
use serde_json::Value;
use tokio::net::TcpStream;
use tokio_tungstenite::tungstenite::client::IntoClientRequest;
use tokio_tungstenite::tungstenite::{Error, Message};
use tokio_tungstenite::{MaybeTlsStream, WebSocketStream};

use crate::harness::Server;

pub type Socket = WebSocketStream<MaybeTlsStream<TcpStream>>;

pub async fn connect(server: &Server, path: &str, token: &str) -> Socket {
    let mut request = format!("{}{path}", server.origin.replace("http", "ws")).into_client_request().unwrap();
    request.headers_mut().insert("authorization", format!("Bearer {token}").parse().unwrap());
    request.headers_mut().insert(PROTOCOL_HEADER, PROTOCOL.into());
    tokio_tungstenite::connect_async(request).await.unwrap().0
}

/// Adds a host for the person with this token, and connects it.
pub async fn join(server: &Server, person: &str) -> Socket {
    let (_, code) = server.call_as(person, "POST /hosts", Value::Null).await;
    let joined = server.request(Method::POST, "/hosts/join").json(&code).send().await.unwrap();
    connect(server, "/hosts/connect", joined.json::<Value>().await.unwrap()["token"].as_str().unwrap()).await
}

pub async fn run(number: usize, worktrees: usize, socket: Socket) {
    let (peer, outbox) = Peer::new();
    let (sink, stream) = socket.split();
    let sink = sink.with(async |text: String| Ok::<_, Error>(Message::text(text)));
    let stream = stream.map(|message| Some(message.ok()?.to_text().ok()?.to_owned()));
    peer.exchange_frames((outbox, sink, stream), |request| async move { answer(number, worktrees, request) })
        .await;
}

fn answer(number: usize, worktrees: usize, request: Request) -> Result<Reply, crewdeck_host::HostError> {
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
            let worktrees = (0..worktrees).map(worktree).collect();
            Reply::Scan(vec![Ok(RepoScan { common_dir: path("/shop/.git"), remotes: Vec::new(), worktrees })])
        }
        Request::Inspect(_) => {
            Reply::Inspect(Inspection { glance: QuickFindings::default(), depth: DeepFindings::default() })
        }
        Request::Transcripts(_) => Reply::Transcripts(TranscriptListing {
            as_of: now,
            files: Vec::new(),
            names: Default::default(),
            problems: Vec::new(),
        }),
        Request::Reclaims(()) => Reply::Reclaims(Vec::new()),
        Request::Agents(()) => Reply::Agents(LiveAgents {
            stamp: now.timestamp_micros(),
            agents: Vec::new(),
            installed: Vec::new(),
        }),
        request => return Err(crewdeck_host::HostError::Refused(format!("{request:?} is not simulated"))),
    })
}

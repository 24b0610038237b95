//! Many hosts, threads and open tabs on one server or two, and a tenth of each.

use std::sync::Arc;
use std::time::{Duration, Instant};

use crewdeck_model::live::{REST_AFTER_REDRAW_MS, Update};
use futures_util::StreamExt;
use reqwest::Method;
use serde_json::json;
use tokio::sync::mpsc;
use tokio::task::JoinSet;
use tokio_tungstenite::tungstenite::Message;

use crate::harness::*;
use crate::simulated_host::{self, connect};
use crate::{Figures, cpu, median_ms, resident_mb};

const WORKTREES_A_HOST: usize = 200;
const TABS_A_HOST: usize = 4;
const CHANGES: u32 = 30;
/// So that the changes take the default interval, which holds one whole pass.
const BETWEEN_CHANGES: Duration = Duration::from_secs(2);
/// Ten times the load, and a quarter more for noise.
const GROWTH: f64 = 12.5;

pub async fn fleet(figures: &mut Figures) {
    let small = Fleet::start(Home::on_sqlite().await, 1, 5, WORKTREES_A_HOST).await.measure().await;
    let large = Fleet::start(Home::on_sqlite().await, 1, 50, WORKTREES_A_HOST).await.measure().await;
    for (name, (small, large)) in MEASURED.into_iter().zip(small.into_iter().zip(large)) {
        figures.note(&format!("{name}, at full size"), large);
        figures.at_most("that, over the same at a tenth", large / small, GROWTH);
    }
}

pub async fn replicas(figures: &mut Figures) {
    let on_postgres = async |servers| {
        let home = Home::new().await;
        assert!(home.database_url.is_some(), "scripts/bench starts a PostgreSQL for this");
        Fleet::start(home, servers, 50, WORKTREES_A_HOST).await.measure().await
    };
    let (one, two) = (on_postgres(1).await, on_postgres(2).await);
    for (name, (one, two)) in MEASURED.into_iter().zip(one.into_iter().zip(two)) {
        figures.note(&format!("{name}, of one server"), one);
        figures.note("the same with two, over that", two / one);
    }
}

pub async fn worktrees(figures: &mut Figures) {
    let small = Fleet::start(Home::on_sqlite().await, 1, 1, 100).await;
    let large = Fleet::start(Home::on_sqlite().await, 1, 50, WORKTREES_A_HOST).await;
    let mut times = [Vec::new(), Vec::new()];
    for _ in 0..200 {
        for (fleet, times) in [&small, &large].into_iter().zip(&mut times) {
            let start = Instant::now();
            let page = fleet.servers[0].page("/worktrees").await;
            times.push(start.elapsed());
            assert_eq!(page.matches("<td class=\"cell-verdict\">").count(), 100);
        }
    }
    let [small, large] = times.map(median_ms);
    figures.note("milliseconds for the worktrees page at 100", small);
    figures.at_most("its time at 10,000, over that", large / small, 1.5);
}

/// With two servers, memory and CPU time are those of the one that needs more.
const MEASURED: [&str; 4] = [
    "MB resident",
    "median milliseconds from a change to the last tab",
    "percent of a core",
    "median milliseconds for the review queue",
];

/// Each person has a host, and uses one of the servers.
struct Fleet {
    servers: Vec<Arc<Server>>,
    people: Vec<(String, Arc<Server>)>,
    threads: usize,
    _hosts: JoinSet<()>,
    home: Home,
}

impl Fleet {
    async fn start(home: Home, replicas: usize, hosts: usize, worktrees: usize) -> Self {
        let token = home.token(&[]).await;
        let mut servers = Vec::new();
        for replica in 0..replicas {
            let mut command = home.command(&["serve"]);
            if home.database_url.is_some() {
                command.args(["--data-dir", &format!("replica-{replica}")]);
            }
            servers.push(Arc::new(Server { token: token.clone(), ..Server::start(&mut command).await }));
        }
        let mut people = Vec::new();
        let mut running = JoinSet::new();
        for (number, server) in (0..hosts).zip(servers.iter().cycle()) {
            let person = home.token(&[&format!("dev-{number}"), "--role", "member"]).await;
            running.spawn(simulated_host::run(
                number,
                worktrees,
                simulated_host::join(server, &person).await,
            ));
            people.push((person, server.clone()));
        }
        let fleet = Self { home, servers, people, threads: hosts * worktrees, _hosts: running };
        fleet.calm_down().await;
        fleet
    }

    fn cpu(&self) -> Vec<f64> {
        self.servers.iter().map(|server| cpu::of(server)).collect()
    }

    fn most_cpu_since(&self, before: &[f64]) -> f64 {
        self.cpu().iter().zip(before).map(|(now, before)| now - before).fold(0.0, f64::max)
    }

    async fn calm_down(&self) {
        let threads = format!("crewdeck_threads {}\n", self.threads);
        for _ in 0..200 {
            let before = self.cpu();
            tokio::time::sleep(Duration::from_secs(3)).await;
            if self.most_cpu_since(&before) < 0.45
                && self.servers[0].page("/metrics").await.contains(&threads)
            {
                return;
            }
        }
        panic!("the scans and inspections never ended");
    }

    async fn measure(self) -> [f64; 4] {
        let Self { home, servers, people, .. } = &self;
        let server = &servers[0];
        // One thread in ten has a PR. The last of them is pinned to the top of the board by a failure.
        let mut shown = String::new();
        for (n, thread) in server.list("/threads").await.iter().take(self.threads / 10).enumerate() {
            let number = home.github.world().open(SHOP, &format!("work-{n}")).number;
            shown = format!("PATCH /threads/{}", thread["id"].as_str().unwrap());
            server.ok(&shown, json!({ "pr_url": format!("https://github.com/{SHOP}/pull/{number}") })).await;
        }
        home.github.world().repo(SHOP).prs.last_mut().unwrap().set_checks(&[("test", "FAILURE")]);
        assert_eq!(server.refresh().await["polled"], self.threads / 10);

        let mut tabs = JoinSet::new();
        let (drawn, mut seen) = mpsc::unbounded_channel();
        for (token, server) in people.iter().flat_map(|person| [person; TABS_A_HOST]) {
            tabs.spawn(tab(server.clone(), token.clone(), drawn.clone()));
        }
        self.calm_down().await;
        let began = tokio::time::Instant::now();
        let before = self.cpu();
        let mut delays = Vec::new();
        for change in 1..=CHANGES {
            let start = Instant::now();
            server.ok(&shown, json!({ "title": format!("Change {change}.") })).await;
            for _ in 0..people.len() * TABS_A_HOST {
                assert_eq!(seen.recv().await, Some(change));
            }
            delays.push(start.elapsed());
            tokio::time::sleep_until(began + BETWEEN_CHANGES * change).await;
        }
        let online = server.list("/hosts").await.iter().filter(|host| host["online"] == true).count();
        assert_eq!(online, people.len() + 1);
        let busy = self.most_cpu_since(&before) / began.elapsed().as_secs_f64() * 100.0;
        let resident = servers.iter().map(|server| resident_mb(server)).fold(0.0, f64::max);
        tabs.shutdown().await;
        [resident, median_ms(delays), busy, page_ms(server, "/review").await]
    }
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

//! One engine with its own folder, database, GitHub and clock.

mod host;

use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, MutexGuard};
use std::time::Duration;

use crewdeck_engine::board::{Board, BoardFilter};
use crewdeck_engine::history::Message;
use crewdeck_engine::overview::Overview;
use crewdeck_engine::refresh::Report;
use crewdeck_engine::review::{Queue, ReviewFilter};
use crewdeck_engine::threads::{NewThread, ThreadChange, ThreadFilter};
use crewdeck_engine::watch::NoticeFilter;
use crewdeck_engine::{Caller, Config, Database, Engine, PageRequest};
use crewdeck_github as github;
use crewdeck_host::calls::HookReport;
use crewdeck_host::{LocalHost, RunEnd, RunOrder};
use crewdeck_model::TimeDelta;
use crewdeck_model::clock::Clock;
use crewdeck_model::history::Agent;
use crewdeck_model::id::ThreadId;
use crewdeck_model::person::Role;
use crewdeck_model::pr::{PullRequest, Status};
use crewdeck_model::thread::Thread;
use crewdeck_model::watch::{Notice, summary};
use crewdeck_model::worktree::Worktree;
use crewdeck_standin::clock::SimulatedClock;
use crewdeck_standin::git::Checkout;
use crewdeck_standin::github::{GitHub, Pr, TOKEN, World};
use crewdeck_standin::transcript::Transcript;
use crewdeck_system::{Environment, host_path};
use secrecy::ExposeSecret;
use sqlx::{AnyConnection, AssertSqlSafe, Connection, Executor};
use tempfile::TempDir;
use tokio::sync::{Barrier, OnceCell};

use self::host::TestHost;

pub const SHOP: &str = "acme/shop";

pub struct Rig {
    pub engine: Engine,
    /// The admin who owns the local host.
    pub admin: Caller,
    pub github: GitHub,
    pub root: PathBuf,
    pub setup: Setup,
    repos: Vec<PathBuf>,
    _folder: TempDir,
}

/// Each run that was started, with its end once the test has given it one.
pub type PlayedRuns = Arc<std::sync::Mutex<Vec<(RunOrder, Option<RunEnd>)>>>;

#[derive(Clone)]
pub struct Setup {
    pub database: Database,
    pub github: github::Config,
    pub env: Environment,
    pub data_dir: PathBuf,
    pub clock: SimulatedClock,
    /// How much longer the host takes to list a worktree's uncommitted files for a brief.
    pub workspace_delay: Duration,
    /// While this is set, the test plays the agents of runs, and no process is started.
    pub played_runs: Option<PlayedRuns>,
    /// What the host says it has, whatever is on this machine.
    pub installed_agents: Vec<Agent>,
    /// The next inspection meets the test here twice, before it returns its findings.
    pub held_inspection: Arc<std::sync::Mutex<Option<Arc<Barrier>>>>,
    trial_merges: Arc<AtomicUsize>,
}

impl Setup {
    pub async fn open(&self) -> crewdeck_engine::Result<Engine> {
        Engine::open(Config {
            database: self.database.clone(),
            github: self.github.clone(),
            host: Arc::new(TestHost {
                local: LocalHost::new(self.env.clone())
                    .named("dev-box")
                    .saving_in(&self.data_dir)
                    .with_profiles(Some(self.data_dir.with_file_name("workers.toml"))),
                setup: self.clone(),
            }),
            refresh_every: TimeDelta::seconds(60),
            clock: Arc::new(self.clock.clone()),
        })
        .await
    }

    /// How many the host was asked for.
    pub fn trial_merges(&self) -> usize {
        self.trial_merges.load(Ordering::SeqCst)
    }

    /// Goes behind the engine's back.
    pub async fn execute(&self, statement: &str) {
        execute(&self.database_url(), statement).await;
    }

    pub fn database_url(&self) -> String {
        match &self.database {
            Database::Sqlite(path) => format!("sqlite://{}", url::Url::from_file_path(path).unwrap().path()),
            Database::Postgres(url) => url.expose_secret().to_owned(),
        }
    }
}

async fn execute(url: &str, statement: &str) {
    sqlx::any::install_default_drivers();
    let mut connection = AnyConnection::connect(url).await.unwrap();
    connection.execute(AssertSqlSafe(statement)).await.unwrap();
    connection.close().await.unwrap();
}

/// Migrating takes longer than most tests, so each gets a copy of one store that this run has migrated.
async fn new_database(root: &Path) -> Database {
    static MIGRATED_FILE: OnceCell<Vec<u8>> = OnceCell::const_new();
    static MIGRATED_DATABASE: OnceCell<String> = OnceCell::const_new();
    let Ok(server) = std::env::var("CREWDECK_TEST_POSTGRES") else {
        let file = root.join("data/crewdeck.db");
        let migrate = async || {
            Database::Sqlite(file.clone()).migrate().await.unwrap();
            std::fs::read(&file).unwrap()
        };
        crewdeck_system::private::replace_file(&file, MIGRATED_FILE.get_or_init(migrate).await).unwrap();
        return Database::Sqlite(file);
    };
    let create = async |template: &str| {
        let name = format!("test_{}", fastrand::u64(..));
        execute(&format!("{server}/postgres"), &format!("CREATE DATABASE {name} TEMPLATE {template}")).await;
        name
    };
    let named = |name: &str| Database::Postgres(format!("{server}/{name}").into());
    let migrate = async || {
        let name = create("template1").await;
        named(&name).migrate().await.unwrap();
        name
    };
    named(&create(MIGRATED_DATABASE.get_or_init(migrate).await).await)
}

impl Rig {
    pub async fn new() -> Self {
        let folder = TempDir::new().unwrap();
        let root = folder.path().canonicalize().unwrap();
        let github = GitHub::start().await.unwrap();
        let clock = SimulatedClock::starting_now();
        github.world().clock = Some(clock.now());
        let env = Environment::isolated(&root).with("USER", "dev-a").with("GIT_ALLOW_PROTOCOL", "file");
        let mut config =
            github::Config::new(env.clone().with("GH_TOKEN", TOKEN).with("GIT_ALLOW_PROTOCOL", "file:http"))
                .with_host("github.com", github.url().parse().ok());
        config.timeout = Duration::from_secs(60);
        let setup = Setup {
            database: new_database(&root).await,
            github: config,
            env,
            data_dir: root.join("data"),
            clock,
            workspace_delay: Duration::ZERO,
            played_runs: None,
            installed_agents: Agent::ALL.to_vec(),
            held_inspection: Arc::default(),
            trial_merges: Arc::default(),
        };
        let engine = setup.open().await.unwrap();
        Self {
            admin: engine.local_owner().await.unwrap(),
            engine,
            github,
            root,
            setup,
            repos: Vec::new(),
            _folder: folder,
        }
    }

    /// A new engine on the same store, with whatever was changed in `setup`.
    pub async fn restart(&mut self) {
        self.engine.close().await;
        self.engine = self.setup.open().await.unwrap();
        self.engine.local_owner().await.unwrap();
    }

    pub fn world(&self) -> MutexGuard<'_, World> {
        self.github.world()
    }

    pub fn advance(&self, by: TimeDelta) {
        self.setup.clock.advance(by);
        self.world().clock = Some(self.setup.clock.now());
    }

    pub async fn person(&self, name: &str, role: Role) -> Caller {
        let token = self.engine.create_token(Some(name), Some(role)).await.unwrap();
        self.engine.caller_by_token(token.expose_secret()).await.unwrap().unwrap()
    }

    /// A scanned clone of `acme/shop`.
    pub async fn shop(&mut self) -> Checkout {
        self.world().repo(SHOP);
        self.repo("shop", Some("git@github.com:acme/shop.git")).await
    }

    pub async fn repo(&mut self, name: &str, origin: Option<&str>) -> Checkout {
        let repo = Checkout::init(&self.root.join(name), origin).unwrap();
        self.scan_too(&repo.path).await;
        repo
    }

    pub async fn scan_too(&mut self, path: &Path) {
        self.repos.push(path.to_owned());
        self.engine
            .start_with_repos(&self.repos.iter().map(|path| host_path(path)).collect::<Vec<_>>(), None)
            .await
            .unwrap();
    }

    pub fn worktree(&self, repo: &Checkout, branch: &str) -> Checkout {
        repo.add_worktree(&self.root.join("wt").join(branch.replace('/', "-")), branch).unwrap()
    }

    pub async fn refresh(&self) -> Report {
        self.engine.refresh(&self.admin).await.unwrap()
    }

    /// Lets this much time pass, with a tick every five seconds.
    pub async fn run_for(&self, seconds: i64) {
        for _ in 0..seconds / 5 {
            self.advance(TimeDelta::seconds(5));
            self.engine.loops().poller.tick().await.unwrap();
        }
    }

    pub async fn create(&self, new: NewThread) -> ThreadId {
        self.engine.create_thread(&self.admin, new).await.unwrap().id
    }

    pub async fn lead(&self, title: &str) -> ThreadId {
        self.create(titled(title)).await
    }

    /// Opens a PR in `acme/shop`, and makes a thread for it under `lead`, titled as its branch.
    pub async fn worker(&self, lead: Option<&ThreadId>, branch: &str) -> ThreadId {
        let number = self.world().open(SHOP, branch).number;
        self.create(NewThread { lead_id: lead.cloned(), pr_url: Some(url(SHOP, number)), ..titled(branch) })
            .await
    }

    pub async fn change(&self, id: &ThreadId, change: ThreadChange) -> Thread {
        self.engine.change_thread(&self.admin, id, change).await.unwrap()
    }

    pub async fn archive(&self, id: &ThreadId) {
        self.change(id, ThreadChange { archived: Some(true), ..ThreadChange::default() }).await;
    }

    pub async fn watch(&self, id: &ThreadId, watched: bool) {
        self.engine.set_watches(&self.admin, std::slice::from_ref(id), watched).await.unwrap();
    }

    pub async fn thread(&self, id: &ThreadId) -> Thread {
        self.engine.thread(&self.admin, id).await.unwrap()
    }

    pub async fn pr(&self, id: &ThreadId) -> PullRequest {
        self.thread(id).await.pr.unwrap()
    }

    pub async fn status(&self, id: &ThreadId) -> Status {
        self.pr(id).await.last_known().unwrap().clone()
    }

    /// Returns whose turn the thread's PR is, and why.
    pub async fn verdict(&self, id: &ThreadId) -> String {
        let verdict = self.pr(id).await.verdict().unwrap();
        format!("{}: {}", verdict.turn(), verdict.why)
    }

    pub async fn queue(&self, caller: &Caller) -> Queue {
        self.engine.review_queue(caller, &ReviewFilter::default(), 0, None).await.unwrap()
    }

    pub async fn overview(&self) -> Overview {
        self.engine.overview(&self.admin).await.unwrap()
    }

    pub async fn threads(&self) -> Vec<Thread> {
        self.engine.threads(&self.admin, &ThreadFilter::default(), everything()).await.unwrap().items
    }

    pub async fn on_branch(&self, branch: &str) -> Thread {
        self.threads().await.into_iter().rfind(|thread| thread.branch() == Some(branch)).unwrap()
    }

    pub async fn worktrees(&self) -> Vec<Worktree> {
        self.engine
            .worktrees(&self.admin, everything())
            .await
            .unwrap()
            .items
            .into_iter()
            .map(|listing| listing.worktree)
            .collect()
    }

    pub async fn board(&self) -> Board {
        self.engine.board(&self.admin, &BoardFilter::default()).await.unwrap()
    }

    pub async fn messages(&self, id: &ThreadId) -> Vec<Message> {
        self.engine.messages(&self.admin, id, everything()).await.unwrap().items
    }

    /// The text of each message, with spaces between.
    pub async fn said(&self, id: &ThreadId) -> String {
        self.messages(id).await.into_iter().map(|message| message.text).collect::<Vec<_>>().join(" ")
    }

    pub fn session(&self, cwd: &Path, id: &str) -> Transcript {
        Transcript::new(&self.root, cwd, id)
    }

    /// The titles of the threads that this person finds.
    pub async fn found(&self, caller: &Caller, search: &str) -> Vec<String> {
        let filter = ThreadFilter { search: Some(search.into()), ..ThreadFilter::default() };
        let threads = self.engine.threads(caller, &filter, everything()).await.unwrap();
        threads.items.into_iter().map(|thread| thread.title).collect()
    }

    /// Returns the hook's answer, once its report is stored.
    pub async fn hook(&self, report: HookReport) -> Option<String> {
        let answer = self.engine.answer_hook(&self.admin, report).await.unwrap();
        // A write waits for the one that is under way.
        self.setup.execute("UPDATE store_state SET revision = revision").await;
        answer
    }

    pub async fn notices(&self) -> Vec<Notice> {
        self.engine.notices(&self.admin, &NoticeFilter::default(), everything()).await.unwrap().items
    }

    /// Changes PR `number` of `acme/shop`, refreshes, and gives the new notices in words, with `!`
    /// after one that wakes.
    pub async fn news(&self, number: u32, change: impl FnOnce(&mut Pr)) -> Vec<String> {
        let before = self.notices().await.len();
        change(self.world().pr(SHOP, number));
        self.refresh().await;
        self.notices().await[before..]
            .iter()
            .map(|notice| summary(&notice.signals) + if notice.wakes() { "!" } else { "" })
            .collect()
    }
}

/// The tests run no loops, so they take each loop's step by hand, on every host of the server.
pub trait EachWorker {
    async fn deliver(&self) -> crewdeck_engine::Result<()>;
    async fn inspect_due(&self) -> crewdeck_engine::Result<()>;
    async fn reclaim_queued(&self) -> crewdeck_engine::Result<()>;
    /// Returns the shortest wait that a worker asks for.
    async fn follow_transcripts(&self) -> crewdeck_engine::Result<Duration>;
}

impl EachWorker for Engine {
    async fn deliver(&self) -> crewdeck_engine::Result<()> {
        for worker in self.loops().fleet.workers().await? {
            worker.deliver().await?;
        }
        Ok(())
    }

    async fn inspect_due(&self) -> crewdeck_engine::Result<()> {
        for worker in self.loops().fleet.workers().await? {
            worker.inspect_due().await?;
        }
        Ok(())
    }

    async fn reclaim_queued(&self) -> crewdeck_engine::Result<()> {
        for worker in self.loops().fleet.workers().await? {
            worker.reclaim_queued().await?;
        }
        Ok(())
    }

    async fn follow_transcripts(&self) -> crewdeck_engine::Result<Duration> {
        let mut wait = Duration::MAX;
        for worker in self.loops().fleet.workers().await? {
            wait = wait.min(worker.follow_transcripts().await?);
        }
        Ok(wait)
    }
}

/// Every test ends by comparing the stored board with one that is made from nothing.
impl Drop for Rig {
    fn drop(&mut self) {
        if !std::thread::panicking() {
            crate::projection::assert_equals_a_fresh_one(&self.setup);
        }
    }
}

pub const NOTHING: [&str; 0] = [];

pub fn titled(title: &str) -> NewThread {
    NewThread { title: title.into(), ..NewThread::default() }
}

pub fn url(repo: &str, number: u32) -> String {
    format!("https://github.com/{repo}/pull/{number}")
}

pub fn everything() -> PageRequest {
    PageRequest::new(Some(1_000), None).unwrap()
}

pub fn fail(pr: &mut Pr) {
    pr.set_checks(&[("test", "FAILURE")]);
}

pub fn pass(pr: &mut Pr) {
    pr.set_checks(&[("test", "SUCCESS")]);
}

pub fn approve(pr: &mut Pr) {
    pr.review("dev-c", "APPROVED");
}

pub fn merge(pr: &mut Pr) {
    (pr.state, pr.finished_at) = ("MERGED".into(), Some(pr.created_at));
}

#[track_caller]
pub fn assert_says(message: impl ToString, part: &str) {
    let message = message.to_string();
    assert!(message.contains(part), "{message:?} does not say {part:?}");
}

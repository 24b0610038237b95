//! Everything in Crewdeck that has an effect. Each use case is one method of [`Engine`], which takes
//! who is asking and checks what they may do. There is no Leptos and no HTTP route here.

#[macro_use]
mod store;

pub mod agents;
pub mod audit;
mod background;
pub mod board;
mod clock;
mod consent;
mod days;
mod environment;
mod error;
pub mod fleet;
pub mod github;
pub mod health;
pub mod history;
pub mod host;
mod http;
mod ids;
pub mod overview;
mod page;
pub mod people;
pub mod private;
mod prs;
mod reclaim;
pub mod refresh;
pub mod repo_rules;
pub mod repos;
pub mod review;
pub mod runs;
pub mod sessions;
pub mod threads;
pub mod transcript;
pub mod usage;
pub mod watch;
pub mod worktrees;

use std::sync::Arc;

use crewdeck_model::pr::cadence::Cadence;
use crewdeck_model::{Time, TimeDelta};
use tokio::sync::watch::Receiver;

pub use self::clock::Clock;
pub use self::environment::Environment;
pub use self::error::{Error, Result};
pub use self::http::{http_client, http_client_builder};
pub use self::ids::new_secret;
pub use self::page::{Page, PageRequest};
pub use self::people::Caller;
pub use self::store::Database;
pub use self::store::copy::{back_up, copy};

pub struct Config {
    pub database: Database,
    pub github: github::Config,
    /// The machine that the server runs on.
    pub host: Arc<dyn host::Host>,
    pub refresh_every: TimeDelta,
    pub clock: Clock,
}

/// A handle: clones share one engine.
#[derive(Clone)]
pub struct Engine(Arc<Parts>);

struct Parts {
    store: store::Store,
    github: github::GitHub,
    /// This machine. Work on it goes through its [`fleet::Link`], which only one server holds.
    host: Arc<dyn host::Host>,
    http: reqwest::Client,
    clock: Clock,
    cadence: Cadence,
    passes: refresh::Passes,
    links: fleet::Links,
    tasks: health::Tasks,
    workspaces: history::Workspaces,
}

impl Engine {
    /// Opens the store and brings it up to date. Nothing runs until [`Engine::run`].
    pub async fn open(config: Config) -> Result<Self> {
        let http = http_client(config.github.timeout)?;
        let cadence = Cadence { origin: config.clock.now(), interval: config.refresh_every };
        let mut store = store::Store::open(&config.database, config.clock.clone()).await?;
        store.overdue_after = cadence.overdue_after();
        let engine = Self(Arc::new(Parts {
            store,
            github: github::GitHub::new(config.github, http.clone()),
            host: config.host,
            http,
            cadence,
            clock: config.clock,
            passes: refresh::Passes::default(),
            links: Default::default(),
            tasks: Default::default(),
            workspaces: Default::default(),
        }));
        engine.sort_words().await?;
        let last_pass = engine.read().await?.one(sql!("SELECT refreshed_at FROM store_state")).await?;
        if let (Some(last_pass),) = last_pass {
            engine.0.clock.resume_from(last_pass);
        }
        Ok(engine)
    }

    pub fn now(&self) -> Time {
        self.0.clock.now()
    }

    /// The store's revision, which rises with every change that a page could show.
    pub fn changes(&self) -> Receiver<i64> {
        self.0.store.changes()
    }

    /// Why passes cannot write to the store, while that is so. No revision can announce it.
    pub fn store_failure(&self) -> Receiver<Option<String>> {
        self.0.store.failure.subscribe()
    }

    /// How many SQL statements this engine has run.
    pub fn statements_run(&self) -> u64 {
        self.0.store.statements_run()
    }

    /// Waits for the scans and reclaims that are under way.
    pub async fn drain(&self) {
        for link in self.0.links.all() {
            drop(link.scanning().await);
        }
    }

    /// Closes the database, leaving SQLite's in one file.
    pub async fn close(&self) {
        self.0.store.close().await;
    }

    async fn read(&self) -> Result<store::Db<'_>> {
        self.0.store.read().await
    }

    fn read_with_others(&self) -> store::Db<'_> {
        self.0.store.read_with_others()
    }

    async fn write(&self) -> Result<store::Tx<'_>> {
        self.0.store.write().await
    }
}

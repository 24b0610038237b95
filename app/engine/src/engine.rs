//! The facade: opening it and closing it. Its use cases are in the modules after this one.

use std::collections::BTreeSet;
use std::sync::Arc;

use crewdeck_code::{CACHE_BYTES, Cache};
use crewdeck_github::GitHub;
use crewdeck_host::Host;
use crewdeck_model::clock::Clock;
use crewdeck_model::id::ThreadId;
use crewdeck_model::pr::cadence::Cadence;
use crewdeck_model::{Time, TimeDelta};
use crewdeck_system::local_path;
use tokio::sync::watch::Receiver;

use crate::clock::ClockMonitor;
use crate::fleet::{Fleet, Workspaces};
use crate::merge_offers::MergeOffers;
use crate::poller::Poller;
use crate::recent_secrets::RecentSecrets;
use crate::services::Services;
use crate::steps::search_index;
use crate::store::{Database, Db, Store, Tx};
use crate::{Error, Result, boxed};

pub struct Config {
    pub database: Database,
    pub github: crewdeck_github::Config,
    /// The machine that the server runs on.
    pub host: Arc<dyn Host>,
    pub refresh_every: TimeDelta,
    pub clock: Arc<dyn Clock>,
}

/// Clones share one engine.
#[derive(Clone)]
pub struct Engine {
    pub(crate) services: Arc<Services>,
    pub(crate) fleet: Arc<Fleet>,
    pub(crate) poller: Arc<Poller>,
    pub(crate) workspaces: Arc<Workspaces>,
    pub(crate) recent_secrets: Arc<RecentSecrets>,
    pub(crate) merge_offers: Arc<MergeOffers>,
    /// A hook that has had its answer holds this until its report is stored. Each request to this server waits
    /// for it, so as not to find the store as it was before that hook.
    pub(crate) answered_early: Arc<tokio::sync::RwLock<()>>,
}

impl Engine {
    /// Opens the store and brings it up to date. Nothing runs until its `Loops` are run.
    pub async fn open(config: Config) -> Result<Self> {
        let http = crewdeck_http::http_client(config.github.timeout)
            .map_err(|error| Error::Unavailable(error.to_string()))?;
        let cadence = Cadence { origin: config.clock.now(), interval: config.refresh_every };
        let mut store = Store::open(&config.database, config.clock.clone()).await?;
        store.overdue_after = cadence.overdue_after();
        store.follow_changed_rules().await?;
        search_index::sort_by_audience(&store).await?;
        let (last_pass,) = store.read().await?.one(sql!("SELECT refreshed_at FROM store_state")).await?;
        let data_dir = config.host.describe(()).await?.data_dir;
        let code = data_dir.map(|folder| {
            Cache::new(local_path(&folder).join("code"), config.github.env.clone(), CACHE_BYTES)
        });
        let services = Arc::new(Services {
            store,
            github: GitHub::new(config.github, http.clone()),
            http,
            code,
            cadence,
            clock_monitor: ClockMonitor::new(config.clock, last_pass),
            tasks: Default::default(),
        });
        let fleet = Arc::new(Fleet::new(services.clone(), config.host));
        let poller = Arc::new(Poller::new(services.clone(), fleet.clone()));
        Ok(Self {
            services,
            fleet,
            poller,
            workspaces: Arc::default(),
            recent_secrets: Arc::default(),
            merge_offers: Arc::default(),
            answered_early: Arc::default(),
        })
    }

    pub fn now(&self) -> Time {
        self.services.store.now()
    }

    /// Watches the store's revision, which rises with every change that a page could show.
    pub fn changes(&self) -> Receiver<i64> {
        self.services.store.changes()
    }

    /// Returns the threads whose pages alone could show the changes after one revision and up to another, or `None` if
    /// any page could.
    pub fn threads_changed_between(&self, after: i64, through: i64) -> Option<BTreeSet<ThreadId>> {
        self.services.store.revisions.threads_between(after, through)
    }

    /// Watches why passes cannot write to the store, while that is so. No revision can announce it.
    pub fn store_failure(&self) -> Receiver<Option<String>> {
        self.services.store.failure.subscribe()
    }

    pub fn statements_run(&self) -> u64 {
        self.services.store.statements_run()
    }

    /// Waits for the scans and reclaims that are under way.
    #[boxed]
    pub async fn drain(&self) {
        for worker in self.fleet.connected() {
            drop(worker.lock_scans().await);
        }
    }

    /// Closes the database, leaving SQLite's in one file.
    #[boxed]
    pub async fn close(&self) {
        self.services.store.close().await;
    }

    pub(crate) async fn read(&self) -> Result<Db<'_>> {
        self.services.store.read().await
    }

    pub(crate) fn read_with_others(&self) -> Db<'_> {
        self.services.store.read_with_others()
    }

    pub(crate) async fn write(&self) -> Result<Tx<'_>> {
        self.services.store.write().await
    }
}

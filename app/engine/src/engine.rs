//! The facade: opening it, running its loops, and closing it. Its use cases are in the modules after this one.

use crewdeck_code::{CACHE_BYTES, Cache};
use crewdeck_system::local_path;
use std::sync::Arc;
use std::time::Duration;

use crewdeck_github::GitHub;
use crewdeck_host::Host;
use crewdeck_model::clock::Clock;
use crewdeck_model::pr::cadence::Cadence;
use crewdeck_model::usage::KEPT_FOR;
use crewdeck_model::{Time, TimeDelta};
use tokio::sync::watch::Receiver;

use crate::chat::ChatSender;
use crate::clock::ClockMonitor;
use crate::fleet::{Fleet, ForwardedCall, Workspaces};
use crate::poller::Poller;
use crate::recent_secrets::RecentSecrets;
use crate::services::Services;
use crate::steps::search_index;
use crate::store::{Database, Db, Store, Tx, tables};
use crate::worker::HostWorker;
use crate::{Error, Result, forwarding};

const PULSE_EVERY: Duration = Duration::from_secs(2);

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
}

impl Engine {
    /// Opens the store and brings it up to date. Nothing runs until [`Engine::run`].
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
        Ok(Self { services, fleet, poller, workspaces: Arc::default(), recent_secrets: Arc::default() })
    }

    /// Runs every loop, and never returns. A step that fails is logged, counted and tried again.
    pub async fn run(&self) {
        let services = &self.services;
        let chat = self.chat();
        let engine = self.clone();
        let answer = move |request| {
            let engine = engine.clone();
            async move { engine.answer_forwarded(request).await }
        };
        tokio::join!(
            self.fleet.run(),
            self.poller.run(),
            forwarding::serve(services, answer),
            self.keep_pulsing(),
            services.after_each_change(|| self.step_as_poller("usage", self.drop_old_usage())),
            services.after_each_change(|| self.step_as_poller("chat", chat.deliver())),
        );
    }

    pub fn poller(&self) -> &Poller {
        &self.poller
    }

    pub fn chat(&self) -> ChatSender {
        ChatSender::new(self.services.clone())
    }

    /// Returns the workers of the hosts that this server looks after.
    pub async fn workers(&self) -> Result<Vec<Arc<HostWorker>>> {
        self.fleet.workers().await
    }

    pub fn now(&self) -> Time {
        self.services.store.now()
    }

    /// Watches the store's revision, which rises with every change that a page could show.
    pub fn changes(&self) -> Receiver<i64> {
        self.services.store.changes()
    }

    /// Watches why passes cannot write to the store, while that is so. No revision can announce it.
    pub fn store_failure(&self) -> Receiver<Option<String>> {
        self.services.store.failure.subscribe()
    }

    pub fn statements_run(&self) -> u64 {
        self.services.store.statements_run()
    }

    /// Waits for the scans and reclaims that are under way.
    pub async fn drain(&self) {
        for worker in self.fleet.connected() {
            drop(worker.lock_scans().await);
        }
    }

    /// Closes the database, leaving SQLite's in one file.
    pub async fn close(&self) {
        self.services.store.close().await;
    }

    pub async fn drop_old_usage(&self) -> Result<()> {
        let old = || sql!("created_at <= ?", self.now() - KEPT_FOR);
        if self.read().await?.exists(sql!("SELECT 1 FROM usage_events WHERE ").then(old())).await? {
            let mut tx = self.write().await?;
            tables::usage_events::delete_where(&mut tx, old()).await?;
            tx.commit().await?;
        }
        Ok(())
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

    async fn answer_forwarded(&self, call: ForwardedCall) -> Result<serde_json::Value> {
        match call {
            ForwardedCall::Refresh => forwarding::to_json(self.poller.full_pass().await?),
            ForwardedCall::OnHost(host, job) => self.fleet.run_forwarded(&host, *job).await,
        }
    }

    async fn keep_pulsing(&self) {
        loop {
            self.services.clock_monitor.pulse();
            tokio::time::sleep(PULSE_EVERY).await;
        }
    }

    /// Of several servers on one store, only the one that polls takes the step.
    async fn step_as_poller(&self, task: &'static str, step: impl Future<Output = Result<()>>) {
        let if_poller = async { if self.poller.is_here().await? { step.await } else { Ok(()) } };
        self.services.tasks.step(task, if_poller).await;
    }
}

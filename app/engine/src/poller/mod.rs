//! The loop of passes. A pass scans the disks, asks GitHub, and stores what it says. Passes never overlap,
//! and of several servers on one store only one runs them.

mod adopt;
mod bases;
mod bind;
mod details;
mod discussions;
mod findings;
mod pass;
mod poll;
mod record;
mod search;
mod stuck;
mod survey;
mod targets;
mod trial_merges;
mod webhooks;

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use crewdeck_model::{Time, TimeDelta};
use tokio::sync::Mutex;
use tokio::time::Instant;

use self::findings::FindingReader;
use self::pass::{Pass, Trigger};
use crate::fleet::{Fleet, ForwardedCall};
use crate::services::Services;
use crate::store::{Channel, Db, Sql, Tx};
use crate::{Error, Result, boxed, forwarding};

const TICKS_PER_INTERVAL: i32 = 12;
/// Webhooks come in bursts and each poll costs a point, so the ticks that they cause keep their distance.
const EARLY_TICK_AT_MOST_EVERY: Duration = Duration::from_secs(3);
/// This keeps a timer that fires early from landing before its time.
const TIMER_MARGIN: TimeDelta = TimeDelta::milliseconds(15);

#[derive(Debug, Clone, Default, PartialEq, serde::Serialize, serde::Deserialize)]
pub struct Report {
    /// PRs that GitHub answered for.
    pub polled: u64,
    pub errors: Vec<String>,
    /// The end of a pause that GitHub asked for.
    pub paused_until: Option<Time>,
}

pub struct Poller {
    services: Arc<Services>,
    fleet: Arc<Fleet>,
    /// Each pass holds this while it runs.
    last: Mutex<LastPasses>,
    full_passes_begun: AtomicU64,
    findings: Arc<FindingReader>,
    webhook_allowance: parking_lot::Mutex<webhooks::Allowance>,
}

#[derive(Default)]
struct LastPasses {
    /// The number and the report of the last pass that someone asked for.
    requested: Option<(u64, Report)>,
    /// When the interval, and the half interval, began in which the last tick fell.
    interval: Option<Time>,
    half_interval: Option<Time>,
}

impl Poller {
    pub(crate) fn new(services: Arc<Services>, fleet: Arc<Fleet>) -> Self {
        Self {
            findings: Arc::new(FindingReader::new(services.clone())),
            services,
            fleet,
            last: Mutex::default(),
            full_passes_begun: 0.into(),
            webhook_allowance: Default::default(),
        }
    }

    /// Ticks twelve times an interval, and sooner when a commit has made something due. It never returns.
    pub(crate) async fn run(&self) {
        let cadence = self.services.cadence;
        let step = cadence.interval / TICKS_PER_INTERVAL;
        let mut has_work = self.services.store.subscribe(Channel::Poller);
        let mut known_errors = Vec::new();
        let mut next_early_tick = Instant::now();
        loop {
            let report = self.services.tasks.step("refresh", Box::pin(self.tick())).await;
            let has_failed = report.is_none();
            match report {
                Some(Report { errors, polled, .. }) if polled > 0 || !errors.is_empty() => {
                    for error in errors.iter().filter(|error| !known_errors.contains(*error)) {
                        tracing::warn!("{error}");
                    }
                    known_errors = errors;
                }
                Some(_) => {}
                // The pass that failed may have been a whole one.
                None => self.last.lock().await.interval = None,
            }
            let now = self.now();
            let until_next_tick =
                (cadence.floor(now, step) + step - now + TIMER_MARGIN).to_std().unwrap_or_default();
            let early = async {
                tokio::time::sleep_until(next_early_tick).await;
                if !has_failed {
                    has_work.wait(Duration::MAX).await;
                }
            };
            if tokio::time::timeout(until_next_tick, early).await.is_ok() {
                next_early_tick = Instant::now() + EARLY_TICK_AT_MOST_EVERY;
            }
        }
    }

    /// Does whatever is due at this moment.
    #[boxed]
    pub async fn tick(&self) -> Result<Report> {
        let Services { store, cadence, clock_monitor, .. } = &*self.services;
        clock_monitor.pulse();
        let mut last = self.last.lock().await;
        if self.fleet.polling_server().await? != store.server {
            last.interval = None;
            last.half_interval = None;
            store.catch_up().await.inspect_err(|error| store.note_failure(error))?;
            store.clear_failure();
            return Ok(Report::default());
        }
        let now = self.now();
        let interval = cadence.floor(now, cadence.interval);
        let half_interval = cadence.floor(now, cadence.interval / 2);
        let is_new_interval = last.interval.replace(interval) != Some(interval);
        // After a pass that ended late, another batch would only hold up the next one.
        let is_new_half = last.half_interval.replace(half_interval) != Some(half_interval)
            && now - half_interval < cadence.interval / 4;
        // Only a whole pass shows that a store which failed works again.
        let trigger = if is_new_interval || store.failure.borrow().is_some() {
            Trigger::Interval
        } else if is_new_half {
            Trigger::MidInterval
        } else {
            Trigger::Due
        };
        Pass::run(self, trigger).await
    }

    /// Waits for a full pass on whichever server polls.
    pub(crate) async fn refresh(self: &Arc<Self>) -> Result<Report> {
        loop {
            let server = self.fleet.polling_server().await?;
            if server == self.services.store.server {
                return self.full_pass().await;
            }
            if let Some(report) =
                forwarding::ask(&self.services, server, ForwardedCall::Refresh, Duration::ZERO).await?
            {
                return Ok(report);
            }
        }
    }

    /// Waits for a full pass that begins after this call. Callers who wait together share one.
    pub(crate) async fn full_pass(self: &Arc<Self>) -> Result<Report> {
        let poller = self.clone();
        let begun = self.full_passes_begun.load(Ordering::SeqCst);
        // It has a task of its own, so that a caller who hangs up does not cut the pass short.
        let pass = tokio::spawn(async move {
            let mut last = poller.last.lock().await;
            if let Some((number, report)) = &last.requested
                && *number > begun
            {
                return Ok(report.clone());
            }
            let number = poller.full_passes_begun.fetch_add(1, Ordering::SeqCst) + 1;
            poller.services.github.forget_tokens().await;
            let report = Pass::run(&poller, Trigger::Requested).await?;
            last.requested = Some((number, report.clone()));
            Ok(report)
        });
        pass.await.map_err(|error| {
            Error::Unavailable(format!("The refresh broke off: {error}. The server's log has the cause."))
        })?
    }

    /// Says whether this server is the one that polls.
    pub(crate) async fn is_here(&self) -> Result<bool> {
        self.read().await?.exists(self.is_stored_poller()).await
    }

    fn now(&self) -> Time {
        self.services.store.now()
    }

    async fn read(&self) -> Result<Db<'_>> {
        self.services.store.read().await
    }

    /// Fails once another server polls. A poller that stalled and was replaced holds readings older than
    /// the store's, from which a notice could follow a second time.
    async fn write(&self) -> Result<Tx<'_>> {
        let mut tx = self.services.store.write().await?;
        if tx.exists(self.is_stored_poller()).await? {
            return Ok(tx);
        }
        Err(Error::Unavailable("Another server has taken over the polling, so this pass was dropped.".into()))
    }

    fn is_stored_poller(&self) -> Sql {
        sql!("SELECT 1 FROM store_state WHERE poller = ?", self.services.store.server)
    }
}

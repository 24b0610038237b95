//! All that a server does on one host: scanning, reading transcripts, delivering, running and reclaiming.
//! A worker goes by what is stored, so it does the same after a crash, on another replica, or when its host
//! comes back.

mod deliveries;
mod discover;
pub(crate) mod inspect;
mod live_agents;
mod moved_repos;
mod new_thread;
mod reclaim;
mod runs;
mod sessions;

use std::sync::Arc;
use std::sync::atomic::{AtomicI64, Ordering};

use crewdeck_host::{Host, Look, Machine};
use crewdeck_model::id::{HostId, PersonId};
use crewdeck_model::{Time, TimeDelta};
use tokio::sync::{Mutex, MutexGuard, watch};
use tracing::{Instrument, Span};

pub(crate) use self::new_thread::resolve_path;
use crate::ids::new_number;
use crate::services::Services;
use crate::store::{Db, Tx};
use crate::{Error, Result, boxed};

/// A smaller difference may be the network's delay.
const CLOCKS_AGREE_WITHIN: TimeDelta = TimeDelta::seconds(10);

/// A worker lasts for one connection of its host.
pub struct HostWorker {
    services: Arc<Services>,
    pub(crate) id: HostId,
    pub(crate) is_local: bool,
    pub(crate) host: Arc<dyn Host>,
    /// The random number by which the store knows this connection from a later one.
    pub(crate) connection: i64,
    pub(crate) span: Span,
    owner_id: PersonId,
    shares_words: bool,
    shares_evidence: bool,
    allows_reclaims: bool,
    since: Time,
    /// This is held while transcripts are listed or read, and is taken before `scanning`. It holds the
    /// host's time of the last listing.
    following: Mutex<Option<Time>>,
    /// This is held by a pass's work here, so that passes do not pile up on a slow host.
    sweeping: Mutex<()>,
    delivering: Mutex<()>,
    scanning: Mutex<()>,
    clock_ahead_ms: AtomicI64,
    retired: watch::Sender<bool>,
}

/// Each scan and each change to a worktree holds this, so that none records what another has outdated.
pub(crate) struct ScanLock<'w>(#[expect(dead_code, reason = "it is only held")] MutexGuard<'w, ()>);

impl HostWorker {
    pub(crate) fn new(
        services: Arc<Services>,
        id: &HostId,
        owner_id: &PersonId,
        is_local: bool,
        host: Arc<dyn Host>,
        machine: &Machine,
    ) -> Result<Self> {
        let worker = Self {
            since: services.store.now(),
            services,
            id: id.clone(),
            is_local,
            host,
            connection: new_number()?,
            span: tracing::info_span!(parent: None, "host", %id),
            owner_id: owner_id.clone(),
            shares_words: machine.terms.shares_words,
            shares_evidence: machine.terms.shares_evidence,
            allows_reclaims: machine.terms.allows_reclaims,
            following: Mutex::default(),
            sweeping: Mutex::default(),
            delivering: Mutex::default(),
            scanning: Mutex::default(),
            clock_ahead_ms: 0.into(),
            retired: watch::Sender::default(),
        };
        worker.compare_clocks(machine.now, worker.since);
        Ok(worker)
    }

    /// Runs the worker's loops until it is retired.
    #[boxed]
    pub(crate) async fn run(&self) {
        // The server's own machine is swept by the first pass anyway.
        let first_sweep = async {
            if !self.is_local {
                self.step("hosts", Box::pin(self.sweep(false))).await;
            }
        };
        // The futures are boxed, as they are too large to be moved about on a stack.
        let loops = async {
            tokio::join!(
                first_sweep,
                Box::pin(self.keep_following_transcripts()),
                Box::pin(self.keep_delivering()),
                self.services.after_each_change(|| self.step("inspect", Box::pin(self.inspect_due()))),
                self.services.after_each_change(|| self.step("reclaim", Box::pin(self.reclaim_queued()))),
            )
        };
        let mut retired = self.retired.subscribe();
        tokio::select! {
            _ = loops.instrument(self.span.clone()) => {}
            _ = async { retired.wait_for(|retired| *retired).await.is_ok() } => {}
        }
    }

    /// Takes a pass's look at the host. Returns what could not be read.
    #[boxed]
    pub(crate) async fn sweep(&self, asked: bool) -> Result<Vec<String>> {
        let Some(_sweeping) = self.turn_to_sweep(asked).await else { return Ok(Vec::new()) };
        // This writes nothing to the store, so it can make room on a disk that is full.
        self.free_due().await?;
        let mut errors = self.discover(if asked { Look::Afresh } else { Look::AtChanges }).await?;
        if asked {
            self.measure_again().await?;
        }
        errors.extend(self.look_for_sessions(asked).await?);
        self.look_at_agents().await?;
        Ok(errors)
    }

    pub(crate) fn retire(&self) {
        self.retired.send_replace(true);
    }

    pub(crate) fn is_retired(&self) -> bool {
        *self.retired.borrow()
    }

    /// Says whether the store still has this connection as the host's.
    pub(crate) async fn is_current(&self, db: &mut Db<'_>) -> Result<bool> {
        db.exists(sql!("SELECT 1 FROM hosts WHERE id = ? AND link = ?", self.id, self.connection)).await
    }

    pub(crate) async fn lock_scans(&self) -> ScanLock<'_> {
        ScanLock(self.scanning.lock().await)
    }

    fn now(&self) -> Time {
        self.services.store.now()
    }

    async fn read(&self) -> Result<Db<'_>> {
        self.services.store.read().await
    }

    /// Fails once the host has a newer connection, so that what this worker learned is not recorded late.
    async fn write(&self) -> Result<Tx<'_>> {
        let mut tx = self.services.store.write().await?;
        if self.is_current(&mut tx).await? {
            return Ok(tx);
        }
        self.retire();
        Err(Error::Unavailable("The host has connected anew. Try again.".into()))
    }

    /// A laptop's trouble is not the server's, so it does not count against the server's health.
    async fn step<T>(&self, task: &'static str, step: impl Future<Output = Result<T>>) -> Option<T> {
        if self.is_local {
            return self.services.tasks.step(task, step).await;
        }
        let outcome = step.await;
        if let Err(error) = &outcome
            && self.host.is_connected()
        {
            tracing::warn!(task, "{error}");
        }
        outcome.ok()
    }

    /// A scheduled pass leaves out a host that is still busy with the last one.
    async fn turn_to_sweep(&self, asked: bool) -> Option<MutexGuard<'_, ()>> {
        if asked { Some(self.sweeping.lock().await) } else { self.sweeping.try_lock().ok() }
    }

    /// Returns how far the host's clock is ahead of the server's.
    fn clock_ahead(&self) -> TimeDelta {
        TimeDelta::milliseconds(self.clock_ahead_ms.load(Ordering::Relaxed))
    }

    /// Converts a time by the host's clock into one by the server's.
    fn our_time(&self, theirs: Time) -> Time {
        theirs.checked_sub_signed(self.clock_ahead()).unwrap_or(theirs)
    }

    fn compare_clocks(&self, theirs: Time, ours: Time) {
        let ahead = theirs - ours;
        let differs = !self.is_local && ahead.abs() > CLOCKS_AGREE_WITHIN;
        self.clock_ahead_ms.store(if differs { ahead.num_milliseconds() } else { 0 }, Ordering::Relaxed);
    }
}

//! Passes: scan the disks, ask GitHub, store what it says. Passes never overlap.

mod adopt;
mod bases;
mod bind;
mod details;
mod hasten;
mod pass;
mod poll;
mod record;
mod search;

use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use crewdeck_model::person::Need;
use crewdeck_model::{Time, TimeDelta};
use tokio::sync::{Mutex, Notify};
use tokio::time::Instant;

pub use self::hasten::Hint;
use self::pass::{Occasion, Pass};
use crate::{Caller, Engine, Error, Result, board};

const WAKE_AT_MOST_EVERY: Duration = Duration::from_secs(3);

#[derive(Debug, Clone, Default, PartialEq, serde::Serialize, serde::Deserialize)]
pub struct Report {
    /// PRs that GitHub answered for.
    pub polled: u64,
    pub errors: Vec<String>,
    /// The end of a pause that GitHub asked for.
    pub paused_until: Option<Time>,
}

#[derive(Default)]
pub(crate) struct Passes {
    running: Mutex<Last>,
    full_passes_begun: AtomicU64,
    wake: Notify,
    hastening: Mutex<hasten::Allowance>,
}

#[derive(Default)]
struct Last {
    /// Its number, and how it went.
    full_pass: Option<(u64, Report)>,
    beat: Option<Time>,
    half_beat: Option<Time>,
}

impl Engine {
    /// Waits for a full pass that begins after this call. Callers who wait together share one.
    pub async fn refresh(&self, caller: &Caller) -> Result<Report> {
        caller.require(Need::Member, "start a refresh")?;
        loop {
            let poller = self.poller().await?;
            if poller == self.0.store.server {
                return self.full_pass().await;
            }
            if let Some(report) = self.ask_for_refresh(poller).await? {
                return Ok(report);
            }
        }
    }

    pub(crate) async fn full_pass(&self) -> Result<Report> {
        let (engine, begun) = (self.clone(), self.0.passes.full_passes_begun.load(Ordering::SeqCst));
        // A task of its own, so that a caller who hangs up does not cut the pass short.
        let pass = tokio::spawn(async move {
            let passes = &engine.0.passes;
            let mut last = passes.running.lock().await;
            if let Some((_, report)) = last.full_pass.as_ref().filter(|(number, _)| *number > begun) {
                return Ok(report.clone());
            }
            let number = passes.full_passes_begun.fetch_add(1, Ordering::SeqCst) + 1;
            engine.0.github.forget_tokens().await;
            let report = Pass::run(&engine, Occasion::Asked).await?;
            last.full_pass = Some((number, report.clone()));
            Ok(report)
        });
        pass.await.map_err(|error| {
            Error::Unavailable(format!("The refresh broke off: {error}. The server's log has the cause."))
        })?
    }

    /// Does whatever is due at this moment. [`Engine::run`] calls it twelve times an interval.
    pub async fn tick(&self) -> Result<Report> {
        self.0.clock.pulse();
        let mut last = self.0.passes.running.lock().await;
        if self.poller().await? != self.0.store.server {
            (last.beat, last.half_beat) = (None, None);
            board::catch_up(self).await.inspect_err(|error| self.note_store_failure(error))?;
            self.clear_store_failure();
            return Ok(Report::default());
        }
        let (cadence, now) = (self.0.cadence, self.now());
        let (beat, half_beat) =
            (Some(cadence.floor(now, cadence.interval)), Some(cadence.floor(now, cadence.interval / 2)));
        let occasion = match (
            std::mem::replace(&mut last.beat, beat) != beat,
            std::mem::replace(&mut last.half_beat, half_beat) != half_beat,
        ) {
            (true, _) => Occasion::Beat,
            // Only a whole pass shows that the store works again.
            _ if self.store_failure().borrow().is_some() => Occasion::Beat,
            (false, true) => Occasion::HalfBeat,
            (false, false) => Occasion::Between,
        };
        Pass::run(self, occasion).await
    }

    /// Has the next tick come at once, for a person who is waiting to see a new PR read.
    pub fn tick_soon(&self) {
        self.0.passes.wake.notify_one();
    }

    async fn stir_poller(&self) -> Result<()> {
        if self.poller().await? != self.0.store.server {
            let mut tx = self.write().await?;
            tx.stir(crate::fleet::POLLER);
            tx.commit().await?;
        }
        Ok(())
    }

    pub(crate) async fn keep_refreshing(&self) {
        let cadence = self.0.cadence;
        let step = cadence.interval / 12;
        let (mut known_errors, mut next_wake) = (Vec::new(), Instant::now());
        let mut asked = self.0.store.stirs(crate::fleet::POLLER);
        loop {
            match self.step("refresh", self.tick()).await {
                Some(Report { errors, polled, .. }) if polled > 0 || !errors.is_empty() => {
                    errors
                        .iter()
                        .filter(|error| !known_errors.contains(*error))
                        .for_each(|error| tracing::warn!("{error}"));
                    known_errors = errors;
                }
                Some(_) => {}
                // The pass that failed may have been a whole one.
                None => {
                    self.0.passes.running.lock().await.beat = None;
                    self.tick_soon();
                }
            }
            let now = self.now();
            // The margin keeps a timer that fires early from landing before the beat.
            let wait = (cadence.floor(now, step) + step - now + TimeDelta::milliseconds(15))
                .to_std()
                .unwrap_or_default();
            // Webhooks come in bursts and each poll costs a point, so wake-ups keep their distance.
            let woken = async {
                tokio::time::sleep_until(next_wake).await;
                tokio::select! {
                    () = self.0.passes.wake.notified() => drop(self.stir_poller().await),
                    _ = asked.wait(Duration::MAX) => {}
                }
            };
            if tokio::time::timeout(wait, woken).await.is_ok() {
                next_wake = Instant::now() + WAKE_AT_MOST_EVERY;
            }
        }
    }
}

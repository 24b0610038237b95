//! Work in batches, halving any that GitHub cannot finish in time.

use std::collections::VecDeque;

use crewdeck_model::pr::ReadError;
use crewdeck_model::{Time, TimeDelta};
use serde::{Deserialize, Serialize};

use super::client::{ApiClient, Failure};
use super::query::Poll;

/// The most PRs that cost one point.
pub const BATCH: usize = 25;
const SMALLEST: usize = 3;
/// A full batch then has 100, which is as many ids as GitHub takes in one list.
const FINGERPRINTS_FOR_ONE_PR: usize = 4;
/// Half of the ten seconds after which GitHub ends a query.
const SLOW: TimeDelta = TimeDelta::seconds(5);
const GROWS_EVERY: TimeDelta = TimeDelta::minutes(10);

/// How many PRs a host can answer for in time. It is kept from pass to pass, since GitHub takes extra
/// points for each timeout. Stored as JSON.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct BatchSize {
    prs: usize,
    changed_at: Time,
    timed_out_at: Option<Time>,
    /// The last timeout was slow in coming, or not the first of late. Any other may be a passing error.
    #[serde(skip)]
    is_struggling: bool,
}

impl Default for BatchSize {
    fn default() -> Self {
        Self { prs: BATCH, changed_at: Time::UNIX_EPOCH, timed_out_at: None, is_struggling: false }
    }
}

impl BatchSize {
    pub fn prs(&self) -> usize {
        self.prs
    }

    pub(super) fn note_timeout(&mut self, took: TimeDelta, now: Time) {
        let is_repeated = self.timed_out_at.replace(now).is_some_and(|last| now - last < GROWS_EVERY);
        self.is_struggling = took > SLOW || is_repeated;
    }

    fn shrink(&mut self, to: usize, now: Time) {
        *self = Self { prs: to.max(SMALLEST).min(self.prs), changed_at: now, ..*self };
    }

    fn note_answer(&mut self, asked: usize, took: TimeDelta, now: Time) {
        // A small batch that is slow says more about the network than about the size.
        if took > SLOW && asked > self.prs / 2 {
            self.shrink((asked * 3 / 4).max(BATCH / 4), now);
        } else if took <= SLOW && self.prs < BATCH && (now - self.changed_at).abs() >= GROWS_EVERY {
            *self = Self { prs: (self.prs + self.prs.div_ceil(8)).min(BATCH), changed_at: now, ..*self };
        }
    }
}

/// How much is asked of one item.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Depth {
    Full,
    Fingerprint,
}

impl Depth {
    fn connections(self) -> usize {
        match self {
            Self::Full => Poll::FACTS_CONNECTIONS,
            Self::Fingerprint => 1,
        }
    }
}

pub struct Batches<T> {
    depth_of: fn(&T) -> Depth,
    waiting: VecDeque<T>,
    /// Halves to try before anything else, the next one last.
    halves: Vec<Vec<T>>,
    /// The size of the last two halves, and how many of them have yet to succeed.
    trial: Option<(usize, u8)>,
    /// The batch that is being halved was large enough to say something about the size.
    was_large: bool,
}

impl<T> Batches<T> {
    pub fn new(items: impl IntoIterator<Item = T>) -> Self {
        Self::of_depths(items, |_| Depth::Full)
    }

    pub fn of_depths(items: impl IntoIterator<Item = T>, depth_of: fn(&T) -> Depth) -> Self {
        Self {
            depth_of,
            waiting: items.into_iter().collect(),
            halves: Vec::new(),
            trial: None,
            was_large: false,
        }
    }

    /// Has it go out with the next batch.
    pub fn put_first(&mut self, item: T) {
        self.waiting.push_front(item);
    }

    pub fn next(&mut self, client: &ApiClient<'_>) -> Option<Vec<T>> {
        if let Some(half) = self.halves.pop() {
            return Some(half);
        }
        let prs = client.state.batch.prs;
        let mut connections = 0;
        let fits = |item: &&T| {
            connections += (self.depth_of)(item).connections();
            connections <= prs * Poll::FACTS_CONNECTIONS
        };
        let count = self.waiting.iter().take(prs * FINGERPRINTS_FOR_ONE_PR).take_while(fits).count();
        let batch: Vec<_> = self.waiting.drain(..count).collect();
        self.was_large = count > prs / 2;
        (count > 0).then_some(batch)
    }

    /// Returns how many PRs would cost as much when read in full.
    fn size(&self, batch: &[T]) -> usize {
        let connections: usize = batch.iter().map(|item| (self.depth_of)(item).connections()).sum();
        connections.div_ceil(Poll::FACTS_CONNECTIONS)
    }

    /// Pairs each item with its result. Returns nothing for a batch that comes again in halves.
    pub fn settle<R>(
        &mut self,
        client: &mut ApiClient<'_>,
        mut batch: Vec<T>,
        outcome: Result<Vec<Result<R, ReadError>>, Failure>,
    ) -> Vec<(T, Result<R, ReadError>)> {
        let now = client.now();
        match outcome {
            Ok(results) => {
                self.trial = match self.trial {
                    // Both halves passed, so size was the trouble and not one PR.
                    Some((size, 1)) => {
                        if size >= SMALLEST && self.was_large && client.state.batch.is_struggling {
                            client.state.batch.shrink(size, now);
                        }
                        None
                    }
                    trial => trial.map(|(size, left)| (size, left - 1)),
                };
                client.state.batch.note_answer(self.size(&batch), client.took, now);
                batch.into_iter().zip(results).collect()
            }
            Err(failure) if failure.too_heavy && batch.len() > 1 => {
                let second = batch.split_off(batch.len().div_ceil(2));
                self.trial = Some((self.size(&batch), 2));
                self.halves.extend([second, batch]);
                Vec::new()
            }
            // One that times out alone has the error as its own, so it goes last from now on.
            Err(failure) => {
                self.trial = None;
                batch.into_iter().map(|item| (item, Err(failure.error.clone()))).collect()
            }
        }
    }
}

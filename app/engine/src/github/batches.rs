//! Work in batches, halving any that GitHub cannot finish in time.

use std::collections::VecDeque;

use crewdeck_model::pr::ReadError;

use super::session::Failure;

/// The most PRs that cost one point, and well inside GitHub's ten seconds.
pub const BATCH: usize = 25;

pub struct Batches<T> {
    waiting: VecDeque<T>,
    /// Halves to try before anything else, the next one last.
    halves: Vec<Vec<T>>,
    size: usize,
    /// The size of the last two halves, and how many of them have yet to succeed.
    trial: Option<(usize, u8)>,
}

impl<T> Batches<T> {
    pub fn new(items: impl IntoIterator<Item = T>) -> Self {
        Self { waiting: items.into_iter().collect(), halves: Vec::new(), size: BATCH, trial: None }
    }

    pub fn next(&mut self) -> Option<Vec<T>> {
        let count = self.size.min(self.waiting.len());
        self.halves.pop().or_else(|| (count > 0).then(|| self.waiting.drain(..count).collect()))
    }

    /// Pairs each item with its result. Gives nothing for a batch that comes again in halves.
    pub fn settle<R>(
        &mut self,
        mut batch: Vec<T>,
        outcome: Result<Vec<Result<R, ReadError>>, Failure>,
    ) -> Vec<(T, Result<R, ReadError>)> {
        match outcome {
            Ok(results) => {
                // When both halves pass, size was the trouble and not one PR, so the rest go out smaller.
                self.trial = match self.trial {
                    Some((size, 1)) => {
                        self.size = self.size.min(size.max(BATCH / 4));
                        None
                    }
                    trial => trial.map(|(size, left)| (size, left - 1)),
                };
                batch.into_iter().zip(results).collect()
            }
            Err(failure) if batch.len() > failure.halve_above => {
                let second = batch.split_off(batch.len().div_ceil(2));
                self.trial = Some((batch.len(), 2));
                self.halves.extend([second, batch]);
                Vec::new()
            }
            Err(mut failure) => {
                // Marked as its own, one that times out alone goes last from now on, and holds up no other.
                failure.error.host_wide &= !(failure.too_heavy && batch.len() == 1);
                self.trial = None;
                batch.into_iter().map(|item| (item, Err(failure.error.clone()))).collect()
            }
        }
    }
}

//! Remembering the answers of slow work. Those who ask at once share one run of it, which goes on when they leave.

use std::collections::VecDeque;
use std::time::{Duration, Instant};

use futures_util::FutureExt;
use futures_util::future::{BoxFuture, Shared};
use parking_lot::Mutex;

use crate::{CodeError, Result};

/// A failure is kept long enough for a page that waits for it to be told, and then tried again.
const FAILURES_LAST: Duration = Duration::from_secs(10);

/// An answer, and when it expires.
type Run<V> = Shared<BoxFuture<'static, (Result<V>, Option<Instant>)>>;

pub struct Memo<V> {
    /// The one that was used last is at the back.
    runs: Mutex<VecDeque<(String, Run<V>)>>,
    capacity: usize,
    lifetime: fn(&V) -> Option<Duration>,
}

impl<V: Clone + Send + Sync + 'static> Memo<V> {
    /// `lifetime` says for how long an answer holds, or `None` if for good.
    pub fn new(capacity: usize, lifetime: fn(&V) -> Option<Duration>) -> Self {
        Self { runs: Mutex::default(), capacity, lifetime }
    }

    pub async fn get(&self, key: String, work: BoxFuture<'static, Result<V>>) -> Result<V> {
        self.run_for(key, work).await.0
    }

    fn run_for(&self, key: String, work: BoxFuture<'static, Result<V>>) -> Run<V> {
        let mut runs = self.runs.lock();
        let has_expired = |run: &Run<V>| {
            run.peek().and_then(|(_, until)| *until).is_some_and(|until| until < Instant::now())
        };
        let known = runs.iter().position(|(other, _)| *other == key).and_then(|index| runs.remove(index));
        let run =
            known.map(|(_, run)| run).filter(|run| !has_expired(run)).unwrap_or_else(|| self.start(work));
        if runs.len() >= self.capacity {
            runs.pop_front();
        }
        runs.push_back((key, run.clone()));
        run
    }

    fn start(&self, work: BoxFuture<'static, Result<V>>) -> Run<V> {
        let lifetime = self.lifetime;
        let run = async move {
            let answer =
                tokio::spawn(work).await.unwrap_or_else(|error| Err(CodeError::Disk(error.to_string())));
            let lasts = answer.as_ref().map_or(Some(FAILURES_LAST), lifetime);
            (answer, lasts.map(|lasts| Instant::now() + lasts))
        };
        let run = run.boxed().shared();
        tokio::spawn(run.clone());
        run
    }
}

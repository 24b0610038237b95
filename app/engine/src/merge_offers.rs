//! What GitHub last told each browser about merging a PR. An open page is drawn again after every change to the
//! store, and must not spend its person's quota each time.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use crewdeck_model::write::Snapshot;
use parking_lot::Mutex;

const KEPT_FOR: Duration = Duration::from_secs(5 * 60);

#[derive(Debug, Clone)]
pub struct MergeOffer {
    pub snapshot: Snapshot,
    /// It is in one of GitHub's own stacks, where a merge takes every PR below it along.
    pub is_in_a_stack: bool,
}

/// The error says why GitHub could not be asked.
pub type Answer = Result<MergeOffer, String>;

#[derive(Default)]
pub struct MergeOffers(Mutex<HashMap<String, (Instant, Answer)>>);

impl MergeOffers {
    pub fn keep(&self, key: String, answer: Answer) {
        let mut all = self.0.lock();
        all.retain(|_, (at, _)| at.elapsed() < KEPT_FOR);
        all.insert(key, (Instant::now(), answer));
    }

    pub fn find(&self, key: &str) -> Option<Answer> {
        self.0.lock().get(key).filter(|(at, _)| at.elapsed() < KEPT_FOR).map(|(_, answer)| answer.clone())
    }
}

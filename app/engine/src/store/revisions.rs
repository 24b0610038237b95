//! The count of changes that a page could show, and which of the last ones only a few pages can.

use std::collections::{BTreeMap, BTreeSet};

use crewdeck_model::id::ThreadId;
use parking_lot::Mutex;
use tokio::sync::watch;

const REMEMBERED: usize = 1_000;

#[derive(Default)]
pub struct Revisions {
    latest: watch::Sender<i64>,
    /// Each of these changed nothing but what these threads have said, run or spent.
    narrow: Mutex<BTreeMap<i64, Vec<ThreadId>>>,
}

impl Revisions {
    pub fn subscribe(&self) -> watch::Receiver<i64> {
        self.latest.subscribe()
    }

    /// With no threads, any page could show the change.
    pub fn raise(&self, revision: i64, threads: Vec<ThreadId>) {
        if !threads.is_empty() {
            let mut narrow = self.narrow.lock();
            narrow.insert(revision, threads);
            if narrow.len() > REMEMBERED {
                narrow.pop_first();
            }
        }
        self.latest.send_if_modified(|known| std::mem::replace(known, revision.max(*known)) < revision);
    }

    /// Returns the threads that changed after one revision and up to another, or `None` if anything else may have.
    pub fn threads_between(&self, after: i64, through: i64) -> Option<BTreeSet<ThreadId>> {
        let narrow = self.narrow.lock();
        let mut threads = BTreeSet::new();
        for revision in after + 1..=through {
            threads.extend(narrow.get(&revision)?.iter().cloned());
        }
        Some(threads)
    }
}

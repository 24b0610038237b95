//! The answers to forms that hold a new token or link. The store never gets those, but after a double
//! click the browser shows only the second answer.

use std::time::{Duration, Instant};

use crewdeck_model::live::Done;
use parking_lot::Mutex;

const KEPT_FOR: Duration = Duration::from_secs(10 * 60);

#[derive(Default)]
pub struct RecentSecrets(Mutex<Vec<(String, Instant, Done)>>);

impl RecentSecrets {
    pub fn keep(&self, press: &str, done: &Done) {
        let mut all = self.0.lock();
        all.retain(|(_, at, _)| at.elapsed() < KEPT_FOR);
        all.push((press.to_owned(), Instant::now(), done.clone()));
    }

    pub fn find(&self, press: &str) -> Option<Done> {
        let all = self.0.lock();
        let found = all.iter().find(|(hash, at, _)| hash == press && at.elapsed() < KEPT_FOR);
        found.map(|(.., done)| done.clone())
    }
}

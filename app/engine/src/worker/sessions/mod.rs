//! Agents' sessions: finding their transcripts, giving each a thread, and following them into history.

mod correct;
mod import;
mod list;
mod place;
mod title;
mod work;

use std::time::{Duration, Instant};

use crewdeck_model::history::Agent;
use crewdeck_model::id::ThreadId;
use crewdeck_model::limits::PATH_BYTES;
use crewdeck_model::text::one_line;

use crate::Result;
use crate::store::Channel;
use crate::worker::HostWorker;

/// A refresh that someone waits for reads this much, and leaves the rest to the background.
const BATCHES_WHEN_ASKED: usize = 100;
/// Listing takes at most one part in this many of the time, unless that means a longer wait than below.
const IDLE_SHARE: u32 = 200;
const SHORTEST_WAIT: Duration = Duration::from_secs(1);
const LONGEST_WAIT: Duration = Duration::from_secs(10);

impl HostWorker {
    /// A pass's look at every transcript. Returns what went wrong, since PRs must be polled all the same.
    pub(crate) async fn look_for_sessions(&self, is_asked: bool) -> Result<Vec<String>> {
        let mut listed_at = self.following.lock().await;
        *listed_at = None;
        let look = async {
            let (_, problems) = self.list_sessions(&mut listed_at).await?;
            for _ in 0..if is_asked { BATCHES_WHEN_ASKED } else { 0 } {
                if !self.read_batch(None).await? {
                    break;
                }
            }
            Ok(problems.iter().take(Agent::ALL.len()).map(|problem| one_line(problem, PATH_BYTES)).collect())
        };
        match look.await {
            Err(cause @ (crate::Error::Host(_) | crate::Error::Unavailable(_))) => {
                Ok(vec![format!("Transcripts could not be read: {cause}")])
            }
            outcome => outcome,
        }
    }

    /// Lists what has changed, and reads all that this thread's sessions have written.
    pub(crate) async fn catch_up_on(&self, thread: Option<&ThreadId>) -> Result<()> {
        let mut listed_at = self.following.lock().await;
        self.list_sessions(&mut listed_at).await?;
        while thread.is_some() && self.read_batch(thread).await? {}
        Ok(())
    }

    /// History goes first, since it tells when a session has moved to another thread. Returns false when there
    /// was nothing to read.
    async fn read_batch(&self, of: Option<&ThreadId>) -> Result<bool> {
        Ok(self.import_batch(of).await? || self.shares_evidence && self.work_batch(of).await?)
    }

    pub(crate) async fn keep_following_transcripts(&self) {
        let mut has_news = self.services.store.subscribe(Channel::Transcripts(self.id.clone()));
        loop {
            let wait = self.step("transcripts", Box::pin(self.follow_transcripts())).await;
            if has_news.wait(wait.unwrap_or(LONGEST_WAIT)).await {
                // A hook fires just before the agent writes what it tells of.
                tokio::time::sleep(SHORTEST_WAIT / 4).await;
            }
        }
    }

    /// Looks for what has changed, and reads for as long as it would otherwise wait. Returns how long to wait before the next look.
    pub async fn follow_transcripts(&self) -> Result<Duration> {
        let mut listed_at = self.following.lock().await;
        let (listing_took, _) = self.list_sessions(&mut listed_at).await?;
        drop(listed_at);
        let wait = (listing_took * IDLE_SHARE).clamp(SHORTEST_WAIT, LONGEST_WAIT);
        let began = Instant::now();
        while began.elapsed() < wait {
            let _following = self.following.lock().await;
            if !self.read_batch(None).await? {
                return Ok(wait);
            }
        }
        Ok(Duration::ZERO)
    }
}

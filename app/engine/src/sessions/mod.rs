//! Agents' sessions: finding their transcripts, giving each a thread, and following them into history.

mod import;
mod list;
mod place;
mod title;

use std::time::{Duration, Instant};

use crewdeck_model::history::Agent;
use crewdeck_model::id::{HostId, ThreadId};

use crate::fleet::Link;
use crate::store::{Db, Json};
use crate::transcript::Cursor;
use crate::{Engine, Result};

/// A refresh that someone waits for reads this much, and leaves the rest to the background.
const BATCHES_WHEN_ASKED: usize = 100;
/// Listing takes at most one part in this many of the time, unless that means a longer wait than below.
const IDLE_SHARE: u32 = 200;
const SHORTEST_WAIT: Duration = Duration::from_secs(1);
const LONGEST_WAIT: Duration = Duration::from_secs(10);
/// Less than this is read before anyone could see a progress bar.
const WORTH_SHOWING: u64 = 8_000_000;

/// How far the reading of transcripts has come.
#[derive(Debug, Clone, Copy)]
pub struct Import {
    pub read: u64,
    pub bytes: u64,
    pub sessions_left: u64,
}

impl Import {
    pub(crate) async fn under_way(db: &mut Db<'_>) -> Result<Option<Self>> {
        let (sessions_left, left): (u64, u64) = db
            .one(sql!(
                "SELECT COUNT(*), CAST(COALESCE(SUM(bytes - read_to), 0) AS BIGINT) FROM agent_sessions \
             WHERE pending = 1 AND placed = 1 AND bytes > read_to AND host_id IN (SELECT id FROM hosts WHERE away_since IS NULL)"
            ))
            .await?;
        if left < WORTH_SHOWING {
            return Ok(None);
        }
        let (bytes,): (u64,) = db
            .one(sql!("SELECT CAST(SUM(bytes) AS BIGINT) FROM agent_sessions WHERE thread_id IS NOT NULL"))
            .await?;
        Ok(Some(Self { read: bytes.saturating_sub(left), bytes, sessions_left }))
    }
}

/// One of a thread's sessions, as its page tells of it.
#[derive(Debug, Clone)]
pub struct Session {
    pub agent: Agent,
    /// Lines that were skipped, or why it could not be read.
    pub problem: Option<String>,
}

pub(crate) async fn of_thread(db: &mut Db<'_>, thread: &ThreadId) -> Result<Vec<Session>> {
    type Stored = (Agent, Option<String>, Option<Json<Cursor>>);
    let stored: Vec<Stored> = db.all(sql!(
        "SELECT agent, error, reading FROM agent_sessions WHERE thread_id = ? AND file_key IS NOT NULL ORDER BY started_at",
        thread
    )).await?;
    let session = |(agent, error, cursor): Stored| Session {
        agent,
        problem: error.or_else(|| cursor?.0.damage.report()),
    };
    Ok(stored.into_iter().map(session).collect())
}

/// The name that is stirred to have a host's transcripts looked at soon.
pub(crate) fn transcripts_of(host: &HostId) -> String {
    format!("transcripts-{host}")
}

impl Engine {
    /// A pass's look at every transcript. Gives what went wrong, since PRs must be polled all the same.
    pub(crate) async fn look_for_sessions(&self, link: &Link, is_asked: bool) -> Result<Option<String>> {
        let mut listed_at = link.following.lock().await;
        *listed_at = None;
        let look = async {
            self.list_sessions(link, &mut listed_at).await?;
            for _ in 0..if is_asked { BATCHES_WHEN_ASKED } else { 0 } {
                if !self.import_batch(link, None).await? {
                    break;
                }
            }
            Ok(())
        };
        match look.await {
            Err(crate::Error::Unavailable(cause)) => {
                Ok(Some(format!("Transcripts could not be read: {cause}")))
            }
            outcome => outcome.map(|()| None),
        }
    }

    /// Lists what has changed, and reads all that this thread's sessions have written.
    pub(crate) async fn catch_up_on(&self, link: &Link, thread: Option<&ThreadId>) -> Result<()> {
        let mut listed_at = link.following.lock().await;
        self.list_sessions(link, &mut listed_at).await?;
        while thread.is_some() && self.import_batch(link, thread).await? {}
        Ok(())
    }

    pub(crate) async fn keep_following(&self, link: &Link) {
        let mut has_news = self.0.store.stirs(transcripts_of(&link.id));
        loop {
            let wait = self.host_step(link, "transcripts", Box::pin(self.follow(link))).await;
            if has_news.wait(wait.unwrap_or(LONGEST_WAIT)).await {
                // A hook fires just before the agent writes what it tells of.
                tokio::time::sleep(SHORTEST_WAIT / 4).await;
            }
        }
    }

    /// For tests, which run no background tasks: one look at each host of this server's.
    pub async fn follow_sessions(&self) -> Result<Duration> {
        let mut wait = LONGEST_WAIT;
        for link in self.links().await? {
            wait = wait.min(self.follow(&link).await?);
        }
        Ok(wait)
    }

    /// Looks for what has changed, and reads for about a second. Gives how long to wait before the next look.
    async fn follow(&self, link: &Link) -> Result<Duration> {
        let mut listed_at = link.following.lock().await;
        let listing_took = self.list_sessions(link, &mut listed_at).await?;
        drop(listed_at);
        let began = Instant::now();
        while began.elapsed() < SHORTEST_WAIT {
            let _following = link.following.lock().await;
            if !self.import_batch(link, None).await? {
                return Ok((listing_took * IDLE_SHARE).clamp(SHORTEST_WAIT, LONGEST_WAIT));
            }
        }
        Ok(Duration::ZERO)
    }
}

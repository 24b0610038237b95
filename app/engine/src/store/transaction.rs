//! Write transactions. One notes what it has touched, and its commit does the rest: it projects the
//! board, has open pages drawn again, and wakes the loops that now have work.

use std::ops::{Deref, DerefMut};
use std::time::Duration;

use crewdeck_model::Time;
use crewdeck_model::id::ThreadId;
use futures_util::future::BoxFuture;
use tokio::sync::MutexGuard;

use super::projection::Touched;
use super::{Channel, Db, FromRow, Handle, Sql, Store, presence, projection, tables};
use crate::Result;

/// While another program has the database locked, each writer in the queue waits for it in turn.
const LONGEST_QUEUE: Duration = Duration::from_secs(30);
/// A change to a thread with more leads above it has every page drawn again.
const MOST_LEADS: usize = 50;

/// A write transaction, which rolls back unless it is committed.
pub struct Tx<'s> {
    db: Db<'s>,
    /// This is when it began.
    pub now: Time,
    first_seq: i64,
    last_seq: i64,
    revision: i64,
    /// It has changed something that a page could show.
    pub(super) is_visible: bool,
    pub(super) touched: Touched,
    channels: Vec<Channel>,
    /// Unless this is empty, only the pages that show one of these threads can show its changes.
    threads: Vec<ThreadId>,
    _turn: MutexGuard<'s, ()>,
}

impl Store {
    pub async fn write(&self) -> Result<Tx<'_>> {
        Box::pin(self.begin()).await
    }

    async fn begin(&self) -> Result<Tx<'_>> {
        let turn = tokio::time::timeout(LONGEST_QUEUE, self.turn.lock())
            .await
            .map_err(|_| sqlx::Error::PoolTimedOut)?;
        let begin = if self.is_sqlite { "BEGIN IMMEDIATE" } else { "BEGIN" };
        let mut db = self.transaction(begin).await?;
        let state =
            sql!("SELECT last_seq, revision FROM store_state").then_if(!self.is_sqlite, sql!(" FOR UPDATE"));
        let (last_seq, revision) = db.one(state).await?;
        Ok(Tx {
            db,
            now: self.now(),
            first_seq: last_seq,
            last_seq,
            revision,
            is_visible: false,
            touched: Touched::default(),
            channels: Vec::new(),
            threads: Vec::new(),
            _turn: turn,
        })
    }
}

impl<'s> Tx<'s> {
    /// Returns whether the statement changed any row. If so, open pages are drawn again.
    pub(super) async fn run(&mut self, sql: Sql) -> Result<bool> {
        let has_changed = self.run_quietly(sql).await?;
        self.is_visible |= has_changed;
        Ok(has_changed)
    }

    /// Runs a statement whose change no page shows, such as the next time to poll.
    pub(super) async fn run_quietly(&mut self, sql: Sql) -> Result<bool> {
        Ok(sql.into_query().execute(self.db.connection().await?).await?.rows_affected() > 0)
    }

    /// Runs a statement with a `RETURNING` clause. If it returns rows, open pages are drawn again.
    pub(super) async fn run_returning<T: FromRow>(&mut self, sql: Sql) -> Result<Vec<T>> {
        let rows = self.db.all(sql).await?;
        self.is_visible |= !rows.is_empty();
        Ok(rows)
    }

    pub fn next_seq(&mut self) -> i64 {
        self.last_seq += 1;
        self.last_seq
    }

    /// Wakes whoever has subscribed to this channel, on any server, once this commits.
    pub fn notify(&mut self, channel: Channel) {
        if !self.channels.contains(&channel) {
            self.channels.push(channel);
        }
    }

    /// The future is boxed, so that the projection is compiled once and not into every caller.
    pub fn commit(mut self) -> BoxFuture<'s, Result<()>> {
        Box::pin(async move {
            projection::update(&mut self).await?;
            self.commit_as_it_is().await
        })
    }

    /// Commits what one thread has said, run or spent. Only the pages that show it, or a lead whose crew it is in, are
    /// drawn again. If it has moved a row of the board or given a loop work, all are.
    pub fn commit_about(mut self, thread: &ThreadId) -> BoxFuture<'s, Result<()>> {
        let with_leads = sql!(
            "WITH RECURSIVE up (id) AS (SELECT id FROM threads WHERE id = ? \
             UNION SELECT t.lead_id FROM up JOIN threads t ON t.id = up.id WHERE t.lead_id IS NOT NULL) SELECT id FROM up",
            thread
        );
        Box::pin(async move {
            let was_visible = std::mem::take(&mut self.is_visible);
            let has_touched_prs = !self.touched.prs.is_empty();
            projection::update(&mut self).await?;
            if was_visible && !self.is_visible && !has_touched_prs && self.channels.is_empty() {
                self.threads = self.column(with_leads).await?;
                if self.threads.len() > MOST_LEADS {
                    self.threads.clear();
                }
            }
            self.is_visible |= was_visible;
            self.commit_as_it_is().await
        })
    }

    pub(super) async fn commit_as_it_is(mut self) -> Result<()> {
        let store = self.db.store;
        let revision = self.revision + i64::from(self.is_visible);
        let last_seq = self.last_seq;
        if self.is_visible || last_seq != self.first_seq {
            tables::store_state::set_counters(&mut self, last_seq, revision).await?;
        }
        let channels = std::mem::take(&mut self.channels);
        if store.is_shared() {
            if self.is_visible {
                self.run_quietly(presence::announce(revision, &self.threads)).await?;
            }
            for channel in &channels {
                self.run_quietly(presence::notify(&format!("{} {channel}", store.server))).await?;
            }
        }
        if let Handle::Writing(connection) = self.db.handle {
            connection.commit().await?;
        }
        store.revisions.raise(revision, self.threads);
        for channel in channels {
            // This fails only when nobody has subscribed.
            let _ = store.notifications.send(channel.to_string());
        }
        Ok(())
    }
}

impl<'s> Deref for Tx<'s> {
    type Target = Db<'s>;

    fn deref(&self) -> &Self::Target {
        &self.db
    }
}

impl DerefMut for Tx<'_> {
    fn deref_mut(&mut self) -> &mut Self::Target {
        &mut self.db
    }
}

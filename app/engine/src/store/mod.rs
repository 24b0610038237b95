//! The database: SQLite or PostgreSQL behind one set of queries.
//!
//! Writers take turns. [`Store::write`] holds SQLite's write lock, or a lock on PostgreSQL's one
//! `store_state` row, so a transaction can read, decide and write, and sequence numbers rise in
//! commit order. Only the modules in [`tables`] write, and a commit brings the board up to date by itself.

#[macro_use]
mod sql;
mod channel;
mod column;
pub mod copy;
mod examine;
mod open;
mod pool;
mod presence;
mod projection;
mod revisions;
#[cfg(test)]
mod schema;
mod scrub;
pub mod tables;
mod transaction;
mod waiting;

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use crewdeck_model::clock::Clock;
use crewdeck_model::pr::AsOf;
use crewdeck_model::{Time, TimeDelta};
use futures_util::TryStreamExt;
use sqlx::AnyConnection;
use tokio::sync::{Mutex, broadcast, watch};

pub use self::channel::{Channel, Subscription};
pub use self::column::{Column, FromRow, Json, Row};
pub use self::open::Database;
use self::pool::{Connection, Pool};
use self::presence::Presence;
use self::revisions::Revisions;
pub use self::sql::{Bind, Sql, count_placeholders, like};
pub use self::transaction::Tx;
use self::waiting::{Place, Rows, SharedReads};
use crate::error::store_hint;
use crate::{Error, Result, boxed};

/// How many ids go into one `IN (…)`.
pub const CHUNK: usize = 500;

pub struct Store {
    pool: Pool,
    is_sqlite: bool,
    pub clock: Arc<dyn Clock>,
    /// Writers of this process queue here, in order, and not in the database's busy loop.
    turn: Mutex<()>,
    pub revisions: Arc<Revisions>,
    /// The names of the channels that have work waiting, from this server and the others.
    notifications: broadcast::Sender<String>,
    /// The random number by which other servers know this one.
    pub server: i64,
    presence: Option<Presence>,
    /// See [`AsOf`].
    pub overdue_after: TimeDelta,
    /// Why a pass could not write. It is kept here, since the database cannot keep it.
    pub failure: watch::Sender<Option<String>>,
    waiting: SharedReads,
    statements: AtomicU64,
}

impl Store {
    pub async fn read(&self) -> Result<Db<'_>> {
        Ok(Db { store: self, handle: Handle::Reading(Some(self.pool.acquire().await?)) })
    }

    /// Use this for what many tabs read at once. It takes a connection only for a statement
    /// that nobody else waits with, and only while that runs.
    pub fn read_with_others(&self) -> Db<'_> {
        Db { store: self, handle: Handle::Reading(None) }
    }

    async fn transaction(&self, begin: &'static str) -> Result<Db<'_>> {
        let mut connection = self.pool.acquire().await?;
        connection.begin(begin).await?;
        Ok(Db { store: self, handle: Handle::Writing(connection) })
    }

    pub fn changes(&self) -> watch::Receiver<i64> {
        self.revisions.subscribe()
    }

    /// Subscribe before looking for work, so that none is missed in between.
    pub fn subscribe(&self, channel: Channel) -> Subscription {
        Subscription::new(&channel, self.notifications.subscribe())
    }

    pub fn now(&self) -> Time {
        self.clock.now()
    }

    /// Makes every open PR's facts old, since what GitHub says of them can no longer be kept.
    pub fn note_failure(&self, error: &Error) {
        if let Error::Store(error) = error {
            self.set_failure(Some(format!("The database cannot be written to. {}", store_hint(error))));
        }
    }

    pub fn clear_failure(&self) {
        self.set_failure(None);
    }

    fn set_failure(&self, failure: Option<String>) {
        self.failure.send_if_modified(|known| std::mem::replace(known, failure.clone()) != failure);
    }

    /// Whether other servers can use the same store.
    pub fn is_shared(&self) -> bool {
        !self.is_sqlite
    }

    pub fn statements_run(&self) -> u64 {
        self.statements.load(Ordering::Relaxed)
    }

    pub async fn close(&self) {
        if let Some(presence) = &self.presence {
            presence.end().await;
        }
        self.pool.close().await;
    }
}

/// A connection. Hold one at a time: a task that waits for a second can starve the pool.
pub struct Db<'s> {
    store: &'s Store,
    handle: Handle<'s>,
}

enum Handle<'s> {
    Reading(Option<Connection<'s>>),
    Writing(Connection<'s>),
}

impl Db<'_> {
    pub async fn all<T: FromRow>(&mut self, sql: Sql) -> Result<Vec<T>> {
        let mut all = Vec::new();
        let mut take = |row: &Row| T::from_row(row).map(|item| all.push(item));
        self.each_row(sql, &mut take).await?;
        Ok(all)
    }

    pub async fn optional<T: FromRow>(&mut self, sql: Sql) -> Result<Option<T>> {
        Ok(self.all(sql).await?.into_iter().next())
    }

    pub async fn one<T: FromRow>(&mut self, sql: Sql) -> Result<T> {
        self.optional(sql).await?.ok_or(sqlx::Error::RowNotFound.into())
    }

    /// The only column of every row.
    pub async fn column<T: Column, All: FromIterator<T>>(&mut self, sql: Sql) -> Result<All> {
        Ok(self.all::<(T,)>(sql).await?.into_iter().map(|(value,)| value).collect())
    }

    /// The only column of the first row.
    pub async fn value<T: Column>(&mut self, sql: Sql) -> Result<Option<T>> {
        Ok(self.optional::<(T,)>(sql).await?.map(|(value,)| value))
    }

    pub async fn exists(&mut self, select: Sql) -> Result<bool> {
        let found: Vec<()> = self.all(select.then(sql!(" LIMIT 1"))).await?;
        Ok(!found.is_empty())
    }

    /// A transaction goes by the stored facts alone, since what it derives outlives a failure.
    pub fn as_of(&self) -> AsOf {
        let store_failure = match self.handle {
            Handle::Reading(_) => self.store.failure.borrow().clone(),
            Handle::Writing(_) => None,
        };
        AsOf { now: self.store.clock.now(), overdue_after: self.store.overdue_after, store_failure }
    }

    /// The servers that are up, this one among them.
    pub async fn live_servers(&mut self) -> Result<Vec<i64>> {
        let mut live = vec![self.store.server];
        if self.store.is_shared() {
            live.extend(self.column::<i64, Vec<_>>(presence::holders()).await?);
        }
        Ok(live)
    }

    /// Rows that no other reader shares are handed over as they arrive, so that thousands are not held twice.
    #[boxed]
    async fn each_row(&mut self, sql: Sql, take: &mut (dyn FnMut(&Row) -> Result<()> + Send)) -> Result<()> {
        if matches!(self.handle, Handle::Reading(None)) {
            return self.shared_rows(sql).await?.iter().try_for_each(take);
        }
        let as_of = Arc::new(self.as_of());
        let mut rows = sql.into_query().fetch(self.connection().await?);
        while let Some(row) = rows.try_next().await? {
            take(&Row::new(row, as_of.clone()))?;
        }
        drop(rows);
        self.finish_statement();
        Ok(())
    }

    async fn shared_rows(&mut self, sql: Sql) -> Result<Rows> {
        let waiting = &self.store.waiting;
        let first = match waiting.join(&sql) {
            Place::First(first) => Some(first),
            Place::Behind(mut answer) => match answer.recv().await {
                Ok(rows) => return Ok(rows),
                Err(_) => None,
            },
        };
        let connection = self.connection().await?;
        let behind = first.inspect(|_| waiting.close(&sql));
        let fetched = sql.into_query().fetch_all(connection).await?;
        self.finish_statement();
        // Without a connection, this reader can share its next statement too.
        self.handle = Handle::Reading(None);
        let as_of = Arc::new(self.as_of());
        let rows: Rows = fetched.into_iter().map(|row| Row::new(row, as_of.clone())).collect();
        if let Some(behind) = behind {
            // It fails when nobody is behind.
            let _ = behind.send(rows.clone());
        }
        Ok(rows)
    }

    async fn connection(&mut self) -> Result<&mut AnyConnection> {
        let connection = match &mut self.handle {
            Handle::Reading(Some(connection)) | Handle::Writing(connection) => connection,
            Handle::Reading(none) => none.insert(self.store.pool.acquire().await?),
        };
        self.store.statements.fetch_add(1, Ordering::Relaxed);
        Ok(connection.start())
    }

    fn finish_statement(&mut self) {
        if let Handle::Reading(Some(connection)) = &mut self.handle {
            connection.finish();
        }
    }
}

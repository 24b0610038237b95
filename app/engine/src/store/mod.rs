//! The database: SQLite or PostgreSQL behind one set of queries.
//!
//! Writers take turns. [`Store::write`] holds SQLite's write lock, or a lock on PostgreSQL's one
//! `store_state` row, so a transaction can read, decide and write, and sequence numbers rise in
//! commit order.

#[macro_use]
mod sql;
mod column;
pub mod copy;
mod examine;
mod open;
mod presence;
mod scrub;
mod waiting;

use std::ops::{Deref, DerefMut};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use crewdeck_model::pr::AsOf;
use crewdeck_model::{Time, TimeDelta};
use sqlx::pool::PoolConnection;
use sqlx::{Any, AnyConnection, AnyPool, Transaction};
use tokio::sync::{Mutex, MutexGuard, broadcast, watch};

pub use self::column::{Column, FromRow, Json, Row};
pub use self::open::Database;
use self::presence::Presence;
pub use self::presence::Stirs;
pub use self::sql::{Bind, Sql, like};
use self::waiting::{Place, Rows, Waiting};
use crate::{Clock, Result};

/// How many ids go into one `IN (…)`.
pub const CHUNK: usize = 500;

/// While another program has the database locked, each writer in the queue waits for it in turn.
const LONGEST_QUEUE: std::time::Duration = std::time::Duration::from_secs(30);

pub struct Store {
    pool: AnyPool,
    is_sqlite: bool,
    clock: Clock,
    /// Writers of this process queue here, in order, and not in the database's busy loop.
    turn: Mutex<()>,
    revision: watch::Sender<i64>,
    /// Names of things that have work waiting, from this server and the others.
    stirs: broadcast::Sender<String>,
    /// The random number by which other servers know this one.
    pub server: i64,
    presence: Option<Presence>,
    /// See [`AsOf`].
    pub overdue_after: TimeDelta,
    /// Why a pass could not write. It is kept here, since the database cannot keep it.
    pub failure: watch::Sender<Option<String>>,
    waiting: Waiting,
    statements: AtomicU64,
}

impl Store {
    pub async fn read(&self) -> Result<Db<'_>> {
        Ok(Db { store: self, link: Link::Reading(Some(self.pool.acquire().await?)) })
    }

    /// For what many tabs read at the same moment. It takes a connection only once it has a statement
    /// that nobody else waits with.
    pub fn read_with_others(&self) -> Db<'_> {
        Db { store: self, link: Link::Reading(None) }
    }

    pub async fn write(&self) -> Result<Tx<'_>> {
        let turn = tokio::time::timeout(LONGEST_QUEUE, self.turn.lock())
            .await
            .map_err(|_| sqlx::Error::PoolTimedOut)?;
        let begin = if self.is_sqlite { "BEGIN IMMEDIATE" } else { "BEGIN" };
        let mut db = Db { store: self, link: Link::Writing(self.pool.begin_with(begin).await?) };
        let state =
            sql!("SELECT last_seq, revision FROM store_state").then_if(!self.is_sqlite, sql!(" FOR UPDATE"));
        let (last_seq, revision) = db.one(state).await?;
        Ok(Tx {
            db,
            now: self.clock.now(),
            first_seq: last_seq,
            last_seq,
            revision,
            visible: false,
            stirred: Vec::new(),
            _turn: turn,
        })
    }

    pub fn changes(&self) -> watch::Receiver<i64> {
        self.revision.subscribe()
    }

    /// Subscribe before looking for work, so that none is missed in between.
    pub fn stirs(&self, name: impl ToString) -> Stirs {
        Stirs::new(name.to_string(), self.stirs.subscribe())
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
    link: Link,
}

enum Link {
    Reading(Option<PoolConnection<Any>>),
    Writing(Transaction<'static, Any>),
}

impl Db<'_> {
    pub async fn all<T: FromRow>(&mut self, sql: Sql) -> Result<Vec<T>> {
        Box::pin(self.rows(sql)).await?.iter().map(T::from_row).collect()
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
        let store_failure = match self.link {
            Link::Reading(_) => self.store.failure.borrow().clone(),
            Link::Writing(_) => None,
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

    async fn rows(&mut self, sql: Sql) -> Result<Rows> {
        let waiting = &self.store.waiting;
        let first = match matches!(self.link, Link::Reading(None)).then(|| waiting.join(&sql)) {
            Some(Place::First(first)) => Some(first),
            Some(Place::Behind(mut answer)) => match answer.recv().await {
                Ok(rows) => return Ok(rows),
                Err(_) => None,
            },
            None => None,
        };
        let connection = self.connection().await?;
        let behind = first.inspect(|_| waiting.close(&sql));
        let fetched = sql.into_query().fetch_all(connection).await?;
        let as_of = Arc::new(self.as_of());
        let rows: Rows = fetched.into_iter().map(|row| Row::new(row, as_of.clone())).collect();
        if let Some(behind) = behind {
            // It fails when nobody is behind.
            let _ = behind.send(rows.clone());
        }
        Ok(rows)
    }

    async fn connection(&mut self) -> Result<&mut AnyConnection> {
        let connection: &mut AnyConnection = match &mut self.link {
            Link::Reading(Some(connection)) => connection,
            Link::Reading(none) => none.insert(Box::pin(self.store.pool.acquire()).await?),
            Link::Writing(transaction) => transaction,
        };
        self.store.statements.fetch_add(1, Ordering::Relaxed);
        Ok(connection)
    }
}

/// A write transaction, which rolls back unless it is committed.
pub struct Tx<'s> {
    db: Db<'s>,
    /// When it began.
    pub now: Time,
    first_seq: i64,
    last_seq: i64,
    revision: i64,
    visible: bool,
    stirred: Vec<String>,
    _turn: MutexGuard<'s, ()>,
}

impl Tx<'_> {
    /// Gives the number of rows that it changed.
    pub async fn run(&mut self, sql: Sql) -> Result<u64> {
        Ok(sql.into_query().execute(self.db.connection().await?).await?.rows_affected())
    }

    /// The first row that a change returns. Unlike `optional`, its statement can name `self.now`.
    pub async fn returning<T: FromRow>(&mut self, sql: Sql) -> Result<Option<T>> {
        self.db.optional(sql).await
    }

    pub fn next_seq(&mut self) -> i64 {
        self.last_seq += 1;
        self.last_seq
    }

    /// Has open pages drawn again once this commits.
    pub fn announce(&mut self) {
        self.visible = true;
    }

    /// Wakes whoever waits on this name, on any server, once this commits.
    pub fn stir(&mut self, name: impl ToString) {
        let name = name.to_string();
        if !self.stirred.contains(&name) {
            self.stirred.push(name);
        }
    }

    pub async fn commit(mut self) -> Result<()> {
        let (revision, store) = (self.revision + i64::from(self.visible), self.db.store);
        if self.visible || self.last_seq != self.first_seq {
            self.run(sql!("UPDATE store_state SET last_seq = ?, revision = ?", self.last_seq, revision))
                .await?;
        }
        if store.is_shared() {
            let messages = self.visible.then(|| format!("revision {revision}")).into_iter();
            for message in Vec::from_iter(
                messages.chain(self.stirred.iter().map(|name| format!("{} {name}", store.server))),
            ) {
                self.run(presence::notify(&message)).await?;
            }
        }
        if let Link::Writing(transaction) = self.db.link {
            transaction.commit().await?;
        }
        presence::raise(&store.revision, revision);
        self.stirred.into_iter().for_each(|name| _ = store.stirs.send(name));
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

//! Lends out connections, the one that was used last first. sqlx's pool alone takes them in turns, and opens another
//! while the last one is still on its way back, so each of them would prepare and plan every statement.

use std::time::{Duration, Instant};

use parking_lot::Mutex;
use sqlx::any::AnyTransactionManager;
use sqlx::pool::PoolConnection;
use sqlx::{Any, AnyConnection, AnyPool, Connection as _, SqlStr};
use sqlx_core::transaction::TransactionManager;

/// A connection that has answered this lately is not pinged, just as it is not between two statements of one reader.
const TRUSTED_FOR: Duration = Duration::from_millis(20);

pub struct Pool {
    pool: AnyPool,
    /// A connection that is kept out of `pool`, with the time of its last answer.
    last_used: Mutex<Option<(PoolConnection<Any>, Instant)>>,
}

impl Pool {
    pub fn new(pool: AnyPool) -> Self {
        Self { pool, last_used: Mutex::default() }
    }

    pub async fn acquire(&self) -> sqlx::Result<Connection<'_>> {
        let patience = self.pool.options().get_acquire_timeout();
        let taken = tokio::time::timeout(patience, Box::pin(self.take())).await;
        let connection = taken.map_err(|_| sqlx::Error::PoolTimedOut)??;
        Ok(Connection { pool: self, inner: Some(connection), state: State::Idle(Instant::now()) })
    }

    async fn take(&self) -> sqlx::Result<PoolConnection<Any>> {
        let last_used = self.last_used.lock().take();
        if let Some((mut connection, answered_at)) = last_used {
            let needs_ping =
                self.pool.options().get_test_before_acquire() && answered_at.elapsed() > TRUSTED_FOR;
            if !needs_ping || connection.ping().await.is_ok() {
                return Ok(connection);
            }
            drop(connection.detach());
        }
        self.pool.acquire().await
    }

    /// The connection never returns to the pool.
    pub async fn detach(&self) -> sqlx::Result<AnyConnection> {
        Ok(self.take().await?.detach())
    }

    pub async fn close(&self) {
        // The pool is marked as closed at once, and then waits for every connection.
        let closed = self.pool.close();
        drop(self.last_used.lock().take());
        closed.await;
    }
}

impl Drop for Pool {
    /// Returning a connection takes a runtime, which may be gone by now.
    fn drop(&mut self) {
        if let Some((connection, _)) = self.last_used.get_mut().take() {
            drop(connection.detach());
        }
    }
}

pub struct Connection<'p> {
    pool: &'p Pool,
    /// Only `drop` takes it.
    inner: Option<PoolConnection<Any>>,
    state: State,
}

enum State {
    /// It has given its last answer, in full, at this time.
    Idle(Instant),
    /// A statement is under way, has failed or was abandoned. Only sqlx's pool can tell what is left of it.
    Busy,
    InTransaction,
}

impl Connection<'_> {
    /// Lends it for one statement. Call `finish` once that has succeeded.
    pub fn start(&mut self) -> &mut AnyConnection {
        if let State::Idle(_) = self.state {
            self.state = State::Busy;
        }
        self.inner.as_mut().expect("it is not dropped yet")
    }

    pub fn finish(&mut self) {
        if let State::Busy = self.state {
            self.state = State::Idle(Instant::now());
        }
    }

    /// The transaction is rolled back if the connection is dropped before `commit` has succeeded.
    pub async fn begin(&mut self, statement: &'static str) -> sqlx::Result<()> {
        self.state = State::InTransaction;
        AnyTransactionManager::begin(self.start(), Some(SqlStr::from_static(statement))).await
    }

    pub async fn commit(mut self) -> sqlx::Result<()> {
        AnyTransactionManager::commit(self.start()).await?;
        self.state = State::Idle(Instant::now());
        Ok(())
    }
}

impl Drop for Connection<'_> {
    fn drop(&mut self) {
        let Some(mut connection) = self.inner.take() else { return };
        match self.state {
            State::Idle(since) => {
                let mut last_used = self.pool.last_used.lock();
                if last_used.is_none() && !self.pool.pool.is_closed() {
                    *last_used = Some((connection, since));
                }
            }
            State::Busy => {}
            State::InTransaction => AnyTransactionManager::start_rollback(&mut connection),
        }
    }
}

#[cfg(test)]
mod tests {

    use super::super::{Store, tables};
    use super::*;

    async fn revision(store: &Store) -> i64 {
        store.read().await.unwrap().value(sql!("SELECT revision FROM store_state")).await.unwrap().unwrap()
    }

    #[tokio::test]
    async fn reads_and_writes_that_follow_each_other_share_one_connection() {
        let (store, _folder) = Store::temporary().await;
        for _ in 0..5 {
            revision(&store).await;
            store.write().await.unwrap().commit().await.unwrap();
            store.read_with_others().exists(sql!("SELECT 1 FROM people")).await.unwrap();
        }
        assert_eq!(store.pool.pool.size(), 1);
    }

    #[tokio::test]
    async fn a_transaction_that_is_dropped_leaves_no_change_and_no_lock() {
        let (store, _folder) = Store::temporary().await;
        let before = revision(&store).await;
        let mut tx = store.write().await.unwrap();
        tables::store_state::set_counters(&mut tx, 0, before + 1).await.unwrap();
        drop(tx);
        store.write().await.unwrap().commit().await.unwrap();
        assert_eq!(revision(&store).await, before);
    }

    #[tokio::test]
    async fn closing_ends_the_kept_connection_and_one_that_comes_back_meanwhile() {
        let (store, _folder) = Store::temporary().await;
        let lent = store.read().await.unwrap();
        revision(&store).await;
        let closing = async { tokio::join!(biased; store.close(), async { drop(lent) }) };
        tokio::time::timeout(Duration::from_secs(60), closing).await.expect("a connection stayed open");
        assert_eq!(store.pool.pool.size(), 0);
    }
}

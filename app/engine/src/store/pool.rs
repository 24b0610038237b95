//! Lends out connections, the one that was used last first. sqlx's pool alone takes them in turns, and opens another
//! while the last one is still on its way back, so each of them would prepare and plan every statement.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use sqlx::any::AnyTransactionManager;
use sqlx::pool::PoolConnection;
use sqlx::{Any, AnyConnection, AnyPool, Connection as _, SqlStr};
use sqlx_core::transaction::TransactionManager;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};

/// A connection that has answered this lately is not pinged, just as it is not between two statements of one reader.
const TRUSTED_FOR: Duration = Duration::from_millis(20);
/// A connection that nobody has needed for this long is closed, which frees its cache and its statements.
const SPARE_FOR: Duration = Duration::from_secs(30);

pub struct Pool {
    /// It opens connections, and takes back those that were left in the middle of a statement or a transaction.
    pool: AnyPool,
    /// Borrowers wait here, since `pool` does not hear of a connection that becomes idle. Every connection that is
    /// neither idle nor back in `pool` holds a permit, so whoever gets one does not wait for `pool` too.
    loans: Arc<Semaphore>,
    /// The one that was used last is at the back.
    idle: Mutex<VecDeque<Idle>>,
}

struct Idle {
    connection: PoolConnection<Any>,
    answered_at: Instant,
}

impl Pool {
    pub fn new(pool: AnyPool) -> Self {
        let loans = Arc::new(Semaphore::new(pool.options().get_max_connections() as usize));
        Self { pool, loans, idle: Mutex::default() }
    }

    pub async fn acquire(&self) -> sqlx::Result<Connection<'_>> {
        let patience = self.pool.options().get_acquire_timeout();
        tokio::time::timeout(patience, Box::pin(self.lend())).await.map_err(|_| sqlx::Error::PoolTimedOut)?
    }

    async fn lend(&self) -> sqlx::Result<Connection<'_>> {
        loop {
            let permit = self.loans.clone().acquire_owned().await.map_err(|_| sqlx::Error::PoolClosed)?;
            let Idle { connection, answered_at } = match self.last_used() {
                Some(idle) => idle,
                None => Idle { connection: self.pool.acquire().await?, answered_at: Instant::now() },
            };
            let loan = Some(Loan { connection, permit });
            let mut lent = Connection { pool: self, loan, state: State::Idle(answered_at) };
            if !self.pool.options().get_test_before_acquire() || answered_at.elapsed() <= TRUSTED_FOR {
                return Ok(lent);
            }
            if lent.start().ping().await.is_ok() {
                lent.finish();
                return Ok(lent);
            }
            drop(lent.detach());
        }
    }

    /// It also closes the spare ones.
    fn last_used(&self) -> Option<Idle> {
        let mut idle = self.idle.lock();
        let last_used = idle.pop_back();
        while let Some(spare) = idle.pop_front_if(|oldest| oldest.answered_at.elapsed() > SPARE_FOR) {
            tokio::spawn(spare.connection.detach().close());
        }
        last_used
    }

    /// The connection never returns to the pool.
    pub async fn detach(&self) -> sqlx::Result<AnyConnection> {
        Ok(self.acquire().await?.detach())
    }

    pub async fn close(&self) {
        self.loans.close();
        // The pool is marked as closed at once, and then waits for every connection.
        let closed = self.pool.close();
        self.idle.lock().clear();
        closed.await;
    }
}

impl Drop for Pool {
    /// Returning a connection takes a runtime, which may be gone by now.
    fn drop(&mut self) {
        for idle in self.idle.get_mut().drain(..) {
            drop(idle.connection.detach());
        }
    }
}

pub struct Connection<'p> {
    pool: &'p Pool,
    /// Only `drop` and `detach` take it.
    loan: Option<Loan>,
    state: State,
}

struct Loan {
    connection: PoolConnection<Any>,
    permit: OwnedSemaphorePermit,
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
        &mut self.loan.as_mut().expect("it is not dropped yet").connection
    }

    fn detach(mut self) -> AnyConnection {
        self.loan.take().expect("it is not dropped yet").connection.detach()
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
        let Some(Loan { mut connection, permit }) = self.loan.take() else { return };
        match self.state {
            State::Idle(answered_at) => {
                let mut idle = self.pool.idle.lock();
                if !self.pool.pool.is_closed() {
                    idle.push_back(Idle { connection, answered_at });
                }
                return;
            }
            State::Busy => {}
            State::InTransaction => AnyTransactionManager::start_rollback(&mut connection),
        }
        // This waits for an abandoned statement to end, which can take long.
        let returned = connection.return_to_pool();
        tokio::spawn(async move {
            returned.await;
            drop(permit);
        });
    }
}

#[cfg(test)]
mod tests {
    use futures_util::future::{join_all, poll_immediate};

    use super::super::open::CONNECTIONS;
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
    async fn no_more_connections_are_opened_than_are_in_use_at_once() {
        let (store, _folder) = Store::temporary().await;
        for _ in 0..5 {
            drop(join_all([store.read(), store.read(), store.read()]).await);
        }
        assert_eq!(store.pool.pool.size(), 3);
    }

    #[tokio::test]
    async fn a_borrower_that_waits_gets_the_connection_that_becomes_idle() {
        let (store, _folder) = Store::temporary().await;
        let mut lent = join_all((0..CONNECTIONS).map(|_| store.read())).await;
        let mut waiting = Box::pin(revision(&store));
        assert_eq!(poll_immediate(&mut waiting).await, None);
        lent.pop();
        assert_eq!(waiting.await, 0);
    }

    #[tokio::test]
    async fn a_borrower_does_not_wait_for_an_abandoned_statement_while_another_connection_is_idle() {
        let (store, _folder) = Store::temporary().await;
        let writer = store.write().await.unwrap();
        let mut others = join_all((2..CONNECTIONS).map(|_| store.read())).await;
        let mut blocked = store.pool.acquire().await.unwrap();
        let begin = blocked.begin("BEGIN IMMEDIATE");
        assert!(tokio::time::timeout(Duration::from_millis(200), begin).await.is_err());
        drop(blocked);

        let mut waiting = Box::pin(revision(&store));
        assert_eq!(poll_immediate(&mut waiting).await, None);
        others.pop();
        assert_eq!(waiting.await, 0);
        assert_eq!((store.pool.idle.lock().len(), store.pool.loans.available_permits()), (1, 1));
        drop(writer);
    }

    #[tokio::test]
    async fn spare_connections_are_closed_and_the_last_one_stays() {
        let (store, _folder) = Store::temporary().await;
        drop(join_all([store.read(), store.read(), store.read()]).await);
        for idle in store.pool.idle.lock().iter_mut() {
            idle.answered_at -= SPARE_FOR * 2;
        }
        revision(&store).await;
        assert_eq!(store.pool.idle.lock().len(), 1);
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

//! Readers that wait for a connection with the same statement share one run of it. Nobody joins a run
//! that has begun, so unlike a cache this never gives an answer older than the question.

use std::collections::HashMap;
use std::sync::Arc;

use parking_lot::Mutex;
use tokio::sync::broadcast::{Receiver, Sender, WeakSender};

use super::{Row, Sql};

pub type Rows = Arc<[Row]>;

#[derive(Default)]
pub struct SharedReads(Mutex<HashMap<Sql, WeakSender<Rows>>>);

pub enum Place {
    /// It runs the statement for those behind it.
    First(Sender<Rows>),
    /// The channel closes if the first fails or leaves.
    Behind(Receiver<Rows>),
}

impl SharedReads {
    pub fn join(&self, sql: &Sql) -> Place {
        let mut waiting = self.0.lock();
        if let Some(first) = waiting.get(sql).and_then(WeakSender::upgrade) {
            return Place::Behind(first.subscribe());
        }
        waiting.retain(|_, first| first.strong_count() > 0);
        let first = Sender::new(1);
        waiting.insert(sql.clone(), first.downgrade());
        Place::First(first)
    }

    /// The first reader calls this before it runs the statement, so that nobody joins late.
    pub fn close(&self, sql: &Sql) {
        self.0.lock().remove(sql);
    }
}

#[cfg(test)]
mod tests {
    use futures_util::future::{join_all, poll_immediate};

    use super::super::open::CONNECTIONS;
    use super::super::{Db, Store};

    async fn take_all_connections(store: &Store) -> Vec<Db<'_>> {
        join_all((0..CONNECTIONS).map(|_| async { store.read().await.unwrap() })).await
    }

    async fn revision_plus(store: &Store, number: i64) -> i64 {
        let query = sql!("SELECT revision + ? FROM store_state", number);
        store.read_with_others().value(query).await.unwrap().unwrap()
    }

    #[tokio::test]
    async fn readers_that_wait_together_run_each_distinct_statement_once() {
        let (store, _folder) = Store::temporary().await;
        let taken = take_all_connections(&store).await;
        let before = store.statements_run();
        let readers = join_all([1, 2, 1, 1, 2].map(|number| revision_plus(&store, number)));
        let (answers, ()) = tokio::join!(biased; readers, async { drop(taken) });
        assert_eq!((answers, store.statements_run() - before), (vec![1, 2, 1, 1, 2], 2));
    }

    #[tokio::test]
    async fn a_reader_that_comes_after_a_write_does_not_join_a_run_from_before_it() {
        let (store, _folder) = Store::temporary().await;
        let mut early = Box::pin(revision_plus(&store, 0));
        let before = store.statements_run();
        let mut answer = None;
        while store.statements_run() == before {
            answer = poll_immediate(&mut early).await;
            tokio::task::yield_now().await;
        }
        let mut tx = store.write().await.unwrap();
        tx.is_visible = true;
        tx.commit().await.unwrap();
        let before = store.statements_run();
        let finish_early = async {
            if answer.is_none() {
                early.await;
            }
        };
        let (late, ()) = tokio::join!(biased; revision_plus(&store, 0), finish_early);
        assert_eq!((late, store.statements_run() - before), (1, 1));
    }

    #[tokio::test]
    async fn those_behind_a_reader_that_leaves_read_for_themselves() {
        let (store, _folder) = Store::temporary().await;
        let taken = take_all_connections(&store).await;
        let [mut first, mut second] = [7, 7].map(|number| Box::pin(revision_plus(&store, number)));
        assert_eq!((poll_immediate(&mut first).await, poll_immediate(&mut second).await), (None, None));
        drop((first, taken));
        assert_eq!(second.await, 7);
        assert_eq!(revision_plus(&store, 8).await, 8);
        assert!(store.waiting.0.lock().is_empty());
    }
}

//! Clearing SQLite's files of deleted rows.
//!
//! `secure_delete` zeroes a row where it is, but not the copies that it left behind when pages were
//! rebalanced, nor those in the write-ahead log. Only writing the file anew and emptying the log does.

use sqlx::{AnyConnection, Connection, Executor};

use super::Store;
use super::tables::store_state::{TRACES_CLEARED, TRACES_IN_LOG};
use crate::error::{root_cause, store_hint};
use crate::{Error, Result};

impl Store {
    /// Does nothing unless a transaction asked for it. Writers wait meanwhile; readers go on.
    pub async fn scrub(&self) -> Result<()> {
        if !self.is_sqlite
            || !self.read().await?.exists(sql!("SELECT 1 FROM store_state WHERE traces IS NOT NULL")).await?
        {
            return Ok(());
        }
        let _turn = self.turn.lock().await;
        // Its settings are changed, so it must not return to the pool.
        let mut connection = self.pool.detach().await?;
        let outcome = Box::pin(scrub(&mut connection)).await;
        connection.close().await?;
        match outcome {
            Ok(true) => Ok(()),
            Ok(false) => Err(Error::Unavailable(
                "Another program, such as a backup, is reading it: let that finish.".into(),
            )),
            Err(error) => {
                tracing::error!(error = root_cause(&error), "the database could not be written anew");
                Err(Error::Unavailable(store_hint(&error).into()))
            }
        }
    }
}

/// Returns false while a reader still needs the log.
async fn scrub(connection: &mut AnyConnection) -> sqlx::Result<bool> {
    let in_file =
        sqlx::query("SELECT 1 FROM store_state WHERE traces = 'file'").fetch_all(&mut *connection).await?;
    if !in_file.is_empty() {
        connection.execute("VACUUM").await?;
        connection.execute(TRACES_IN_LOG).await?;
    }
    connection.execute("PRAGMA busy_timeout = 3000").await?;
    let is_busy: i64 =
        sqlx::query_scalar("PRAGMA wal_checkpoint(TRUNCATE)").fetch_one(&mut *connection).await?;
    if is_busy != 0 {
        return Ok(false);
    }
    connection.execute(TRACES_CLEARED).await?;
    Ok(true)
}

//! The `spending` table: each session's responses, summed by the quarter of an hour.

use crewdeck_model::cost::{Spend, Tokens};
use crewdeck_model::id::{SessionId, ThreadId};

use crate::Result;
use crate::store::{CHUNK, FromRow, Row, Sql, Tx};

/// The columns of a [`Spent`], in this table and in `responses`.
pub const COLUMNS: &str = "thread_id, by_run, model, rate, input, output, cache_read, cache_write, hour_cache_write, recorded, spent_at";

/// Those columns for a group of rows `s`, which must be grouped by [`PRICED_ALIKE`] at least.
/// A group has its first time, so that a last word after a merge does not take the work before it from that PR.
pub const SUMS: &str = "s.thread_id, s.by_run, s.model, s.rate, CAST(SUM(s.input) AS BIGINT) AS input, \
    CAST(SUM(s.output) AS BIGINT) AS output, CAST(SUM(s.cache_read) AS BIGINT) AS cache_read, \
    CAST(SUM(s.cache_write) AS BIGINT) AS cache_write, CAST(SUM(s.hour_cache_write) AS BIGINT) AS hour_cache_write, \
    CAST(SUM(s.recorded) AS BIGINT) AS recorded, MIN(s.spent_at) AS spent_at";
pub const PRICED_ALIKE: &str = "s.thread_id, s.by_run, s.model, s.rate, s.recorded IS NULL";

#[derive(Debug, Clone, PartialEq)]
pub struct Spent {
    pub thread_id: ThreadId,
    pub by_run: bool,
    pub spend: Spend,
}

impl Spent {
    /// Returns its values in the order of [`COLUMNS`].
    pub(super) fn values(&self) -> Sql {
        let Spend { model, rate, tokens, recorded, at } = &self.spend;
        sql!(
            "?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?",
            self.thread_id,
            self.by_run,
            model,
            rate,
            tokens.input,
            tokens.output,
            tokens.cache_read,
            tokens.cache_write,
            tokens.hour_cache_write,
            recorded,
            at
        )
    }
}

impl FromRow for Spent {
    fn from_row(row: &Row) -> Result<Self> {
        let tokens = Tokens {
            input: row.get("input")?,
            output: row.get("output")?,
            cache_read: row.get("cache_read")?,
            cache_write: row.get("cache_write")?,
            hour_cache_write: row.get("hour_cache_write")?,
        };
        let spend = Spend {
            model: row.get("model")?,
            rate: row.get("rate")?,
            tokens,
            recorded: row.get("recorded")?,
            at: row.get("spent_at")?,
        };
        Ok(Self { thread_id: row.get("thread_id")?, by_run: row.get("by_run")?, spend })
    }
}

pub async fn replace(tx: &mut Tx<'_>, session: &SessionId, all: &[Spent]) -> Result<()> {
    tx.run(sql!("DELETE FROM spending WHERE session_id = ?", session)).await?;
    let row = |(place, spent): (usize, &Spent)| {
        sql!("(?, ?, ", session, place).then(spent.values()).then(sql!(")"))
    };
    let rows: Vec<_> = all.iter().enumerate().map(row).collect();
    for rows in rows.chunks(CHUNK) {
        let insert =
            sql!("INSERT INTO spending (session_id, place, ").then(sql!(COLUMNS)).then(sql!(") VALUES "));
        tx.run(insert.then(Sql::list(rows.iter().cloned()))).await?;
    }
    Ok(())
}

//! Reading a transcript a second time, after the reader has changed or its host has begun to share words.
//! Each entry replaces the row that came from the same record, which keeps its id and its thread.

use std::collections::{HashMap, VecDeque};

use crewdeck_model::Time;
use crewdeck_model::history::{Entry, Kind, Place};
use crewdeck_model::id::{PersonId, SessionId, ThreadId};

use super::title;
use crate::Result;
use crate::steps::{history, purged, rewinds, search_index};
use crate::store::{Tx, tables};

/// A batch has about 1,000 entries. The rest is room for rows that no entry replaces.
const ROWS_AT_ONCE: usize = 3_000;

row_struct! {
    struct Outdated {
        seq: i64,
        thread_id: ThreadId,
        kind: Kind,
        source_id: Option<String>,
        call_id: Option<String>,
    }
}

/// What a row and an entry from the same record have in common.
#[derive(PartialEq, Eq, Hash)]
enum Record {
    Id(String),
    /// The first release named a record that had no id by its time.
    WrittenAt(Time),
}

impl Outdated {
    fn record(&self) -> Option<Record> {
        let id = self.call_id.clone().or(self.source_id.clone())?;
        Some(id.parse().map_or(Record::Id(id), Record::WrittenAt))
    }
}

pub struct Correction<'a> {
    pub session: &'a SessionId,
    /// The thread that the session is in now.
    pub thread: &'a ThreadId,
    pub owner: &'a PersonId,
    /// An entry that has no row may have been purged, so none is added.
    pub may_be_purged: bool,
    /// Each entry's time as its transcript has it, by the host's clock.
    pub written_at: HashMap<Place, Time>,
}

impl Correction<'_> {
    pub async fn apply(&self, tx: &mut Tx<'_>, entries: &[Entry]) -> Result<()> {
        let placed = self.find_rows(tx, entries).await?;
        let mut rest = entries;
        for rows in placed.chunk_by(|a, b| a.0 == b.0) {
            let (entries, later) = rest.split_at(rows.len());
            rest = later;
            let thread = &rows[0].0;
            let adopted = history::adopt_copies(tx, thread, self.session, entries).await?;
            let mut new = Vec::new();
            let mut absent = Vec::new();
            for (entry, (_, seq)) in entries.iter().zip(rows) {
                match (adopted.contains(&entry.place), *seq) {
                    (true, Some(double)) => {
                        tables::history::delete_where(tx, sql!("seq = ?", double)).await?
                    }
                    (true, None) => {}
                    (false, Some(seq)) => {
                        tables::history::replace(tx, seq, self.session, entry, entry.at).await?
                    }
                    (false, None) if self.may_be_purged && entry.kind != Kind::Rewind => absent.push(entry),
                    (false, None) => new.push(entry.clone()),
                }
            }
            purged::remember_entries(tx, self.owner, &absent).await?;
            let new = purged::drop_purged(tx, self.owner, self.session, new).await?;
            tables::history::insert_entries(tx, thread, self.session, &new).await?;
        }
        Ok(())
    }

    /// Returns for each entry its thread, and the `seq` of its row if it has one. A session can move, so an
    /// entry with no row goes where the one before it is. Past the last row, it goes where the session is now.
    async fn find_rows(&self, tx: &mut Tx<'_>, entries: &[Entry]) -> Result<Vec<(ThreadId, Option<i64>)>> {
        let outdated: Vec<Outdated> = tx
            .all(sql!(
                "SELECT seq, thread_id, kind, source_id, call_id FROM history \
             WHERE session_id = ? AND is_current = 0 ORDER BY place LIMIT ?",
                self.session,
                ROWS_AT_ONCE
            ))
            .await?;
        let last_corrected = sql!(
            "SELECT thread_id FROM history WHERE session_id = ? AND is_current = 1 ORDER BY place DESC LIMIT 1",
            self.session
        );
        let mut thread = match tx.value(last_corrected).await? {
            Some(thread) => thread,
            None => outdated.first().map_or(self.thread, |first| &first.thread_id).clone(),
        };
        let last_row = outdated.last().map(|row| row.seq);
        let mut is_past_the_rows = last_row.is_none();
        let mut by_record = HashMap::<_, VecDeque<_>>::new();
        for row in outdated {
            by_record.entry((row.kind, row.record())).or_default().push_back(row);
        }
        let mut placed = Vec::new();
        for entry in entries {
            let id = entry.tool.as_ref().map(|tool| tool.call_id.clone()).or(entry.source_id.clone());
            let records =
                [id.map(Record::Id), self.written_at.get(&entry.place).copied().map(Record::WrittenAt)];
            let row = records
                .into_iter()
                .flatten()
                .find_map(|record| by_record.get_mut(&(entry.kind, Some(record)))?.pop_front());
            if let Some(row) = &row {
                thread = row.thread_id.clone();
                is_past_the_rows |= Some(row.seq) == last_row;
            } else if is_past_the_rows {
                thread = self.thread.clone();
            }
            placed.push((thread.clone(), row.map(|row| row.seq)));
        }
        Ok(placed)
    }

    /// Takes the session's first entry, which names a thread that has no other title.
    pub async fn retitle(&self, tx: &mut Tx<'_>, first: &Entry) -> Result<()> {
        let is_purged = sql!("SELECT 1 FROM agent_sessions WHERE id = ? AND purged = 1", self.session);
        if self.may_be_purged || tx.exists(is_purged).await? {
            return Ok(());
        }
        let opening = title::opening(first);
        tables::agent_sessions::set_opening(tx, self.session, opening.clone()).await?;
        let begun_by_it = sql!(
            "SELECT t.id FROM agent_sessions s JOIN threads t ON t.id = s.home_id AND t.created_at = s.started_at \
             WHERE s.id = ?",
            self.session
        );
        match tx.value::<ThreadId>(begun_by_it).await? {
            Some(thread) => tables::threads::set_opening(tx, &thread, opening).await,
            None => Ok(()),
        }
    }

    /// Deletes the rows that no entry has replaced, once the second reading has come as far as the first.
    pub async fn finish(&self, tx: &mut Tx<'_>) -> Result<()> {
        let threads: Vec<ThreadId> = tx
            .column(sql!("SELECT DISTINCT thread_id FROM history WHERE session_id = ?", self.session))
            .await?;
        // Where nothing is added, a row whose entry was not recognised must stay.
        let left = sql!("session_id = ? AND is_current = 0", self.session)
            .then_if(self.may_be_purged, sql!(" AND kind = ?", Kind::Rewind));
        tables::history::delete_where(tx, left).await?;
        rewinds::apply(tx, self.session).await?;
        for thread in threads {
            search_index::index_anew(tx, &thread).await?;
        }
        Ok(())
    }
}

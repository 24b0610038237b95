//! The `history` table, its search index `history_words`, and `purged_entries`.

use std::collections::BTreeSet;
use std::ops::Range;

use crewdeck_model::Time;
use crewdeck_model::brief::task_after;
use crewdeck_model::history::{Entry, Kind, Place, withdrawn};
use crewdeck_model::id::{MessageId, RunId, SessionId, ThreadId};

use crate::Result;
use crate::store::{CHUNK, Json, Sql, Tx};

const ROWS_AT_ONCE: usize = 50;

/// Adds a row of no session. Returns its `seq`, or `None` when its id is stored already.
pub async fn insert(
    tx: &mut Tx<'_>,
    thread: &ThreadId,
    id: &MessageId,
    kind: Kind,
    text: &str,
) -> Result<Option<i64>> {
    let seq = tx.next_seq();
    let added = tx
        .run(sql!(
            "INSERT INTO history (seq, thread_id, id, kind, content, chars, created_at) \
             VALUES (?, ?, ?, ?, ?, ?, ?) ON CONFLICT DO NOTHING",
            seq,
            thread,
            id,
            kind,
            text,
            text.chars().count(),
            tx.now
        ))
        .await?;
    Ok(added.then_some(seq))
}

pub async fn insert_entries(
    tx: &mut Tx<'_>,
    thread: &ThreadId,
    session: &SessionId,
    entries: &[Entry],
) -> Result<()> {
    // A row keeps its id when a later reading gives it another place, so that reading's own ids must differ.
    let (readings,): (u32,) =
        tx.one(sql!("SELECT readings FROM agent_sessions WHERE id = ?", session)).await?;
    let suffix = if readings == 0 { String::new() } else { format!("-{readings}") };
    for entries in entries.chunks(ROWS_AT_ONCE) {
        let row = |entry: &Entry| {
            let seq = tx.next_seq();
            let tool = entry.tool.as_ref();
            sql!(
                "(?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, 1)",
                seq,
                thread,
                format!("{session}-{}{suffix}", entry.place),
                entry.kind,
                entry.text,
                task_after(&entry.text).chars().count(),
                entry.at.unwrap_or(tx.now),
                session,
                entry.place,
                entry.parent,
                entry.source_id,
                tool.map(|tool| tool.call_id.clone()),
                tool.and_then(|tool| tool.name.clone()),
                tool.is_some_and(|tool| tool.failed),
                kept(entry),
                entry.sender
            )
        };
        let insert = sql!(
            "INSERT INTO history (seq, thread_id, id, kind, content, chars, created_at, session_id, \
                 place, parent, source_id, call_id, tool, failed, kept, sender, is_current) \
             VALUES "
        );
        let rows = Sql::list(entries.iter().map(row));
        tx.run(insert.then(rows).then(sql!(" ON CONFLICT DO NOTHING"))).await?;
    }
    Ok(())
}

fn kept(entry: &Entry) -> Option<Json<Vec<Range<Place>>>> {
    (entry.kind == Kind::Compaction).then(|| Json(entry.kept.clone()))
}

pub async fn mark_withdrawn(tx: &mut Tx<'_>, session: &SessionId) -> Result<()> {
    let rewinds: Vec<(Place, Place)> = tx
        .all(sql!(
            "SELECT place, parent FROM history WHERE session_id = ? AND kind = 'rewind' ORDER BY place",
            session
        ))
        .await?;
    tx.run(sql!("UPDATE history SET withdrawn = 0 WHERE session_id = ? AND withdrawn = 1", session)).await?;
    // Naming every kind lets the index find the places.
    let kinds: Vec<_> = Kind::WORDS.iter().map(|kind| kind.to_string()).collect();
    for places in withdrawn(&rewinds) {
        tx.run(sql!(
            "UPDATE history SET withdrawn = 1 WHERE session_id = ? AND kind IN (?) AND place >= ? AND place < ?",
            session, kinds, places.start, places.end
        )).await?;
    }
    Ok(())
}

/// Returns the threads in which the session had a row that was not withdrawn yet.
pub async fn withdraw_all(tx: &mut Tx<'_>, session: &SessionId) -> Result<BTreeSet<ThreadId>> {
    let update = sql!(
        "UPDATE history SET withdrawn = 1 WHERE session_id = ? AND withdrawn = 0 RETURNING thread_id",
        session
    );
    Ok(tx.run_returning(update).await?.into_iter().map(|(thread,)| thread).collect())
}

pub async fn set_message_withdrawn(tx: &mut Tx<'_>, run: &RunId, is_withdrawn: bool) -> Result<()> {
    let update = sql!(
        "UPDATE history SET withdrawn = ? WHERE run_id = ? AND kind = ? AND withdrawn <> ?",
        is_withdrawn,
        run,
        Kind::User,
        is_withdrawn
    );
    tx.run(update).await.map(drop)
}

/// Has a stored row be this entry of this session. It keeps its id, and without `at` its time.
/// A summary that a purge has emptied stays empty.
pub async fn replace(
    tx: &mut Tx<'_>,
    seq: i64,
    session: &SessionId,
    entry: &Entry,
    at: Option<Time>,
) -> Result<()> {
    let update = sql!(
        "UPDATE history SET session_id = ?, place = ?, parent = ?, source_id = ?, \
             content = CASE WHEN content = '' THEN '' ELSE ? END, chars = ?, \
             sender = ?, failed = ?, kept = ?, created_at = COALESCE(?, created_at), withdrawn = 0, is_current = 1 \
         WHERE seq = ?",
        session,
        entry.place,
        entry.parent,
        entry.source_id,
        entry.text,
        task_after(&entry.text).chars().count(),
        entry.sender,
        entry.tool.as_ref().is_some_and(|tool| tool.failed),
        kept(entry),
        at,
        seq
    );
    tx.run(update).await.map(drop)
}

pub async fn set_current(tx: &mut Tx<'_>, session: &SessionId, is_current: bool) -> Result<()> {
    let update = sql!(
        "UPDATE history SET is_current = ? WHERE session_id = ? AND is_current <> ?",
        is_current,
        session,
        is_current
    );
    tx.run_quietly(update).await.map(drop)
}

/// A message that had to wait takes its place in the history when its agent gets it.
pub async fn set_delivered(tx: &mut Tx<'_>, run: &RunId, at: Time) -> Result<()> {
    let update = sql!("UPDATE history SET created_at = ? WHERE run_id = ? AND kind = ?", at, run, Kind::User);
    tx.run(update).await.map(drop)
}

pub async fn set_sender(tx: &mut Tx<'_>, thread: &ThreadId, from_seq: i64, sender: &str) -> Result<()> {
    let update =
        sql!("UPDATE history SET sender = ? WHERE thread_id = ? AND seq >= ?", sender, thread, from_seq);
    tx.run(update).await.map(drop)
}

pub async fn set_run(tx: &mut Tx<'_>, thread: &ThreadId, from_seq: i64, run: &RunId) -> Result<()> {
    let update =
        sql!("UPDATE history SET run_id = ? WHERE thread_id = ? AND seq >= ?", run, thread, from_seq);
    tx.run(update).await.map(drop)
}

pub async fn clear_summaries(tx: &mut Tx<'_>, session: Option<SessionId>) -> Result<()> {
    let update =
        sql!("UPDATE history SET content = '' WHERE session_id = ? AND kind = ?", session, Kind::Compaction);
    tx.run(update).await.map(drop)
}

pub async fn delete_where(tx: &mut Tx<'_>, which: Sql) -> Result<()> {
    tx.run(sql!("DELETE FROM history WHERE ").then(which)).await.map(drop)
}

pub async fn add_word_piece(tx: &mut Tx<'_>, thread: &ThreadId, audience: &str, words: &str) -> Result<()> {
    let insert = sql!(
        "INSERT INTO history_words (thread_id, piece, words, audience) VALUES (?, (SELECT \
         COALESCE(MAX(piece), 0) + 1 FROM history_words WHERE thread_id = ?), ?, ?)",
        thread,
        thread,
        words,
        audience
    );
    tx.run_quietly(insert).await.map(drop)
}

pub async fn set_word_piece(tx: &mut Tx<'_>, thread: &ThreadId, piece: i64, words: &str) -> Result<()> {
    let update =
        sql!("UPDATE history_words SET words = ? WHERE thread_id = ? AND piece = ?", words, thread, piece);
    tx.run_quietly(update).await.map(drop)
}

pub async fn delete_words(tx: &mut Tx<'_>, thread: &ThreadId) -> Result<()> {
    tx.run_quietly(sql!("DELETE FROM history_words WHERE thread_id = ?", thread)).await.map(drop)
}

pub async fn remember_purged(tx: &mut Tx<'_>, hashes: &[String]) -> Result<()> {
    for hashes in hashes.chunks(CHUNK) {
        let values = Sql::list(hashes.iter().map(|hash| sql!("(?)", hash)));
        let insert = sql!("INSERT INTO purged_entries (hash) VALUES ").then(values);
        tx.run_quietly(insert.then(sql!(" ON CONFLICT DO NOTHING"))).await?;
    }
    Ok(())
}

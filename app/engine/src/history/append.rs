//! Adding rows. Callers update the board.

use std::collections::HashMap;
use std::ops::Range;

use crewdeck_model::Time;
use crewdeck_model::brief::task_after;
use crewdeck_model::history::{Entry, Kind, Place, withdrawn};
use crewdeck_model::id::{MessageId, SessionId, ThreadId};

use super::words;
use crate::Result;
use crate::ids::new_id;
use crate::store::{Json, Sql, Tx};

const ROWS_AT_ONCE: usize = 50;

/// Something that happened to the thread. It is not a person's message, so it never delays settling.
pub async fn add_activity(tx: &mut Tx<'_>, thread: &ThreadId, text: &str) -> Result<()> {
    add(tx, thread, &new_id()?, Kind::Activity, text).await.map(drop)
}

/// A row of no session. Gives its `seq`, or `None` when its id is stored already.
pub(super) async fn add(
    tx: &mut Tx<'_>,
    thread: &ThreadId,
    id: &MessageId,
    kind: Kind,
    text: &str,
) -> Result<Option<i64>> {
    let seq = tx.next_seq();
    let added = tx.run(sql!(
        "INSERT INTO history (seq, thread_id, id, kind, content, chars, created_at) VALUES (?, ?, ?, ?, ?, ?, ?) ON CONFLICT DO NOTHING",
        seq, thread, id, kind, text, text.chars().count(), tx.now
    )).await?;
    Ok((added > 0).then_some(seq))
}

/// A person wrote to the thread, which delays its settling.
pub async fn note_human(tx: &mut Tx<'_>, thread: &ThreadId, at: Time) -> Result<()> {
    tx.run(sql!(
        "UPDATE threads SET last_human_at = ? WHERE id = ? AND COALESCE(last_human_at, 0) < ?",
        at,
        thread,
        at
    ))
    .await
    .map(drop)
}

pub async fn add_entries(
    tx: &mut Tx<'_>,
    thread: &ThreadId,
    session: &SessionId,
    entries: Vec<Entry>,
) -> Result<()> {
    let has_rewind = entries.iter().any(|entry| entry.kind == Kind::Rewind);
    let entries = adopt_copies(tx, thread, session, entries).await?;
    for entries in entries.chunks(ROWS_AT_ONCE) {
        let row = |entry: &Entry| {
            let (seq, tool) = (tx.next_seq(), entry.tool.as_ref());
            sql!(
                "(?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
                seq,
                thread,
                format!("{session}-{}", entry.place),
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
                kept(entry)
            )
        };
        let insert = sql!(
            "INSERT INTO history (seq, thread_id, id, kind, content, chars, created_at, session_id, place, parent, source_id, call_id, tool, failed, kept) VALUES "
        );
        let rows = Sql::join(entries.iter().map(row), ", ");
        tx.run(insert.then(rows).then(sql!(" ON CONFLICT DO NOTHING"))).await?;
    }
    if has_rewind {
        mark_withdrawn(tx, session).await?;
    }
    words::add(
        tx,
        thread,
        entries.iter().filter(|entry| entry.kind.is_turn()).map(|entry| entry.text.as_str()),
    )
    .await
}

/// A fork, or a file that was rewritten, repeats entries that the thread has from another session.
/// Those rows pass to this session, so that its rewinds and summaries reach them.
async fn adopt_copies(
    tx: &mut Tx<'_>,
    thread: &ThreadId,
    session: &SessionId,
    entries: Vec<Entry>,
) -> Result<Vec<Entry>> {
    if !tx
        .exists(sql!("SELECT 1 FROM agent_sessions WHERE thread_id = ? AND id <> ?", thread, session))
        .await?
    {
        return Ok(entries);
    }
    let sources = Vec::from_iter(entries.iter().filter_map(|entry| entry.source_id.clone()));
    let stored: Vec<(i64, Option<String>, Kind, String)> = tx.all(sql!(
        "SELECT seq, source_id, kind, content FROM history WHERE thread_id = ? AND source_id IN (?) AND session_id <> ?",
        thread, sources, session
    )).await?;
    let mut stored: HashMap<_, _> = stored
        .iter()
        .map(|(seq, source, kind, text)| ((source.clone(), *kind, text.clone()), *seq))
        .collect();
    let mut new = Vec::new();
    for entry in entries {
        let Some(seq) = stored.remove(&(entry.source_id.clone(), entry.kind, entry.text.clone())) else {
            new.push(entry);
            continue;
        };
        tx.run(sql!(
            "UPDATE history SET session_id = ?, place = ?, parent = ?, kept = ?, withdrawn = 0 WHERE seq = ?",
            session,
            entry.place,
            entry.parent,
            kept(&entry),
            seq
        ))
        .await?;
    }
    Ok(new)
}

fn kept(entry: &Entry) -> Option<Json<Vec<Range<Place>>>> {
    (entry.kind == Kind::Compaction).then(|| Json(entry.kept.clone()))
}

async fn mark_withdrawn(tx: &mut Tx<'_>, session: &SessionId) -> Result<()> {
    let rewinds: Vec<(Place, Place)> = tx
        .all(sql!(
            "SELECT place, parent FROM history WHERE session_id = ? AND kind = 'rewind' ORDER BY place",
            session
        ))
        .await?;
    tx.run(sql!("UPDATE history SET withdrawn = 0 WHERE session_id = ? AND withdrawn = 1", session)).await?;
    // Naming every kind lets the index find the places.
    let kinds = Vec::from_iter(Kind::WORDS.iter().map(|kind| kind.to_string()));
    for places in withdrawn(&rewinds) {
        tx.run(sql!(
            "UPDATE history SET withdrawn = 1 WHERE session_id = ? AND kind IN (?) AND place >= ? AND place < ?",
            session, kinds, places.start, places.end
        )).await?;
    }
    Ok(())
}

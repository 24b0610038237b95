//! Adding to a thread's history.

use std::collections::{HashMap, HashSet};

use crewdeck_model::history::{Entry, Kind, Place};
use crewdeck_model::id::{RunId, SessionId, ThreadId};

use super::{rewinds, search_index};
use crate::Result;
use crate::ids::new_id;
use crate::store::{Tx, tables};

row_struct! {
    struct Original {
        seq: i64,
        source_id: Option<String>,
        kind: Kind,
        content: String,
        is_current: bool,
    }
}

/// Something that happened to the thread. It is not a person's message, so it never delays settling.
pub async fn add_activity(tx: &mut Tx<'_>, thread: &ThreadId, text: &str) -> Result<()> {
    tables::history::insert(tx, thread, &new_id()?, Kind::Activity, text).await.map(drop)
}

/// The whole team sees the text. The run's reason is only for those who may read the thread.
pub async fn add_end_of_run(tx: &mut Tx<'_>, thread: &ThreadId, run: &RunId, text: &str) -> Result<()> {
    match tables::history::insert(tx, thread, &new_id()?, Kind::Activity, text).await? {
        Some(seq) => tables::history::set_run(tx, thread, seq, run).await,
        None => Ok(()),
    }
}

pub async fn add_entries(
    tx: &mut Tx<'_>,
    thread: &ThreadId,
    session: &SessionId,
    entries: Vec<Entry>,
) -> Result<()> {
    let has_rewind = entries.iter().any(|entry| entry.kind == Kind::Rewind);
    let adopted = adopt_copies(tx, thread, session, &entries).await?;
    let entries: Vec<_> = entries.into_iter().filter(|entry| !adopted.contains(&entry.place)).collect();
    tables::history::insert_entries(tx, thread, session, &entries).await?;
    if has_rewind {
        rewinds::apply(tx, session).await?;
    }
    search_index::add(
        tx,
        thread,
        entries.iter().filter(|entry| entry.kind.is_turn()).map(|entry| entry.text.as_str()),
    )
    .await
}

/// A fork, or a file that was rewritten, repeats entries that the thread has from another session.
/// Those rows pass to this session, so that its rewinds and summaries reach them. Returns their places.
pub async fn adopt_copies(
    tx: &mut Tx<'_>,
    thread: &ThreadId,
    session: &SessionId,
    entries: &[Entry],
) -> Result<HashSet<Place>> {
    let mut adopted = HashSet::new();
    // A session that has moved left its first rows in another thread, where they stay.
    let replaced: Vec<SessionId> = tx
        .column(sql!(
            "SELECT old.id FROM agent_sessions s JOIN agent_sessions old ON old.host_id = s.host_id \
             AND old.own_id = s.own_id AND old.file_key IS NULL AND old.has_moved = 1 WHERE s.id = ? AND old.id <> s.id",
            session
        ))
        .await?;
    let has_others = sql!("SELECT 1 FROM agent_sessions WHERE thread_id = ? AND id <> ?", thread, session);
    if replaced.is_empty() && !tx.exists(has_others).await? {
        return Ok(adopted);
    }
    let mut threads = vec![thread.clone()];
    if !replaced.is_empty() {
        tables::agent_sessions::mark_moved(tx, session).await?;
        let earlier = sql!("SELECT DISTINCT thread_id FROM history WHERE session_id IN (?)", replaced);
        let earlier: Vec<ThreadId> = tx.column(earlier).await?;
        threads.extend(earlier);
    }
    let sources: Vec<_> = entries.iter().filter_map(|entry| entry.source_id.clone()).collect();
    let stored: Vec<Original> = tx
        .all(sql!(
            "SELECT seq, source_id, kind, content, is_current FROM history \
             WHERE thread_id IN (?) AND source_id IN (?) AND session_id <> ? ORDER BY seq",
            threads,
            sources,
            session
        ))
        .await?;
    let mut by_source = HashMap::<_, Vec<_>>::new();
    for row in stored {
        by_source.entry((row.source_id.clone(), row.kind)).or_default().push(row);
    }
    for entry in entries {
        let Some(rows) = by_source.get_mut(&(entry.source_id.clone(), entry.kind)) else { continue };
        // An earlier reader may have taken other words from the same record.
        if let Some(index) = rows.iter().position(|row| !row.is_current || row.content == entry.text) {
            tables::history::replace(tx, rows.remove(index).seq, session, entry, None).await?;
            adopted.insert(entry.place);
        }
    }
    Ok(adopted)
}

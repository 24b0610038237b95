//! Adding to a thread's history.

use std::collections::HashMap;

use crewdeck_model::history::{Entry, Kind};
use crewdeck_model::id::{SessionId, ThreadId};

use super::search_index;
use crate::Result;
use crate::ids::new_id;
use crate::store::{Tx, tables};

/// Something that happened to the thread. It is not a person's message, so it never delays settling.
pub async fn add_activity(tx: &mut Tx<'_>, thread: &ThreadId, text: &str) -> Result<()> {
    tables::history::insert(tx, thread, &new_id()?, Kind::Activity, text).await.map(drop)
}

pub async fn add_entries(
    tx: &mut Tx<'_>,
    thread: &ThreadId,
    session: &SessionId,
    entries: Vec<Entry>,
) -> Result<()> {
    let has_rewind = entries.iter().any(|entry| entry.kind == Kind::Rewind);
    let entries = adopt_copies(tx, thread, session, entries).await?;
    tables::history::insert_entries(tx, thread, session, &entries).await?;
    if has_rewind {
        tables::history::mark_withdrawn(tx, session).await?;
    }
    search_index::add(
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
    let sources: Vec<_> = entries.iter().filter_map(|entry| entry.source_id.clone()).collect();
    let stored: Vec<(i64, Option<String>, Kind, String)> = tx
        .all(sql!(
            "SELECT seq, source_id, kind, content FROM history \
             WHERE thread_id = ? AND source_id IN (?) AND session_id <> ?",
            thread,
            sources,
            session
        ))
        .await?;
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
        tables::history::move_to_session(tx, seq, session, &entry).await?;
    }
    Ok(new)
}

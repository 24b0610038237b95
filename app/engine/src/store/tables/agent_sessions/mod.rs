//! The `agent_sessions` table: one row for each transcript, with how far it has been read.

pub mod work;

use crewdeck_agents::SessionFile;
use crewdeck_agents::transcript::{Cursor, SessionFacts};
use crewdeck_host::Location;
use crewdeck_model::Time;
use crewdeck_model::id::{HostId, SessionId, ThreadId};
use crewdeck_model::limits::{ANCESTORS, MESSAGE_ID_CHARS, TITLE_CHARS};
use crewdeck_model::text::one_line;

use crate::Result;
use crate::store::{Channel, Json, Sql, Tx};

pub async fn store_file(tx: &mut Tx<'_>, id: &SessionId, host: &HostId, file: &SessionFile) -> Result<()> {
    let insert = sql!(
        "INSERT INTO agent_sessions (id, host_id, agent, file_key, path, bytes, modified_at) VALUES (?, \
         ?, ?, ?, ?, ?, ?) ON CONFLICT (id) DO UPDATE SET path = excluded.path, bytes = excluded.bytes, \
         modified_at = excluded.modified_at, pending = CASE WHEN agent_sessions.parent_id IS NULL THEN 1 \
         ELSE 0 END, work_pending = CASE WHEN agent_sessions.thread_id IS NULL AND agent_sessions.root_id IS NULL \
         THEN 0 ELSE 1 END",
        id,
        host,
        file.agent,
        file.key,
        file.path,
        file.bytes,
        file.modified_at
    );
    tx.run_quietly(insert).await.map(drop)
}

/// What a look at both ends of a transcript has shown.
pub struct SessionSummary<'a> {
    pub own_id: Option<String>,
    pub facts: &'a SessionFacts,
    pub location: Location,
    pub opening: Option<String>,
    pub started_at: Time,
    pub last_at: Time,
}

pub async fn store_outline(tx: &mut Tx<'_>, id: &SessionId, outline: SessionSummary<'_>) -> Result<()> {
    let SessionSummary { own_id, facts, location, opening, started_at, last_at } = outline;
    let parent = facts.parent.as_deref().map(|parent| one_line(parent, MESSAGE_ID_CHARS));
    let branch = facts.branch.as_deref().map(|branch| one_line(branch, TITLE_CHARS));
    let continues: Vec<_> =
        facts.continues.iter().take(ANCESTORS).map(|id| one_line(id, MESSAGE_ID_CHARS)).collect();
    let update = sql!(
        "UPDATE agent_sessions SET own_id = ?, parent_id = ?, cwd = ?, checkout = ?, branch = ?, opening = ?, \
         was_cleared = ?, continues = ?, started_at = ?, last_at = ?, pending = ? WHERE id = ?",
        own_id,
        parent,
        location.cwd,
        location.checkout,
        branch,
        opening,
        facts.was_cleared,
        Json(continues),
        started_at,
        last_at,
        parent.is_none(),
        id
    );
    tx.run_quietly(update).await.map(drop)
}

pub async fn store_progress(
    tx: &mut Tx<'_>,
    id: &SessionId,
    cursor: Cursor,
    at_end: bool,
    last_at: Time,
    wordless: bool,
) -> Result<()> {
    let update = sql!(
        "UPDATE agent_sessions SET read_to = ?, reading = ?, pending = ?, error = NULL, last_at = ?, \
         wordless = ? WHERE id = ?",
        cursor.offset,
        Json(cursor),
        !at_end,
        last_at,
        wordless,
        id
    );
    tx.run(update).await.map(drop)
}

/// `None` leaves the one that is stored.
pub async fn set_names(
    tx: &mut Tx<'_>,
    id: &SessionId,
    name: Option<String>,
    title: Option<String>,
) -> Result<()> {
    let update = sql!(
        "UPDATE agent_sessions SET name = COALESCE(?, name), title = COALESCE(?, title) WHERE id = ?",
        name,
        title,
        id
    );
    tx.run(update).await.map(drop)
}

pub async fn stop_reading(tx: &mut Tx<'_>, id: &SessionId, error: Option<String>) -> Result<()> {
    tx.run(sql!("UPDATE agent_sessions SET pending = 0, error = ? WHERE id = ?", error, id)).await.map(drop)
}

pub async fn give_up_file(tx: &mut Tx<'_>, id: &SessionId) -> Result<()> {
    tx.run_quietly(sql!(
        "UPDATE agent_sessions SET file_key = NULL, pending = 0, work_pending = 0 WHERE id = ?",
        id
    ))
    .await
    .map(drop)
}

/// Has the sessions read again that a host sent without their words.
pub async fn read_again_with_words(tx: &mut Tx<'_>, host: &HostId) -> Result<()> {
    let update = sql!(
        "UPDATE agent_sessions SET wordless = 0, read_again = 1, pending = 1 \
         WHERE host_id = ? AND wordless = 1 AND file_key IS NOT NULL",
        host
    );
    tx.run(update).await.map(drop)
}

pub async fn begin_second_reading(tx: &mut Tx<'_>, id: &SessionId, cursor: Cursor) -> Result<()> {
    let update = sql!(
        "UPDATE agent_sessions SET read_again = 0, readings = readings + 1, reading = ?, read_to = 0 WHERE id = ?",
        Json(cursor),
        id
    );
    tx.run_quietly(update).await?;
    super::history::set_current(tx, id, false).await
}

pub async fn set_opening(tx: &mut Tx<'_>, id: &SessionId, opening: Option<String>) -> Result<()> {
    tx.run_quietly(sql!("UPDATE agent_sessions SET opening = ? WHERE id = ?", opening, id)).await.map(drop)
}

pub async fn set_location(tx: &mut Tx<'_>, id: &SessionId, to: Location) -> Result<()> {
    let update = sql!(
        "UPDATE agent_sessions SET cwd = ?, checkout = ?, placed = 0 WHERE id = ?",
        to.cwd,
        to.checkout,
        id
    );
    tx.run_quietly(update).await.map(drop)
}

pub async fn place(
    tx: &mut Tx<'_>,
    id: &SessionId,
    thread: Option<ThreadId>,
    home: Option<ThreadId>,
) -> Result<()> {
    let update = sql!(
        "UPDATE agent_sessions SET has_moved = CASE WHEN thread_id <> ? THEN 1 ELSE has_moved END, \
         thread_id = ?, home_id = ?, placed = 1, work_pending = 1 WHERE id = ? RETURNING host_id",
        thread,
        thread,
        home,
        id
    );
    // A live agent may have been waiting for its thread.
    for (host,) in tx.run_returning::<(HostId,)>(update).await? {
        tx.notify(Channel::Deliveries(host));
    }
    Ok(())
}

/// A subagent's work counts for `thread`, or else for the thread of its root session.
pub async fn place_subagent(
    tx: &mut Tx<'_>,
    id: &SessionId,
    root: &SessionId,
    thread: Option<&ThreadId>,
) -> Result<()> {
    let update = sql!(
        "UPDATE agent_sessions SET placed = 1, work_pending = 1, root_id = ?, work_thread_id = ? WHERE id = ?",
        root,
        thread.cloned(),
        id
    );
    tx.run_quietly(update).await.map(drop)
}

pub async fn mark_moved(tx: &mut Tx<'_>, id: &SessionId) -> Result<()> {
    tx.run_quietly(sql!("UPDATE agent_sessions SET has_moved = 1 WHERE id = ?", id)).await.map(drop)
}

pub async fn mark_repo_offered(tx: &mut Tx<'_>, id: &SessionId) -> Result<()> {
    tx.run_quietly(sql!("UPDATE agent_sessions SET repo_offered = 1 WHERE id = ?", id)).await.map(drop)
}

pub async fn mark_holding_purged(tx: &mut Tx<'_>, id: &SessionId) -> Result<()> {
    tx.run_quietly(sql!("UPDATE agent_sessions SET purged = 1 WHERE id = ?", id)).await.map(drop)
}

pub async fn purge_where(tx: &mut Tx<'_>, which: Sql) -> Result<()> {
    mark_unhashed_where(tx, which.clone()).await?;
    tx.run(sql!("UPDATE agent_sessions SET purged = 1, opening = NULL WHERE ").then(which)).await.map(drop)
}

/// A purge knows rows by their words, and a session that is still to be corrected will be read as other words.
async fn mark_unhashed_where(tx: &mut Tx<'_>, which: Sql) -> Result<()> {
    let update = sql!(
        "UPDATE agent_sessions SET purged_unhashed = 1 \
         WHERE EXISTS (SELECT 1 FROM history WHERE session_id = agent_sessions.id AND is_current = 0) AND "
    );
    tx.run_quietly(update.then(which)).await.map(drop)
}

pub async fn clear_openings(tx: &mut Tx<'_>, thread: &ThreadId) -> Result<()> {
    tx.run(sql!("UPDATE agent_sessions SET opening = NULL WHERE thread_id = ?", thread)).await.map(drop)
}

/// What these sessions have written until now is dropped when it is read.
pub async fn purge_unread(tx: &mut Tx<'_>, thread: &ThreadId) -> Result<()> {
    let update = sql!(
        "UPDATE agent_sessions SET purged = 1, purged_unread_at = ? WHERE thread_id = ?",
        tx.now,
        thread
    );
    tx.run(update).await.map(drop)
}

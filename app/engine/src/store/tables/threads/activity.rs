//! The columns of `threads` that say what its agent has done.

use crewdeck_model::Time;
use crewdeck_model::agent::ThreadState;
use crewdeck_model::history::Agent;
use crewdeck_model::id::ThreadId;

use super::change;
use crate::Result;
use crate::store::{Sql, Tx};

pub async fn mark_spawned(tx: &mut Tx<'_>, id: &ThreadId) -> Result<()> {
    change(tx, sql!("UPDATE threads SET was_spawned = 1 WHERE id = ?", id)).await.map(drop)
}

pub async fn set_agent(tx: &mut Tx<'_>, id: &ThreadId, agent: Agent) -> Result<()> {
    change(
        tx,
        sql!("UPDATE threads SET agent = ? WHERE id = ? AND COALESCE(agent, '') <> ?", agent, id, agent),
    )
    .await
    .map(drop)
}

/// An older session that is read later changes nothing.
pub async fn note_activity(tx: &mut Tx<'_>, id: &ThreadId, agent: Agent, at: Time) -> Result<()> {
    let update = sql!(
        "UPDATE threads SET agent = ?, active_at = ? WHERE id = ? AND COALESCE(active_at, 0) < ?",
        agent,
        at,
        id,
        at
    );
    change(tx, update).await.map(drop)
}

/// Copies the start of the last answer from the history. That is more than is shown, so that no secret is cut in two
/// before it is masked.
pub async fn note_last_answer(tx: &mut Tx<'_>, id: &ThreadId) -> Result<()> {
    let update = sql!(
        "UPDATE threads SET last_answer = (SELECT SUBSTR(content, 1, 600) FROM history WHERE thread_id = ? \
         AND kind = 'assistant' AND withdrawn = 0 ORDER BY created_at DESC, seq DESC LIMIT 1) WHERE id = ?",
        id,
        id
    );
    tx.run(update).await.map(drop)
}

pub async fn begin_turn(tx: &mut Tx<'_>, id: &ThreadId) -> Result<()> {
    crate::store::tables::notices::deal_with_endings(tx, id).await?;
    change(
        tx,
        sql!(
            "UPDATE threads SET ending = NULL, has_unread_answer = 0 WHERE id = ? AND ending IS NOT NULL",
            id
        ),
    )
    .await
    .map(drop)
}

pub async fn end_run(
    tx: &mut Tx<'_>,
    id: &ThreadId,
    ending: ThreadState,
    has_unread_answer: bool,
) -> Result<()> {
    change(
        tx,
        sql!(
            "UPDATE threads SET ending = ?, has_unread_answer = ? WHERE id = ?",
            ending,
            has_unread_answer,
            id
        ),
    )
    .await
    .map(drop)
}

pub async fn mark_answers_read(tx: &mut Tx<'_>, which: Sql) -> Result<()> {
    change(tx, sql!("UPDATE threads SET has_unread_answer = 0 WHERE has_unread_answer = 1 AND ").then(which))
        .await
        .map(drop)
}

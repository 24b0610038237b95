//! Marking what a person has undone in their agent. The rows stay, but no brief has them.

use crewdeck_model::Time;
use crewdeck_model::history::Kind;
use crewdeck_model::id::{RunId, SessionId, ThreadId};

use crate::Result;
use crate::store::{Tx, tables};

row_struct! {
    /// A message that was sent from Crewdeck.
    struct Sent {
        run_id: RunId,
        thread_id: ThreadId,
        /// It went to a live session, and can have arrived along with a typed prompt.
        handed: bool,
        delivered_at: Time,
    }
}

/// Marks the session's rows by the rewinds that its transcript records.
pub async fn apply(tx: &mut Tx<'_>, session: &SessionId) -> Result<()> {
    tables::history::mark_withdrawn(tx, session).await?;
    mark_sent_messages(tx, session).await
}

/// Marks all that is left of a session whose transcript was read anew after an undo had shortened it.
pub async fn withdraw_replaced(tx: &mut Tx<'_>, session: &SessionId) -> Result<()> {
    let threads = tables::history::withdraw_all(tx, session).await?;
    if !threads.is_empty() {
        mark_sent_messages(tx, session).await?;
    }
    for thread in threads {
        tables::threads::note_last_answer(tx, &thread).await?;
    }
    Ok(())
}

/// A message that was sent from Crewdeck has no place in its session. It is undone if what the session wrote next is.
async fn mark_sent_messages(tx: &mut Tx<'_>, session: &SessionId) -> Result<()> {
    let sent: Vec<Sent> = tx
        .all(sql!(
            "SELECT r.id AS run_id, r.thread_id, r.handed, MAX(h.created_at) AS delivered_at \
             FROM agent_sessions s JOIN runs r ON r.own_id = s.own_id AND r.host_id = s.host_id \
             JOIN history h ON h.run_id = r.id \
             WHERE s.id = ? AND r.launched = 1 AND h.kind = ? \
             GROUP BY r.id, r.thread_id, r.handed ORDER BY delivered_at",
            session,
            Kind::User
        ))
        .await?;
    for (index, message) in sent.iter().enumerate() {
        let next_message_at = sent.get(index + 1).map(|next| next.delivered_at);
        let is_undone = match written_next(tx, session, message, next_message_at).await? {
            // The agent never answered it, and that prompt began a turn of its own.
            Some((Kind::User, _)) if !message.handed => false,
            Some((Kind::Rewind, _)) => true,
            Some((_, is_withdrawn)) => is_withdrawn,
            None => false,
        };
        tables::history::set_message_withdrawn(tx, &message.run_id, is_undone).await?;
    }
    Ok(())
}

/// Returns the kind of the session's first row after a message, and whether that row is withdrawn. A transcript that
/// was read anew counts as the same session.
async fn written_next(
    tx: &mut Tx<'_>,
    session: &SessionId,
    message: &Sent,
    before: Option<Time>,
) -> Result<Option<(Kind, bool)>> {
    let rows = sql!(
        "SELECT kind, withdrawn FROM history WHERE thread_id = ? AND created_at > ? AND session_id IN ( \
             SELECT same.id FROM agent_sessions s \
             JOIN agent_sessions same ON same.own_id = s.own_id AND same.host_id = s.host_id WHERE s.id = ?)",
        message.thread_id,
        message.delivered_at,
        session
    );
    let rows = rows.then_unless_null(sql!(" AND created_at <= ?", before));
    tx.optional(rows.then(sql!(" ORDER BY created_at, seq LIMIT 1"))).await
}

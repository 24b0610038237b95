//! The titles that sessions give their threads.

use std::collections::HashMap;

use crewdeck_model::brief::redact;
use crewdeck_model::id::{HostId, SessionId, ThreadId};
use crewdeck_model::limits::TITLE_CHARS;
use crewdeck_model::text::one_line;
use crewdeck_model::thread::TitleSource;

use crate::board::project;
use crate::store::Tx;
use crate::{Engine, Result};

/// The whole team sees it.
pub fn tidy(title: &str) -> Option<String> {
    Some(one_line(&redact(title), TITLE_CHARS)).filter(|title| !title.is_empty())
}

/// The newest name that a person gave a session wins; else the title of the first that has one.
pub async fn retitle(tx: &mut Tx<'_>, thread: &ThreadId) -> Result<()> {
    let sessions: Vec<(Option<String>, Option<String>)> = tx
        .all(sql!("SELECT name, title FROM agent_sessions WHERE thread_id = ? ORDER BY started_at", thread))
        .await?;
    let named = sessions.iter().rev().find_map(|(name, _)| Some((name.as_ref()?, TitleSource::Session)));
    let titled = sessions.iter().find_map(|(_, title)| Some((title.as_ref()?, TitleSource::Agent)));
    let current: Option<TitleSource> =
        tx.value(sql!("SELECT title_source FROM threads WHERE id = ?", thread)).await?;
    if let Some((title, source)) = named.or(titled).filter(|(_, source)| Some(*source) >= current) {
        tx.run(sql!("UPDATE threads SET title = ?, title_source = ? WHERE id = ?", title, source, thread))
            .await?;
    }
    Ok(())
}

/// Codex keeps its names apart from its transcripts.
pub async fn take_names(engine: &Engine, host: &HostId, names: &HashMap<String, String>) -> Result<()> {
    if names.is_empty() {
        return Ok(());
    }
    let sessions: Vec<(SessionId, String, Option<String>, ThreadId)> = engine.read().await?.all(sql!(
        "SELECT id, own_id, name, thread_id FROM agent_sessions WHERE agent = 'codex' AND own_id IS NOT NULL AND thread_id IS NOT NULL AND host_id = ?", host
    )).await?;
    for (id, own_id, old, thread) in sessions {
        if let Some(name) =
            names.get(&own_id).and_then(|name| tidy(name)).filter(|name| Some(name) != old.as_ref())
        {
            let mut tx = engine.write().await?;
            tx.run(sql!("UPDATE agent_sessions SET name = ? WHERE id = ?", name, id)).await?;
            retitle(&mut tx, &thread).await?;
            project(&mut tx, vec![thread]).await?;
            tx.commit().await?;
        }
    }
    Ok(())
}

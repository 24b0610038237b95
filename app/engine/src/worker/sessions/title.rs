//! The titles that sessions give their threads.

use std::collections::HashMap;

use crewdeck_agents::cli;
use crewdeck_model::brief::{redact, task_after};
use crewdeck_model::history::{Agent, Entry, Kind};
use crewdeck_model::id::{SessionId, ThreadId};
use crewdeck_model::limits::TITLE_CHARS;
use crewdeck_model::text::one_line;
use crewdeck_model::thread::TitleSource;

use crate::Result;
use crate::store::{Tx, tables};
use crate::worker::HostWorker;

const OPENING_CHARS: usize = 80;

/// Returns the start of a session's first entry, if that is a prompt.
pub fn opening(first: &Entry) -> Option<String> {
    let opening = one_line(&redact(task_after(&first.text)), OPENING_CHARS);
    (first.kind == Kind::User && !opening.is_empty()).then_some(opening)
}

/// The whole team sees it.
pub fn tidy(title: &str) -> Option<String> {
    Some(one_line(&redact(title), TITLE_CHARS)).filter(|title| !title.is_empty())
}

/// The newest name that a person gave a session wins; else the title of the first that has one. A session whose
/// transcript was rewritten leaves that to its successor.
pub async fn retitle(tx: &mut Tx<'_>, thread: &ThreadId) -> Result<()> {
    let sessions: Vec<(Option<String>, Option<String>)> = tx
        .all(sql!("SELECT name, title FROM agent_sessions WHERE thread_id = ? AND file_key IS NOT NULL ORDER BY started_at", thread))
        .await?;
    let named = sessions.iter().rev().find_map(|(name, _)| Some((name.as_ref()?, TitleSource::Session)));
    let titled = sessions.iter().find_map(|(_, title)| Some((title.as_ref()?, TitleSource::Agent)));
    let current: Option<TitleSource> =
        tx.value(sql!("SELECT title_source FROM threads WHERE id = ?", thread)).await?;
    if let Some((title, source)) = named.or(titled).filter(|(_, source)| Some(*source) >= current) {
        tables::threads::set_title(tx, thread, title, source).await?;
    }
    Ok(())
}

/// Takes the names that an agent keeps outside its transcripts.
pub async fn take_names(worker: &HostWorker, names: &HashMap<String, String>) -> Result<()> {
    if names.is_empty() {
        return Ok(());
    }
    let agents: Vec<_> =
        Agent::ALL.iter().copied().filter(|agent| cli(*agent).capabilities().has_name_index).collect();
    let sessions: Vec<(SessionId, String, Option<String>, ThreadId)> = worker
        .read()
        .await?
        .all(sql!(
            "SELECT id, own_id, name, thread_id FROM agent_sessions \
             WHERE agent IN (?) AND own_id IS NOT NULL AND thread_id IS NOT NULL AND host_id = ?",
            agents,
            worker.id
        ))
        .await?;
    for (id, own_id, old, thread) in sessions {
        if let Some(name) =
            names.get(&own_id).and_then(|name| tidy(name)).filter(|name| Some(name) != old.as_ref())
        {
            let mut tx = worker.write().await?;
            tables::agent_sessions::set_names(&mut tx, &id, Some(name), None).await?;
            retitle(&mut tx, &thread).await?;
            tx.commit().await?;
        }
    }
    Ok(())
}

//! Purging a history, so that it stays purged.

use std::time::Duration;

use crewdeck_model::id::{SessionId, ThreadId};
use crewdeck_model::thread::Thread;

use crate::fleet::jobs;
use crate::steps::purged::remember;
use crate::store::tables::audit::Topic;
use crate::store::tables::{audit, threads};
use crate::store::{Tx, tables};
use crate::{Caller, Engine, Error, Result, boxed, steps};

const CATCH_UP_WITHIN: Duration = Duration::from_secs(30);
const SCRUB_AGAIN_AFTER: Duration = Duration::from_secs(30);

impl Engine {
    /// Removes every row for good.
    #[boxed]
    pub async fn purge_history(&self, caller: &Caller, id: &ThreadId) -> Result<()> {
        let thread = threads::get(&mut self.read().await?, id).await?;
        caller.require_self(&thread.owner_id, "purge a thread's history")?;
        // What was said but not yet read would arrive afterwards. A host that is offline holds up no purge.
        let catch_up =
            Box::pin(self.fleet.on_host(&thread.host_id, jobs::CatchUp { thread: Some(id.clone()) }));
        let is_caught_up = matches!(tokio::time::timeout(CATCH_UP_WITHIN, catch_up).await, Ok(Ok(())));

        let mut tx = self.write().await?;
        steps::runs::stop_where(&mut tx, sql!("thread_id = ? AND launched = 0", id)).await?;
        remember(&mut tx, &thread).await?;
        delete_copies(&mut tx, &thread).await?;
        steps::purged::purge_steps(&mut tx, &thread).await?;
        if !is_caught_up {
            tables::agent_sessions::purge_unread(&mut tx, id).await?;
        }
        tables::agent_sessions::purge_where(
            &mut tx,
            sql!("id IN (SELECT session_id FROM history WHERE thread_id = ?)", id),
        )
        .await?;
        tables::agent_sessions::clear_openings(&mut tx, id).await?;
        tables::threads::set_opening(&mut tx, id, None).await?;
        tables::runs::purge(&mut tx, id).await?;
        tables::history::delete_where(&mut tx, sql!("thread_id = ?", id)).await?;
        tables::history::delete_words(&mut tx, id).await?;
        tables::threads::note_last_answer(&mut tx, id).await?;
        tables::notices::purge_reports(&mut tx, id).await?;
        tables::store_state::ask_for_scrub(&mut tx).await?;
        let words = format!("purged the history of {}", audit::named(&thread));
        audit::record(&mut tx, Some(&caller.id), Topic::Thread, words).await?;
        tx.commit().await?;
        self.scrub().await.map_err(|error| {
            Error::Unavailable(format!(
                "The history is gone, but the database's files may still hold traces of it. {error} \
                 Crewdeck keeps trying."
            ))
        })
    }

    /// Clears the database's files of what a purge left in them, if one did.
    #[boxed]
    pub async fn scrub(&self) -> Result<()> {
        self.services.store.scrub().await
    }

    /// Never returns. It finishes each scrub that a crash, a full disk or a long reader held up.
    #[boxed]
    pub async fn keep_scrubbing(&self) {
        loop {
            if let Err(error) = self.scrub().await {
                tracing::warn!(%error, "the traces of a purge were not cleared yet");
            }
            tokio::time::sleep(SCRUB_AGAIN_AFTER).await;
        }
    }
}

/// Deletes the copies that forks have brought into the owner's other threads.
async fn delete_copies(tx: &mut Tx<'_>, thread: &Thread) -> Result<()> {
    let copies = sql!(
        "thread_id IN (SELECT id FROM threads WHERE owner_id = ? AND id <> ?) \
             AND (source_id, kind, content) IN (SELECT source_id, kind, content FROM history \
             WHERE thread_id = ? AND source_id IS NOT NULL)",
        thread.owner_id,
        thread.id,
        thread.id
    );
    let forks: Vec<(ThreadId, Option<SessionId>)> = tx
        .all(sql!("SELECT DISTINCT thread_id, session_id FROM history WHERE ").then(copies.clone()))
        .await?;
    tables::history::delete_where(tx, copies).await?;
    for (fork, session) in forks {
        tables::agent_sessions::purge_where(tx, sql!("id = ?", session)).await?;
        tables::history::clear_summaries(tx, session).await?;
        tables::threads::set_opening(tx, &fork, None).await?;
        tables::threads::note_last_answer(tx, &fork).await?;
        steps::search_index::index_anew(tx, &fork).await?;
    }
    Ok(())
}

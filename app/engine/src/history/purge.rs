//! Purging a history, so that it stays purged.
//!
//! The words outlive a purge in the agents' own files and in clients, and come again with a fork, a
//! rewritten file or a post that is repeated. So a purge leaves digests by which it knows each copy.

use std::collections::HashSet;
use std::time::Duration;

use crewdeck_model::Time;
use crewdeck_model::history::{Entry, Kind, Place};
use crewdeck_model::id::{MessageId, PersonId, SessionId, ThreadId};
use crewdeck_model::thread::Thread;

use crate::audit::{self, Topic};
use crate::fleet::Errand;
use crate::ids::digest;
use crate::store::{CHUNK, Db, Sql, Tx};
use crate::{Caller, Engine, Error, Result, runs, threads};

const ROWS_AT_ONCE: usize = 100;
const CATCH_UP_WITHIN: Duration = Duration::from_secs(30);
const SCRUB_AGAIN_AFTER: Duration = Duration::from_secs(30);

impl Engine {
    /// Removes every row for good.
    pub async fn purge_history(&self, caller: &Caller, id: &ThreadId) -> Result<()> {
        let thread = threads::get(&mut self.read().await?, id).await?;
        caller.require_self(&thread.owner_id, "purge a thread's history")?;
        // What was said but not yet read would arrive afterwards. A host that is offline holds up no purge.
        let catch_up = Box::pin(self.on_host::<()>(&thread.host_id, Errand::CatchUp(Some(id.clone()))));
        let is_caught_up = matches!(tokio::time::timeout(CATCH_UP_WITHIN, catch_up).await, Ok(Ok(())));

        let mut tx = self.write().await?;
        runs::stop_where(&mut tx, sql!("thread_id = ? AND launched = 0", id)).await?;
        remember(&mut tx, &thread).await?;
        delete_copies(&mut tx, &thread).await?;
        if !is_caught_up {
            tx.run(sql!(
                "UPDATE agent_sessions SET purged = 1, purged_unread_at = ? WHERE thread_id = ?",
                tx.now,
                id
            ))
            .await?;
        }
        for statement in [
            "UPDATE agent_sessions SET purged = 1, opening = NULL WHERE id IN (SELECT session_id FROM history WHERE thread_id = ?)",
            "UPDATE agent_sessions SET opening = NULL WHERE thread_id = ?",
            "UPDATE threads SET opening = NULL WHERE id = ?",
            "UPDATE runs SET denied = NULL, error = NULL WHERE thread_id = ?",
            "DELETE FROM history WHERE thread_id = ?",
            "DELETE FROM history_words WHERE thread_id = ?",
        ] {
            tx.run(sql!(statement, id)).await?;
        }
        tx.ask_for_scrub().await?;
        let words = format!("purged the history of {}", audit::named(&thread));
        audit::record(&mut tx, Some(&caller.id), Topic::Thread, words).await?;
        tx.commit().await?;
        self.scrub().await.map_err(|error| {
            Error::Unavailable(format!(
                "The history is gone, but the database's files may still hold traces of it. {error} Crewdeck keeps trying."
            ))
        })
    }

    /// Clears the database's files of what a purge left in them, if one did.
    pub async fn scrub(&self) -> Result<()> {
        self.0.store.scrub().await
    }

    /// Never returns. It finishes each scrub that a crash, a full disk or a long reader held up.
    pub async fn keep_scrubbing(&self) {
        loop {
            if let Err(error) = self.scrub().await {
                tracing::warn!(%error, "the traces of a purge were not cleared yet");
            }
            tokio::time::sleep(SCRUB_AGAIN_AFTER).await;
        }
    }
}

/// Returns the entries of a batch that are no copies of purged ones. `owner` is the host's.
pub async fn drop_purged(
    tx: &mut Tx<'_>,
    owner: &PersonId,
    session: &SessionId,
    entries: Vec<Entry>,
) -> Result<Vec<Entry>> {
    let now = tx.now;
    let unread_until: Option<Option<Time>> =
        tx.value(sql!("SELECT purged_unread_at FROM agent_sessions WHERE id = ?", session)).await?;
    if let Some(until) = unread_until.flatten() {
        let unread = entries.iter().filter(|entry| entry.at.is_some_and(|at| at < until));
        let hashes: Vec<_> =
            unread.flat_map(|entry| Said::of(entry, entry.at.unwrap_or(now)).hashes(owner)).collect();
        add_hashes(tx, &hashes).await?;
    }
    if !tx.exists(sql!("SELECT 1 FROM purged_entries")).await? {
        return Ok(entries);
    }
    let hashes: Vec<_> =
        entries.iter().map(|entry| Said::of(entry, entry.at.unwrap_or(now)).hashes(owner)).collect();
    let purged = known(tx, hashes.as_flattened()).await?;
    if !purged.is_empty() {
        tx.run(sql!("UPDATE agent_sessions SET purged = 1 WHERE id = ?", session)).await?;
    }
    let holds_purged =
        tx.exists(sql!("SELECT 1 FROM agent_sessions WHERE id = ? AND purged = 1", session)).await?;
    let mut kept = Vec::new();
    for (mut entry, hashes) in entries.into_iter().zip(hashes) {
        if hashes.iter().any(|hash| purged.contains(hash)) {
            continue;
        }
        // The agent still knows what was purged, and its summaries retell it.
        if holds_purged && entry.kind == Kind::Compaction {
            entry.text.clear();
        }
        kept.push(entry);
    }
    Ok(kept)
}

/// Returns whether this entry, which was written at `at`, is a copy of a purged one.
pub async fn is_purged(db: &mut Db<'_>, owner: &PersonId, entry: &Entry, at: Time) -> Result<bool> {
    Ok(!known(db, &Said::of(entry, at).hashes(owner)).await?.is_empty())
}

/// An AG-UI client sends all the turns that it holds with each request.
pub(super) async fn is_purged_post(
    db: &mut Db<'_>,
    thread: &ThreadId,
    id: &MessageId,
    text: &str,
) -> Result<bool> {
    Ok(!known(db, &[post_hash(thread, id, text)]).await?.is_empty())
}

async fn known(db: &mut Db<'_>, hashes: &[String]) -> Result<HashSet<String>> {
    let mut known = HashSet::new();
    for hashes in hashes.chunks(CHUNK) {
        known.extend(
            db.column::<String, Vec<_>>(sql!("SELECT hash FROM purged_entries WHERE hash IN (?)", hashes))
                .await?,
        );
    }
    Ok(known)
}

row_struct! {
    struct Stored {
        seq: i64,
        id: MessageId,
        kind: Kind,
        content: String,
        source_id: Option<String>,
        call_id: Option<String>,
        place: Option<Place>,
        created_at: Time,
    }
}

async fn remember(tx: &mut Tx<'_>, thread: &Thread) -> Result<()> {
    let mut after = 0_i64;
    loop {
        let rows: Vec<Stored> = tx
            .all(sql!(
                "SELECT * FROM history WHERE thread_id = ? AND seq > ? AND kind <> 'activity' ORDER BY seq LIMIT ?",
                thread.id,
                after,
                ROWS_AT_ONCE
            ))
            .await?;
        let Some(last) = rows.last() else { return Ok(()) };
        after = last.seq;
        let mut hashes = Vec::new();
        for row in &rows {
            if row.kind == Kind::User {
                hashes.push(post_hash(&thread.id, &row.id, &row.content));
            }
            if let Some(place) = row.place {
                let id = row.call_id.as_deref().or(row.source_id.as_deref());
                let said = Said { kind: row.kind, text: &row.content, id, place, at: row.created_at };
                hashes.extend(said.hashes(&thread.host_owner));
            }
        }
        add_hashes(tx, &hashes).await?;
    }
}

async fn add_hashes(tx: &mut Tx<'_>, hashes: &[String]) -> Result<()> {
    for hashes in hashes.chunks(CHUNK) {
        let values = Sql::join(hashes.iter().map(|hash| sql!("(?)", hash)), ", ");
        let insert = sql!("INSERT INTO purged_entries (hash) VALUES ").then(values);
        tx.run(insert.then(sql!(" ON CONFLICT DO NOTHING"))).await?;
    }
    Ok(())
}

/// Deletes the copies that forks have brought into the owner's other threads.
async fn delete_copies(tx: &mut Tx<'_>, thread: &Thread) -> Result<()> {
    let copies = sql!(
        " FROM history WHERE thread_id IN (SELECT id FROM threads WHERE owner_id = ? AND id <> ?) \
          AND (source_id, kind, content) IN (SELECT source_id, kind, content FROM history WHERE thread_id = ? AND source_id IS NOT NULL)",
        thread.owner_id,
        thread.id,
        thread.id
    );
    let forks: Vec<(ThreadId, Option<SessionId>)> =
        tx.all(sql!("SELECT DISTINCT thread_id, session_id").then(copies.clone())).await?;
    tx.run(sql!("DELETE").then(copies)).await?;
    for (fork, session) in forks {
        tx.run(sql!("UPDATE agent_sessions SET purged = 1, opening = NULL WHERE id = ?", session)).await?;
        tx.run(sql!(
            "UPDATE history SET content = '' WHERE session_id = ? AND kind = ?",
            session,
            Kind::Compaction
        ))
        .await?;
        tx.run(sql!("UPDATE threads SET opening = NULL WHERE id = ?", fork)).await?;
        super::words::index_anew(tx, &fork).await?;
    }
    Ok(())
}

/// What a copy of a transcript's entry has in common with the original.
struct Said<'a> {
    kind: Kind,
    text: &'a str,
    id: Option<&'a str>,
    place: Place,
    at: Time,
}

impl<'a> Said<'a> {
    fn of(entry: &'a Entry, at: Time) -> Self {
        let id = entry.tool.as_ref().map(|tool| tool.call_id.as_str()).or(entry.source_id.as_deref());
        Self { kind: entry.kind, text: &entry.text, id, place: entry.place, at }
    }

    /// A copy keeps its id or its time. The same words, said again, have neither.
    fn hashes(&self, owner: &PersonId) -> [String; 2] {
        let id = self.id.map_or_else(|| format!("place {}", self.place), |id| format!("id {id}"));
        [id, format!("at {}", self.at.timestamp_millis())]
            .map(|mark| hash(&format!("{owner} {} {mark}", self.kind), self.text))
    }
}

fn post_hash(thread: &ThreadId, id: &MessageId, text: &str) -> String {
    hash(&format!("{thread} {id}"), text)
}

/// The store keeps U+FFFD for NUL, so both must give the same digest.
fn hash(context: &str, text: &str) -> String {
    digest(&format!("{context}\n{text}").replace('\0', "\u{fffd}"))
}

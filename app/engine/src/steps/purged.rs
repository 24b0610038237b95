//! Knowing what was purged when it comes again. The words outlive a purge in the agents' own files and in
//! clients, and return with a fork, a rewritten file or a post that is repeated. So a purge leaves their hashes.

use std::collections::HashSet;

use crewdeck_agents::work::Step;
use crewdeck_model::Time;
use crewdeck_model::history::{Entry, Kind, Place};
use crewdeck_model::id::{MessageId, PersonId, SessionId, ThreadId};
use crewdeck_model::thread::Thread;

use crate::ids::sha256;
use crate::store::{CHUNK, Db, Tx, tables};
use crate::{Result, boxed};

const ROWS_AT_ONCE: usize = 100;

/// Returns the entries of a batch that are no copies of purged ones. `owner` is the host's.
#[boxed]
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
        remember_entries(tx, owner, &unread.collect::<Vec<_>>()).await?;
    }
    if !tx.exists(sql!("SELECT 1 FROM purged_entries")).await? {
        return Ok(entries);
    }
    let hashes: Vec<_> =
        entries.iter().map(|entry| Said::of(entry, entry.at.unwrap_or(now)).hashes(owner)).collect();
    let purged = known(tx, hashes.as_flattened()).await?;
    if !purged.is_empty() {
        tables::agent_sessions::mark_holding_purged(tx, session).await?;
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

/// Counts these entries as purged, though they are not stored.
pub async fn remember_entries(tx: &mut Tx<'_>, owner: &PersonId, entries: &[&Entry]) -> Result<()> {
    let now = tx.now;
    let hashes: Vec<_> =
        entries.iter().flat_map(|entry| Said::of(entry, entry.at.unwrap_or(now)).hashes(owner)).collect();
    tables::history::remember_purged(tx, &hashes).await
}

/// Returns whether this entry, which was written at `at`, is a copy of a purged one.
pub async fn is_purged(db: &mut Db<'_>, owner: &PersonId, entry: &Entry, at: Time) -> Result<bool> {
    Ok(!known(db, &Said::of(entry, at).hashes(owner)).await?.is_empty())
}

/// Returns the commands and edits that are neither purged nor copies of purged ones. `purged_at` is their thread's.
pub async fn drop_purged_steps(
    tx: &mut Tx<'_>,
    owner: &PersonId,
    purged_at: Option<Time>,
    mut steps: Vec<(String, Step)>,
) -> Result<Vec<(String, Step)>> {
    let unread = steps.iter().filter(|(_, step)| Some(step.at()) <= purged_at);
    tables::history::remember_purged(tx, &unread.map(|(key, _)| step_hash(owner, key)).collect::<Vec<_>>())
        .await?;
    let purged = known(tx, &steps.iter().map(|(key, _)| step_hash(owner, key)).collect::<Vec<_>>()).await?;
    steps.retain(|(key, _)| !purged.contains(&step_hash(owner, key)));
    Ok(steps)
}

/// Returns a task or an answer that a host sent as evidence, unless it is purged or a copy of what was.
pub async fn drop_purged_gist(
    tx: &mut Tx<'_>,
    owner: &PersonId,
    is_purged: bool,
    text: String,
) -> Result<Option<String>> {
    let hash = [gist_hash(owner, &text)];
    if is_purged {
        tables::history::remember_purged(tx, &hash).await?;
    }
    Ok(known(tx, &hash).await?.is_empty().then_some(text))
}

/// Deletes a thread's commands and edits, with their copies in its owner's other threads. Its cost stays.
pub async fn purge_steps(tx: &mut Tx<'_>, thread: &Thread) -> Result<()> {
    let keys = || sql!("SELECT step_key FROM work_steps WHERE thread_id = ?", thread.id);
    let hashes: Vec<_> = tx
        .column::<String, Vec<_>>(keys())
        .await?
        .iter()
        .map(|key| step_hash(&thread.host_owner, key))
        .collect();
    tables::history::remember_purged(tx, &hashes).await?;
    let copies =
        sql!("thread_id IN (SELECT id FROM threads WHERE owner_id = ?) AND step_key IN (", thread.owner_id);
    tables::work_steps::delete_where(tx, copies.then(keys()).then(sql!(")"))).await?;
    let gists = sql!("SELECT task, answer FROM agent_sessions WHERE thread_id = ?", thread.id);
    let gists: Vec<(Option<String>, Option<String>)> = tx.all(gists).await?;
    for text in gists.into_iter().flat_map(|(task, answer)| [task, answer]).flatten() {
        tables::history::remember_purged(tx, &[gist_hash(&thread.host_owner, &text)]).await?;
        tables::agent_sessions::work::purge_gist(tx, &thread.host_id, &text).await?;
    }
    tables::agent_sessions::work::purge(tx, &thread.id).await?;
    tables::threads::mark_purged(tx, &thread.id).await
}

fn gist_hash(owner: &PersonId, text: &str) -> String {
    hash(&format!("{owner} gist"), text)
}

fn step_hash(owner: &PersonId, key: &str) -> String {
    hash(&format!("{owner} step"), key)
}

/// An AG-UI client sends all the turns that it holds with each request.
pub async fn is_purged_post(db: &mut Db<'_>, thread: &ThreadId, id: &MessageId, text: &str) -> Result<bool> {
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

pub async fn remember(tx: &mut Tx<'_>, thread: &Thread) -> Result<()> {
    let mut after = 0_i64;
    loop {
        let rows: Vec<Stored> = tx
            .all(sql!(
                "SELECT * FROM history WHERE thread_id = ? AND seq > ? AND kind <> 'activity' \
                 ORDER BY seq LIMIT ?",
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
        tables::history::remember_purged(tx, &hashes).await?;
    }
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
    sha256(&format!("{context}\n{text}").replace('\0', "\u{fffd}"))
}

//! From a host's listing of transcripts to stored sessions.

use std::collections::{HashMap, HashSet};
use std::time::{Duration, Instant};

use crewdeck_model::Time;
use crewdeck_model::brief::{redact, task_after};
use crewdeck_model::history::Kind;
use crewdeck_model::id::{HostId, SessionId};
use crewdeck_model::limits::{MESSAGE_ID_CHARS, TITLE_CHARS};
use crewdeck_model::path::HostPath;
use crewdeck_model::text::one_line;

use super::title;
use crate::fleet::Link;
use crate::host::Found;
use crate::ids::new_id;
use crate::store::Tx;
use crate::transcript::SessionFile;
use crate::{Engine, Result, history};

const FILES_AT_ONCE: usize = 200;
const OPENING_CHARS: usize = 80;

row_struct! {
    struct Known {
        id: SessionId,
        file_key: String,
        path: HostPath,
        bytes: u64,
        modified_at: Time,
        started_at: Option<Time>,
        error: Option<String>,
    }
}

impl Known {
    fn is_current(&self, file: &SessionFile) -> bool {
        (&self.path, self.bytes, self.modified_at.timestamp_millis(), &self.error)
            == (&file.path, file.bytes, file.modified_at.timestamp_millis(), &None)
    }
}

impl Engine {
    /// Notes what changed since the last listing, and places the sessions that can be placed. Gives
    /// how long the host took to list them.
    pub(super) async fn list_sessions(&self, link: &Link, listed_at: &mut Option<Time>) -> Result<Duration> {
        let (began, asked_at) = (Instant::now(), self.now());
        let mut listing = link.host.transcripts(*listed_at).await?;
        let took = began.elapsed();
        link.compare_clocks(listing.as_of, asked_at);
        // While Codex compresses a file, there are two of it.
        let mut keys = HashSet::new();
        listing.files.retain(|file| keys.insert(file.key.clone()));
        let mut has_new = false;
        for files in listing.files.chunks(FILES_AT_ONCE) {
            has_new |= self.note_files(link, files).await?;
        }
        if has_new && listed_at.is_some() {
            listing.names = link.host.transcripts(None).await?.names;
        }
        if has_new || listed_at.is_none() {
            self.place_sessions(link, has_new).await?;
        }
        title::take_names(self, &link.id, &listing.names).await?;
        *listed_at = Some(listing.as_of);
        Ok(took)
    }

    /// True when a session has begun in one of them.
    async fn note_files(&self, link: &Link, files: &[SessionFile]) -> Result<bool> {
        let mut db = self.read().await?;
        let (host, keys) = (&link.id, Vec::from_iter(files.iter().map(|file| file.key.clone())));
        let known: Vec<Known> = db.all(sql!(
            "SELECT id, file_key, path, bytes, modified_at, started_at, error FROM agent_sessions WHERE host_id = ? AND file_key IN (?)",
            host, keys
        )).await?;
        drop(db);
        let known: HashMap<_, _> = known.iter().map(|known| (&known.file_key, known)).collect();
        let (grown, new): (Vec<_>, Vec<_>) = files
            .iter()
            .map(|file| (file, known.get(&file.key).copied()))
            .filter(|(file, known)| !known.is_some_and(|known| known.is_current(file)))
            .partition(|(_, known)| known.is_some_and(|known| known.started_at.is_some()));
        if grown.is_empty() && new.is_empty() {
            return Ok(false);
        }
        let probes = link.host.probe(new.iter().map(|(file, _)| file.path.clone()).collect()).await?;

        let (mut tx, mut has_new) = (self.write().await?, false);
        for (file, known) in grown {
            store_file(&mut tx, host, file, known).await?;
        }
        for ((file, known), found) in new.into_iter().zip(probes) {
            // One that cannot be read is tried again by the next pass.
            let Some(found) = found else { continue };
            let id = store_file(&mut tx, host, file, known).await?;
            has_new |= store_probe(&mut tx, link, &id, file, found).await?;
        }
        tx.commit().await?;
        Ok(has_new)
    }
}

async fn store_file(
    tx: &mut Tx<'_>,
    host: &HostId,
    file: &SessionFile,
    known: Option<&Known>,
) -> Result<SessionId> {
    let id = known.map_or_else(new_id, |known| Ok(known.id.clone()))?;
    tx.run(sql!(
        "INSERT INTO agent_sessions (id, host_id, agent, file_key, path, bytes, modified_at) VALUES (?, ?, ?, ?, ?, ?, ?) \
         ON CONFLICT (id) DO UPDATE SET path = excluded.path, bytes = excluded.bytes, modified_at = excluded.modified_at, \
            pending = CASE WHEN agent_sessions.parent_id IS NULL THEN 1 ELSE 0 END",
        id, host, file.agent, file.key, file.path, file.bytes, file.modified_at
    )).await?;
    Ok(id)
}

/// False while nothing has been said in it.
async fn store_probe(
    tx: &mut Tx<'_>,
    link: &Link,
    id: &SessionId,
    file: &SessionFile,
    found: Found,
) -> Result<bool> {
    let (facts, first) = (&found.probe.facts, &found.probe.first);
    let Some(location) = found.location.filter(|_| first.is_some() || facts.parent.is_some()) else {
        return Ok(false);
    };
    let or_written = |at: Option<Time>| link.our_time(at.unwrap_or(file.modified_at)).min(tx.now);
    let (started_at, last_at) =
        (or_written(first.as_ref().and_then(|first| first.at)), or_written(found.probe.last_at));
    let mut opening = first
        .as_ref()
        .filter(|first| first.kind == Kind::User)
        .map(|first| one_line(&redact(task_after(&first.text)), OPENING_CHARS));
    if let Some(first) = first
        && history::is_purged(tx, &link.owner_id, first, started_at).await?
    {
        opening = None;
    }
    let line = |text: &Option<String>, most| text.as_deref().map(|text| one_line(text, most));
    tx.run(sql!(
        "UPDATE agent_sessions SET own_id = ?, parent_id = ?, cwd = ?, checkout = ?, branch = ?, opening = ?, was_cleared = ?, \
            started_at = ?, last_at = ?, pending = ? WHERE id = ?",
        file.own_id(facts), line(&facts.parent, MESSAGE_ID_CHARS), location.cwd, location.checkout, line(&facts.branch, TITLE_CHARS),
        opening.filter(|opening| !opening.is_empty()), facts.was_cleared, started_at, last_at, facts.parent.is_none(), id
    )).await?;
    Ok(true)
}

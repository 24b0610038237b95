//! From a host's listing of transcripts to stored sessions.

use std::collections::{HashMap, HashSet};
use std::time::{Duration, Instant};

use crewdeck_agents::SessionFile;
use crewdeck_host::ProbedSession;
use crewdeck_model::Time;
use crewdeck_model::id::{HostId, SessionId};
use crewdeck_model::path::HostPath;

use super::place::Which;
use super::title;
use crate::ids::new_id;
use crate::store::tables::agent_sessions::SessionSummary;
use crate::store::{Tx, tables};
use crate::worker::HostWorker;
use crate::{Result, boxed, steps};

const FILES_AT_ONCE: usize = 200;
const BATCHES_BEFORE_LISTING: usize = 50;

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

impl HostWorker {
    /// Notes what changed since the last listing, and places the sessions that can be placed. Returns
    /// how long the host took to list them, and why any are missing.
    #[boxed]
    pub(super) async fn list_sessions(
        &self,
        listed_at: &mut Option<Time>,
    ) -> Result<(Duration, Vec<String>)> {
        let began = Instant::now();
        let asked_at = self.now();
        let mut listing = self.host.transcripts(*listed_at).await?;
        let took = began.elapsed();
        self.compare_clocks(listing.as_of, asked_at);
        // While an agent compresses a file, there are two of it.
        let mut keys = HashSet::new();
        listing.files.retain(|file| keys.insert(file.key.clone()));
        let mut has_new = false;
        let any_known = sql!("SELECT 1 FROM agent_sessions WHERE host_id = ?", self.id);
        let mut is_first_import =
            listing.files.len() > FILES_AT_ONCE && !self.read().await?.exists(any_known).await?;
        for files in listing.files.chunks(FILES_AT_ONCE) {
            has_new |= self.note_files(files).await?;
            if std::mem::take(&mut is_first_import) {
                self.show_newest().await?;
            }
        }
        if has_new && listed_at.is_some() {
            listing.names = self.host.transcripts(None).await?.names;
        }
        if has_new || listed_at.is_none() {
            self.place_sessions(has_new, Which::All).await?;
        }
        title::take_names(self, &listing.names).await?;
        *listed_at = Some(listing.as_of);
        Ok((took, listing.problems))
    }

    /// Gives the newest sessions their threads and reads the first of them, while thousands are still to be listed.
    async fn show_newest(&self) -> Result<()> {
        self.place_sessions(true, Which::Independent).await?;
        for _ in 0..BATCHES_BEFORE_LISTING {
            if !self.import_batch(None).await? {
                break;
            }
        }
        Ok(())
    }

    /// Returns true when a session has begun in one of them.
    async fn note_files(&self, files: &[SessionFile]) -> Result<bool> {
        let mut db = self.read().await?;
        let host = &self.id;
        let keys = files.iter().map(|file| file.key.clone()).collect::<Vec<_>>();
        let known: Vec<Known> = db
            .all(sql!(
                "SELECT id, file_key, path, bytes, modified_at, started_at, error FROM agent_sessions \
                 WHERE host_id = ? AND file_key IN (?)",
                host,
                keys
            ))
            .await?;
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
        let probes = self.host.probe(new.iter().map(|(file, _)| file.path.clone()).collect()).await?;

        let mut tx = self.write().await?;
        let mut has_new = false;
        for (file, known) in grown {
            store_file(&mut tx, host, file, known).await?;
        }
        for ((file, known), found) in new.into_iter().zip(probes) {
            // One that cannot be read is tried again by the next pass.
            let Some(found) = found else { continue };
            let id = store_file(&mut tx, host, file, known).await?;
            has_new |= store_probe(&mut tx, self, &id, file, found).await?;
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
    tables::agent_sessions::store_file(tx, &id, host, file).await?;
    Ok(id)
}

/// Returns false while nothing has been said in it.
async fn store_probe(
    tx: &mut Tx<'_>,
    worker: &HostWorker,
    id: &SessionId,
    file: &SessionFile,
    found: ProbedSession,
) -> Result<bool> {
    let facts = &found.probe.facts;
    let first = &found.probe.first;
    if first.is_none() && facts.parent.is_none() {
        return Ok(false);
    }
    let Some(location) = found.location else {
        return Ok(false);
    };
    let or_written = |at: Option<Time>| worker.our_time(at.unwrap_or(file.modified_at)).min(tx.now);
    let started_at = or_written(first.as_ref().and_then(|first| first.at));
    let last_at = or_written(found.probe.last_at);
    let mut opening = first.as_ref().and_then(title::opening);
    if let Some(first) = first
        && steps::purged::is_purged(tx, &worker.owner_id, first, started_at).await?
    {
        opening = None;
    }
    let outline =
        SessionSummary { own_id: file.own_id(facts), facts, location, opening, started_at, last_at };
    // Some agents print their session's id only after their model has answered.
    if let (Some(run), Some(own_id)) = (&found.probe.begun_by, &outline.own_id) {
        let is_unnamed =
            sql!("SELECT 1 FROM runs WHERE id = ? AND host_id = ? AND own_id IS NULL", run, worker.id);
        if tx.exists(is_unnamed).await? {
            tables::runs::set_own_id(tx, run, own_id).await?;
        }
    }
    tables::agent_sessions::store_outline(tx, id, outline).await?;
    Ok(true)
}

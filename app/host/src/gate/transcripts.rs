//! Which sessions leave the machine, and how much of them. A session is reported if it began in a named
//! repository. Its words go only up to where it first enters another: after that, any of them could quote it.

use crewdeck_agents::work::Step;
use std::collections::HashSet;
use std::path::Path;

use crewdeck_agents::transcript::{self, Cursor, SessionFacts};
use crewdeck_model::history::{Entry, Kind};
use crewdeck_model::path::HostPath;
use crewdeck_system::local_path;

use super::Gate;
use crate::local::blocking;
use crate::{
    HostError, Location, ProbedSession, Result, TranscriptListing, TranscriptRead, WorkOrder, WorkRead,
    locate,
};

#[derive(Clone)]
pub struct Reported {
    pub own_id: Option<String>,
    began: Location,
    /// It stays in named repositories up to this offset.
    cleared_to: u64,
    has_strayed: bool,
    is_subagent: bool,
}

impl Gate {
    pub(super) async fn filter_listing(&self, listing: &mut TranscriptListing) -> Result<()> {
        let unseen: Vec<_> = listing
            .files
            .iter()
            .filter(|file| {
                let known = self.known();
                !known.reported.contains_key(&file.path)
                    && known.withheld.get(&file.path) != Some(&file.bytes)
            })
            .collect();
        for file in unseen {
            let probe =
                self.local.probe(vec![file.path.clone()]).await?.pop().flatten().map(|found| found.probe);
            let began = probe.as_ref().and_then(|probe| locate(Path::new(probe.first_cwd.as_ref()?)));
            match probe.zip(began) {
                Some((probe, began)) if self.admits(&began).await => {
                    let reported = Reported {
                        own_id: file.own_id(&probe.facts),
                        began,
                        cleared_to: 0,
                        has_strayed: false,
                        is_subagent: probe.facts.parent.is_some(),
                    };
                    self.known().reported.insert(file.path.clone(), reported);
                }
                _ => drop(self.known().withheld.insert(file.path.clone(), file.bytes)),
            }
        }
        let known = self.known();
        listing.files.retain(|file| known.reported.contains_key(&file.path));
        let ids: HashSet<_> =
            known.reported.values().filter(|file| !file.has_strayed).flat_map(|file| &file.own_id).collect();
        listing.names.retain(|id, _| self.terms.shares_words && ids.contains(id));
        Ok(())
    }

    pub(super) async fn probe(&self, paths: Vec<HostPath>) -> Result<Vec<Option<ProbedSession>>> {
        let mut all = self.local.probe(paths.clone()).await?;
        for (path, slot) in paths.iter().zip(&mut all) {
            let (Some(found), Some(file)) = (slot.as_mut(), self.cleared(path).await) else {
                *slot = None;
                continue;
            };
            if file.has_strayed {
                (found.location, found.probe.facts.branch) = (Some(file.began), None);
            }
            (found.probe.facts.cwd, found.probe.facts.pr_urls) = (None, Vec::new());
            if file.has_strayed || !self.terms.shares_words {
                withhold(found.probe.first.as_mut_slice(), &mut found.probe.facts);
            }
        }
        Ok(all)
    }

    /// One that was never reported is answered as gone: its worktree may have been reclaimed since it was.
    pub(super) async fn read(&self, path: HostPath, cursor: Cursor) -> Result<TranscriptRead> {
        let Some(file) = self.cleared(&path).await else { return Ok(TranscriptRead::Gone) };
        let is_past = file.has_strayed && cursor.offset >= file.cleared_to;
        let mut reading =
            self.local.read(path.clone(), cursor, if is_past { u64::MAX } else { file.cleared_to }).await?;
        match &mut reading {
            TranscriptRead::Batch(batch, location) => {
                if is_past {
                    batch.facts = SessionFacts {
                        digests: std::mem::take(&mut batch.facts.digests),
                        ..SessionFacts::default()
                    };
                }
                if is_past || !self.terms.shares_words {
                    withhold(&mut batch.entries, &mut batch.facts);
                }
                // What lies beyond is half written, or newer than the listing, and the next listing shows it.
                batch.at_end |= !file.has_strayed && batch.cursor.offset >= file.cleared_to;
                batch.facts.cwd = None;
                if let Some(now) = location
                    && !self.admits(now).await
                {
                    *location = None;
                }
            }
            TranscriptRead::Rewritten => drop(self.known().reported.remove(&path)),
            TranscriptRead::Gone | TranscriptRead::Failed(_) => {}
        }
        Ok(reading)
    }

    /// From where the session enters another repository, its commands stay here. Its cost still goes, or a budget
    /// could not be kept. No edit of a file outside the named repositories goes.
    pub(super) async fn read_work(&self, order: WorkOrder) -> Result<Option<Box<WorkRead>>> {
        let Some(file) = self.cleared(&order.path).await else { return Ok(None) };
        let wants_gist = !self.terms.shares_words && !file.has_strayed && !file.is_subagent;
        let is_past = file.has_strayed && order.cursor.offset >= file.cleared_to;
        let limit = if is_past { u64::MAX } else { file.cleared_to };
        let Some(mut read) = self.local.read_work(order, limit, wants_gist).await? else {
            return Ok(None);
        };
        let batch = &mut read.batch;
        if is_past {
            batch.cursor.keep_counts_alone();
        } else if file.has_strayed {
            batch.at_end &= batch.cursor.offset < file.cleared_to;
        }
        if !self.terms.shares_words {
            batch.cursor.keep_evidence_alone();
        }
        for (key, step) in std::mem::take(&mut batch.steps) {
            let step = match step {
                Step::Ran(_) if is_past => continue,
                Step::Ran(run) if !self.terms.shares_words => Step::Ran(run.for_evidence_alone()),
                Step::Edited { ref path, .. } => match locate(Path::new(path)) {
                    Some(location) if self.admits(&location).await => step,
                    _ => continue,
                },
                Step::Ran(_) => step,
            };
            batch.steps.push((key, step));
        }
        Ok(Some(read))
    }

    /// Follows the session's folders to the file's end by itself, since a cursor comes from the server.
    async fn cleared(&self, path: &HostPath) -> Option<Reported> {
        let mut file = self.known().reported.get(path)?.clone();
        if !file.has_strayed {
            let transcript = local_path(path);
            let from = file.cleared_to;
            let (moves, end) = blocking(move || {
                transcript::moves(&transcript, from).map_err(|error| HostError::Failed(error.to_string()))
            })
            .await
            .ok()?;
            file.cleared_to = end;
            for (offset, cwd) in moves {
                // A folder outside git, such as a temporary one, is no other repository. One that is gone may have been.
                let is_harmless = match locate(Path::new(&cwd)) {
                    Some(location) if location.checkout.is_some() => self.admits(&location).await,
                    _ => Path::new(&cwd).is_dir(),
                };
                if !is_harmless {
                    (file.cleared_to, file.has_strayed) = (offset, true);
                    break;
                }
            }
            self.known().reported.insert(path.clone(), file.clone());
        }
        Some(file)
    }
}

/// Leaves only when each entry was written, which tells when a person last wrote.
fn withhold(entries: &mut [Entry], facts: &mut SessionFacts) {
    (facts.name, facts.title) = (None, None);
    for entry in entries {
        let is_a_persons = entry.is_a_persons() && crewdeck_model::agent::run_of(&entry.text).is_none();
        entry.kind = if is_a_persons { Kind::User } else { Kind::Assistant };
        (entry.text, entry.sender, entry.tool, entry.kept) = (String::new(), None, None, Vec::new());
        // An id can be a checksum of the words.
        entry.source_id = None;
    }
}

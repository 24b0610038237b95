//! This machine's transcripts, and the folders that their sessions work in.

use crewdeck_agents::work::{self, Step};
use std::io::ErrorKind;
use std::path::Path;

use crewdeck_agents::transcript::{self, Cursor, Probe};
use crewdeck_agents::{Folders, Listing};
use crewdeck_model::Time;
use crewdeck_model::brief::{FILES_NAMED, Workspace};
use crewdeck_model::limits::PATH_BYTES;
use crewdeck_model::path::HostPath;
use crewdeck_system::{host_path, local_path};

use super::inspect::STATUS;
use super::{LocalHost, blocking, porcelain};
use crate::{
    Clears, GitError, Location, ProbedSession, Result, TranscriptListing, TranscriptRead, WorkOrder, WorkRead,
};

impl LocalHost {
    pub(super) async fn transcripts(&self, since: Option<Time>) -> Result<TranscriptListing> {
        let folders = Folders::new(&self.env);
        let as_of = chrono::Utc::now();
        blocking(move || {
            let Listing { files, problems } = folders.list(since);
            Ok(TranscriptListing { as_of, files, names: folders.names(since), problems })
        })
        .await
    }

    pub(crate) async fn probe(&self, paths: Vec<HostPath>) -> Result<Vec<Option<ProbedSession>>> {
        let folders = Folders::new(&self.env);
        let clears = self.data_dir.as_deref().map(Clears::new);
        let look = move |path: &HostPath| {
            let mut probe = transcript::probe(&folders.admit(&local_path(path)).ok()?).ok()?;
            if probe.facts.was_cleared
                && let (Some(clears), Some(id)) = (&clears, &probe.facts.id)
            {
                probe.facts.continues = clears.replaced_by(id);
            }
            Some(ProbedSession { location: whereabouts(&probe), probe })
        };
        blocking(move || Ok(paths.iter().map(look).collect())).await
    }

    pub(crate) async fn read(&self, path: HostPath, cursor: Cursor, limit: u64) -> Result<TranscriptRead> {
        let folders = Folders::new(&self.env);
        blocking(move || {
            Ok(
                match folders
                    .admit(&local_path(&path))
                    .and_then(|path| transcript::read_batch(&path, cursor, limit))
                {
                    Ok(Some(batch)) => {
                        let location = location_of(&batch.facts.cwd);
                        TranscriptRead::Batch(Box::new(batch), location)
                    }
                    Ok(None) => TranscriptRead::Rewritten,
                    Err(error) if error.kind() == ErrorKind::NotFound => TranscriptRead::Gone,
                    Err(error) => TranscriptRead::Failed(format!("{path} could not be read: {error}")),
                },
            )
        })
        .await
    }

    pub(crate) async fn read_work(
        &self,
        order: WorkOrder,
        limit: u64,
        wants_gist: bool,
    ) -> Result<Option<Box<WorkRead>>> {
        let folders = Folders::new(&self.env);
        let read = move || {
            let path = folders.admit(&local_path(&order.path)).ok()?;
            let mut batch =
                work::read_work(&path, order.agent, order.cursor, &order.test_commands, limit).ok()?;
            for (_, step) in &mut batch.steps {
                if let Step::Edited { path, .. } = step
                    && let Some(location) = locate(Path::new(path))
                {
                    *path = location.cwd.to_string();
                }
            }
            let gist =
                if wants_gist && batch.at_end { transcript::gist(&path, order.agent).ok() } else { None };
            Some(Box::new(WorkRead { batch, gist }))
        };
        blocking(move || Ok(read())).await
    }

    pub async fn workspace(&self, folder: &Path) -> Workspace {
        let branch = self.git.at_any_folder(folder, ["branch", "--show-current"]).text();
        match tokio::try_join!(branch, self.git.at_any_folder(folder, STATUS).stdout()) {
            Ok((branch, status)) => {
                let changed = porcelain::status(&status).changed;
                Workspace::Checkout {
                    branch: Some(branch).filter(|branch| !branch.is_empty()),
                    files: changed.iter().take(FILES_NAMED).map(|file| file.display().to_string()).collect(),
                    uncommitted: changed.len(),
                }
            }
            Err(GitError::NotARepository { .. }) => Workspace::OutsideGit,
            Err(_) => Workspace::Unknown,
        }
    }
}

/// Where a session is now; or where it began, if it has stepped out of every checkout.
pub fn whereabouts(probe: &Probe) -> Option<Location> {
    location_of(&probe.facts.cwd)
        .filter(|now| now.checkout.is_some())
        .or_else(|| location_of(&probe.first_cwd))
}

fn location_of(cwd: &Option<String>) -> Option<Location> {
    cwd.as_ref().filter(|cwd| cwd.len() <= PATH_BYTES).and_then(|cwd| locate(Path::new(cwd)))
}

/// Also for a folder that is gone: the links in what is left of its path are resolved.
pub fn locate(folder: &Path) -> Option<Location> {
    let resolved = |ancestor: &Path| {
        let mut path = ancestor.canonicalize().ok()?;
        path.extend(folder.strip_prefix(ancestor).ok()?);
        Some(path)
    };
    if !folder.is_absolute() {
        return None;
    }
    let cwd = folder.ancestors().find_map(resolved)?;
    // Codex's sandbox can leave an empty `.git` in any folder that it may write to.
    let is_checkout = |folder: &&Path| folder.join(".git").is_file() || folder.join(".git/HEAD").exists();
    let checkout = cwd.ancestors().find(is_checkout).map(host_path);
    Some(Location { cwd: host_path(&cwd), checkout })
}

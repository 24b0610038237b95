//! The machine that this process runs on.

mod add;
mod agents;
mod build_output;
mod changes;
mod entry;
mod file_events;
mod git;
mod holders;
mod inspect;
mod merge;
mod own_work;
pub mod porcelain;
mod processes;
mod profile;
mod reclaim;
mod remotes;
mod scan;
mod sessions;
mod statuses;
mod unpushed;
mod walk;

use std::fs::File;
use std::path::{Path, PathBuf};

use async_trait::async_trait;
use crewdeck_model::path::HostPath;
use crewdeck_system::{Environment, host_path, local_path, path_from};

pub use self::agents::{Clears, SessionRecord, Spool, calling_session};
pub use self::git::{Git, Invocation};
pub use self::profile::PATH_FILE;
pub use self::sessions::{locate, whereabouts};
use super::{Host, Machine, Reply, Request, Terms};
use crate::{HostError, Result};

pub struct LocalHost {
    env: Environment,
    git: Git,
    name: String,
    /// No path outside this folder resolves.
    reach: PathBuf,
    /// Where reclaims, hooks and runs keep their files.
    data_dir: Option<PathBuf>,
    terms: Terms,
    /// The file that says what workers may do.
    profiles: Option<PathBuf>,
    last_added: parking_lot::Mutex<Option<add::Made>>,
    children: agents::Children,
    statuses: tokio::sync::Mutex<statuses::KnownStatuses>,
    /// Held while journals are read or written. A request can outlive its connection, and the next
    /// connection must not take that reclaim for one that was cut off.
    journals: tokio::sync::Mutex<()>,
}

impl LocalHost {
    pub fn new(env: Environment) -> Self {
        let name = rustix::system::uname().nodename().to_string_lossy().into_owned();
        Self {
            git: Git::new(env.clone()),
            env,
            name,
            reach: "/".into(),
            data_dir: None,
            terms: Terms::default(),
            profiles: None,
            last_added: Default::default(),
            children: Default::default(),
            statuses: Default::default(),
            journals: Default::default(),
        }
    }

    /// Gives the host a data folder. Without one it reclaims nothing, and starts no agent.
    pub fn saving_in(self, data_dir: &Path) -> Self {
        Self { data_dir: Some(data_dir.to_owned()), ..self }
    }

    pub fn with_profiles(self, file: Option<PathBuf>) -> Self {
        Self { profiles: file, ..self }
    }

    pub fn on_terms(self, terms: Terms) -> Self {
        Self { terms, ..self }
    }

    /// The folder in `kind` for one operation or run.
    fn folder(&self, kind: &str, id: &str) -> Result<PathBuf> {
        let data_dir = if is_plain(id) { self.data_dir.as_ref() } else { None };
        Ok(data_dir.ok_or(HostError::NoDataFolder)?.join(kind).join(id))
    }

    /// Under another name than the machine's own.
    pub fn named(self, name: &str) -> Self {
        Self { name: name.to_owned(), ..self }
    }

    /// For the demo, which must not be pointed at the user's own repositories.
    pub fn confined_to(self, folder: &Path) -> Self {
        Self { reach: folder.to_owned(), ..self }
    }

    /// Also keeps out another process with the same data folder, which would roll back this one's reclaim.
    async fn lock_journals(&self) -> Result<(tokio::sync::MutexGuard<'_, ()>, Option<File>)> {
        let turn = self.journals.lock().await;
        // The folder itself is locked, since a full disk has no room for a new file.
        let Some(folder) = self.data_dir.as_ref().and_then(|folder| File::open(folder).ok()) else {
            return Ok((turn, None));
        };
        // Some network file systems cannot lock a folder, and reclaims must still work there.
        let folder = blocking(move || Ok(folder.lock().ok().map(|()| folder))).await?;
        Ok((turn, folder))
    }

    fn describe(&self) -> Machine {
        Machine {
            name: self.name.clone(),
            user: self.env.get("USER").or(self.env.get("LOGNAME")).map(str::to_owned),
            home: self.resolve(Path::new("~")),
            data_dir: self.data_dir.as_deref().map(host_path),
            version: env!("CARGO_PKG_VERSION").into(),
            now: chrono::Utc::now(),
            terms: self.terms,
            repos: Vec::new(),
        }
    }

    fn resolve(&self, path: &Path) -> Option<HostPath> {
        let path = match path.strip_prefix("~") {
            Ok(rest) => self.env.path("HOME")?.join(rest),
            Err(_) => path.to_owned(),
        };
        path.is_absolute()
            .then(|| path.canonicalize().ok())?
            .filter(|path| path.starts_with(&self.reach))
            .map(|path| host_path(&path))
    }
}

#[async_trait]
impl Host for LocalHost {
    async fn call(&self, request: Request) -> Result<Reply> {
        let _turn = match request {
            Request::Reclaim(_)
            | Request::Restore(_)
            | Request::Recover(_)
            | Request::Discard(_)
            | Request::Forget(_)
            | Request::Free(_)
            | Request::Reclaims(()) => Some(self.lock_journals().await?),
            _ => None,
        };
        Ok(match request {
            Request::Describe(()) => Reply::Describe(self.describe()),
            Request::Resolve(path) => Reply::Resolve(self.resolve(&local_path(&path))),
            Request::Scan((paths, look)) => Reply::Scan(self.scan(&paths, look).await),
            Request::Inspect(subject) => {
                let (entry, others) = self.subject(&subject).await?;
                Reply::Inspect(self.inspect(&entry, &others, &subject).await.0)
            }
            Request::Reclaim(order) => Reply::Reclaim(self.reclaim(&order).await?),
            Request::FreeBuildOutput(order) => Reply::FreeBuildOutput(self.free_build_output(&order).await?),
            Request::Restore(operation) => Reply::Restore(self.restore(&operation).await?),
            Request::Recover(operation) => Reply::Recover(self.recover(&operation).await?),
            Request::Discard(operation) => Reply::Discard(self.discard(&operation).await?),
            Request::Unlock(identity) => Reply::Unlock(self.unlock(&identity).await?),
            Request::Forget(order) => Reply::Forget(self.forget(&order).await?),
            Request::Free(operation) => Reply::Free(self.free(&operation).await?),
            Request::Reclaims(()) => Reply::Reclaims(self.reclaims().await),
            Request::Transcripts(since) => Reply::Transcripts(self.transcripts(since).await?),
            Request::Probe(paths) => Reply::Probe(self.probe(paths).await?),
            Request::Read((path, cursor)) => Reply::Read(self.read(path, *cursor, u64::MAX).await?),
            Request::ReadWork(order) => Reply::ReadWork(self.read_work(*order, u64::MAX, false).await?),
            Request::Workspace(path) => Reply::Workspace(self.workspace(&local_path(&path)).await),
            Request::Changes(order) => Reply::Changes(self.changes(&order).await?),
            Request::TryMerge((repo, commits)) => {
                Reply::TryMerge(self.try_merge(&local_path(&repo), &commits).await)
            }
            Request::AddWorktree(new) => Reply::AddWorktree(self.add_worktree(&new).await?),
            Request::TakeBackWorktree(path) => {
                Reply::TakeBackWorktree(self.take_back_worktree(&local_path(&path)).await?)
            }
            Request::Agents(()) => Reply::Agents(self.live_agents().await?),
            Request::Spool((own_id, record)) => Reply::Spool(self.keep_record(&own_id, record.as_deref())?),
            Request::Wake(order) => Reply::Wake(self.wake(&order).await?),
            Request::StartRun(order) => Reply::StartRun(self.start_run(&order).await?),
            Request::RunStatus(run) => Reply::RunStatus(self.run_status(&run).await?),
            Request::StopRun(run) => Reply::StopRun(self.stop_run(&run).await?),
            Request::DropRun(run) => Reply::DropRun(self.drop_run(&run)?),
        })
    }
}

/// Safe as a file's name, and as an argument that is no option.
fn is_plain(id: &str) -> bool {
    (1..=100).contains(&id.len())
        && !id.starts_with('-')
        && id.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_".contains(&byte))
}

fn line_as_path(line: &[u8]) -> PathBuf {
    path_from(line.strip_suffix(b"\n").unwrap_or(line))
}

/// Runs work on the disk away from the threads that serve requests.
pub(super) async fn blocking<T: Send + 'static>(
    work: impl FnOnce() -> Result<T> + Send + 'static,
) -> Result<T> {
    tokio::task::spawn_blocking(work).await.map_err(|error| HostError::Failed(error.to_string()))?
}

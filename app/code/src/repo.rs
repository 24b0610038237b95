//! One repository in the cache, and how git is run in it.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use crewdeck_host::Invocation;
use crewdeck_model::repo::RepoRef;
use secrecy::SecretString;

use crate::Cache;

const TIME_LIMIT: Duration = Duration::from_secs(120);
/// The user's own configuration is read for its proxy and its certificates. It must not change a diff, or run a hook.
const SETTINGS: [&str; 6] =
    ["-c", "core.hooksPath=/dev/null", "-c", "core.attributesFile=/dev/null", "-c", "maintenance.auto=false"];

/// Where a repository's commits can be had.
pub struct Source {
    pub repo: RepoRef,
    /// The git folders of its clones on this machine. They are tried first.
    pub clones: Vec<PathBuf>,
    /// Its URL on GitHub with the header that authorizes a fetch, or why there is none.
    pub github: Result<(String, SecretString), String>,
}

#[derive(Clone)]
pub struct Repo {
    pub(crate) cache: Arc<Cache>,
    pub(crate) folder: PathBuf,
    pub(crate) source: Arc<Source>,
    /// It opens every key of a memo, so nothing is remembered of a folder that was deleted.
    pub(crate) stamp: String,
    pub(crate) turn: Arc<tokio::sync::Mutex<()>>,
}

impl Repo {
    /// The repository's configuration names no remote, so no version of git fetches a missing object by itself.
    pub(crate) fn git(&self, args: &[&str]) -> Invocation {
        self.cache.git.at(&self.folder, SETTINGS.iter().chain(args)).within(TIME_LIMIT)
    }
}

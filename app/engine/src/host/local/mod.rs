//! The machine that this process runs on.

mod disk;
mod git;
mod porcelain;
mod remotes;
mod scan;

use std::ffi::OsString;
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::{Path, PathBuf};

use async_trait::async_trait;
use crewdeck_model::path::HostPath;

use self::git::Git;
use super::{Host, Machine, Reply, Request};
use crate::Environment;

pub struct LocalHost {
    env: Environment,
    git: Git,
    name: String,
    /// No path outside this folder resolves.
    reach: PathBuf,
}

impl LocalHost {
    pub fn new(env: Environment) -> Self {
        let name = rustix::system::uname().nodename().to_string_lossy().into_owned();
        Self { git: Git::new(env.clone()), env, name, reach: "/".into() }
    }

    /// Under another name than the machine's own.
    pub fn named(self, name: &str) -> Self {
        Self { name: name.to_owned(), ..self }
    }

    /// For the demo, which must not be pointed at the user's own repositories.
    pub fn confined_to(self, folder: &Path) -> Self {
        Self { reach: folder.to_owned(), ..self }
    }

    fn describe(&self) -> Machine {
        Machine {
            name: self.name.clone(),
            user: self.env.get("USER").or(self.env.get("LOGNAME")).map(str::to_owned),
            home: self.resolve(Path::new("~")),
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
    async fn call(&self, request: Request) -> Result<Reply, String> {
        Ok(match request {
            Request::Describe(()) => Reply::Describe(self.describe()),
            Request::Resolve(path) => Reply::Resolve(self.resolve(&local_path(&path))),
            Request::Scan(paths) => Reply::Scan(self.scan(&paths).await),
            Request::Measure(what) => Reply::Measure(blocking(move || disk::measure(&what)).await?),
        })
    }
}

pub fn host_path(path: &Path) -> HostPath {
    HostPath::from_bytes(path.as_os_str().as_bytes())
}

fn local_path(path: &HostPath) -> PathBuf {
    path_from(&path.to_bytes())
}

fn path_from(bytes: &[u8]) -> PathBuf {
    OsString::from_vec(bytes.to_vec()).into()
}

/// Runs work on the disk away from the threads that serve requests.
async fn blocking<T: Send + 'static>(
    work: impl FnOnce() -> Result<T, String> + Send + 'static,
) -> Result<T, String> {
    tokio::task::spawn_blocking(work).await.map_err(|error| error.to_string())?
}

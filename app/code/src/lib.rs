//! The code under review: a bare cache of each repository, the diffs in it, and how a file's diff is shown.
//! There is no database here, and no check of who may read. A user's own repository is only ever read.

mod cache;
mod compare;
mod conflicts;
mod content;
mod fetch;
mod memo;
mod repo;
pub mod test_changes;
pub mod view;

use crewdeck_host::GitError;
use sha2::{Digest, Sha256};

pub use self::cache::{CACHE_BYTES, Cache};
pub use self::compare::{Diff, Push};
pub use self::content::Blob;
pub use self::repo::{Repo, Source};

pub type Result<T, E = CodeError> = std::result::Result<T, E>;

/// Each message is written for people: the cause, then what to do.
#[derive(Debug, Clone, thiserror::Error)]
pub enum CodeError {
    #[error("The code is in no clone on this machine, and could not be fetched from {host}: {cause}")]
    NotFetched { host: String, cause: String },
    #[error("The code cache cannot be read: {0}. If this stays, empty it in Settings.")]
    Git(#[from] GitError),
    #[error("The code cache cannot be written: {0}. Check the data folder and its disk.")]
    Disk(String),
    #[error(
        "This repository has outgrown the code cache's limit of 5 GB. Review it on GitHub, or empty the cache in Settings to try again."
    )]
    TooLarge,
    #[error("Its commits have nothing in common with {0}, so there is no diff to show.")]
    Unrelated(String),
    #[error("Its commits are in {0} by now, and Crewdeck never saw where it began. Read its diff on GitHub.")]
    StartUnknown(String),
    #[error("Comparing pushes across a rebase needs git 2.38 or later. Upgrade git on the server.")]
    OldGit,
}

impl From<std::io::Error> for CodeError {
    fn from(error: std::io::Error) -> Self {
        Self::Disk(error.to_string())
    }
}

/// Returns the name by which addresses and elements know a file. It is long enough that nobody can craft two
/// paths that share one.
pub fn file_key(path: &str) -> String {
    hex::encode(&Sha256::digest(path)[..10])
}

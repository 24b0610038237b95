//! The lock that keeps a second server or host away from an SQLite file.

use std::fs::{File, OpenOptions, TryLockError};
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};

use anyhow::{Result, anyhow};

/// The SQLite file's name in a data folder.
pub const DATABASE_FILE: &str = "crewdeck.db";

pub fn lock_file(database: &Path) -> PathBuf {
    database.with_added_extension("serving")
}

/// The lock is held until the returned file is dropped.
pub fn take(database: &Path, if_taken: impl FnOnce() -> anyhow::Error) -> Result<File> {
    let path = lock_file(database);
    let failed = |error| anyhow!("{} cannot be locked: {error}.", path.display());
    let lock = OpenOptions::new().create(true).append(true).mode(0o600).open(&path).map_err(failed)?;
    match lock.try_lock() {
        Ok(()) => Ok(lock),
        Err(TryLockError::WouldBlock) => Err(if_taken()),
        Err(TryLockError::Error(error)) => Err(failed(error)),
    }
}

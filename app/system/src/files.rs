//! What a file shows of the process that keeps it.

use std::fs::{File, TryLockError};
use std::path::Path;
use std::time::Duration;

/// Says whether some process holds the file's lock. Asking takes a shared lock for an instant.
pub fn is_locked(file: &Path) -> bool {
    File::open(file).is_ok_and(|file| matches!(file.try_lock_shared(), Err(TryLockError::WouldBlock)))
}

/// Returns how long ago the file was last written.
pub fn age(file: &Path) -> Option<Duration> {
    file.metadata().ok()?.modified().ok()?.elapsed().ok()
}

//! How much room a disk has. A reclaim is needed most when there is none, so a little is kept in reserve.

use std::fs;
use std::path::Path;

use rustix::fs::{FallocateFlags, fallocate, statvfs};

use super::files;

const RESERVE_BYTES: u64 = 1 << 20;
/// A disk is low under this, or under a tenth of its size if that is less.
const LOW_BYTES: u64 = 10_000_000_000;

/// Returns the free bytes, and all.
fn room(path: &Path) -> Option<(u64, u64)> {
    let disk = statvfs(path).ok()?;
    Some((disk.f_bavail.saturating_mul(disk.f_frsize), disk.f_blocks.saturating_mul(disk.f_frsize)))
}

pub fn is_low(path: &Path) -> bool {
    room(path).is_some_and(|(free, all)| free < LOW_BYTES.min(all / 10))
}

pub fn is_full(path: &Path) -> bool {
    room(path).is_some_and(|(free, all)| all > 0 && free < RESERVE_BYTES)
}

pub fn keep_reserve(data_dir: &Path) {
    let reserve = data_dir.join("reserve");
    if !reserve.exists() && room(data_dir).is_some_and(|(free, _)| free > 3 * RESERVE_BYTES) {
        // Without it, a reclaim on a full disk still has the build output to make room with.
        let _ = files::create_private(&reserve)
            .map(|file| fallocate(file, FallocateFlags::empty(), 0, RESERVE_BYTES));
    }
}

pub fn use_reserve_if_full(data_dir: &Path) {
    if is_full(data_dir) {
        let _ = fs::remove_file(data_dir.join("reserve"));
    }
}

//! How much disk a folder takes.

use std::collections::HashSet;
use std::os::unix::fs::MetadataExt;

use walkdir::WalkDir;

use super::local_path;
use crate::host::Measure;

/// Allocated blocks, each file once however many names it has. Links are not followed.
pub fn measure(what: &Measure) -> Result<u64, String> {
    let (root, without) =
        (local_path(&what.path), what.without.iter().map(local_path).collect::<HashSet<_>>());
    root.symlink_metadata().map_err(|error| format!("{} cannot be measured: {error}", what.path))?;
    let walk = WalkDir::new(root)
        .follow_root_links(false)
        .into_iter()
        .filter_entry(|entry| !without.contains(entry.path()));
    let mut seen = HashSet::new();
    // Files come and go under a working agent.
    let files = walk.filter_map(|entry| entry.ok()?.metadata().ok());
    Ok(files
        .filter(|file| file.nlink() == 1 || seen.insert((file.dev(), file.ino())))
        .map(|file| file.blocks() * 512)
        .sum())
}

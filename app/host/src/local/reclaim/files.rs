//! Deleting files and folders. A link is only ever removed as a link.

use std::fs::{self, File, OpenOptions, Permissions};
use std::io;
use std::os::unix::fs::{MetadataExt, OpenOptionsExt, PermissionsExt};
use std::path::Path;

use crewdeck_model::reclaim::Sample;
use walkdir::WalkDir;

use crate::local::walk::{BuildOutput, DiskUse, Stamp};
use crate::{HostError, Result};

pub fn delete_build_output(output: &BuildOutput) -> Result<()> {
    output.files.iter().try_for_each(|(file, stamp)| delete_if_unchanged(file, *stamp))?;
    for folder in &output.folders {
        let inside = WalkDir::new(folder).follow_root_links(false).contents_first(true).into_iter().flatten();
        // This fails for each folder that something has stayed in.
        inside.filter(|entry| entry.file_type().is_dir()).for_each(|entry| _ = fs::remove_dir(entry.path()));
    }
    Ok(())
}

pub fn delete_if_unchanged(file: &Path, stamp: Stamp) -> Result<()> {
    if !file.symlink_metadata().is_ok_and(|found| Stamp::of(&found) == stamp) {
        return Ok(());
    }
    let removed = fs::remove_file(file).or_else(|_| {
        make_writable(file.parent().unwrap_or(file))?;
        fs::remove_file(file)
    });
    removed.map_err(|error| HostError::Failed(format!("{} cannot be deleted: {error}.", file.display())))
}

/// Deletes it also through read-only folders, as Go's module cache has them.
pub fn delete(folder: &Path) -> Result<()> {
    let remove = || fs::remove_dir_all(folder).or_else(unless_absent);
    let removed = remove().or_else(|_| {
        let inside = WalkDir::new(folder).follow_root_links(false).into_iter().flatten();
        inside.filter(|entry| entry.file_type().is_dir()).for_each(|entry| _ = make_writable(entry.path()));
        remove()
    });
    removed.map_err(|error| {
        HostError::Failed(format!(
            "Part of {} cannot be deleted: {error}. Delete it by hand.",
            folder.display()
        ))
    })
}

pub fn make_writable(folder: &Path) -> io::Result<()> {
    match mode_of(folder)? {
        mode if mode & 0o700 == 0o700 => Ok(()),
        mode => set_mode(folder, mode | 0o700),
    }
}

pub fn mode_of(path: &Path) -> io::Result<u32> {
    Ok(path.symlink_metadata()?.permissions().mode() & 0o7777)
}

/// Leaves a link, and so its target, as it is.
pub fn set_mode(path: &Path, mode: u32) -> io::Result<()> {
    if path.is_symlink() {
        Ok(())
    } else {
        fs::set_permissions(path, Permissions::from_mode(mode)).or_else(unless_absent)
    }
}

pub fn bytes_in(folder: &Path) -> u64 {
    let mut disk_use = DiskUse::default();
    let inside = WalkDir::new(folder).follow_root_links(false).into_iter().flatten();
    inside.filter_map(|entry| Some(disk_use.of(&entry.metadata().ok()?))).sum()
}

/// Returns the files below `folder` that were written after the file `mark` was.
pub fn written_after(folder: &Path, mark: &Path) -> Sample {
    let Ok(since) = mark.metadata().map(|mark| (mark.mtime(), mark.mtime_nsec())) else {
        return Sample::default();
    };
    // An mtime can be set to any time, and a ctime also changes with the file's mode or links.
    let is_newer = |file: fs::Metadata| {
        (file.ctime(), file.ctime_nsec()) > since && (file.mtime(), file.mtime_nsec()) > since
    };
    let inside = WalkDir::new(folder).follow_root_links(false).sort_by_file_name().into_iter().flatten();
    inside
        .filter(|entry| !entry.file_type().is_dir() && entry.metadata().is_ok_and(is_newer))
        .map(|entry| entry.path().strip_prefix(folder).unwrap_or(entry.path()).display().to_string())
        .collect()
}

pub fn create_private(file: &Path) -> io::Result<File> {
    OpenOptions::new().write(true).create(true).truncate(true).mode(0o600).open(file)
}

pub fn exists(path: &Path) -> bool {
    path.symlink_metadata().is_ok()
}

pub fn unless_absent(error: io::Error) -> io::Result<()> {
    if error.kind() == io::ErrorKind::NotFound { Ok(()) } else { Err(error) }
}

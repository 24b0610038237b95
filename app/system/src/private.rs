//! Files and folders that only their user may read.

use std::fs::{DirBuilder, OpenOptions};
use std::io::{self, Write};
use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt, PermissionsExt};
use std::path::Path;

pub fn create_folder(folder: &Path) -> io::Result<()> {
    DirBuilder::new().recursive(true).mode(0o700).create(folder)
}

/// Makes a folder in `parent` that goes when it is dropped. Its name tells what a killed process left.
pub fn draft_folder(parent: &Path) -> io::Result<tempfile::TempDir> {
    tempfile::Builder::new()
        .prefix("crewdeck-unfinished-")
        .permissions(PermissionsExt::from_mode(0o700))
        .tempdir_in(parent)
}

/// Makes an empty file for another writer to fill, which then keeps its mode.
pub fn create_file(file: &Path) -> io::Result<()> {
    OpenOptions::new().write(true).create_new(true).mode(0o600).open(file).map(drop)
}

/// A reader finds the old content or the new, never a part. It is not synced to disk.
pub fn replace_file(file: &Path, content: &[u8]) -> io::Result<()> {
    let folder = file.parent().unwrap_or(file);
    create_folder(folder)?;
    let mut draft = tempfile::NamedTempFile::new_in(folder)?;
    draft.write_all(content)?;
    Ok(draft.persist(file).map(drop)?)
}

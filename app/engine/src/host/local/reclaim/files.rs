//! Copying a worktree's ignored files out and back, and deleting folders. A link is only ever copied or
//! removed as a link.

use std::fs::{self, File, OpenOptions, Permissions};
use std::io::{self, Write};
use std::os::unix::fs::{OpenOptionsExt, PermissionsExt, symlink};
use std::path::Path;

use crewdeck_model::path::HostPath;
use walkdir::WalkDir;

use crate::host::local::walk::Files;
use crate::host::local::{host_path, local_path};

const FILES: &str = "files";
const MODES: &str = "modes.json";

pub fn save(worktree: &Path, files: &Files, folder: &Path) -> io::Result<()> {
    for path in &files.to_save {
        copy(&worktree.join(path), &folder.join(FILES).join(path))?;
    }
    let modes: Vec<_> =
        files.modes.iter().map(|(path, mode, is_folder)| (host_path(path), mode, is_folder)).collect();
    create_private(&folder.join(MODES))?.write_all(&serde_json::to_vec(&modes)?)?;
    // The originals are about to be deleted.
    for entry in WalkDir::new(folder).into_iter().filter_entry(|entry| !entry.path_is_symlink()) {
        File::open(entry?.path())?.sync_all()?;
    }
    Ok(())
}

/// Makes these files of the new admin directory what they were in the old one.
pub fn carry_over(names: &[&str], old_entry: &Path, admin_dir: &Path) -> Result<(), String> {
    let carry = |name: &&str| match old_entry.join(name) {
        old if old.is_file() => copy(&old, &admin_dir.join(name)),
        // A new worktree inherits some from the main checkout.
        _ => fs::remove_file(admin_dir.join(name)).or_else(unless_absent),
    };
    names.iter().try_for_each(carry).map_err(|error| error.to_string())
}

/// Into a fresh checkout: the saved files, the empty folders, and every mode as it was. Gives the root's
/// mode instead of setting it: a read-only folder cannot be moved.
pub fn put_back(folder: &Path, worktree: &Path) -> io::Result<Option<Permissions>> {
    let modes: Vec<(HostPath, u32, bool)> = serde_json::from_slice(&fs::read(folder.join(MODES))?)?;
    for (path, ..) in modes.iter().filter(|(.., is_folder)| *is_folder) {
        fs::create_dir_all(worktree.join(local_path(path)))?;
    }
    let saved = folder.join(FILES);
    for entry in WalkDir::new(&saved).into_iter().filter(|_| saved.exists()) {
        let entry = entry?;
        if let (false, Ok(path)) = (entry.file_type().is_dir(), entry.path().strip_prefix(&saved)) {
            copy(entry.path(), &worktree.join(path))?;
        }
    }
    // Children first, while their folders are still writable.
    for (path, mode, _) in modes.iter().skip(1).rev() {
        let path = worktree.join(local_path(path));
        if path.symlink_metadata().is_ok_and(|found| !found.is_symlink()) {
            fs::set_permissions(path, Permissions::from_mode(*mode))?;
        }
    }
    Ok(modes.first().map(|(_, mode, _)| Permissions::from_mode(*mode)))
}

/// Once they are back in the worktree, a second copy of a secret helps nobody.
pub fn drop_saved(folder: &Path) -> Result<(), String> {
    delete(&folder.join(FILES))
}

fn copy(from: &Path, to: &Path) -> io::Result<()> {
    crate::private::create_folder(to.parent().unwrap_or(to))?;
    fs::remove_file(to).or_else(unless_absent)?;
    let metadata = from.symlink_metadata()?;
    if metadata.is_symlink() {
        return symlink(fs::read_link(from)?, to);
    }
    let mut copy = create_private(to)?;
    io::copy(&mut File::open(from)?, &mut copy)?;
    copy.set_modified(metadata.modified()?)
}

/// Also through read-only folders, as Go's module cache has them.
pub fn delete(folder: &Path) -> Result<(), String> {
    let make_writable = || {
        for entry in WalkDir::new(folder)
            .follow_root_links(false)
            .into_iter()
            .flatten()
            .filter(|entry| entry.file_type().is_dir())
        {
            let _ = fs::set_permissions(entry.path(), Permissions::from_mode(0o700));
        }
    };
    let remove = || fs::remove_dir_all(folder).or_else(unless_absent);
    let removed = remove().or_else(|_| {
        make_writable();
        remove()
    });
    removed.map_err(|error| {
        format!("Part of {} cannot be deleted: {error}. Delete it by hand.", folder.display())
    })
}

pub fn create_private(file: &Path) -> io::Result<File> {
    OpenOptions::new().write(true).create(true).truncate(true).mode(0o600).open(file)
}

fn unless_absent(error: io::Error) -> io::Result<()> {
    if error.kind() == io::ErrorKind::NotFound { Ok(()) } else { Err(error) }
}

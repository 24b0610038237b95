//! Moving a worktree aside and back: one rename for its files, and one for git's entry.
//!
//! The entry leaves first and returns last, so `git worktree prune` never sees one without its folder.

use std::fs;
use std::io::{self, ErrorKind, Write};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use crewdeck_model::reclaim::Aside;
use crewdeck_system::{host_path, local_path};

use super::files;
use super::files::exists;
use super::journal::Journal;
use crate::{HostError, Result};

/// The worktree's `.git` file. Left among its files, it could come to point at another worktree's entry.
const GIT_LINK: &str = "git-link";

impl Journal {
    /// Nothing is copied, so the files go to the first of these places that is on their own file system.
    pub fn move_aside(&mut self, aside: Aside) -> Result<()> {
        let path = local_path(&self.path);
        let name = format!("crewdeck-reclaimed-{}", self.operation);
        let device = |path: &Path| Some(path.parent()?.metadata().ok()?.dev());
        let cannot = |error: io::Error| {
            HostError::Failed(format!("{} cannot be moved: {error}. Nothing was changed.", path.display()))
        };
        let mode = files::mode_of(&path).map_err(cannot)?;
        let mut failure = ErrorKind::CrossesDevices.into();
        let places = [self.folder.clone(), self.repo().join(&name), path.with_file_name(&name)];
        for place in places.into_iter().filter(|place| device(place) == device(&path)) {
            let aside = Aside { place: host_path(&place.join("files")), ..aside.clone() };
            self.update(|journal| (journal.aside, journal.mode) = (Some(aside), Some(mode)))?;
            match self.move_to(&place) {
                Ok(()) => return Ok(()),
                // A bind mount has the same device, and is another file system all the same.
                Err(error) if error.kind() == ErrorKind::CrossesDevices => failure = error,
                Err(error) => return Err(cannot(error)),
            }
            self.move_back(&local_path(&self.identity.admin_dir)).map_err(cannot)?;
            self.delete_place()?;
        }
        Err(cannot(failure))
    }

    fn move_to(&self, place: &Path) -> io::Result<()> {
        let path = local_path(&self.path);
        let files = place.join("files");
        crewdeck_system::private::create_folder(place)?;
        files::create_private(&place.join("README.txt"))?.write_all(self.read_me().as_bytes())?;
        // The place can be inside another checkout.
        files::create_private(&place.join(".gitignore"))?.write_all(b"*\n")?;
        files::make_writable(&path)?;
        self.take_entry()?;
        fs::rename(&path, &files)?;
        fs::rename(files.join(".git"), place.join(GIT_LINK))
    }

    pub fn take_entry(&self) -> io::Result<()> {
        fs::create_dir_all(self.repo().join("crewdeck"))?;
        fs::rename(local_path(&self.identity.admin_dir), self.entry())
    }

    /// Goes on from wherever an earlier call, or [`Self::move_aside`], was cut off.
    pub fn move_back(&self, admin_dir: &Path) -> io::Result<()> {
        let path = local_path(&self.path);
        if let Some(files) = self.files().filter(|files| exists(files)) {
            fs::create_dir_all(path.parent().unwrap_or(&path))?;
            // This replaces an empty folder, which is all that a tool leaves when it recreates a path.
            fs::rename(files, &path)?;
        }
        if !exists(&self.entry()) {
            return Ok(());
        }
        if let Some(files) = self.files() {
            let link = path.join(".git");
            let kept_link = files.with_file_name(GIT_LINK);
            files::make_writable(&path)?;
            if admin_dir != local_path(&self.identity.admin_dir)
                || !exists(&link) && fs::rename(kept_link, &link).is_err()
            {
                fs::write(link, [b"gitdir: ", admin_dir.as_os_str().as_bytes(), b"\n"].concat())?;
            }
            self.mode.map_or(Ok(()), |mode| files::set_mode(&path, mode))?;
        }
        fs::create_dir_all(admin_dir.parent().unwrap_or(admin_dir))?;
        fs::rename(self.entry(), admin_dir)
    }

    /// Returns its old admin directory, or another if a newer worktree has taken that name.
    pub fn free_admin_dir(&self) -> PathBuf {
        let old = local_path(&self.identity.admin_dir);
        if exists(&old) { old.with_added_extension(self.operation.as_str()) } else { old }
    }

    /// Says whether a move back would run into something.
    pub fn is_path_taken(&self) -> bool {
        let path = local_path(&self.path);
        exists(&path)
            && (path.is_symlink() || fs::read_dir(&path).map_or(true, |mut inside| inside.next().is_some()))
    }

    /// Deletes the place with all that is in it, unless it is the journal's own folder.
    pub fn delete_place(&self) -> Result<()> {
        match self.files().as_deref().and_then(Path::parent) {
            Some(place) if place != self.folder => files::delete(place),
            _ => Ok(()),
        }
    }

    fn read_me(&self) -> String {
        let branch = self.branch.as_deref().unwrap_or("none");
        let head = self.head.as_deref().unwrap_or("none");
        format!(
            "Crewdeck set this worktree aside on {}, and deletes it 30 days later.\n\n\
             Path:       {}\nRepository: {}\nBranch:     {branch}\nCommit:     {head}\n\n\
             To get it back, press Restore on Crewdeck's Worktrees page. That works with a new database too.\n\
             Without Crewdeck, run `git worktree add --detach PATH COMMIT` in the repository, and copy what is\n\
             in `files` over it. All that is ever deleted from `files` is build output, and files that the commit has.\n",
            self.at.format("%Y-%m-%d"),
            self.path,
            self.identity.common_dir,
        )
    }
}

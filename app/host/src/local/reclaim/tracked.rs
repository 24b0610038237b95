//! The tracked files of a worktree that is set aside. One is deleted only if its bytes are its blob's,
//! and it comes back as those bytes. So no filter or line-end rule has to work, or to be what it was.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, UNIX_EPOCH};

use crewdeck_model::path::HostPath;
use crewdeck_system::{host_path, local_path};
use serde::{Deserialize, Serialize};
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};

use super::files;
use super::journal::Journal;
use crate::local::walk::Stamp;
use crate::local::{LocalHost, porcelain};
use crate::{HostError, Result};

pub const FILE: &str = "tracked.json";

/// What may have been deleted, by paths from the worktree's root. Stored as JSON before any of it is.
#[derive(Default, Serialize, Deserialize)]
pub struct Tracked {
    files: Vec<TrackedFile>,
    /// Each folder with its mode, parents first.
    folders: Vec<(HostPath, u32)>,
}

#[derive(Serialize, Deserialize)]
struct TrackedFile {
    path: HostPath,
    blob: String,
    mode: u32,
    stamp: Stamp,
}

impl LocalHost {
    pub(super) async fn files_like_their_blobs(&self, journal: &Journal, root: &Path) -> Result<Tracked> {
        let Some(head) = &journal.head else { return Ok(Tracked::default()) };
        let listing = self.git.at(&journal.repo(), ["ls-tree", "-r", "-z", head]).stdout().await?;
        let on_disk = |(path, blob): (PathBuf, String)| {
            let full = root.join(&path);
            let metadata =
                full.symlink_metadata().ok().filter(|found| found.is_file() && File::open(&full).is_ok())?;
            let is_inside = path.ancestors().skip(1).all(|folder| !root.join(folder).is_symlink());
            let mode = files::mode_of(&full).ok()?;
            let stamp = Stamp::of(&metadata);
            is_inside.then(|| TrackedFile { path: host_path(&path), blob, mode, stamp })
        };
        let files: Vec<_> = porcelain::blobs(&listing).filter_map(on_disk).collect();
        if files.is_empty() {
            return Ok(Tracked::default());
        }
        let paths: String = files.iter().map(|file| quoted(&local_path(&file.path))).collect();
        let hash = ["hash-object", "--no-filters", "--stdin-paths"];
        let hashes = self.git.between(&journal.entry(), root, hash).input(paths).slow().text().await?;
        // A partial clone may lack a blob. The call does not fetch it.
        let check = self.git.at(&journal.repo(), ["cat-file", "--batch-check=%(objectname)"]);
        let stored = check.input(hashes + "\n").text().await?;
        let files: Vec<_> = files
            .into_iter()
            .zip(stored.lines())
            .filter(|(file, stored)| file.blob == *stored)
            .map(|(file, _)| file)
            .collect();

        let mut folders = BTreeMap::new();
        for path in files.iter().map(|file| local_path(&file.path)) {
            for folder in path.ancestors().skip(1).filter(|folder| !folder.as_os_str().is_empty()) {
                if !folders.contains_key(folder) {
                    folders.insert(
                        folder.to_owned(),
                        files::mode_of(&root.join(folder))
                            .map_err(|error| HostError::Failed(error.to_string()))?,
                    );
                }
            }
        }
        Ok(Tracked {
            files,
            folders: folders.into_iter().map(|(path, mode)| (host_path(&path), mode)).collect(),
        })
    }

    /// Writes each file that is missing. It can be run again after a crash.
    pub(super) async fn write_back(
        &self,
        journal: &Journal,
        root: &Path,
        tracked: &Tracked,
    ) -> std::io::Result<()> {
        for (folder, _) in &tracked.folders {
            let folder = root.join(local_path(folder));
            fs::create_dir_all(&folder).and_then(|()| files::make_writable(&folder))?;
        }
        let mut git = self
            .git
            .at(&journal.repo(), ["cat-file", "--batch=%(objectsize)"])
            .slow()
            .spawn()
            .map_err(std::io::Error::other)?;
        let (Some(mut asking), Some(answers)) = (git.stdin.take(), git.stdout.take()) else {
            return Err(std::io::Error::other("git has no pipes"));
        };
        let mut answers = BufReader::with_capacity(1 << 18, answers);
        let draft = root.with_extension("draft");
        for file in &tracked.files {
            let path = root.join(local_path(&file.path));
            if files::exists(&path) {
                continue;
            }
            asking.write_all(format!("{}\n", file.blob).as_bytes()).await?;
            let mut size = String::new();
            answers.read_line(&mut size).await?;
            let mut copy = tokio::fs::File::from_std(files::create_private(&draft)?);
            if size.trim().parse() != Ok(file.stamp.bytes)
                || tokio::io::copy_buf(&mut (&mut answers).take(file.stamp.bytes), &mut copy).await?
                    != file.stamp.bytes
            {
                return Err(std::io::Error::other(format!("git no longer has {}", file.path)));
            }
            answers.read_u8().await?;
            let (seconds, nanoseconds) = file.stamp.modified;
            let modified = Duration::new(
                seconds.try_into().unwrap_or_default(),
                nanoseconds.try_into().unwrap_or_default(),
            );
            copy.into_std().await.set_modified(UNIX_EPOCH + modified)?;
            files::set_mode(&draft, file.mode)?;
            fs::rename(&draft, path)?;
        }
        drop(asking);
        git.wait().await?;
        tracked
            .folders
            .iter()
            .rev()
            .try_for_each(|(folder, mode)| files::set_mode(&root.join(local_path(folder)), *mode))
    }
}

impl Tracked {
    pub fn delete(&self, root: &Path) -> Result<()> {
        self.files.iter().try_for_each(|file| {
            files::delete_if_unchanged(&root.join(local_path(&file.path)), file.stamp)
        })?;
        // This fails for each folder that something has stayed in.
        self.folders.iter().rev().for_each(|(folder, _)| _ = fs::remove_dir(root.join(local_path(folder))));
        Ok(())
    }
}

/// Returns one line in git's C-style quoting, which carries any byte.
fn quoted(path: &Path) -> String {
    format!(
        "\"{}\"\n",
        path.as_os_str().as_bytes().iter().map(|byte| format!("\\{byte:03o}")).collect::<String>()
    )
}

//! Tracked files that a checkout would not give back byte for byte. A clean filter or a change of line
//! ends lets a file differ from its commit and still read as clean: a notebook with its outputs, say.

use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use crate::host::local::{LocalHost, path_from};

impl LocalHost {
    /// Git LFS gives its files back exactly, and they can be of any size, so they are left out.
    pub(super) async fn unlike_their_blobs(&self, worktree: &Path) -> Result<Vec<PathBuf>, String> {
        let listing = self
            .git
            .at(worktree, ["ls-files", "--stage", "-z", "--", ":(exclude,attr:filter=lfs)"])
            .stdout()
            .await?;
        let file_and_blob = |record: &[u8]| {
            let (about, path) = record.split_at(record.iter().position(|byte| *byte == b'\t')?);
            Some((path_from(&path[1..]), String::from_utf8_lossy(about).split(' ').nth(1)?.to_owned()))
        };
        let is_there = |(path, _): &(PathBuf, String)| {
            worktree.join(path).symlink_metadata().is_ok_and(|found| found.is_file())
        };
        let files: Vec<_> =
            listing.split(|byte| *byte == 0).filter_map(file_and_blob).filter(is_there).collect();
        let paths: String = files.iter().map(|(path, _)| quoted(path)).collect();
        let hashes = self
            .git
            .at(worktree, ["hash-object", "--no-filters", "--stdin-paths"])
            .input(paths)
            .slow()
            .text()
            .await?;
        Ok(files
            .into_iter()
            .zip(hashes.lines())
            .filter(|((_, blob), hash)| blob != hash)
            .map(|((path, _), _)| path)
            .collect())
    }
}

/// One line in git's C-style quoting, which carries any byte.
fn quoted(path: &Path) -> String {
    format!(
        "\"{}\"\n",
        path.as_os_str().as_bytes().iter().map(|byte| format!("\\{byte:03o}")).collect::<String>()
    )
}

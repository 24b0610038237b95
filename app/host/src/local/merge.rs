//! Trying a merge in memory. It touches no checkout, and adds nothing to the repository.

use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use super::LocalHost;

const FILES_NAMED: usize = 20;

impl LocalHost {
    /// `None` also when a commit is not here, or git is older than 2.38.
    pub(super) async fn try_merge(&self, common_dir: &Path, commits: &[String; 2]) -> Option<Vec<String>> {
        if !commits
            .iter()
            .all(|commit| commit.len() >= 40 && commit.bytes().all(|digit| digit.is_ascii_hexdigit()))
        {
            return None;
        }
        let scratch = tempfile::tempdir().ok()?;
        fs::create_dir(scratch.path().join("info")).ok()?;
        fs::write(scratch.path().join("info/alternates"), common_dir.join("objects").as_os_str().as_bytes())
            .ok()?;
        let merge =
            ["merge-tree", "--write-tree", "--name-only", "--no-messages", "-z", &commits[0], &commits[1]];
        let output = self.git.at(common_dir, merge).writing_objects_to(scratch.path()).output().await.ok()?;
        // It prints the merged tree and then each conflict. A failure also ends with status 1, but prints no tree.
        let mut fields = output.stdout.split(|byte| *byte == 0).filter(|field| !field.is_empty());
        fields.next()?;
        let files: Vec<_> =
            fields.take(FILES_NAMED).map(|file| String::from_utf8_lossy(file).into_owned()).collect();
        (output.status.code() == Some(i32::from(!files.is_empty()))).then_some(files)
    }
}

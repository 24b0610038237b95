//! Comparing a worktree's files with the default branch. Neither its index nor its repository is written.

use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::time::UNIX_EPOCH;

use crewdeck_model::diff::{ChangedFile, Mode, decode, parse_files};
use crewdeck_system::local_path;

use super::LocalHost;
use crate::{Changes, ChangesOrder, HostError, Result};

/// A worktree is compared with the first of these that it shares a commit with.
const BASES: [&str; 6] = ["origin/HEAD", "origin/main", "origin/master", "main", "master", "HEAD"];
const PLAIN_DIFF: [&str; 7] =
    ["diff", "--no-ext-diff", "--no-textconv", "--no-color", "--no-relative", "--submodule=short", "-M"];

impl LocalHost {
    pub(super) async fn changes(&self, order: &ChangesOrder) -> Result<Changes> {
        let entry = self.find(&order.worktree).await?.0.filter(|entry| !entry.is_gone());
        let entry = entry.ok_or(HostError::WorktreeGone)?;
        entry.check_link()?;
        let folder = entry.path();
        let (branch, base) = self.fork_point(folder).await?;

        let scratch = scratch_copy(order)
            .map_err(|error| HostError::Failed(format!("Its index cannot be copied: {error}.")))?;
        let git = |args: &[&str]| {
            let call = self
                .git
                .at(folder, ["-c", "core.splitIndex=false", "--literal-pathspecs"].iter().chain(args));
            call.env("GIT_INDEX_FILE", scratch.path().join("index")).writing_objects_to(scratch.path())
        };
        // New files get into the diff by this. It leaves out what git cannot add, such as an empty repository.
        git(&["add", "--intent-to-add", "--ignore-errors", "."]).output().await?;
        let diff = async |args: &[&str]| git(&[&PLAIN_DIFF, args].concat()).stdout().await;
        let mut files = parse_files(&diff(&["--raw", "--numstat", "--no-abbrev", "-z", &base]).await?);
        files.iter_mut().for_each(|file| describe_new_version(folder, file));

        let mut patch = String::new();
        if let Some(file) = files.iter().find(|file| Some(&file.path) == order.patch_of.as_ref()) {
            let context = format!("-U{}", order.context_lines);
            let mut args = vec![context.as_str()];
            args.extend(order.ignores_whitespace.then_some("-w"));
            args.extend([&base, "--", file.path_before(), &file.path]);
            patch = decode(&diff(&args).await?);
        }
        Ok(Changes { branch, base, files, patch })
    }

    async fn fork_point(&self, folder: &Path) -> Result<(String, String)> {
        for branch in BASES {
            if let Ok(base) = self.git.at(folder, ["merge-base", "HEAD", branch]).text().await {
                return Ok((branch.to_owned(), base));
            }
        }
        Err(HostError::Refused("The worktree has no commit to compare its files with yet.".into()))
    }
}

/// Returns a folder with a copy of the index, which also serves as a store of objects on top of the repository's.
fn scratch_copy(order: &ChangesOrder) -> std::io::Result<tempfile::TempDir> {
    let scratch = tempfile::tempdir()?;
    let index = local_path(&order.worktree.admin_dir).join("index");
    fs::copy(&index, scratch.path().join("index"))?;
    // git looks into each file that is as new as its index, since it may have changed within the same tick.
    fs::File::open(scratch.path().join("index"))?.set_modified(index.metadata()?.modified()?)?;
    fs::create_dir(scratch.path().join("info"))?;
    let objects = local_path(&order.worktree.common_dir).join("objects");
    fs::write(scratch.path().join("info/alternates"), objects.as_os_str().as_bytes())?;
    Ok(scratch)
}

/// git has no id for a file that is not committed, so its time tells one version from the next.
fn describe_new_version(folder: &Path, file: &mut ChangedFile) {
    if let Some(new) = file.new.as_mut().filter(|new| new.mode != Mode::Submodule)
        && let Ok(metadata) = folder.join(&file.path).symlink_metadata()
    {
        new.bytes = metadata.len();
        let age = metadata.modified().ok().and_then(|time| time.duration_since(UNIX_EPOCH).ok());
        new.object = age.unwrap_or_default().as_nanos().to_string();
    }
}

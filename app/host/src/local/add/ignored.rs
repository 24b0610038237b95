//! Copying ignored files, such as `.env`, from the main checkout into a new worktree.

use std::path::{Path, PathBuf};
use std::{fs, io};

use crewdeck_system::path_from;

use super::error::AddError;
use crate::local::{LocalHost, blocking};

const INCLUDE_FILE: &str = ".worktreeinclude";
const MOST_FILES: usize = 100_000;

impl LocalHost {
    /// Takes each file that git ignores, and that one of these patterns or of `.worktreeinclude`'s matches.
    pub(super) async fn copy_ignored(
        &self,
        from: &Path,
        to: &Path,
        patterns: &[String],
    ) -> Result<(), AddError> {
        let mut filters: Vec<_> = patterns.iter().map(|pattern| format!("--exclude={pattern}")).collect();
        filters.extend(from.join(INCLUDE_FILE).is_file().then(|| format!("--exclude-from={INCLUDE_FILE}")));
        if filters.is_empty() {
            return Ok(());
        }
        let list =
            ["ls-files", "-z", "--others", "--ignored"].into_iter().chain(filters.iter().map(String::as_str));
        let matching = self.git.at(from, list).slow().stdout().await?;
        // It ends with status 1 when none is ignored.
        let ignored = self
            .git
            .at(from, ["check-ignore", "-z", "--stdin"])
            .input(matching)
            .slow()
            .output()
            .await?
            .stdout;
        let files: Vec<_> =
            ignored.split(|byte| *byte == 0).filter(|name| !name.is_empty()).map(path_from).collect();
        if files.len() > MOST_FILES {
            return Err(AddError::TooManyIgnoredFiles { files: files.len(), limit: MOST_FILES });
        }
        let (from, to) = (from.to_owned(), to.to_owned());
        let copy_one = move |file: PathBuf| {
            copy(&file, &from, &to).map_err(|source| AddError::NotCopied { file, source })
        };
        blocking(move || Ok(files.into_iter().try_for_each(copy_one))).await?
    }
}

/// Nothing that the checkout has is replaced, and no link in it is followed.
fn copy(file: &Path, from: &Path, to: &Path) -> io::Result<()> {
    let (source, target) = (from.join(file), to.join(file));
    let kind = source.symlink_metadata()?.file_type();
    if target.symlink_metadata().is_ok() || file.ancestors().any(|folder| to.join(folder).is_symlink()) {
        return Ok(());
    }
    fs::create_dir_all(target.parent().unwrap_or(to))?;
    if kind.is_symlink() {
        std::os::unix::fs::symlink(source.read_link()?, target)?;
    } else if kind.is_file() {
        fs::copy(source, target)?;
    }
    Ok(())
}

//! The worktrees that git lists, each with its admin directory.

use std::collections::HashMap;
use std::os::unix::fs::MetadataExt;
use std::path::{Component, Path, PathBuf};
use std::{fs, io};

use crewdeck_system::{host_path, local_path};

use super::porcelain::Listed;
use super::{LocalHost, line_as_path, porcelain};
use crate::{HostError, Identity, Result};

#[derive(Clone)]
pub struct Entry {
    pub listed: Listed,
    pub common_dir: PathBuf,
    pub admin_dir: PathBuf,
    /// 0 for the main checkout.
    pub made_ns: i64,
    /// It stands in for the main checkout of a bare repository.
    pub holds_default_branch: bool,
}

impl LocalHost {
    /// The main checkout first, then the oldest.
    pub(super) async fn entries(&self, common_dir: &Path) -> Result<Vec<Entry>> {
        let listing = self.git.at(common_dir, ["worktree", "list", "--porcelain", "-z"]).stdout().await?;
        let mut admin_dirs = admin_dirs(common_dir)
            .map_err(|error| HostError::Failed(format!("its list of worktrees is unreadable: {error}")))?;
        let listed = porcelain::worktrees(&listing);
        let default_branch = if listed.first().is_some_and(|main| main.bare) {
            self.git.at(common_dir, ["branch", "--show-current"]).text().await.ok()
        } else {
            None
        };
        // Its folder's name counts too, for while it is on another branch.
        let is_default = |listed: &Listed| {
            let names = default_branch.iter().flat_map(|name| [name.as_str(), "main", "master"]);
            names
                .filter(|name| !name.is_empty())
                .any(|name| listed.branch.as_deref() == Some(name) || listed.path.ends_with(name))
        };
        let entry = |listed: Listed, (admin_dir, made_ns)| Entry {
            holds_default_branch: is_default(&listed),
            listed: Listed { path: as_the_disk_spells(listed.path), ..listed },
            common_dir: common_dir.to_owned(),
            admin_dir,
            made_ns,
        };
        let mut listed = listed.into_iter();
        let main =
            listed.next().filter(|main| !main.bare).map(|listed| entry(listed, (common_dir.to_owned(), 0)));
        // One that git is adding or removing at this moment has no match, and waits for the next scan.
        let linked =
            listed.filter_map(|listed| admin_dirs.remove(&listed.path).map(|admin| entry(listed, admin)));
        let mut entries: Vec<_> = main.into_iter().chain(linked).collect();
        entries.sort_by_key(|entry| entry.made_ns);
        Ok(entries)
    }

    /// The worktree with this identity, if git still lists it, and all the others.
    pub(super) async fn find(&self, identity: &Identity) -> Result<(Option<Entry>, Vec<Entry>)> {
        let mut entries = self.entries(&local_path(&identity.common_dir)).await?;
        let found = entries.extract_if(.., |entry| entry.identity() == *identity).next();
        Ok((found, entries))
    }
}

impl Entry {
    pub fn path(&self) -> &Path {
        &self.listed.path
    }

    pub fn is_main(&self) -> bool {
        self.admin_dir == self.common_dir
    }

    pub fn identity(&self) -> Identity {
        Identity {
            common_dir: host_path(&self.common_dir),
            admin_dir: host_path(&self.admin_dir),
            made_ns: self.made_ns,
        }
    }

    /// A folder that cannot be looked at may still be there.
    pub fn is_gone(&self) -> bool {
        self.path().symlink_metadata().is_err_and(|error| error.kind() == io::ErrorKind::NotFound)
    }

    /// Without its `.git` file, git would answer for whichever repository the folder lies in.
    pub fn check_link(&self) -> Result<()> {
        let points_at = || {
            let link = fs::read(self.path().join(".git")).ok()?;
            self.path().join(line_as_path(link.strip_prefix(b"gitdir: ")?)).canonicalize().ok()
        };
        if self.is_main() || points_at().is_some_and(|target| target == self.admin_dir) {
            return Ok(());
        }
        Err(HostError::Refused(
            "its .git file is missing or points elsewhere; `git worktree repair` in \
             the main checkout mends that"
                .into(),
        ))
    }
}

/// Each linked worktree's admin directory and when it was made, by the worktree's path.
fn admin_dirs(common_dir: &Path) -> io::Result<HashMap<PathBuf, (PathBuf, i64)>> {
    let folders = match fs::read_dir(common_dir.join("worktrees")) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(HashMap::new()),
        folders => folders?,
    };
    let read = |admin_dir: PathBuf| {
        // git writes `commondir` once, and leaves it alone when the worktree moves.
        let made = fs::metadata(admin_dir.join("commondir")).ok()?;
        let link = admin_dir.join(line_as_path(&fs::read(admin_dir.join("gitdir")).ok()?));
        Some((
            without_dots(link.parent()?),
            (admin_dir, made.mtime().saturating_mul(1_000_000_000).saturating_add(made.mtime_nsec())),
        ))
    };
    Ok(folders.flatten().filter_map(|folder| read(folder.path())).collect())
}

/// git keeps a path as it was typed, which on macOS may be in another letter case than processes and
/// sessions report it in. A path through a link stays as it is, so that the guard sees the link.
fn as_the_disk_spells(path: PathBuf) -> PathBuf {
    match path.canonicalize() {
        Ok(real) if real != path && !path.ancestors().any(Path::is_symlink) => real,
        _ => path,
    }
}

/// Resolves the `..` of `worktree.useRelativePaths`, also for a folder that is gone.
pub fn without_dots(path: &Path) -> PathBuf {
    path.components().fold(PathBuf::new(), |mut plain, part| {
        match part {
            Component::ParentDir => drop(plain.pop()),
            part => plain.push(part),
        }
        plain
    })
}

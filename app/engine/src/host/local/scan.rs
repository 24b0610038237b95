//! The light look that every pass takes: a few git processes a repository, and one a worktree.

use std::collections::HashMap;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::{fs, io};

use crewdeck_model::path::HostPath;
use futures_util::{StreamExt, stream};

use super::porcelain::{self, Graph, Listed};
use super::{LocalHost, host_path, local_path, path_from};
use crate::host::{RepoScan, WorktreeScan};

/// A worktree that git lists, with its admin directory.
pub(super) struct Entry {
    pub listed: Listed,
    pub admin_dir: PathBuf,
    pub made_ns: i64,
    pub is_main: bool,
}

impl LocalHost {
    pub(super) async fn scan(&self, paths: &[HostPath]) -> Vec<Result<RepoScan, String>> {
        let mut by_common_dir: HashMap<PathBuf, Result<RepoScan, String>> = HashMap::new();
        let mut scans = Vec::new();
        for path in paths {
            let scan = match self.common_dir(&local_path(path)).await {
                Ok(common_dir) => match by_common_dir.get(&common_dir) {
                    Some(scan) => scan.clone(),
                    None => {
                        let scan = self.scan_repo(&common_dir).await.map_err(|cause| {
                            format!("{path} could not be read: {cause}. Try `git status` there.")
                        });
                        by_common_dir.entry(common_dir).or_insert(scan).clone()
                    }
                },
                Err(cause) => Err(format!("{path} {cause}.")),
            };
            scans.push(scan);
        }
        scans
    }

    async fn common_dir(&self, path: &Path) -> Result<PathBuf, String> {
        if !path.is_dir() {
            return Err(
                "is not a folder on this machine. Check the path, and that its disk is mounted".into()
            );
        }
        let printed = self.git.at(path, ["rev-parse", "--git-common-dir"]).stdout().await;
        let printed = printed.map_err(|cause| match cause.starts_with("not a git repository") {
            true => "is not a git repository. Name the folder of a checkout".to_owned(),
            false => format!("could not be read: {cause}"),
        })?;
        path.join(line_as_path(&printed))
            .canonicalize()
            .map_err(|error| format!("could not be read: {error}"))
    }

    async fn scan_repo(&self, common_dir: &Path) -> Result<RepoScan, String> {
        let (entries, remotes) = tokio::try_join!(self.entries(common_dir), self.remotes(common_dir))?;
        let unpushed = self.unpushed_commits(common_dir, &entries, !remotes.all.is_empty()).await;
        let graph = unpushed.as_deref().map(Graph::new);
        let at_once = std::thread::available_parallelism().map_or(2, usize::from) * 2;
        let counts: Vec<_> = entries.iter().map(|entry| self.count_changes(entry)).collect();
        let counts: Vec<_> = stream::iter(counts).buffered(at_once).collect().await;

        let is_checked_out =
            |branch: &str| entries.iter().any(|entry| entry.listed.branch.as_deref() == Some(branch));
        let describe = |(entry, dirty): (&Entry, Option<Result<u64, String>>)| {
            let Listed { path, head, branch, lock, .. } = &entry.listed;
            // A branch that was started from another worktree's tracks it as its base.
            let upstream = branch.as_ref().and_then(|branch| {
                remotes.upstream(branch).filter(|upstream| {
                    upstream.branch().is_none_or(|tracked| tracked == branch || !is_checked_out(tracked))
                })
            });
            WorktreeScan {
                admin_dir: host_path(&entry.admin_dir),
                made_ns: entry.made_ns,
                path: host_path(path),
                is_main: entry.is_main,
                exists: dirty.is_some(),
                branch: branch.clone(),
                upstream,
                head: head.clone(),
                locked: lock.is_some(),
                ahead: graph
                    .as_ref()
                    .ok()
                    .map(|graph| head.as_ref().map_or(0, |head| graph.reached_from(head))),
                error: dirty.clone().and_then(Result::err),
                dirty: dirty.and_then(Result::ok),
            }
        };
        let worktrees = entries.iter().zip(counts).map(describe).collect();
        Ok(RepoScan { common_dir: host_path(common_dir), remotes: remotes.all, worktrees })
    }

    pub(super) async fn entries(&self, common_dir: &Path) -> Result<Vec<Entry>, String> {
        let listing = self.git.at(common_dir, ["worktree", "list", "--porcelain", "-z"]).stdout().await?;
        let mut admin_dirs = admin_dirs(common_dir)
            .map_err(|error| format!("its list of worktrees is unreadable: {error}"))?;
        let mut listed = porcelain::worktrees(&listing).into_iter();
        let main = listed.next().filter(|main| !main.bare).map(|listed| Entry {
            listed,
            admin_dir: common_dir.to_owned(),
            made_ns: 0,
            is_main: true,
        });
        // One that git is adding or removing at this moment has no match, and waits for the next scan.
        let linked = listed.filter_map(|listed| {
            let (admin_dir, made_ns) = admin_dirs.remove(&listed.path)?;
            Some(Entry { listed, admin_dir, made_ns, is_main: false })
        });
        let mut entries: Vec<_> = main.into_iter().chain(linked).collect();
        entries.sort_by_key(|entry| entry.made_ns);
        Ok(entries)
    }

    /// One walk for all heads. With no remote, what the main checkout has counts as safe.
    async fn unpushed_commits(
        &self,
        common_dir: &Path,
        entries: &[Entry],
        has_remote: bool,
    ) -> Result<String, String> {
        let heads: String =
            entries.iter().filter_map(|entry| Some(format!("{}\n", entry.listed.head.as_ref()?))).collect();
        let safe = if has_remote { "--remotes" } else { "HEAD" };
        self.git
            .at(common_dir, ["rev-list", "--parents", "--stdin", "--not", safe, "--"])
            .input(heads)
            .text()
            .await
    }

    /// `None` when its folder is gone.
    async fn count_changes(&self, entry: &Entry) -> Option<Result<u64, String>> {
        if matches!(entry.listed.path.try_exists(), Ok(false)) {
            return None;
        }
        let count = async {
            entry.check_link()?;
            let status = self.git.at(&entry.listed.path, STATUS).stdout().await?;
            Ok(porcelain::status(&status).changed.len() as u64)
        };
        Some(count.await)
    }
}

/// The flags override settings that would hide untracked files and submodules.
pub(super) const STATUS: [&str; 5] =
    ["status", "--porcelain=v2", "-z", "-unormal", "--ignore-submodules=none"];

impl Entry {
    /// Without its `.git` file, git would answer for whichever repository the folder lies in.
    pub fn check_link(&self) -> Result<(), String> {
        let points_at = || {
            let link = fs::read(self.listed.path.join(".git")).ok()?;
            self.listed.path.join(line_as_path(link.strip_prefix(b"gitdir: ")?)).canonicalize().ok()
        };
        match self.is_main || points_at().is_some_and(|target| target == self.admin_dir) {
            true => Ok(()),
            false => Err("its .git file is missing or points elsewhere; `git worktree repair` in the main checkout mends that".into()),
        }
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

/// Resolves the `..` of `worktree.useRelativePaths`, also for a folder that is gone.
fn without_dots(path: &Path) -> PathBuf {
    path.components().fold(PathBuf::new(), |mut plain, part| {
        match part {
            std::path::Component::ParentDir => drop(plain.pop()),
            part => plain.push(part),
        }
        plain
    })
}

fn line_as_path(line: &[u8]) -> PathBuf {
    path_from(line.strip_suffix(b"\n").unwrap_or(line))
}

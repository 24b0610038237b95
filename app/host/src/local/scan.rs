//! The light look that every pass takes: a few git processes a repository, and at most one a worktree.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};

use crewdeck_model::path::HostPath;
use crewdeck_system::{host_path, local_path};

use super::entry::Entry;
use super::inspect::glance;
use super::porcelain::{Graph, Listed};
use super::processes::Processes;
use super::{LocalHost, line_as_path, porcelain};
use crate::{GitError, HostError, Look, RepoScan, Result, WorktreeScan};

impl LocalHost {
    pub(super) async fn scan(&self, paths: &[HostPath], look: Look) -> Vec<Result<RepoScan>> {
        if paths.is_empty() {
            return Vec::new();
        }
        let processes = self.processes().await;
        let mut by_common_dir: HashMap<PathBuf, Result<RepoScan>> = HashMap::new();
        let mut scans = Vec::new();
        for path in paths {
            let scan = match self.common_dir(&local_path(path)).await {
                Ok(common_dir) => match by_common_dir.get(&common_dir) {
                    Some(scan) => scan.clone(),
                    None => {
                        let scan = self.scan_repo(&common_dir, &processes, look).await;
                        let scan = scan.map_err(|cause| {
                            HostError::Failed(format!(
                                "{path} could not be read: {cause}. Try `git status` there."
                            ))
                        });
                        by_common_dir.entry(common_dir).or_insert(scan).clone()
                    }
                },
                Err(cause) => Err(HostError::Refused(format!("{path} {cause}."))),
            };
            scans.push(scan);
        }
        if look == Look::AtChanges {
            let worktrees = scans.iter().flatten().flat_map(|scan| &scan.worktrees);
            let admin_dirs = worktrees.map(|worktree| local_path(&worktree.admin_dir)).collect();
            self.statuses.lock().await.end_scan(&admin_dirs);
        }
        scans
    }

    pub(crate) async fn common_dir(&self, path: &Path) -> Result<PathBuf> {
        if !path.is_dir() {
            return Err(HostError::Refused(
                "is not a folder on this machine. Check the path, and that its disk is mounted".into(),
            ));
        }
        let printed = self.git.at(path, ["rev-parse", "--git-common-dir"]).stdout().await;
        let printed = printed.map_err(|error| match error {
            GitError::NotARepository { .. } => {
                HostError::Refused("is not a git repository. Name the folder of a checkout".into())
            }
            error => HostError::Failed(format!("could not be read: {error}")),
        })?;
        path.join(line_as_path(&printed))
            .canonicalize()
            .map_err(|error| HostError::Failed(format!("could not be read: {error}")))
    }

    async fn scan_repo(
        &self,
        common_dir: &Path,
        processes: &Result<Processes>,
        look: Look,
    ) -> Result<RepoScan> {
        let (entries, remotes) = tokio::try_join!(self.entries(common_dir), self.remotes(common_dir))?;
        let history = async {
            let unpushed = self.commits_on_no_remote(common_dir, &entries, !remotes.all.is_empty()).await;
            let listing = ["for-each-ref", "--format=%(objectname) %(refname:lstrip=3)", "refs/remotes"];
            let listing = self.git.at(common_dir, listing).text().await?;
            let pushed: Vec<_> = listing.lines().filter_map(|line| line.split_once(' ')).collect();
            let own_work = self.own_work(common_dir, &entries, &pushed).await;
            let pushed: HashSet<_> = pushed.into_iter().map(|(_, name)| name.to_owned()).collect();
            Ok::<_, HostError>((unpushed, pushed, own_work))
        };
        let (statuses, history) = tokio::join!(self.statuses(&entries, look), history);
        let (unpushed, pushed, own_work) = history?;
        let graph = unpushed.as_deref().map(Graph::new);
        let is_pushed = |branch: &str| pushed.contains(branch);
        let is_checked_out =
            |branch: &str| entries.iter().any(|entry| entry.listed.branch.as_deref() == Some(branch));
        let describe = |(entry, status): (&Entry, Option<Result<porcelain::Status>>)| {
            let Listed { path, head, branch, .. } = &entry.listed;
            // A branch that was started from another worktree's, or pushed under its own name, tracks only its base.
            let upstream = branch.as_ref().and_then(|branch| {
                remotes.upstream(branch).filter(|upstream| {
                    upstream.branch().is_none_or(|tracked| {
                        tracked == branch || !is_checked_out(tracked) && !is_pushed(branch)
                    })
                })
            });
            WorktreeScan {
                admin_dir: host_path(&entry.admin_dir),
                made_ns: entry.made_ns,
                path: host_path(path),
                exists: status.is_some(),
                branch: branch.clone(),
                upstream,
                head: head.clone(),
                own_work: own_work.get(&entry.admin_dir).cloned().unwrap_or_default(),
                ahead: graph
                    .as_ref()
                    .ok()
                    .map(|graph| head.as_ref().map_or(0, |head| graph.reached_from(head))),
                glance: glance(
                    entry,
                    &status.unwrap_or(Err(HostError::Refused("its folder is gone".into()))),
                    processes,
                ),
            }
        };
        let worktrees = entries.iter().zip(statuses).map(describe).collect();
        Ok(RepoScan { common_dir: host_path(common_dir), remotes: remotes.all, worktrees })
    }

    /// One walk for all heads. With no remote, what the main checkout has counts as safe.
    async fn commits_on_no_remote(
        &self,
        common_dir: &Path,
        entries: &[Entry],
        has_remote: bool,
    ) -> Result<String> {
        let heads: String =
            entries.iter().filter_map(|entry| Some(format!("{}\n", entry.listed.head.as_ref()?))).collect();
        let safe = if has_remote { "--remotes" } else { "HEAD" };
        self.git
            .at(common_dir, ["rev-list", "--parents", "--stdin", "--not", safe, "--"])
            .input(heads)
            .text()
            .await
            .map_err(HostError::Git)
    }
}

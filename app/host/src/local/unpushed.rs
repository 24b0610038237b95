//! The proof that every commit is somewhere else too.
//!
//! After a squash or rebase merge, HEAD is no ancestor of the base. So the proof is the PR's own head,
//! which GitHub keeps for good, or else a branch that a remote still has.

use std::path::Path;

use crewdeck_model::reclaim::Sample;

use super::LocalHost;
use super::entry::Entry;
use super::remotes::Remotes;
use crate::{HostError, Result, Subject};

/// A remote-tracking ref.
struct Tracking {
    oid: String,
    /// `origin/main`
    name: String,
    /// A remote's default branch is not deleted or rewound, so its tracking ref needs no checking.
    is_trunk: bool,
}

impl LocalHost {
    pub(super) async fn unpushed(&self, entry: &Entry, subject: &Subject) -> Result<Sample> {
        let repo = &entry.common_dir;
        // These refs die with the worktree.
        let own_refs = self
            .git
            .at(&entry.admin_dir, ["for-each-ref", "--format=%(objectname)", "refs/worktree"])
            .text()
            .await?;
        let tips: Vec<_> = entry.listed.head.as_deref().into_iter().chain(own_refs.lines()).collect();
        let tracking = self.tracking_refs(repo).await?;
        let trunks = tracking.iter().filter(|tracked| tracked.is_trunk).map(|tracked| tracked.oid.as_str());
        let mut safe: Vec<_> =
            subject.prs.iter().map(|pr| pr.head.as_str()).filter(|head| is_oid(head)).chain(trunks).collect();
        if self.commits(repo, &tips, &safe).await?.is_empty() {
            return Ok(Sample::default());
        }

        let remotes = self.remotes(repo).await?;
        if remotes.all.is_empty() {
            // With no remote, the main checkout's branch is where finished work goes.
            safe.extend((!entry.is_main()).then_some("HEAD"));
        } else if subject.ask_remotes
            && self.fetch_pr_heads(repo, subject, &remotes).await
            && self.commits(repo, &tips, &safe).await?.is_empty()
        {
            return Ok(Sample::default());
        }
        let believed: Vec<_> =
            safe.iter().copied().chain(tracking.iter().map(|tracked| tracked.oid.as_str())).collect();
        let unpushed = self.commits(repo, &tips, &believed).await?;
        // A bare clone keeps no tracking refs, so only the remote can say.
        if !subject.ask_remotes || !unpushed.is_empty() && !tracking.is_empty() {
            return Ok(unpushed);
        }

        // It all rests on tracking refs, which outlive the branches that they track.
        // An unmerged branch is never deleted, so it still holds the commits if the remote does not.
        let branch_holds_them = entry.listed.branch.is_some() && own_refs.is_empty();
        let mut safe: Vec<String> = safe.into_iter().map(str::to_owned).collect();
        for remote in &remotes.all {
            let tracked: Vec<_> = tracking
                .iter()
                .filter_map(|tracked| {
                    Some((tracked.name.strip_prefix(&remote.name)?.strip_prefix('/')?, tracked.oid.as_str()))
                })
                .collect();
            match self.live_heads(repo, &remote.name, &tracked).await {
                Ok(heads) => safe.extend(heads),
                Err(_) if !unpushed.is_empty() => {}
                Err(_) if branch_holds_them => safe.extend(tracked.iter().map(|(_, oid)| (*oid).to_owned())),
                Err(cause) => {
                    return Err(HostError::Refused(format!(
                        "{} could not be asked whether it has the commits: {cause}",
                        remote.name
                    )));
                }
            }
            if self.commits(repo, &tips, &safe).await?.is_empty() {
                return Ok(Sample::default());
            }
        }
        self.commits(repo, &tips, &safe).await
    }

    /// The commits that a remote's branches are known to hold now. `tracked` is each one's tracking ref.
    async fn live_heads(&self, repo: &Path, remote: &str, tracked: &[(&str, &str)]) -> Result<Vec<String>> {
        let listing = self.git.at(repo, ["ls-remote", "--heads", "--", remote]).online().text().await?;
        let mut live = Vec::new();
        for (oid, branch) in
            listing.lines().filter_map(|line| line.split_once("\trefs/heads/")).filter(|(oid, _)| is_oid(oid))
        {
            live.push(oid.to_owned());
            // Someone else has pushed to it since; what they added is not here to be compared.
            if let Some((_, known)) = tracked.iter().find(|(name, known)| *name == branch && *known != oid)
                && !self.has_commit(repo, oid).await
            {
                live.push((*known).to_owned());
            }
        }
        Ok(live)
    }

    /// Those that `tips` reach and `safe` do not. A safe commit that is not here protects nothing.
    pub(super) async fn commits(
        &self,
        repo: &Path,
        tips: &[&str],
        safe: &[impl AsRef<str> + Sync],
    ) -> Result<Sample> {
        if tips.is_empty() {
            return Ok(Sample::default());
        }
        // `--ignore-missing` would forgive a missing tip too, so the tips come before it.
        let args = ["rev-list", "--no-commit-header", "--format=%h %s"].iter().chain(tips).chain(&[
            "--ignore-missing",
            "--stdin",
            "--",
        ]);
        let excluded: String = safe.iter().map(|oid| format!("^{}\n", oid.as_ref())).collect();
        Ok(self.git.at(repo, args).input(excluded).text().await?.lines().collect())
    }

    async fn tracking_refs(&self, repo: &Path) -> Result<Vec<Tracking>> {
        let listing = self
            .git
            .at(repo, ["for-each-ref", "--format=%(objectname) %(refname:lstrip=2)", "refs/remotes"])
            .text()
            .await?;
        let tracking = |(oid, name): (&str, &str)| Tracking {
            oid: oid.into(),
            name: name.into(),
            is_trunk: name
                .split_once('/')
                .is_some_and(|(_, branch)| matches!(branch, "HEAD" | "main" | "master")),
        };
        Ok(listing.lines().filter_map(|line| line.split_once(' ')).map(tracking).collect())
    }

    /// True if any head arrived. It changes no ref, and starts no maintenance, which could prune worktrees.
    async fn fetch_pr_heads(&self, repo: &Path, subject: &Subject, remotes: &Remotes) -> bool {
        let mut fetched = false;
        for pr in subject.prs.iter().filter(|pr| is_oid(&pr.head)) {
            // After a rename the remote may go by another name, and only the expected commit counts anyway.
            let remote = remotes
                .all
                .iter()
                .find(|remote| remote.repos.iter().any(|named| named.key() == pr.repo.key()))
                .or(remotes.all.first());
            if let Some(remote) = remote
                && !self.has_commit(repo, &pr.head).await
            {
                let flags = [
                    "fetch",
                    "--quiet",
                    "--no-tags",
                    "--no-write-fetch-head",
                    "--no-auto-gc",
                    "--no-prune",
                    "--no-recurse-submodules",
                    "--refmap=",
                    "--",
                ];
                let head = format!("refs/pull/{}/head", pr.number);
                fetched |= self
                    .git
                    .at(repo, flags.into_iter().chain([remote.name.as_str(), &head]))
                    .online()
                    .stdout()
                    .await
                    .is_ok();
            }
        }
        fetched
    }

    async fn has_commit(&self, repo: &Path, oid: &str) -> bool {
        self.git.at(repo, ["cat-file", "-e", oid]).stdout().await.is_ok()
    }
}

/// What GitHub or a remote gives as a commit must not be read as a ref's name or a flag.
pub fn is_oid(text: &str) -> bool {
    matches!(text.len(), 40 | 64) && text.bytes().all(|byte| byte.is_ascii_hexdigit())
}

//! The refs of a reclaim: those that keep its commits, and the branch that goes with it.

use super::journal::Journal;
use crate::local::LocalHost;
use crate::local::entry::Entry;
use crate::local::unpushed::is_oid;
use crate::{HostError, Result, Subject};

impl Journal {
    fn rescue_ref(&self) -> String {
        format!("refs/crewdeck/rescue/{}", self.operation)
    }

    fn left_behind_refs(&self) -> String {
        format!("refs/crewdeck/left-behind/{}", self.operation)
    }
}

impl LocalHost {
    /// Keeps HEAD, and the commits that only its reflog still reaches, as long as git's reflog would have.
    pub(super) async fn rescue(&self, journal: &Journal, entry: &Entry) -> Result<()> {
        let Some(head) = &journal.head else { return Ok(()) };
        let visited = self
            .git
            .at(&entry.admin_dir, ["rev-list", "--walk-reflogs", "--glob=refs/worktree", "HEAD", "--"])
            .text()
            .await?;
        let unreached = [
            "rev-list",
            "--ignore-missing",
            "--no-walk",
            "--stdin",
            "--not",
            head,
            "--branches",
            "--remotes",
            "--tags",
            "--",
        ];
        let left_behind =
            self.git.at(&entry.common_dir, unreached).input(format!("{visited}\n")).text().await?;
        let mut updates = format!("create {} {head}\n", journal.rescue_ref());
        for oid in left_behind.lines().filter(|oid| visited.contains(oid)) {
            updates += &format!("create {}/{oid} {oid}\n", journal.left_behind_refs());
        }
        self.update_refs(journal, updates).await
    }

    pub(super) async fn drop_rescue_refs(&self, journal: &Journal) -> Result<()> {
        let listing = [
            "for-each-ref",
            "--format=delete %(refname)",
            &journal.rescue_ref(),
            &journal.left_behind_refs(),
        ];
        let deletions = self.git.at(&journal.repo(), listing).stdout().await?;
        self.update_refs(journal, deletions).await
    }

    /// The branch goes only if it is a merged PR's own, with nothing on it that the PR lacks.
    pub(super) async fn plan_branch_deletion(
        &self,
        journal: &mut Journal,
        entry: &Entry,
        subject: &Subject,
    ) -> Result<()> {
        let (Some(branch), Some(head), repo) = (&journal.branch, &journal.head, &entry.common_dir) else {
            return Ok(());
        };
        let config = self.git.at(repo, ["config", "--local", "-z", "--list"]).text().await?;
        let is_own = |key: &str| {
            key.strip_prefix("branch.")
                .and_then(|rest| rest.rsplit_once('.'))
                .is_some_and(|(name, _)| name == branch)
        };
        let settings: Vec<_> = config
            .split('\0')
            .filter_map(|entry| entry.split_once('\n'))
            .filter(|(key, _)| is_own(key))
            .collect();
        let tracked = settings
            .iter()
            .rfind(|(key, _)| key.ends_with(".merge"))
            .and_then(|(_, merge)| merge.strip_prefix("refs/heads/"));

        let own_prs = subject.prs.iter().filter(|pr| {
            is_oid(&pr.head)
                && pr
                    .merged_branch
                    .as_deref()
                    .is_some_and(|merged| merged == branch || Some(merged) == tracked)
        });
        let merged_heads: Vec<_> = own_prs.map(|pr| pr.head.as_str()).collect();
        let defaults = self
            .git
            .at(repo, ["for-each-ref", "--format=%(symref:lstrip=3)", "refs/remotes/*/HEAD"])
            .text()
            .await?;
        let is_default = defaults.lines().chain(["main", "master"]).any(|default| default == branch);
        if !is_default
            && !merged_heads.is_empty()
            && self.commits(repo, &[head], &merged_heads).await?.is_empty()
        {
            journal.deleted_branch =
                Some(settings.into_iter().map(|(key, value)| (key.to_owned(), value.to_owned())).collect());
        }
        Ok(())
    }

    /// By expected commit, so a branch that has moved stays. So does one that has been checked out.
    pub(super) async fn delete_branch(&self, journal: &Journal, others: &[Entry]) {
        let (Some(branch), Some(head), Some(settings)) =
            (&journal.branch, &journal.head, &journal.deleted_branch)
        else {
            return;
        };
        if others.iter().all(|other| other.listed.branch.as_ref() != Some(branch))
            && self.update_refs(journal, format!("delete refs/heads/{branch} {head}\n")).await.is_ok()
            && !settings.is_empty()
        {
            let _ = self
                .git
                .at(&journal.repo(), ["config", "--local", "--remove-section", &format!("branch.{branch}")])
                .stdout()
                .await;
        }
    }

    /// The branch for the restored worktree to be on. `None` when it has moved on, or is checked out elsewhere.
    pub(super) async fn branch_to_restore(
        &self,
        journal: &Journal,
        others: &[Entry],
    ) -> Result<Option<String>> {
        let Some(branch) = journal
            .branch
            .as_ref()
            .filter(|branch| others.iter().all(|other| other.listed.branch.as_ref() != Some(branch)))
        else {
            return Ok(None);
        };
        let (name, Some(head)) = (format!("refs/heads/{branch}"), &journal.head) else { return Ok(None) };
        if self.update_refs(journal, format!("create {name} {head}\n")).await.is_ok() {
            for (key, value) in journal.deleted_branch.iter().flatten() {
                self.git
                    .at(&journal.repo(), ["config", "--local", "--replace-all", "--", key, value])
                    .stdout()
                    .await?;
            }
        }
        Ok(self.update_refs(journal, format!("verify {name} {head}\n")).await.ok().map(|()| name))
    }

    async fn update_refs(&self, journal: &Journal, updates: impl Into<Vec<u8>>) -> Result<()> {
        self.git
            .at(&journal.repo(), ["-c", "core.fsync=reference", "update-ref", "--stdin"])
            .input(updates)
            .stdout()
            .await
            .map(drop)
            .map_err(HostError::Git)
    }
}

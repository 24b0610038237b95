//! The commit that a new worktree starts from, fetched if it can be.

use std::path::Path;

use crewdeck_model::brief::redact;
use crewdeck_model::text::{one_line, quoted};

use crate::local::LocalHost;
use crate::{HostError, Result};

pub struct Base {
    pub name: String,
    pub commit: String,
    pub fetch_error: Option<String>,
}

impl LocalHost {
    pub(super) async fn fetched_base(&self, repo: &Path, asked: Option<&str>) -> Result<Base> {
        let git = async |args: &[&str]| self.git.at(repo, args).text().await;
        let commit_of = async |name: &str| {
            git(&["rev-parse", "--verify", "--end-of-options", &format!("{name}^{{commit}}")]).await.ok()
        };
        let remotes = git(&["remote"]).await.unwrap_or_default();
        let named = asked
            .and_then(|asked| asked.split_once('/'))
            .filter(|(remote, _)| remotes.lines().any(|known| known == *remote));
        let remote = named
            .map(|(remote, _)| remote)
            .or(remotes.lines().find(|remote| *remote == "origin"))
            .or(remotes.lines().next());
        let branch = match (named, asked, remote) {
            (Some((_, branch)), ..) if branch != "HEAD" => Some(branch.to_owned()),
            (None, Some(asked), Some(_)) => Some(asked.to_owned()),
            (.., Some(remote)) => self.default_branch_of(repo, remote).await,
            (.., None) => None,
        };

        let mut base =
            Base { name: asked.unwrap_or("HEAD").to_owned(), commit: String::new(), fetch_error: None };
        let own = commit_of(&base.name).await;
        if let Some((remote, branch)) = remote.zip(branch) {
            let tracking = format!("refs/remotes/{remote}/{branch}");
            // A tag, a commit or a branch that was never pushed has nothing to fetch.
            let is_only_here = asked.is_some() && own.is_some() && commit_of(&tracking).await.is_none();
            if !is_only_here && git(&["check-ref-format", &tracking]).await.is_ok() {
                let fetch = [
                    "fetch",
                    "--quiet",
                    "--no-tags",
                    "--no-write-fetch-head",
                    "--no-auto-gc",
                    "--end-of-options",
                    remote,
                    &format!("+refs/heads/{branch}:{tracking}"),
                ];
                let fetched = self.git.at(repo, fetch).online().stdout().await;
                base.fetch_error = fetched.err().map(|cause| one_line(&redact(&cause.to_string()), 200));
            }
            let has_more_here = match own.as_deref().filter(|_| asked.is_some() && named.is_none()) {
                Some(own) => git(&["merge-base", "--is-ancestor", own, &tracking]).await.is_err(),
                None => false,
            };
            if let Some(commit) = commit_of(&tracking).await.filter(|_| !has_more_here) {
                return Ok(Base { name: format!("{remote}/{branch}"), commit, ..base });
            }
        }
        let unknown = format!(
            "{} is no commit of this repository. Name a branch to start from.",
            quoted(&base.name, 80)
        );
        Ok(Base { commit: own.ok_or(HostError::Refused(unknown))?, ..base })
    }

    /// Only a clone notes its remote's default branch, so any other repository goes by the usual names.
    async fn default_branch_of(&self, repo: &Path, remote: &str) -> Option<String> {
        let git = async |args: &[&str]| self.git.at(repo, args).text().await.ok();
        let prefix = format!("refs/remotes/{remote}/");
        if let Some(target) = git(&["symbolic-ref", &format!("{prefix}HEAD")]).await {
            return target.strip_prefix(&prefix).map(str::to_owned);
        }
        for branch in ["main", "master"] {
            if git(&["show-ref", "--verify", &format!("{prefix}{branch}")]).await.is_some() {
                return Some(branch.into());
            }
        }
        git(&["symbolic-ref", "--short", "HEAD"]).await
    }
}

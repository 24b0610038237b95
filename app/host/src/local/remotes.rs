//! Which repositories a checkout's remotes and upstreams name.

use std::collections::HashMap;
use std::path::Path;
use std::time::Duration;

use crewdeck_model::repo::{GITHUB_COM, RepoRef};
use crewdeck_system::child::output;

use super::{LocalHost, porcelain};
use crate::{Remote, Result, Upstream};

pub struct Remotes {
    pub all: Vec<Remote>,
    /// `git config`, where a key's last value wins.
    config: HashMap<String, String>,
}

impl Remotes {
    pub fn upstream(&self, branch: &str) -> Option<Upstream> {
        let setting = |key: &str| self.config.get(&format!("branch.{branch}.{key}"));
        let remote = setting("remote").filter(|remote| *remote != ".")?;
        // `gh pr checkout` puts a fork's URL where a remote's name would be.
        let named = self.all.iter().find(|each| each.name == *remote).map(|each| each.repos.clone());
        Some(Upstream {
            repos: named.unwrap_or_else(|| RepoRef::from_remote(remote).into_iter().collect::<Vec<_>>()),
            merge: setting("merge")?.clone(),
        })
    }
}

impl LocalHost {
    pub(super) async fn remotes(&self, repo: &Path) -> Result<Remotes> {
        let (config, rewritten) = tokio::try_join!(
            self.git.at(repo, ["config", "-z", "--list"]).text(),
            self.git.at(repo, ["remote", "-v"]).text()
        )?;
        let settings = || porcelain::settings(&config);
        // `insteadOf` can turn a short name into GitHub's URL, or GitHub's URL into a mirror's.
        let as_used = porcelain::remotes(&rewritten);
        let as_written = settings()
            .filter_map(|(key, url)| Some((key.strip_prefix("remote.")?.strip_suffix(".url")?, url)));
        let urls: Vec<_> = as_used.chain(as_written).collect();

        let mut all: Vec<Remote> = Vec::new();
        for (name, url) in urls {
            if all.iter().all(|remote| remote.name != name) {
                all.push(Remote { name: name.to_owned(), repos: Vec::new() });
            }
            let (Some(remote), Some(repo)) =
                (all.iter_mut().find(|remote| remote.name == name), RepoRef::from_remote(url))
            else {
                continue;
            };
            if !remote.repos.contains(&repo) {
                remote.repos.extend(self.behind_ssh_alias(url, &repo).await);
                remote.repos.push(repo);
            }
        }
        all.sort_by_key(|remote| {
            ["upstream", "github", "origin"]
                .iter()
                .position(|name| *name == remote.name)
                .unwrap_or(usize::MAX)
        });
        let config = settings()
            .filter(|(key, _)| key.starts_with("branch."))
            .map(|(key, value)| (key.to_owned(), value.to_owned()))
            .collect();
        Ok(Remotes { all, config })
    }

    /// `ssh -G` only prints its configuration; it connects to nothing.
    async fn behind_ssh_alias(&self, url: &str, repo: &RepoRef) -> Option<RepoRef> {
        let over_ssh = url.split_once("://").is_none_or(|(scheme, _)| scheme.contains("ssh"));
        let config = self.env.path("HOME")?.join(".ssh/config");
        if !over_ssh || repo.host == GITHUB_COM || !config.is_file() {
            return None;
        }
        // Aliases are case-sensitive, and `repo.host` is in lower case.
        let start = url.to_ascii_lowercase().find(&repo.host)?;
        let alias = url.get(start..start + repo.host.len())?;
        let mut ssh = self.env.command("ssh");
        let printed =
            output(ssh.args(["-G", "-F"]).arg(config).args(["--", alias]), &[], Duration::from_secs(5))
                .await
                .ok()?;
        let printed = String::from_utf8_lossy(&printed.stdout);
        let host = printed.lines().find_map(|line| line.strip_prefix("hostname "))?;
        RepoRef::new(host, &repo.owner, &repo.name).filter(|real| real != repo)
    }
}

//! A new worktree for a worker, beside the main checkout.

use std::ffi::OsStr;

use crewdeck_model::path::HostPath;
use crewdeck_model::text::quoted;
use crewdeck_system::{host_path, local_path};

use super::LocalHost;
use crate::{HostError, NewWorktree, Result};

impl LocalHost {
    pub(super) async fn add_worktree(&self, new: &NewWorktree) -> Result<HostPath> {
        let repo = local_path(&new.common_dir);
        let branch = new.branch.as_str();
        let git = async |args: &[&str]| self.git.at(&repo, args).text().await;
        let name = format!("refs/heads/{branch}");
        if branch.starts_with('-') || branch.len() > 200 || git(&["check-ref-format", &name]).await.is_err() {
            return Err(HostError::Refused(format!(
                "{} cannot name a branch. Use a name like fix/cart-totals.",
                quoted(branch, 80)
            )));
        }
        if git(&["show-ref", "--verify", &name]).await.is_ok() {
            return Err(HostError::Refused(format!("The branch {branch} exists already. Give another.")));
        }
        let mut start = None;
        for base in new
            .base
            .as_deref()
            .map_or(vec!["origin/HEAD", "origin/main", "origin/master", "HEAD"], |base| vec![base])
        {
            if start.is_none() {
                start = git(&["rev-parse", "--verify", "--end-of-options", &format!("{base}^{{commit}}")])
                    .await
                    .ok();
            }
        }
        let base = quoted(new.base.as_deref().unwrap_or("HEAD"), 80);
        let start = start.ok_or(HostError::Refused(format!(
            "{base} is no commit of this repository. Name a branch to start from."
        )))?;

        let entries = self.entries(&repo).await?;
        let root = entries.iter().find(|entry| entry.is_main()).map_or(repo.as_path(), |main| main.path());
        let folder = root.with_added_extension("worktrees");
        // A reclaimed worktree needs its old path back, and a branch's name can be used again.
        let path = folder.join(format!(
            "{}-{}",
            branch.replace('/', "-"),
            format_args!("{:04x}", fastrand::u16(..))
        ));
        let add = ["worktree", "add", "--quiet", "--no-track", "-b", branch].map(OsStr::new);
        let added = self
            .git
            .at(&repo, add.into_iter().chain([path.as_os_str(), start.as_ref()]))
            .slow()
            .stdout()
            .await;
        added.map_err(|cause| HostError::Failed(format!("The worktree could not be made: {cause}.")))?;
        Ok(host_path(&path.canonicalize().unwrap_or(path)))
    }
}

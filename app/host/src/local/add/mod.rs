//! A new worktree for a worker, beside the main checkout. It is made whole, or nothing is left of it.

mod base;
mod error;
mod ignored;

use std::ffi::OsStr;
use std::fs;
use std::path::{Path, PathBuf};

use crewdeck_agents::profile::Profile;
use crewdeck_model::text::quoted;
use crewdeck_system::{host_path, local_path, private};
use sha2::{Digest, Sha256};

use self::error::AddError;
use super::profile::root_of;
use super::{LocalHost, line_as_path};
use crate::{AddedWorktree, HostError, NewWorktree, Result};

pub struct Made {
    repo: PathBuf,
    path: PathBuf,
    branch: String,
    commit: String,
}

impl LocalHost {
    pub(super) async fn add_worktree(&self, new: &NewWorktree) -> Result<AddedWorktree> {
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
        let entries = self.entries(&repo).await?;
        let root = root_of(&repo, &entries);
        let profile = self.profile_of(root)?;
        let base = self.fetched_base(&repo, new.base.as_deref()).await?;

        // A reclaimed worktree needs its old path back, and a branch's name can be used again.
        let folder = root.with_added_extension("worktrees");
        let path = folder.join(format!("{}-{:04x}", branch.replace('/', "-"), fastrand::u16(..)));
        if path.symlink_metadata().is_ok() {
            return Err(AddError::FolderExists.into());
        }
        // The branch is made apart, so that it is surely this call's own that a failure deletes.
        git(&["branch", "--no-track", branch, &base.commit]).await.map_err(AddError::Git)?;
        let mut made =
            Made { repo: repo.clone(), path, branch: branch.to_owned(), commit: base.commit.clone() };
        if let Err(cause) = self.fill(&made, root, &profile).await {
            let remove = ["worktree", "remove", "--force", "--force"].map(OsStr::new);
            let _ =
                self.git.at(&repo, remove.into_iter().chain([made.path.as_os_str()])).slow().stdout().await;
            self.drop_branch(&made).await;
            return Err(cause.into());
        }
        made.path = made.path.canonicalize().unwrap_or(made.path);
        let path = host_path(&made.path);
        *self.last_added.lock() = Some(made);
        Ok(AddedWorktree {
            path,
            base: base.name,
            commit: base.commit,
            fetch_error: base.fetch_error,
            agent: profile.agent,
        })
    }

    /// Takes the steps of `git worktree add` one by one, since git-crypt needs its key before the checkout.
    async fn fill(&self, made: &Made, root: &Path, profile: &Profile) -> Result<(), AddError> {
        let add = ["worktree", "add", "--quiet", "--no-checkout"].map(OsStr::new);
        self.git
            .at(&made.repo, add.into_iter().chain([made.path.as_os_str(), made.branch.as_ref()]))
            .stdout()
            .await?;
        let git = async |args: &[&str]| self.git.at(&made.path, args).slow().stdout().await;
        let admin_dir = line_as_path(&git(&["rev-parse", "--absolute-git-dir"]).await?);
        let keys = made.repo.join("git-crypt");
        if keys.is_dir() {
            std::os::unix::fs::symlink(keys, admin_dir.join("git-crypt"))?;
        }
        git(&["reset", "--hard", "--quiet", "--no-recurse-submodules"]).await?;
        if root != made.repo {
            self.copy_ignored(root, &made.path, profile.copy.as_deref().unwrap_or_default()).await?;
        }
        let nothing = "0".repeat(made.commit.len());
        let hook =
            git(&["hook", "run", "--ignore-missing", "post-checkout", "--", &nothing, &made.commit, "1"])
                .await;
        hook.map_err(AddError::Hook)?;
        let mark = self.set_up_mark(&made.path)?;
        if let Some(folder) = mark.parent() {
            private::create_folder(folder)?;
        }
        Ok(fs::write(&mark, "")?)
    }

    /// Returns the file that exists until a new worktree's set-up command has succeeded. It is not in the repository,
    /// where a worker could make it again and so have that command run outside its sandbox.
    pub(super) fn set_up_mark(&self, worktree: &Path) -> Result<PathBuf> {
        let path = worktree.canonicalize().unwrap_or(worktree.to_owned());
        self.folder("set-up-due", &hex::encode(Sha256::digest(path.as_os_str().as_encoded_bytes())))
    }

    pub(super) async fn take_back_worktree(&self, path: &Path) -> Result<()> {
        let made = self.last_added.lock().take_if(|made| made.path == path).ok_or(HostError::NotReported)?;
        // Without its mark, an agent has worked in it.
        fs::remove_file(self.set_up_mark(path)?).map_err(|_| HostError::NotReported)?;
        self.git
            .at(&made.repo, ["worktree".as_ref(), "remove".as_ref(), path.as_os_str()])
            .slow()
            .stdout()
            .await?;
        self.drop_branch(&made).await;
        Ok(())
    }

    /// A branch that has moved stays, and so does a folder that holds other worktrees.
    async fn drop_branch(&self, made: &Made) {
        let _ = self
            .git
            .at(&made.repo, ["update-ref", "-d", &format!("refs/heads/{}", made.branch), &made.commit])
            .stdout()
            .await;
        let _ = made.path.parent().map(fs::remove_dir);
    }
}

//! The files in which a PR conflicts with its base branch, and the commits there that changed them.

use crewdeck_model::cause::{BaseChange, ConflictingFile};

use crate::compare::blobs_to_merge;
use crate::{Push, Repo, Result};

/// Each of these costs a run of git.
const FILES_LOOKED_INTO: usize = 20;
const CHANGES_A_FILE: &str = "--max-count=3";

impl Repo {
    /// GitHub's commit of a PR's base trails the branch, so this takes the branch as it is now. Without GitHub, it
    /// takes what the clones last saw.
    pub async fn conflicts(&self, push: &Push) -> Result<Vec<ConflictingFile>> {
        let mut tips = Vec::new();
        let fetched = self.fetch_branch(&push.base_branch).await.map(|tip| tips.push(tip));
        if fetched.is_err() {
            tips.extend(push.base_head.clone());
            tips.extend(self.branch_in_clones(&push.base_branch).await);
        }
        for tip in &tips {
            match self.conflicts_with(push, tip).await {
                Ok(files) if files.is_empty() => {}
                Err(_) if fetched.is_err() => {}
                outcome => return outcome,
            }
        }
        fetched.map(|()| Vec::new())
    }

    async fn conflicts_with(&self, push: &Push, tip: &str) -> Result<Vec<ConflictingFile>> {
        let diff = self.diff(&Push { base_head: Some(tip.to_owned()), ..push.clone() }).await?;
        self.have_commit(tip).await?;
        self.have_blobs(blobs_to_merge(&diff.files, &self.listing(&diff.merge_base, tip).await?)).await?;
        let (_, paths) = self.replay(&diff, tip).await?;
        let range = format!("{}..{tip}", diff.merge_base);
        let mut files = Vec::new();
        for path in paths {
            let mut changes = Vec::new();
            if files.len() < FILES_LOOKED_INTO {
                let log = [
                    "--literal-pathspecs",
                    "rev-list",
                    "--first-parent",
                    "--no-commit-header",
                    "--format=%H %P%x00%s",
                    CHANGES_A_FILE,
                    &range,
                    "--",
                    &path,
                ];
                changes =
                    self.git(&log).text().await.unwrap_or_default().lines().filter_map(change).collect();
            }
            files.push(ConflictingFile { path, changes });
        }
        Ok(files)
    }
}

fn change(line: &str) -> Option<BaseChange> {
    let (commits, subject) = line.split_once('\0')?;
    let commit = commits.split(' ').next()?;
    Some(BaseChange {
        commit: commit.to_owned(),
        merged: commits.split(' ').nth(2).unwrap_or(commit).to_owned(),
        pr_number: BaseChange::number_in(subject),
        subject: subject.to_owned(),
    })
}

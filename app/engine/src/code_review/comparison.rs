//! The diff of one push of a PR: whole, and since an earlier push.

use std::sync::Arc;

use crewdeck_code::test_changes::TestChanges;
use crewdeck_code::view::{self, FileView, Fold, Wanted};
use crewdeck_code::{Diff, Push, Repo};
use crewdeck_model::brief::{mask_code, redact};
use crewdeck_model::diff::{ChangedFile, Hunk, is_object_id, lossy, parse_hunks};
use crewdeck_model::text::quoted;

use super::{CodeAccess, PrSummary};
use crate::steps::code::open_repo;
use crate::{Engine, Error, Result, boxed};

#[derive(Debug, Clone, Default)]
pub struct Scope {
    /// The push to show. By default, the newest.
    pub head: Option<String>,
    /// The earlier commit to compare it with, if any.
    pub since: Option<String>,
}

/// Only a caller who may see the code gets one.
pub struct Comparison {
    pub whole: Arc<Diff>,
    /// This is set if the scope asked for it. It can fail by itself, when the earlier commit is gone.
    pub since: Option<Result<Since>>,
    pub(super) push: Push,
    pub(super) repo: Repo,
    pub(super) masks_secrets: bool,
}

pub struct Since {
    pub commit: String,
    pub diff: Arc<Diff>,
}

impl Engine {
    /// Fetches what it needs. That goes on if the caller stops waiting, and a later call takes it up.
    #[boxed]
    pub async fn comparison(&self, summary: &PrSummary, scope: &Scope) -> Result<Comparison> {
        let name = &summary.pr.reference.repo;
        summary.access.require(name)?;
        let push = summary.push(scope.head.as_ref().unwrap_or(&summary.status()?.head))?;
        let repo = open_repo(&self.services, name).await?;
        let whole = repo.diff(&push).await?;
        let since = match &scope.since {
            Some(commit) => Some(since(&repo, summary, commit, &push).await),
            None => None,
        };
        Ok(Comparison { whole, since, push, repo, masks_secrets: summary.access != CodeAccess::Owner })
    }
}

async fn since(repo: &Repo, summary: &PrSummary, commit: &str, later: &Push) -> Result<Since> {
    // A clone on this machine has commits that were never pushed, and those are its owner's alone.
    let may_name =
        async || summary.access == CodeAccess::Owner || repo.is_ancestor(commit, &later.head).await;
    let earlier = match summary.find_push(commit) {
        None if is_object_id(commit) && may_name().await => summary.unseen_push(commit),
        known => known,
    };
    let earlier = earlier.ok_or_else(|| {
        Error::Invalid(format!(
            "{} is no commit of this pull request. Name one by its whole id.",
            quoted(commit, 50)
        ))
    })?;
    Ok(Since { diff: summary.since(repo, &earlier, later).await?, commit: earlier.head })
}

impl Comparison {
    /// Returns the diff that the scope asked for, or the whole PR's if that failed.
    pub fn shown(&self) -> &Diff {
        match &self.since {
            Some(Ok(since)) => &since.diff,
            _ => &self.whole,
        }
    }

    pub async fn view(&self, file: &ChangedFile, wanted: Wanted) -> Result<Result<FileView, Fold>> {
        if let Some(fold) = Fold::of(file).filter(|fold| !fold.can_unfold()) {
            return Ok(Err(fold));
        }
        let patch = self.repo.patch(file, view::context_lines(file), wanted.ignores_whitespace).await?;
        view_of(file, patch, Wanted { masks_secrets: self.masks_secrets, ..wanted }).await
    }

    /// Returns what the whole PR does to its tests.
    pub async fn test_changes(&self) -> Result<TestChanges> {
        let found = self.repo.test_changes(&self.whole).await?;
        let mut changes = found.changes.clone();
        if self.masks_secrets {
            changes.iter_mut().for_each(|change| change.text = redact(&change.text));
        }
        Ok(TestChanges { changes, unread_files: found.unread_files })
    }

    /// Returns the hunks of a file as GitHub has them in the PR's own diff, with three lines of context.
    pub(crate) async fn hunks_on_github(&self, path: &str) -> Result<Vec<Hunk>> {
        match self.whole.files.iter().find(|file| file.path == path && !file.is_binary) {
            Some(file) => Ok(parse_hunks(&self.repo.patch(file, 3, false).await?)),
            None => Ok(Vec::new()),
        }
    }

    /// Returns a file's hunks as git prints them.
    pub async fn patch(&self, file: &ChangedFile) -> Result<String> {
        let patch = lossy(&self.repo.patch(file, view::CONTEXT as u32, false).await?);
        if !self.masks_secrets {
            return Ok(patch);
        }
        let (signs, mut texts): (Vec<_>, Vec<_>) = patch
            .split_terminator('\n')
            .filter_map(|line| line.split_at_checked(1))
            .map(|(sign, text)| (sign, text.to_owned()))
            .unzip();
        mask_code(&mut texts);
        Ok(signs.into_iter().zip(texts).map(|(sign, text)| format!("{sign}{text}\n")).collect())
    }
}

pub(super) async fn view_of(
    file: &ChangedFile,
    patch: String,
    wanted: Wanted,
) -> Result<Result<FileView, Fold>> {
    let path = file.path.clone();
    let work = tokio::task::spawn_blocking(move || view::view(&path, &patch, &wanted));
    work.await.map_err(|error| Error::Unavailable(format!("The file could not be drawn: {error}.")))
}

//! Giving a worktree's space back: deleting, where it was set aside, only what can be made again.

use std::collections::HashSet;
use std::path::Path;

use crewdeck_model::id::OperationId;
use crewdeck_model::reclaim::{Holds, Sample, reasons_to_keep_build_output};
use crewdeck_system::path_from;

use super::journal::{Journal, Step};
use super::tracked::Tracked;
use super::{GONE, files, journal, room, tracked};
use crate::local::inspect::{STATUS, status_of};
use crate::local::walk::{Known, walk};
use crate::local::{LocalHost, blocking, porcelain};
use crate::{Attempt, HostError, ReclaimOrder, Result};

impl LocalHost {
    /// From a worktree that stays where it is.
    pub(in crate::local) async fn free_build_output(&self, order: &ReclaimOrder) -> Result<Attempt> {
        let (entry, others) = self.subject(&order.subject).await?;
        let (inspection, output) = self.inspect(&entry, &others, &order.subject).await;
        let carried_out =
            reasons_to_keep_build_output(&Holds::default(), &inspection.glance, &inspection.depth).is_empty();
        if carried_out {
            blocking(move || files::delete_build_output(&output)).await?;
        }
        Ok(Attempt { inspection, carried_out, aside: None })
    }

    pub(in crate::local) async fn free(&self, operation: &OperationId) -> Result<()> {
        self.data_dir.as_deref().map(room::use_reserve_if_full);
        self.free_or_say_why(&mut self.journal(operation).await?.ok_or(HostError::Refused(GONE.into()))?)
            .await
    }

    pub(super) async fn free_or_say_why(&self, journal: &mut Journal) -> Result<()> {
        let (Step::SetAside, Some(aside), Some(root)) =
            (&journal.step, journal.aside.clone(), journal.files())
        else {
            return Ok(());
        };
        if !aside.is_whole {
            return Ok(());
        }
        let freed = self.delete_remakeable(journal, &root).await;
        let mut next = aside.clone();
        next.why_whole = freed.as_ref().err().map(ToString::to_string);
        if freed.is_ok() {
            (next.is_whole, next.bytes) = (false, blocking(move || Ok(files::bytes_in(&root))).await?);
            next.freed_bytes += aside.bytes.saturating_sub(next.bytes);
        }
        if next != aside {
            journal.update(|journal| journal.aside = Some(next))?;
        }
        freed
    }

    /// Fails if what was kept is in use, or has been written to since it was freed.
    pub(super) async fn check_abandoned(&self, journal: &mut Journal, root: &Path) -> Result<()> {
        let kept = root.to_owned();
        let mark = journal.folder.join(tracked::FILE);
        let outcome = async {
            self.check_unused(root).await?;
            let written = blocking(move || Ok(files::written_after(&kept, &mark))).await?;
            if written.is_empty() {
                return Ok(());
            }
            Err(HostError::Refused(format!(
                "Files were written there since ({}). Restore it to look at them.",
                written.listed(3)
            )))
        };
        let outcome = outcome.await;
        let why = outcome.as_ref().err().map(ToString::to_string);
        if journal.aside.as_ref().is_some_and(|aside| aside.why_whole != why) {
            journal.update(|journal| {
                journal.aside.iter_mut().for_each(|aside| aside.why_whole.clone_from(&why))
            })?;
        }
        outcome
    }

    async fn check_unused(&self, root: &Path) -> Result<()> {
        let mut users = self.processes().await?.inside(root);
        users.extend(self.holders(root).await?);
        match users.first() {
            Some(user) => {
                Err(HostError::Refused(format!("It is in use by {} (process {}).", user.name, user.pid)))
            }
            None => Ok(()),
        }
    }

    async fn delete_remakeable(&self, journal: &Journal, root: &Path) -> Result<()> {
        self.check_unused(root).await?;
        let tracked = match journal::read::<Tracked>(&journal.folder.join(tracked::FILE))? {
            // An earlier try was cut off among the tracked files.
            Some(tracked) => tracked,
            None => {
                // git needs the tracked `.gitignore` files to say what is ignored, so they go last.
                self.delete_build_output_in(journal, root).await?;
                let tracked = self.files_like_their_blobs(journal, root).await?;
                journal.write(tracked::FILE, &tracked)?;
                tracked
            }
        };
        let root = root.to_owned();
        blocking(move || tracked.delete(&root)).await
    }

    async fn delete_build_output_in(&self, journal: &Journal, root: &Path) -> Result<()> {
        let git = |args: Vec<&str>| self.git.between(&journal.entry(), root, args).stdout();
        let others = self
            .entries(&journal.repo())
            .await
            .map_err(|cause| HostError::Failed(format!("Its repository cannot be read: {cause}.")))?;
        let status = git([&STATUS[..], &["--ignored=matching"]].concat()).await?;
        let mut status =
            status_of(root, &others.iter().map(|other| other.path()).collect::<Vec<_>>(), &status);
        // Its branch may have moved or gone since, so what is staged is told by the commit that it had.
        let against_branch = HashSet::<_>::from_iter(&status.staged_only);
        status.changed.retain(|path| !against_branch.contains(path));
        let head = journal.head.as_deref().unwrap_or("HEAD");
        let staged = git(vec!["diff-index", "--cached", "--name-only", "-z", head, "--"]).await?;
        status.changed.extend(staged.split(|byte| *byte == 0).filter(|name| !name.is_empty()).map(path_from));
        if !status.changed.is_empty() {
            let names = Sample::from_iter(status.changed.iter().map(|path| path.to_string_lossy()));
            return Err(HostError::Refused(format!(
                "It has uncommitted files ({}). Restore it to look at them.",
                names.listed(3)
            )));
        }
        let index = porcelain::index(&git(vec!["ls-files", "--stage", "-v", "-z"]).await?);
        let known = Known { root: root.to_owned(), index, status, other_worktrees: Default::default() };
        blocking(move || files::delete_build_output(&walk(&known).1)).await
    }
}

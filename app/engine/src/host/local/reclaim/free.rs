//! Giving a worktree's space back: deleting, where it was set aside, only what can be made again.

use std::collections::HashSet;
use std::path::Path;

use crewdeck_model::id::DeedId;
use crewdeck_model::reclaim::{Holds, Sample, build_output_verdict};

use super::journal::{self, Journal, Step};
use super::tracked::{self, Tracked};
use super::{GONE, files, room};
use crate::host::local::inspect::{STATUS, status_of};
use crate::host::local::walk::{Known, walk};
use crate::host::local::{LocalHost, blocking, path_from, porcelain};
use crate::host::{Attempt, Order};

impl LocalHost {
    /// From a worktree that stays where it is.
    pub(in crate::host::local) async fn free_build_output(&self, order: &Order) -> Result<Attempt, String> {
        let (entry, others) = self.subject(&order.subject).await?;
        let (inspection, output) = self.inspect(&entry, &others, &order.subject).await;
        let carried_out =
            build_output_verdict(&Holds::default(), &inspection.glance, &inspection.depth).is_empty();
        if carried_out {
            blocking(move || files::delete_build_output(&output)).await?;
        }
        Ok(Attempt { inspection, carried_out, aside: None })
    }

    pub(in crate::host::local) async fn free(&self, deed: &DeedId) -> Result<(), String> {
        self.data_dir.as_deref().map(room::use_reserve_if_full);
        self.free_or_say_why(&mut self.journal(deed).await?.ok_or(GONE)?).await
    }

    pub(super) async fn free_or_say_why(&self, journal: &mut Journal) -> Result<(), String> {
        let (Step::SetAside, Some(aside), Some(root)) =
            (&journal.step, journal.aside.clone(), journal.files())
        else {
            return Ok(());
        };
        if !aside.is_whole {
            return Ok(());
        }
        let (freed, mut next) = (self.delete_remakeable(journal, &root).await, aside.clone());
        next.why_whole = freed.clone().err();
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
    pub(super) async fn check_abandoned(&self, journal: &mut Journal, root: &Path) -> Result<(), String> {
        let (kept, mark) = (root.to_owned(), journal.folder.join(tracked::FILE));
        let outcome = async {
            self.check_unused(root).await?;
            let written = blocking(move || Ok(files::written_after(&kept, &mark))).await?;
            if written.is_empty() {
                return Ok(());
            }
            Err(format!(
                "Files were written there since ({}). Restore it to look at them.",
                written.listed(3)
            ))
        };
        let outcome = outcome.await;
        let why = outcome.clone().err();
        if journal.aside.as_ref().is_some_and(|aside| aside.why_whole != why) {
            journal.update(|journal| {
                journal.aside.iter_mut().for_each(|aside| aside.why_whole.clone_from(&why))
            })?;
        }
        outcome
    }

    async fn check_unused(&self, root: &Path) -> Result<(), String> {
        let mut users = self.processes().await?.inside(root);
        users.extend(self.holders(root).await?);
        match users.first() {
            Some(user) => Err(format!("It is in use by {} (process {}).", user.name, user.pid)),
            None => Ok(()),
        }
    }

    async fn delete_remakeable(&self, journal: &Journal, root: &Path) -> Result<(), String> {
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

    async fn delete_build_output_in(&self, journal: &Journal, root: &Path) -> Result<(), String> {
        let git = |args: Vec<&str>| self.git.between(&journal.entry(), root, args).stdout();
        let others = self
            .entries(&journal.repo())
            .await
            .map_err(|cause| format!("Its repository cannot be read: {cause}."))?;
        let status = git([&STATUS[..], &["--ignored=matching"]].concat()).await?;
        let mut status = status_of(root, &Vec::from_iter(others.iter().map(|other| other.path())), &status);
        // Its branch may have moved or gone since, so what is staged is told by the commit that it had.
        let against_branch = HashSet::<_>::from_iter(&status.staged_only);
        status.changed.retain(|path| !against_branch.contains(path));
        let head = journal.head.as_deref().unwrap_or("HEAD");
        let staged = git(vec!["diff-index", "--cached", "--name-only", "-z", head, "--"]).await?;
        status.changed.extend(staged.split(|byte| *byte == 0).filter(|name| !name.is_empty()).map(path_from));
        if !status.changed.is_empty() {
            let names = Sample::from_iter(status.changed.iter().map(|path| path.to_string_lossy()));
            return Err(format!(
                "It has uncommitted files ({}). Restore it to look at them.",
                names.listed(3)
            ));
        }
        let index = porcelain::index(&git(vec!["ls-files", "--stage", "-v", "-z"]).await?);
        let known = Known { root: root.to_owned(), index, status, other_worktrees: Default::default() };
        blocking(move || files::delete_build_output(&walk(&known).1)).await
    }
}

//! Taking a worktree away so that it can be given back.
//!
//! `git worktree remove` is not used: it destroys ignored files and more, and a failure leaves half a
//! worktree. Instead:
//!
//! 1. The guard passes, and the journal says `Begun`. HEAD goes to a rescue ref.
//! 2. The folder is renamed, which is atomic. From here nothing that knows it by its path can write to it.
//! 3. The guard runs again on the renamed folder, and the ignored files are copied out of it.
//! 4. The journal says `Saved`. Only then is anything deleted.
//!
//! After a crash, `Begun` is rolled back and `Saved` is finished.

mod converted;
mod files;
mod journal;
mod refs;
mod restore;

use std::fs;

use crewdeck_model::id::DeedId;
use crewdeck_model::path::HostPath;
use crewdeck_model::reclaim::{Holds, Lock, build_output_verdict, verdict};

use self::journal::{Journal, Step};
use super::entry::Entry;
use super::inspect::operation;
use super::{LocalHost, blocking, local_path};
use crate::host::{Attempt, Identity, Inspection, Order, Standing};

impl LocalHost {
    pub(super) async fn reclaim(&self, order: &Order) -> Result<Attempt, String> {
        let (entry, others) = self.subject(&order.subject).await?;
        let (inspection, _) = self.inspect(&entry, &others, &order.subject).await;
        if keeps(&inspection) {
            return Ok(Attempt { inspection, carried_out: false });
        }
        let mut journal = Journal::begin(self.folder_of(&order.deed)?, &order.deed, &entry)?;
        let attempt = self.set_aside_and_save(&mut journal, &entry, order).await;
        self.settle(&mut journal).await?;
        attempt
    }

    async fn set_aside_and_save(
        &self,
        journal: &mut Journal,
        entry: &Entry,
        order: &Order,
    ) -> Result<Attempt, String> {
        self.rescue(journal, entry).await?;
        fs::rename(entry.path(), journal.aside()).map_err(|error| {
            format!("{} cannot be moved: {error}. Nothing was changed.", entry.path().display())
        })?;

        let (Some(mut moved), others) = self.find(&journal.identity).await? else {
            return Err(CHANGED.into());
        };
        if (&moved.listed.head, &moved.listed.branch) != (&entry.listed.head, &entry.listed.branch) {
            return Err(CHANGED.into());
        }
        moved.listed.path = journal.aside();
        let (inspection, mut files) = self.inspect(&moved, &others, &order.subject).await;
        if keeps(&inspection) {
            return Ok(Attempt { inspection, carried_out: false });
        }
        files.to_save.extend(self.unlike_their_blobs(&journal.aside()).await?);
        let (from, folder) = (journal.aside(), journal.folder.clone());
        blocking(move || {
            files::save(&from, &files, &folder)
                .map_err(|error| format!("Its ignored files cannot be saved: {error}. Nothing was changed."))
        })
        .await?;
        self.plan_branch_deletion(journal, entry, &order.subject).await?;
        journal.advance(Step::Saved)?;
        Ok(Attempt { inspection, carried_out: true })
    }

    /// Finishes or rolls back whatever was cut off.
    pub(super) async fn recover(&self, deed: &DeedId) -> Result<Standing, String> {
        match Journal::open(self.folder_of(deed)?)? {
            Some(mut journal) => self.settle(&mut journal).await,
            None => Ok(Standing::Untouched),
        }
    }

    /// The repository that this reclaim was in.
    pub(in crate::host) fn repo_of(&self, deed: &DeedId) -> Option<HostPath> {
        Some(Journal::open(self.folder_of(deed).ok()?).ok()??.identity.common_dir)
    }

    /// Every step here can be run again.
    async fn settle(&self, journal: &mut Journal) -> Result<Standing, String> {
        match journal.step.clone() {
            Step::Begun => self.roll_back(journal).await.map(|()| Standing::Untouched),
            Step::Saved => self.remove(journal).await.map(|()| Standing::Reclaimed),
            Step::Removed => Ok(Standing::Reclaimed),
            Step::Restoring(made) => self.settle_restore(journal, made).await,
            Step::Restored(identity) => Ok(Standing::Restored(identity)),
        }
    }

    async fn roll_back(&self, journal: &Journal) -> Result<(), String> {
        let (aside, path) = (journal.aside(), local_path(&journal.path));
        if aside.exists() {
            fs::rename(&aside, &path).map_err(|error| {
                format!(
                    "The worktree is whole in {}, but cannot be moved back to {}: {error}. Clear that path.",
                    aside.display(),
                    path.display()
                )
            })?;
        }
        // If git has dropped its entry meanwhile, only the rescue refs hold its commits.
        if self.find(&journal.identity).await?.0.is_some() {
            self.drop_rescue_refs(journal).await?;
        }
        journal.discard()
    }

    async fn remove(&self, journal: &mut Journal) -> Result<(), String> {
        let (entry, others) = self.find(&journal.identity).await?;
        if let Some(entry) = entry {
            // In one step, so that git never sees half an entry. `git worktree prune` would drop others too.
            fs::rename(&entry.admin_dir, journal.old_entry())
                .map_err(|error| format!("git's entry for it cannot be removed: {error}."))?;
        }
        self.delete_branch(journal, &others).await;
        let aside = journal.aside();
        // What cannot be deleted is tried again at expiry.
        if let Err(error) = blocking(move || files::delete(&aside)).await {
            tracing::warn!("{error}");
        }
        journal.advance(Step::Removed)
    }

    /// Drops what was saved. After this the reclaim cannot be undone.
    pub(super) async fn discard(&self, deed: &DeedId) -> Result<(), String> {
        let Some(journal) = Journal::open(self.folder_of(deed)?)? else { return Ok(()) };
        if !matches!(journal.step, Step::Removed | Step::Restored(_)) {
            return Err(format!("The reclaim of {} is not over, so what it saved stays.", journal.path));
        }
        if journal.repo().exists() {
            self.drop_rescue_refs(&journal).await?;
        }
        blocking(move || {
            files::delete(&journal.aside()).and(files::delete(&journal.old_entry())).and(journal.discard())
        })
        .await
    }

    pub(super) async fn free_build_output(&self, order: &Order) -> Result<Attempt, String> {
        let (entry, others) = self.subject(&order.subject).await?;
        let (inspection, files) = self.inspect(&entry, &others, &order.subject).await;
        let carried_out =
            build_output_verdict(&Holds::default(), &inspection.glance, &inspection.depth).is_empty();
        if carried_out {
            blocking(move || {
                files.build.iter().try_for_each(|folder| files::delete(&entry.path().join(folder)))
            })
            .await?;
        }
        Ok(Attempt { inspection, carried_out })
    }

    pub(super) async fn unlock(&self, identity: &Identity) -> Result<(), String> {
        let Some(entry) = self.find(identity).await?.0.filter(|entry| entry.listed.lock.is_some()) else {
            return Ok(());
        };
        if !entry.listed.lock.as_deref().and_then(Lock::named_pid).is_some_and(super::processes::is_gone) {
            return Err("The lock is not stale: it names no process, or one that is alive. If you are sure, run `git worktree unlock`.".into());
        }
        self.git
            .at(&entry.common_dir, ["worktree".as_ref(), "unlock".as_ref(), entry.path().as_os_str()])
            .stdout()
            .await
            .map(drop)
    }

    /// Takes git's entry for a folder that is gone out of its list. The entry and its commits are kept until expiry.
    pub(super) async fn forget(&self, deed: &DeedId, identity: &Identity) -> Result<(), String> {
        let Some(entry) = self.find(identity).await?.0 else { return Ok(()) };
        if !entry.is_gone() || entry.is_main() {
            return Err("Its folder is there after all. Refresh to see it.".into());
        }
        if entry.listed.lock.is_some() {
            return Err("It is locked, as a worktree on a removable disk is. If it is gone for good, run `git worktree unlock` first.".into());
        }
        if entry.admin_dir.join("modules").exists() || operation(&entry).is_some() {
            return Err(format!(
                "git's entry for it, {}, holds submodules' commits or a paused operation. If the folder was moved, run `git worktree repair` in it.",
                entry.admin_dir.display()
            ));
        }
        let mut journal = Journal::begin(self.folder_of(deed)?, deed, &entry)?;
        self.rescue(&journal, &entry).await?;
        journal.advance(Step::Saved)?;
        self.settle(&mut journal).await.map(drop)
    }

    fn folder_of(&self, deed: &DeedId) -> Result<std::path::PathBuf, String> {
        self.folder("reclaimed", deed.as_str())
    }
}

const CHANGED: &str = "The worktree changed while it was being reclaimed, so it was kept.";

fn keeps(inspection: &Inspection) -> bool {
    !verdict(&Holds::default(), &inspection.glance, &inspection.depth).is_empty()
}

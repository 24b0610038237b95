//! Taking a worktree away so that it can be given back.
//!
//! `git worktree remove` is not used: it destroys ignored files and more, and a failure leaves half a
//! worktree. Instead:
//!
//! 1. The guard passes, and the journal says `Begun`. HEAD goes to a rescue ref.
//! 2. The worktree is moved aside whole. From here nothing that knows it by its path can write to it.
//! 3. The guard looks again, and the worktree moves back if anything has changed.
//! 4. The journal says `SetAside`.
//! 5. At once or later, what can be made again is deleted there. The rest waits until the reclaim expires.

mod files;
mod first_format;
mod free;
mod journal;
mod moving;
mod refs;
mod restore;
mod room;
mod tracked;

use std::fs;
use std::path::PathBuf;

use crewdeck_model::id::OperationId;
use crewdeck_model::path::HostPath;
use crewdeck_model::reclaim::{Aside, Holds, Lock, reasons_to_keep};
use crewdeck_system::{host_path, local_path};

use self::journal::{Journal, Step};
use super::entry::Entry;
use super::inspect::{STATUS, glance, operation, status_of};
use super::{LocalHost, blocking};
use crate::{Attempt, HostError, Identity, Inspection, Reclaim, ReclaimOrder, ReclaimState, Result};

const GONE: &str = "What was kept of it is gone from the data folder, so it cannot be restored.";

impl LocalHost {
    pub(super) async fn reclaim(&self, order: &ReclaimOrder) -> Result<Attempt> {
        let (entry, others) = self.subject(&order.subject).await?;
        let (inspection, output) = self.inspect(&entry, &others, &order.subject).await;
        if keeps(&inspection) {
            return Ok(Attempt { inspection, carried_out: false, aside: None });
        }
        // Even a move needs a few blocks, for its journal and its refs.
        self.data_dir.as_deref().map(room::use_reserve_if_full);
        let mut freed_bytes = 0;
        if room::is_full(&entry.common_dir) || room::is_full(entry.path()) {
            blocking(move || files::delete_build_output(&output)).await?;
            freed_bytes = inspection.depth.build_bytes;
        }
        let bytes = inspection.depth.bytes.saturating_sub(freed_bytes);
        let aside =
            Aside { is_whole: true, bytes, freed_bytes, kept: inspection.depth.kept(), ..Aside::default() };

        let mut journal = Journal::new(self.folder_of(&order.operation)?, order, &entry);
        let first_look = inspection.clone();
        let attempt = self.set_aside(&mut journal, (&entry, &others), order, (aside, inspection)).await;
        let carried_out = self.settle(&mut journal).await? == ReclaimState::Reclaimed;
        if carried_out && (order.frees_at_once || journal.files().is_some_and(|root| room::is_low(&root))) {
            // It is reclaimed all the same, and the journal says why it is still whole.
            let _ = self.free_or_say_why(&mut journal).await;
        }
        // An error after the worktree was set aside does not undo that.
        let inspection = if carried_out { attempt.unwrap_or(first_look) } else { attempt? };
        Ok(Attempt { inspection, carried_out, aside: if carried_out { journal.aside } else { None } })
    }

    /// Returns what the guard last saw. The journal still says `Begun` if that keeps the worktree.
    async fn set_aside(
        &self,
        journal: &mut Journal,
        (entry, others): (&Entry, &[Entry]),
        order: &ReclaimOrder,
        (aside, first_look): (Aside, Inspection),
    ) -> Result<Inspection> {
        journal.advance(Step::Begun)?;
        self.rescue(journal, entry).await?;
        self.plan_branch_deletion(journal, entry, &order.subject).await?;
        journal.move_aside(aside)?;
        let inspection = self.look_again(journal, entry, others, first_look).await?;
        if !keeps(&inspection) {
            journal.advance(Step::SetAside)?;
            self.delete_branch(journal, &self.entries(&entry.common_dir).await?).await;
        }
        Ok(inspection)
    }

    /// Takes a short look, since the worktree is away from its path meanwhile and nothing is deleted on it.
    async fn look_again(
        &self,
        journal: &Journal,
        entry: &Entry,
        others: &[Entry],
        first: Inspection,
    ) -> Result<Inspection> {
        let mut moved = Entry { admin_dir: journal.entry(), ..entry.clone() };
        moved.listed.path = journal.files().ok_or(HostError::Refused(GONE.into()))?;
        moved.listed.lock = fs::read_to_string(moved.admin_dir.join("locked")).ok();
        let git = |args: &[&str]| self.git.between(&moved.admin_dir, moved.path(), args);
        let branch = journal.branch.as_ref().map_or("HEAD".into(), |branch| format!("refs/heads/{branch}"));
        let position = git(&["rev-parse", "HEAD", "--symbolic-full-name", "HEAD"]).text().await?;
        if !position.lines().eq([journal.head.as_deref().unwrap_or_default(), &branch]) {
            return Err(HostError::Refused(
                "The worktree changed while it was being reclaimed, so it was kept.".into(),
            ));
        }
        let checkouts: Vec<_> = others.iter().map(Entry::path).collect();
        let status = git(&STATUS)
            .stdout()
            .await
            .map_err(HostError::Git)
            .map(|output| status_of(moved.path(), &checkouts, &output));
        let processes = self.processes().await;
        let mut inspection = Inspection { glance: glance(&moved, &status, &processes), depth: first.depth };
        // An agent's hook names the path that it knew.
        inspection
            .glance
            .processes
            .extend(processes.iter().flat_map(|processes| processes.inside(entry.path())));
        inspection.depth.holders = self.holders(moved.path()).await?;
        Ok(inspection)
    }

    /// Finishes or rolls back whatever was cut off.
    pub(super) async fn recover(&self, operation: &OperationId) -> Result<ReclaimState> {
        Ok(self.journal(operation).await?.map_or(ReclaimState::Untouched, |journal| journal.state()))
    }

    /// Lists every reclaim that can still be read, whether or not the server's store knows of it.
    pub(super) async fn reclaims(&self) -> Vec<Reclaim> {
        let Some(data_dir) = &self.data_dir else { return Vec::new() };
        room::keep_reserve(data_dir);
        let mut reclaims = Vec::new();
        for folder in fs::read_dir(data_dir.join("reclaimed")).into_iter().flatten().flatten() {
            let operation = OperationId::from(folder.file_name().to_string_lossy().into_owned());
            if let Ok(Some(journal)) = self.journal(&operation).await {
                let state = journal.state();
                let is_path_taken = journal.is_path_taken();
                let root = journal.files().unwrap_or_default();
                let is_disk_low = room::is_low(&root);
                let Journal { at, identity, path, head, branch, aside, .. } = journal;
                let aside = aside.map(|aside| Aside { is_path_taken, place: host_path(&root), ..aside });
                reclaims.push(Reclaim {
                    operation,
                    at,
                    state,
                    identity,
                    path,
                    head,
                    branch,
                    aside,
                    is_disk_low,
                });
            }
        }
        reclaims
    }

    /// Returns the repository that this reclaim was in.
    pub(crate) fn repo_of(&self, operation: &OperationId) -> Option<HostPath> {
        let journal: serde_json::Value =
            journal::read(&self.folder_of(operation).ok()?.join(journal::FILE)).ok()??;
        serde_json::from_value(journal["identity"]["common_dir"].clone()).ok()
    }

    /// Returns the journal, in the present format and with nothing left half done. A reclaim that was
    /// rolled back has none.
    async fn journal(&self, operation: &OperationId) -> Result<Option<Journal>> {
        let folder = self.folder_of(operation)?;
        let Some(stored) = journal::read::<serde_json::Value>(&folder.join(journal::FILE))? else {
            return Ok(None);
        };
        let mut journal = match stored["format"].as_u64() {
            None => self.upgrade(&folder, stored).await?,
            Some(format) if format == u64::from(journal::FORMAT) => {
                let unreadable = |error| {
                    HostError::Failed(format!("The journal in {} cannot be read: {error}.", folder.display()))
                };
                Journal { folder: folder.clone(), ..serde_json::from_value(stored).map_err(unreadable)? }
            }
            Some(_) => {
                return Err(HostError::Refused(format!(
                    "The journal in {} is of a newer release. Upgrade Crewdeck.",
                    folder.display()
                )));
            }
        };
        Ok((self.settle(&mut journal).await? != ReclaimState::Untouched).then_some(journal))
    }

    /// Every step here can be run again.
    async fn settle(&self, journal: &mut Journal) -> Result<ReclaimState> {
        match journal.step.clone() {
            Step::Begun => self.roll_back(journal).await,
            Step::Restoring(admin_dir) => self.settle_restore(journal, &local_path(&admin_dir)),
            Step::SetAside | Step::Restored(_) => Ok(journal.state()),
        }
    }

    async fn roll_back(&self, journal: &mut Journal) -> Result<ReclaimState> {
        let has_moved = journal.files().is_some_and(|root| files::exists(&root));
        if has_moved && journal.is_path_taken() {
            // Something has written to its path meanwhile. Both stay as they are, and the pages name both.
            journal.update(|journal| (journal.step, journal.deleted_branch) = (Step::SetAside, None))?;
            return Ok(ReclaimState::Reclaimed);
        }
        if !journal.repo().is_dir() {
            return Err(HostError::Refused(format!(
                "The repository of {} is no longer at {}. Put it back.",
                journal.path, journal.identity.common_dir
            )));
        }
        journal.move_back(&journal.free_admin_dir()).map_err(|error| {
            HostError::Failed(format!(
                "The reclaim of {} cannot be rolled back: {error}. See {}.",
                journal.path,
                journal.folder.display()
            ))
        })?;
        self.drop_rescue_refs(journal).await?;
        journal.delete_place().and_then(|()| files::delete(&journal.folder))?;
        Ok(ReclaimState::Untouched)
    }

    /// Deletes what was kept. After this the reclaim cannot be undone.
    pub(super) async fn discard(&self, operation: &OperationId) -> Result<()> {
        let Some(mut journal) = self.journal(operation).await? else { return Ok(()) };
        // What cannot be freed is in use, or holds work that is nowhere else.
        if let Some(root) = journal.files().filter(|root| files::exists(root)) {
            let checked = async {
                self.free_or_say_why(&mut journal).await?;
                self.check_abandoned(&mut journal, &root).await
            };
            checked.await.map_err(|why| {
                HostError::Failed(format!("What was kept of {} stays. {why}", journal.path))
            })?;
        }
        if journal.repo().exists() {
            self.drop_rescue_refs(&journal).await?;
        }
        blocking(move || {
            journal.delete_place()?;
            [journal.entry(), first_format::old_entry(&journal), journal.folder.clone()]
                .iter()
                .try_for_each(|folder| files::delete(folder))?;
            // This fails while other reclaims have their entries there.
            let _ = fs::remove_dir(journal.repo().join("crewdeck"));
            Ok(())
        })
        .await
    }

    pub(super) async fn unlock(&self, identity: &Identity) -> Result<()> {
        let Some(entry) = self.find(identity).await?.0.filter(|entry| entry.listed.lock.is_some()) else {
            return Ok(());
        };
        if !entry.listed.lock.as_deref().and_then(Lock::named_pid).is_some_and(super::processes::is_gone) {
            return Err(HostError::Refused(
                "The lock is not stale: it names no process, or one that is \
                 alive. If you are sure, run `git worktree unlock`."
                    .into(),
            ));
        }
        self.git
            .at(&entry.common_dir, ["worktree".as_ref(), "unlock".as_ref(), entry.path().as_os_str()])
            .stdout()
            .await
            .map(drop)
            .map_err(HostError::Git)
    }

    /// Takes git's entry for a folder that is gone out of its list. The entry and its commits are kept until expiry.
    pub(super) async fn forget(&self, order: &ReclaimOrder) -> Result<()> {
        let Some(entry) = self.find(&order.subject.identity).await?.0 else { return Ok(()) };
        if !entry.is_gone() || entry.is_main() {
            return Err(HostError::Refused("Its folder is there after all. Refresh to see it.".into()));
        }
        if entry.listed.lock.is_some() {
            return Err(HostError::Refused(
                "It is locked, as a worktree on a removable disk is. If it is \
                 gone for good, run `git worktree unlock` first."
                    .into(),
            ));
        }
        if entry.admin_dir.join("modules").exists() || operation(&entry).is_some() {
            return Err(HostError::Refused(format!(
                "git's entry for it, {}, holds submodules' commits or a paused operation. If the folder \
                 was moved, run `git worktree repair` in it.",
                entry.admin_dir.display()
            )));
        }
        let mut journal = Journal::new(self.folder_of(&order.operation)?, order, &entry);
        journal.advance(Step::Begun)?;
        self.rescue(&journal, &entry).await?;
        journal
            .take_entry()
            .map_err(|error| HostError::Failed(format!("git's entry for it cannot be moved: {error}.")))?;
        journal.advance(Step::SetAside)
    }

    fn folder_of(&self, operation: &OperationId) -> Result<PathBuf> {
        let folder = self.folder("reclaimed", operation.as_str())?;
        // Processes report real paths, and git is run from other folders.
        let data_dir = folder.ancestors().nth(2).and_then(|data_dir| data_dir.canonicalize().ok());
        Ok(data_dir.map_or(folder, |data_dir| data_dir.join("reclaimed").join(operation.as_str())))
    }
}

impl Journal {
    fn state(&self) -> ReclaimState {
        match &self.step {
            Step::Begun => ReclaimState::Untouched,
            Step::SetAside | Step::Restoring(_) => ReclaimState::Reclaimed,
            Step::Restored(identity) => ReclaimState::Restored(identity.clone()),
        }
    }
}

fn keeps(inspection: &Inspection) -> bool {
    !reasons_to_keep(&Holds::default(), &inspection.glance, &inspection.depth).is_empty()
}

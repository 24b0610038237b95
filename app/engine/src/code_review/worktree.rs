//! What a thread has changed before it has a PR. Only its owner sees that.

use std::time::Duration;

use crewdeck_code::view::{self, FileView, Fold, Wanted};
use crewdeck_host::{Changes, ChangesOrder, Identity};
use crewdeck_model::diff::ChangedFile;
use crewdeck_model::id::ThreadId;
use crewdeck_model::thread::Thread;
use crewdeck_model::worktree::WorktreeState;

use super::comparison::view_of;
use crate::worker::inspect::subject;
use crate::{Caller, Engine, Error, Result, boxed};

/// A laptop that has just been shut still counts as online.
const HOST_ANSWERS_WITHIN: Duration = Duration::from_secs(30);

pub struct WorktreeChanges {
    pub thread: Thread,
    pub changes: Changes,
    worktree: Identity,
    engine: Engine,
}

impl Engine {
    #[boxed]
    pub async fn worktree_changes(&self, caller: &Caller, id: &ThreadId) -> Result<WorktreeChanges> {
        let thread = self.thread(caller, id).await?;
        caller.require_self(&thread.owner_id, "see a thread's changes")?;
        let worktree = thread.worktree.as_ref().filter(|worktree| worktree.state == WorktreeState::Present);
        let worktree = worktree.ok_or(Error::Conflict(
            "This thread has no worktree on disk, so there are no changes to show.".into(),
        ))?;
        // Any member can make a thread on a worktree, but its files are those of the machine's owner.
        caller.require_self(&thread.host_owner, "see the files on a machine")?;
        let worktree = subject(&mut self.read().await?, &worktree.id, false).await?.identity;
        let order = ChangesOrder {
            worktree: worktree.clone(),
            patch_of: None,
            context_lines: 0,
            ignores_whitespace: false,
        };
        Ok(WorktreeChanges {
            changes: self.ask_for_changes(&thread, order).await?,
            thread,
            worktree,
            engine: self.clone(),
        })
    }

    async fn ask_for_changes(&self, thread: &Thread, order: ChangesOrder) -> Result<Changes> {
        let host = self.fleet.host(&thread.host_id);
        let silent =
            |_| Error::Unavailable(format!("{} does not answer. Try again when it is awake.", thread.host));
        Ok(tokio::time::timeout(HOST_ANSWERS_WITHIN, host.changes(order)).await.map_err(silent)??)
    }
}

impl WorktreeChanges {
    pub async fn view(&self, file: &ChangedFile, wanted: Wanted) -> Result<Result<FileView, Fold>> {
        if let Some(fold) = Fold::of(file).filter(|fold| !fold.can_unfold()) {
            return Ok(Err(fold));
        }
        let order = ChangesOrder {
            worktree: self.worktree.clone(),
            patch_of: Some(file.path.clone()),
            context_lines: view::context_lines(file),
            ignores_whitespace: wanted.ignores_whitespace,
        };
        view_of(file, self.engine.ask_for_changes(&self.thread, order).await?.patch, wanted).await
    }
}

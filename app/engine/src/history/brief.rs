//! A thread's brief, from the store.

use crewdeck_model::brief::{Brief, Request, Workspace};
use crewdeck_model::id::ThreadId;

use crate::fleet::Freshness;
use crate::{Caller, Engine, Result, boxed, steps};

impl Engine {
    /// Of the whole thread: all of its sessions, and what was posted to it.
    #[boxed]
    pub async fn brief(&self, caller: &Caller, id: &ThreadId, request: Request) -> Result<Brief> {
        self.write_brief(caller, id, request, None, Freshness::Now).await
    }

    /// Where `git status` is slow, its list of uncommitted files can be half a minute old.
    #[boxed]
    pub async fn brief_preview(&self, caller: &Caller, id: &ThreadId, request: Request) -> Result<Brief> {
        self.write_brief(caller, id, request, None, Freshness::Recent).await
    }

    #[boxed]
    pub(crate) async fn write_brief(
        &self,
        caller: &Caller,
        id: &ThreadId,
        request: Request,
        bytes: Option<usize>,
        freshness: Freshness,
    ) -> Result<Brief> {
        let draft = steps::brief::draft(&mut self.read().await?, caller, id, request).await?;
        let workspace = if draft.wants_workspace {
            self.workspaces.of(&self.fleet, draft.thread.clone(), freshness).await
        } else {
            Workspace::Unknown
        };
        Ok(draft.write(&workspace, bytes, self.now()))
    }
}

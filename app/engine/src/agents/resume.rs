//! Going on with a thread's session in a terminal.

use crewdeck_host::calls::Resumption;
use crewdeck_model::history::Agent;
use crewdeck_model::thread::Thread;
use crewdeck_model::worktree::WorktreeState;

use crate::{Caller, Engine, Result, boxed};

impl Engine {
    /// Returns `None` unless the thread has a session and a worktree, and is the caller's on a machine of theirs.
    #[boxed]
    pub async fn resumption(&self, caller: &Caller, thread: &Thread) -> Result<Option<Resumption>> {
        let is_own = thread.owner_id == caller.id && thread.host_owner == caller.id && !thread.trashed;
        let Some(worktree) =
            thread.worktree.as_ref().filter(|worktree| is_own && worktree.state == WorktreeState::Present)
        else {
            return Ok(None);
        };
        let newest = sql!(
            "SELECT agent, own_id FROM agent_sessions WHERE thread_id = ? AND own_id IS NOT NULL AND parent_id IS NULL \
             AND file_key IS NOT NULL ORDER BY modified_at DESC LIMIT 1",
            thread.id
        );
        let session: Option<(Agent, String)> = self.read().await?.optional(newest).await?;
        // An id that begins with a dash would pass for a flag.
        let session = session.filter(|(_, own_id)| !own_id.starts_with('-'));
        Ok(session.map(|(agent, own_id)| Resumption {
            host: thread.host.clone(),
            folder: worktree.path.clone(),
            agent,
            own_id,
        }))
    }
}

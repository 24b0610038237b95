//! New threads.

use crewdeck_model::id::{HostId, PersonId, ThreadId, WorktreeId};
use crewdeck_model::limits::TITLE_CHARS;
use crewdeck_model::person::Need;
use crewdeck_model::text::one_line;
use crewdeck_model::thread::{Thread, TitleSource};

use super::change::checked_title;
use super::{ThreadChange, get};
use crate::ids::new_id;
use crate::people::local_host;
use crate::store::Tx;
use crate::{Caller, Engine, Result};

#[derive(Debug, Clone, Default)]
pub struct NewThread {
    pub title: String,
    pub lead_id: Option<ThreadId>,
    /// A worktree's path or id.
    pub worktree: Option<String>,
    pub pr_url: Option<String>,
    pub archived: bool,
    /// `None` leaves it to the arming rule.
    pub watched: Option<bool>,
}

impl Engine {
    pub async fn create_thread(&self, caller: &Caller, new: NewThread) -> Result<Thread> {
        caller.require(Need::Member, "create a thread")?;
        let title = checked_title(&new.title)?;
        let change = ThreadChange {
            lead_id: new.lead_id.map(Some),
            pr_url: new.pr_url.map(Some),
            archived: Some(new.archived),
            watched: new.watched,
            ..ThreadChange::default()
        };
        let change = self.check_change(change).await?;
        // Held so that a pass cannot give a worktree that is found here a second thread.
        let scanning = match new.worktree {
            Some(_) => Some(self.0.scanning.lock().await),
            None => None,
        };
        let worktree = match (&new.worktree, &scanning) {
            (Some(name), Some(scanning)) => Some(self.find_worktree(name, scanning).await?),
            _ => None,
        };

        let mut tx = self.write().await?;
        let host = local_host(&mut tx).await?.id;
        let birth = Birth {
            title: &title,
            title_source: TitleSource::Person,
            owner: &caller.id,
            host: &host,
            worktree: worktree.as_ref(),
        };
        let id = birth.insert(&mut tx).await?;
        let thread = get(&mut tx, &id).await?;
        let thread = change.apply(&mut tx, caller, thread).await?;
        tx.commit().await?;
        Ok(thread)
    }
}

pub(crate) struct Birth<'a> {
    pub title: &'a str,
    pub title_source: TitleSource,
    pub owner: &'a PersonId,
    pub host: &'a HostId,
    pub worktree: Option<&'a WorktreeId>,
}

impl Birth<'_> {
    /// The caller puts it on the board.
    pub async fn insert(self, tx: &mut Tx<'_>) -> Result<ThreadId> {
        let (id, seq): (ThreadId, _) = (new_id()?, tx.next_seq());
        tx.run(sql!(
            "INSERT INTO threads (id, seq, title, title_source, owner_id, host_id, worktree_id, created_at) VALUES (?, ?, ?, ?, ?, ?, ?, ?)",
            id, seq, one_line(self.title, TITLE_CHARS), self.title_source, self.owner, self.host, self.worktree.cloned(), tx.now
        )).await?;
        if let Some(worktree) = self.worktree {
            tx.run(sql!(
                "UPDATE worktrees SET thread_id = COALESCE(thread_id, ?), search_at = ? WHERE id = ?",
                id,
                tx.now,
                worktree
            ))
            .await?;
        }
        Ok(id)
    }
}

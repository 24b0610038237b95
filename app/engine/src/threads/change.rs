//! Edits to a thread.

use crewdeck_model::id::{PrId, ThreadId};
use crewdeck_model::person::Need;
use crewdeck_model::thread::Thread;

use crate::steps::binding;
use crate::steps::threads::{ThreadChange, check_change};
use crate::store::tables;
use crate::store::tables::audit::Topic;
use crate::store::tables::threads::{get, get_untrashed};
use crate::store::tables::{audit, prs};
use crate::{Caller, Engine, Result, boxed, history, steps};

impl Engine {
    /// All of the change happens, or none of it.
    #[boxed]
    pub async fn change_thread(
        &self,
        caller: &Caller,
        id: &ThreadId,
        change: ThreadChange,
    ) -> Result<Thread> {
        // A viewer can still take back what they shared as a member.
        if change.shared.is_none() && change.evidence_shared.is_none() || change.watched.is_some() {
            caller.require(Need::Member, "change a thread")?;
        }
        let checked = check_change(&self.services.github, change).await?;
        let mut tx = self.write().await?;
        let thread = get_untrashed(&mut tx, id).await?;
        let ThreadChange {
            title,
            lead_id,
            pr_url,
            archived,
            pinned,
            watched: _,
            tells_workers,
            settled,
            shared,
            evidence_shared,
        } = &checked.change;
        if let Some(shared) = shared {
            history::share(&mut tx, caller, &thread, *shared).await?;
        }
        if let Some(shared) = evidence_shared {
            history::share_evidence(&mut tx, caller, &thread, *shared).await?;
        }
        if lead_id.is_some() {
            caller.require(Need::Owner(&thread.owner_id), "set a thread's lead")?;
        }
        if tells_workers.is_some() {
            caller.require(Need::Owner(&thread.owner_id), "choose where a crew's bad news goes")?;
        }
        if title.is_some() || pr_url.is_some() || archived.is_some() || pinned.is_some() || settled.is_some()
        {
            caller.require(Need::OwnerOrAdmin(&thread.owner_id), "edit a thread")?;
        }
        checked.apply(&mut tx, caller, thread).await?;
        tx.commit().await?;
        Ok(get(&mut self.read().await?, id).await?.seen_by(&caller.id))
    }

    /// Nothing is deleted. A thread in the trash is not polled, and hears and tells nothing.
    #[boxed]
    pub async fn set_trashed(&self, caller: &Caller, id: &ThreadId, trashed: bool) -> Result<Thread> {
        let mut tx = self.write().await?;
        let thread = get(&mut tx, id).await?;
        caller.require(Need::OwnerOrAdmin(&thread.owner_id), "trash or restore a thread")?;
        if thread.trashed != trashed {
            let name = audit::named(&thread);
            tables::threads::set_trashed(&mut tx, id, trashed).await?;
            if trashed {
                steps::runs::stop_where(&mut tx, sql!("thread_id = ?", id)).await?;
            }
            let its_prs: Vec<PrId> = tx
                .column(sql!("SELECT pr_id FROM thread_prs WHERE thread_id = ? AND detached = 0", id))
                .await?;
            prs::make_due(&mut tx, &its_prs).await?;
            prs::outdate_unless_polled(&mut tx, &its_prs).await?;
            let words = format!("{} the thread {name}", if trashed { "trashed" } else { "restored" });
            audit::record(&mut tx, Some(&caller.id), Topic::Thread, words).await?;
        }
        tx.commit().await?;
        Ok(get(&mut self.read().await?, id).await?.seen_by(&caller.id))
    }

    /// Takes a PR off a thread for good, whether it is the current one or an earlier one.
    #[boxed]
    pub async fn detach_pr(&self, caller: &Caller, id: &ThreadId, pr: &PrId) -> Result<()> {
        let mut tx = self.write().await?;
        caller.require(Need::OwnerOrAdmin(&get_untrashed(&mut tx, id).await?.owner_id), "edit a thread")?;
        binding::detach(&mut tx, id, pr).await?;
        tx.commit().await
    }
}

//! Letting the team read one's conversations.

use crewdeck_model::thread::Thread;

use crate::store::tables::audit;
use crate::store::tables::audit::Topic;
use crate::store::{Tx, tables};
use crate::{Caller, Engine, Result};

impl Engine {
    /// For all of the caller's threads, but those that have a choice of their own.
    pub async fn share_words(&self, caller: &Caller, shared: bool) -> Result<()> {
        let mut tx = self.write().await?;
        if tables::people::set_shares_words(&mut tx, &caller.id, shared).await? {
            let words =
                if shared { "shared their conversations" } else { "stopped sharing their conversations" };
            audit::record(&mut tx, Some(&caller.id), Topic::Sharing, words.into()).await?;
        }
        tx.commit().await
    }
}

/// `None` leaves it to its owner's choice for all.
pub async fn share(tx: &mut Tx<'_>, caller: &Caller, thread: &Thread, shared: Option<bool>) -> Result<()> {
    caller.require_self(&thread.owner_id, "share a thread's conversation")?;
    if thread.shared_choice == shared {
        return Ok(());
    }
    tables::threads::set_shared(tx, &thread.id, shared).await?;
    let verb = if shared.unwrap_or(caller.shares_words) { "shared" } else { "made private" };
    audit::record(
        tx,
        Some(&caller.id),
        Topic::Sharing,
        format!("{verb} the conversation of {}", audit::named(thread)),
    )
    .await
}

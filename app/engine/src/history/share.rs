//! Letting the team read one's conversations.

use crewdeck_model::thread::Thread;

use crate::audit::{self, Topic};
use crate::store::Tx;
use crate::{Caller, Engine, Result};

impl Engine {
    /// For all of the caller's threads, but those that have a choice of their own.
    pub async fn share_words(&self, caller: &Caller, shared: bool) -> Result<()> {
        let mut tx = self.write().await?;
        if tx
            .run(sql!(
                "UPDATE people SET shares_words = ? WHERE id = ? AND shares_words <> ?",
                shared,
                caller.id,
                shared
            ))
            .await?
            > 0
        {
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
    tx.run(sql!("UPDATE threads SET shared = ? WHERE id = ?", shared, thread.id)).await?;
    let verb = if shared.unwrap_or(caller.shares_words) { "shared" } else { "made private" };
    audit::record(
        tx,
        Some(&caller.id),
        Topic::Sharing,
        format!("{verb} the conversation of {}", audit::named(thread)),
    )
    .await
}

//! Letting the team read one's conversations, or see only their evidence.

use crewdeck_model::comment::PersonalNews;
use crewdeck_model::thread::Thread;

use crate::store::tables::audit;
use crate::store::tables::audit::Topic;
use crate::store::{Tx, tables};
use crate::{Caller, Engine, Result, boxed};

impl Engine {
    /// For all of the caller's threads, but those that have a choice of their own.
    #[boxed]
    pub async fn share_words(&self, caller: &Caller, shared: bool) -> Result<()> {
        let mut tx = self.write().await?;
        if tables::people::set_shares_words(&mut tx, &caller.id, shared).await? {
            let words =
                if shared { "shared their conversations" } else { "stopped sharing their conversations" };
            audit::record(&mut tx, Some(&caller.id), Topic::Sharing, words.into()).await?;
        }
        drop_granted_requests(&mut tx, caller).await?;
        tx.commit().await
    }

    /// For all of the caller's threads, but those that have a choice of their own.
    #[boxed]
    pub async fn share_all_evidence(&self, caller: &Caller, shared: bool) -> Result<()> {
        let mut tx = self.write().await?;
        if tables::people::set_shares_evidence(&mut tx, &caller.id, shared).await? {
            let words = if shared { "shared their evidence" } else { "stopped sharing their evidence" };
            audit::record(&mut tx, Some(&caller.id), Topic::Sharing, words.into()).await?;
        }
        drop_granted_requests(&mut tx, caller).await?;
        tx.commit().await
    }
}

/// `None` leaves it to its owner's choice for all.
pub async fn share_evidence(
    tx: &mut Tx<'_>,
    caller: &Caller,
    thread: &Thread,
    shared: Option<bool>,
) -> Result<()> {
    caller.require_self(&thread.owner_id, "share a thread's evidence")?;
    if tx.one::<(Option<bool>,)>(sql!("SELECT evidence_shared FROM threads WHERE id = ?", thread.id)).await?.0
        == shared
    {
        return Ok(());
    }
    tables::threads::set_evidence_shared(tx, &thread.id, shared).await?;
    drop_granted_requests(tx, caller).await?;
    let verb = if shared.unwrap_or(caller.shares_evidence) { "shared" } else { "made private" };
    audit::record(
        tx,
        Some(&caller.id),
        Topic::Sharing,
        format!("{verb} the evidence of {}", audit::named(thread)),
    )
    .await
}

async fn drop_granted_requests(tx: &mut Tx<'_>, owner: &Caller) -> Result<()> {
    let granted = sql!(
        "news = ? AND person_id = ? AND pr_id IN (SELECT tp.pr_id FROM thread_prs tp JOIN threads t ON t.id = tp.thread_id \
         JOIN people o ON o.id = t.owner_id WHERE o.id = ? AND ",
        PersonalNews::AskedForEvidence,
        owner.id,
        owner.id
    );
    tables::personal_notices::delete_where(
        tx,
        granted.then(sql!(tables::threads::EVIDENCE_SHARED)).then(sql!(" > 0)")),
    )
    .await
}

/// `None` leaves it to its owner's choice for all.
pub async fn share(tx: &mut Tx<'_>, caller: &Caller, thread: &Thread, shared: Option<bool>) -> Result<()> {
    caller.require_self(&thread.owner_id, "share a thread's conversation")?;
    if thread.shared_choice == shared {
        return Ok(());
    }
    tables::threads::set_shared(tx, &thread.id, shared).await?;
    drop_granted_requests(tx, caller).await?;
    let verb = if shared.unwrap_or(caller.shares_words) { "shared" } else { "made private" };
    audit::record(
        tx,
        Some(&caller.id),
        Topic::Sharing,
        format!("{verb} the conversation of {}", audit::named(thread)),
    )
    .await
}

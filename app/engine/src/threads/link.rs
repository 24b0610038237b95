//! Which PRs a thread has, and which of them is current. Callers update the board.

use crewdeck_model::id::{PrId, ThreadId};

use crate::store::Tx;
use crate::watch::arming;
use crate::{Result, prs};

/// A person gave this PR's URL.
pub async fn choose(tx: &mut Tx<'_>, thread: &ThreadId, pr: &PrId) -> Result<()> {
    add(tx, thread, pr).await?;
    tx.run(sql!(
        "UPDATE thread_prs SET chosen = 1, detached = 0 WHERE thread_id = ? AND pr_id = ?",
        thread,
        pr
    ))
    .await?;
    prs::make_due(tx, std::slice::from_ref(pr)).await?;
    make_current(tx, thread, pr).await
}

/// False when the thread has it already, or had it taken off.
pub async fn add(tx: &mut Tx<'_>, thread: &ThreadId, pr: &PrId) -> Result<bool> {
    let seq = tx.next_seq();
    let added = tx.run(sql!("INSERT INTO thread_prs (thread_id, pr_id, seq, chosen) VALUES (?, ?, ?, 0) ON CONFLICT DO NOTHING", thread, pr, seq)).await?;
    Ok(added > 0)
}

pub async fn make_current(tx: &mut Tx<'_>, thread: &ThreadId, pr: &PrId) -> Result<()> {
    if tx
        .run(sql!("UPDATE threads SET pr_id = ? WHERE id = ? AND COALESCE(pr_id, '') <> ?", pr, thread, pr))
        .await?
        == 0
    {
        return Ok(());
    }
    if let Some(status) = prs::load(tx, std::slice::from_ref(pr)).await?.pop().and_then(|pr| pr.status) {
        pass_on_title(tx, pr, &status.title).await?;
    }
    arming::arm_for_new_pr(tx, thread).await?;
    arming::look_afresh(tx, thread).await
}

pub async fn detach(tx: &mut Tx<'_>, thread: &ThreadId, pr: &PrId) -> Result<()> {
    tx.run(sql!("UPDATE thread_prs SET detached = 1 WHERE thread_id = ? AND pr_id = ?", thread, pr)).await?;
    if tx.run(sql!("UPDATE threads SET pr_id = NULL WHERE id = ? AND pr_id = ?", thread, pr)).await? > 0 {
        arming::look_afresh(tx, thread).await?;
    }
    Ok(())
}

/// A thread that nobody named goes by its PR's title.
pub async fn pass_on_title(tx: &mut Tx<'_>, pr: &PrId, title: &str) -> Result<()> {
    if !title.is_empty() {
        tx.run(sql!("UPDATE threads SET title = ?, title_source = 'pr' WHERE pr_id = ? AND title_source IN ('branch', 'pr')", title, pr)).await?;
    }
    Ok(())
}

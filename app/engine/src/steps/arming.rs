//! Switching a watch on or off, by hand or by rule, and what its recipient is then owed.

use crewdeck_model::id::{PrId, ThreadId};
use crewdeck_model::thread::Thread;

use crate::store::tables::audit::Topic;
use crate::store::tables::{audit, prs};
use crate::store::{Tx, tables};
use crate::{Caller, Result};

/// Switching on a watch that is on changes nothing, so nothing is told twice.
pub async fn switch(tx: &mut Tx<'_>, by: &Caller, thread: &Thread, watched: bool) -> Result<()> {
    let id = &thread.id;
    tables::threads::set_watch_declined(tx, id, !watched).await?;
    if tables::threads::set_watched(tx, id, watched).await? {
        look_afresh(tx, id).await?;
        tables::threads::expect_news(tx, id).await?;
        let words =
            format!("switched {} the watch of {}", if watched { "on" } else { "off" }, audit::named(thread));
        audit::record(tx, Some(&by.id), Topic::Watch, words).await?;
    }
    Ok(())
}

pub async fn arm_for_new_pr(tx: &mut Tx<'_>, id: &ThreadId) -> Result<()> {
    tables::threads::watch_if_owner_wants(tx, id).await?;
    tables::threads::keep_expecting_news(tx, id).await?;
    tables::threads::watch_if_worker(tx, id).await
}

/// The new recipient has been told nothing, and is owed the end of each PR that was last known to be open.
pub async fn change_recipient(tx: &mut Tx<'_>, id: &ThreadId) -> Result<()> {
    look_afresh(tx, id).await?;
    tables::threads::keep_expecting_news(tx, id).await?;
    tables::thread_prs::owe_ends_of_open_prs(tx, id).await
}

/// Forgets what was told, and has the first look taken soon.
async fn look_afresh(tx: &mut Tx<'_>, id: &ThreadId) -> Result<()> {
    tables::threads::forget_told(tx, id).await?;
    let covered: Vec<PrId> = tables::thread_prs::forget_told(tx, id).await?;
    prs::make_due(tx, &covered).await
}

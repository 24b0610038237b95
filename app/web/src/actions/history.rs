//! Actions on a thread's history and its brief.

use crewdeck_model::id::ThreadId;
use leptos::prelude::server;

use super::asking;
use crate::outcome::{Done, Problem};
use crate::pages::BriefChoice;

/// The choice goes into the page's address, so the preview stays true as the thread goes on.
#[server(prefix = "/actions", endpoint = "preview-brief")]
pub async fn preview_brief(
    thread: ThreadId,
    mode: String,
    turns: String,
    max_chars: String,
) -> Result<Done, Problem> {
    let (engine, caller) = asking()?;
    let choice = BriefChoice { mode, turns, max_chars };
    engine.brief(&caller, &thread, choice.request()?).await?;
    Ok(Done {
        show: Some(choice.link(&format!("/threads/{thread}"))),
        anchor: Some("brief".into()),
        ..Done::default()
    })
}

#[server(prefix = "/actions", endpoint = "purge-history")]
pub async fn purge_history(thread: ThreadId) -> Result<Done, Problem> {
    let (engine, caller) = asking()?;
    engine.purge_history(&caller, &thread).await?;
    Ok(Done::saying("The history is gone."))
}

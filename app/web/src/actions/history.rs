//! Actions on a thread's history and its brief.

use crewdeck_engine::threads::ThreadChange;
use crewdeck_model::id::ThreadId;
use crewdeck_model::live::Done;
use leptos::prelude::server;

use super::{ActionError, chosen, request_context};
use crate::pages::BriefChoice;

/// The choice goes into the page's address, so the preview stays true as the thread goes on.
#[server(prefix = "/actions", endpoint = "preview-brief")]
pub async fn preview_brief(
    thread: ThreadId,
    mode: String,
    turns: String,
    max_chars: String,
    #[server(default)] before: String,
) -> Result<Done, ActionError> {
    let (engine, caller) = request_context()?;
    let choice = BriefChoice { mode, turns, max_chars };
    engine.brief(&caller, &thread, choice.request()?).await?;
    Ok(Done {
        show: Some(choice.link(&format!("/threads/{thread}"), &before)),
        anchor: Some("brief".into()),
        ..Done::default()
    })
}

#[server(prefix = "/actions", endpoint = "purge-history")]
pub async fn purge_history(thread: ThreadId) -> Result<Done, ActionError> {
    let (engine, caller) = request_context()?;
    engine.purge_history(&caller, &thread).await?;
    Ok(Done::saying("The history is gone."))
}

/// An empty choice leaves it to the owner's choice for all.
#[server(prefix = "/actions", endpoint = "share-thread")]
pub async fn share_thread(thread: ThreadId, shared: String) -> Result<Done, ActionError> {
    let (engine, caller) = request_context()?;
    engine
        .change_thread(
            &caller,
            &thread,
            ThreadChange { shared: Some(chosen(shared)?), ..ThreadChange::default() },
        )
        .await?;
    Ok(Done::default())
}

#[server(prefix = "/actions", endpoint = "share-words")]
pub async fn share_words(shared: bool) -> Result<Done, ActionError> {
    let (engine, caller) = request_context()?;
    engine.share_words(&caller, shared).await?;
    Ok(Done::default())
}

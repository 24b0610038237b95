//! Actions on threads, and "Refresh now".

use std::collections::BTreeMap;

use crewdeck_engine::threads::{NewThread, ThreadChange};
use crewdeck_model::id::{PrId, ThreadId};
use crewdeck_model::live::Done;
use crewdeck_model::text::counted;
use leptos::prelude::server;

use super::{ActionError, filled, request_context};

#[server(prefix = "/actions", endpoint = "refresh")]
pub async fn refresh_now() -> Result<Done, ActionError> {
    let (engine, caller) = request_context()?;
    engine.refresh(&caller).await?;
    Ok(Done::default())
}

#[server(prefix = "/actions", endpoint = "watch")]
pub async fn set_watch(thread: ThreadId, watched: bool) -> Result<Done, ActionError> {
    let (engine, caller) = request_context()?;
    engine.set_watches(&caller, std::slice::from_ref(&thread), watched).await?;
    Ok(Done { anchor: Some(thread.to_string()), ..Done::default() })
}

/// `selected` has a key for each ticked box.
#[server(prefix = "/actions", endpoint = "watch-selection")]
pub async fn watch_selection(
    #[server(default)] selected: BTreeMap<String, String>,
    watched: bool,
) -> Result<Done, ActionError> {
    let (engine, caller) = request_context()?;
    let threads: Vec<ThreadId> = selected.into_keys().map(ThreadId::from).collect();
    engine.set_watches(&caller, &threads, watched).await?;
    Ok(Done::saying(format!(
        "{} {}.",
        if watched { "Watching" } else { "No longer watching" },
        counted(threads.len() as u64, "thread")
    )))
}

#[server(prefix = "/actions", endpoint = "watch-crew")]
pub async fn watch_crew(lead: ThreadId, watched: bool) -> Result<Done, ActionError> {
    let (engine, caller) = request_context()?;
    engine.set_crew_watches(&caller, &lead, watched).await?;
    Ok(Done { anchor: Some(lead.to_string()), ..Done::default() })
}

#[server(prefix = "/actions", endpoint = "create-thread")]
pub async fn create_thread(
    title: String,
    lead: String,
    worktree: String,
    pr_url: String,
    #[server(default)] second: bool,
) -> Result<Done, ActionError> {
    let (engine, caller) = request_context()?;
    let new = NewThread {
        title,
        lead_id: filled(lead).map(ThreadId::from),
        worktree: filled(worktree),
        pr_url: filled(pr_url),
        only_if_first: !second,
        ..NewThread::default()
    };
    let thread = engine.create_thread(&caller, new).await?;
    Ok(Done { go_to: Some(format!("/threads/{}", thread.id)), ..Done::default() })
}

#[server(prefix = "/actions", endpoint = "rename-thread")]
pub async fn rename_thread(thread: ThreadId, title: String) -> Result<Done, ActionError> {
    change(thread, ThreadChange { title: Some(title), ..ThreadChange::default() })
        .await
        .map(|_| Done::saying("Renamed."))
}

#[server(prefix = "/actions", endpoint = "set-lead")]
pub async fn set_lead(thread: ThreadId, lead: String) -> Result<Done, ActionError> {
    let lead_id = Some(filled(lead).map(ThreadId::from));
    change(thread, ThreadChange { lead_id, ..ThreadChange::default() })
        .await
        .map(|_| Done::saying("Lead saved."))
}

#[server(prefix = "/actions", endpoint = "set-pr")]
pub async fn set_pr(thread: ThreadId, pr_url: String) -> Result<Done, ActionError> {
    change(thread, ThreadChange { pr_url: Some(filled(pr_url)), ..ThreadChange::default() })
        .await
        .map(|_| Done::saying("Pull request saved."))
}

#[server(prefix = "/actions", endpoint = "detach-pr")]
pub async fn detach_pr(thread: ThreadId, pr: PrId) -> Result<Done, ActionError> {
    let (engine, caller) = request_context()?;
    engine.detach_pr(&caller, &thread, &pr).await?;
    Ok(Done::default())
}

#[server(prefix = "/actions", endpoint = "archive-thread")]
pub async fn archive_thread(thread: ThreadId, archived: bool) -> Result<Done, ActionError> {
    change(thread, ThreadChange { archived: Some(archived), ..ThreadChange::default() }).await
}

#[server(prefix = "/actions", endpoint = "pin-thread")]
pub async fn pin_thread(thread: ThreadId, pinned: bool) -> Result<Done, ActionError> {
    change(thread, ThreadChange { pinned: Some(pinned), ..ThreadChange::default() }).await
}

/// `settled` is `true`, `false`, or empty to leave it to the rule.
#[server(prefix = "/actions", endpoint = "settle-thread")]
pub async fn settle_thread(thread: ThreadId, settled: String) -> Result<Done, ActionError> {
    change(thread, ThreadChange { settled: Some(settled.parse().ok()), ..ThreadChange::default() })
        .await
        .map(|_| Done::saying("Saved."))
}

#[server(prefix = "/actions", endpoint = "trash-thread")]
pub async fn trash_thread(thread: ThreadId, trashed: bool) -> Result<Done, ActionError> {
    let (engine, caller) = request_context()?;
    engine.set_trashed(&caller, &thread, trashed).await?;
    Ok(Done::default())
}

async fn change(thread: ThreadId, change: ThreadChange) -> Result<Done, ActionError> {
    let (engine, caller) = request_context()?;
    engine.change_thread(&caller, &thread, change).await?;
    Ok(Done::default())
}

//! Actions in the inbox.

use crewdeck_model::Time;
use crewdeck_model::id::{NoticeId, ThreadId};
use crewdeck_model::live::Done;
use leptos::prelude::server;

use super::{ActionError, filled, request_context};

#[server(prefix = "/actions", endpoint = "mark-read")]
pub async fn mark_read(notice: NoticeId) -> Result<Done, ActionError> {
    let (engine, caller) = request_context()?;
    engine.mark_read(&caller, &notice).await?;
    Ok(Done { anchor: Some(notice.to_string()), ..Done::default() })
}

#[server(prefix = "/actions", endpoint = "mark-all-read")]
pub async fn mark_all_read(lead: String, through: i64) -> Result<Done, ActionError> {
    let (engine, caller) = request_context()?;
    engine.mark_all_read(&caller, filled(lead).map(ThreadId::from).as_ref(), through).await?;
    Ok(Done::default())
}

#[server(prefix = "/actions", endpoint = "dismiss-notice")]
pub async fn dismiss_notice(seq: i64) -> Result<Done, ActionError> {
    let (engine, caller) = request_context()?;
    engine.dismiss_personal_notice(&caller, seq).await?;
    Ok(Done::default())
}

/// `until` is in milliseconds since 1970.
#[server(prefix = "/actions", endpoint = "catch-up")]
pub async fn catch_up(until: i64) -> Result<Done, ActionError> {
    let (engine, caller) = request_context()?;
    engine.catch_up(&caller, Time::from_timestamp_millis(until).unwrap_or_default()).await?;
    Ok(Done::default())
}

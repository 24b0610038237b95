//! Actions in the inbox.

use crewdeck_model::id::{NoticeId, ThreadId};
use leptos::prelude::server;

use super::{asking, filled};
use crate::outcome::{Done, Problem};

#[server(prefix = "/actions", endpoint = "mark-read")]
pub async fn mark_read(notice: NoticeId) -> Result<Done, Problem> {
    let (engine, caller) = asking()?;
    engine.mark_read(&caller, &notice).await?;
    Ok(Done { anchor: Some(notice.to_string()), ..Done::default() })
}

#[server(prefix = "/actions", endpoint = "mark-all-read")]
pub async fn mark_all_read(lead: String, through: i64) -> Result<Done, Problem> {
    let (engine, caller) = asking()?;
    engine.mark_all_read(&caller, filled(lead).map(ThreadId::from).as_ref(), through).await?;
    Ok(Done::default())
}

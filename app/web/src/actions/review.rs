//! Actions in the review queue.

use crewdeck_model::id::PrId;
use crewdeck_model::live::Done;
use leptos::prelude::server;

use super::{ActionError, request_context};

#[server(prefix = "/actions", endpoint = "claim")]
pub async fn claim(pr: PrId, claimed: bool) -> Result<Done, ActionError> {
    let (engine, caller) = request_context()?;
    if claimed {
        engine.claim(&caller, &pr).await.map(drop)?
    } else {
        engine.release_claim(&caller, &pr).await?
    }
    Ok(Done { anchor: Some(pr.to_string()), ..Done::default() })
}

#[server(prefix = "/actions", endpoint = "snooze")]
pub async fn snooze(pr: PrId, snoozed: bool) -> Result<Done, ActionError> {
    let (engine, caller) = request_context()?;
    engine.snooze(&caller, &pr, snoozed).await?;
    Ok(Done::saying(if snoozed { "Snoozed until it changes." } else { "Back in your queue." }))
}

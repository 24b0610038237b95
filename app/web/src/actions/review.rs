//! Actions in the review queue.

use crewdeck_model::id::PrId;
use leptos::prelude::server;

use super::asking;
use crate::outcome::{Done, Problem};

#[server(prefix = "/actions", endpoint = "claim")]
pub async fn claim(pr: PrId, claimed: bool) -> Result<Done, Problem> {
    let (engine, caller) = asking()?;
    match claimed {
        true => engine.claim(&caller, &pr).await.map(drop)?,
        false => engine.release_claim(&caller, &pr).await?,
    }
    Ok(Done { anchor: Some(pr.to_string()), ..Done::default() })
}

#[server(prefix = "/actions", endpoint = "snooze")]
pub async fn snooze(pr: PrId, snoozed: bool) -> Result<Done, Problem> {
    let (engine, caller) = asking()?;
    engine.snooze(&caller, &pr, snoozed).await?;
    Ok(Done::saying(if snoozed { "Snoozed until it changes." } else { "Back in your queue." }))
}

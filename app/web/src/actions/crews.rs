//! Actions that start a worker, and that move workers to another lead.

use std::collections::BTreeMap;

use crewdeck_engine::agents::NewWorker;
use crewdeck_model::id::ThreadId;
use crewdeck_model::live::Done;
use crewdeck_model::person::Need;
use leptos::prelude::server;

use super::{ActionError, chosen, filled, request_context};
use crate::parts::link_to;

#[server(prefix = "/actions", endpoint = "spawn-worker")]
pub async fn spawn_worker(
    prompt: String,
    agent: String,
    repo: String,
    lead: String,
) -> Result<Done, ActionError> {
    let (engine, caller) = request_context()?;
    let prompt = Some(prompt.replace("\r\n", "\n"));
    let new = NewWorker {
        prompt,
        agent: chosen(agent)?,
        repo: filled(repo),
        lead: filled(lead).map(ThreadId::from),
        ..NewWorker::default()
    };
    let spawned = engine.spawn(&caller, new).await?;
    Ok(Done { go_to: Some(format!("/threads/{}", spawned.thread.id)), ..Done::default() })
}

/// `selected` has a key for each ticked box. With no `lead`, it goes on to the page that asks for one.
#[server(prefix = "/actions", endpoint = "take-over")]
pub async fn take_over(
    #[server(default)] selected: BTreeMap<String, String>,
    lead: Option<String>,
) -> Result<Done, ActionError> {
    let (engine, caller) = request_context()?;
    caller.require(Need::Member, "move a crew")?;
    let ids: Vec<_> = selected.into_keys().collect();
    let Some(lead) = lead else {
        return Ok(Done { go_to: Some(link_to("/crew", &[("threads", &ids.join(" "))])), ..Done::default() });
    };
    let Some(lead) = filled(lead).filter(|_| !ids.is_empty()).map(ThreadId::from) else {
        return Err(ActionError {
            status: 422,
            detail: "Choose the new lead, and tick at least one worker.".into(),
        });
    };
    engine.take_over(&caller, &lead, None, ids.into_iter().map(ThreadId::from).collect()).await?;
    Ok(Done { go_to: Some(format!("/threads/{lead}")), ..Done::default() })
}

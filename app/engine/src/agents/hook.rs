//! What a hook reports, and what it is given for its agent.

use crewdeck_agents::hooks::Moment;
use crewdeck_host::LiveAgent;
use crewdeck_host::calls::HookReport;
use crewdeck_model::agent::Activity;
use crewdeck_model::delivery::{self, Delivery, Message, Recipient, Waiting};
use crewdeck_model::id::{HostId, ThreadId};
use crewdeck_model::person::Need;
use crewdeck_model::watch::digest::Route;
use tokio::sync::oneshot;

use crate::forwarding::run_to_the_end;
use crate::steps::digests::NewDigest;
use crate::steps::news::still_true;
use crate::steps::{crews, runs, turns, wakes};
use crate::store::tables::threads;
use crate::store::{Channel, Tx, tables};
use crate::{Caller, Engine, Error, Result, boxed};

impl Engine {
    /// Returns a digest: context for a prompt, or at a stop the reason to go on. The agent waits for this, so when there
    /// is nothing to tell it, the answer comes before the report is stored.
    pub async fn answer_hook(&self, caller: &Caller, report: HookReport) -> Result<Option<String>> {
        let (nothing_to_tell, told_early) = oneshot::channel();
        let (engine, caller) = (self.clone(), caller.clone());
        let storing = run_to_the_end(async move {
            let outcome = engine.store_hook(&caller, report, nothing_to_tell).await;
            if let Err(error @ Error::Store(_)) = &outcome {
                tracing::warn!(%error, "a hook's report was not stored");
            }
            outcome
        });
        tokio::select! {
            outcome = storing => outcome,
            Ok(()) = told_early => Ok(None),
        }
    }

    #[boxed]
    async fn store_hook(
        &self,
        caller: &Caller,
        HookReport { moment, agent, record }: HookReport,
        nothing_to_tell: oneshot::Sender<()>,
    ) -> Result<Option<String>> {
        let host = match &caller.host {
            Some(host) => host.clone(),
            None => {
                let local = tables::hosts::local(&mut self.read().await?).await?;
                caller.require(Need::Owner(&local.owner_id), "report a host's agents")?;
                if let Some(record) = record {
                    self.fleet
                        .host(&local.id)
                        .spool((agent.own_id.clone(), (moment != Moment::End).then_some(record)))
                        .await?;
                }
                local.id
            }
        };
        let mut tx = self.write().await?;
        let mut _answered_early = None;
        if is_silent(&mut tx, &host, &agent, moment).await? {
            _answered_early = Some(self.answered_early.write().await);
            // This fails when the hook has hung up.
            let _ = nothing_to_tell.send(());
        }
        tx.notify(Channel::Deliveries(host.clone()));
        tx.notify(Channel::Transcripts(host.clone()));
        let is_late = sql!(
            "SELECT 1 FROM agents WHERE host_id = ? AND own_id = ? AND stamp > ?",
            host,
            agent.own_id,
            agent.stamp
        );
        let thread = match moment {
            Moment::End => turns::forget(&mut tx, &host, &agent.own_id, agent.stamp).await.map(|()| None)?,
            _ if tx.exists(is_late).await? => None,
            _ => turns::record(&mut tx, &host, &agent).await?,
        };
        let offer = match &agent.location.checkout {
            Some(checkout) if moment == Moment::Prompt => {
                crews::offer(&mut tx, &host, &agent.own_id, checkout).await?
            }
            _ => None,
        };
        let text = match (thread, moment) {
            (Some(thread), Moment::Prompt | Moment::Stop) => {
                digest_for_hook(&mut tx, &host, &thread, agent, moment).await?
            }
            _ => None,
        };
        tx.commit().await?;
        Ok(text.into_iter().chain(offer).reduce(|digest, offer| format!("{digest}\n{offer}")))
    }
}

/// Says whether the hook is sure to get no text. When in doubt it is not.
async fn is_silent(tx: &mut Tx<'_>, host: &HostId, agent: &LiveAgent, moment: Moment) -> Result<bool> {
    if !matches!(moment, Moment::Prompt | Moment::Stop) {
        return Ok(true);
    }
    let known = sql!(
        " AS id FROM agents WHERE host_id = ? AND own_id = ? AND checkout = ? AND was_offered = 1) its \
         WHERE NOT EXISTS (SELECT 1 FROM notices WHERE to_id = its.id AND state = 'pending') \
         AND NOT EXISTS (SELECT 1 FROM runs WHERE thread_id = its.id AND state = 'queued')",
        host,
        agent.own_id,
        agent.location.checkout
    );
    tx.exists(sql!("SELECT 1 FROM (SELECT ").then(tables::agents::its_thread()).then(known)).await
}

async fn digest_for_hook(
    tx: &mut Tx<'_>,
    host: &HostId,
    id: &ThreadId,
    agent: LiveAgent,
    moment: Moment,
) -> Result<Option<String>> {
    let thread = threads::get(tx, id).await?;
    let notices = still_true(tx, id).await?;
    if thread.trashed {
        return Ok(None);
    }
    let run = runs::next_to_hand_over(tx, id, agent.agent).await?;
    // Asking the caps holds back what they refuse, so they are asked only when the news needs a turn of its own.
    let needs_own_turn = moment == Moment::Stop && run.is_none();
    let wakes_for = if needs_own_turn { wakes::allowed(tx, &thread, &notices).await? } else { Vec::new() };
    let recipient = if moment == Moment::Stop { Recipient::Stopping } else { Recipient::Prompted };
    let message = if run.is_some() { Message::ForSession } else { Message::None };
    let waiting = Waiting { message, has_news: !notices.is_empty(), may_wake: !wakes_for.is_empty() };
    let Delivery::Send { route, .. } = delivery::decide(recipient, waiting) else { return Ok(None) };
    let new = NewDigest { thread: &thread, own_id: Some(&agent.own_id), route, run: run.as_ref(), wakes_for };
    let (_, text) = new.make(tx, notices).await?;
    if route == Route::Stop {
        turns::record(tx, host, &LiveAgent { activity: Activity::Working, ..agent }).await?;
    }
    Ok(Some(text))
}

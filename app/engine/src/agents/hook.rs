//! What a hook reports, and what it is given for its agent.

use crewdeck_model::agent::Activity;
use crewdeck_model::person::Need;
use crewdeck_model::watch::digest::Route;
use serde::{Deserialize, Serialize};

use super::{Claim, live, still_true, waking};
use crate::host::{LiveAgent, Record};
use crate::{Caller, Engine, Result, people, runs, sessions, threads};

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Moment {
    Prompt,
    /// The turn is about to end.
    Stop,
    End,
    /// One at which the agent takes no text.
    Other,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Report {
    pub moment: Moment,
    pub agent: LiveAgent,
    /// From a hook that found its server by URL, and so may not share its data folder.
    pub record: Option<Box<Record>>,
}

impl Engine {
    /// Gives a digest: context for a prompt, or at a stop the reason to go on.
    pub async fn report_hook(
        &self,
        caller: &Caller,
        Report { moment, agent, record }: Report,
    ) -> Result<Option<String>> {
        let host = match &caller.host {
            Some(host) => host.clone(),
            None => {
                let local = people::local_host(&mut self.read().await?).await?;
                caller.require(Need::Owner(&local.owner_id), "report a host's agents")?;
                if let Some(record) = record {
                    self.host(&local.id)
                        .spool((agent.own_id.clone(), (moment != Moment::End).then_some(record)))
                        .await?;
                }
                local.id
            }
        };
        let mut tx = self.write().await?;
        tx.stir(&host);
        tx.stir(sessions::transcripts_of(&host));
        let is_late = sql!(
            "SELECT 1 FROM agents WHERE host_id = ? AND own_id = ? AND stamp > ?",
            host,
            agent.own_id,
            agent.stamp
        );
        let thread = match moment {
            Moment::End => live::forget(&mut tx, &host, &agent.own_id, agent.stamp).await.map(|()| None)?,
            _ if tx.exists(is_late).await? => None,
            _ => live::record(&mut tx, &host, &agent).await?,
        };
        let mut text = None;
        if let Some(id) = thread.filter(|_| moment != Moment::Other) {
            let (thread, notices) = (threads::get(&mut tx, &id).await?, still_true(&mut tx, &id).await?);
            let run = runs::next_to_hand_over(&mut tx, &id, agent.agent).await?;
            let (route, wakes_for) = match moment {
                Moment::Stop if run.is_none() => {
                    (Route::Stop, waking::allowed(&mut tx, &thread, &notices).await?)
                }
                Moment::Stop => (Route::Stop, Vec::new()),
                _ => (Route::Prompt, Vec::new()),
            };
            let has_cause =
                run.is_some() || !wakes_for.is_empty() || route == Route::Prompt && !notices.is_empty();
            if has_cause && !thread.trashed {
                let claim = Claim {
                    thread: &thread,
                    own_id: Some(&agent.own_id),
                    route,
                    run: run.as_ref(),
                    wakes_for,
                };
                text = Some(claim.make(&mut tx, notices).await?.1);
                if route == Route::Stop {
                    live::record(&mut tx, &host, &LiveAgent { activity: Activity::Working, ..agent }).await?;
                }
            }
        }
        tx.commit().await?;
        Ok(text)
    }
}

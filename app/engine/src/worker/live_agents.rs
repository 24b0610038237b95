//! Comparing the host's live sessions with the stored ones.

use crewdeck_host::LiveAgent;
use crewdeck_model::agent::Activity;
use crewdeck_model::history::Agent;
use crewdeck_model::id::ThreadId;
use crewdeck_model::limits::SELECTION;
use crewdeck_model::path::HostPath;

use crate::steps::turns::{forget, record};
use crate::store::tables::agents::its_thread;
use crate::store::tables::hosts;
use crate::worker::HostWorker;
use crate::{Result, boxed};

/// A report from further in a listing's future than this is from before its clock was set back.
const OVERTAKES_BY_MICROS: i64 = 30_000_000;

row_struct! {
    struct Stored {
        own_id: String,
        checkout: Option<HostPath>,
        activity: Activity,
        reachable: bool,
        stamp: i64,
        thread_id: Option<ThreadId>,
        belongs_to: Option<ThreadId>,
    }
}

impl HostWorker {
    /// Makes the store say what the host does. This is what notices a killed agent, or a hook that was
    /// not heard. Returns true when the host has any.
    #[boxed]
    pub(crate) async fn look_at_agents(&self) -> Result<bool> {
        let mut live = self.host.agents(()).await?;
        live.agents.truncate(SELECTION);
        self.note_installed(live.installed).await?;
        let select = sql!("SELECT *, ")
            .then(its_thread())
            .then(sql!(" AS belongs_to FROM agents WHERE host_id = ?", self.id));
        let stored: Vec<Stored> = self.read().await?.all(select).await?;
        let is_current = |agent: &LiveAgent| {
            stored.iter().any(|row| {
                (&row.own_id, &row.checkout, row.activity, row.reachable, &row.thread_id)
                    == (
                        &agent.own_id,
                        &agent.location.checkout,
                        agent.activity,
                        agent.reachable,
                        &row.belongs_to,
                    )
            })
        };
        let changed: Vec<_> = live.agents.iter().filter(|agent| !is_current(agent)).collect();
        let ended: Vec<_> =
            stored.iter().filter(|row| live.agents.iter().all(|agent| agent.own_id != row.own_id)).collect();
        if !changed.is_empty() || !ended.is_empty() {
            let mut tx = self.write().await?;
            // A hook's report can overtake the listing.
            let overtaken = sql!(
                "SELECT own_id FROM agents WHERE host_id = ? AND stamp > ? AND stamp < ?",
                self.id,
                live.stamp,
                live.stamp.saturating_add(OVERTAKES_BY_MICROS)
            );
            let overtaken: Vec<String> = tx.column(overtaken).await?;
            for agent in changed.into_iter().filter(|agent| !overtaken.contains(&agent.own_id)) {
                record(&mut tx, &self.id, agent).await?;
            }
            for row in ended.into_iter().filter(|row| !overtaken.contains(&row.own_id)) {
                forget(&mut tx, &self.id, &row.own_id, row.stamp).await?;
            }
            tx.commit().await?;
        }
        Ok(!live.agents.is_empty())
    }

    async fn note_installed(&self, mut installed: Vec<Agent>) -> Result<()> {
        installed.sort();
        installed.dedup();
        if hosts::installed_agents(&mut self.read().await?, &self.id).await? == installed {
            return Ok(());
        }
        let mut tx = self.write().await?;
        hosts::set_installed_agents(&mut tx, &self.id, installed).await?;
        tx.commit().await
    }
}

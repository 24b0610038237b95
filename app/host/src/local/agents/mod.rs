//! This machine's agents: those that people started, as their hooks report them, and Crewdeck's own runs.

mod activity;
mod clears;
mod command;
mod outcome;
mod process;
mod runs;
mod spool;

use std::path::PathBuf;
use std::time::Duration;

use crewdeck_agents::runs::runnable;
use crewdeck_agents::{Folders, cli};
use crewdeck_model::agent::Activity;
use crewdeck_model::reclaim::Process;
use crewdeck_model::text::one_line;
use crewdeck_system::child::output;
use crewdeck_system::local_path;

pub use self::activity::calling_session;
pub use self::clears::Clears;
pub use self::runs::Children;
pub use self::spool::{SessionRecord, Spool};
use super::{LocalHost, blocking};
use crate::{HostError, LiveAgents, Result, WakeOrder};

impl LocalHost {
    fn spool(&self) -> Option<Spool> {
        self.data_dir.as_deref().map(Spool::new)
    }

    /// With what has happened since each one's last hook.
    async fn records(&self) -> Result<Vec<SessionRecord>> {
        let spool = self.spool();
        let folders = Folders::new(&self.env);
        blocking(move || {
            Ok(spool
                .iter()
                .flat_map(Spool::living)
                .map(|record| activity::brought_up_to_date(record, &folders))
                .collect())
        })
        .await
    }

    pub(super) async fn live_agents(&self) -> Result<LiveAgents> {
        let stamp = spool::stamp();
        let records = self.records().await?;
        let agents = self
            .spool()
            .iter()
            .flat_map(|spool| records.iter().map(|record| spool.describe(record)))
            .collect();
        Ok(LiveAgents { stamp, agents, installed: runnable(&self.agents_environment()) })
    }

    pub(super) fn keep_record(&self, own_id: &str, record: Option<&SessionRecord>) -> Result<()> {
        let spool = self.spool().ok_or(HostError::NoDataFolder)?;
        record.map_or_else(
            || spool.remove(own_id).or(Ok(())),
            |record| spool.keep(record).map_err(|error| HostError::Failed(error.to_string())),
        )
    }

    pub(super) async fn agents_at_work(&self) -> Result<Vec<(PathBuf, Process)>> {
        let at_work = self.records().await?.into_iter().filter(|record| record.activity != Activity::Idle);
        Ok(at_work
            .map(|record| {
                (
                    local_path(&record.location.cwd),
                    Process { pid: record.process.pid, name: record.agent.as_str().into() },
                )
            })
            .collect())
    }

    pub(super) async fn wake(&self, order: &WakeOrder) -> Result<()> {
        let record = self.records().await?.into_iter().find(|record| record.own_id == order.own_id);
        let (record, spool) =
            record.zip(self.spool()).ok_or(HostError::Refused("its session has ended".into()))?;
        let Some(arguments) = cli(record.agent).queue_arguments(&record.own_id, &order.text) else {
            return spool
                .ring(&record, &order.text)
                .map_err(|error| HostError::Failed(format!("its session does not listen ({error})")));
        };
        let agent = record.agent;
        let mut queue = self.agents_environment().command(agent.as_str());
        queue.args(arguments);
        match output(&mut queue, &[], Duration::from_secs(20)).await {
            Ok(queued) if queued.status.success() => Ok(()),
            Ok(refused) => Err(HostError::Refused(format!(
                "{agent} queue failed: {}",
                one_line(&String::from_utf8_lossy(&refused.stderr), 200)
            ))),
            Err(error) => Err(HostError::Refused(format!("{agent} could not be run: {error}"))),
        }
    }
}

//! This machine's agents: those that people started, as their hooks report them, and Crewdeck's own runs.

mod outcome;
mod process;
mod runs;
mod signs;
mod spool;

use std::path::PathBuf;
use std::time::Duration;

use crewdeck_model::agent::Activity;
use crewdeck_model::history::Agent;
use crewdeck_model::reclaim::Process;
use crewdeck_model::text::one_line;

pub use self::runs::Children;
pub use self::signs::calling_session;
pub use self::spool::{Record, Spool};
use super::{LocalHost, blocking, local_path};
use crate::environment::output;
use crate::host::{LiveAgents, WakeOrder};
use crate::transcript::Folders;

impl LocalHost {
    fn spool(&self) -> Option<Spool> {
        self.data_dir.as_deref().map(Spool::new)
    }

    /// With what has happened since each one's last hook.
    async fn records(&self) -> Result<Vec<Record>, String> {
        let (spool, folders) = (self.spool(), Folders::new(&self.env));
        blocking(move || {
            Ok(spool.iter().flat_map(Spool::living).map(|record| signs::applied(record, &folders)).collect())
        })
        .await
    }

    pub(super) async fn live_agents(&self) -> Result<LiveAgents, String> {
        let (stamp, records) = (spool::stamp(), self.records().await?);
        let agents = self
            .spool()
            .iter()
            .flat_map(|spool| records.iter().map(|record| spool.describe(record)))
            .collect();
        Ok(LiveAgents { stamp, agents })
    }

    pub(super) fn keep_record(&self, own_id: &str, record: Option<&Record>) -> Result<(), String> {
        let spool = self.spool().ok_or("This host has no folder to save files in.")?;
        record.map_or_else(
            || spool.remove(own_id).or(Ok(())),
            |record| spool.keep(record).map_err(|error| error.to_string()),
        )
    }

    pub(super) async fn agents_at_work(&self) -> Result<Vec<(PathBuf, Process)>, String> {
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

    pub(super) async fn wake(&self, order: &WakeOrder) -> Result<(), String> {
        let record = self.records().await?.into_iter().find(|record| record.own_id == order.own_id);
        let (record, spool) = record.zip(self.spool()).ok_or("its session has ended")?;
        if record.agent == Agent::Claude {
            return spool
                .ring(&record.process, &order.text)
                .map_err(|error| format!("its session does not listen ({error})"));
        }
        let mut queue = self.env.command("codex");
        queue.args(["queue", "--thread", &record.own_id, "--resume", &format!("--message={}", order.text)]);
        match output(&mut queue, &[], Duration::from_secs(20)).await {
            Ok(queued) if queued.status.success() => Ok(()),
            Ok(refused) => Err(format!(
                "codex queue failed: {}",
                one_line(&String::from_utf8_lossy(&refused.stderr), 200)
            )),
            Err(error) => Err(format!("codex could not be run: {error}")),
        }
    }
}

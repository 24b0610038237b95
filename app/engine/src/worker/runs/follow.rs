//! A run from its start to its end. What it says reaches history by its transcript, like any session's.

use crewdeck_agents::cli;
use crewdeck_host::RunEnd;
use crewdeck_model::agent::{Activity, RunState};
use crewdeck_model::brief::redact;
use crewdeck_model::id::RunId;
use crewdeck_model::limits::DENIALS_KEPT;

use crate::Result;
use crate::steps::runs::finish;
use crate::store::tables::runs::Run;
use crate::store::{Db, tables};
use crate::worker::HostWorker;

impl HostWorker {
    /// Returns true when the host has any under way.
    pub(crate) async fn follow_runs(&self) -> Result<bool> {
        let running: Vec<Run> = self
            .read()
            .await?
            .all(sql!("SELECT * FROM runs WHERE host_id = ? AND state = 'running' ORDER BY seq", self.id))
            .await?;
        for run in &running {
            match run {
                Run { handed: true, .. } => self.follow_handed(run).await?,
                Run { launched: false, stop_asked: false, .. } => self.launch(run).await?,
                _ => self.follow_process(run).await?,
            }
        }
        Ok(!running.is_empty())
    }

    #[tracing::instrument(name = "run", skip_all, fields(id = %run.id))]
    async fn follow_process(&self, run: &Run) -> Result<()> {
        if run.stop_asked {
            self.host.stop_run(run.id.clone()).await?;
        }
        // Asked first, so that the transcript is read after the run's last word.
        let end = self.host.run_status(run.id.clone()).await?.end;
        self.catch_up_on(Some(&run.thread_id)).await?;
        let Some(RunEnd { error, mut denied }) = end else { return Ok(()) };
        self.look_at_agents().await?;
        let mut tx = self.write().await?;
        denied.extend(refused_unreported(&mut tx, run).await?);
        let (state, error) = match error {
            _ if run.stop_asked => (RunState::Stopped, None),
            Some(error) => (RunState::Failed, Some(error)),
            None => (RunState::Done, None),
        };
        finish(&mut tx, &run.id, state, error, denied).await?;
        tx.commit().await?;
        // One that never started has no files.
        let _ = self.host.drop_run(run.id.clone()).await;
        Ok(())
    }

    /// It is over once its message has arrived, and the session is idle again.
    async fn follow_handed(&self, run: &Run) -> Result<()> {
        let goes_on = || {
            sql!(
                "SELECT 1 FROM digests WHERE run_id = ? UNION SELECT 1 FROM agents \
                 WHERE thread_id = ? AND activity IN (?)",
                run.id,
                run.thread_id,
                Activity::IN_A_TURN
            )
        };
        if self.read().await?.exists(goes_on()).await? {
            return Ok(());
        }
        self.catch_up_on(Some(&run.thread_id)).await?;
        let mut tx = self.write().await?;
        let is_cut_short = tx
            .exists(sql!("SELECT 1 FROM agents WHERE thread_id = ? AND activity = 'quota'", run.thread_id))
            .await?;
        let (state, error) = if is_cut_short {
            (RunState::Failed, Some("The agent has hit its usage limit.".into()))
        } else {
            (RunState::Done, None)
        };
        finish(&mut tx, &run.id, state, error, Vec::new()).await?;
        tx.commit().await
    }

    /// Learns the ids that agents picked for their new sessions, by which their transcripts find their runs' threads.
    pub(crate) async fn name_runs(&self) -> Result<()> {
        let unnamed: Vec<RunId> = self
            .read()
            .await?
            .column(sql!(
                "SELECT id FROM runs WHERE host_id = ? AND state = 'running' AND own_id IS NULL",
                self.id
            ))
            .await?;
        for run in unnamed {
            if let Some(own_id) = self.host.run_status(run.clone()).await?.own_id {
                let mut tx = self.write().await?;
                tables::runs::set_own_id(&mut tx, &run, &own_id).await?;
                tx.commit().await?;
            }
        }
        Ok(())
    }
}

/// Returns the calls whose refusal the agent reported only to its model.
async fn refused_unreported(db: &mut Db<'_>, run: &Run) -> Result<Vec<String>> {
    let phrases = run.agent.map(|agent| cli(agent).capabilities().refusal_phrases).unwrap_or_default();
    if phrases.is_empty() {
        return Ok(Vec::new());
    }
    let results: Vec<(String, String)> = db
        .all(sql!(
            "SELECT c.content, r.content AS result FROM history r \
         JOIN history c ON c.session_id = r.session_id AND c.kind = 'tool_call' AND c.call_id = r.call_id \
         WHERE r.thread_id = ? AND r.kind = 'tool_result' AND r.failed = 1 \
             AND r.seq > (SELECT began_seq FROM runs WHERE id = ?) \
         ORDER BY r.seq",
            run.thread_id,
            run.id
        ))
        .await?;
    let refused = results.iter().filter(|(_, result)| phrases.iter().any(|phrase| result.contains(phrase)));
    let first_line = |call: &str| redact(call).lines().next().unwrap_or_default().to_owned();
    Ok(refused.take(DENIALS_KEPT).map(|(call, _)| first_line(call)).collect())
}

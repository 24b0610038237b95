//! A run from its start to its end. What it says reaches history by its transcript, like any session's.

use crewdeck_model::agent::RunState;
use crewdeck_model::brief::redact;
use crewdeck_model::history::Agent;
use crewdeck_model::id::{HostId, RunId, ThreadId};
use crewdeck_model::limits::{DENIALS_KEPT, MESSAGE_ID_CHARS, TITLE_CHARS};
use crewdeck_model::text::one_line;

use super::Run;
use crate::fleet::Link;
use crate::host::RunEnd;
use crate::store::{Db, Json, Tx};
use crate::{Engine, Result, agents, history};

impl Engine {
    /// True when the host has any under way.
    pub(crate) async fn follow_runs(&self, link: &Link) -> Result<bool> {
        let running: Vec<Run> = self
            .read()
            .await?
            .all(sql!("SELECT * FROM runs WHERE host_id = ? AND state = 'running' ORDER BY seq", link.id))
            .await?;
        for run in &running {
            match run {
                Run { handed: true, .. } => self.follow_handed(link, run).await?,
                Run { launched: false, stop_asked: false, .. } => self.launch(link, run).await?,
                _ => self.follow_process(link, run).await?,
            }
        }
        Ok(!running.is_empty())
    }

    async fn follow_process(&self, link: &Link, run: &Run) -> Result<()> {
        if run.stop_asked {
            link.host.stop_run(run.id.clone()).await?;
        }
        // Asked first, so that the transcript is read after the run's last word.
        let end = link.host.run_status(run.id.clone()).await?.end;
        self.catch_up_on(link, Some(&run.thread_id)).await?;
        let Some(RunEnd { error, mut denied }) = end else { return Ok(()) };
        self.look_at_agents(link).await?;
        let mut tx = self.write_for(link).await?;
        if run.agent == Some(Agent::Codex) {
            denied.extend(denied_by_codex(&mut tx, run).await?);
        }
        let (state, error) = match error {
            _ if run.stop_asked => (RunState::Stopped, None),
            Some(error) => (RunState::Failed, Some(error)),
            None => (RunState::Done, None),
        };
        finish(&mut tx, &run.id, state, error, denied).await?;
        tx.commit().await?;
        // One that never started has no files.
        let _ = link.host.drop_run(run.id.clone()).await;
        Ok(())
    }

    /// It is over once its message has arrived, and the session is idle again.
    async fn follow_handed(&self, link: &Link, run: &Run) -> Result<()> {
        let goes_on = || {
            sql!(
                "SELECT 1 FROM digests WHERE run_id = ? UNION SELECT 1 FROM agents WHERE thread_id = ? AND activity IN ('working', 'permission')",
                run.id,
                run.thread_id
            )
        };
        if self.read().await?.exists(goes_on()).await? {
            return Ok(());
        }
        self.catch_up_on(link, Some(&run.thread_id)).await?;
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

    /// Learns the ids that Codex gave its new sessions, by which their transcripts find their runs' threads.
    pub(crate) async fn name_runs(&self, link: &Link) -> Result<()> {
        let unnamed: Vec<RunId> = self
            .read()
            .await?
            .column(sql!(
                "SELECT id FROM runs WHERE host_id = ? AND state = 'running' AND own_id IS NULL",
                link.id
            ))
            .await?;
        for run in unnamed {
            if let Some(own_id) = link.host.run_status(run.clone()).await?.own_id {
                let mut tx = self.write().await?;
                tx.run(sql!(
                    "UPDATE runs SET own_id = ? WHERE id = ?",
                    one_line(&own_id, MESSAGE_ID_CHARS),
                    run
                ))
                .await?;
                tx.commit().await?;
            }
        }
        Ok(())
    }
}

/// Codex reports a command that its sandbox or its policy refused only to the model.
async fn denied_by_codex(db: &mut Db<'_>, run: &Run) -> Result<Vec<String>> {
    let calls: Vec<String> = db.column(sql!(
        "SELECT c.content FROM history r JOIN history c ON c.session_id = r.session_id AND c.kind = 'tool_call' AND c.call_id = r.call_id \
         WHERE r.thread_id = ? AND r.seq > (SELECT began_seq FROM runs WHERE id = ?) AND r.kind = 'tool_result' \
            AND (r.content LIKE '%Read-only file system%' OR r.content LIKE '%Operation not permitted%' OR r.content LIKE '%Rejected(%') ORDER BY r.seq LIMIT ?",
        run.thread_id, run.id, DENIALS_KEPT
    )).await?;
    Ok(calls.iter().map(|call| redact(call).lines().next().unwrap_or_default().to_owned()).collect())
}

/// Does nothing to a run that is over already.
pub async fn finish(
    tx: &mut Tx<'_>,
    run: &RunId,
    state: RunState,
    error: Option<String>,
    denied: Vec<String>,
) -> Result<()> {
    let denied =
        Vec::from_iter(denied.iter().take(DENIALS_KEPT).map(|call| one_line(&redact(call), TITLE_CHARS)));
    let ended: Option<(ThreadId, HostId)> = tx.returning(sql!(
 "UPDATE runs SET state = ?, error = ?, denied = ?, ended_at = ? WHERE id = ? AND state IN ('queued', 'running') RETURNING thread_id, host_id",
        state, error.map(|error| one_line(&redact(&error), 2 * TITLE_CHARS)), Json(denied), tx.now, run
    )).await?;
    let Some((thread, host)) = ended else { return Ok(()) };
    if state != RunState::Done {
        let words =
            if state == RunState::Failed { "[run] A run failed." } else { "[run] A run was stopped." };
        history::add_activity(tx, &thread, words).await?;
    }
    let lead: Option<Option<ThreadId>> = tx
        .value(sql!(
            "UPDATE threads SET run_failed = ? WHERE id = ? RETURNING lead_id",
            state == RunState::Failed,
            thread
        ))
        .await?;
    if let Some(lead) = lead.flatten().filter(|_| state == RunState::Failed) {
        history::add_activity(tx, &lead, &format!("[run] A run of worker {thread} failed.")).await?;
    }
    // Its transcript has been read to the end. Another wake would most likely go the same way.
    let unconfirmed = sql!("run_id = ? AND route = 'run'", run);
    Box::pin(agents::release(tx, unconfirmed, Some("the run that was to tell it ended first"))).await?;
    tx.stir(host);
    agents::hold(tx, &thread).await
}

//! The `runs` table: the turns that Crewdeck has an agent take.

use crewdeck_model::agent::{Requester, RunState};
use crewdeck_model::history::Agent;
use crewdeck_model::id::{HostId, RunId, ThreadId};
use crewdeck_model::limits::MESSAGE_ID_CHARS;
use crewdeck_model::text::one_line;
use crewdeck_model::thread::Thread;
use crewdeck_model::{Time, brief};
use serde::{Deserialize, Serialize};

use crate::Result;
use crate::ids::new_id;
use crate::store::{Channel, Json, Sql, Tx};

/// A new session that opens with this brief. Stored as JSON.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct HandOver {
    pub of: ThreadId,
    pub request: brief::Request,
}

row_struct! {
    #[derive(Debug, Clone)]
    pub struct Run {
        pub id: RunId,
        pub seq: i64,
        pub thread_id: ThreadId,
        pub(crate) host_id: HostId,
        pub cause: Requester,
        pub agent: Option<Agent>,
        pub state: RunState,
        /// Its words went to a live session.
        pub handed: bool,
        pub stop_asked: bool,
        pub error: Option<String>,
        pub created_at: Time,
        pub ended_at: Option<Time>,
        pub(crate) denied: Option<Json<Vec<String>>>,
        pub(crate) hand_over: Option<Json<HandOver>>,
        pub(crate) own_id: Option<String>,
        pub(crate) resumes: bool,
        pub(crate) launched: bool,
        /// Its thread's lead is told how it ends.
        pub(crate) reports: bool,
        pub(crate) began_seq: Option<i64>,
    }
}

impl Run {
    /// The tool calls that its owner's settings did not allow.
    pub fn denied(&self) -> &[String] {
        self.denied.as_ref().map_or(&[], |denied| &denied.0)
    }
}

pub async fn insert(
    tx: &mut Tx<'_>,
    thread: &Thread,
    cause: Requester,
    agent: Option<Agent>,
    hand_over: Option<HandOver>,
    reports: bool,
) -> Result<Run> {
    let (id, seq, now): (RunId, _, _) = (new_id()?, tx.next_seq(), tx.now);
    tx.notify(Channel::Deliveries(thread.host_id.clone()));
    tx.is_visible = true;
    tx.touched.threads.insert(thread.id.clone());
    tx.one(sql!(
        "INSERT INTO runs (id, seq, thread_id, host_id, cause, agent, hand_over, reports, state, created_at) \
         VALUES (?, ?, ?, ?, ?, ?, ?, ?, 'queued', ?) RETURNING *",
        id,
        seq,
        thread.id,
        thread.host_id,
        cause,
        agent,
        hand_over.map(Json),
        reports,
        now
    ))
    .await
}

/// Returns false when the run is no longer queued.
pub async fn begin(
    tx: &mut Tx<'_>,
    id: &RunId,
    agent: Agent,
    own_id: Option<String>,
    resumes: bool,
) -> Result<bool> {
    let seq = tx.next_seq();
    let update = sql!(
        "UPDATE runs SET state = 'running', agent = ?, own_id = ?, resumes = ?, began_seq = ?, began_at = ? \
         WHERE id = ? AND state = 'queued'",
        agent,
        own_id,
        resumes,
        seq,
        tx.now,
        id
    );
    let has_begun = tx.run(update).await?;
    if has_begun {
        super::history::set_delivered(tx, id, tx.now).await?;
    }
    Ok(has_begun)
}

/// Returns the run, unless it was over already.
pub async fn end(
    tx: &mut Tx<'_>,
    id: &RunId,
    state: RunState,
    error: Option<String>,
    denied: Vec<String>,
) -> Result<Option<Run>> {
    let update = sql!(
        "UPDATE runs SET state = ?, error = ?, denied = ?, ended_at = ? \
         WHERE id = ? AND state IN ('queued', 'running') RETURNING *",
        state,
        error,
        Json(denied),
        tx.now,
        id
    );
    let Some(run) = tx.run_returning::<Run>(update).await?.pop() else { return Ok(None) };
    tx.notify(Channel::Deliveries(run.host_id.clone()));
    Ok(Some(run))
}

/// Returns the unfinished runs that meet this condition.
pub async fn ask_to_stop_where(tx: &mut Tx<'_>, which: Sql) -> Result<Vec<Run>> {
    let update = sql!("UPDATE runs SET stop_asked = 1 WHERE state IN ('queued', 'running') AND ");
    let runs: Vec<Run> = tx.run_returning(update.then(which).then(sql!(" RETURNING *"))).await?;
    for run in &runs {
        tx.notify(Channel::Deliveries(run.host_id.clone()));
    }
    Ok(runs)
}

pub async fn hand_to_session(tx: &mut Tx<'_>, id: &RunId, own_id: Option<&str>) -> Result<()> {
    let seq = tx.next_seq();
    let update = sql!(
        "UPDATE runs SET state = 'running', handed = 1, launched = 1, own_id = ?, began_seq = ?, began_at = ? WHERE id = ? RETURNING thread_id",
        own_id.map(str::to_owned),
        seq,
        tx.now,
        id
    );
    let threads: Vec<(ThreadId,)> = tx.run_returning(update).await?;
    tx.touched.threads.extend(threads.into_iter().map(|(thread,)| thread));
    super::history::set_delivered(tx, id, tx.now).await
}

pub async fn mark_launched(tx: &mut Tx<'_>, id: &RunId) -> Result<()> {
    tx.run(sql!("UPDATE runs SET launched = 1 WHERE id = ?", id)).await.map(drop)
}

pub async fn set_own_id(tx: &mut Tx<'_>, id: &RunId, own_id: &str) -> Result<()> {
    let update = sql!("UPDATE runs SET own_id = ? WHERE id = ?", one_line(own_id, MESSAGE_ID_CHARS), id);
    tx.run_quietly(update).await.map(drop)
}

pub async fn purge(tx: &mut Tx<'_>, thread: &ThreadId) -> Result<()> {
    tx.run(sql!("UPDATE runs SET denied = NULL, error = NULL WHERE thread_id = ?", thread)).await.map(drop)
}

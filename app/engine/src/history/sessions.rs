//! What pages say of the agents' sessions.

use crewdeck_agents::cli;
use crewdeck_agents::transcript::Cursor;
use crewdeck_model::history::Agent;
use crewdeck_model::id::ThreadId;

use crate::Result;
use crate::store::{Db, Json};

/// Less than this is read before anyone could see a progress bar.
const WORTH_SHOWING: u64 = 8_000_000;

/// How far the reading of transcripts has come.
#[derive(Debug, Clone, Copy)]
pub struct Import {
    pub read: u64,
    pub bytes: u64,
    pub sessions_left: u64,
}

impl Import {
    pub(crate) async fn under_way(db: &mut Db<'_>) -> Result<Option<Self>> {
        let (sessions_left, left): (u64, u64) = db
            .one(sql!(
                "SELECT COUNT(*), CAST(COALESCE(SUM(bytes - read_to), 0) AS BIGINT) FROM agent_sessions \
                 WHERE pending = 1 AND placed = 1 AND bytes > read_to \
                     AND host_id IN (SELECT id FROM hosts WHERE away_since IS NULL)"
            ))
            .await?;
        if left < WORTH_SHOWING {
            return Ok(None);
        }
        let (bytes,): (u64,) = db
            .one(sql!("SELECT CAST(SUM(bytes) AS BIGINT) FROM agent_sessions WHERE thread_id IS NOT NULL"))
            .await?;
        Ok(Some(Self { read: bytes.saturating_sub(left), bytes, sessions_left }))
    }
}

/// One of a thread's sessions, as its page tells of it.
#[derive(Debug, Clone)]
pub struct Session {
    pub agent: Agent,
    /// Lines that were skipped, or why it could not be read.
    pub problem: Option<String>,
    /// What its owner would have to turn on, if it is open and cannot be woken.
    pub cannot_be_woken: Option<&'static str>,
}

pub(crate) async fn of_thread(db: &mut Db<'_>, thread: &ThreadId) -> Result<Vec<Session>> {
    type Stored = (Agent, Option<String>, Option<Json<Cursor>>, Option<bool>);
    let stored: Vec<Stored> = db
        .all(sql!(
            "SELECT s.agent, s.error, s.reading, a.reachable FROM agent_sessions s \
             LEFT JOIN agents a ON a.host_id = s.host_id AND a.own_id = s.own_id \
             WHERE s.thread_id = ? AND s.file_key IS NOT NULL ORDER BY s.started_at",
            thread
        ))
        .await?;
    let session = |(agent, error, cursor, reachable): Stored| Session {
        agent,
        problem: error.or_else(|| cursor?.0.damage.report()),
        cannot_be_woken: cli(agent).capabilities().waking_needs.filter(|_| reachable == Some(false)),
    };
    Ok(stored.into_iter().map(session).collect())
}

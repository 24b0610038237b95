//! A thread's brief, from the store.

use std::ops::Range;

use crewdeck_model::Time;
use crewdeck_model::brief::{Brief, Budget, Mode, Outline, Plan, Request, Summary, Turn, Workspace};
use crewdeck_model::history::{Kind, Place};
use crewdeck_model::id::{SessionId, ThreadId};
use crewdeck_model::worktree::WorktreeState;

use super::readable;
use crate::store::{CHUNK, Db, Json};
use crate::{Caller, Engine, Error, Result};

row_struct! {
    struct Sketch {
        seq: i64,
        kind: Kind,
        session_id: Option<SessionId>,
        place: Option<Place>,
        chars: usize,
    }
}

impl Engine {
    /// Of the whole thread: all of its sessions in order, and what was posted to it.
    pub async fn brief(&self, caller: &Caller, id: &ThreadId, request: Request) -> Result<Brief> {
        let mut db = self.read().await?;
        let thread = readable(&mut db, caller, id).await?;
        let budget = request.checked().map_err(|error| Error::Invalid(error.to_string()))?;
        let plan = plan(&mut db, caller, id, budget).await?;
        let mut turns = Vec::new();
        for wanted in plan.wanted().chunks(CHUNK) {
            let rows: Vec<(Kind, String)> = db
                .all(sql!("SELECT kind, content FROM history WHERE seq IN (?) ORDER BY seq", wanted))
                .await?;
            turns.extend(rows.into_iter().map(|(kind, text)| Turn { kind, text }));
        }
        drop(db);
        let workspace = match thread.worktree.filter(|worktree| worktree.state == WorktreeState::Present) {
            Some(worktree) if budget.mode() != Mode::None => self.0.host.workspace(worktree.path).await?,
            _ => Workspace::Unknown,
        };
        Ok(plan.write(&turns, &workspace, self.now()))
    }
}

async fn plan(db: &mut Db<'_>, caller: &Caller, id: &ThreadId, budget: Budget) -> Result<Plan> {
    let live = |table| {
        sql!(table).then(sql!(" AND h.kind IN ('user', 'assistant', 'compaction') AND h.withdrawn = 0"))
    };
    let columns = || sql!("SELECT h.seq, h.kind, h.session_id, h.place, h.chars ");
    // A session that moved here brings what it said in its earlier thread, for those who may read that.
    let brought = live(
        "FROM agent_sessions s JOIN history h ON h.session_id = s.id JOIN threads t ON t.id = h.thread_id \
         JOIN people p ON p.id = t.owner_id WHERE s.has_moved = 1",
    )
    .then(sql!(
        " AND s.thread_id = ? AND t.id <> ? AND (p.id = ? OR COALESCE(t.shared, p.shares_words) = 1)",
        id,
        id,
        caller.id
    ));
    let own = live("FROM history h WHERE 1 = 1").then(sql!(" AND h.thread_id = ? UNION ALL ", id));
    let sketches: Vec<Sketch> =
        db.all(columns().then(own).then(columns()).then(brought).then(sql!(" ORDER BY 1 DESC"))).await?;

    let latest = sketches.iter().find(|sketch| sketch.kind == Kind::Compaction);
    type Kept = Json<Vec<Range<Place>>>;
    let stored: Option<(i64, String, Time, Kept)> = db
        .optional(sql!(
            "SELECT seq, content, created_at, kept FROM history WHERE seq = ?",
            latest.map(|latest| latest.seq)
        ))
        .await?;
    let summary = stored.map(|(key, text, at, kept)| Summary { key, text, at: Some(at), kept: kept.0 });
    let outline = |turn: &Sketch| Outline {
        key: turn.seq,
        place: turn.place.filter(|_| latest.is_some_and(|latest| latest.session_id == turn.session_id)),
        chars: turn.chars,
    };
    Ok(Plan::new(budget, summary, sketches.iter().filter(|sketch| sketch.kind.is_turn()).map(outline)))
}

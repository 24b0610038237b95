//! A thread's brief, from the store.

use crewdeck_model::pr::PullRequest;
use std::collections::HashMap;
use std::ops::Range;

use crewdeck_model::Time;
use crewdeck_model::brief::{
    Brief, Budget, Mode, Outline, Plan, Request, Summary, Turn, Workspace, task_after,
};
use crewdeck_model::history::{Kind, Place};
use crewdeck_model::id::{SessionId, ThreadId};
use crewdeck_model::thread::Thread;

use super::reader::{is_readable, readable};
use crate::store::{CHUNK, Db, Json, Sql};
use crate::{Caller, Error, Result, boxed};

/// A brief that lacks only what the thread's host says of its uncommitted files.
pub struct Draft {
    pub thread: Thread,
    pub wants_workspace: bool,
    plan: Plan,
    turns: Vec<Turn>,
}

impl Draft {
    /// With `bytes`, it is also no longer than that.
    pub fn write(self, workspace: &Workspace, bytes: Option<usize>, now: Time) -> Brief {
        self.plan.write_within(bytes.unwrap_or(usize::MAX), &self.turns, workspace, now)
    }
}

row_struct! {
    struct Sketch {
        seq: i64,
        kind: Kind,
        session_id: Option<SessionId>,
        place: Option<Place>,
        chars: usize,
    }
}

#[boxed]
pub async fn draft(db: &mut Db<'_>, caller: &Caller, id: &ThreadId, request: Request) -> Result<Draft> {
    // A brief goes to an agent, so it is masked for its owner too.
    let (thread, _) = readable(db, caller, id).await?;
    let budget = request.checked().map_err(|error| Error::Invalid(error.to_string()))?;
    let sketches = outline(db, caller, id).await?;
    let plan = plan(db, budget, &sketches).await?.naming_pr(thread.pr.as_ref().map(PullRequest::in_words));
    let wanted: Vec<_> = plan.wanted().iter().map(|key| &sketches[*key as usize]).collect();
    // A rescue opens with a brief of the session before it, which this one has anyway.
    let repeats_itself = sketches.iter().any(|sketch| sketch.session_id != sketches[0].session_id);
    let mut turns = Vec::new();
    for wanted in wanted.chunks(CHUNK) {
        let seqs: Vec<_> = wanted.iter().map(|sketch| sketch.seq).collect();
        let texts: Vec<(i64, String, Option<String>)> =
            db.all(sql!("SELECT seq, content, sender FROM history WHERE seq IN (?)", seqs)).await?;
        let mut texts: HashMap<_, _> =
            texts.into_iter().map(|(seq, text, sender)| (seq, (text, sender))).collect();
        turns.extend(wanted.iter().filter_map(|sketch| {
            let (text, sender) = texts.remove(&sketch.seq)?;
            Some(Turn {
                kind: sketch.kind,
                is_relayed: sender.is_some(),
                text: if repeats_itself { task_after(&text).into() } else { text },
            })
        }));
    }
    Ok(Draft { thread, wants_workspace: budget.mode() != Mode::None, plan, turns })
}

/// The live turns and compactions, oldest first. Sessions that ran side by side are merged by time.
async fn outline(db: &mut Db<'_>, caller: &Caller, id: &ThreadId) -> Result<Vec<Sketch>> {
    let live = |table: Sql| {
        table.then(sql!(" AND h.kind IN ('user', 'assistant', 'compaction') AND h.withdrawn = 0"))
    };
    let columns = || sql!("SELECT h.seq, h.kind, h.session_id, h.place, h.chars, h.created_at ");
    // A session that moved here brings what it said in its earlier thread, for those who may read that.
    let brought = live(sql!(
        "FROM agent_sessions s JOIN history h ON h.session_id = s.id JOIN threads ht ON ht.id = h.thread_id \
         JOIN people hp ON hp.id = ht.owner_id WHERE s.has_moved = 1"
    ))
    .then(sql!(" AND s.thread_id = ? AND ht.id <> ? AND ", id, id))
    .then(is_readable(&caller.id));
    let own = live(sql!("FROM history h WHERE 1 = 1"))
        .then(super::runs::not_waiting())
        .then(sql!(" AND h.thread_id = ? UNION ALL ", id));
    db.all(columns().then(own).then(columns()).then(brought).then(sql!(" ORDER BY 6, 1"))).await
}

/// A turn's key is its index in `sketches`.
async fn plan(db: &mut Db<'_>, budget: Budget, sketches: &[Sketch]) -> Result<Plan> {
    type Kept = Json<Vec<Range<Place>>>;
    let newest_first = || sketches.iter().enumerate().rev().map(|(key, sketch)| (key as i64, sketch));
    let latest = newest_first().find(|(_, sketch)| sketch.kind == Kind::Compaction);
    let stored: Option<(String, Time, Kept)> = db
        .optional(sql!(
            "SELECT content, created_at, kept FROM history WHERE seq = ?",
            latest.map(|(_, latest)| latest.seq)
        ))
        .await?;
    let summary = latest.zip(stored).map(|((key, _), (text, at, kept))| Summary {
        key,
        text,
        at: Some(at),
        kept: kept.0,
    });
    let outline = |(key, turn): (i64, &Sketch)| Outline {
        key,
        place: if latest.is_some_and(|(_, latest)| latest.session_id == turn.session_id) {
            turn.place
        } else {
            None
        },
        chars: turn.chars,
    };
    Ok(Plan::new(budget, summary, newest_first().filter(|(_, sketch)| sketch.kind.is_turn()).map(outline)))
}

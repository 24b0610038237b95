//! A thread's brief, from the store.

use std::collections::HashMap;
use std::ops::Range;

use crewdeck_model::Time;
use crewdeck_model::brief::{
    Brief, Budget, Mode, Outline, Plan, Request, Summary, Turn, Workspace, task_after,
};
use crewdeck_model::history::{Kind, Place};
use crewdeck_model::id::{SessionId, ThreadId};

use super::{Freshness, readable};
use crate::store::{CHUNK, Db, Json, Sql};
use crate::{Caller, Engine, Error, Result};

row_struct! {
    struct Sketch {
        seq: i64,
        kind: Kind,
        session_id: Option<SessionId>,
        place: Option<Place>,
        chars: usize,
        created_at: Time,
    }
}

impl Engine {
    /// Of the whole thread: all of its sessions, and what was posted to it.
    pub async fn brief(&self, caller: &Caller, id: &ThreadId, request: Request) -> Result<Brief> {
        self.brief_where(caller, id, request, sql!(""), Freshness::Now).await
    }

    /// Where `git status` is slow, its list of uncommitted files can be half a minute old.
    pub async fn brief_preview(&self, caller: &Caller, id: &ThreadId, request: Request) -> Result<Brief> {
        self.brief_where(caller, id, request, sql!(""), Freshness::Recent).await
    }

    /// Of the thread's own rows, only those that meet this condition on `history h`.
    pub(crate) async fn brief_where(
        &self,
        caller: &Caller,
        id: &ThreadId,
        request: Request,
        which: Sql,
        freshness: Freshness,
    ) -> Result<Brief> {
        let mut db = self.read().await?;
        // A brief goes to an agent, so it is masked for its owner too.
        let (thread, _) = readable(&mut db, caller, id).await?;
        let budget = request.checked().map_err(|error| Error::Invalid(error.to_string()))?;
        let sketches = outline(&mut db, caller, id, which).await?;
        let plan = plan(&mut db, budget, &sketches).await?;
        let wanted = Vec::from_iter(plan.wanted().iter().map(|key| &sketches[*key as usize]));
        // A rescue opens with a brief of the session before it, which this one has anyway.
        let repeats_itself = sketches.iter().any(|sketch| sketch.session_id != sketches[0].session_id);
        let mut turns = Vec::new();
        for wanted in wanted.chunks(CHUNK) {
            let seqs = Vec::from_iter(wanted.iter().map(|sketch| sketch.seq));
            let texts: Vec<(i64, String)> =
                db.all(sql!("SELECT seq, content FROM history WHERE seq IN (?)", seqs)).await?;
            let mut texts = HashMap::<_, _>::from_iter(texts);
            turns.extend(wanted.iter().filter_map(|sketch| {
                let text = texts.remove(&sketch.seq)?;
                Some(Turn {
                    kind: sketch.kind,
                    text: if repeats_itself { task_after(&text).into() } else { text },
                })
            }));
        }
        drop(db);
        let workspace = match budget.mode() {
            Mode::None => Workspace::Unknown,
            _ => self.workspace(thread, freshness).await,
        };
        Ok(plan.write(&turns, &workspace, self.now()))
    }
}

/// The live turns and compactions, oldest first. Sessions that ran side by side are merged by time.
async fn outline(db: &mut Db<'_>, caller: &Caller, id: &ThreadId, which: Sql) -> Result<Vec<Sketch>> {
    let live = |table| {
        sql!(table).then(sql!(" AND h.kind IN ('user', 'assistant', 'compaction') AND h.withdrawn = 0"))
    };
    let columns = || sql!("SELECT h.seq, h.kind, h.session_id, h.place, h.chars, h.created_at ");
    // A session that moved here brings what it said in its earlier thread, for those who may read that.
    let brought = live(
        "FROM agent_sessions s JOIN history h ON h.session_id = s.id JOIN threads ht ON ht.id = h.thread_id \
         JOIN people hp ON hp.id = ht.owner_id WHERE s.has_moved = 1",
    )
    .then(sql!(" AND s.thread_id = ? AND ht.id <> ? AND ", id, id))
    .then(super::is_readable(caller));
    let own =
        live("FROM history h WHERE 1 = 1").then(which).then(sql!(" AND h.thread_id = ? UNION ALL ", id));
    let mut sketches: Vec<Sketch> =
        db.all(columns().then(own).then(columns()).then(brought).then(sql!(" ORDER BY 4, 1"))).await?;
    // Within a session its own order holds, whatever the clock said.
    let mut reached = HashMap::new();
    for sketch in &mut sketches {
        let time = reached.entry(sketch.session_id.clone()).or_insert(sketch.created_at);
        *time = sketch.created_at.max(*time);
        sketch.created_at = *time;
    }
    sketches.sort_by_key(|sketch| sketch.created_at);
    Ok(sketches)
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
        place: turn.place.filter(|_| latest.is_some_and(|(_, latest)| latest.session_id == turn.session_id)),
        chars: turn.chars,
    };
    Ok(Plan::new(budget, summary, newest_first().filter(|(_, sketch)| sketch.kind.is_turn()).map(outline)))
}

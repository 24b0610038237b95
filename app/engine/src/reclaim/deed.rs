//! A deed's two transactions. The first checks that no thread holds the worktree and marks it busy, and
//! a lease checks that mark in its own transaction. Writers take turns, so only one of the two succeeds.

use crewdeck_model::Time;
use crewdeck_model::id::{DeedId, PersonId, ThreadId, WorktreeId};
use crewdeck_model::path::HostPath;
use crewdeck_model::reclaim::{Action, Aside, Holds, RESTORABLE_FOR};
use crewdeck_model::text::size;
use crewdeck_model::thread::Thread;
use crewdeck_model::worktree::WorktreeState;

use super::check_state;
use crate::audit::{self, Topic};
use crate::board::project;
use crate::fleet::{Link, Scanning};
use crate::host::{Attempt, Identity, Standing, Subject};
use crate::ids::new_id;
use crate::store::{Json, Sql, Tx};
use crate::worktrees::Listing;
use crate::{Engine, Error, Result, history, worktrees};

row_struct! {
    pub struct Deed {
        pub id: DeedId,
        pub action: Action,
        worktree_id: WorktreeId,
        /// The reclaim that a restore undoes, or that is freed.
        pub reclaim_id: Option<DeedId>,
        person: Option<String>,
    }
}

const SELECT_DEED: &str = "SELECT d.id, d.action, d.worktree_id, w.reclaim_id, p.name AS person \
    FROM deeds d JOIN worktrees w ON w.id = d.worktree_id LEFT JOIN people p ON p.id = d.person_id";

impl Deed {
    /// The id under which the host keeps its journal.
    pub fn journal(&self) -> DeedId {
        self.reclaim_id.clone().filter(|_| self.action == Action::Restore).unwrap_or(self.id.clone())
    }
}

pub struct Begun {
    pub deed: Deed,
    pub subject: Subject,
}

pub enum Outcome {
    Attempted(Box<Attempt>),
    Journal(Standing),
    Done,
}

/// `Err` gives the threads that hold the worktree.
pub async fn begin(
    engine: &Engine,
    link: &Link,
    id: &WorktreeId,
    action: Action,
    by: Option<&PersonId>,
) -> Result<Result<Begun, Holds>> {
    let mut tx = engine.write().await?;
    let listing = worktrees::get(&mut tx, id).await?;
    if let Some(holds) = holds_against(&listing, action, tx.now)? {
        return Ok(Err(holds));
    }
    if by.is_none() && !engine.is_due(&mut tx, link, &listing).await? {
        return Ok(Err(Holds::default()));
    }
    let (deed, seq): (DeedId, _) = (new_id()?, tx.next_seq());
    tx.run(sql!(
        "INSERT INTO deeds (id, seq, worktree_id, action, person_id, created_at) VALUES (?, ?, ?, ?, ?, ?)",
        deed,
        seq,
        id,
        action,
        by.cloned(),
        tx.now
    ))
    .await?;
    let begun = Begun {
        deed: tx.one(sql!(SELECT_DEED).then(sql!(" WHERE d.id = ?", deed))).await?,
        subject: worktrees::subject(&mut tx, id, action == Action::Reclaim).await?,
    };
    // The automatic pass tries kept worktrees again and again, which nobody needs to watch.
    if by.is_some() {
        tx.announce();
    }
    tx.commit().await?;
    Ok(Ok(begun))
}

/// For a store that cannot be written, and so grants no lease either. The host's journal is the record
/// until there is room again.
pub async fn begin_unrecorded(
    engine: &Engine,
    id: &WorktreeId,
    action: Action,
) -> Result<Result<Begun, Holds>> {
    let mut db = engine.read().await?;
    if let Some(holds) = holds_against(&worktrees::get(&mut db, id).await?, action, engine.now())? {
        return Ok(Err(holds));
    }
    let reclaim_id = db.value(sql!("SELECT reclaim_id FROM worktrees WHERE id = ?", id)).await?.flatten();
    let deed = Deed { id: new_id()?, action, worktree_id: id.clone(), reclaim_id, person: None };
    Ok(Ok(Begun { deed, subject: worktrees::subject(&mut db, id, action == Action::Reclaim).await? }))
}

fn holds_against(listing: &Listing, action: Action, now: Time) -> Result<Option<Holds>> {
    check_state(listing, action)?;
    let holds = Holds::of(&listing.threads, now);
    let is_held = match action {
        Action::Reclaim => holds != Holds::default(),
        Action::FreeBuildOutput => !holds.running.is_empty(),
        _ => false,
    };
    Ok(is_held.then_some(holds))
}

pub async fn finish(engine: &Engine, link: &Link, deed: &Deed, outcome: Outcome) -> Result<()> {
    let (mut tx, id) = (engine.write_for(link).await?, &deed.worktree_id);
    tx.announce();
    if let Outcome::Attempted(attempt) = &outcome {
        worktrees::record_inspection(&mut tx, id, &attempt.inspection).await?;
    }
    let depth = worktrees::get(&mut tx, id).await?.worktree.depth.unwrap_or_default();
    let aside = match &outcome {
        Outcome::Attempted(attempt) => attempt.aside.clone(),
        _ => None,
    };
    let happened = match &outcome {
        Outcome::Attempted(attempt) => attempt.carried_out,
        Outcome::Journal(standing) => *standing == Standing::Reclaimed,
        Outcome::Done => true,
    };
    let (change, bytes, words) = match (deed.action, outcome) {
        (Action::Restore, Outcome::Journal(Standing::Restored(made))) => {
            (as_restored(&made), 0, "was restored".to_owned())
        }
        (Action::Reclaim, _) if happened => {
            let words = match &aside {
                Some(aside) if !aside.is_whole => {
                    format!("was reclaimed, which freed {}", size(aside.freed_bytes))
                }
                _ => "was reclaimed, and set aside".to_owned(),
            };
            (as_reclaimed(&deed.id, aside.clone()), aside.map_or(0, |aside| aside.freed_bytes), words)
        }
        (Action::FreeNow, _) if happened => (sql!("trouble = NULL"), 0, "had its space freed".to_owned()),
        (Action::FreeBuildOutput, _) if happened => (
            sql!("depth = NULL, depth_is_current = 0"),
            depth.build_bytes,
            format!("lost {} of build output", size(depth.build_bytes)),
        ),
        (Action::Unlock, _) if happened => (sql!("depth_is_current = 0"), 0, "was unlocked".to_owned()),
        (Action::Forget, _) if happened => (sql!("forgotten = 1"), 0, "was forgotten".to_owned()),
        _ => {
            tx.run(sql!("DELETE FROM deeds WHERE id = ?", deed.id)).await?;
            return tx.commit().await;
        }
    };
    tx.run(sql!("UPDATE worktrees SET ").then(change).then(sql!(" WHERE id = ?", id))).await?;
    let expires_at =
        matches!(deed.action, Action::Reclaim | Action::Forget).then_some(tx.now + RESTORABLE_FOR);
    tx.run(sql!(
        "UPDATE deeds SET done = 1, bytes = ?, created_at = ?, expires_at = ? WHERE id = ?",
        bytes,
        tx.now,
        expires_at,
        deed.id
    ))
    .await?;
    let by: Option<PersonId> =
        tx.value(sql!("SELECT person_id FROM deeds WHERE id = ? AND person_id IS NOT NULL", deed.id)).await?;
    let path: HostPath = tx.one::<(_,)>(sql!("SELECT path FROM worktrees WHERE id = ?", id)).await?.0;
    audit::record(
        &mut tx,
        by.as_ref(),
        Topic::Worktree,
        format!("{} the worktree {path}", deed.action.verb()),
    )
    .await?;
    let who = deed.person.as_ref().map_or("automatically".into(), |name| format!("by {name}"));
    tell_threads(&mut tx, id, &format!("{words} ({who})")).await?;
    tx.commit().await
}

/// Returns what to set in a worktree's row.
pub fn as_reclaimed(deed: &DeedId, aside: Option<Aside>) -> Sql {
    sql!(
        "state = 'reclaimed', reclaim_id = ?, aside = ?, trouble = NULL, forgotten = 0",
        deed,
        aside.map(Json)
    )
}

/// Returns what to set in a worktree's row.
pub fn as_restored(made: &Identity) -> Sql {
    sql!(
        "state = 'present', restored = 1, reclaim_id = NULL, aside = NULL, selected_by = NULL, depth = NULL, depth_is_current = 0, admin_dir = ?, made_ns = ?",
        made.admin_dir,
        made.made_ns
    )
}

/// Brings all that shows a worktree up to date with its row. `words` follow "The worktree".
pub async fn tell_threads(tx: &mut Tx<'_>, id: &WorktreeId, words: &str) -> Result<()> {
    tx.run(sql!(
        "UPDATE repos SET present = (SELECT COUNT(*) FROM worktrees WHERE repo_id = repos.id AND state = 'present') \
         WHERE id = (SELECT repo_id FROM worktrees WHERE id = ?)",
        id
    )).await?;
    let threads: Vec<ThreadId> = tx.column(sql!("SELECT id FROM threads WHERE worktree_id = ?", id)).await?;
    for thread in &threads {
        history::add_activity(tx, thread, &format!("[worktree] The worktree {words}.")).await?;
    }
    project(tx, threads).await
}

impl Engine {
    /// Settles, by the host's journal, every deed that was cut off. Gives what could not be settled.
    pub(crate) async fn settle_deeds(&self, link: &Scanning<'_>) -> Result<Vec<String>> {
        let cut_off: Vec<Deed> = self
            .read()
            .await?
            .all(sql!(SELECT_DEED).then(sql!(" WHERE d.done = 0 AND w.host_id = ?", link.id)))
            .await?;
        let mut errors = Vec::new();
        for deed in cut_off {
            match link.host.recover(deed.journal()).await {
                Ok(standing) => finish(self, link, &deed, Outcome::Journal(standing)).await?,
                Err(error) => errors.push(error.to_string()),
            }
        }
        Ok(errors)
    }
}

/// Whoever takes a lease is about to work in the thread's worktree.
pub async fn refuse_lease_unless_present(tx: &mut Tx<'_>, thread: &Thread) -> Result<()> {
    let Some(worktree) = &thread.worktree else { return Ok(()) };
    if tx
        .exists(sql!(
            "SELECT 1 FROM deeds WHERE worktree_id = ? AND done = 0 AND action <> ?",
            worktree.id,
            Action::Unlock
        ))
        .await?
    {
        return Err(Error::Conflict(
            "The thread's worktree is being reclaimed or restored. Try again in a moment.".into(),
        ));
    }
    if worktree.state == WorktreeState::Reclaimed
        && tx
            .exists(sql!("SELECT 1 FROM worktrees WHERE id = ? AND reclaim_id IS NOT NULL", worktree.id))
            .await?
    {
        return Err(Error::Conflict(format!(
            "The thread's worktree was reclaimed. Restore it first, on its page or with POST /api/v1/worktrees/{}/restore.",
            worktree.id
        )));
    }
    Ok(())
}

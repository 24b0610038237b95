//! What one person may see of a thread's words.

use crewdeck_model::brief::{redact, without_brief};
use crewdeck_model::id::{PersonId, ThreadId};
use crewdeck_model::thread::Thread;

use crate::store::tables::threads;
use crate::store::{Db, Sql};
use crate::{Caller, Error, Result};

/// A person who may read a thread's words. Each text passes through this before it leaves the engine.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Audience {
    Owner,
    Teammate,
}

impl Audience {
    /// Returns `None` when the thread's words are not shared with the caller.
    pub fn of(thread: &Thread, caller: &Caller) -> Option<Self> {
        if thread.owner_id == caller.id {
            return Some(Self::Owner);
        }
        thread.is_readable_by(&caller.id).then_some(Self::Teammate)
    }

    /// Returns `None` when the thread's evidence is not shared with the caller.
    pub fn of_evidence(thread: &Thread, caller: &Caller) -> Option<Self> {
        if thread.owner_id == caller.id {
            return Some(Self::Owner);
        }
        thread.shows_evidence_to(&caller.id).then_some(Self::Teammate)
    }

    /// Returns the text with its secrets masked, unless it is the reader's own.
    pub fn sees(self, text: String) -> String {
        match self {
            Self::Owner => text,
            Self::Teammate => redact(&text),
        }
    }
}

/// The one check before anything that was said leaves the engine.
pub async fn readable(db: &mut Db<'_>, caller: &Caller, id: &ThreadId) -> Result<(Thread, Audience)> {
    let thread = threads::get_untrashed(db, id).await?;
    match Audience::of(&thread, caller) {
        Some(reader) => Ok((thread, reader)),
        None => Err(Error::Forbidden(format!(
            "{} has not shared this thread's conversation. Ask them to share it on its page.",
            thread.owner
        ))),
    }
}

/// [`Thread::is_readable_by`], as a condition on `threads ht` and its owner `people hp`. A search
/// needs it before it cuts a page, and a test holds the two together.
pub fn is_readable(person: &PersonId) -> Sql {
    sql!("(hp.id = ? OR ht.trashed = 0 AND COALESCE(ht.shared, hp.shares_words) = 1)", person)
}

/// A thread's task and its last answer, which count as evidence.
#[derive(Debug, Default)]
pub struct Gist {
    pub task: Option<String>,
    pub answer: Option<String>,
}

/// A host that keeps its conversations sends these two with each session.
pub async fn gist(db: &mut Db<'_>, thread: &ThreadId, reader: Audience) -> Result<Gist> {
    let turn = |kind: &str| {
        sql!(
            "SELECT content FROM history WHERE thread_id = ? AND kind = ? AND withdrawn = 0 ORDER BY ",
            thread,
            kind
        )
    };
    let sent = |column| {
        sql!("SELECT ").then(column).then(sql!(" FROM agent_sessions WHERE thread_id = ? ORDER BY ", thread))
    };
    let either = sql!("SELECT COALESCE((")
        .then(turn("user").then(sql!("created_at, seq LIMIT 1), (")))
        .then(sent(sql!("task")).then(sql!("started_at LIMIT 1)), COALESCE((")))
        .then(turn("assistant").then(sql!("created_at DESC, seq DESC LIMIT 1), (")))
        .then(sent(sql!("answer")).then(sql!("last_at DESC LIMIT 1))")));
    let (task, answer): (Option<String>, Option<String>) = db.one(either).await?;
    Ok(Gist {
        task: task.as_deref().and_then(without_brief).map(|task| reader.sees(task)),
        answer: answer.map(|answer| reader.sees(answer)),
    })
}

#[cfg(test)]
mod tests {
    use crewdeck_model::thread::may_read;

    use super::*;
    use crate::store::Store;

    #[tokio::test]
    async fn the_condition_in_sql_agrees_with_the_rule_in_every_case() {
        let (store, _folder) = Store::temporary().await;
        let [owner, teammate] = ["u-1", "u-2"].map(|id| PersonId::from(id.to_owned()));
        for (for_all, trashed) in [(false, false), (false, true), (true, false), (true, true)] {
            for for_one in [None, Some(false), Some(true)] {
                for reader in [&owner, &teammate] {
                    let thread = sql!(
                        "SELECT 1 FROM (SELECT ? AS id, ? AS shares_words) hp, (SELECT ? AS shared, ? AS trashed) ht WHERE ",
                        owner,
                        for_all,
                        for_one,
                        trashed
                    );
                    let found = store.read().await.unwrap().exists(thread.then(is_readable(reader))).await;
                    let expected = may_read(reader, &owner, for_one.unwrap_or(for_all), trashed);
                    assert_eq!(found.unwrap(), expected, "{reader} {for_all} {for_one:?} {trashed}");
                }
            }
        }
    }
}

//! The `audit` table: who did what. An entry commits with the change that it tells of.

use crewdeck_model::id::PersonId;
use crewdeck_model::limits::TITLE_CHARS;
use crewdeck_model::text::quoted;
use crewdeck_model::thread::Thread;

use crate::Result;
use crate::store::Tx;

#[derive(Debug, Clone, Copy)]
pub enum Topic {
    Watch,
    Thread,
    Worktree,
    Sharing,
    People,
    Access,
    Settings,
    Github,
}

pub const TOPICS: [&str; 8] =
    ["watch", "thread", "worktree", "sharing", "people", "access", "settings", "github"];

/// `words` follow the person's name.
pub async fn record(tx: &mut Tx<'_>, by: Option<&PersonId>, topic: Topic, words: String) -> Result<()> {
    begin(tx, by, topic, words).await.map(drop)
}

/// Records something whose outcome is not known yet. Returns the entry's number, for [`reword`].
pub async fn begin(tx: &mut Tx<'_>, by: Option<&PersonId>, topic: Topic, words: String) -> Result<i64> {
    let seq = tx.next_seq();
    tx.run(sql!(
        "INSERT INTO audit (seq, person_id, topic, words, created_at) VALUES (?, ?, ?, ?, ?)",
        seq,
        by.cloned(),
        TOPICS[topic as usize],
        words,
        tx.now
    ))
    .await?;
    Ok(seq)
}

pub async fn reword(tx: &mut Tx<'_>, seq: i64, words: String) -> Result<()> {
    tx.run(sql!("UPDATE audit SET words = ? WHERE seq = ?", words, seq)).await.map(drop)
}

/// A thread by its title and its id, since titles change.
pub fn named(thread: &Thread) -> String {
    format!("{} ({})", quoted(&thread.title, TITLE_CHARS), thread.id)
}

//! Finding threads by what was said. A search word holds no space, so it is in a turn exactly when it
//! is in one of that turn's words, and a thread's distinct words are far less to read than its turns.

use std::collections::HashSet;

use crewdeck_model::id::ThreadId;

use crate::store::{Sql, Tx, like};
use crate::{Caller, Result};

/// A word is distinct only within its piece, so that adding a turn costs the same in any thread.
const PIECE_BYTES: usize = 256 << 10;

pub(super) async fn add<'a>(
    tx: &mut Tx<'_>,
    thread: &ThreadId,
    turns: impl Iterator<Item = &'a str>,
) -> Result<()> {
    let said: Vec<_> = turns.map(str::to_lowercase).collect();
    if said.is_empty() {
        return Ok(());
    }
    let last = sql!(
        "SELECT piece, words FROM history_words WHERE thread_id = ? ORDER BY piece DESC LIMIT 1",
        thread
    );
    let (piece, stored): (i64, String) = tx.optional(last).await?.unwrap_or_default();
    let mut known: HashSet<_> = stored.split(' ').collect();
    let new: Vec<_> =
        said.iter().flat_map(|turn| turn.split_whitespace()).filter(|word| known.insert(word)).collect();
    let (piece, words) = match new.join(" ") {
        new if new.is_empty() => return Ok(()),
        new if stored.len() < PIECE_BYTES => (piece, format!("{stored} {new}")),
        new => (piece + 1, new),
    };
    tx.run(sql!(
        "INSERT INTO history_words (thread_id, piece, words) VALUES (?, ?, ?) ON CONFLICT (thread_id, piece) DO UPDATE SET words = excluded.words",
        thread, piece, words
    )).await.map(drop)
}

/// Selects the ids of the threads in which it was said, of those that the caller may read.
pub fn threads_saying(caller: &Caller, word: &str) -> Sql {
    sql!("SELECT hw.thread_id FROM history_words hw JOIN threads ht ON ht.id = hw.thread_id JOIN people hp ON hp.id = ht.owner_id WHERE ")
        .then(super::is_readable(caller))
        .then(sql!(" AND hw.words LIKE ? ESCAPE '\\'", like(&word.to_lowercase())))
}

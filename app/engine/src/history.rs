//! Each thread's record, which is only ever added to.

use crewdeck_model::id::{MessageId, ThreadId};

use crate::Result;
use crate::ids::new_id;
use crate::store::Tx;

/// Something that happened to the thread. It is not a person's message, so it never delays settling.
pub async fn add_activity(tx: &mut Tx<'_>, thread: &ThreadId, text: &str) -> Result<()> {
    let seq = tx.next_seq();
    let id: MessageId = new_id()?;
    tx.run(sql!("INSERT INTO history (seq, thread_id, id, kind, content, created_at) VALUES (?, ?, ?, 'activity', ?, ?)", seq, thread, id, text, tx.now)).await.map(drop)
}

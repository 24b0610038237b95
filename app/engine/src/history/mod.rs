//! Each thread's record. It is only ever added to, until its owner purges it.

mod append;
mod brief;
mod post;
mod purge;
mod read;
mod reader;
mod share;
mod words;
mod workspace;

use crewdeck_model::id::ThreadId;
use crewdeck_model::thread::Thread;

pub(crate) use self::append::{add_activity, add_entries, note_human};
pub use self::post::Posted;
pub(crate) use self::post::{add_turns, check_content};
pub(crate) use self::purge::{drop_purged, is_purged};
pub use self::read::{Message, Story, ToolUse};
pub(crate) use self::reader::Reader;
pub(crate) use self::share::share;
pub(crate) use self::words::threads_saying;
pub(crate) use self::workspace::{Freshness, Workspaces};
use crate::store::Db;
use crate::{Caller, Error, Result, threads};

/// The one check before anything that was said leaves the engine.
pub(crate) async fn readable(db: &mut Db<'_>, caller: &Caller, id: &ThreadId) -> Result<(Thread, Reader)> {
    let thread = threads::get_untrashed(db, id).await?;
    match Reader::of(&thread, caller) {
        Some(reader) => Ok((thread, reader)),
        None => Err(Error::Forbidden(format!(
            "{} has not shared this thread's conversation. Ask them to share it on its page.",
            thread.owner
        ))),
    }
}

/// [`Thread::is_readable_by`], as a condition on `threads ht` and its owner `people hp`.
fn is_readable(caller: &Caller) -> crate::store::Sql {
    sql!("(hp.id = ? OR ht.trashed = 0 AND COALESCE(ht.shared, hp.shares_words) = 1)", caller.id)
}

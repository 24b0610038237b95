//! All that is stored about one person, for that person.

use crewdeck_model::Time;
use crewdeck_model::comment::Comment;
use crewdeck_model::history::Kind;
use crewdeck_model::thread::Thread;

use super::{Caller, Credential};
use crate::audit::AuditEntry;
use crate::store::tables::{comments, threads};
use crate::{Engine, Result, audit, boxed, steps};

pub struct Export {
    pub events: Vec<UsageEvent>,
    pub tokens: Vec<Credential>,
    pub sessions: Vec<Credential>,
    /// What they did.
    pub audit: Vec<AuditEntry>,
    /// Each thread with its turns, including the threads in the trash.
    pub threads: Vec<(Thread, Vec<Turn>)>,
    /// The review comments that they wrote, drafts too.
    pub comments: Vec<Comment>,
}

row_struct! {
    pub struct UsageEvent {
        pub browser: String,
        pub kind: String,
        pub name: String,
        pub milliseconds: Option<u64>,
        pub created_at: Time,
    }
}

row_struct! {
    pub struct Turn {
        pub kind: Kind,
        pub content: String,
        pub created_at: Time,
    }
}

impl Engine {
    #[boxed]
    pub async fn export(&self, caller: &Caller) -> Result<Export> {
        let own =
            |passes: Vec<Credential>| passes.into_iter().filter(|pass| pass.person == caller.name).collect();
        let tokens = own(self.tokens(caller).await?);
        let sessions = own(self.sessions(caller).await?);
        let mut db = self.read().await?;
        let threads =
            db.all(threads::select().then(sql!(" WHERE t.owner_id = ? ORDER BY t.seq", caller.id))).await?;
        let mut with_turns = Vec::new();
        for thread in steps::threads::seen_by(caller, threads) {
            let turns = sql!(
                "SELECT kind, content, created_at FROM history \
                 WHERE thread_id = ? AND kind IN ('user', 'assistant') ORDER BY created_at, seq",
                thread.id
            );
            with_turns.push((thread, db.all(turns).await?));
        }
        Ok(Export {
            events: db
                .all(sql!("SELECT * FROM usage_events WHERE person_id = ? ORDER BY created_at", caller.id))
                .await?,
            tokens,
            sessions,
            audit: db
                .all(audit::select().then(sql!(" AND a.person_id = ? ORDER BY a.seq", caller.id)))
                .await?,
            threads: with_turns,
            comments: comments::load(&mut db, sql!("c.author_id = ?", caller.id)).await?,
        })
    }
}

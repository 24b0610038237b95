//! New threads.

use crewdeck_model::id::{HostId, PersonId, ThreadId, WorktreeId};
use crewdeck_model::limits::TITLE_CHARS;
use crewdeck_model::person::Need;
use crewdeck_model::text::{one_line, quoted};
use crewdeck_model::thread::{Thread, TitleSource};

use super::change::checked_title;
use super::{ThreadChange, get, twins};
use crate::Error;
use crate::fleet::{Errand, Link};
use crate::host::NewWorktree;
use crate::ids::new_id;
use crate::people::local_host;
use crate::repos::resolve_path;
use crate::store::Tx;
use crate::{Caller, Engine, Result, prs};

#[derive(Debug, Clone, Default, serde::Serialize, serde::Deserialize)]
pub struct NewThread {
    pub title: String,
    pub lead_id: Option<ThreadId>,
    /// A worktree's path or id.
    pub worktree: Option<String>,
    pub pr_url: Option<String>,
    pub archived: bool,
    /// `None` leaves it to the arming rule.
    pub watched: Option<bool>,
    /// Refuses to make a second thread for a worktree or a PR.
    pub only_if_first: bool,
}

impl Engine {
    pub async fn create_thread(&self, caller: &Caller, new: NewThread) -> Result<Thread> {
        caller.require(Need::Member, "create a thread")?;
        let mut db = self.read().await?;
        let local = local_host(&mut db).await?.id;
        // Machines have paths in common, so a path means one of the caller's own, or else the server's.
        let known: Option<(WorktreeId, HostId)> = db.optional(sql!(
            "SELECT w.id, w.host_id FROM worktrees w JOIN hosts h ON h.id = w.host_id WHERE w.state = 'present' \
             AND (w.id = ? OR w.path = ? AND h.is_local = 0 AND h.owner_id = ?) ORDER BY w.seq DESC",
            new.worktree, new.worktree, caller.id
        )).await?;
        drop(db);
        let id = match (known, &new.worktree) {
            (Some((worktree, host)), _) => self.insert_thread(caller, new, &host, Some(&worktree)).await?,
            (None, None) => self.insert_thread(caller, new, &local, None).await?,
            (None, Some(_)) => {
                self.on_host(&local, Errand::CreateThread { by: caller.id.clone(), new, make: None }).await?
            }
        };
        Ok(get(&mut self.read().await?, &id).await?.seen_by(&caller.id))
    }

    /// A worktree that was made since the last pass is found by a scan of its own.
    pub(crate) async fn create_at_path(
        &self,
        link: &Link,
        caller: &Caller,
        new: NewThread,
        make: Option<NewWorktree>,
    ) -> Result<ThreadId> {
        // Held so that a pass cannot give the worktree a second thread.
        let (scanning, name) = (link.scanning().await, new.worktree.as_deref().unwrap_or_default());
        checked_title(&new.title)?;
        let path = match make {
            Some(make) => {
                Some(link.host.add_worktree(make).await.map_err(|error| Error::Conflict(error.to_string()))?)
            }
            None => resolve_path(&*link.host, name).await?,
        };
        if path.is_some() {
            self.scan(&scanning).await?;
        }
        let found = sql!(
            "SELECT id FROM worktrees WHERE host_id = ? AND state = 'present' AND path = ? ORDER BY seq DESC",
            link.id,
            path
        );
        let worktree: WorktreeId = self.read().await?.value(found).await?.ok_or_else(|| {
            Error::Invalid(format!(
                "{} is not a worktree of a repository that Crewdeck scans. Give the full path that `git worktree list` prints, or add its repository in settings.",
                quoted(name, 200)
            ))
        })?;
        self.insert_thread(caller, new, &link.id, Some(&worktree)).await
    }

    async fn insert_thread(
        &self,
        caller: &Caller,
        new: NewThread,
        host: &HostId,
        worktree: Option<&WorktreeId>,
    ) -> Result<ThreadId> {
        let title = checked_title(&new.title)?;
        let change = ThreadChange {
            title: Some(title.clone()),
            lead_id: new.lead_id.map(Some),
            pr_url: new.pr_url.map(Some),
            archived: Some(new.archived),
            watched: new.watched,
            ..ThreadChange::default()
        };
        let change = self.check_change(change).await?;
        let mut tx = self.write().await?;
        let placeholder = match worktree {
            Some(worktree) => twins::placeholder(&mut tx, worktree, &caller.id).await?,
            None => None,
        };
        if new.only_if_first {
            let pr = match change.pr() {
                Some(pr) => prs::find(&mut tx, pr).await?,
                None => None,
            };
            let twins = twins::of(&mut tx, worktree, pr.as_ref()).await?;
            if let Some(twin) = twins.into_iter().find(|twin| Some(&twin.id) != placeholder.as_ref()) {
                let shared = if pr.is_some() && twin.pr.as_ref().map(|pr| &pr.id) == pr.as_ref() {
                    "pull request"
                } else {
                    "worktree"
                };
                return Err(Error::Conflict(format!(
                    "That {shared} already has the thread {}. Use that one, or tick the box for a second thread.",
                    quoted(&twin.seen_by(&caller.id).title, TITLE_CHARS)
                )));
            }
        }
        let id = match placeholder {
            Some(id) => id,
            None => {
                Birth { title: &title, title_source: TitleSource::Person, owner: &caller.id, host, worktree }
                    .insert(&mut tx)
                    .await?
            }
        };
        let thread = get(&mut tx, &id).await?;
        change.apply(&mut tx, caller, thread).await?;
        tx.commit().await?;
        Ok(id)
    }
}

pub(crate) struct Birth<'a> {
    pub title: &'a str,
    pub title_source: TitleSource,
    pub owner: &'a PersonId,
    pub host: &'a HostId,
    pub worktree: Option<&'a WorktreeId>,
}

impl Birth<'_> {
    /// The caller puts it on the board.
    pub async fn insert(self, tx: &mut Tx<'_>) -> Result<ThreadId> {
        let (id, seq): (ThreadId, _) = (new_id()?, tx.next_seq());
        tx.run(sql!(
            "INSERT INTO threads (id, seq, title, title_source, owner_id, host_id, worktree_id, created_at) VALUES (?, ?, ?, ?, ?, ?, ?, ?)",
            id, seq, one_line(self.title, TITLE_CHARS), self.title_source, self.owner, self.host, self.worktree.cloned(), tx.now
        )).await?;
        if let Some(worktree) = self.worktree {
            tx.run(sql!(
                "UPDATE worktrees SET thread_id = COALESCE(thread_id, ?), search_at = ?, awaits_search = 1 WHERE id = ?",
                id,
                tx.now,
                worktree
            ))
            .await?;
        }
        Ok(id)
    }
}

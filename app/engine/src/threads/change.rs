//! Edits to a thread.

use crewdeck_model::brief::redact;
use crewdeck_model::id::{PrId, ThreadId};
use crewdeck_model::limits::TITLE_CHARS;
use crewdeck_model::person::Need;
use crewdeck_model::pr::PrRef;
use crewdeck_model::text::{one_line, quoted};
use crewdeck_model::thread::{Thread, TitleSource};

use super::{get, get_untrashed, link};
use crate::audit::{self, Topic};
use crate::board::project;
use crate::github::GitHub;
use crate::store::Tx;
use crate::watch::arming;
use crate::{Caller, Engine, Error, Result, history, prs};

/// A field that is `None` stays as it is; `Some(None)` clears it.
#[derive(Debug, Clone, Default)]
pub struct ThreadChange {
    pub title: Option<String>,
    pub lead_id: Option<Option<ThreadId>>,
    pub pr_url: Option<Option<String>>,
    pub archived: Option<bool>,
    pub pinned: Option<bool>,
    pub watched: Option<bool>,
    pub settled: Option<Option<bool>>,
    pub shared: Option<Option<bool>>,
}

/// A change whose title and PR are known to be sound.
pub(super) struct CheckedChange {
    change: ThreadChange,
    pr: Option<Option<PrRef>>,
}

impl Engine {
    /// All of the change happens, or none of it.
    pub async fn change_thread(
        &self,
        caller: &Caller,
        id: &ThreadId,
        change: ThreadChange,
    ) -> Result<Thread> {
        // A viewer can still take back what they shared as a member.
        if change.shared.is_none() || change.watched.is_some() {
            caller.require(Need::Member, "change a thread")?;
        }
        let checked = self.check_change(change).await?;
        let mut tx = self.write().await?;
        let thread = get_untrashed(&mut tx, id).await?;
        let ThreadChange { title, lead_id, pr_url, archived, pinned, watched: _, settled, shared } =
            &checked.change;
        if let Some(shared) = shared {
            history::share(&mut tx, caller, &thread, *shared).await?;
        }
        if lead_id.is_some() {
            caller.require(Need::Owner(&thread.owner_id), "set a thread's lead")?;
        }
        if title.is_some() || pr_url.is_some() || archived.is_some() || pinned.is_some() || settled.is_some()
        {
            caller.require(Need::OwnerOrAdmin(&thread.owner_id), "edit a thread")?;
        }
        let thread = checked.apply(&mut tx, caller, thread).await?;
        tx.commit().await?;
        Ok(thread.seen_by(&caller.id))
    }

    /// Nothing is deleted. A thread in the trash is not polled, and hears and tells nothing.
    pub async fn set_trashed(&self, caller: &Caller, id: &ThreadId, trashed: bool) -> Result<Thread> {
        let mut tx = self.write().await?;
        let thread = get(&mut tx, id).await?;
        caller.require(Need::OwnerOrAdmin(&thread.owner_id), "trash or restore a thread")?;
        if thread.trashed != trashed {
            let name = audit::named(&thread);
            tx.run(sql!("UPDATE threads SET trashed = ? WHERE id = ?", trashed, id)).await?;
            if trashed {
                crate::runs::stop_where(&mut tx, sql!("thread_id = ?", id)).await?;
            }
            let its_prs: Vec<PrId> = tx
                .column(sql!("SELECT pr_id FROM thread_prs WHERE thread_id = ? AND detached = 0", id))
                .await?;
            prs::make_due(&mut tx, &its_prs).await?;
            prs::outdate_unless_polled(&mut tx, &its_prs).await?;
            project_with_workers(&mut tx, id).await?;
            let words = format!("{} the thread {name}", if trashed { "trashed" } else { "restored" });
            audit::record(&mut tx, Some(&caller.id), Topic::Thread, words).await?;
        }
        let thread = get(&mut tx, id).await?;
        tx.commit().await?;
        self.tick_soon();
        Ok(thread.seen_by(&caller.id))
    }

    /// Takes a PR off a thread for good, whether it is the current one or an earlier one.
    pub async fn detach_pr(&self, caller: &Caller, id: &ThreadId, pr: &PrId) -> Result<()> {
        let mut tx = self.write().await?;
        caller.require(Need::OwnerOrAdmin(&get_untrashed(&mut tx, id).await?.owner_id), "edit a thread")?;
        link::detach(&mut tx, id, pr).await?;
        project(&mut tx, vec![id.clone()]).await?;
        tx.commit().await
    }

    pub(super) async fn check_change(&self, mut change: ThreadChange) -> Result<CheckedChange> {
        change.title = change.title.as_deref().map(checked_title).transpose()?;
        let parse = |url: &Option<String>| url.as_deref().map(PrRef::from_url).transpose();
        let pr = change
            .pr_url
            .as_ref()
            .map(parse)
            .transpose()
            .map_err(|error| Error::Invalid(error.to_string()))?;
        if let Some(Some(pr)) = &pr
            && !self.0.github.knows(&pr.repo.host).await
        {
            return Err(Error::Invalid(GitHub::unknown_host(&pr.repo.host)));
        }
        Ok(CheckedChange { change, pr })
    }
}

impl CheckedChange {
    pub fn pr(&self) -> Option<&PrRef> {
        self.pr.as_ref()?.as_ref()
    }

    pub async fn apply(self, tx: &mut Tx<'_>, caller: &Caller, thread: Thread) -> Result<Thread> {
        let (change, id) = (self.change, &thread.id);
        if let Some(title) = change.title {
            tx.run(sql!(
                "UPDATE threads SET title = ?, title_source = ? WHERE id = ?",
                title,
                TitleSource::Person,
                id
            ))
            .await?;
        }
        let (archived, pinned) =
            (change.archived.unwrap_or(thread.archived), change.pinned.unwrap_or(thread.pinned));
        let settled = change.settled.unwrap_or(thread.settled_choice);
        tx.run(sql!(
            "UPDATE threads SET archived = ?, pinned = ?, settled_choice = ? WHERE id = ?",
            archived,
            pinned,
            settled,
            id
        ))
        .await?;
        // Before the lead and the PR, which would arm it.
        if let Some(watched) = change.watched {
            arming::switch(tx, caller, &thread, watched).await?;
        }
        if let Some(lead) =
            change.lead_id.filter(|lead| lead.as_ref() != thread.lead.as_ref().map(|lead| &lead.id))
        {
            set_lead(tx, id, lead).await?;
        }
        match (self.pr, &thread.pr) {
            (Some(Some(pr)), _) => {
                let pr = prs::find_or_add(tx, &pr, None).await?;
                link::choose(tx, id, &pr).await?;
            }
            (Some(None), Some(current)) => link::detach(tx, id, &current.id).await?,
            _ => {}
        }
        match archived == thread.archived {
            true => project(tx, vec![id.clone()]).await?,
            false => project_with_workers(tx, id).await?,
        }
        get(tx, id).await
    }
}

pub(crate) async fn set_lead(tx: &mut Tx<'_>, id: &ThreadId, lead: Option<ThreadId>) -> Result<()> {
    if let Some(lead) = &lead {
        match tx.value(sql!("SELECT trashed FROM threads WHERE id = ?", lead)).await? {
            None => {
                return Err(Error::Invalid(format!(
                    "There is no thread {} to be the lead. Give a thread's id.",
                    quoted(lead.as_str(), 40)
                )));
            }
            Some(true) => {
                return Err(Error::Invalid(format!(
                    "The lead {lead} is in the trash. Restore it, or choose another."
                )));
            }
            Some(false) => {}
        }
        let above = sql!(
            "WITH RECURSIVE above (id) AS (SELECT id FROM threads WHERE id = ? \
                UNION SELECT t.lead_id FROM threads t JOIN above ON t.id = above.id WHERE t.lead_id IS NOT NULL) \
             SELECT 1 FROM above WHERE id = ?",
            lead,
            id
        );
        if tx.exists(above).await? {
            return Err(Error::Invalid(
                "That lead would make a cycle: it is this thread, or works under it. Choose another lead."
                    .into(),
            ));
        }
    }
    tx.run(sql!("UPDATE threads SET lead_id = ? WHERE id = ?", lead, id)).await?;
    arming::arm_worker(tx, id).await?;
    arming::change_recipient(tx, id).await
}

/// For a change in whether a lead is live.
async fn project_with_workers(tx: &mut Tx<'_>, id: &ThreadId) -> Result<()> {
    let threads = tx.column(sql!("SELECT id FROM threads WHERE id = ? OR lead_id = ?", id, id)).await?;
    project(tx, threads).await
}

pub(super) fn checked_title(title: &str) -> Result<String> {
    let length = title.trim().chars().count();
    if length > TITLE_CHARS {
        return Err(Error::Invalid(format!(
            "The title is too long: it has {length} characters, and the limit is {TITLE_CHARS}. Shorten it."
        )));
    }
    // A title reaches the whole team, and its chat.
    Some(one_line(&redact(title), TITLE_CHARS))
        .filter(|title| !title.trim().is_empty())
        .ok_or(Error::Invalid("The title is empty. Say in a few words what the thread is for.".into()))
}

//! Making and editing a thread, with all that follows for its watch and its PRs.

use crewdeck_github::GitHub;
use crewdeck_model::brief::redact;
use crewdeck_model::id::{HostId, ThreadId, WorktreeId};
use crewdeck_model::limits::TITLE_CHARS;
use crewdeck_model::pr::PrRef;
use crewdeck_model::text::{one_line, quoted};
use crewdeck_model::thread::{Thread, TitleSource};

use super::{binding, twins};
use crate::services::Services;
use crate::steps::arming;
use crate::store::tables::prs;
use crate::store::tables::threads::{NewThreadRow, get};
use crate::store::{Tx, tables};
use crate::{Caller, Error, Result, boxed};

/// A field that is `None` stays as it is; `Some(None)` clears it.
#[derive(Debug, Clone, Default)]
pub struct ThreadChange {
    pub title: Option<String>,
    pub lead_id: Option<Option<ThreadId>>,
    pub pr_url: Option<Option<String>>,
    pub archived: Option<bool>,
    pub pinned: Option<bool>,
    pub watched: Option<bool>,
    pub tells_workers: Option<bool>,
    pub settled: Option<Option<bool>>,
    pub shared: Option<Option<bool>>,
    pub evidence_shared: Option<Option<bool>>,
}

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

/// A change whose title and PR are known to be sound.
pub struct CheckedChange {
    pub change: ThreadChange,
    pr: Option<Option<PrRef>>,
}

pub async fn check_change(github: &GitHub, mut change: ThreadChange) -> Result<CheckedChange> {
    change.title = change.title.as_deref().map(checked_title).transpose()?;
    let parse = |url: &Option<String>| url.as_deref().map(PrRef::from_url).transpose();
    let pr =
        change.pr_url.as_ref().map(parse).transpose().map_err(|error| Error::Invalid(error.to_string()))?;
    if let Some(Some(pr)) = &pr
        && !github.knows(&pr.repo.host).await
    {
        return Err(Error::Invalid(GitHub::unknown_host(&pr.repo.host)));
    }
    Ok(CheckedChange { change, pr })
}

impl CheckedChange {
    pub fn pr(&self) -> Option<&PrRef> {
        self.pr.as_ref()?.as_ref()
    }

    #[boxed]
    pub async fn apply(self, tx: &mut Tx<'_>, caller: &Caller, thread: Thread) -> Result<()> {
        let change = self.change;
        let id = &thread.id;
        if let Some(title) = change.title {
            tables::threads::set_title(tx, id, &title, TitleSource::Person).await?;
        }
        let archived = change.archived.unwrap_or(thread.archived);
        let pinned = change.pinned.unwrap_or(thread.pinned);
        let settled = change.settled.unwrap_or(thread.settled_choice);
        tables::threads::set_placement(tx, id, pinned, settled).await?;
        tables::threads::set_archived(tx, id, archived).await?;
        if let Some(tells_workers) = change.tells_workers {
            tables::threads::set_tells_workers(tx, id, tells_workers).await?;
        }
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
                binding::choose(tx, id, &pr).await?;
            }
            (Some(None), Some(current)) => binding::detach(tx, id, &current.id).await?,
            _ => {}
        }
        Ok(())
    }
}

#[boxed]
pub async fn create(
    services: &Services,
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
    let change = check_change(&services.github, change).await?;
    let mut tx = services.store.write().await?;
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
            NewThreadRow {
                title: &title,
                title_source: TitleSource::Person,
                owner: &caller.id,
                host,
                worktree,
            }
            .insert(&mut tx)
            .await?
        }
    };
    let thread = get(&mut tx, &id).await?;
    change.apply(&mut tx, caller, thread).await?;
    tx.commit().await?;
    Ok(id)
}

#[boxed]
pub async fn set_lead(tx: &mut Tx<'_>, id: &ThreadId, lead: Option<ThreadId>) -> Result<()> {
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
            "WITH RECURSIVE above (id) AS (SELECT id FROM threads WHERE id = ? UNION SELECT t.lead_id \
                 FROM threads t JOIN above ON t.id = above.id WHERE t.lead_id IS NOT NULL) \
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
    tables::threads::set_lead(tx, id, lead).await?;
    tables::threads::watch_if_worker(tx, id).await?;
    arming::change_recipient(tx, id).await
}

pub fn checked_title(title: &str) -> Result<String> {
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

pub fn seen_by(caller: &Caller, threads: Vec<Thread>) -> Vec<Thread> {
    threads.into_iter().map(|thread| thread.seen_by(&caller.id)).collect()
}

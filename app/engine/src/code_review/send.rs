//! Getting comments to the agent. Only a thread's owner spends its money, so a teammate's wait for that person.

use std::collections::HashMap;

use crewdeck_model::comment::{Comment, CommentState, Exchange, PersonalNews, message};
use crewdeck_model::id::{CommentId, PrId, RunId};
use crewdeck_model::person::Need;
use crewdeck_model::pr::PullRequest;
use crewdeck_model::text::counted;
use crewdeck_model::thread::Thread;
use crewdeck_model::watch::waking::Switch;

use super::CodeAccess;
use super::marks::note_reviewed;
use super::summary::{recipient, threads_of};
use crate::history::Posted;
use crate::runs::{self, NewRun};
use crate::steps::{exchange, wakes};
use crate::store::tables::audit::{self, Topic};
use crate::store::tables::{comments, digests, people, personal_notices, prs};
use crate::store::{Db, Tx};
use crate::{Caller, Engine, Error, Result, boxed};

impl Engine {
    /// Sends the caller's drafts as one message, and returns them. That also marks `head` as reviewed, or else the
    /// commit of the newest draft. With no drafts, nothing happens.
    #[boxed]
    pub async fn send_comments(
        &self,
        caller: &Caller,
        id: &PrId,
        head: Option<&str>,
    ) -> Result<Vec<Comment>> {
        caller.require(Need::Member, "send comments")?;
        let summary = self.pr_summary(caller, id).await?;
        let placed = self.comments(caller, id).await?;
        let head = head.map(|head| summary.push(head)).transpose()?.map(|push| push.head);

        let mut tx = self.write().await?;
        let drafts = reload(&mut tx, id, &placed, |comment| comment.is_draft_of(&caller.id)).await?;
        let Some(newest) = drafts.iter().rfind(|draft| !draft.is_shared).or(drafts.last()) else {
            return Ok(drafts);
        };
        if let Some(head) = head.as_ref().or((!newest.is_shared).then_some(&newest.head)) {
            note_reviewed(&mut tx, caller, id, head).await?;
        }
        hand_over(&mut tx, caller, id, &drafts).await?;
        let sent =
            reload(&mut tx, id, &placed, |comment| drafts.iter().any(|draft| draft.id == comment.id)).await?;
        tx.commit().await?;
        Ok(sent)
    }

    /// The owner's click. It takes only the comments that it names, since others may have come after they looked.
    #[boxed]
    pub async fn release_comments(&self, caller: &Caller, id: &PrId, ids: &[CommentId]) -> Result<()> {
        let placed = self.comments(caller, id).await?;
        let mut tx = self.write().await?;
        let thread = load_recipient(&mut tx, id).await?;
        caller.require(Need::Owner(&thread.owner_id), "send a teammate's comments to a thread's agent")?;
        let waiting = reload(&mut tx, id, &placed, |comment| {
            comment.state == CommentState::Waiting && ids.contains(&comment.id)
        })
        .await?;
        if !waiting.is_empty() {
            let pr = prs::get(&mut tx, id).await?;
            deliver(&mut tx, caller, &pr, &thread, &waiting).await?;
        }
        tx.commit().await
    }
}

/// Delivers drafts to the agent, or has them wait for its owner.
pub(crate) async fn hand_over(tx: &mut Tx<'_>, caller: &Caller, id: &PrId, drafts: &[Comment]) -> Result<()> {
    let pr = prs::get(tx, id).await?;
    let thread = load_recipient(tx, id).await?;
    if thread.owner_id == caller.id {
        deliver(tx, caller, &pr, &thread, drafts).await?;
    } else if let Some(owner) = owner_who_allows(tx, caller, &pr, &thread).await? {
        let run = deliver(tx, &owner, &pr, &thread, drafts).await?;
        digests::count_wake(tx, &thread, run.as_str(), caller.id.as_str()).await?;
    } else {
        comments::share(tx, drafts, CommentState::Waiting, Some(&thread.id), None).await?;
        personal_notices::insert(tx, &thread.owner_id, id, PersonalNews::CommentsWait, Some(&caller.id))
            .await?;
        exchange::settle(tx, id).await?;
    }
    Ok(())
}

/// Following lines needs git, which no transaction waits for. So this reads the comments again, and gives them
/// the places that were found before.
pub(crate) async fn reload(
    db: &mut Db<'_>,
    pr: &PrId,
    placed: &[Comment],
    is_wanted: impl Fn(&Comment) -> bool,
) -> Result<Vec<Comment>> {
    let placed: HashMap<_, _> = placed.iter().map(|comment| (&comment.id, comment)).collect();
    let mut stored = comments::load(db, sql!("c.pr_id = ?", pr)).await?;
    stored.retain(is_wanted);
    for comment in &mut stored {
        if let Some(earlier) = placed.get(&comment.id) {
            comment.place = earlier.place.clone();
        }
        comment.code = super::places::masked_code(&comment.code);
    }
    Ok(stored)
}

async fn load_recipient(db: &mut Db<'_>, pr: &PrId) -> Result<Thread> {
    let thread = recipient(&threads_of(db, pr).await?).cloned();
    thread.ok_or(Error::Conflict(
        "This pull request has no agent here, since no thread of it has a worktree. Copy the comments as a prompt, on its page.".into(),
    ))
}

/// Returns the thread's owner if this reviewer's comments may start its agent now, within the owner's daily cap.
async fn owner_who_allows(
    tx: &mut Tx<'_>,
    reviewer: &Caller,
    pr: &PullRequest,
    thread: &Thread,
) -> Result<Option<Caller>> {
    let allowed = sql!(
        "SELECT 1 FROM allowed_reviewers a JOIN people p ON p.id = a.owner_id \
         WHERE a.owner_id = ? AND a.reviewer_id = ? AND p.removed_at IS NULL",
        thread.owner_id,
        reviewer.id
    );
    if !tx.exists(allowed).await? {
        return Ok(None);
    }
    let owner = people::get(tx, &thread.owner_id).await?;
    let (terms, _) = wakes::terms(tx, &owner.id).await?;
    let now = tx.now;
    let may = terms.state != Switch::Paused
        && !thread.archived
        && pr.is_unfinished()
        && wakes::used(tx, &owner.id, now).await? < terms.per_day
        && !CodeAccess::of(tx, &owner, &pr.reference.repo).await?.is_refused()
        && crate::steps::budget::stop(tx, thread).await?.is_none()
        && runs::check_may_run(tx, &owner, thread).await.is_ok();
    Ok(may.then_some(owner))
}

/// The run and the comments' new state commit together, so they are delivered once.
#[boxed]
async fn deliver(
    tx: &mut Tx<'_>,
    owner: &Caller,
    pr: &PullRequest,
    thread: &Thread,
    comments: &[Comment],
) -> Result<RunId> {
    let turns = vec![Posted { id: None, content: message(&pr.reference, comments, true) }];
    let run = runs::queue(tx, owner, thread, NewRun { turns, ..NewRun::default() }).await?;
    let run = run.ok_or(Error::Conflict("The message could not be queued. Try again.".into()))?.id;
    mark_sent(tx, &pr.id, comments, Some(thread), Some(&run)).await?;
    let words =
        format!("had {} sent to {}", counted(comments.len() as u64, "review comment"), audit::named(thread));
    audit::record(tx, Some(&owner.id), Topic::Thread, words).await?;
    Ok(run)
}

pub(super) async fn mark_sent(
    tx: &mut Tx<'_>,
    pr: &PrId,
    sent: &[Comment],
    thread: Option<&Thread>,
    run: Option<&RunId>,
) -> Result<()> {
    comments::share(tx, sent, CommentState::Sent, thread.map(|thread| &thread.id), run).await?;
    prs::set_exchange(tx, pr, Exchange::Sent(tx.now)).await?;
    exchange::settle(tx, pr).await
}

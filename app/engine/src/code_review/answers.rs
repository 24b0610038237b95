//! What happens to a comment after it is sent: the agent answers, and its reviewer resolves or reopens it.

use crewdeck_model::brief::redact;
use crewdeck_model::comment::{Comment, CommentState};
use crewdeck_model::id::{CommentId, PrId, ThreadId};
use crewdeck_model::limits::REPLIES_PER_COMMENT;
use crewdeck_model::person::Need;
use crewdeck_model::thread::Thread;

use super::drafts::{checked_text, get, no_such};
use crate::steps::exchange;
use crate::store::Tx;
use crate::store::tables::comments;
use crate::{Caller, Engine, Error, Result, boxed};

impl Engine {
    /// Returns the comments that were sent to a thread and are not resolved, oldest first.
    pub(crate) async fn comments_of_thread(&self, caller: &Caller, thread: &Thread) -> Result<Vec<Comment>> {
        caller.require(Need::Owner(&thread.owner_id), "list the comments that were sent to a thread")?;
        let open = sql!(
            "SELECT DISTINCT pr_id FROM comments WHERE thread_id = ? AND state IN ('sent', 'answered') ORDER BY pr_id",
            thread.id
        );
        let prs: Vec<PrId> = self.read().await?.column(open).await?;
        let mut all = Vec::new();
        for pr in &prs {
            all.extend(self.comments(caller, pr).await?);
        }
        all.retain(|comment| {
            comment.thread_id.as_ref() == Some(&thread.id)
                && matches!(comment.state, CommentState::Sent | CommentState::Answered)
        });
        Ok(all)
    }

    /// Returns the thread that a comment was sent to.
    pub(crate) async fn thread_of_comment(&self, id: &CommentId) -> Result<ThreadId> {
        let sent = sql!(
            "SELECT thread_id FROM comments WHERE id = ? AND thread_id IS NOT NULL AND state <> 'waiting'",
            id
        );
        self.read().await?.value(sent).await?.ok_or_else(|| no_such(id))
    }

    /// The same answer twice is stored once. A comment that was resolved or reopened meanwhile stays so.
    pub(crate) async fn answer_comment(
        &self,
        caller: &Caller,
        thread: &Thread,
        id: &CommentId,
        answer: &str,
    ) -> Result<()> {
        caller.require(Need::Owner(&thread.owner_id), "answer for a thread's agent")?;
        let answer = redact(&checked_text(answer)?);
        if answer.trim().is_empty() {
            return Err(Error::Invalid(
                "The answer is empty. Say what you changed, or why you did not.".into(),
            ));
        }
        let mut tx = self.write().await?;
        let pr: PrId = tx
            .value(sql!("SELECT pr_id FROM comments WHERE id = ?", id))
            .await?
            .ok_or_else(|| no_such(id))?;
        let comment = get(&mut tx, caller, &pr, id).await?;
        let is_repeat =
            comment.replies.last().is_some_and(|last| last.author.is_none() && last.body == answer);
        if !is_repeat {
            reply(&mut tx, &comment, None, &answer).await?;
        }
        if comment.state == CommentState::Sent || comment.state == CommentState::Answered && !is_repeat {
            exchange::note_answer(&mut tx, &pr, &comment).await?;
            comments::set_state(&mut tx, id, CommentState::Answered).await?;
        }
        tx.commit().await
    }

    /// Its author can, and so can an admin, or the owner of the thread that it is for.
    #[boxed]
    pub async fn resolve_comment(&self, caller: &Caller, pr: &PrId, id: &CommentId) -> Result<()> {
        caller.require(Need::Member, "resolve a comment")?;
        let mut tx = self.write().await?;
        let comment = get(&mut tx, caller, pr, id).await?;
        if !comment.is_shared {
            return Err(Error::Conflict(
                "That draft has not been sent, so there is nothing to resolve. Discard it instead.".into(),
            ));
        }
        if !tx
            .exists(sql!("SELECT 1 FROM threads WHERE id = ? AND owner_id = ?", comment.thread_id, caller.id))
            .await?
        {
            caller.require(Need::OwnerOrAdmin(&comment.author_id), "resolve a comment")?;
        }
        comments::set_state(&mut tx, id, CommentState::Resolved).await?;
        exchange::settle(&mut tx, pr).await?;
        tx.commit().await
    }

    /// Stores what has been typed so far to reopen a comment with.
    #[boxed]
    pub async fn save_reply(&self, caller: &Caller, pr: &PrId, id: &CommentId, text: &str) -> Result<()> {
        let mut tx = self.write().await?;
        let comment = get(&mut tx, caller, pr, id).await?;
        caller.require(Need::Owner(&comment.author_id), "reopen a comment")?;
        comments::set_unsent_reply(&mut tx, id, &checked_text(text)?).await?;
        tx.commit().await
    }

    /// Makes it a draft again, which goes out with its author's next comments. `text` says what is still wrong.
    #[boxed]
    pub async fn reopen_comment(&self, caller: &Caller, pr: &PrId, id: &CommentId, text: &str) -> Result<()> {
        caller.require(Need::Member, "reopen a comment")?;
        let text = checked_text(text)?;
        let mut tx = self.write().await?;
        let comment = get(&mut tx, caller, pr, id).await?;
        caller.require(Need::Owner(&comment.author_id), "reopen a comment")?;
        if !comment.is_shared {
            return Ok(());
        }
        let is_repeat = comment.state == CommentState::Draft
            && comment.replies.last().is_some_and(|last| last.body == text);
        if !text.trim().is_empty() && !is_repeat {
            reply(&mut tx, &comment, Some(caller), &text).await?;
        }
        comments::set_unsent_reply(&mut tx, id, "").await?;
        comments::set_state(&mut tx, id, CommentState::Draft).await?;
        exchange::settle(&mut tx, pr).await?;
        tx.commit().await
    }
}

async fn reply(tx: &mut Tx<'_>, to: &Comment, author: Option<&Caller>, text: &str) -> Result<()> {
    if to.replies.len() as i64 >= REPLIES_PER_COMMENT {
        return Err(Error::Conflict(format!(
            "That comment has {REPLIES_PER_COMMENT} replies, which is the limit. Start a new one."
        )));
    }
    comments::insert_reply(tx, &to.id, author.map(|author| &author.id), text).await
}

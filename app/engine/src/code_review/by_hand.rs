//! Comments for an agent that Crewdeck cannot reach. A person copies them as a prompt.

use crewdeck_model::comment::{Comment, CommentState, message};
use crewdeck_model::id::{CommentId, PrId};
use crewdeck_model::person::Need;
use crewdeck_model::thread::Thread;

use super::access::readable;
use super::marks::note_reviewed;
use super::send::mark_sent;
use super::summary::{recipient, threads_of};
use crate::store::tables::comments;
use crate::{Caller, Engine, Result, boxed};

pub struct Prompt {
    pub text: String,
    /// The caller's drafts, and the comments that wait for the caller.
    pub comments: Vec<CommentId>,
    /// The agent is nobody else's, so the caller may say that it has them.
    pub may_mark_as_sent: bool,
}

impl Engine {
    #[boxed]
    pub async fn comments_as_prompt(&self, caller: &Caller, id: &PrId) -> Result<Prompt> {
        let summary = self.pr_summary(caller, id).await?;
        let mut comments = self.comments(caller, id).await?;
        comments.retain(|comment| is_to_pass_on(comment, caller, summary.recipient()));
        Ok(Prompt {
            text: message(&summary.pr.reference, &comments, false),
            comments: comments.into_iter().map(|comment| comment.id).collect(),
            may_mark_as_sent: summary.recipient().is_none_or(|thread| thread.owner_id == caller.id),
        })
    }

    /// Records that the caller has given these comments to the agent by hand.
    #[boxed]
    pub async fn mark_passed_on(&self, caller: &Caller, id: &PrId, ids: &[CommentId]) -> Result<()> {
        caller.require(Need::Member, "send comments")?;
        let mut tx = self.write().await?;
        readable(&mut tx, caller, id).await?;
        let threads = threads_of(&mut tx, id).await?;
        if let Some(thread) = recipient(&threads) {
            caller.require(Need::Owner(&thread.owner_id), "say that a thread's agent has some comments")?;
        }
        let mut passed = comments::load(&mut tx, sql!("c.pr_id = ?", id)).await?;
        passed.retain(|comment| {
            ids.contains(&comment.id) && is_to_pass_on(comment, caller, recipient(&threads))
        });
        if let Some(newest) = passed.iter().rfind(|comment| !comment.is_shared) {
            note_reviewed(&mut tx, caller, id, &newest.head).await?;
        }
        if !passed.is_empty() {
            // Only the caller's own agent may then list them, since nobody else has agreed to that.
            let own = threads.iter().find(|thread| thread.owner_id == caller.id);
            mark_sent(&mut tx, id, &passed, own, None).await?;
        }
        tx.commit().await
    }
}

fn is_to_pass_on(comment: &Comment, caller: &Caller, recipient: Option<&Thread>) -> bool {
    let decides = recipient.map_or(&comment.author_id, |thread| &thread.owner_id);
    comment.is_draft_of(&caller.id) || comment.state == CommentState::Waiting && *decides == caller.id
}

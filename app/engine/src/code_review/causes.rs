//! Why a PR is its agent's turn, and what was said about it on GitHub. Both count as code for who may see them.

use std::collections::HashMap;

use crewdeck_model::brief::redact;
use crewdeck_model::cause::{Cause, CauseKind};
use crewdeck_model::comment::{CommentState, Exchange};
use crewdeck_model::discussion::Discussion;
use crewdeck_model::id::{PrId, ThreadId};
use crewdeck_model::pr::{PullRequest, Turn};
use crewdeck_model::text::{one_line, visible};

use super::PrSummary;
use super::access::readable;
use crate::steps::{causes, code, queue};
use crate::store::Db;
use crate::store::tables::{comments, discussions};
use crate::{Caller, Engine, Error, Result, boxed};

#[derive(Default)]
pub struct Explanation {
    /// They are as old as the PR's facts.
    pub causes: Vec<Cause>,
    pub discussion: Discussion,
}

impl Engine {
    /// There are none unless it is the agent's turn. While the PR cannot be read, that is an error, not none.
    #[boxed]
    pub async fn pr_causes(&self, caller: &Caller, id: &PrId) -> Result<Vec<Cause>> {
        let mut db = self.read().await?;
        let (pr, _) = readable(&mut db, caller, id).await?;
        if let Some(error) = pr.error().filter(|_| pr.is_unfinished()) {
            return Err(Error::Conflict(format!(
                "This pull request's state is not known now. {}",
                error.message
            )));
        }
        with_sent_comments(&mut db, &pr).await
    }

    /// Returns what a page shows: the causes as they were last read, and none to whoever may not see the code.
    #[boxed]
    pub async fn shown_causes(&self, caller: &Caller, pr: &PullRequest) -> Result<Vec<Cause>> {
        Ok(seen_by(&mut self.read().await?, caller, pr).await?.unwrap_or_default())
    }

    /// It is empty for whoever may not see the code.
    #[boxed]
    pub async fn explanation(&self, summary: &PrSummary) -> Result<Explanation> {
        if summary.access.is_refused() {
            return Ok(Explanation::default());
        }
        let mut db = self.read().await?;
        Ok(Explanation {
            causes: causes::of_pr(&mut db, &summary.pr).await?,
            discussion: discussions::get(&mut db, &summary.pr.id).await?.0,
        })
    }

    /// Returns, for those of these PRs that are stuck, the caller's thread to which the failure can be sent.
    #[boxed]
    pub async fn stuck_workers(&self, caller: &Caller, prs: &[PrId]) -> Result<HashMap<PrId, ThreadId>> {
        if prs.is_empty() {
            return Ok(HashMap::new());
        }
        let items = queue::load_some(&mut self.read_with_others(), prs).await?;
        Ok(items
            .iter()
            .filter_map(|item| Some((item.pr.id.clone(), item.worker_to_send_to(caller)?.clone())))
            .collect())
    }
}

/// Returns `None` for whoever may not see the code.
pub(crate) async fn seen_by(
    db: &mut Db<'_>,
    caller: &Caller,
    pr: &PullRequest,
) -> Result<Option<Vec<Cause>>> {
    match code::audience(db, &caller.id, &pr.reference.repo.key()).await? {
        Some(_) => with_sent_comments(db, pr).await.map(Some),
        None => Ok(None),
    }
}

/// Adds the comments that were written here, and that the agent has not answered.
async fn with_sent_comments(db: &mut Db<'_>, pr: &PullRequest) -> Result<Vec<Cause>> {
    if pr.last_verdict().is_none_or(|verdict| verdict.turn() != Turn::Agent) {
        return Ok(Vec::new());
    }
    let mut causes = causes::of_pr(db, pr).await?;
    if matches!(pr.exchange, Exchange::Sent(_)) {
        for comment in
            comments::load(db, sql!("c.pr_id = ? AND c.state = ?", pr.id, CommentState::Sent)).await?
        {
            let place =
                comment.anchor.as_ref().map_or("the whole pull request".into(), |anchor| anchor.in_words());
            let reopened = comment.replies.iter().rfind(|reply| reply.author.is_some());
            let text =
                reopened.map_or(comment.body.clone(), |reply| format!("{}\n\n{}", comment.body, reply.body));
            causes.push(Cause {
                note: Some(format!("It was written in Crewdeck, as comment {}.", comment.id)),
                ..Cause::new(
                    CauseKind::Comment,
                    one_line(&format!("{}, on {place}", comment.author), 300),
                    visible(&redact(&text)),
                    None,
                )
            });
        }
    }
    Ok(causes)
}

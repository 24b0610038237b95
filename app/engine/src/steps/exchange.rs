//! Passing a PR between its reviewers and its agent: what a push, an answer and a resolved comment do to its turn.

use crewdeck_model::comment::{Comment, CommentState, Exchange, PersonalNews};
use crewdeck_model::id::{PersonId, PrId, RunId, ThreadId};
use crewdeck_model::pr::{PullRequest, Reading, Status};

use crate::store::tables::{personal_notices, prs, pushes};
use crate::store::{Sql, Tx};
use crate::{Result, boxed};

/// Keeps a reading's head and its reviews, which GitHub forgets. `known_base` is what is stored for the PR's last head.
pub async fn note_reading(
    tx: &mut Tx<'_>,
    stored: &PullRequest,
    reading: &Reading,
    status: &Status,
    known_base: Option<&(String, Option<String>)>,
) -> Result<()> {
    let earlier = stored.last_known();
    let is_pushed = earlier.is_some_and(|earlier| earlier.head != status.head);
    match known_base {
        Some((base, base_head)) if !is_pushed => {
            let has_moved = (base, base_head) != (&reading.base, &reading.base_head);
            // Once it is merged, a newer base would have the PR in it.
            if has_moved && (status.is_open() || base_head.is_none()) {
                pushes::set_base(tx, &stored.id, &status.head, &reading.base, &reading.base_head).await?;
            }
        }
        _ => pushes::insert(tx, &stored.id, &status.head, &reading.base, &reading.base_head).await?,
    }
    // A push can dismiss an approval, so those of the reading before count too.
    let earlier_reviews = earlier.map_or(&[][..], |earlier| &earlier.reviews);
    if earlier_reviews != status.reviews {
        for review in earlier_reviews.iter().chain(&status.reviews) {
            if let Some((commit, at)) = review.commit.as_ref().zip(review.submitted_at) {
                pushes::set_reviewed(tx, &stored.id, &pushes::github_reviewer(&review.author), commit, at)
                    .await?;
            }
        }
    }
    if is_pushed && matches!(stored.exchange, Exchange::Sent(_)) {
        prs::set_exchange(tx, &stored.id, Exchange::HandedBack(tx.now)).await?;
        tell_authors(tx, sql!("pr_id = ?", stored.id), PersonalNews::Pushed).await?;
    }
    Ok(())
}

/// Call it once the agent has answered this comment. The PR is back, unless other comments have yet to reach the agent.
pub async fn note_answer(tx: &mut Tx<'_>, pr: &PrId, comment: &Comment) -> Result<()> {
    // An agent usually pushes just before it answers, and the reviewer should find that push.
    prs::make_due(tx, std::slice::from_ref(pr)).await?;
    personal_notices::insert(tx, &comment.author_id, pr, PersonalNews::Answered, None).await?;
    let queued = sql!(
        "SELECT 1 FROM comments c JOIN runs r ON r.id = c.run_id WHERE c.pr_id = ? AND c.state = 'sent' \
         AND r.state = 'queued' AND r.id NOT IN (SELECT COALESCE(run_id, '') FROM comments WHERE id = ?)",
        pr,
        comment.id
    );
    if comment.state == CommentState::Sent && !tx.exists(queued).await? {
        prs::set_exchange(tx, pr, Exchange::HandedBack(tx.now)).await?;
    }
    Ok(())
}

/// Tells those whose comments a run was to carry that it has failed or was stopped.
pub async fn note_broken_run(tx: &mut Tx<'_>, thread: &ThreadId, run: &RunId) -> Result<()> {
    tell_authors(tx, sql!("thread_id = ? AND run_id = ?", thread, run), PersonalNews::RunEnded).await
}

/// Tells the authors of those of these comments that are still unanswered.
async fn tell_authors(tx: &mut Tx<'_>, which: Sql, news: PersonalNews) -> Result<()> {
    let authors =
        sql!("SELECT DISTINCT author_id, pr_id FROM comments WHERE state = 'sent' AND ").then(which);
    for (author, pr) in tx.all::<(PersonId, PrId)>(authors).await? {
        personal_notices::insert(tx, &author, &pr, news, None).await?;
    }
    Ok(())
}

/// Call it once comments have changed their state. It ends the turn and the notices that no comment is left for.
#[boxed]
pub async fn settle(tx: &mut Tx<'_>, pr: &PrId) -> Result<()> {
    let states: Vec<CommentState> =
        tx.column(sql!("SELECT DISTINCT state FROM comments WHERE pr_id = ?", pr)).await?;
    prs::set_comments_wait(tx, pr, states.contains(&CommentState::Waiting)).await?;
    if !states.contains(&CommentState::Sent) {
        match (prs::get(tx, pr).await?.exchange, states.contains(&CommentState::Answered)) {
            (Exchange::None, _) | (Exchange::HandedBack(_) | Exchange::Waiting, true) => {}
            (Exchange::Sent(_), true) => prs::set_exchange(tx, pr, Exchange::HandedBack(tx.now)).await?,
            (_, false) => prs::set_exchange(tx, pr, Exchange::None).await?,
        }
    }
    let outdated = sql!(
        "pr_id = ? AND (from_id IS NULL AND person_id NOT IN \
         (SELECT author_id FROM comments WHERE pr_id = ? AND state IN ('sent', 'answered')) \
         OR news = ? AND from_id NOT IN (SELECT author_id FROM comments WHERE pr_id = ? AND state = 'waiting'))",
        pr,
        pr,
        PersonalNews::CommentsWait,
        pr
    );
    personal_notices::delete_where(tx, outdated).await
}

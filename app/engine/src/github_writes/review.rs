//! A review's drafts: where each goes on GitHub, and what becomes of it here.

use crewdeck_model::person::Need;
use std::collections::HashMap;

use crewdeck_model::comment::{Comment, CommentState};
use crewdeck_model::diff::lossy;
use crewdeck_model::discussion::{Posting, kept_text};
use crewdeck_model::id::PrId;
use crewdeck_model::limits::REVIEW_CHARS;
use crewdeck_model::text::{counted, number};
use crewdeck_model::write::body::{is_in_a_hunk, with_comments};
use crewdeck_model::write::{LineComment, ReviewVerdict, Snapshot, Write, is_same_text};

use super::Order;
use super::writer::PrWriter;
use crate::code_review::{Scope, checked_text, hand_over, note_reviewed, reload};
use crate::store::Tx;
use crate::store::tables::comments::{self, Subject};
use crate::store::tables::github_writes::{self, Attempt};
use crate::store::tables::{prs, review_summaries};
use crate::{Caller, Engine, Error, Result, boxed};

pub const SUBJECT: &str = "review";

/// A draft that goes out with the next review.
pub struct Outgoing {
    pub comment: Comment,
    /// It is `None` for one that goes into the review's text.
    pub on_lines: Option<LineComment>,
}

impl Engine {
    /// Returns the caller's drafts that were never sent anywhere. While the code cannot be read, none has a line.
    #[boxed]
    pub async fn outgoing_drafts(&self, caller: &Caller, id: &PrId) -> Result<Vec<Outgoing>> {
        let summary = self.pr_summary(caller, id).await?;
        if summary.access.is_refused() {
            return Ok(Vec::new());
        }
        let is_outgoing = |comment: &Comment| comment.is_draft_of(&caller.id) && !comment.is_shared;
        if !self.stored_comments(caller, &summary).await?.iter().any(is_outgoing) {
            return Ok(Vec::new());
        }
        let mut drafts = self.comments(caller, id).await?;
        drafts.retain(is_outgoing);
        let comparison = self.comparison(&summary, &Scope::default()).await.ok();
        // GitHub has left these out once, and would again.
        let last = self.last_review(caller, id).await?;
        let is_risky = |comment: &Comment| {
            last.iter().any(|last| last.drafts.contains(&(comment.id.clone(), comment.body.clone())))
        };
        let mut hunks = HashMap::new();
        let mut outgoing = Vec::new();
        for comment in drafts {
            let mut on_lines = None;
            // A name that is not UTF-8 cannot be sent.
            if let (Some(comparison), Some(path), Some(lines)) =
                (&comparison, comment.path(), comment.lines())
                && lossy(path) == path
                && !is_risky(&comment)
            {
                if !hunks.contains_key(path) {
                    hunks.insert(path.to_owned(), comparison.hunks_on_github(path).await.unwrap_or_default());
                }
                on_lines = is_in_a_hunk(lines, &hunks[path]).then(|| LineComment {
                    path: path.to_owned(),
                    lines,
                    body: comment.body.clone(),
                });
            }
            outgoing.push(Outgoing { comment, on_lines });
        }
        Ok(outgoing)
    }

    /// Returns what the caller has typed for their next review.
    #[boxed]
    pub async fn review_summary(&self, caller: &Caller, id: &PrId) -> Result<String> {
        review_summaries::get(&mut self.read().await?, &caller.id, id).await
    }

    #[boxed]
    pub async fn save_review_summary(&self, caller: &Caller, id: &PrId, text: &str) -> Result<()> {
        caller.require(Need::Member, "write a review")?;
        let text = text.replace("\r\n", "\n");
        require_fit(&text)?;
        let mut tx = self.write().await?;
        prs::get(&mut tx, id).await?;
        review_summaries::set(&mut tx, &caller.id, id, &text).await?;
        tx.commit().await
    }

    /// Returns what did not go as asked with the caller's last review, if that was of this commit.
    #[boxed]
    pub async fn review_warnings(&self, caller: &Caller, id: &PrId, head: &str) -> Result<Vec<String>> {
        let last = self
            .last_review(caller, id)
            .await?
            .filter(|last| matches!(&last.write, Write::Review { head: reviewed, .. } if reviewed == head));
        Ok(last.map(|last| last.warnings).unwrap_or_default())
    }

    async fn last_review(&self, caller: &Caller, id: &PrId) -> Result<Option<Attempt>> {
        let last = github_writes::attempt(&mut self.read().await?, &caller.id, id, SUBJECT).await?;
        Ok(last.filter(|last| last.arrived_at.is_some()))
    }
}

pub fn write(
    head: String,
    verdict: ReviewVerdict,
    text: &str,
    pr: &Snapshot,
    drafts: &[Outgoing],
) -> Result<Write> {
    let apart: Vec<_> =
        drafts.iter().filter(|draft| draft.on_lines.is_none()).map(|draft| &draft.comment).collect();
    let body = with_comments(&text.replace("\r\n", "\n"), &apart);
    require_fit(&body)?;
    if body.is_empty() && drafts.is_empty() && verdict != ReviewVerdict::Approve {
        return Err(Error::Invalid(
            "Only an approval can be without words. Write a summary, or a comment on the diff.".into(),
        ));
    }
    Ok(Write::Review {
        head,
        verdict,
        body,
        comments: drafts.iter().filter_map(|draft| draft.on_lines.clone()).collect(),
        earlier: pr.own_reviews.iter().map(|review| review.id.clone()).collect(),
    })
}

fn require_fit(body: &str) -> Result<()> {
    if body.chars().count() > REVIEW_CHARS {
        return Err(Error::Invalid(format!(
            "The review’s text, with the comments that go into it, is over GitHub’s limit of {} characters. Shorten it.",
            number(REVIEW_CHARS as u64)
        )));
    }
    Ok(())
}

pub fn has_line_comments(write: &Write) -> bool {
    matches!(write, Write::Review { comments, .. } if !comments.is_empty())
}

pub fn is_about_a_line(refusal: &str, write: &Write) -> bool {
    let refusal = refusal.to_lowercase();
    has_line_comments(write)
        && ["could not be resolved", "diff", "hunk"].iter().any(|words| refusal.contains(words))
}

pub fn all_in_the_text(drafts: Vec<Outgoing>) -> Vec<Outgoing> {
    drafts.into_iter().map(|draft| Outgoing { on_lines: None, ..draft }).collect()
}

/// An approval's own text asks for nothing, so it starts no agent.
pub fn summary_for_the_agent(order: &Order) -> Result<Option<String>> {
    match order {
        Order::Review { to_agent: true, verdict, body, .. }
            if *verdict != ReviewVerdict::Approve && !body.trim().is_empty() =>
        {
            checked_text(body).map(Some)
        }
        _ => Ok(None),
    }
}

/// Notes how the comments that also go to the agent go to GitHub. A poll can bring them before the review's own
/// answer comes, and must know them by then.
pub async fn note_postings(
    tx: &mut Tx<'_>,
    writer: &PrWriter<'_>,
    attempt: &mut Attempt,
    drafts: &[Outgoing],
    summary: Option<&str>,
) -> Result<()> {
    let (Write::Review { head, body, .. }, true) = (&attempt.write, attempt.goes_to_the_agent) else {
        return Ok(());
    };
    let mut places: Vec<_> =
        drafts.iter().map(|draft| (draft.comment.id.clone(), draft.on_lines.as_ref())).collect();
    if let Some(summary) = summary {
        // It stays blank, and so unseen, until the review has arrived.
        let id = comments::insert(tx, writer.id, &writer.caller.id, &whole_pr(head), "").await?;
        attempt.summary = Some((id.clone(), summary.to_owned()));
        places.insert(0, (id, None));
    }
    for (id, on_lines) in places {
        let posting = Posting {
            login: attempt.login.clone(),
            head: head.clone(),
            place: on_lines.map(|sent| (sent.path.clone(), sent.lines.last)),
            text: kept_text(on_lines.map_or(body, |sent| &sent.body)),
        };
        comments::set_posting(tx, &id, Some(posting)).await?;
    }
    Ok(())
}

fn whole_pr(head: &str) -> Subject {
    Subject { head: head.to_owned(), anchor: None, blob: None, code: String::new() }
}

pub async fn forget_postings(tx: &mut Tx<'_>, attempt: &Attempt) -> Result<()> {
    for (id, _) in &attempt.drafts {
        comments::set_posting(tx, id, None).await?;
    }
    if let Some((id, _)) = &attempt.summary {
        comments::set_posting(tx, id, None).await?;
        comments::delete_if_blank(tx, id).await?;
    }
    Ok(())
}

/// Ends the drafts that GitHub now has. One that it left out, or that was edited meanwhile, stays a draft.
pub async fn note_arrival(
    tx: &mut Tx<'_>,
    writer: &PrWriter<'_>,
    attempt: &mut Attempt,
    after: Option<&Snapshot>,
    placed: &[Comment],
) -> Result<()> {
    let Write::Review { head, body, comments: on_lines, .. } = &attempt.write else { return Ok(()) };
    note_reviewed(tx, writer.caller, writer.id, head).await?;
    review_summaries::delete_if_sent(tx, &writer.caller.id, writer.id, body).await?;
    if let Some((id, text)) = attempt.summary.take()
        && comments::fill_if_blank(tx, &id, &text).await?
    {
        attempt.drafts.push((id, text));
    }
    let review = after.and_then(|after| attempt.write.review_in(after));
    let incomplete = review.filter(|review| review.comment_count < on_lines.len());
    let is_left_out = |text: &str| {
        let count = |texts: &mut dyn Iterator<Item = &String>| {
            texts.filter(|other| is_same_text(other, text)).count()
        };
        incomplete.is_some_and(|review| {
            count(&mut review.comments.iter()) < count(&mut on_lines.iter().map(|sent| &sent.body))
        })
    };
    let mut posted = Vec::new();
    let mut kept = 0;
    for draft in reload(tx, writer.id, placed, |comment| !comment.is_shared).await? {
        match attempt.drafts.iter().find(|(id, _)| *id == draft.id) {
            Some((_, sent)) if *sent == draft.body && !is_left_out(sent) => posted.push(draft),
            Some(_) => {
                comments::set_posting(tx, &draft.id, None).await?;
                kept += 1;
            }
            None => {}
        }
    }
    if attempt.goes_to_the_agent && !posted.is_empty() {
        hand_over(tx, writer.caller, writer.id, &posted).await?;
    } else {
        comments::share(tx, &posted, CommentState::Posted, None, None).await?;
    }
    if review.is_none() && !on_lines.is_empty() {
        attempt.warnings.push(
            "It could not be checked that GitHub has each of its line comments. They are kept here too."
                .into(),
        );
    }
    if kept > 0 {
        attempt.warnings.push(format!(
            "GitHub does not have {} as written here. See your drafts.",
            counted(kept, "comment")
        ));
    }
    Ok(())
}

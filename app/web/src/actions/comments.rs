//! Actions on review comments. In each, `back` is the page to show afterwards.

use crewdeck_engine::code_review::{Draft, NewComment};
use crewdeck_model::comment::{Anchor, Comment, CommentState, Lines};
use crewdeck_model::id::{CommentId, PersonId, PrId};
use crewdeck_model::live::Done;
use crewdeck_model::text::counted;
use leptos::prelude::server;

use super::{ActionError, back_to, filled, request_context, whole_number};
use crate::pages::parse_line;

/// `line` is as in an address, such as `R32`. `start` is the first line of a range, as it was typed.
#[server(prefix = "/actions", endpoint = "save-draft")]
pub async fn save_draft(
    pr: PrId,
    head: String,
    path: String,
    line: String,
    start: String,
    body: String,
    back: String,
) -> Result<Done, ActionError> {
    let (engine, caller) = request_context()?;
    engine.save_draft(&caller, &pr, draft_at(head, path, &line, start)?, &body, false).await?;
    Ok(back_to(&back))
}

/// The editor stays open, so this goes back to the page that it came from.
#[server(prefix = "/actions", endpoint = "suggest-change")]
pub async fn suggest_change(
    pr: PrId,
    head: String,
    path: String,
    line: String,
    start: String,
    body: String,
) -> Result<Done, ActionError> {
    let (engine, caller) = request_context()?;
    engine.save_draft(&caller, &pr, draft_at(head, path, &line, start)?, &body, true).await?;
    Ok(Done { anchor: Some("picked".into()), ..Done::default() })
}

/// With `is_reply`, the text is what a sent comment is going to be reopened with.
#[server(prefix = "/actions", endpoint = "edit-draft")]
pub async fn edit_draft(
    pr: PrId,
    comment: CommentId,
    body: String,
    #[server(default)] is_reply: bool,
    back: String,
) -> Result<Done, ActionError> {
    let (engine, caller) = request_context()?;
    if is_reply {
        engine.save_reply(&caller, &pr, &comment, &body).await?;
    } else {
        engine.save_draft(&caller, &pr, Draft::Id(comment), &body, false).await?;
    }
    Ok(back_to(&back))
}

/// It takes the fields of either editor.
#[server(prefix = "/actions", endpoint = "discard-draft")]
pub async fn discard_draft(
    pr: PrId,
    comment: Option<CommentId>,
    #[server(default)] head: String,
    #[server(default)] path: String,
    #[server(default)] line: String,
    back: String,
) -> Result<Done, ActionError> {
    let (engine, caller) = request_context()?;
    let draft = match comment {
        Some(id) => Draft::Id(id),
        None => draft_at(head, path, &line, String::new())?,
    };
    engine.discard_draft(&caller, &pr, draft).await?;
    Ok(back_to(&back))
}

fn draft_at(head: String, path: String, line: &str, start: String) -> Result<Draft, ActionError> {
    let first = filled(start).map(|start| whole_number(&start, "The first line")).transpose()?;
    let lines = parse_line(line).map(|(side, last)| Lines { side, first: first.unwrap_or(last), last });
    Ok(Draft::At(NewComment { head, anchor: (!path.is_empty()).then_some(Anchor { path, lines }) }))
}

#[server(prefix = "/actions", endpoint = "resolve-comment")]
pub async fn resolve_comment(pr: PrId, comment: CommentId, back: String) -> Result<Done, ActionError> {
    let (engine, caller) = request_context()?;
    engine.resolve_comment(&caller, &pr, &comment).await?;
    Ok(back_to(&back))
}

#[server(prefix = "/actions", endpoint = "reopen-comment")]
pub async fn reopen_comment(
    pr: PrId,
    comment: CommentId,
    body: String,
    back: String,
) -> Result<Done, ActionError> {
    let (engine, caller) = request_context()?;
    engine.reopen_comment(&caller, &pr, &comment, &body).await?;
    Ok(Done { message: Some("Reopened. It goes out with your next comments.".into()), ..back_to(&back) })
}

#[server(prefix = "/actions", endpoint = "send-comments")]
pub async fn send_comments(pr: PrId, head: String, back: String) -> Result<Done, ActionError> {
    let (engine, caller) = request_context()?;
    let sent = engine.send_comments(&caller, &pr, Some(&head)).await?;
    let comments = counted(sent.len() as u64, "comment");
    let message = match sent.first().map(|comment| comment.state) {
        None => "You have no drafts to send.".to_owned(),
        Some(CommentState::Waiting) => format!("The thread’s owner is asked to send {comments} on."),
        Some(_) => format!("Sent {comments} to the agent."),
    };
    Ok(Done { message: Some(message), ..back_to(&back) })
}

/// `comments` has each one's id and its number of replies, as in `c-1a2b+0`, with spaces between. So a comment that
/// was taken back and added to is not let through by a page that never showed that.
#[server(prefix = "/actions", endpoint = "release-comments")]
pub async fn release_comments(pr: PrId, comments: String, back: String) -> Result<Done, ActionError> {
    let (engine, caller) = request_context()?;
    let mut seen = engine.comments(&caller, &pr).await?;
    seen.retain(|comment| comments.split_whitespace().any(|name| name == as_seen(comment)));
    if seen.is_empty() {
        return Err(ActionError {
            status: 409,
            detail: "Those comments have changed. Read them again first.".into(),
        });
    }
    engine
        .release_comments(&caller, &pr, &seen.into_iter().map(|comment| comment.id).collect::<Vec<_>>())
        .await?;
    Ok(Done { message: Some("Sent to your agent.".into()), ..back_to(&back) })
}

#[server(prefix = "/actions", endpoint = "pass-on-comments")]
pub async fn pass_on_comments(pr: PrId, comments: String) -> Result<Done, ActionError> {
    let (engine, caller) = request_context()?;
    let ids: Vec<_> = comments.split_whitespace().map(|id| id.to_owned().into()).collect();
    engine.mark_passed_on(&caller, &pr, &ids).await?;
    Ok(Done { go_to: Some(format!("/prs/{pr}")), ..Done::default() })
}

pub fn as_seen(comment: &Comment) -> String {
    format!("{}+{}", comment.id, comment.replies.len())
}

#[server(prefix = "/actions", endpoint = "allow-reviewer")]
pub async fn allow_reviewer(person: PersonId, allowed: bool) -> Result<Done, ActionError> {
    let (engine, caller) = request_context()?;
    engine.allow_reviewer(&caller, &person, allowed).await?;
    Ok(Done::default())
}

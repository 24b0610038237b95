//! Actions that write to GitHub. In each, `head` is the commit that the page showed.

use crewdeck_engine::github_writes::{Order, Written};
use crewdeck_model::id::PrId;
use crewdeck_model::live::Done;
use crewdeck_model::write::{MergeMethod, ReviewVerdict};
use leptos::prelude::server;

use super::{ActionError, back_to, request_context};
use crate::pages::step_link;

async fn write(pr: &PrId, order: Order) -> Result<Written, ActionError> {
    let (engine, caller) = request_context()?;
    let written = engine.write_to_github(&caller, pr, order).await?;
    engine.await_poll(pr).await;
    Ok(written)
}

fn saying(message: &str, back: &str) -> Done {
    Done { message: Some(message.into()), ..back_to(back) }
}

/// The review's form sends this at each pause in typing. Its buttons send it to `submit_review`.
#[server(prefix = "/actions", endpoint = "save-summary")]
pub async fn save_summary(pr: PrId, body: String) -> Result<Done, ActionError> {
    let (engine, caller) = request_context()?;
    engine.save_review_summary(&caller, &pr, &body).await?;
    Ok(Done::default())
}

/// An approval leads on to the merge, and any other review back to the diff. Warnings are shown on its own page.
#[server(prefix = "/actions", endpoint = "submit-review")]
pub async fn submit_review(
    pr: PrId,
    head: String,
    verdict: ReviewVerdict,
    body: String,
    #[server(default)] to_agent: bool,
) -> Result<Done, ActionError> {
    let (engine, caller) = request_context()?;
    // Whatever comes of it, the text is kept until GitHub has it.
    engine.save_review_summary(&caller, &pr, &body).await?;
    let written = write(&pr, Order::Review { head: head.clone(), verdict, body, to_agent }).await?;
    engine.save_review_summary(&caller, &pr, "").await?;
    let next = match verdict {
        _ if !written.warnings.is_empty() => "/review",
        ReviewVerdict::Approve => "/merge",
        ReviewVerdict::RequestChanges | ReviewVerdict::Comment => "",
    };
    Ok(Done { go_to: Some(step_link(&pr, next, &head)), ..Done::default() })
}

#[server(prefix = "/actions", endpoint = "reply-on-github")]
pub async fn reply_on_github(
    pr: PrId,
    thread: String,
    body: String,
    back: String,
) -> Result<Done, ActionError> {
    write(&pr, Order::Reply { thread, body }).await?;
    Ok(saying("Replied on GitHub.", &back))
}

#[server(prefix = "/actions", endpoint = "resolve-on-github")]
pub async fn resolve_on_github(pr: PrId, thread: String, back: String) -> Result<Done, ActionError> {
    write(&pr, Order::Resolve { thread }).await?;
    Ok(saying("Resolved on GitHub.", &back))
}

#[server(prefix = "/actions", endpoint = "rerun-jobs")]
pub async fn rerun_jobs(pr: PrId, head: String, back: String) -> Result<Done, ActionError> {
    let (engine, caller) = request_context()?;
    engine.rerun_failed_jobs(&caller, &pr, &head).await?;
    engine.await_poll(&pr).await;
    Ok(saying("The failed jobs run again.", &back))
}

#[server(prefix = "/actions", endpoint = "mark-ready")]
pub async fn mark_ready(pr: PrId, head: String, back: String) -> Result<Done, ActionError> {
    write(&pr, Order::MarkReady { head }).await?;
    Ok(saying("Marked as ready for review.", &back))
}

#[server(prefix = "/actions", endpoint = "update-branch")]
pub async fn update_branch(pr: PrId, head: String, back: String) -> Result<Done, ActionError> {
    write(&pr, Order::UpdateBranch { head }).await?;
    Ok(saying("GitHub is merging the base into it. Its worker has to pull before it pushes again.", &back))
}

/// The page is loaded anew, so that it asks GitHub what came of it.
#[server(prefix = "/actions", endpoint = "merge-pr")]
pub async fn merge_pr(
    pr: PrId,
    head: String,
    base: String,
    method: MergeMethod,
    #[server(default)] when_ready: bool,
) -> Result<Done, ActionError> {
    let page = step_link(&pr, "/merge", &head);
    write(&pr, Order::Merge { head, base: Some(base), method, when_ready }).await?;
    Ok(Done { go_to: Some(page), ..Done::default() })
}

#[server(prefix = "/actions", endpoint = "stop-auto-merge")]
pub async fn stop_auto_merge(pr: PrId, head: String) -> Result<Done, ActionError> {
    write(&pr, Order::StopAutoMerge).await?;
    Ok(Done { go_to: Some(step_link(&pr, "/merge", &head)), ..Done::default() })
}

#[server(prefix = "/actions", endpoint = "disconnect-browser")]
pub async fn disconnect_browser(host: String) -> Result<Done, ActionError> {
    let (engine, caller) = request_context()?;
    engine.disconnect_browser(&caller, Some(host)).await?;
    Ok(Done::saying("Disconnected. The token itself works until you revoke it on GitHub."))
}

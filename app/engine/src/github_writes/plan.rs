//! From an order to the write that carries it out, or to the reason why it cannot be.

use crewdeck_github::Part;
use crewdeck_model::diff::short;
use crewdeck_model::pr::PrState;
use crewdeck_model::text::{one_line, quoted, some_of};
use crewdeck_model::write::{MergeMethod, ReviewThread, ReviewVerdict, Snapshot, Write};

use super::Order;
use super::review::{self, Outgoing};
use super::writer::PrWriter;
use crate::code_review::checked_text;
use crate::{Error, Result};

/// Orders of one person with the same subject take turns.
pub fn subject(order: &Order) -> String {
    match order {
        Order::Review { .. } => review::SUBJECT.into(),
        Order::Reply { thread, .. } | Order::Resolve { thread } => {
            format!("thread {}", one_line(thread, 200))
        }
        Order::Rerun { run, .. } => format!("run {run}"),
        Order::MarkReady { .. } => "ready".into(),
        Order::UpdateBranch { .. } => "branch".into(),
        Order::Merge { .. } | Order::StopAutoMerge => "merge".into(),
    }
}

pub fn part(order: &Order) -> Part {
    match order {
        Order::Review { .. } => Part::Reviews,
        Order::Reply { .. } | Order::Resolve { .. } => Part::Threads,
        Order::Rerun { run, .. } => Part::Run(*run),
        Order::MarkReady { .. } | Order::UpdateBranch { .. } | Order::Merge { .. } | Order::StopAutoMerge => {
            Part::Facts
        }
    }
}

pub async fn write(
    writer: &PrWriter<'_>,
    order: &Order,
    pr: &Snapshot,
    drafts: &[Outgoing],
) -> Result<Write> {
    match order {
        Order::Review { head, verdict, body, .. } => {
            let head = shown_head(writer, head, pr).await?;
            if pr.is_own && *verdict != ReviewVerdict::Comment {
                return Err(Error::Invalid(format!(
                    "This pull request is {}’s own, and GitHub lets nobody approve their own or request changes to it. \
                     Comment instead, or press Mark reviewed.",
                    writer.login
                )));
            }
            if *verdict != ReviewVerdict::Comment {
                require_open(pr)?;
            }
            require_no_pending_review(writer, pr)?;
            review::write(head, *verdict, body, pr, drafts)
        }
        Order::Reply { thread, body } => {
            let body = checked_text(body)?;
            if body.trim().is_empty() {
                return Err(Error::Invalid("The reply is empty, so nothing was sent.".into()));
            }
            require_no_pending_review(writer, pr)?;
            let thread = find_thread(pr, thread)?;
            let earlier = thread.own_comments.iter().map(|(id, _)| id.clone()).collect();
            Ok(Write::Reply { thread: thread.id.clone(), body, earlier })
        }
        Order::Resolve { thread } => Ok(Write::Resolve { thread: find_thread(pr, thread)?.id.clone() }),
        Order::Rerun { head, run, .. } => {
            shown_head(writer, head, pr).await?;
            let attempt = pr.run.filter(|attempt| attempt.is_finished).ok_or(Error::Conflict(
                "The workflow is still running, and GitHub re-runs its jobs only once it has ended.".into(),
            ))?;
            Ok(Write::Rerun { run: *run, attempt: attempt.number })
        }
        Order::MarkReady { head } => {
            shown_head(writer, head, pr).await?;
            require_open(pr).map(|()| Write::MarkReady)
        }
        Order::UpdateBranch { head } => {
            let head = shown_head(writer, head, pr).await?;
            require_open(pr).map(|()| Write::UpdateBranch { head })
        }
        Order::Merge { head, base, method, when_ready } => {
            let head = shown_head(writer, head, pr).await?;
            merge(writer, head, base.as_deref(), *method, *when_ready, pr).await
        }
        Order::StopAutoMerge => require_open(pr).map(|()| Write::StopAutoMerge),
    }
}

async fn merge(
    writer: &PrWriter<'_>,
    head: String,
    base: Option<&str>,
    method: MergeMethod,
    when_ready: bool,
    pr: &Snapshot,
) -> Result<Write> {
    if pr.state == PrState::Merged {
        return Ok(Write::Merge { head, method });
    }
    require_open(pr)?;
    let summary = writer.engine.pr_summary(writer.caller, writer.id).await?;
    let shown = base.unwrap_or(&summary.status()?.base);
    if shown != pr.base {
        return Err(Error::Conflict(format!(
            "It now goes into {}, and no longer into {}. Nothing was merged. Look at it again.",
            quoted(&pr.base, 100),
            quoted(shown, 100)
        )));
    }
    // A merge queue has a method of its own.
    if !pr.rules.has_queue && !pr.rules.methods.contains(&method) {
        let allowed: Vec<_> = pr.rules.methods.iter().map(|method| method.as_str()).collect();
        return Err(Error::Invalid(format!(
            "{} does not allow the method {method}. It allows: {}.",
            writer.pr.repo.full_name(),
            some_of(&allowed, 3)
        )));
    }
    Ok(if when_ready {
        Write::AutoMerge { head, method }
    } else if pr.rules.has_queue {
        Write::Enqueue { head }
    } else {
        Write::Merge { head, method }
    })
}

/// Returns the whole id of the commit that was shown, if that is still the head, here and on GitHub.
async fn shown_head(writer: &PrWriter<'_>, shown: &str, pr: &Snapshot) -> Result<String> {
    let summary = writer.engine.pr_summary(writer.caller, writer.id).await?;
    let shown = summary.find_push(shown).map_or_else(|| shown.to_ascii_lowercase(), |push| push.head);
    if shown != pr.head {
        return Err(Error::Conflict(format!(
            "The pull request is now at {}, and not at {}. Nothing was written. Read what changed, and try again.",
            short(&pr.head),
            one_line(short(&shown), 40)
        )));
    }
    if summary.status()?.head != shown {
        return Err(Error::Conflict(
            "Crewdeck has not read that push yet. Nothing was written. Try again in a moment.".into(),
        ));
    }
    Ok(shown)
}

fn require_open(pr: &Snapshot) -> Result<()> {
    if pr.state == PrState::Open {
        return Ok(());
    }
    Err(Error::Conflict(format!("This pull request has been {}, so nothing was written.", pr.state)))
}

/// GitHub refuses a second review, and puts a reply into the pending one, where nobody else sees it.
fn require_no_pending_review(writer: &PrWriter<'_>, pr: &Snapshot) -> Result<()> {
    if pr.own_reviews.iter().all(|review| !review.is_pending) {
        return Ok(());
    }
    Err(Error::Conflict(format!(
        "You have a pending review on GitHub. Submit or discard it first, at {}/files",
        writer.pr.url()
    )))
}

fn find_thread<'a>(pr: &'a Snapshot, first_comment: &str) -> Result<&'a ReviewThread> {
    pr.threads.iter().find(|thread| thread.first_comment == first_comment).ok_or(Error::Conflict(
        "That thread is no longer on GitHub, or not among the last hundred. Nothing was written.".into(),
    ))
}

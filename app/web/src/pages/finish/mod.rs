//! The two pages that end a review: sending it to GitHub, and merging. Each is about the one commit in its address.

mod aftermath;
mod merge;
mod review;

use axum::response::{IntoResponse, Redirect, Response};
use crewdeck_engine::Error;
use crewdeck_engine::code_review::PrSummary;
use crewdeck_engine::github_writes::Connections;
use crewdeck_model::diff::short;
use crewdeck_model::id::PrId;
use crewdeck_model::person::Need;
use crewdeck_model::text::quoted;
use leptos::prelude::*;
use serde::Deserialize;

pub use self::merge::merge;
pub use self::review::finish_review;
use crate::markup::{Draw, Markup};
use crate::parts::github::ConnectGitHub;
use crate::parts::state::Tone;
use crate::parts::{Callout, link_to};
use crate::shell::Section;
use crate::site::Visit;

/// Returns the address of a PR's page, or of one below it, at this commit.
pub fn step_link(pr: &PrId, below: &str, head: &str) -> String {
    link_to(&format!("/prs/{pr}{below}"), &[("head", head)])
}

/// Has the engine look for the visitor's writes that got no answer. The page does not wait, and is redrawn if one is found.
pub fn settle_writes(visit: &Visit, summary: &PrSummary) {
    if !summary.unanswered_writes.is_empty() && !visit.is_redraw {
        let (engine, caller, id) = (visit.site.engine.clone(), visit.caller.clone(), summary.pr.id.clone());
        tokio::spawn(async move {
            if let Err(error) = engine.settle_writes(&caller, &id).await {
                tracing::debug!(%error, "a write that got no answer is still not settled");
            }
        });
    }
}

#[derive(Deserialize)]
struct Query {
    head: Option<String>,
    base: Option<String>,
}

/// What both pages start with.
struct Step {
    summary: PrSummary,
    connections: Connections,
    head: String,
    /// The branch that the PR went into when the page was opened.
    base: String,
    title: String,
    /// The page's own address.
    link: String,
}

impl Step {
    /// An address gets the commit and the base put into it, so that no redraw can change what a button acts on.
    async fn load(visit: &Visit, id: &PrId, below: &str) -> Result<Self, Response> {
        let engine = &visit.site.engine;
        let loaded = async {
            let summary = engine.pr_summary(&visit.caller, id).await?;
            let status = summary.status()?;
            let link = |head: &str, base: &str| {
                link_to(&format!("/prs/{id}{below}"), &[("head", head), ("base", base)])
            };
            let (named, base) = match visit.query()? {
                Query { head: Some(head), base: Some(base) } => (head, base),
                Query { head, .. } => {
                    return Ok(Err(Redirect::to(&link(head.as_ref().unwrap_or(&status.head), &status.base))
                        .into_response()));
                }
            };
            settle_writes(visit, &summary);
            let head = summary.find_push(&named).map(|push| push.head).ok_or_else(|| {
                Error::NotFound(format!(
                    "This pull request has not been seen at the commit {}.",
                    quoted(&named, 50)
                ))
            })?;
            let connections = engine.github_connections(&visit.caller).await?;
            Ok(Ok(Self {
                title: status.title.clone(),
                link: link(&head, &base),
                base,
                head,
                summary,
                connections,
            }))
        };
        loaded.await.unwrap_or_else(|error| Err(visit.respond(Section::Review, Err(error), |page| page)))
    }

    fn diff_link(&self) -> String {
        step_link(&self.summary.pr.id, "", &self.head)
    }

    fn top(&self) -> Markup {
        let reference = &self.summary.pr.reference;
        view! {
            <div class="pr-name">
                <h1>{self.title.clone()}</h1>
                <p class="detail">
                    <a href=reference.url() target="_blank" rel="noreferrer">
                        {format!("{reference} on GitHub")}
                    </a>
                    " · commit "
                    <code>{short(&self.head).to_owned()}</code>
                </p>
            </div>
            <div class="cluster pr-actions">
                <a class="button" href=self.diff_link() data-key="d">
                    "Back to the diff"
                </a>
            </div>
        }
        .draw()
    }

    /// `newest` is the PR's head, by Crewdeck's last reading or by a later one.
    fn newer_push(&self, newest: &str, consequence: &'static str) -> Option<Markup> {
        (newest != self.head).then(|| {
            let link = link_to(&format!("/prs/{}", self.summary.pr.id), &[("since", &self.head)]);
            let words = format!("{} was pushed after {}. {consequence} ", short(newest), short(&self.head));
            view! {
                <div id="newer-push" role="status">
                    <Callout tone=Tone::Warn icon="refresh">
                        {words}
                        <a href=link data-key="u">
                            "Show what changed"
                        </a>
                    </Callout>
                </div>
            }
            .draw()
        })
    }

    /// It is `None` once this browser is connected.
    fn connect(&self, visit: &Visit) -> Option<Markup> {
        let is_ready = self.summary.connected_as.is_some() && visit.may(Need::Member);
        (!is_ready).then(|| {
            view! {
                <ConnectGitHub
                    host=&self.summary.pr.reference.repo.host
                    connections=&self.connections
                    next=&self.link
                    visit
                />
            }
            .draw()
        })
    }
}

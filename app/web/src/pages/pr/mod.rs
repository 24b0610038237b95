//! A PR's page: its diff, what changed since one's review, and the comments. A worktree's changes use the same view.

mod address;
mod bar;
mod comments;
mod editor;
mod evidence;
mod files;
mod github_thread;
mod head;
mod lines;
mod marks;
mod prompt;
mod scope;
mod shown;
mod side;
mod worktree;

use crewdeck_engine::evidence::Evidence;
use std::time::Duration;

use axum::extract::Path;
use axum::http::StatusCode;
use axum::response::{Html, IntoResponse, Redirect, Response};
use crewdeck_engine::Error;
use crewdeck_engine::code_review::PrSummary;
use crewdeck_model::cause::Cause;
use crewdeck_model::id::PrId;
use leptos::prelude::*;

use self::address::Address;
pub use self::address::parse_line;
use self::bar::ReviewBar;
use self::comments::GeneralComments;
pub use self::comments::opening;
use self::evidence::EvidenceCard;
use self::files::{FileBody, FileSections};
use self::head::{CodeFailed, CodeFetching, CodeRefused, DiffWarnings, PrCauses, PrFactList, PrTitle};
pub use self::prompt::prompt;
use self::scope::ScopePicker;
use self::shown::{Body, ShownDiff};
use self::side::SidePanel;
pub use self::worktree::{changed_file, changes};
use crate::markup::{Draw, Markup};
use crate::parts::Follows;
use crate::shell::{Page, Section};
use crate::site::{Visit, status_of};

/// After this long, the page says how far the fetch has come. A tab that shows code already waits longer.
const FIRST_WAIT: Duration = Duration::from_secs(2);
const REDRAW_WAIT: Duration = Duration::from_secs(20);

const KEYS: &[(&str, &str)] = &[
    ("j k", "file"),
    ("n p", "change"),
    ("↓ ↑", "line"),
    ("c", "comment"),
    ("v", "viewed"),
    ("a", "on the whole PR"),
    ("s", "go to Send"),
    ("m", "mark reviewed"),
    ("f", "finish"),
    ("g", "merge page"),
    ("x", "next PR"),
];

enum Loaded {
    Code(Box<ShownDiff>, Vec<Body>),
    /// The code is not there, and this says why.
    Without(Box<PrSummary>, Address, Markup),
}

pub async fn pr(visit: Visit, Path(id): Path<PrId>) -> Response {
    let loaded = load(&visit, &id).await;
    let is_refused = matches!(&loaded, Ok((Loaded::Without(summary, ..), ..)) if summary.access.is_refused());
    let mut response = visit.respond(Section::Review, loaded, |(loaded, causes, evidence)| match loaded {
        Loaded::Code(diff, bodies) => {
            let summary = diff.summary();
            let evidence_card = summary.map(|summary| {
                view! { <EvidenceCard summary evidence=&evidence diff=&diff visit=&visit /> }.draw()
            });
            let content = view! {
                {summary
                    .map(|summary| {
                        view! { <PrFactList summary evidence=&evidence diff=&diff visit=&visit /> }.draw()
                    })}
                <DiffWarnings diff=&diff />
                {summary.and_then(|summary| view! { <PrCauses summary causes=&causes /> }.into_inner())}
                {layout(&diff, bodies, evidence_card, &visit)}
                <ReviewBar diff=&diff visit=&visit />
                {summary
                    .map(|summary| {
                        view! { <Follows threads=summary.threads.iter().map(|thread| &thread.id) /> }.draw()
                    })}
            };
            Page {
                title: summary.map(head::title).unwrap_or_default(),
                top: summary
                    .map(|summary| view! { <PrTitle summary address=&diff.address visit=&visit /> }.draw())
                    .draw(),
                content: content.draw(),
                keys: KEYS,
            }
        }
        Loaded::Without(summary, address, why) => Page {
            title: head::title(&summary),
            top: view! { <PrTitle summary=&summary address=&address visit=&visit /> }.draw(),
            content: view! {
                <PrFactList summary=&summary evidence=&evidence visit=&visit />
                <PrCauses summary=&summary causes=&causes />
                {why}
                <EvidenceCard summary=&summary evidence=&evidence visit=&visit />
            }
            .draw(),
            keys: &[("x", "next PR")],
        },
    });
    if is_refused && !visit.is_redraw {
        *response.status_mut() = StatusCode::FORBIDDEN;
    }
    response
}

async fn load(visit: &Visit, id: &PrId) -> Result<(Loaded, Vec<Cause>, Evidence), Error> {
    let engine = &visit.site.engine;
    let summary = engine.pr_summary(&visit.caller, id).await?;
    let address = Address::read(format!("/prs/{id}"), visit.query()?);
    super::finish::settle_writes(visit, &summary);
    let explanation = engine.explanation(&summary).await?;
    let evidence = engine.evidence(&visit.caller, &summary).await?;
    let wait = if visit.is_redraw && !address.head.is_empty() { REDRAW_WAIT } else { FIRST_WAIT };
    let why = match tokio::time::timeout(wait, engine.comparison(&summary, &shown::scope(&address, &summary)))
        .await
    {
        Ok(Ok(comparison)) => {
            let diff = ShownDiff::of_pr(address, summary, comparison, &explanation, visit).await?;
            let bodies = diff.bodies(visit).await;
            return Ok((Loaded::Code(Box::new(diff), bodies), explanation.causes, evidence));
        }
        Ok(Err(Error::Forbidden(_))) => view! { <CodeRefused summary=&summary visit /> }.draw(),
        Ok(Err(error)) => {
            view! { <CodeFailed summary=&summary address=&address cause=error.report() /> }.draw()
        }
        Err(_) => {
            let bytes = engine.code_cache_bytes(&visit.caller, Some(&summary.pr.reference.repo)).await;
            view! { <CodeFetching address=&address bytes /> }.draw()
        }
    };
    Ok((Loaded::Without(Box::new(summary), address, why), explanation.causes, evidence))
}

/// Answers with the body of the file that is named in `file`, for the browser to put in its place.
pub async fn pr_file(visit: Visit, Path(id): Path<PrId>) -> Response {
    let engine = &visit.site.engine;
    let diff = async {
        let summary = engine.pr_summary(&visit.caller, &id).await?;
        let address = Address::read(format!("/prs/{id}"), visit.query()?);
        let comparison = engine.comparison(&summary, &shown::scope(&address, &summary)).await?;
        let explanation = engine.explanation(&summary).await?;
        ShownDiff::of_pr(address, summary, comparison, &explanation, &visit).await
    };
    one_body(diff.await, &visit).await
}

async fn one_body(diff: Result<ShownDiff, Error>, visit: &Visit) -> Response {
    #[derive(serde::Deserialize)]
    struct Named {
        file: String,
    }
    let drawn = async {
        let diff = diff?;
        let Named { file: key } = visit.query()?;
        let file = diff.files().iter().find(|file| crewdeck_code::file_key(&file.path) == key);
        let file = file.ok_or(Error::NotFound("This diff has no such file. Reload the page.".into()))?;
        let body = diff.body(file).await;
        Ok(view! { <FileBody diff=&diff file body visit /> }.draw().to_html())
    };
    drawn.await.map_or_else(
        |error: Error| (status_of(&error), error.report()).into_response(),
        |html| Html(html).into_response(),
    )
}

/// Goes on in the same layout, or back to the queue when nothing else waits.
pub async fn next_pr(visit: Visit, Path(id): Path<PrId>) -> Response {
    match visit.site.engine.next_to_review(&visit.caller, &id).await {
        Ok(Some(next)) => {
            let address = Address::read(format!("/prs/{next}"), visit.query().unwrap_or_default());
            Redirect::to(&address.comparing("", "").link()).into_response()
        }
        Ok(None) => Redirect::to("/review").into_response(),
        Err(error) => visit.site.problem_page(status_of(&error), &error.report()),
    }
}

/// An open tab fetches `data-address` again, and not its own address, so a push never swaps the code in it.
fn layout(diff: &ShownDiff, bodies: Vec<Body>, evidence: Option<Markup>, visit: &Visit) -> Markup {
    /// A PR up to this size is fetched whole, so that the browser's search finds all of it.
    const WHOLE_UP_TO_LINES: u64 = 3_000;
    let is_small =
        diff.files().iter().map(|file| file.changed_lines() + 10).sum::<u64>() <= WHOLE_UP_TO_LINES;
    view! {
        <div
            class="split pr-body"
            id="diff"
            data-address=diff.address.link()
            data-loads-all=is_small
            data-pending=diff.is_incomplete
        >
            <section class="stack pr-diff" aria-labelledby="changes">
                <h2 class="visually-hidden" id="changes">
                    "Changes"
                </h2>
                <ScopePicker diff />
                <GeneralComments diff visit />
                <FileSections diff bodies visit />
            </section>
            <div class="stack pr-side" id="side">
                <SidePanel diff evidence visit />
            </div>
        </div>
    }
    .draw()
}

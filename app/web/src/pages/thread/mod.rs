//! A thread's page: where its PR stands, who works under it, and what was said and told.

mod activity;
mod brief;
mod composer;
mod cost;
mod details;
mod head;
mod history;
mod pr;
mod step_in;
mod turn;

use axum::extract::Path;
use axum::response::Response;
use crewdeck_engine::watch::NoticeFilter;
use crewdeck_engine::{Error, PageRequest};
use crewdeck_model::id::ThreadId;
use crewdeck_model::limits::QUEUED_RUNS;
use leptos::prelude::*;
use serde::Deserialize;

pub use self::brief::{BriefChoice, brief_as_file};
pub use self::turn::turn;
use crate::markup::Draw;
use crate::parts::follows;
use crate::shell::{Page, Section};
use crate::site::Visit;

const NOTICES_SHOWN: usize = 10;
const MESSAGES_SHOWN: usize = 100;

#[derive(Deserialize)]
struct Paging {
    #[serde(default)]
    before: String,
}

pub async fn thread(visit: Visit, Path(id): Path<ThreadId>) -> Response {
    let engine = &visit.site.engine;
    let caller = &visit.caller;
    let loaded = async {
        let (paging, choice): (Paging, BriefChoice) = (visit.query()?, visit.query()?);
        let detail = engine.thread_detail(caller, &id).await?;
        let involving =
            NoticeFilter { involving: Some(id.clone()), newest_first: true, ..NoticeFilter::default() };
        let notices =
            engine.notices(caller, &involving, PageRequest::new(Some(NOTICES_SHOWN), None)?).await?;
        let shown = engine
            .shown_history(caller, &id, PageRequest::new(Some(MESSAGES_SHOWN), Some(&paging.before))?)
            .await?;
        let has_words = !shown.sessions.is_empty() || detail.thread.last_human_at.is_some();
        let brief = if has_words && !detail.thread.trashed && detail.thread.is_readable_by(&caller.id) {
            if_still_shown(engine.brief_preview(caller, &id, choice.request()?).await)?
        } else {
            None
        };
        let runs =
            engine.runs(caller, &id, PageRequest::new(Some(QUEUED_RUNS as usize + 1), None)?).await?.items;
        let causes = match &detail.thread.pr {
            Some(pr) if !detail.thread.trashed => engine.shown_causes(caller, pr).await?,
            _ => Vec::new(),
        };
        engine.mark_answer_read(caller, &detail.thread).await?;
        let resumption = engine.resumption(caller, &detail.thread).await?;
        let shows_cost = !detail.thread.trashed && detail.thread.shows_evidence_to(&caller.id);
        let cost = if shows_cost { if_still_shown(engine.thread_cost(caller, &id).await)? } else { None };
        Ok((
            (detail, causes, resumption, cost),
            notices,
            shown,
            (paging, choice),
            brief,
            runs,
            engine.lead_choices(caller).await?,
        ))
    };
    visit.respond(
        Section::Thread,
        loaded.await,
        |((detail, causes, resumption, cost), notices, shown, (paging, choice), brief, runs, leads)| {
            let thread = &detail.thread;
            let content = view! {
                {head::head(thread, composer::send_failure(thread, &runs, &visit), &visit)}
                {head::warnings(thread, &visit)}
                {head::twins(&detail)}
                {head::facts(thread, &visit)}
                <div class="split wide">
                    <div class="stack" id="story">
                        {pr::causes(thread, &causes)}
                        {history::history(
                            thread,
                            &shown,
                            &choice,
                            paging.before.is_empty(),
                            composer::composer(thread, &shown.sessions, &runs, &visit),
                            &visit,
                        )}
                        {activity::workers(&detail, &visit)}
                        {pr::checks(&detail, &visit)}
                        {pr::reviews(thread, &visit)}
                        {activity::notices(thread, &notices, &visit)}
                    </div>
                    <div class="stack" id="side">
                        {step_in::card(thread, resumption, &visit)}
                        {details::worktree(&detail, &visit)}
                        {cost.and_then(|cost| cost::card(thread, &cost, &visit))}
                        {brief
                            .map(|brief| brief::preview(
                                thread,
                                &choice,
                                &paging.before,
                                brief,
                                composer::may_run(thread, &visit),
                            ))}
                        {details::edit(thread, leads, &visit)}
                        {pr::earlier(&detail, &visit)}
                    </div>
                </div>
                {follows([&thread.id])}
            };
            Page {
                title: thread.title.clone(),
                top: head::trail(thread),
                content: content.draw(),
                keys: &[("w", "watch")],
            }
        },
    )
}

/// The thread can be trashed or unshared while its page loads. That change has the page drawn again.
fn if_still_shown<T>(part: Result<T, Error>) -> Result<Option<T>, Error> {
    match part {
        Err(Error::NotFound(_) | Error::Forbidden(_)) => Ok(None),
        part => part.map(Some),
    }
}

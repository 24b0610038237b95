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

use self::activity::{NoticesCard, WorkersCard};
use self::brief::BriefPreview;
pub use self::brief::{BriefChoice, brief_as_file};
use self::composer::{Composer, SendFailureOffer};
use self::cost::CostCard;
use self::details::{EditCard, WorktreeCard};
use self::head::{Breadcrumbs, ThreadFacts, ThreadHead, ThreadWarnings, TwinsNote};
use self::history::HistoryCard;
use self::pr::{ChecksCard, EarlierPrs, ReviewsCard, ThreadCauses};
use self::step_in::StepInCard;
pub use self::turn::turn;
use crate::markup::Draw;
use crate::parts::Follows;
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
            let send_failure = view! { <SendFailureOffer thread runs=&runs visit=&visit /> }.into_inner();
            let composer =
                view! { <Composer thread sessions=&shown.sessions runs=&runs visit=&visit /> }.into_inner();
            let content = view! {
                <ThreadHead thread send_failure visit=&visit />
                <ThreadWarnings thread visit=&visit />
                <TwinsNote detail=&detail />
                <ThreadFacts thread visit=&visit />
                <div class="split wide">
                    <div class="stack" id="story">
                        <ThreadCauses thread causes=&causes />
                        <HistoryCard
                            thread
                            shown=&shown
                            choice=&choice
                            is_newest_page=paging.before.is_empty()
                            composer
                            visit=&visit
                        />
                        <WorkersCard detail=&detail visit=&visit />
                        <ChecksCard detail=&detail visit=&visit />
                        <ReviewsCard thread visit=&visit />
                        <NoticesCard thread notices=&notices visit=&visit />
                    </div>
                    <div class="stack" id="side">
                        <StepInCard thread resumption visit=&visit />
                        <WorktreeCard detail=&detail visit=&visit />
                        {cost
                            .and_then(|cost| {
                                view! { <CostCard thread cost=&cost visit=&visit /> }.into_inner()
                            })}
                        {brief
                            .map(|brief| {
                                view! {
                                    <BriefPreview
                                        thread
                                        choice=&choice
                                        before=&paging.before
                                        brief
                                        may_hand_over=composer::may_run(thread, &visit)
                                    />
                                }
                                    .draw()
                            })}
                        <EditCard thread leads visit=&visit />
                        <EarlierPrs detail=&detail visit=&visit />
                    </div>
                </div>
                <Follows threads=[&thread.id] />
            };
            Page {
                title: thread.title.clone(),
                top: view! { <Breadcrumbs thread /> }.draw(),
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

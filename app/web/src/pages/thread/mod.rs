//! A thread's page: where its PR stands, who works under it, and what was told.

mod activity;
mod details;
mod head;
mod pr;

use axum::extract::Path;
use axum::response::Response;
use crewdeck_engine::PageRequest;
use crewdeck_engine::watch::NoticeFilter;
use crewdeck_model::id::ThreadId;
use leptos::prelude::*;

use crate::shell::{Page, Section};
use crate::site::Visit;

const NOTICES_SHOWN: usize = 10;

pub async fn thread(visit: Visit, Path(id): Path<ThreadId>) -> Response {
    let (engine, caller) = (&visit.site.engine, &visit.caller);
    let loaded = async {
        let involving =
            NoticeFilter { involving: Some(id.clone()), newest_first: true, ..NoticeFilter::default() };
        let notices =
            engine.notices(caller, &involving, PageRequest::new(Some(NOTICES_SHOWN), None)?).await?;
        Ok((engine.thread_detail(caller, &id).await?, notices, engine.lead_choices(caller).await?))
    };
    visit.respond(Section::Thread, loaded.await, |(detail, notices, leads)| {
        let thread = &detail.thread;
        let content = view! {
            {head::head(thread, &visit)}
            {head::warnings(thread, &visit)}
            {head::facts(thread, &visit)}
            <div class="split wide">
                <div class="stack" id="story">
                    {activity::workers(&detail, &visit)}
                    {pr::checks(&detail, &visit)}
                    {pr::reviews(thread, &visit)}
                    {activity::notices(thread, &notices, &visit)}
                </div>
                <div class="stack" id="side">
                    {details::worktree(&detail, &visit)}
                    {details::edit(thread, leads, &visit)}
                    {pr::earlier(&detail, &visit)}
                </div>
            </div>
        };
        Page {
            title: thread.title.clone(),
            top: head::trail(thread),
            content: content.into_any(),
            keys: &[("w", "watch")],
        }
    })
}

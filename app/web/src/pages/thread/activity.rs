//! A thread's workers, and the notices to it or about it.

use crewdeck_engine::Page;
use crewdeck_engine::threads::ThreadDetail;
use crewdeck_model::text::counted;
use crewdeck_model::thread::Thread;
use crewdeck_model::watch::Notice;
use leptos::prelude::*;

use crate::parts::notice::headline;
use crate::parts::pr::{PrFacts, no_pr};
use crate::parts::{age, card, hint, link_to, tag, thread_link, watch};
use crate::site::Visit;

pub fn workers(detail: &ThreadDetail, visit: &Visit) -> Option<AnyView> {
    let row = |worker: &Thread| {
        let facts = worker.pr.as_ref().map(|pr| PrFacts::new(pr, &visit.overview));
        view! {
            <li id=worker.id.to_string() data-row>
                <span class="grow">{thread_link(&worker.id, &worker.title)} {worker.archived.then(|| tag("", Some("archive"), "Archived"))}</span>
                <span class="row-state wide">{facts.as_ref().map_or_else(|| no_pr(worker).view(), PrFacts::identity)}</span>
                <span class="row-state wide">{facts.map(|facts| facts.checks().view())}</span>
                {watch::switch(worker, visit)}
            </li>
        }
    };
    let lead = &detail.thread;
    (!detail.workers.is_empty()).then(|| {
        let beside = view! { {hint(counted(detail.workers.len() as u64, "thread"))} <div class="push">{watch::crew_buttons(&lead.id, &lead.title, visit)}</div> };
        card("workers", "Workers", beside, view! { <ul class="rows">{detail.workers.iter().map(row).collect_view()}</ul> })
    })
}

pub fn notices(thread: &Thread, notices: &Page<Notice>, visit: &Visit) -> AnyView {
    let row = |notice: &Notice| {
        let other = match (notice.about.id == thread.id, notice.to.id == thread.id) {
            (true, true) => None,
            (true, false) => Some(view! { "to " {thread_link(&notice.to.id, &notice.to.title)} ", " }),
            (false, _) => Some(view! { "about " {thread_link(&notice.about.id, &notice.about.title)} ", " }),
        };
        view! {
            <li id=notice.id.to_string()>
                <div class="grow">{headline(notice).view()}</div>
                <span class="hint">{other} {age(notice.created_at, visit.overview.now)} " ago"</span>
                <p class="notice"><code>{notice.text.clone()}</code></p>
            </li>
        }
    };
    let body = match (notices.items.is_empty(), thread.watched) {
        (true, true) => view! { <p class="card-body muted">"Nothing yet. A notice shows here when a watched PR breaks or finishes."</p> }.into_any(),
        (true, false) => view! { <p class="card-body muted">"Nothing yet. Switch on this thread’s watch, or a worker’s, to hear when its PR breaks or finishes."</p> }.into_any(),
        (false, _) => view! { <ul class="rows">{notices.items.iter().map(row).collect_view()}</ul> }.into_any(),
    };
    let recipient =
        notices.items.first().filter(|_| notices.next.is_some()).map(|newest| newest.to.id.as_str());
    card("notices", "Notices", recipient.map(|lead| view! { <a class="push" href=link_to("/inbox", &[("lead", lead)])>"Older ones in the inbox"</a> }), body)
}

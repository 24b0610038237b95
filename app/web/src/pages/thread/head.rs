//! The top of a thread's page.

use crewdeck_engine::threads::ThreadDetail;
use crewdeck_model::person::Need;
use crewdeck_model::thread::Thread;
use leptos::prelude::*;

use crate::actions::threads::{ArchiveThread, PinThread, TrashThread};
use crate::parts::forms::{action, button};
use crate::parts::pr::{PrFacts, no_pr};
use crate::parts::{age, agent, callout, tag, thread_link, watch};
use crate::site::Visit;

pub fn trail(thread: &Thread) -> AnyView {
    view! {
        <nav aria-label="Breadcrumb">
            <ol class="crumbs">
                <li><a href="/">"Board"</a></li>
                {thread.lead.as_ref().map(|lead| view! { <li><a href=format!("/threads/{}", lead.id)>{lead.title.clone()}</a></li> })}
                <li aria-current="page">{thread.title.clone()}</li>
            </ol>
        </nav>
    }
    .into_any()
}

pub fn head(thread: &Thread, send_failure: Option<AnyView>, visit: &Visit) -> AnyView {
    let (now, id) = (visit.overview.now, ("thread", thread.id.as_str()));
    // The review queue knows it by this name.
    let pr_title = thread.pr.as_ref().and_then(|pr| {
        let status = pr.last_known().filter(|status| status.title != thread.title)?;
        Some(format!("#{} {}", pr.reference.number, status.title))
    });
    let opposite = |on: bool| if on { "false" } else { "true" };
    let controls = (visit.may(Need::OwnerOrAdmin(&thread.owner_id)) && !thread.trashed).then(|| {
        let pin = button("", Some("pin"), if thread.pinned { "Unpin" } else { "Pin" });
        let archive = button("", Some("archive"), if thread.archived { "Unarchive" } else { "Archive" });
        view! {
            {action::<PinThread>("", &[id, ("pinned", opposite(thread.pinned))], pin)}
            {action::<ArchiveThread>("", &[id, ("archived", opposite(thread.archived))], archive)}
            {action::<TrashThread>("", &[id, ("trashed", "true")], button("", Some("trash"), "Trash"))}
        }
    });
    view! {
        <div class="thread-head" id=thread.id.to_string()>
            <div class="grow">
                <div class="cluster">
                    <h1>{thread.title.clone()}</h1>
                    {(thread.is_running(now) && thread.host_away_since.is_none()).then(|| tag("live", Some("running"), "Running"))}
                    {thread.pinned.then(|| tag("", Some("pin"), "Pinned"))}
                    {thread.archived.then(|| tag("", Some("archive"), "Archived"))}
                    {thread.is_settled(now).then(|| tag("", None, "Settled"))}
                </div>
                {pr_title.map(|title| view! { <p class="muted">{title}</p> })}
                <p class="muted">
                    {thread.branch().map(|branch| view! { <code>{branch.to_owned()}</code> " · " })}
                    {format!("{} · added ", thread.owner)} {age(thread.created_at, now)} " ago · " <code>{thread.id.to_string()}</code>
                </p>
            </div>
            <div class="cluster"><span class="muted" aria-hidden="true">"Watch"</span> {watch::switch(thread, visit)} {send_failure} {controls}</div>
        </div>
    }
    .into_any()
}

pub fn warnings(thread: &Thread, visit: &Visit) -> AnyView {
    if thread.trashed {
        let restore = visit.may(Need::OwnerOrAdmin(&thread.owner_id));
        let restore = restore.then(|| {
            action::<TrashThread>(
                "push",
                &[("thread", thread.id.as_str()), ("trashed", "false")],
                button("small", None, "Restore"),
            )
        });
        return callout(
            "warn",
            "trash",
            view! { <div class="cluster"><p><b>"This thread is in the trash."</b> " Its PR is not refreshed. Nothing was deleted."</p> {restore}</div> },
        );
    }
    let stale = thread.pr.as_ref().and_then(|pr| PrFacts::new(pr, &visit.overview).stale_note(true));
    stale
        .into_iter()
        .chain(watch::unheard_note(thread, visit))
        .chain(agent::waiting_note(thread))
        .chain(agent::offline_note(thread, visit.overview.now))
        .map(|note| view! { <p class="callout warn">{note}</p> })
        .collect_view()
        .into_any()
}

/// Names the other threads of its PR or its worktree.
pub fn twins(detail: &ThreadDetail) -> Option<AnyView> {
    let pr = detail.thread.pr.as_ref().map(|pr| &pr.id);
    let name = |twin: &Thread| {
        let shares_pr = pr.is_some() && twin.pr.as_ref().map(|pr| &pr.id) == pr;
        let shared = if shares_pr { "Its pull request is also in " } else { "Its worktree is also in " };
        view! { <p>{shared} {thread_link(&twin.id, &twin.title)} "."</p> }
    };
    (!detail.twins.is_empty() && !detail.thread.trashed)
        .then(|| callout("slim", "overlap", detail.twins.iter().map(name).collect_view()))
}

pub fn facts(thread: &Thread, visit: &Visit) -> AnyView {
    let fact = |name: &'static str, value: AnyView| view! { <div><dt>{name}</dt><dd>{value}</dd></div> };
    let of_pr = match &thread.pr {
        Some(pr) => {
            let facts = PrFacts::new(pr, &visit.overview);
            let merge = facts.merge().map(|state| fact("Merge", state.view()));
            (
                fact("Pull request", facts.identity()),
                fact("Checks", facts.checks().view()),
                fact("Review", facts.review().view()),
                merge,
            )
                .into_any()
        }
        None => fact("Pull request", no_pr(thread).view()).into_any(),
    };
    let recipient = match &thread.lead {
        _ if !thread.watched => view! { "Nobody" <span class="detail">"the watch is off"</span> }.into_any(),
        Some(lead) if lead.is_live() => thread_link(&lead.id, &lead.title),
        Some(_) => "Nobody".into_any(),
        None => "This thread".into_any(),
    };
    let told = thread.last_told.as_ref().filter(|_| thread.watched).map(
        |told| view! { <span class="detail">"last told " {age(told.at, visit.overview.now)} " ago"</span> },
    );
    view! { <dl class="facts" id="facts">{of_pr} {fact("Notices go to", (recipient, told).into_any())}</dl> }
        .into_any()
}

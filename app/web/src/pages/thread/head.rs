//! The top of a thread's page.

use crewdeck_engine::threads::ThreadDetail;
use crewdeck_model::person::Need;
use crewdeck_model::thread::Thread;
use crewdeck_model::worktree::WorktreeState;
use leptos::prelude::*;

use crate::actions::threads::{ArchiveThread, PinThread, TrashThread};
use crate::markup::{Draw, Markup};
use crate::parts::agent::{AgentActivity, OfflineNote, WaitingNote};
use crate::parts::forms::{Button, Hidden, ServerForm};
use crate::parts::pr::{PrFacts, no_pr};
use crate::parts::state::Tone;
use crate::parts::watch::{UnheardNote, WatchSwitch};
use crate::parts::{Age, Callout, Icon, Tag, ThreadLink, agent};
use crate::site::Visit;

#[component]
pub fn Breadcrumbs<'a>(thread: &'a Thread) -> Markup {
    view! {
        <nav aria-label="Breadcrumb">
            <ol class="crumbs">
                <li>
                    <a href="/">"Board"</a>
                </li>
                {thread
                    .lead
                    .as_ref()
                    .map(|lead| {
                        view! {
                            <li>
                                <a href=format!("/threads/{}", lead.id)>{lead.title.clone()}</a>
                            </li>
                        }
                    })}
                <li aria-current="page">{thread.title.clone()}</li>
            </ol>
        </nav>
    }
    .draw()
}

#[component]
pub fn ThreadHead<'a>(thread: &'a Thread, send_failure: Option<Markup>, visit: &'a Visit) -> Markup {
    let now = visit.overview.now;
    // The review queue knows it by this name.
    let pr_title = thread.pr.as_ref().and_then(|pr| {
        let status = pr.last_known().filter(|status| status.title != thread.title)?;
        Some(format!("#{} {}", pr.reference.number, status.title))
    });
    let opposite = |on: bool| if on { "false" } else { "true" };
    let controls = (visit.may(Need::OwnerOrAdmin(&thread.owner_id)) && !thread.trashed).then(|| {
        let pin = view! { <Button icon="pin" label=if thread.pinned { "Unpin" } else { "Pin" } /> }.draw();
        let archive =
            view! { <Button icon="archive" label=if thread.archived { "Unarchive" } else { "Archive" } /> }
                .draw();
        view! {
            <ServerForm<PinThread>>
                <Hidden name=field!(PinThread.thread) value=thread.id.as_str() />
                <Hidden name=field!(PinThread.pinned) value=opposite(thread.pinned) />
                {pin}
            </ServerForm<PinThread>>
            <ServerForm<ArchiveThread>>
                <Hidden name=field!(ArchiveThread.thread) value=thread.id.as_str() />
                <Hidden name=field!(ArchiveThread.archived) value=opposite(thread.archived) />
                {archive}
            </ServerForm<ArchiveThread>>
            <ServerForm<TrashThread>>
                <Hidden name=field!(TrashThread.thread) value=thread.id.as_str() />
                <Hidden name=field!(TrashThread.trashed) value="true" />
                <Button icon="trash" label="Trash" />
            </ServerForm<TrashThread>>
        }
    });
    view! {
        <div class="thread-head" id=thread.id.to_string()>
            <div class="grow">
                <div class="cluster">
                    <h1>{thread.title.clone()}</h1>
                    {(thread.is_running(now) && thread.host_away_since.is_none())
                        .then(|| {
                            view! {
                                <Tag tone=Tone::Live icon="running">
                                    "Running"
                                </Tag>
                            }
                                .draw()
                        })}
                    {thread.pinned.then(|| view! { <Tag icon="pin">"Pinned"</Tag> }.draw())}
                    {thread.archived.then(|| view! { <Tag icon="archive">"Archived"</Tag> }.draw())}
                    {thread.is_settled(now).then(|| view! { <Tag>"Settled"</Tag> }.draw())}
                </div>
                {pr_title.map(|title| view! { <p class="muted">{title}</p> })}
                <p class="muted">
                    {thread
                        .branch()
                        .map(|branch| {
                            view! {
                                <code>{branch.to_owned()}</code>
                                " · "
                            }
                        })} {format!("{} · added ", thread.owner)} <Age since=thread.created_at now />
                    " ago · " <code>{thread.id.to_string()}</code>
                </p>
            </div>
            <div class="cluster">
                <span class="muted" aria-hidden="true">
                    "Watch"
                </span>
                <WatchSwitch thread visit />
                {changes(thread, visit)}
                {send_failure}
                {controls}
            </div>
        </div>
    }
    .draw()
}

/// Links to its PR's diff or, for its owner, to its worktree's.
fn changes(thread: &Thread, visit: &Visit) -> Option<Markup> {
    let is_own =
        thread.owner_id == visit.caller.id && thread.host_owner == visit.caller.id && !thread.trashed;
    let is_on_disk =
        thread.worktree.as_ref().is_some_and(|worktree| worktree.state == WorktreeState::Present);
    let href = match &thread.pr {
        Some(pr) => format!("/prs/{}", pr.id),
        None if is_own && is_on_disk => format!("/threads/{}/changes", thread.id),
        None => return None,
    };
    Some(
        view! {
            <a class="button" href=href>
                <Icon name="size" />
                "Changes"
            </a>
        }
        .draw(),
    )
}

#[component]
pub fn ThreadWarnings<'a>(thread: &'a Thread, visit: &'a Visit) -> Markup {
    if thread.trashed {
        let restore = visit.may(Need::OwnerOrAdmin(&thread.owner_id));
        let restore = restore.then(|| {
            view! {
                <ServerForm<TrashThread> class="push">
                    <Hidden name=field!(TrashThread.thread) value=thread.id.as_str() />
                    <Hidden name=field!(TrashThread.trashed) value="false" />
                    <Button small=true label="Restore" />
                </ServerForm<TrashThread>>
            }
            .draw()
        });
        return view! {
            <Callout tone=Tone::Warn icon="trash">
                <div class="cluster">
                    <p>
                        <b>"This thread is in the trash."</b>
                        " Its PR is not refreshed. Nothing was deleted."
                    </p>
                    {restore}
                </div>
            </Callout>
        }
        .draw();
    }
    let stale = thread.pr.as_ref().and_then(|pr| PrFacts::new(pr, &visit.overview).stale_note(true));
    stale
        .into_iter()
        .chain(view! { <UnheardNote thread visit /> }.into_inner())
        .chain(view! { <WaitingNote thread /> }.into_inner())
        .chain(view! { <OfflineNote thread now=visit.overview.now /> }.into_inner())
        .map(|note| view! { <p class="callout warn">{note}</p> })
        .collect_view()
        .draw()
}

/// Names the other threads of its PR or its worktree.
#[component]
pub fn TwinsNote<'a>(detail: &'a ThreadDetail) -> Option<Markup> {
    let pr = detail.thread.pr.as_ref().map(|pr| &pr.id);
    let name = |twin: &Thread| {
        let shares_pr = pr.is_some() && twin.pr.as_ref().map(|pr| &pr.id) == pr;
        let shared = if shares_pr { "Its pull request is also in " } else { "Its worktree is also in " };
        view! { <p>{shared} <ThreadLink id=&twin.id title=&twin.title /> "."</p> }
    };
    (!detail.twins.is_empty() && !detail.thread.trashed).then(|| {
        view! {
            <Callout slim=true icon="overlap">
                {detail.twins.iter().map(name).collect_view()}
            </Callout>
        }
        .draw()
    })
}

#[component]
pub fn ThreadFacts<'a>(thread: &'a Thread, visit: &'a Visit) -> Markup {
    let fact = |name: &'static str, value: Markup| {
        view! {
            <div>
                <dt>{name}</dt>
                <dd>{value}</dd>
            </div>
        }
    };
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
                .draw()
        }
        None => fact("Pull request", no_pr(thread).view()).draw(),
    };
    let recipient = match &thread.lead {
        _ if !thread.watched => view! {
            "Nobody"
            <span class="detail">"the watch is off"</span>
        }
        .draw(),
        Some(lead) if lead.is_live() => view! { <ThreadLink id=&lead.id title=&lead.title /> }.draw(),
        Some(_) => "Nobody".draw(),
        None => "This thread".draw(),
    };
    let told = if thread.watched { thread.last_told.as_ref() } else { None };
    let told = told.map(
        |told| view! { <span class="detail">"last told " <Age since=told.at now=visit.overview.now /> " ago"</span> },
    );
    view! {
        <dl class="facts" id="facts">
            {of_pr}
            {fact(
                "Agent",
                (
                    agent::status(thread, visit.overview.now).view(),
                    view! { <AgentActivity thread now=visit.overview.now /> }.into_inner(),
                )
                    .draw(),
            )}
            {fact("Notices go to", (recipient, told).draw())}
        </dl>
    }
    .draw()
}

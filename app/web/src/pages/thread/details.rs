//! The side of a thread's page: its worktree, and the forms that edit it.

use crewdeck_engine::threads::ThreadDetail;
use crewdeck_model::id::ThreadId;
use crewdeck_model::person::Need;
use crewdeck_model::thread::Thread;
use leptos::prelude::*;

use super::history::PurgeForm;
use crate::actions::threads::{RenameThread, SetLead, SetPr, SettleThread};
use crate::markup::{Draw, Markup};
use crate::parts::forms::{Button, Field, Hidden, Select, ServerForm, TextInput};
use crate::parts::worktree::{ReclaimState, WorktreeButtons, branch, disk_use, local_work, path};
use crate::parts::{Card, Hint};
use crate::site::Visit;

#[component]
pub fn WorktreeCard<'a>(detail: &'a ThreadDetail, visit: &'a Visit) -> Option<Markup> {
    let listing = detail.worktree.as_ref()?;
    let worktree = &listing.worktree;
    let aside = |words: Option<String>| {
        words.map(|words| view! { <span class="muted">{format!(" ({words})")}</span> })
    };
    let (size, about_size) = disk_use(worktree);
    let body = view! {
        <div class="card-body">
            <dl class="pairs">
                <dt>"Path"</dt>
                <dd>
                    <code>{path(worktree)}</code>
                </dd>
                <dt>"Branch"</dt>
                <dd>
                    <code>{branch(worktree)}</code>
                    {aside(local_work(worktree))}
                </dd>
                <dt>"Host"</dt>
                <dd>{worktree.host.clone()}</dd>
                <dt>"Size"</dt>
                <dd>{size} {aside(about_size)}</dd>
            </dl>
            <p>
                <ReclaimState listing now=visit.overview.now />
            </p>
            <div class="cluster">
                <WorktreeButtons listing visit most=usize::MAX />
            </div>
        </div>
    };
    Some(
        view! {
            <Card
                id="worktree"
                title="Worktree"
                beside=view! {
                    <a class="push" href="/worktrees">
                        "All worktrees"
                    </a>
                }
                    .draw()
            >
                {body}
            </Card>
        }
        .draw(),
    )
}

#[component]
pub fn EditCard<'a>(
    thread: &'a Thread,
    mut leads: Vec<(ThreadId, String)>,
    visit: &'a Visit,
) -> Option<Markup> {
    if thread.trashed || !visit.may(Need::OwnerOrAdmin(&thread.owner_id)) {
        return None;
    }
    let with_save = |label: &'static str, control: Markup| {
        (
            view! { <Field label>{control}</Field> }.draw(),
            view! { <Button label="Save" subject=label.to_lowercase() /> }.draw(),
        )
    };

    let present = thread.lead.as_ref();
    leads.retain(|(lead, _)| *lead != thread.id && Some(lead) != present.map(|lead| &lead.id));
    let leads = present
        .map(|lead| (lead.id.clone(), lead.title.clone()))
        .into_iter()
        .chain(leads)
        .map(|(id, title)| (id.to_string(), title));
    let lead = view! {
        <Select
            name=field!(SetLead.lead)
            label="Lead"
            first="No lead"
            options=leads.collect()
            chosen=present.map_or("", |lead| lead.id.as_str())
        />
    }
    .draw();
    let pr_url = thread.pr.as_ref().map(|pr| pr.reference.url()).unwrap_or_default();
    let choices = [("true", "Settled: off the board"), ("false", "Not settled: on the board")]
        .map(|(value, label)| (value.to_owned(), label.to_owned()));
    let settled = view! {
        <Select
            name=field!(SettleThread.settled)
            label="Settling"
            first="When its work is over"
            options=choices.to_vec()
            chosen=thread.settled_choice.map(|choice| choice.to_string()).unwrap_or_default()
        />
    }
    .draw();
    let body = view! {
        <div class="card-body">
            <ServerForm<RenameThread> class="inline-form">
                <Hidden name=field!(RenameThread.thread) value=thread.id.as_str() />
                {with_save(
                    "Title",
                    view! {
                        <TextInput
                            name=field!(RenameThread.title)
                            value=&thread.title
                            placeholder="What it is for"
                            required=true
                        />
                    }
                        .draw(),
                )}
            </ServerForm<RenameThread>>
            {(!thread.shared && thread.last_human_at.is_some())
                .then(|| view! { <Hint text="The whole team sees a title that you save." /> }.draw())}
            {visit
                .may(Need::Owner(&thread.owner_id))
                .then(|| {
                    view! {
                        <ServerForm<SetLead> class="inline-form">
                            <Hidden name=field!(SetLead.thread) value=thread.id.as_str() />
                            {with_save("Lead", lead)}
                        </ServerForm<SetLead>>
                    }
                        .draw()
                })}
            <ServerForm<SetPr> class="inline-form">
                <Hidden name=field!(SetPr.thread) value=thread.id.as_str() />
                {with_save(
                    "Pull request",
                    view! {
                        <TextInput name=field!(SetPr.pr_url) value=&pr_url placeholder="Paste its URL" />
                    }
                        .draw(),
                )}
            </ServerForm<SetPr>>
            <ServerForm<SettleThread> class="inline-form">
                <Hidden name=field!(SettleThread.thread) value=thread.id.as_str() />
                {with_save("Settling", settled)}
            </ServerForm<SettleThread>>
            {(thread.owner_id == visit.caller.id).then(|| view! { <PurgeForm thread /> }.draw())}
        </div>
    };
    Some(
        view! {
            <Card id="details" title="Details">
                {body}
            </Card>
        }
        .draw(),
    )
}

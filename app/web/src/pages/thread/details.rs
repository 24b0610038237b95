//! The side of a thread's page: its worktree, and the forms that edit it.

use crewdeck_engine::threads::ThreadDetail;
use crewdeck_model::id::ThreadId;
use crewdeck_model::person::Need;
use crewdeck_model::thread::Thread;
use leptos::prelude::*;

use crate::actions::threads::{RenameThread, SetLead, SetPr, SettleThread};
use crate::parts::forms::{action, button_for, field, select, text_input};
use crate::parts::worktree::{branch, buttons, disk_use, local_work, path, verdict};
use crate::parts::{card, hint};
use crate::site::Visit;

pub fn worktree(detail: &ThreadDetail, visit: &Visit) -> Option<AnyView> {
    let listing = detail.worktree.as_ref()?;
    let worktree = &listing.worktree;
    let aside = |words: Option<String>| {
        words.map(|words| view! { <span class="muted">{format!(" ({words})")}</span> })
    };
    let (size, about_size) = disk_use(worktree);
    let body = view! {
        <div class="card-body">
            <dl class="pairs">
                <dt>"Path"</dt><dd><code>{path(worktree)}</code></dd>
                <dt>"Branch"</dt><dd><code>{branch(worktree)}</code> {aside(local_work(worktree))}</dd>
                <dt>"Host"</dt><dd>{worktree.host.clone()}</dd>
                <dt>"Size"</dt><dd>{size} {aside(about_size)}</dd>
            </dl>
            <p>{verdict(listing, visit.overview.now)}</p>
            <div class="cluster">{buttons(listing, visit, usize::MAX)}</div>
        </div>
    };
    Some(card("worktree", "Worktree", view! { <a class="push" href="/worktrees">"All worktrees"</a> }, body))
}

pub fn edit(thread: &Thread, mut leads: Vec<(ThreadId, String)>, visit: &Visit) -> Option<AnyView> {
    if thread.trashed || !visit.may(Need::OwnerOrAdmin(&thread.owner_id)) {
        return None;
    }
    let id = [("thread", thread.id.as_str())];
    let with_save = |label: &'static str, control: AnyView| {
        (field(label, control), button_for("", "Save", &label.to_lowercase()))
    };

    let present = thread.lead.as_ref();
    leads.retain(|(lead, _)| *lead != thread.id && Some(lead) != present.map(|lead| &lead.id));
    let leads = present
        .map(|lead| (lead.id.clone(), lead.title.clone()))
        .into_iter()
        .chain(leads)
        .map(|(id, title)| (id.to_string(), title));
    let lead = select("lead", "Lead", "No lead", leads, present.map_or("", |lead| lead.id.as_str()));
    let pr_url = thread.pr.as_ref().map(|pr| pr.reference.url()).unwrap_or_default();
    let choices = [("true", "Settled: off the board"), ("false", "Not settled: on the board")]
        .map(|(value, label)| (value.to_owned(), label.to_owned()));
    let settled = select(
        "settled",
        "Settling",
        "When its work is over",
        choices,
        &thread.settled_choice.map(|choice| choice.to_string()).unwrap_or_default(),
    );
    let body = view! {
        <div class="card-body">
            {action::<RenameThread>("inline-form", &id, with_save("Title", text_input("title", &thread.title, "What it is for", true)))}
            {(!thread.shared && thread.last_human_at.is_some()).then(|| hint("The whole team sees a title that you save."))}
            {visit.may(Need::Owner(&thread.owner_id)).then(|| action::<SetLead>("inline-form", &id, with_save("Lead", lead)))}
            {action::<SetPr>("inline-form", &id, with_save("Pull request", text_input("pr_url", &pr_url, "Paste its URL", false)))}
            {action::<SettleThread>("inline-form", &id, with_save("Settling", settled))}
            {(thread.owner_id == visit.caller.id).then(|| super::history::purge(thread))}
        </div>
    };
    Some(card("details", "Details", (), body))
}

//! The watch switch, and what a watch is doing.

use crewdeck_model::id::ThreadId;
use crewdeck_model::person::Need;
use crewdeck_model::thread::Thread;
use leptos::prelude::*;

use super::age;
use super::forms::{Switch, action};
use super::pr::note;
use crate::actions::threads::{SetWatch, WatchCrew};
use crate::site::Visit;

pub fn switch(thread: &Thread, visit: &Visit) -> AnyView {
    let label = format!("Watch {}", thread.title);
    let switch = Switch {
        name: "watched",
        on: thread.watched,
        label: &label,
        key: Some("w"),
        enabled: visit.may(Need::Member) && !thread.trashed,
    };
    action::<SetWatch>("watch", &[("thread", thread.id.as_str())], switch.view())
}

/// The switch on the board, with when it last told beside it and what it told below.
pub fn cell(thread: &Thread, visit: &Visit) -> AnyView {
    let told = thread.last_told.as_ref().filter(|_| thread.watched && thread.recipient().is_some());
    let word = match told {
        Some(told) => view! { "Told " {age(told.at, visit.overview.now)} " ago" }.into_any(),
        None if !thread.watched => "Off".into_any(),
        None if thread.recipient().is_none() => "No live lead".into_any(),
        None => "Armed".into_any(),
    };
    let what = told.map(
        |told| view! { " " <span class="detail" title=told.summary.clone()>{told.summary.clone()}</span> },
    );
    view! { <div class="watch-state">{switch(thread, visit)} <span class="hint">{word}</span></div> {what} }
        .into_any()
}

pub fn crew_buttons(lead: &ThreadId, title: &str, visit: &Visit) -> Option<AnyView> {
    let button = |watched: bool, label: &'static str| {
        view! { <button type="submit" class="button small ghost" name="watched" value=watched.to_string()>{label} <span class="visually-hidden">{format!(" of {title}")}</span></button> }
    };
    let buttons = (button(true, "Watch crew"), button(false, "Unwatch crew"));
    visit.may(Need::Member).then(|| action::<WatchCrew>("crew-watch", &[("lead", lead.as_str())], buttons))
}

pub fn unheard_note(thread: &Thread, visit: &Visit) -> Option<AnyView> {
    let lead = thread.lead.as_ref().filter(|_| thread.is_unheard())?;
    let cause = format!(
        "Its lead, “{}”, is {}, so nobody is told about this PR. ",
        lead.title,
        if lead.trashed { "in the trash" } else { "archived" }
    );
    let cure = visit
        .may(Need::Owner(&thread.owner_id))
        .then(|| view! { <a href=format!("/threads/{}#details", thread.id)>"Choose a lead"</a> });
    Some(note("unheard", "No live lead.".into_any(), (cause, cure).into_any()))
}

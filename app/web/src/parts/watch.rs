//! The watch switch, and what a watch is doing.

use crewdeck_model::id::ThreadId;
use crewdeck_model::person::Need;
use crewdeck_model::thread::Thread;
use leptos::prelude::*;

use super::pr::Note;
use crate::actions::threads::{SetWatch, WatchCrew};
use crate::markup::{Draw, Markup};
use crate::parts::Age;
use crate::parts::forms::{Hidden, ServerForm, SwitchButton};
use crate::site::Visit;

#[component]
pub fn WatchSwitch<'a>(thread: &'a Thread, visit: &'a Visit) -> Markup {
    let label = format!("Watch {}", thread.title);
    let switch = view! {
        <SwitchButton
            name=field!(SetWatch.watched)
            on=thread.watched
            label=&label
            key="w"
            enabled=visit.may(Need::Member) && !thread.trashed
        />
    };
    view! {
        <ServerForm<SetWatch> class="watch">
            <Hidden name=field!(SetWatch.thread) value=thread.id.as_str() />
            {switch}
        </ServerForm<SetWatch>>
    }
    .draw()
}

/// The switch on the board, with when it last told beside it and what it told below.
#[component]
pub fn WatchCell<'a>(thread: &'a Thread, visit: &'a Visit) -> Markup {
    let told = if thread.watched && thread.recipient().is_some() { thread.last_told.as_ref() } else { None };
    let word = match told {
        Some(told) => view! {
            "Told "
            <Age since=told.at now=visit.overview.now />
            " ago"
        }
        .draw(),
        None if !thread.watched => "Off".draw(),
        None if thread.recipient().is_none() => "No live lead".draw(),
        None => "Armed".draw(),
    };
    let what = told.map(|told| {
        view! {
            " "
            <span class="detail" title=told.summary.clone()>
                {told.summary.clone()}
            </span>
        }
    });
    view! {
        <div class="watch-state">
            <WatchSwitch thread visit />
            <span class="hint">{word}</span>
        </div>
        {what}
    }
    .draw()
}

#[component]
pub fn CrewWatchButtons<'a>(lead: &'a ThreadId, title: &'a str, visit: &'a Visit) -> Option<Markup> {
    let button = |watched: bool, label: &'static str| {
        view! {
            <button
                type="submit"
                class="button small ghost"
                name=field!(WatchCrew.watched).as_str()
                value=watched.to_string()
            >
                {label}
                <span class="visually-hidden">{format!(" of {title}")}</span>
            </button>
        }
    };
    let buttons = (button(true, "Watch crew"), button(false, "Unwatch crew"));
    visit.may(Need::Member).then(|| {
        view! {
            <ServerForm<WatchCrew> class="crew-watch">
                <Hidden name=field!(WatchCrew.lead) value=lead.as_str() />
                {buttons}
            </ServerForm<WatchCrew>>
        }
        .draw()
    })
}

#[component]
pub fn UnheardNote<'a>(thread: &'a Thread, visit: &'a Visit) -> Option<Markup> {
    if !thread.is_unheard() {
        return None;
    }
    let lead = thread.lead.as_ref()?;
    let cause = format!(
        "Its lead, “{}”, is {}, so nobody is told about this PR. ",
        lead.title,
        if lead.trashed { "in the trash" } else { "archived" }
    );
    let hint = visit
        .may(Need::Owner(&thread.owner_id))
        .then(|| view! { <a href=format!("/threads/{}#details", thread.id)>"Choose a lead"</a> });
    Some(
        view! {
            <Note icon="unheard" lead_in="No live lead.">
                {cause}
                {hint}
            </Note>
        }
        .draw(),
    )
}

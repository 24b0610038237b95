//! A person's terms for waking their agents, and what has been spent under them.

use axum::response::Response;
use crewdeck_engine::agents::{Wake, WakingStatus};
use crewdeck_model::person::Need;
use crewdeck_model::watch::waking::Switch;
use leptos::prelude::*;

use crate::actions::agents::{CapWaking, SwitchWaking};
use crate::parts::forms::{action, button, field};
use crate::parts::{age, card, hint, meter, prose, tag, thread_link};
use crate::shell::Section;
use crate::site::Visit;

pub async fn agents(visit: Visit) -> Response {
    let loaded = visit.site.engine.waking(&visit.caller).await;
    visit.respond(Section::Settings, loaded, |status| {
        let setup = view! {
            <div class="card-body">
                <p>{prose("Run `crewdeck setup` on each machine where your agents work. It shows its change to their settings first, and `crewdeck doctor` checks it.")}</p>
                <p class="muted">"The board then knows exactly when an agent runs or waits for you, notices reach a lead with its next turn, and a lead can spawn and message workers."</p>
            </div>
        };
        let content = (waking(&status, &visit), latest(&status.latest, &visit), card("setup", "Hooks and tools", (), setup));
        super::page("Agents", content.into_any(), &visit)
    })
}

fn waking(WakingStatus { terms, used, .. }: &WakingStatus, visit: &Visit) -> AnyView {
    let switch = |to: Switch, class: &str, label: &str| {
        view! { <div id=format!("waking-{to}")>{action::<SwitchWaking>("", &[("state", to.as_str())], button(class, None, label))}</div> }.into_any()
    };
    let (state, switches) = match terms.state {
        Switch::Off => (tag("", Some("idle"), "Off"), vec![switch(Switch::On, "primary", "Turn on")]),
        Switch::On => (
            tag("live", Some("pass"), "On"),
            vec![switch(Switch::Paused, "", "Pause"), switch(Switch::Off, "", "Turn off")],
        ),
        Switch::Paused => (
            tag("", Some("clock"), "Paused"),
            vec![switch(Switch::On, "primary", "Resume"), switch(Switch::Off, "", "Turn off")],
        ),
    };
    let count = |name: &'static str, value: u32, least: u32| {
        view! { <input class="input" type="number" name=name value=value min=least required /> }.into_any()
    };
    let caps = (
        field("Seconds between a lead’s wakes", count("cooldown_seconds", terms.cooldown_seconds, 0)),
        field("Most wakes for one PR", count("per_pr", terms.per_pr, 1)),
        field("Most wakes a day", count("per_day", terms.per_day, 1)),
        button("", None, "Save"),
    );
    let may_change = visit.may(Need::Member);
    let body = view! {
        <div class="card-body">
            <p>"When a worker’s PR breaks, Crewdeck can start a turn of its lead. You pay for that turn as for any other. At a cap it tells you instead, and the lead hears with its next turn."</p>
            {may_change.then(|| view! { <div class="cluster">{switches}</div> })}
        </div>
        <div class="card-body">
            <div class="brief-size">
                <p><b>{*used}</b> {format!(" of {} wakes used in the last 24 hours", terms.per_day)}</p>
                {meter((*used).into(), terms.per_day.into(), "Wakes against the day’s cap")}
            </div>
            {may_change.then(|| action::<CapWaking>("caps", &[], caps))}
        </div>
    };
    card("waking", "Waking", state, body)
}

fn latest(wakes: &[Wake], visit: &Visit) -> Option<AnyView> {
    let row = |wake: &Wake| {
        view! {
            <li>
                <span class="grow">{thread_link(&wake.thread_id, &wake.title)} " " {hint(wake.number.map_or("for a worker’s message".into(), |number| format!("for PR #{number}")))}</span>
                <span class="hint">{age(wake.created_at, visit.overview.now)} " ago"</span>
            </li>
        }
    };
    (!wakes.is_empty()).then(|| {
        card(
            "wakes",
            "Latest wakes",
            (),
            view! { <ul class="rows">{wakes.iter().map(row).collect_view()}</ul> },
        )
    })
}

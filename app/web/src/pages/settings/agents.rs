//! A person's terms for waking their agents, and what has been spent under them.

use super::budget::BudgetCard;
use crate::parts::Copyable;
use axum::response::Response;
use crewdeck_engine::agents::{Wake, WakingStatus};
use crewdeck_model::person::Need;
use crewdeck_model::watch::waking::Switch;
use leptos::prelude::*;

use crate::actions::agents::{CapWaking, SwitchWaking};
use crate::markup::{Draw, Markup};
use crate::parts::forms::{Button, Field, Hidden, Look, ServerForm};
use crate::parts::state::Tone;
use crate::parts::{Age, Card, Hint, Meter, Prose, Tag, ThreadLink};
use crate::shell::Section;
use crate::site::Visit;

pub async fn agents(visit: Visit) -> Response {
    let engine = &visit.site.engine;
    let loaded = async { Ok((engine.waking(&visit.caller).await?, engine.budget(&visit.caller).await?)) };
    visit.respond(Section::Settings, loaded.await, |(status, budget)| {
        let setup = view! {
            <div class="card-body">
                <p>
                    <Prose text="Run this on each machine where your agents work. It shows \
                    its change to their settings first, and `crewdeck doctor` checks it." />
                </p>
                <Copyable id="setup-command" text="crewdeck setup" />
                <p class="muted">
                    "The board then knows exactly when an agent runs or waits for you, notices reach a \
                     lead with its next turn, and a lead can spawn and message workers."
                </p>
            </div>
        };
        let content = (
            waking(&status, &visit),
            view! { <BudgetCard status=&budget visit=&visit /> }.draw(),
            latest(&status.latest, &visit),
            view! {
                <Card id="setup" title="Hooks and tools">
                    {setup}
                </Card>
            }
            .draw(),
        );
        super::page("Agents", content.draw(), &visit)
    })
}

fn waking(WakingStatus { terms, used, .. }: &WakingStatus, visit: &Visit) -> Markup {
    let switch = |to: Switch, look: Look, label: &str| {
        view! {
            <div id=format!("waking-{to}")>
                <ServerForm<SwitchWaking>>
                    <Hidden name=field!(SwitchWaking.state) value=to.as_str() />
                    <Button look label />
                </ServerForm<SwitchWaking>>
            </div>
        }
        .draw()
    };
    let (state, switches) = match terms.state {
        Switch::Off => (
            view! { <Tag icon="idle">"Off"</Tag> }.draw(),
            vec![switch(Switch::On, Look::Primary, "Turn on")],
        ),
        Switch::On => (
            view! {
                <Tag tone=Tone::Live icon="pass">
                    "On"
                </Tag>
            }
            .draw(),
            vec![switch(Switch::Paused, Look::Plain, "Pause"), switch(Switch::Off, Look::Plain, "Turn off")],
        ),
        Switch::Paused => (
            view! { <Tag icon="clock">"Paused"</Tag> }.draw(),
            vec![switch(Switch::On, Look::Primary, "Resume"), switch(Switch::Off, Look::Plain, "Turn off")],
        ),
    };
    let count = |name: &'static str, value: u32, least: u32| {
        view! { <input class="input" type="number" name=name value=value min=least required /> }.draw()
    };
    let caps = (
        view! {
            <Field label="Seconds between a lead’s wakes">
                {count("cooldown_seconds", terms.cooldown_seconds, 0)}
            </Field>
        }
        .draw(),
        view! { <Field label="Most wakes for one PR">{count("per_pr", terms.per_pr, 1)}</Field> }.draw(),
        view! { <Field label="Most wakes a day">{count("per_day", terms.per_day, 1)}</Field> }.draw(),
        view! { <Button label="Save" /> }.draw(),
    );
    let may_change = visit.may(Need::Member);
    let body = view! {
        <div class="card-body">
            <p>
                "When a worker’s PR breaks, Crewdeck can start a turn of its lead. You pay for that turn \
                 as for any other. At a cap it tells you instead, and the lead hears with its next turn."
            </p>
            {may_change.then(|| view! { <div class="cluster">{switches}</div> })}
        </div>
        <div class="card-body">
            <div class="brief-size">
                <p>
                    <b>{*used}</b>
                    {format!(" of {} wakes used in the last 24 hours", terms.per_day)}
                </p>
                <Meter value=(*used).into() max=terms.per_day.into() label="Wakes against the day’s cap" />
            </div>
            {may_change
                .then(|| view! { <ServerForm<CapWaking> class="caps">{caps}</ServerForm<CapWaking>> }.draw())}
        </div>
    };
    view! {
        <Card id="waking" title="Waking" beside=state.draw()>
            {body}
        </Card>
    }
    .draw()
}

fn latest(wakes: &[Wake], visit: &Visit) -> Option<Markup> {
    let row = |wake: &Wake| {
        view! {
            <li>
                <span class="grow">
                    <ThreadLink id=&wake.thread_id title=&wake.title />
                    " "
                    <Hint text=wake
                        .number
                        .map_or("for a worker’s message".into(), |number| format!("for PR #{number}")) />
                </span>
                <span class="hint">
                    <Age since=wake.created_at now=visit.overview.now />
                    " ago"
                </span>
            </li>
        }
    };
    (!wakes.is_empty()).then(|| {
        view! {
            <Card id="wakes" title="Latest wakes">
                <ul class="rows">{wakes.iter().map(row).collect_view()}</ul>
            </Card>
        }
        .draw()
    })
}

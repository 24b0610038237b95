//! A person's caps on what their runs may cost.

use crewdeck_engine::cost::BudgetStatus;
use crewdeck_model::cost::money;
use crewdeck_model::person::Need;
use crewdeck_model::text::some_of;
use leptos::prelude::*;

use crate::actions::cost::SetBudget;
use crate::markup::{Draw, Markup};
use crate::parts::forms::{Button, DollarInput, Field, ServerForm};
use crate::parts::state::Tone;
use crate::parts::{Callout, Card, Meter, Tag};
use crate::site::Visit;

#[component]
pub fn BudgetCard<'a>(status: &'a BudgetStatus, visit: &'a Visit) -> Markup {
    let BudgetStatus { budget, spent } = status;
    let state = match budget.stop(spent.dollars(), None) {
        Some(_) => view! {
            <Tag tone=Tone::Warn icon="stop">
                "Spent"
            </Tag>
        }
        .draw(),
        None if budget.is_set() => view! {
            <Tag tone=Tone::Live icon="pass">
                "Set"
            </Tag>
        }
        .draw(),
        None => view! { <Tag icon="idle">"No cap"</Tag> }.draw(),
    };
    let cents = |dollars: f64| (dollars * 100.0).round() as u64;
    let meter = budget.per_day.map(|cap| {
        view! { <Meter value=cents(spent.dollars()) max=cents(cap) label="Cost against the day’s cap" /> }
            .draw()
    });
    let of_cap = budget.per_day.map(|cap| format!(" of {}", money(cap))).unwrap_or_default();
    let unpriced: Vec<_> = spent.unpriced.iter().collect();
    let unpriced = (!unpriced.is_empty()).then(|| {
        let words = format!(
            "No cap counts {}, which has no price. An admin can set one under Prices.",
            some_of(&unpriced, 5)
        );
        view! {
            <Callout tone=Tone::Warn slim=true icon="warning">
                {words}
            </Callout>
        }
        .draw()
    });
    let form = visit.may(Need::Member).then(|| {
        view! {
            <ServerForm<SetBudget> class="caps">
                <Field label="Most dollars a day">
                    <DollarInput name=field!(SetBudget.per_day) value=budget.per_day placeholder="No cap" />
                </Field>
                <Field label="Most dollars for one PR">
                    <DollarInput name=field!(SetBudget.per_pr) value=budget.per_pr placeholder="No cap" />
                </Field>
                <Button label="Set budget" />
            </ServerForm<SetBudget>>
        }
        .draw()
    });
    let body = view! {
        <div class="card-body">
            <p>
                "It counts the runs that Crewdeck starts for you, not the turns that you type into an agent. At a cap, \
                no run or wake starts, and the inbox and the chat are told. A run that is under way goes on to its end."
            </p>
            <div class="brief-size">
                <p>
                    <b>{money(spent.dollars())}</b>
                    {format!("{of_cap} spent in the last 24 hours")}
                </p>
                {meter}
            </div>
            {unpriced}
            {form}
        </div>
    };
    view! {
        <Card id="budget" title="Budget" beside=state>
            {body}
        </Card>
    }
    .draw()
}

//! Who did what, and what goes by itself.

use crewdeck_engine::worktrees::Inventory;
use crewdeck_model::person::Need;
use crewdeck_model::reclaim::{Operation, Policy};
use crewdeck_model::text::size;
use leptos::prelude::*;

use crate::actions::worktrees::SetReclaimPolicy;
use crate::markup::{Draw, Markup};
use crate::parts::forms::ServerForm;
use crate::parts::{Age, Card, Hint};
use crate::site::Visit;

#[component]
pub fn OperationsCard<'a>(operations: &'a [Operation], visit: &'a Visit) -> Markup {
    let row = |operation: &Operation| {
        let verb = operation.action.verb();
        view! {
            <li>
                <span class="grow">
                    <b>{operation.by.clone().unwrap_or("The automatic pass".into())}</b>
                    {format!(" {verb} ")}
                    <code>{operation.path.clone()}</code>
                </span>
                <span class="hint">
                    {(operation.bytes > 0).then(|| format!("{} · ", size(operation.bytes)))}
                    <Age since=operation.at now=visit.overview.now /> " ago"
                </span>
            </li>
        }
    };
    let body = if operations.is_empty() {
        view! { <p class="card-body muted">"Nothing has been reclaimed yet."</p> }.draw()
    } else {
        view! { <ul class="rows">{operations.iter().map(row).collect_view()}</ul> }.draw()
    };
    view! {
        <Card id="record" title="Record" beside=view! { <Hint text="Who did what, newest first" /> }.draw()>
            {body}
        </Card>
    }
    .draw()
}

#[component]
pub fn PolicyCard<'a>(inventory: &'a Inventory, visit: &'a Visit) -> Markup {
    let (chosen, owner) = &inventory.policy;
    let may_choose = visit.may(Need::Owner(owner));
    let choices = [(Policy::Workers, "Workers’"), (Policy::All, "Everyone’s"), (Policy::Manual, "None")].map(
        |(policy, label)| {
            view! {
                <button
                    type="submit"
                    class="button"
                    name=field!(SetReclaimPolicy.policy).as_str()
                    value=policy.as_str()
                    aria-pressed=(policy == *chosen).to_string()
                    disabled=!may_choose
                >
                    {label}
                </button>
            }
        },
    );
    let choices = choices.collect_view();
    let form =
        view! { <ServerForm<SetReclaimPolicy> class="cluster">{choices}</ServerForm<SetReclaimPolicy>> };
    let body = view! {
        <div class="card-body">
            <p class="muted">
                "Which worktrees go by themselves once their PR is merged, or closed for seven days. The \
                 same guard holds as for the button."
            </p>
            {form}
            {inventory
                .has_several_hosts
                .then(|| {
                    view! {
                        <p class="hint">
                            "This is for the server’s own machine. The others have theirs under "
                            <a href="/settings/hosts">"Hosts"</a> "."
                        </p>
                    }
                })}
            {(!may_choose)
                .then(|| view! { <Hint text="Only this machine’s owner can change this." /> }.draw())}
        </div>
    };
    view! {
        <Card id="policy" title="Automatic reclaim">
            {body}
        </Card>
    }
    .draw()
}

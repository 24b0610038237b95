//! Who did what, and what goes by itself.

use crewdeck_engine::worktrees::Inventory;
use crewdeck_model::person::Need;
use crewdeck_model::reclaim::{Deed, Policy};
use crewdeck_model::text::size;
use leptos::prelude::*;

use crate::actions::worktrees::SetReclaimPolicy;
use crate::parts::forms::action;
use crate::parts::{age, card, hint};
use crate::site::Visit;

pub fn record(deeds: &[Deed], visit: &Visit) -> AnyView {
    let row = |deed: &Deed| {
        let verb = deed.action.verb();
        view! {
            <li>
                <span class="grow"><b>{deed.by.clone().unwrap_or("The automatic pass".into())}</b> {format!(" {verb} ")} <code>{deed.path.clone()}</code></span>
                <span class="hint">{(deed.bytes > 0).then(|| format!("{} · ", size(deed.bytes)))} {age(deed.at, visit.overview.now)} " ago"</span>
            </li>
        }
    };
    let body = match deeds.is_empty() {
        true => view! { <p class="card-body muted">"Nothing has been reclaimed yet."</p> }.into_any(),
        false => view! { <ul class="rows">{deeds.iter().map(row).collect_view()}</ul> }.into_any(),
    };
    card("record", "Record", hint("Who did what, newest first"), body)
}

pub fn policy(inventory: &Inventory, visit: &Visit) -> AnyView {
    let (chosen, owner) = &inventory.policy;
    let may_choose = visit.may(Need::Owner(owner));
    let choices = [(Policy::Workers, "Workers’"), (Policy::All, "Everyone’s"), (Policy::Manual, "None")].map(|(policy, label)| {
        view! { <button type="submit" class="button" name="policy" value=policy.as_str() aria-pressed=(policy == *chosen).to_string() disabled=!may_choose>{label}</button> }
    });
    let body = view! {
        <div class="card-body">
            <p class="muted">"Which worktrees go by themselves once their PR is merged, or closed for seven days. The same guard holds as for the button."</p>
            {action::<SetReclaimPolicy>("cluster", &[], choices.collect_view())}
            {inventory.has_several_hosts.then(|| view! { <p class="hint">"This is for the server’s own machine. The others have theirs under " <a href="/settings/hosts">"Hosts"</a> "."</p> })}
            {(!may_choose).then(|| hint("Only this machine’s owner can change this."))}
        </div>
    };
    card("policy", "Automatic reclaim", (), body)
}

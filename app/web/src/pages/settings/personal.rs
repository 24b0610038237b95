//! What each person sets for themselves.

use crewdeck_model::person::Need;
use leptos::prelude::*;

use crate::actions::settings::WatchNewPrs;
use crate::islands::NotificationChoice;
use crate::parts::forms::{Switch, action, button};
use crate::parts::{card, hint};
use crate::site::Visit;

pub fn personal(watches_new_prs: bool, visit: &Visit) -> AnyView {
    let switch = Switch {
        name: "wanted",
        on: watches_new_prs,
        label: "Watch my new PRs",
        key: None,
        enabled: visit.may(Need::Member),
    };
    let beside = view! {
        {hint(format!("{}, {}", visit.caller.name, visit.caller.role))}
        <form method="post" action="/sign-out" class="push">{button("small", None, "Sign out")}</form>
    };
    let body = view! {
        <div class="card-body setting">
            <h3>"Watch my new PRs"</h3>
            <div>
                {action::<WatchNewPrs>("", &[], switch.view())}
                <p class="hint">"Arms the watch when one of your threads gets a pull request. A worker’s is armed either way."</p>
            </div>
        </div>
        <div class="card-body setting"><h3>"Browser notifications"</h3> <div><NotificationChoice /></div></div>
    };
    card("you", "You", beside, body)
}

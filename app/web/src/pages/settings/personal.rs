//! What each person sets for themselves.

use crewdeck_model::person::Need;
use leptos::prelude::*;

use crate::actions::history::ShareWords;
use crate::actions::settings::WatchNewPrs;
use crate::actions::team::DisconnectGithub;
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
    let sharing = Switch {
        name: "shared",
        on: visit.caller.shares_words,
        label: "Share my conversations",
        key: None,
        enabled: true,
    };
    let github = visit.site.has_github_sign_in.then(|| {
        let account = match &visit.caller.github_login {
            Some(login) => {
                let words = view! { <p>"You can sign in as " <b>{login.clone()}</b> "."</p> };
                action::<DisconnectGithub>("cluster", &[("person", visit.caller.id.as_str())], (words, button("small", None, "Disconnect")))
            }
            None => view! { <p><a href="/sign-in/github?connect=1&next=/settings">"Connect your GitHub account"</a> ", to sign in with it from now on."</p> }.into_any(),
        };
        view! { <div class="card-body setting"><h3>"GitHub"</h3> <div>{account}</div></div> }
    });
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
        <div class="card-body setting">
            <h3>"Share my conversations"</h3>
            <div>
                {action::<ShareWords>("", &[], sharing.view())}
                <p class="hint">"Lets everyone on the team read and search your threads’ histories and briefs, with recognisable secrets masked. A thread’s own choice beats this. Titles, PRs and states are always the team’s."</p>
            </div>
        </div>
        <div class="card-body setting"><h3>"Browser notifications"</h3> <div><NotificationChoice /></div></div>
        {github}
    };
    card("you", "You", beside, body)
}

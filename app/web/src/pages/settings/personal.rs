//! What each person sets for themselves.

use crate::actions::cost::ShareAllEvidence;
use crewdeck_model::person::Need;
use leptos::prelude::*;

use crate::actions::history::ShareWords;
use crate::actions::settings::WatchNewPrs;
use crate::actions::team::DisconnectGithub;
use crate::markup::{Draw, Markup};
use crate::parts::forms::{Button, Hidden, ServerForm, SwitchButton};
use crate::parts::{Card, Hint};
use crate::site::Visit;

#[component]
pub fn PersonalSettings<'a>(watches_new_prs: bool, visit: &'a Visit) -> Markup {
    let switch = view! {
        <SwitchButton
            name=field!(WatchNewPrs.wanted)
            on=watches_new_prs
            label="Watch my new PRs"
            enabled=visit.may(Need::Member)
        />
    };
    let sharing = view! {
        <SwitchButton
            name=field!(ShareWords.shared)
            on=visit.caller.shares_words
            label="Share my conversations"
        />
    };
    let evidence = view! {
        <SwitchButton
            name=field!(ShareAllEvidence.shared)
            on=visit.caller.shares_evidence
            label="Share my evidence"
        />
    };
    let github = visit.site.has_github_sign_in.then(|| {
        let account = match &visit.caller.github_login {
            Some(login) => {
                let words = view! { <p>"You can sign in as " <b>{login.clone()}</b> "."</p> };
                view! {
                    <ServerForm<DisconnectGithub> class="cluster">
                        <Hidden name=field!(DisconnectGithub.person) value=visit.caller.id.as_str() />
                        {words}
                        <Button small=true label="Disconnect" />
                    </ServerForm<DisconnectGithub>>
                }
                .draw()
            }
            None => view! {
                <p>
                    <a href="/sign-in/github?connect=1&next=/settings">"Connect your GitHub account"</a>
                    ", to sign in with it from now on."
                </p>
            }
            .draw(),
        };
        view! {
            <div class="card-body setting">
                <h3>"Signing in"</h3>
                <div>{account}</div>
            </div>
        }
    });
    let beside = view! {
        <Hint text=format!("{}, {}", visit.caller.name, visit.caller.role) />
        <form method="post" action="/sign-out" class="push">
            <Button small=true label="Sign out" />
        </form>
    };
    let body = view! {
        <div class="card-body setting">
            <h3>"Watch my new PRs"</h3>
            <div>
                <ServerForm<WatchNewPrs>>{switch}</ServerForm<WatchNewPrs>>
                <p class="hint">
                    "Arms the watch when one of your threads gets a pull request. A worker’s is armed \
                     either way."
                </p>
            </div>
        </div>
        <div class="card-body setting">
            <h3>"Share my evidence"</h3>
            <div>
                <ServerForm<ShareAllEvidence>>{evidence}</ServerForm<ShareAllEvidence>>
                <p class="hint">
                    "Lets the team see each thread’s task, last answer, test commands and cost, without the rest of \
                    its conversation. A thread’s own choice beats this."
                </p>
            </div>
        </div>
        <div class="card-body setting">
            <h3>"Share my conversations"</h3>
            <div>
                <ServerForm<ShareWords>>{sharing}</ServerForm<ShareWords>>
                <p class="hint">
                    "Lets everyone on the team read and search your threads’ histories and briefs, with \
                     recognisable secrets masked. A thread’s own choice beats this. Titles, PRs and \
                     states are always the team’s."
                </p>
            </div>
        </div>
        <div class="card-body setting">
            <h3>"Browser notifications"</h3>
            <div>
                <NotificationChoice />
            </div>
        </div>
        {github}
    };
    view! {
        <Card id="you" title="You" beside=beside.draw()>
            {body}
        </Card>
    }
    .draw()
}

/// Each browser has its own choice, since each has to allow notifications.
/// The browser code takes over from here.
#[component]
fn NotificationChoice() -> Markup {
    let option = |value: &'static str, label: &'static str| {
        let pressed = (value == "off").to_string();
        view! {
            <button type="button" class="button" value=value aria-pressed=pressed disabled>
                {label}
            </button>
        }
    };
    view! {
        <div id="notification-choice" data-browser-state>
            <div class="cluster" role="group" aria-label="Browser notifications">
                {option("off", "Off")}
                {option("mine", "My threads")}
                {option("all", "Everyone’s")}
            </div>
            <p class="hint">"Browser notifications need JavaScript."</p>
        </div>
    }
    .draw()
}

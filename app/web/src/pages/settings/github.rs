//! This browser's connections to GitHub.

use axum::response::Response;
use leptos::prelude::*;

use crate::actions::github::DisconnectBrowser;
use crate::markup::Draw;
use crate::parts::Card;
use crate::parts::forms::{Button, Hidden, ServerForm};
use crate::parts::github::ConnectGitHub;
use crate::parts::state::{State, Tone};
use crate::shell::Section;
use crate::site::Visit;

pub async fn github(visit: Visit) -> Response {
    let loaded = visit.site.engine.github_connections(&visit.caller).await;
    visit.respond(Section::Settings, loaded, |connections| {
        let host = |(host, login): &(String, Option<String>)| {
            let Some(login) = login else {
                let next = "/settings/github";
                return view! { <ConnectGitHub host connections=&connections next visit=&visit /> }.draw();
            };
            let state = State::new(Tone::Good, "check", format!("Connected to {host} as {login}")).view();
            view! {
                <div class="card-body">
                    <ServerForm<DisconnectBrowser> class="cluster">
                        <Hidden name=field!(DisconnectBrowser.host) value=host />
                        {state}
                        <Button small=true label="Disconnect" subject=format!("from {host}") />
                    </ServerForm<DisconnectBrowser>>
                    <p class="hint">"It holds for this browser alone, and ends when you sign out."</p>
                </div>
            }
            .draw()
        };
        let hosts: Vec<_> = connections.hosts.iter().map(host).collect();
        let content = view! {
            <Card id="github" title="Review and merge as yourself">
                {hosts}
            </Card>
        };
        super::page("GitHub", content.draw(), &visit)
    })
}

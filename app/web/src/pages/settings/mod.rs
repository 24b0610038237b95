//! Settings: a person's own, then the team's.

mod access;
mod agents;
mod audit;
mod budget;
mod chat;
mod code;
mod github;
mod hosts;
mod people;
mod personal;
mod prices;
mod repos;
mod usage;

use axum::response::Response;
use crewdeck_model::person::Need;
use leptos::prelude::*;

pub use self::access::access;
pub use self::agents::agents;
pub use self::audit::audit;
use self::chat::ChatWebhook;
pub use self::code::code;
pub use self::github::github;
pub use self::hosts::hosts;
pub use self::people::people;
use self::personal::PersonalSettings;
pub use self::prices::prices;
use self::repos::{RulesByRepo, ScannedRepos};
pub use self::usage::usage;
use crate::markup::{Draw, Markup};
use crate::shell::{Page, Section};
use crate::site::Visit;

pub async fn settings(visit: Visit) -> Response {
    let engine = &visit.site.engine;
    let caller = &visit.caller;
    let loaded = async {
        let chat = if visit.may(Need::Admin) { Some(engine.chat_status(caller).await?) } else { None };
        Ok((
            engine.watches_new_prs(caller).await?,
            engine.scanned_paths(caller).await?,
            engine.ruled_repos(caller).await?,
            chat,
        ))
    };
    visit.respond(Section::Settings, loaded.await, |(watches_new_prs, paths, ruled, chat)| {
        let content = view! {
            <PersonalSettings watches_new_prs visit=&visit />
            <ScannedRepos paths=&paths visit=&visit />
            <RulesByRepo repos=&ruled visit=&visit />
            {chat.map(|status| view! { <ChatWebhook status visit=&visit /> }.draw())}
        };
        page("General", content.draw(), &visit)
    })
}

/// Each with its path, and whether only admins have it.
const TABS: [(&str, &str, bool); 10] = [
    ("General", "/settings", false),
    ("Agents", "/settings/agents", false),
    ("Code review", "/settings/code", false),
    ("GitHub", "/settings/github", false),
    ("Hosts", "/settings/hosts", false),
    ("People", "/settings/people", false),
    ("Tokens and sessions", "/settings/access", false),
    ("Prices", "/settings/prices", true),
    ("Usage", "/settings/usage", true),
    ("Audit trail", "/settings/audit", true),
];

fn page(current: &'static str, content: Markup, visit: &Visit) -> Page {
    let tabs = TABS.into_iter().filter(|(.., for_admins)| !for_admins || visit.may(Need::Admin)).map(
        |(name, path, _)| {
            view! {
                <li>
                    <a href=path aria-current=(name == current).then_some("page")>
                        {name}
                    </a>
                </li>
            }
        },
    );
    let content = view! {
        <div class="stack readable">
            <nav aria-label="Settings">
                <ul class="tabs">{tabs.collect_view()}</ul>
            </nav>
            {content}
        </div>
    };
    Page {
        title: format!("{current} · Settings"),
        top: view! { <h1>"Settings"</h1> }.draw(),
        content: content.draw(),
        keys: &[],
    }
}

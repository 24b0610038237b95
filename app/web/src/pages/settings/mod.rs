//! Settings: a person's own, then the team's.

mod chat;
mod personal;
mod repos;

use axum::response::Response;
use crewdeck_model::person::Need;
use leptos::prelude::*;

use crate::shell::{Page, Section};
use crate::site::Visit;

pub async fn settings(visit: Visit) -> Response {
    let (engine, caller) = (&visit.site.engine, &visit.caller);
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
            <div class="stack readable">
                {personal::personal(watches_new_prs, &visit)}
                {repos::scanned(&paths, &visit)}
                {repos::rules(&ruled, &visit)}
                {chat.map(|status| chat::webhook(status, &visit))}
            </div>
        };
        Page {
            title: "Settings".into(),
            top: view! { <h1>"Settings"</h1> }.into_any(),
            content: content.into_any(),
            keys: &[],
        }
    })
}

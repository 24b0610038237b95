//! Tokens and browser sessions: one's own, and for an admin everyone's.

use axum::response::Response;
use crewdeck_engine::people::Pass;
use leptos::prelude::*;

use crate::actions::team::{CreateToken, EndSession, RevokeToken};
use crate::parts::forms::{action, button, button_for, field, leaving_action, text_input};
use crate::parts::{age, card, hint, recovery, tag};
use crate::shell::Section;
use crate::site::Visit;

pub async fn access(visit: Visit) -> Response {
    let (engine, caller) = (&visit.site.engine, &visit.caller);
    let loaded = async {
        Ok((engine.tokens(caller).await?, engine.sessions(caller).await?, engine.recoveries(caller).await?))
    };
    visit.respond(Section::Settings, loaded.await, |(tokens, sessions, recoveries)| {
        let token = |pass: &Pass| {
            row(pass, action::<RevokeToken>("", &[("id", &pass.id)], ender("Revoke", pass)), &visit)
        };
        let session = |pass: &Pass| {
            row(pass, action::<EndSession>("", &[("id", &pass.id)], ender("End", pass)), &visit)
        };
        let form = (
            field("What a new token is for", text_input("name", "", "Laptop scripts", true)),
            button("", None, "Make a token"),
        );
        let tokens = view! {
            <ul class="rows">{tokens.iter().map(token).collect_view()}</ul>
            <div class="card-body">{leaving_action::<CreateToken>("inline-form", form)}</div>
        };
        let sessions = view! { <ul class="rows">{sessions.iter().map(session).collect_view()}</ul> };
        let uses = recoveries.iter().map(|used| view! { <li>{recovery::describe(used)}</li> }).collect_view();
        let recoveries = (!recoveries.is_empty()).then(|| {
            card(
                "recoveries",
                "Recovery links",
                hint("Sign-ins to your account by a link that an admin made"),
                view! { <ul class="rows">{uses}</ul> },
            )
        });
        let content = (
            card(
                "tokens",
                "Tokens",
                hint("For scripts and commands; each can do all that its person can"),
                tokens,
            ),
            card("sessions", "Sessions", hint("Browsers that are signed in, each for 30 days"), sessions),
            recoveries,
        );
        super::page("Tokens and sessions", content.into_any(), &visit)
    })
}

fn ender(label: &str, pass: &Pass) -> AnyView {
    button_for("small", label, &format!("{} of {}", pass.name, pass.person))
}

fn row(pass: &Pass, control: AnyView, visit: &Visit) -> AnyView {
    let now = visit.overview.now;
    let used = pass
        .used_at
        .map_or("never used".into_any(), |at| view! { "last used " {age(at, now)} " ago" }.into_any());
    let is_this_one = visit.session.as_ref().is_some_and(|session| pass.is_session(&session.0));
    view! {
        <li id=format!("pass-{}", pass.id)>
            <div class="grow">
                <b class="title">{pass.name.clone()}</b> {is_this_one.then(|| tag("live", None, "This browser"))}
                <span class="detail">{format!("{} · made ", pass.person)} {age(pass.created_at, now)} " ago · " {used}</span>
            </div>
            {control}
        </li>
    }
    .into_any()
}

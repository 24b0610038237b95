//! Tokens and browser sessions: one's own, and for an admin everyone's.

use axum::response::Response;
use crewdeck_engine::people::Credential;
use leptos::prelude::*;

use crate::actions::team::{CreateToken, EndSession, RevokeToken};
use crate::markup::{Draw, Markup};
use crate::parts::forms::{Button, Field, Hidden, ServerForm, TextInput};
use crate::parts::state::Tone;
use crate::parts::{Age, Card, Hint, Tag, recovery};
use crate::shell::Section;
use crate::site::Visit;

pub async fn access(visit: Visit) -> Response {
    let engine = &visit.site.engine;
    let caller = &visit.caller;
    let loaded = async {
        Ok((engine.tokens(caller).await?, engine.sessions(caller).await?, engine.recoveries(caller).await?))
    };
    visit.respond(Section::Settings, loaded.await, |(tokens, sessions, recoveries)| {
        let token = |pass: &Credential| {
            row(
                pass,
                view! {
                    <ServerForm<RevokeToken>>
                        <Hidden name=field!(RevokeToken.id) value=&pass.id />
                        {ender("Revoke", pass)}
                    </ServerForm<RevokeToken>>
                }
                .draw(),
                &visit,
            )
        };
        let session = |pass: &Credential| {
            row(
                pass,
                view! {
                    <ServerForm<EndSession>>
                        <Hidden name=field!(EndSession.id) value=&pass.id />
                        {ender("End", pass)}
                    </ServerForm<EndSession>>
                }
                .draw(),
                &visit,
            )
        };
        let form = (
            view! {
                <Field label="What a new token is for">
                    <TextInput name=field!(CreateToken.name) placeholder="Laptop scripts" required=true />
                </Field>
            }
            .draw(),
            view! { <Button label="Make a token" /> }.draw(),
        );
        let tokens = view! {
            <ul class="rows">{tokens.iter().map(token).collect_view()}</ul>
            <div class="card-body">
                <ServerForm<CreateToken> class="inline-form" leaves_page=true>
                    {form}
                </ServerForm<CreateToken>>
            </div>
        };
        let sessions = view! { <ul class="rows">{sessions.iter().map(session).collect_view()}</ul> };
        let uses = recoveries.iter().map(|used| view! { <li>{recovery::describe(used)}</li> }).collect_view();
        let recoveries = (!recoveries.is_empty()).then(|| {
            view! {
                <Card
                    id="recoveries"
                    title="Recovery links"
                    beside=view! { <Hint text="Sign-ins to your account by a link that an admin made" /> }
                        .draw()
                >
                    <ul class="rows">{uses}</ul>
                </Card>
            }
            .draw()
        });
        let content = (
            view! {
                <Card
                    id="tokens"
                    title="Tokens"
                    beside=view! {
                        <Hint text="For scripts and commands; each can do all that its person can" />
                    }
                        .draw()
                >
                    {tokens}
                </Card>
            }
            .draw(),
            view! {
                <Card
                    id="sessions"
                    title="Sessions"
                    beside=view! { <Hint text="Browsers that are signed in, each for 30 days" /> }.draw()
                >
                    {sessions}
                </Card>
            }
            .draw(),
            recoveries,
        );
        super::page("Tokens and sessions", content.draw(), &visit)
    })
}

fn ender(label: &str, pass: &Credential) -> Markup {
    view! { <Button small=true label subject=format!("{} of {}", pass.name, pass.person) /> }.draw()
}

fn row(pass: &Credential, control: Markup, visit: &Visit) -> Markup {
    let now = visit.overview.now;
    let used = pass.used_at.map_or("never used".draw(), |at| {
        view! {
            "last used "
            <Age since=at now />
            " ago"
        }
        .draw()
    });
    let is_this_one = visit.session.as_ref().is_some_and(|session| pass.is_session(&session.0));
    view! {
        <li id=format!("pass-{}", pass.id)>
            <div class="grow">
                <b class="title">{pass.name.clone()}</b>
                {is_this_one.then(|| view! { <Tag tone=Tone::Live>"This browser"</Tag> }.draw())}
                <span class="detail">
                    {format!("{} · made ", pass.person)} <Age since=pass.created_at now /> " ago · " {used}
                </span>
            </div>
            {control}
        </li>
    }
    .draw()
}

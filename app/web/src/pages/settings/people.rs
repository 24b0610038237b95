//! Who is on the team, and who is invited.

use std::collections::HashMap;

use axum::response::Response;
use crewdeck_engine::people::{Holdings, Invitation, Teammate};
use crewdeck_model::person::{Need, Role};
use crewdeck_model::text;
use leptos::prelude::*;

use crate::actions::team::{
    CreateRecoveryLink, Invite, ReinstatePerson, RemovePerson, SetRole, WithdrawInvitation,
};
use crate::markup::{Draw, Markup};
use crate::parts::forms::{Button, Field, Hidden, Look, ServerForm, TextInput, WordSelect};
use crate::parts::{Age, Card, Fold, Hint, Tag};
use crate::shell::Section;
use crate::site::Visit;

pub async fn people(visit: Visit) -> Response {
    let engine = &visit.site.engine;
    let caller = &visit.caller;
    let loaded = async {
        let team = engine.team(caller).await?;
        if !visit.may(Need::Admin) {
            return Ok((team, None, HashMap::new()));
        }
        Ok((team, Some(engine.invitations(caller).await?), engine.holdings(caller).await?))
    };
    visit.respond(Section::Settings, loaded.await, |(team, invited, holdings)| {
        let admins =
            team.iter().filter(|person| person.role == Role::Admin && person.removed_at.is_none()).count();
        let row = |person: &Teammate| {
            let is_last_admin = admins == 1 && person.role == Role::Admin;
            view! { <TeammateRow person holdings=holdings.get(&person.id) is_last_admin visit=&visit /> }
                .draw()
        };
        let rows = view! { <ul class="rows people">{team.iter().map(row).collect_view()}</ul> };
        let roles =
            view! { <Hint text="Viewers read; members also watch and have threads; admins also manage" /> }
                .draw();
        let content = (
            view! {
                <Card id="team" title="Team" beside=roles.draw()>
                    {rows}
                </Card>
            }
            .draw(),
            invited.map(|invited| invitations(&invited, &visit)),
        );
        super::page("People", content.draw(), &visit)
    })
}

#[component]
fn TeammateRow<'a>(
    person: &'a Teammate,
    holdings: Option<&'a Holdings>,
    is_last_admin: bool,
    visit: &'a Visit,
) -> Markup {
    let name = person.name.as_str();
    let controls = match (visit.may(Need::Admin), person.removed_at) {
        (false, _) => view! { <Hint text=person.role.as_str() /> }.draw(),
        (true, Some(_)) => view! {
            <ServerForm<ReinstatePerson>>
                <Hidden name=field!(ReinstatePerson.person) value=person.id.as_str() />
                <Button small=true label="Reinstate" subject=name />
            </ServerForm<ReinstatePerson>>
        }
        .draw(),
        (true, None) => {
            let role = view! {
                <WordSelect
                    name=field!(SetRole.role)
                    label=format!("Role of {name}")
                    words=Role::WORDS
                    chosen=person.role.as_str()
                />
            }
            .draw();
            let sure = view! {
                <ServerForm<RemovePerson>>
                    <Hidden name=field!(RemovePerson.person) value=person.id.as_str() />
                    <Button small=true look=Look::Danger label=format!("Remove {name}") />
                </ServerForm<RemovePerson>>
            }
            .draw();
            let remove = view! {
                <Fold class="muted" id=format!("remove-{}", person.id) summary="Remove".draw()>
                    <p class="detail">
                        "That ends their sessions, tokens and machines, \
                         and makes their conversations private."
                    </p>
                    {sure}
                </Fold>
            }
            .draw();
            let recover = (person.id != visit.caller.id && !person.is_away).then(|| {
                view! {
                    <ServerForm<CreateRecoveryLink> leaves_page=true>
                        <Hidden name=field!(CreateRecoveryLink.person) value=person.id.as_str() />
                        <Button small=true label="Recovery link" subject=format!("for {name}") />
                    </ServerForm<CreateRecoveryLink>>
                }
                .draw()
            });
            (
                view! {
                    <ServerForm<SetRole> class="cluster">
                        <Hidden name=field!(SetRole.person) value=person.id.as_str() />
                        {role}
                        <Button label="Save" subject=format!("role of {name}") />
                    </ServerForm<SetRole>>
                }
                .draw(),
                recover,
                (!is_last_admin).then_some(remove),
            )
                .draw()
        }
    };
    // It stands beside the form, so that it is read before the change, and without JavaScript too.
    let warnings: Vec<_> = [Role::Member, Role::Viewer]
        .into_iter()
        .filter(|role| *role < person.role)
        .filter_map(|role| Some(format!("A change to {role} {}.", holdings?.ended_by(role)?)))
        .map(|warning| view! { <span class="detail">{warning}</span> })
        .collect();
    view! {
        <li id=person.id.to_string()>
            <div class="grow">
                <b class="title">{name.to_owned()}</b>
                {(person.id == visit.caller.id).then(|| view! { <Tag>"You"</Tag> }.draw())}
                {person.removed_at.map(|_| view! { <Tag>"Removed"</Tag> }.draw())}
                <span class="detail">
                    "Joined " <Age since=person.created_at now=visit.overview.now /> " ago"
                    {person.github_login.as_ref().map(|login| format!(" · {login} on GitHub"))}
                </span>
                {warnings}
            </div>
            {controls}
        </li>
    }
    .draw()
}

fn invitations(invited: &[Invitation], visit: &Visit) -> Markup {
    let row = |Invitation { id, name, role, invited_by, expires_at }: &Invitation| {
        let left = match (*expires_at - visit.overview.now).num_seconds() {
            ..=0 => "lapsed".to_owned(),
            seconds => format!("{} left", text::age(seconds)),
        };
        view! {
            <li id=id.to_string()>
                <div class="grow">
                    <b class="title">{name.clone()}</b>
                    <span class="detail">{format!("As {role}, by {invited_by} · {left}")}</span>
                </div>
                <ServerForm<WithdrawInvitation>>
                    <Hidden name=field!(WithdrawInvitation.invitation) value=id.as_str() />
                    <Button small=true label="Withdraw" subject=name />
                </ServerForm<WithdrawInvitation>>
            </li>
        }
    };
    let form = (
        view! {
            <Field label="Name">
                <TextInput name=field!(Invite.name) placeholder="dev-b" required=true />
            </Field>
        }
        .draw(),
        view! {
            <Field label="Role">
                <WordSelect
                    name=field!(Invite.role)
                    label="Role".into()
                    words=Role::WORDS
                    chosen=Role::Member.as_str()
                />
            </Field>
        }
        .draw(),
        view! { <Button look=Look::Primary label="Make a link" /> }.draw(),
    );
    let body = view! {
        <ul class="rows">{invited.iter().map(row).collect_view()}</ul>
        <div class="card-body">
            <ServerForm<Invite> class="inline-form three" leaves_page=true>
                {form}
            </ServerForm<Invite>>
            {visit
                .site
                .has_github_sign_in
                .then(|| {
                    view! {
                        <Hint text="While a viewer is invited or has never connected GitHub, whoever \
                        joins with GitHub starts as a viewer." />
                    }
                        .draw()
                })}
        </div>
    };
    view! {
        <Card
            id="invitations"
            title="Invitations"
            beside=view! { <Hint text="A link works once, within a week" /> }.draw()
        >
            {body}
        </Card>
    }
    .draw()
}

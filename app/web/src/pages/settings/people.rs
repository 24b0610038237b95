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
use crate::parts::forms::{
    action, button, button_for, field, hidden, leaving_action, text_input, word_select,
};
use crate::parts::{age, card, fold, hint, tag};
use crate::shell::Section;
use crate::site::Visit;

pub async fn people(visit: Visit) -> Response {
    let (engine, caller) = (&visit.site.engine, &visit.caller);
    let loaded = async {
        let team = engine.team(caller).await?;
        if !visit.may(Need::Admin) {
            return Ok((team, None, HashMap::new()));
        }
        Ok((team, Some(engine.invitations(caller).await?), engine.holdings(caller).await?))
    };
    visit.respond(Section::Settings, loaded.await, |(team, invited, holdings)| {
        let rows = view! { <ul class="rows people">{team.iter().map(|person| teammate(person, holdings.get(&person.id), &visit)).collect_view()}</ul> };
        let roles = hint("Viewers read; members also watch and have threads; admins also manage");
        let content = (card("team", "Team", roles, rows), invited.map(|invited| invitations(&invited, &visit)));
        super::page("People", content.into_any(), &visit)
    })
}

fn teammate(person: &Teammate, holdings: Option<&Holdings>, visit: &Visit) -> AnyView {
    let (id, name) = ([("person", person.id.as_str())], person.name.as_str());
    let controls = match (visit.may(Need::Admin), person.removed_at) {
        (false, _) => hint(person.role.as_str()),
        (true, Some(_)) => action::<ReinstatePerson>("", &id, button_for("small", "Reinstate", name)),
        (true, None) => {
            let role = word_select("role", format!("Role of {name}"), Role::WORDS, person.role.as_str());
            let sure =
                action::<RemovePerson>("", &id, button("small danger", None, &format!("Remove {name}")));
            let remove = fold("muted", format!("remove-{}", person.id), "Remove", sure);
            let recover = (person.id != visit.caller.id).then(|| {
                leaving_action::<CreateRecoveryLink>(
                    "",
                    (hidden(&id), button_for("small", "Recovery link", &format!("for {name}"))),
                )
            });
            (
                action::<SetRole>("cluster", &id, (role, button_for("", "Save", &format!("role of {name}")))),
                recover,
                remove,
            )
                .into_any()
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
                {(person.id == visit.caller.id).then(|| tag("", None, "You"))} {person.removed_at.map(|_| tag("", None, "Removed"))}
                <span class="detail">"Joined " {age(person.created_at, visit.overview.now)} " ago" {person.github_login.as_ref().map(|login| format!(" · {login} on GitHub"))}</span>
                {warnings}
            </div>
            {controls}
        </li>
    }
    .into_any()
}

fn invitations(invited: &[Invitation], visit: &Visit) -> AnyView {
    let row = |Invitation { id, name, role, invited_by, expires_at }: &Invitation| {
        let left = match (*expires_at - visit.overview.now).num_seconds() {
            ..=0 => "lapsed".to_owned(),
            seconds => format!("{} left", text::age(seconds)),
        };
        view! {
            <li id=id.to_string()>
                <div class="grow"><b class="title">{name.clone()}</b> <span class="detail">{format!("As {role}, by {invited_by} · {left}")}</span></div>
                {action::<WithdrawInvitation>("", &[("invitation", id.as_str())], button_for("small", "Withdraw", name))}
            </li>
        }
    };
    let form = (
        field("Name", text_input("name", "", "dev-b", true)),
        field("Role", word_select("role", "Role".into(), Role::WORDS, Role::Member.as_str())),
        button("primary", None, "Make a link"),
    );
    let body = view! {
        <ul class="rows">{invited.iter().map(row).collect_view()}</ul>
        <div class="card-body">
            {leaving_action::<Invite>("inline-form three", form)}
            {visit.site.has_github_sign_in.then(|| hint("While a viewer is invited or has never connected GitHub, whoever joins with GitHub starts as a viewer."))}
        </div>
    };
    card("invitations", "Invitations", hint("A link works once, within a week"), body)
}

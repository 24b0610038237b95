//! Who sees each repository's code, whose comments go straight to one's agents, and the code cache.

use axum::response::Response;
use crewdeck_code::CACHE_BYTES;
use crewdeck_engine::code_review::RepoAccess;
use crewdeck_engine::people::Teammate;
use crewdeck_model::id::PersonId;
use crewdeck_model::person::{Need, Role};
use crewdeck_model::repo::GITHUB_COM;
use crewdeck_model::text::size;
use leptos::prelude::*;

use crate::actions::code::{EmptyCodeCache, SetCodeAccess};
use crate::actions::comments::AllowReviewer;
use crate::markup::{Draw, Markup};
use crate::parts::Card;
use crate::parts::forms::{Button, Hidden, Select, ServerForm, SwitchButton};
use crate::shell::Section;
use crate::site::Visit;

const NOT_SHARED: &str = "Not shared";
const CHOICES: [(Role, &str); 2] =
    [(Role::Member, "Members and admins"), (Role::Viewer, "Everyone, viewers too")];

pub async fn code(visit: Visit) -> Response {
    let engine = &visit.site.engine;
    let caller = &visit.caller;
    let loaded = async {
        let cached = engine.code_cache_bytes(caller, None).await;
        Ok((
            engine.code_access(caller).await?,
            engine.team(caller).await?,
            engine.allowed_reviewers(caller).await?,
            cached,
        ))
    };
    visit.respond(Section::Settings, loaded.await, |((repos, owner), team, allowed, cached)| {
        let reviewers = visit.may(Need::Member).then(|| reviewers(&team, &allowed, &visit));
        super::page(
            "Code review",
            (access(&repos, &owner, &visit), reviewers, cache(cached, &visit)).draw(),
            &visit,
        )
    })
}

fn access(repos: &[RepoAccess], owner: &str, visit: &Visit) -> Markup {
    let row = |RepoAccess { repo, role }: &RepoAccess| {
        let name = if repo.host == GITHUB_COM { repo.full_name() } else { repo.key() };
        let setting = if visit.may(Need::Admin) {
            let options = CHOICES.map(|(role, label)| (role.to_string(), label.to_owned())).to_vec();
            view! {
                <ServerForm<SetCodeAccess> class="cluster">
                    <Hidden name=field!(SetCodeAccess.repo) value=repo.key() />
                    <Select
                        name=field!(SetCodeAccess.role)
                        label="Who sees its code"
                        first=NOT_SHARED
                        options
                        chosen=role.map_or("", Role::as_str)
                    />
                    <Button label="Save" subject=repo.full_name() />
                </ServerForm<SetCodeAccess>>
            }
            .draw()
        } else {
            CHOICES
                .iter()
                .find(|(choice, _)| Some(*choice) == *role)
                .map_or(NOT_SHARED, |(_, label)| *label)
                .draw()
        };
        view! {
            <li id=format!("code-{}", repo.key())>
                <b class="grow">{name}</b>
                <div>{setting}</div>
            </li>
        }
    };
    let about = format!(
        "The server reads code with the token of {owner}, which may reach more than the team should. So only {owner} sees \
         a repository’s diffs and comments until an admin shares them."
    );
    let body = view! {
        <p class="card-body muted">{about}</p>
        <ul class="rows">{repos.iter().map(row).collect_view()}</ul>
    };
    view! {
        <Card id="code-access" title="Who sees the code">
            {body}
        </Card>
    }
    .draw()
}

fn reviewers(team: &[Teammate], allowed: &[PersonId], visit: &Visit) -> Markup {
    let row = |person: &Teammate| {
        let label = format!("Let the comments of {} through", person.name);
        let on = allowed.contains(&person.id);
        view! {
            <li id=format!("reviewer-{}", person.id)>
                <b class="grow">{person.name.clone()}</b>
                <ServerForm<AllowReviewer>>
                    <Hidden name=field!(AllowReviewer.person) value=person.id.as_str() />
                    <SwitchButton name=field!(AllowReviewer.allowed) on label=&label />
                </ServerForm<AllowReviewer>>
            </li>
        }
        .draw()
    };
    let can_comment = |person: &&Teammate| {
        person.id != visit.caller.id && person.role >= Role::Member && person.removed_at.is_none()
    };
    let rows: Vec<_> = team.iter().filter(can_comment).map(row).collect();
    let about = if rows.is_empty() {
        "A teammate’s comments wait for your click before they start your agent. No other member has joined yet."
    } else {
        "A teammate’s comments wait for your click before they start your agent. Switch someone on, and theirs start it \
         at once, on your machine and at your cost, within your daily cap on wakes."
    };
    let body = view! {
        <p class="card-body muted">{about}</p>
        <ul class="rows">{rows}</ul>
    };
    view! {
        <Card id="reviewers" title="Whose comments go straight to your agents">
            {body}
        </Card>
    }
    .draw()
}

fn cache(bytes: u64, visit: &Visit) -> Markup {
    let about = format!(
        "It takes up {} of at most {}. Emptying it loses no comment and no tick, only force-pushed commits that GitHub no longer has.",
        size(bytes),
        size(CACHE_BYTES)
    );
    let empty = visit.may(Need::Admin).then(|| {
        view! {
            <ServerForm<EmptyCodeCache>>
                <Button label="Empty the cache" />
            </ServerForm<EmptyCodeCache>>
        }
        .draw()
    });
    let body = view! {
        <div class="card-body">
            <p class="muted">{about}</p>
            {empty}
        </div>
    };
    view! {
        <Card id="cache" title="Code cache">
            {body}
        </Card>
    }
    .draw()
}

//! The machines on the board, and what each one's owner allows.

use axum::response::Response;
use crewdeck_engine::hosts::HostListing;
use crewdeck_model::person::Need;
use crewdeck_model::reclaim::Policy;
use crewdeck_model::text::{self, counted};
use leptos::prelude::*;

use crate::actions::hosts::{InviteHost, RemoveHost, RevokeHost, SetHostPolicy};
use crate::markup::{Draw, Markup};
use crate::parts::forms::{Button, Hidden, ServerForm, WordSelect};
use crate::parts::state::{State, Tone};
use crate::parts::{Age, Callout, Card, Hint, Tag};
use crate::shell::Section;
use crate::site::Visit;

/// Less than this changes nothing that a page shows.
const CLOCK_NOTED_FROM_MS: i64 = 60_000;

pub async fn hosts(visit: Visit) -> Response {
    let loaded = visit.site.engine.hosts(&visit.caller).await;
    visit.respond(Section::Settings, loaded, |hosts| {
        let words =
            view! { <Hint text="It dials out, and needs no open port and no GitHub token." /> }.draw();
        let add = visit.may(Need::Member).then(|| {
            view! {
                <div class="card-body">
                    <ServerForm<InviteHost> class="cluster" leaves_page=true>
                        <Button icon="plus" label="Add a machine" />
                        {words}
                    </ServerForm<InviteHost>>
                </div>
            }
        });
        let body = view! {
            <ul class="rows">{hosts.iter().map(|host| row(host, &visit)).collect_view()}</ul>
            {add}
        };
        super::page(
            "Hosts",
            view! {
                <Card
                    id="hosts"
                    title="Hosts"
                    beside=view! { <Hint text="Each allows only what its own command line says" /> }.draw()
                >
                    {body}
                </Card>
            }
            .draw(),
            &visit,
        )
    })
}

fn row(host: &HostListing, visit: &Visit) -> Markup {
    let state = match (host.online, host.revoked) {
        (_, true) => State::new(Tone::Quiet, "closed", "Revoked"),
        (true, false) => State::new(Tone::Good, "pass", "Online"),
        (false, false) => State::new(Tone::Warn, "unknown", "Offline"),
    };
    let allowed = [
        (host.shares_words, "conversations"),
        (host.shares_evidence && !host.shares_words, "evidence"),
        (host.allows_reclaims, "reclaims"),
        (host.allows_runs, "runs"),
    ];
    let allowed = match allowed
        .iter()
        .filter(|(is_allowed, _)| *is_allowed)
        .map(|(_, what)| *what)
        .collect::<Vec<_>>()
        .join(", ")
    {
        none if none.is_empty() => "states only".into(),
        some => format!("allows {some}"),
    };
    let repos = if host.repos == 1 { "1 repository".into() } else { format!("{} repositories", host.repos) };
    let at_once = if host.allows_runs {
        format!(" · {} at once", counted(host.max_runs.into(), "run"))
    } else {
        String::new()
    };
    let clock = (host.clock_ahead.abs() > CLOCK_NOTED_FROM_MS).then(|| {
        let side = if host.clock_ahead > 0 { "ahead of" } else { "behind" };
        view! {
            <Callout slim=true icon="clock">
                {format!(
                    "Its clock is {} {side} the server’s. Its times are corrected.",
                    text::age(host.clock_ahead.abs() / 1_000),
                )}
            </Callout>
        }
        .draw()
    });
    view! {
        <li id=host.id.to_string()>
            <div class="grow">
                <b class="title">{host.name.clone()}</b>
                {host.is_local.then(|| view! { <Tag>"Server"</Tag> }.draw())}
                <span class="detail">
                    {format!("{} · {repos} · {allowed}{at_once}", host.owner)}
                    {host.version.as_ref().map(|version| format!(" · version {version}"))}
                    {host
                        .away_since
                        .map(|since| {
                            view! {
                                " · last seen "
                                <Age since now=visit.overview.now />
                                " ago"
                            }
                        })}
                </span>
                {controls(host, visit)}
            </div>
            {state.view()}
            {clock}
        </li>
    }
    .draw()
}

fn controls(host: &HostListing, visit: &Visit) -> Option<Markup> {
    let id = host.id.as_str();
    let is_own = visit.may(Need::Owner(&host.owner_id));
    let policy = (is_own && host.allows_reclaims && !host.revoked).then(|| {
        let choice = view! {
            <WordSelect
                name=field!(SetHostPolicy.policy)
                label=format!("What {} reclaims by itself", host.name)
                words=Policy::WORDS
                chosen=host.reclaim_policy.as_str()
            />
        }
        .draw();
        view! {
            <ServerForm<SetHostPolicy> class="cluster">
                <Hidden name=field!(SetHostPolicy.host) value=id />
                <Hint text="Reclaims by itself" />
                {choice}
                <Button small=true label="Save" subject=&host.name />
            </ServerForm<SetHostPolicy>>
        }
        .draw()
    });
    let rejoin = (is_own && !host.online).then(|| {
        view! {
            <ServerForm<InviteHost> leaves_page=true>
                <Hidden name=field!(InviteHost.again) value=id />
                <Button small=true label="Join again" subject=&host.name />
            </ServerForm<InviteHost>>
        }
        .draw()
    });
    let revoke = (!host.revoked).then(|| {
        view! {
            <ServerForm<RevokeHost>>
                <Hidden name=field!(RevokeHost.host) value=id />
                <Button small=true label="Revoke" subject=&host.name />
            </ServerForm<RevokeHost>>
        }
        .draw()
    });
    let remove = host.revoked.then(|| {
        view! {
            <ServerForm<RemoveHost>>
                <Hidden name=field!(RemoveHost.host) value=id />
                <Button small=true label="Remove" subject=&host.name />
            </ServerForm<RemoveHost>>
        }
        .draw()
    });
    (!host.is_local && visit.may(Need::OwnerOrAdmin(&host.owner_id))).then(|| {
        view! { <div class="cluster host-controls">{policy} {rejoin} {revoke} {remove}</div> }.draw()
    })
}

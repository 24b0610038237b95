//! The machines on the board, and what each one's owner allows.

use axum::response::Response;
use crewdeck_engine::fleet::HostListing;
use crewdeck_model::person::Need;
use crewdeck_model::reclaim::Policy;
use crewdeck_model::text::{self, counted};
use leptos::prelude::*;

use crate::actions::hosts::{InviteHost, RevokeHost, SetHostPolicy};
use crate::parts::forms::{action, button, button_for, hidden, leaving_action, word_select};
use crate::parts::state::{State, Tone};
use crate::parts::{age, callout, card, hint, tag};
use crate::shell::Section;
use crate::site::Visit;

/// Less than this changes nothing that a page shows.
const CLOCK_NOTED_FROM_MS: i64 = 60_000;

pub async fn hosts(visit: Visit) -> Response {
    let loaded = visit.site.engine.hosts(&visit.caller).await;
    visit.respond(Section::Settings, loaded, |hosts| {
        let words = hint("It dials out, and needs no open port and no GitHub token.");
        let add = visit.may(Need::Member).then(|| {
            view! { <div class="card-body">{leaving_action::<InviteHost>("cluster", (button("", Some("plus"), "Add a machine"), words))}</div> }
        });
        let body = view! { <ul class="rows">{hosts.iter().map(|host| row(host, &visit)).collect_view()}</ul> {add} };
        super::page("Hosts", card("hosts", "Hosts", hint("Each allows only what its own command line says"), body), &visit)
    })
}

fn row(host: &HostListing, visit: &Visit) -> AnyView {
    let state = match (host.online, host.revoked) {
        (true, _) => State::new(Tone::Good, "pass", "Online"),
        (false, true) => State::new(Tone::Quiet, "closed", "Revoked"),
        (false, false) => State::new(Tone::Warn, "unknown", "Offline"),
    };
    let allowed = [
        (host.shares_words, "conversations"),
        (host.allows_reclaims, "reclaims"),
        (host.allows_runs, "runs"),
    ];
    let allowed =
        match Vec::from_iter(allowed.iter().filter(|(is_allowed, _)| *is_allowed).map(|(_, what)| *what))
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
        callout(
            "slim",
            "clock",
            format!(
                "Its clock is {} {side} the server’s. Its times are corrected.",
                text::age(host.clock_ahead.abs() / 1_000)
            ),
        )
    });
    view! {
        <li id=host.id.to_string()>
            <div class="grow">
                <b class="title">{host.name.clone()}</b> {host.is_local.then(|| tag("", None, "Server"))}
                <span class="detail">
                    {format!("{} · {repos} · {allowed}{at_once}", host.owner)}
                    {host.version.as_ref().map(|version| format!(" · version {version}"))}
                    {host.away_since.map(|since| view! { " · last seen " {age(since, visit.overview.now)} " ago" })}
                </span>
                {controls(host, visit)}
            </div>
            {state.view()}
            {clock}
        </li>
    }
    .into_any()
}

fn controls(host: &HostListing, visit: &Visit) -> Option<AnyView> {
    let (id, is_own) = (host.id.as_str(), visit.may(Need::Owner(&host.owner_id)));
    let policy = (is_own && host.allows_reclaims && !host.revoked).then(|| {
        let choice = word_select(
            "policy",
            format!("What {} reclaims by itself", host.name),
            Policy::WORDS,
            host.reclaim_policy.as_str(),
        );
        action::<SetHostPolicy>(
            "cluster",
            &[("host", id)],
            (hint("Reclaims by itself"), choice, button_for("small", "Save", &host.name)),
        )
    });
    let rejoin = (is_own && !host.online).then(|| {
        leaving_action::<InviteHost>(
            "",
            (hidden(&[("again", id)]), button_for("small", "Join again", &host.name)),
        )
    });
    let revoke = (!host.revoked)
        .then(|| action::<RevokeHost>("", &[("host", id)], button_for("small", "Revoke", &host.name)));
    (!host.is_local && visit.may(Need::OwnerOrAdmin(&host.owner_id)))
        .then(|| view! { <div class="cluster host-controls">{policy} {rejoin} {revoke}</div> }.into_any())
}

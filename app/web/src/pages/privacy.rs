//! What is measured, what holds for this person now, and why.

use axum::response::Response;
use crewdeck_model::consent::{Answer, Ground, Signals, decide};
use crewdeck_model::text::counted;
use leptos::prelude::*;

use crate::markup::{Draw, Markup};
use crate::parts::consent::ConsentControl;
use crate::parts::state::{State, Tone};
use crate::parts::{Age, Card, Hint};
use crate::shell::{Page, Section};
use crate::site::Visit;

pub async fn privacy(visit: Visit) -> Response {
    visit.respond(Section::Privacy, visit.site.engine.own_usage(&visit.caller).await, |events| {
        let content = view! {
            <div class="split wide">
                <div class="stack">{standing(&visit)} {reasons(&visit)} {own_data(events)}</div>
                {measured()}
            </div>
        };
        Page {
            title: "Privacy".into(),
            top: view! { <h1>"Privacy"</h1> }.draw(),
            content: content.draw(),
            keys: &[],
        }
    })
}

fn standing(visit: &Visit) -> Markup {
    let verdict = visit.consent;
    let heading = if verdict.measure {
        "Your use of Crewdeck is measured"
    } else {
        "Your use of Crewdeck is not measured"
    };
    let because = match (verdict.ground, verdict.measure) {
        (Ground::Answer, true) => "Because you allowed it. Everything works the same if you decline.",
        (Ground::Answer, false) => "Because you declined. You will not be asked again.",
        (Ground::Gpc, _) => "Because your browser sends Global Privacy Control.",
        (Ground::Country, true) => {
            "Because you have not answered, and your country does not ask first. Everything works the \
             same if you decline."
        }
        (Ground::Country, false) => "Because you have not answered, and must be asked first.",
    };
    view! {
        <section class="card" aria-labelledby="now">
            <div class="card-body">
                <div class="standing">
                    <h2 id="now">{State::new(Tone::Plain, "shield", heading).view()}</h2>
                    <p class="detail">{because}</p>
                </div>
                <ConsentControl given=verdict.answer />
            </div>
        </section>
    }
    .draw()
}

fn reasons(visit: &Visit) -> Markup {
    let verdict = visit.consent;
    let signals = visit.signals;
    let now = visit.overview.now;
    let row = |ground: Ground, name: &'static str, about: &'static str, yours: Markup, otherwise: &str| {
        let effect = match verdict.measure {
            _ if ground != verdict.ground => {
                State::new(Tone::Quiet, "dash", "Does not decide").detail(otherwise)
            }
            true => State::new(Tone::Live, "pass", "Decides: measured"),
            false => State::new(Tone::Live, "pass", "Decides: not measured"),
        };
        view! {
            <tr>
                <th scope="row">
                    <b>{name}</b>
                    <span class="detail">{about}</span>
                </th>
                <td>{yours}</td>
                {effect.cell("")}
            </tr>
        }
    };
    let answer = match (visit.caller.consent, verdict.answer) {
        (Some(stored), Some(answer)) => {
            let word = if answer == Answer::Granted { "Allowed" } else { "Declined" };
            view! {
                {word}
                <span class="detail">
                    <Age since=stored.at now />
                    " ago"
                </span>
            }
            .draw()
        }
        (Some(_), None) => view! {
            "None"
            <span class="detail">"Your permission has lapsed"</span>
        }
        .draw(),
        (None, _) => "None".draw(),
    };
    let by_country = if decide(None, Signals { gpc: false, ..signals }, now).ask {
        "With no answer: asked first, and not measured till then"
    } else {
        "With no answer: measured"
    };
    let table = view! {
        <table class="table signals">
            <thead>
                <tr>
                    <th scope="col">"Signal"</th>
                    <th scope="col">"Yours"</th>
                    <th scope="col">"Effect"</th>
                </tr>
            </thead>
            <tbody>
                {row(
                    Ground::Answer,
                    "Your answer",
                    "Always wins",
                    answer,
                    "Allow lasts six months; Decline lasts until you change it",
                )}
                {row(
                    Ground::Gpc,
                    "Global Privacy Control",
                    "A setting in your browser",
                    if signals.gpc { "Sent" } else { "Not sent" }.draw(),
                    "If sent, with no answer: not measured, and not asked",
                )}
                {row(
                    Ground::Country,
                    "Country",
                    "As reported to this server",
                    signals.country.map_or("Unknown", |country| country.code()).draw(),
                    by_country,
                )}
            </tbody>
        </table>
    };
    view! {
        <Card
            id="why"
            title="Why"
            beside=view! { <Hint text="The first of these that applies decides" /> }.draw()
        >
            {table}
        </Card>
    }
    .draw()
}

fn own_data(events: u64) -> Markup {
    let body = view! {
        <div class="card-body">
            <div class="cluster">
                <p class="grow">
                    {format!("{} stored", counted(events, "event"))}
                    <span class="detail">
                        "Declining deletes them, and this browser’s identifier. Your threads stay."
                    </span>
                </p>
                <a class="button" href="/api/v1/me/export">
                    "Export my data"
                </a>
            </div>
            <p class="muted">
                "Whatever you answer, Crewdeck stores your name, role, sessions and tokens, your threads, \
                 and an audit trail of what you switch, reclaim and share. "
                "Your conversations are private until you " <a href="/settings">"share them"</a> "."
            </p>
        </div>
    };
    view! {
        <Card id="data" title="Your data">
            {body}
        </Card>
    }
    .draw()
}

fn measured() -> Markup {
    let point = |icon: &'static str, what: &str, detail: &str| view! { <li>{State::new(Tone::Plain, icon, what).detail(detail).view()}</li> };
    let body = view! {
        <div class="card-body">
            <ul class="points">
                {point("check", "Which pages you open", "“Thread”, never which thread or PR")}
                {point("check", "Which features you use", "Such as watch, reclaim and brief")}
                {point("check", "How long pages take to load", "To find the slow ones")}
            </ul>
        </div>
        <div class="card-body">
            <h3>"Never measured"</h3>
            <ul class="points">
                {["Messages, briefs and code", "Titles, branch names and paths", "What you type into search"]
                    .map(|what| point("closed", what, ""))}
            </ul>
        </div>
        <div class="card-body">
            <h3>"Where it goes"</h3>
            <p class="muted">
                "Into this server’s own database, for 90 days, with your id and a random identifier for \
                 this browser. Admins see only sums. No page contacts a third party."
            </p>
        </div>
    };
    view! {
        <Card id="what" title="What is measured">
            {body}
        </Card>
    }
    .draw()
}

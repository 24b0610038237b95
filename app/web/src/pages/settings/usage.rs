//! How Crewdeck is used, by those who allow it to be measured.

use axum::response::Response;
use crewdeck_engine::usage::{Tally, Usage};
use crewdeck_model::text::{counted, number};
use leptos::prelude::*;

use crate::markup::{Draw, Markup};
use crate::parts::chart::DailyChart;
use crate::parts::{Card, EmptyState, Hint, Meter};
use crate::shell::Section;
use crate::site::Visit;

pub async fn usage(visit: Visit) -> Response {
    visit.respond(Section::Settings, visit.site.engine.usage(&visit.caller).await, |usage| {
        super::page("Usage", charts(usage), &visit)
    })
}

fn charts(usage: Usage) -> Markup {
    if usage.people == 0 {
        return view! {
            <EmptyState heading="Nothing has been measured">
                "Counts show here once someone allows it, on their " <a href="/privacy">"privacy page"</a> "."
            </EmptyState>
        }
        .draw();
    }
    let days: Vec<_> = usage.days.iter().map(|(day, views)| (*day, vec![*views])).collect();
    let people =
        if usage.people == 1 { "1 person".into() } else { format!("{} people", number(usage.people)) };
    let who = view! { <Hint text=format!("The last 90 days, from {people} in {}", counted(usage.browsers, "browser")) /> }.draw();
    let views = view! {
        <div class="card-body">
            <DailyChart what="Page views a day" series=&[("page views", "fill-accent")] days=&days number />
        </div>
    };
    (
        view! {
            <Card id="views" title="Page views" beside=who.draw()>
                {views}
            </Card>
        }
        .draw(),
        view! {
            <Card id="pages" title="Pages">
                {table("Page", "Views", &usage.pages)}
            </Card>
        }
        .draw(),
        (!usage.features.is_empty()).then(|| {
            view! {
                <Card id="features" title="Features">
                    {table("Feature", "Uses", &usage.features)}
                </Card>
            }
            .draw()
        }),
    )
        .draw()
}

fn table(what: &'static str, counts: &'static str, tallies: &[Tally]) -> Markup {
    let most = tallies.first().map_or(0, |tally| tally.count);
    let is_timed = tallies.iter().any(|tally| tally.median_ms.is_some());
    let time =
        |ms: Option<u64>| view! { <td class="number">{ms.map(|ms| format!("{} ms", number(ms)))}</td> };
    let row = |tally: &Tally| {
        view! {
            <tr>
                <th scope="row">{tally.name.replace('-', " ")}</th>
                <td>
                    <div class="tally">
                        <span>{number(tally.count)}</span>
                        <Meter value=tally.count max=most label=format!("{counts} of {}", tally.name) />
                    </div>
                </td>
                {is_timed.then(|| (time(tally.median_ms), time(tally.slow_ms)))}
            </tr>
        }
    };
    view! {
        <table class="table tallies">
            <thead>
                <tr>
                    <th scope="col">{what}</th>
                    <th scope="col">{counts}</th>
                    {is_timed
                        .then(|| {
                            view! {
                                <th scope="col" class="number">
                                    "Median load"
                                </th>
                                <th scope="col" class="number">
                                    "Slowest 5%"
                                </th>
                            }
                        })}
                </tr>
            </thead>
            <tbody>{tallies.iter().map(row).collect_view()}</tbody>
        </table>
    }
    .draw()
}

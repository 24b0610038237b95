//! What agents' work has cost: by day, outcome, repository, model and thread.

use std::collections::BTreeMap;

use axum::response::Response;
use crewdeck_engine::cost::{CostFilter, CostLine, CostReport};
use crewdeck_model::cost::{Outcome, PRICES_DATE, Sum, money};
use crewdeck_model::person::Need;
use crewdeck_model::text::{counted, number, some_of};
use leptos::prelude::*;
use serde::Deserialize;

use crate::markup::{Draw, FieldName, Markup};
use crate::parts::chart::{DailyChart, Series};
use crate::parts::forms::{Filters, Select};
use crate::parts::state::Tone;
use crate::parts::{Callout, Card, EmptyState, Hint, Meter, ThreadLink, link_to};
use crate::shell::{Page, Section};
use crate::site::Visit;

const ROWS_SHOWN: usize = 15;
/// They are in the order of [`Outcome::ALL`].
const SERIES: [Series; 4] =
    [("merged", "fill-good"), ("open", "fill-accent"), ("closed", "fill-bad"), ("no PR", "fill-quiet")];

#[derive(Default, Deserialize)]
#[serde(default)]
struct CostQuery {
    days: String,
    mine: String,
    crew: String,
}

pub async fn cost(visit: Visit) -> Response {
    let loaded = async {
        let query: CostQuery = visit.query()?;
        let days = if query.days.is_empty() { Ok(CostFilter::DEFAULT_DAYS) } else { query.days.parse() };
        let days = days.map_err(|_| {
            crewdeck_engine::Error::Invalid("The days in the address must be a whole number.".into())
        })?;
        let filter =
            CostFilter { days, mine: query.mine == "true", crew: super::given(&query.crew).map(Into::into) };
        Ok((visit.site.engine.cost_report(&visit.caller, &filter).await?, query))
    };
    visit.respond(Section::Cost, loaded.await, |(report, query)| Page {
        title: "Agents’ cost".into(),
        top: top(&query),
        content: (notes(&report, &query, &visit), figures(&report)).draw(),
        keys: &[],
    })
}

fn top(query: &CostQuery) -> Markup {
    let days = [("1", "Today"), ("7", "7 days"), ("90", "90 days"), ("366", "A year")];
    let days: Vec<_> = days.map(|(value, label)| (value.to_owned(), label.to_owned())).into();
    let whose = vec![("true".to_owned(), "My threads".to_owned())];
    let crew = (!query.crew.is_empty())
        .then(|| view! { <input type="hidden" name="crew" value=query.crew.clone() /> });
    let csv =
        link_to("/api/v1/cost.csv", &[("days", &query.days), ("mine", &query.mine), ("crew", &query.crew)]);
    view! {
        <h1>"Agents’ cost"</h1>
        <Filters path="/cost">
            <Select
                name=FieldName::unchecked("days")
                label="Period"
                first="30 days"
                options=days
                chosen=&query.days
            />
            <Select
                name=FieldName::unchecked("mine")
                label="Whose"
                first="Everyone’s"
                options=whose
                chosen=&query.mine
            />
            {crew}
        </Filters>
        <a class="button" href=csv>
            "Download CSV"
        </a>
    }
    .draw()
}

fn notes(report: &CostReport, query: &CostQuery, visit: &Visit) -> Markup {
    let total: Sum = report.lines.iter().map(|line| &line.sum).sum();
    let unpriced: Vec<_> = total.unpriced.into_iter().collect();
    let cure = if visit.may(Need::Admin) {
        view! { <a href="/settings/prices">"Set a price"</a> }.draw()
    } else {
        "An admin can set one in Settings.".draw()
    };
    let unpriced = (!unpriced.is_empty()).then(|| {
        let words = format!("The totals leave out {}, which has no price. ", some_of(&unpriced, 5));
        view! {
            <Callout tone=Tone::Warn slim=true icon="warning">
                {words}
                {cure}
            </Callout>
        }
        .draw()
    });
    let withheld = (report.withheld > 0).then(|| {
        let words = format!(
            "This leaves out {} whose evidence is not shared with you.",
            counted(report.withheld, "thread")
        );
        view! {
            <Callout slim=true icon="lock">
                {words}
            </Callout>
        }
        .draw()
    });
    let crew = (!query.crew.is_empty()).then(|| {
        view! {
            <Callout slim=true icon="agent">
                "This is "
                <a href=format!("/threads/{}", query.crew)>"one thread"</a>
                ", with its workers. "
                <a href="/cost">"Show all"</a>
            </Callout>
        }
        .draw()
    });
    (crew, unpriced, withheld).draw()
}

fn figures(report: &CostReport) -> Markup {
    if report.lines.is_empty() && report.withheld > 0 {
        return ().draw();
    }
    if report.lines.is_empty() {
        return view! {
            <div class="card">
                <EmptyState heading="No cost in this period">
                    "It is counted from the transcripts of the agents that work in your repositories. Start one, or choose a longer period."
                </EmptyState>
            </div>
        }
        .draw();
    }
    let total: Sum = report.lines.iter().map(|line| &line.sum).sum();
    let fact = |name: &'static str, value: String| {
        view! {
            <div>
                <dt>{name}</dt>
                <dd class="amount">{value}</dd>
            </div>
        }
        .draw()
    };
    let about = format!(
        "An estimate at API prices: the agent’s own figure, or else the prices of {PRICES_DATE}. A subscription is billed otherwise."
    );
    let plain = |name: &String, _: &CostLine| name.clone().draw();
    view! {
        <dl class="facts" id="totals">
            {fact("Estimated cost", total.in_words())}
            {fact("Input tokens", number(total.tokens.input))}
            {fact("Output tokens", number(total.tokens.output))}
            {fact("Cache reads", number(total.tokens.cache_read))}
            {fact("Cache writes", number(total.tokens.cache_write))}
        </dl>
        <p class="hint">{about}</p>
        {by_day(report)}
        <div class="cost-tables">
            {table("by-outcome", "By outcome", report, |line| line.outcome.in_words().into(), plain)}
            {table("by-model", "By model", report, |line| line.model.clone(), plain)}
            {table(
                "by-repo",
                "By repository",
                report,
                |line| line.repo.clone().unwrap_or("none".into()),
                plain,
            )}
            {table(
                "by-thread",
                "By thread",
                report,
                |line| line.thread_id.to_string(),
                |_, line| { view! { <ThreadLink id=&line.thread_id title=&line.title /> }.draw() },
            )}
        </div>
    }
    .draw()
}

/// A chart and a meter take whole numbers.
fn thousandths(sum: &Sum) -> u64 {
    (sum.dollars() * 1_000.0).round() as u64
}

fn by_day(report: &CostReport) -> Markup {
    let mut sums = BTreeMap::<_, Sum>::new();
    for line in &report.lines {
        *sums.entry((line.day, line.outcome)).or_default() += &line.sum;
    }
    let column =
        |day| Outcome::ALL.iter().map(|outcome| sums.get(&(day, *outcome)).map_or(0, thousandths)).collect();
    let days: Vec<_> = report.days.iter().map(|day| (*day, column(*day))).collect();
    let chart = view! {
        <DailyChart
            what="Cost a day"
            series=&SERIES
            days=&days
            number=|amount| money(amount as f64 / 1_000.0)
        />
    }
    .draw();
    let beside = view! { <Hint text="Days by UTC, and by what came of the work" /> }.draw();
    view! {
        <Card id="by-day" title="By day" beside>
            <div class="card-body">{chart}</div>
        </Card>
    }
    .draw()
}

/// `name` draws a group from its key and one of its lines.
fn table(
    id: &'static str,
    title: &'static str,
    report: &CostReport,
    key: fn(&CostLine) -> String,
    name: fn(&String, &CostLine) -> Markup,
) -> Markup {
    let mut groups = BTreeMap::new();
    for line in &report.lines {
        groups.entry(key(line)).or_insert((line, Sum::default())).1 += &line.sum;
    }
    let mut groups: Vec<_> = groups.into_iter().collect();
    groups.sort_by_key(|(_, (_, sum))| std::cmp::Reverse(thousandths(sum)));
    let most = groups.first().map_or(0, |(_, (_, sum))| thousandths(sum));
    let rows = groups.iter().take(ROWS_SHOWN).map(|(key, (line, sum))| {
        view! {
            <tr>
                <th scope="row">{name(key, line)}</th>
                <td>
                    <Meter value=thousandths(sum) max=most.max(1) label="Its cost beside the largest" />
                </td>
                <td class="number">{sum.in_words()}</td>
            </tr>
        }
        .draw()
    });
    let body = view! {
        <table class="table costs" aria-labelledby=id>
            <tbody>{rows.collect_view()}</tbody>
        </table>
    }
    .draw();
    let beside = (groups.len() > ROWS_SHOWN).then(|| view! {
        <Hint text=format!("The {ROWS_SHOWN} largest of {}; the CSV has all", number(groups.len() as u64)) />
    });
    view! {
        <Card id title beside=beside.draw()>
            {body}
        </Card>
    }
    .draw()
}

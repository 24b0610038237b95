//! Counts by day, as stacked columns drawn on the server.

use crewdeck_model::Time;
use leptos::prelude::*;

use crate::markup::{Draw, Markup};

/// A name, and the class that fills its part of each column.
pub type Series = (&'static str, &'static str);

/// Each day has one count for each series, or none when nothing is known of it.
/// `number` puts a count into words.
#[component]
pub fn DailyChart<'a>(
    what: &'a str,
    series: &'a [Series],
    days: &'a [(Time, Vec<u64>)],
    number: fn(u64) -> String,
) -> Markup {
    let date = |day: &Time| day.format("%-d %b").to_string();
    let most = days.iter().map(|(_, counts)| counts.iter().sum::<u64>()).max().unwrap_or_default();
    let words = |(day, counts): &(Time, Vec<u64>)| {
        let parts: Vec<_> = counts
            .iter()
            .zip(series)
            .map(|(count, (name, _))| format!("{} {name}", number(*count)))
            .collect();
        format!("{}: {}", date(day), if parts.is_empty() { "not recorded".into() } else { parts.join(", ") })
    };
    let column = |(index, day): (usize, &(Time, Vec<u64>))| {
        let mut top = most;
        let parts = day.1.iter().zip(series).filter(|(count, _)| **count > 0).map(|(count, (_, fill))| {
            top -= count;
            view! { <rect class=*fill x=index * 10 + 1 y=top width="8" height=*count /> }
        });
        let parts = parts.collect_view();
        view! { <g>{leptos::svg::title().child(words(day))} {parts}</g> }
    };
    // A single series needs no key.
    let keyed = if series.len() > 1 { series } else { &[] };
    let key = keyed.iter().rev().map(|(name, fill)| {
        view! {
            <li>
                <svg width="10" height="10" aria-hidden="true">
                    <rect class=*fill width="10" height="10" rx="2" />
                </svg>
                {*name}
            </li>
        }
    });
    let label = format!("{what}, at most {}. {}", number(most), days.last().map(words).unwrap_or_default());
    view! {
        <div class="chart">
            <span class="hint" aria-hidden="true">
                {number(most)}
            </span>
            <svg
                role="img"
                aria-label=label
                viewBox=format!("0 0 {} {}", days.len() * 10, most.max(1))
                preserveAspectRatio="none"
            >
                {days.iter().enumerate().map(column).collect_view()}
            </svg>
            <p class="cluster hint" aria-hidden="true">
                <span>{days.first().map(|(day, _)| date(day))}</span>
                <span class="push">"Today"</span>
            </p>
            <ul class="cluster hint chart-key">{key.collect_view()}</ul>
        </div>
    }
    .draw()
}

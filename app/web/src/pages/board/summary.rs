//! The four figures above the board. Each is a link that filters it.

use crewdeck_engine::board::Counts;
use crewdeck_model::board::Show;
use crewdeck_model::text::{counted, number};
use leptos::prelude::*;

use super::BoardQuery;
use crate::markup::{Draw, Markup};
use crate::parts::{Hint, Icon};

#[component]
pub fn BoardFigures<'a>(counts: &'a Counts, query: &'a BoardQuery) -> Markup {
    let figure = |show: Show,
                  tone: &'static str,
                  icon_name: &str,
                  count: u64,
                  words: &'static str,
                  aside: Option<String>| {
        let current = query.show == Some(show);
        view! {
            <li>
                <a
                    class=format!("figure {}", if count > 0 { tone } else { "" })
                    href=query.link((!current).then_some(show), "")
                    aria-current=current.then_some("true")
                >
                    <Icon name=icon_name />
                    <b>{number(count)}</b>
                    {format!(" {words} ")}
                    {aside.map(|text| view! { <Hint text /> })}
                </a>
            </li>
        }
        .draw()
    };
    let unheard = (counts.unheard > 0).then(|| format!("{} with no live lead", number(counts.unheard)));
    let unknown = (counts.unknown > 0).then(|| format!("{} not known", number(counts.unknown)));
    let held = (counts.held > 0).then(|| format!("{} more held", number(counts.held)));
    view! {
        <ul class="summary" id="summary" aria-label="Summary; each figure filters the board">
            {figure(
                Show::Attention,
                "bad",
                "warning",
                counts.attention,
                need_attention(counts.attention),
                unheard,
            )}
            {figure(Show::Review, "", "eye", counts.review, "ready for review", unknown)}
            {figure(Show::Merge, "good", "ready", counts.merge, "ready to merge", held)}
            {figure(
                Show::Running,
                "live",
                "running",
                counts.running,
                "running",
                Some(format!("of {}", counted(counts.active, "thread"))),
            )}
        </ul>
    }
    .draw()
}

/// A crew's figures in a sentence.
pub fn rollup(workers: &Counts) -> String {
    let parts = [
        (workers.attention, need_attention(workers.attention)),
        (workers.review, "ready for review"),
        (workers.merge, "ready to merge"),
        (workers.held, "approved but held"),
        (workers.unknown, "not known"),
    ];
    let said: Vec<_> = parts
        .iter()
        .filter(|(count, _)| *count > 0)
        .map(|(count, words)| format!("{} {words}", number(*count)))
        .collect();
    if said.is_empty() { "Nothing waits for a person".into() } else { said.join(", ") }
}

fn need_attention(count: u64) -> &'static str {
    if count == 1 { "needs attention" } else { "need attention" }
}

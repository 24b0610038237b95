//! What a thread and its crew have cost, and who sees its evidence.

use crewdeck_engine::cost::ThreadCost;
use crewdeck_model::text::{counted, number};
use crewdeck_model::thread::Thread;
use leptos::prelude::*;

use crate::markup::{Draw, Markup};
use crate::parts::evidence::EvidenceSharing;
use crate::parts::{Card, Prose};
use crate::site::Visit;

#[component]
pub fn CostCard<'a>(thread: &'a Thread, cost: &'a ThreadCost, visit: &'a Visit) -> Option<Markup> {
    let is_empty = cost.crew.is_empty() && cost.withheld.is_empty();
    if thread.worktree.is_none() && is_empty {
        return None;
    }
    let tokens = cost.own.tokens;
    let pair = |name: &'static str, value: String| {
        view! {
            <dt>{name}</dt>
            <dd>{value}</dd>
        }
        .draw()
    };
    let withheld = match cost.withheld.len() as u64 {
        0 => String::new(),
        count => format!(", without {} not shared with you", counted(count, "worker")),
    };
    let figures = if is_empty {
        let text = if thread.host_shares_evidence {
            "Nothing has been counted yet.".into()
        } else {
            format!(
                "{} does not send what it costs. Its owner can start `crewdeck host` there with `--share-evidence`.",
                thread.host
            )
        };
        view! {
            <p class="muted">
                <Prose text />
            </p>
        }
        .draw()
    } else {
        view! {
            <dl class="pairs">
                {pair("Its own", cost.own.in_words())}
                {(cost.crew != cost.own || !withheld.is_empty())
                    .then(|| pair("With its crew", cost.crew.in_words() + &withheld))}
                {pair(
                    "Its own tokens",
                    format!("{} in, {} out", number(tokens.context()), number(tokens.output)),
                )}
            </dl>
            <p class="hint">"An estimate at API prices, with its subagents."</p>
        }
        .draw()
    };
    let beside = view! {
        <a class="push" href=format!("/cost?crew={}&days=90", thread.id)>
            "By day"
        </a>
    }
    .draw();
    let body = view! { <div class="card-body">{figures} <EvidenceSharing thread visit /></div> };
    Some(
        view! {
            <Card id="cost" title="Cost" beside>
                {body}
            </Card>
        }
        .draw(),
    )
}

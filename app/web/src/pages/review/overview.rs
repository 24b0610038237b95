//! The queue at a glance: its figures, the failures that PRs share, and its last 30 days.

use crewdeck_engine::review::Queue;
use crewdeck_model::pr::Turn;
use crewdeck_model::review::SharedFailure;
use crewdeck_model::text::{counted, number};
use leptos::prelude::*;

use super::outward;
use super::query::ReviewQuery;
use crate::markup::{Draw, Markup};
use crate::parts::chart::DailyChart;
use crate::parts::state::Tone;
use crate::parts::{Callout, Card, Fold, Hint, Icon};

const FAILURES_UNFOLDED: usize = 3;
const PRS_NAMED: usize = 12;

#[component]
pub fn QueueFigures<'a>(queue: &'a Queue, query: &'a ReviewQuery) -> Markup {
    let figure = |(turn, count): (&Turn, &u64)| {
        let (tone, mark, words) = match turn {
            Turn::Reviewer => ("live", "eye", "to review"),
            Turn::Merger => ("good", "ready", "to merge"),
            Turn::Agent => ("bad", "agent", "with agents"),
            Turn::Waiting => ("", "clock", "waiting"),
        };
        let held = (*turn == Turn::Merger && queue.held > 0)
            .then(|| view! { <Hint text=format!("{} of them held", number(queue.held)) /> }.draw());
        let is_current = query.turn == turn.as_str();
        let link =
            ReviewQuery { turn: if is_current { String::new() } else { turn.to_string() }, ..query.afresh() }
                .link();
        view! {
            <li>
                <a
                    class=format!("figure {}", if *count > 0 { tone } else { "" })
                    href=link
                    aria-current=is_current.then_some("true")
                >
                    <Icon name=mark />
                    <b>{number(*count)}</b>
                    {format!(" {words} ")}
                    {held}
                </a>
            </li>
        }
    };
    view! {
        <ul class="summary" id="summary" aria-label="Summary; each figure filters the queue">
            {queue.counts.iter().map(figure).collect_view()}
        </ul>
    }
    .draw()
}

#[component]
pub fn SharedFailures<'a>(failures: &'a [SharedFailure]) -> Markup {
    let (first, rest) = failures.split_at(failures.len().min(FAILURES_UNFOLDED));
    let more = (!rest.is_empty()).then(|| {
        let summary = format!("{} on several PRs", counted(rest.len() as u64, "more failing check"));
        view! {
            <Fold class="muted" id="more-failures".into() summary=summary.draw()>
                <div class="stack">{rest.iter().map(failure).collect_view()}</div>
            </Fold>
        }
        .draw()
    });
    (first.iter().map(failure).collect_view(), more).draw()
}

fn failure(SharedFailure { check, broken_base, prs }: &SharedFailure) -> Markup {
    let repo = &prs[0].repo.name;
    let count = counted(prs.len() as u64, "PR");
    let (heading, advice) = match broken_base {
        Some(base) => (
            format!("The base is broken: {check} fails on {repo}’s {base}, and on {count}"),
            "This failure needs no worker. Fix it on the base first, then run it again on ",
        ),
        None => (
            format!("{check} fails on {count} of {repo}"),
            "It is not known to fail on their base. Look for one cause in ",
        ),
    };
    let links =
        prs.iter().take(PRS_NAMED).enumerate().map(|(index, pr)| {
            ((index > 0).then_some(", "), outward("", pr.url(), format!("#{}", pr.number)))
        });
    let more =
        prs.len().checked_sub(PRS_NAMED).filter(|more| *more > 0).map(|more| format!(" and {more} more"));
    view! {
        <Callout tone=Tone::Warn icon="warning">
            <b>{heading}</b>
            <p class="muted">{advice} {links.collect_view()} {more} "."</p>
        </Callout>
    }
    .draw()
}

#[component]
pub fn QueueChart<'a>(queue: &'a Queue) -> Markup {
    let series = [
        ("to review", "fill-accent"),
        ("to merge", "fill-good"),
        ("with agents", "fill-bad"),
        ("waiting", "fill-quiet"),
    ];
    let days: Vec<_> =
        queue.days.iter().map(|(day, counts)| (*day, counts.map(Vec::from).unwrap_or_default())).collect();
    let body = view! {
        <div class="card-body">
            <DailyChart what="Open pull requests by turn" series=&series days=&days number />
        </div>
    };
    view! {
        <Card id="days" title="Open PRs by turn" beside=view! { <Hint text="The last 30 days" /> }.draw()>
            {body}
        </Card>
    }
    .draw()
}

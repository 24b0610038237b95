//! The queue's table.

use crewdeck_engine::review::{Item, Queue};
use crewdeck_model::person::Need;
use crewdeck_model::pr::Turn;
use crewdeck_model::text::counted;
use leptos::prelude::*;

use super::query::ReviewQuery;
use super::{lines, short};
use crate::actions::review::{Claim, Snooze};
use crate::markup::{Draw, Markup};
use crate::pages::step_link;
use crate::parts::cause::SendFailureButton;
use crate::parts::evidence::TestChangeTags;
use crate::parts::forms::{Hidden, ServerForm};
use crate::parts::pr::why;
use crate::parts::{Age, Hint, Icon};
use crate::site::Visit;

#[component]
pub fn QueueTable<'a>(queue: &'a Queue, query: &'a ReviewQuery, visit: &'a Visit) -> Markup {
    let shown = queue.card.as_ref().map(|card| &card.item.pr.id);
    let group = |items: &[Item]| {
        let turn = items[0].verdict.turn();
        let (name, about) = match turn {
            Turn::Reviewer => ("Reviewer’s turn", "longest wait first"),
            Turn::Merger => ("Merger’s turn", "for a person to merge"),
            Turn::Agent => ("Agent’s turn", "for their workers to fix"),
            Turn::Waiting => ("Waiting", "not ready for a reviewer yet"),
        };
        view! {
            <tbody id=format!("turn-{turn}")>
                <tr class="group">
                    <th scope="rowgroup" colspan="5">
                        <b>{name}</b>
                        " "
                        <Hint text=format!("{}, {about}", counted(queue.counts[&turn], "PR")) />
                    </th>
                </tr>
                {items
                    .iter()
                    .map(|item| {
                        view! { <QueueRow item is_shown=Some(&item.pr.id) == shown query visit /> }.draw()
                    })
                    .collect_view()}
            </tbody>
        }
    };
    view! {
        <div class="table-frame">
            <table class="table cards queue">
                <caption class="visually-hidden">"Open pull requests, by whose turn it is"</caption>
                <thead>
                    <tr>
                        <th scope="col">"Pull request"</th>
                        <th scope="col" class="cell-why">
                            "Why"
                        </th>
                        <th scope="col" class="number">
                            "Diff"
                        </th>
                        <th scope="col" class="number">
                            "Waiting"
                        </th>
                        <th scope="col" class="action">
                            <span class="visually-hidden">"Actions"</span>
                        </th>
                    </tr>
                </thead>
                {queue.items.chunk_by(|a, b| a.verdict.turn() == b.verdict.turn()).map(group).collect_view()}
            </table>
        </div>
    }
    .draw()
}

#[component]
fn QueueRow<'a>(item: &'a Item, is_shown: bool, query: &'a ReviewQuery, visit: &'a Visit) -> Markup {
    let id = item.pr.id.as_str();
    let name = short(&item.pr.reference);
    let link = ReviewQuery { pr: id.into(), ..query.clone() }.link();
    // The board knows it by this name.
    let thread = if item.workers[0].title == item.title() {
        String::new()
    } else {
        format!(" · {}", item.workers[0].title)
    };
    let size = item.size.map(|size| {
        view! {
            {lines(size)}
            " "
            <span class="detail">{counted(size.files, "file")}</span>
        }
    });
    let (snooze, snoozed) = if item.is_snoozed { ("Wake", "false") } else { ("Snooze", "true") };
    let snooze = view! {
        <button
            type="submit"
            class="button small ghost"
            data-key="s"
            title=snooze
            aria-label=format!("{snooze} {name}")
        >
            <Icon name="clock" />
        </button>
    };
    view! {
        <tr id=id.to_owned() data-row aria-current=is_shown.then_some("true")>
            <th scope="row">
                <a class="title" href=link data-in-place>
                    {item.title().to_owned()}
                </a>
                <span class="detail">
                    <a
                        class="muted"
                        href=item.pr.reference.url()
                        target="_blank"
                        rel="noreferrer"
                        data-key="o"
                    >
                        {name.clone()}
                    </a>
                    {format!(" · {}{thread}", item.workers[0].owner)}
                </span>
            </th>
            <td class="cell-why">
                {why(&item.verdict, item.is_stuck).view()}
                {view! { <TestChangeTags counts=item.test_changes /> }
                    .into_inner()
                    .map(|changes| view! { <div class="test-changes">{changes}</div> })}
            </td>
            <td class="number">{size}</td>
            <td class="number" data-label="Waiting">
                {item.verdict.since.map(|since| view! { <Age since now=visit.overview.now /> }.draw())}
            </td>
            <td class="action">
                <div class="row-actions">
                    {item
                        .worker_to_send_to(&visit.caller)
                        .map(|worker| {
                            view! { <SendFailureButton worker pr=&item.pr.id subject=&name /> }.draw()
                        })} <a class="button small" href=format!("/prs/{id}") data-key="r">
                        "Review"
                        <span class="visually-hidden">{format!(" {name}")}</span>
                    </a> {merge(item, &name, visit)} {claim(item, &name, visit)} <ServerForm<Snooze>>
                        <Hidden name=field!(Snooze.pr) value=id />
                        <Hidden name=field!(Snooze.snoozed) value=snoozed />
                        {snooze}
                    </ServerForm<Snooze>>
                </div>
            </td>
        </tr>
    }
    .draw()
}

fn merge(item: &Item, name: &str, visit: &Visit) -> Option<Markup> {
    let status =
        item.pr.current().filter(|_| item.verdict.turn() == Turn::Merger && visit.may(Need::Member))?;
    Some(
        view! {
            <a class="button small" href=step_link(&item.pr.id, "/merge", &status.head) data-key="g">
                "Merge…"
                <span class="visually-hidden">{format!(" {name}")}</span>
            </a>
        }
        .draw(),
    )
}

fn claim(item: &Item, name: &str, visit: &Visit) -> Markup {
    let (label, is_own) = match &item.claim {
        Some(claim) if claim.person_id != visit.caller.id => {
            return view! {
                <span class="claimed hint">
                    <b>{claim.person.clone()}</b>
                    " is on it"
                </span>
            }
            .draw();
        }
        _ if !visit.may(Need::Member) => return ().draw(),
        claim => (if claim.is_some() { "On it" } else { "Claim" }, claim.is_some()),
    };
    let button = view! {
        <button type="submit" class="button small" data-key="c" aria-pressed=is_own.to_string()>
            {label}
            <span class="visually-hidden">{format!(" {name}")}</span>
        </button>
    };
    view! {
        <ServerForm<Claim>>
            <Hidden name=field!(Claim.pr) value=item.pr.id.as_str() />
            <Hidden name=field!(Claim.claimed) value=if is_own { "false" } else { "true" } />
            {button}
        </ServerForm<Claim>>
    }
    .draw()
}

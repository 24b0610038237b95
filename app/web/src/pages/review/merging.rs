//! The suggested merge order.

use crewdeck_engine::review::{Merge, Partner, Trial};
use crewdeck_model::repo::is_long_lived;
use crewdeck_model::text::{number, some_of};
use leptos::prelude::*;

use super::short;
use crate::markup::{Draw, Markup};
use crate::parts::state::{State, Tone};
use crate::parts::{Card, Hint};

const SHOWN: usize = 15;

#[component]
pub fn MergeOrder<'a>(merges: &'a [Merge]) -> Option<Markup> {
    let step = |merge: &Merge| {
        let pr = &merge.item.pr;
        view! {
            <li id=format!("merge-{}", pr.id)>
                <p>
                    <a class="title" href=format!("/prs/{}/merge", pr.id)>
                        {merge.item.title().to_owned()}
                    </a>
                    <span class="detail">{short(&pr.reference)}</span>
                </p>
                {notes(merge).into_iter().map(|note| view! { <p>{note.view()}</p> }).collect_view()}
            </li>
        }
    };
    let more = merges
        .len()
        .checked_sub(SHOWN)
        .filter(|more| *more > 0)
        .map(|more| format!("{} more come after these.", number(more as u64)));
    (!merges.is_empty()).then(|| {
        let body = view! {
            <div class="card-body">
                <ol class="merge-order">{merges.iter().take(SHOWN).map(step).collect_view()}</ol>
                {more.map(|text| view! { <Hint text /> }.draw())}
            </div>
        };
        view! {
            <Card id="order" title="Suggested merge order">
                {body}
            </Card>
        }
        .draw()
    })
}

fn notes(merge: &Merge) -> Vec<State> {
    let step = &merge.step;
    let base = merge.item.pr.last_known().map_or("", |status| &status.base);
    let stack = match &merge.stacked_on {
        Some(below) if step.is_blocked => Some(State::new(
            Tone::Warn,
            "clock",
            format!("Stacked on #{}; not all below it are ready", below.number),
        )),
        Some(below) => Some(State::new(
            Tone::Plain,
            "board",
            format!("Stacked on #{}, so it goes after it", below.number),
        )),
        None if !is_long_lived(base) => Some(State::new(Tone::Warn, "board", format!("Merges into {base}"))),
        None => step.carries.then(|| State::new(Tone::Plain, "board", "The bottom of a stack")),
    };
    let rest = match (step.overlaps_more, merge.partners.is_empty(), step.is_certain) {
        (true, ..) => Some(State::new(Tone::Quiet, "overlap", "Shares files with more PRs")),
        (_, true, true) => Some(State::new(Tone::Good, "check", "Overlaps no other ready PR")),
        (_, true, false) => {
            Some(State::new(Tone::Quiet, "unknown", "No known overlap; not all files are known"))
        }
        (_, false, _) => None,
    };
    stack.into_iter().chain(merge.partners.iter().map(overlap)).chain(rest).collect()
}

fn overlap(partner: &Partner) -> State {
    let other = partner.pr.number;
    let files = some_of(&partner.files, 2);
    match &partner.trial {
        Trial::Conflicts(files) => {
            State::new(Tone::Warn, "conflict", format!("Conflicts with #{other} in {}", some_of(files, 2)))
        }
        Trial::Clean => {
            State::new(Tone::Plain, "overlap", format!("Shares {files} with #{other}, and merges cleanly"))
        }
        Trial::Untried => {
            State::new(Tone::Plain, "overlap", format!("Shares {files} with #{other}; may conflict"))
        }
    }
}

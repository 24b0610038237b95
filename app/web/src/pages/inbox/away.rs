//! What happened since the reader last caught up, by crew.

use crewdeck_engine::away::{Away, CrewNews};
use crewdeck_model::Time;
use crewdeck_model::agent::ThreadState;
use crewdeck_model::board::Attention;
use crewdeck_model::cost::Sum;
use crewdeck_model::pr::PullRequest;
use crewdeck_model::text::counted;
use crewdeck_model::thread::Thread;
use leptos::prelude::*;

use crate::actions::notices::CatchUp;
use crate::markup::{Draw, Markup};
use crate::parts::forms::{Button, Hidden, ServerForm};
use crate::parts::state::{State, Tone};
use crate::parts::{Age, Card, Hint};
use crate::site::Visit;

const CREWS_SHOWN: usize = 8;
const NAMES_SHOWN: usize = 5;

/// With a `lead`, it has only that one's crew.
#[component]
pub fn AwayCard<'a>(away: Away, lead: &'a str, visit: &'a Visit) -> Option<Markup> {
    let Away { since, mut crews } = away;
    crews.retain(|crew| lead.is_empty() || crew.lead.as_ref().is_some_and(|(id, _)| id.as_str() == lead));
    if crews.is_empty() {
        return None;
    }
    let now = visit.overview.now;
    let total: Sum = crews.iter().map(|crew| &crew.cost).sum();
    // Catching up is for all crews, so it is not offered beside one.
    let catch_up = lead.is_empty().then(|| {
        view! {
            <ServerForm<CatchUp> class="push">
                <Hidden name=field!(CatchUp.until) value=now.timestamp_millis().to_string() />
                <Button small=true icon="check" label="Caught up" />
            </ServerForm<CatchUp>>
        }
        .draw()
    });
    let beside = view! {
        <span class="hint">
            "The last " <Age since now />
            {(!total.is_empty()).then(|| format!(", for about {}", total.in_words()))}
        </span>
        {catch_up}
    };
    let more = crews.len().checked_sub(CREWS_SHOWN).filter(|more| *more > 0);
    let body = view! {
        <div class="away">{crews.iter().take(CREWS_SHOWN).map(|each| crew(each, now)).collect_view()}</div>
        {more
            .map(|more| {
                view! {
                    <p class="card-body hint">
                        {format!("Choose a lead above for the other {}.", counted(more as u64, "crew"))}
                    </p>
                }
            })}
    };
    Some(
        view! {
            <Card id="away" title="Since you were away" beside=beside.draw()>
                {body}
            </Card>
        }
        .draw(),
    )
}

fn crew(crew: &CrewNews, now: Time) -> Markup {
    let name = match &crew.lead {
        Some((id, title)) => link(format!("/threads/{id}"), title.clone()),
        None => "Without a lead".draw(),
    };
    let cost = match (crew.cost.is_empty(), crew.has_withheld_cost) {
        (true, false) => None,
        (true, true) => Some("its cost is not shared with you".to_owned()),
        (false, false) => Some(crew.cost.in_words()),
        (false, true) => Some(format!("over {}", crew.cost.in_words())),
    };
    let of_pr = |pr: &PullRequest| {
        let title = pr.last_known().map_or("", |status| &status.title);
        link(format!("/prs/{}", pr.id), format!("#{} {title}", pr.reference.number))
    };
    let of_thread = |thread: &Thread| link(format!("/threads/{}", thread.id), thread.title.clone());
    let needy = |thread: &Thread| {
        (
            of_thread(thread),
            view! {
                " "
                <Hint text=need(thread, now) />
            },
        )
            .draw()
    };
    view! {
        <div class="card-body">
            <h3>{name} " " {cost.map(|text| view! { <Hint text /> }.draw())}</h3>
            <dl class="pairs">
                {part(
                    State::new(Tone::Warn, "warning", "Needs you"),
                    crew.needs_you.iter().map(needy).collect(),
                )}
                {part(State::new(Tone::Plain, "merged", "Merged"), crew.merged.iter().map(of_pr).collect())}
                {part(
                    State::new(Tone::Good, "pass", "Broke, and fixed"),
                    crew.fixed.iter().map(of_pr).collect(),
                )}
                {part(
                    State::new(Tone::Plain, "plus", "Spawned"),
                    crew.spawned.iter().map(of_thread).collect(),
                )}
                {part(
                    State::new(Tone::Plain, "folder", "Reclaimed"),
                    crew.reclaimed.iter().map(of_thread).collect(),
                )}
            </dl>
        </div>
    }
    .draw()
}

fn link(href: String, text: String) -> Markup {
    view! { <a href=href>{text}</a> }.draw()
}

fn part(name: State, items: Vec<Markup>) -> Option<Markup> {
    if items.is_empty() {
        return None;
    }
    let more = items.len().saturating_sub(NAMES_SHOWN);
    let items = items.into_iter().take(NAMES_SHOWN).map(|item| view! { <li>{item}</li> });
    Some(
        view! {
            <dt>{name.view()}</dt>
            <dd>
                <ul>
                    {items.collect_view()}
                    {(more > 0).then(|| view! { <li class="hint">{format!("and {more} more")}</li> })}
                </ul>
            </dd>
        }
        .draw(),
    )
}

fn need(thread: &Thread, now: Time) -> String {
    let why = thread.pr.as_ref().and_then(PullRequest::verdict).map(|verdict| verdict.why);
    match (Attention::of(thread), thread.state(now)) {
        (Some(Attention::Thread), ThreadState::Blocked) => "it is blocked".into(),
        (Some(Attention::Thread), ThreadState::Failed) => "its last run failed".into(),
        (Some(Attention::Thread), _) if thread.is_unheard() => "it has no live lead".into(),
        (Some(Attention::Thread), _) => "its answer is unread".into(),
        (Some(Attention::Pr(pr)), _) if Some(&pr) == thread.broken_earlier_pr.as_ref() => {
            "an earlier PR needs a fix".into()
        }
        _ => why.unwrap_or_default(),
    }
}

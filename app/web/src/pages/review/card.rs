//! The card of one PR.

use crewdeck_engine::review::Card;
use crewdeck_model::pr::{Check, Details, OpenThread, Review};
use crewdeck_model::text::{self, abridged, counted};
use leptos::prelude::*;

use super::{lines, outward, short};
use crate::markup::{Draw, Markup};
use crate::parts::cause::{CauseList, SendFailureButton};
use crate::parts::evidence::TestChangeTags;
use crate::parts::markdown::Markdown;
use crate::parts::pr::{PrFacts, why};
use crate::parts::state::{State, Tone};
use crate::parts::{Age, Hint, ThreadLink, link_to};
use crate::site::Visit;

const WORDS_SHOWN: usize = 700;
const LISTED: usize = 8;

#[component]
pub fn ReviewCard<'a>(card: &'a Card, stands_in: bool, close: String, visit: &'a Visit) -> Markup {
    let item = &card.item;
    let worker = &card.item.workers[0];
    let now = visit.overview.now;
    let thread = if worker.title == item.title() {
        "its thread".into()
    } else {
        format!("its thread, {}", worker.title)
    };
    let claim = item.claim.as_ref().map(|claim| {
        view! {
            <Hint text=format!(
                "{} is on it, for {} more",
                claim.person,
                text::age((claim.expires_at - now).num_seconds()),
            ) />
        }
        .draw()
    });
    let details = match &card.details {
        Some((details, at)) => {
            let note = if card.is_outdated { " ago, before its last change" } else { " ago" };
            view! {
                {unresolved(details, card)}
                {files(details, card)}
                <p class="card-body hint">
                    <span>"Files and threads were read " <Age since=*at now /> {note}</span>
                </p>
            }
            .draw()
        }
        None => view! {
            <p class="card-body muted">
                "Its files and review threads have not been read yet. They come with a later refresh."
            </p>
        }
        .draw(),
    };
    view! {
        <section class="card pr-card" id="card" aria-labelledby="card-title" tabindex="0" data-shows-row>
            <a class="button small close-card" href=close data-in-place>
                "Close"
            </a>
            {stands_in
                .then(|| {
                    view! {
                        <p class="card-body hint">
                            "The PR that you opened has left the queue. This is the first one."
                        </p>
                    }
                })}
            <div class="card-body">
                <div>
                    <h2 id="card-title">{item.title().to_owned()}</h2>
                    <p class="detail">
                        {format!("{} · ", short(&item.pr.reference))}
                        <a href=format!("/threads/{}", worker.id)>{thread}</a>
                        {worker
                            .lead_id
                            .as_ref()
                            .zip(worker.lead_title.as_ref())
                            .map(|(id, title)| {
                                view! {
                                    ", under "
                                    <ThreadLink id title />
                                }
                            })}
                    </p>
                </div>
                <p>
                    {PrFacts::new(&item.pr, &visit.overview)
                        .stale_note(true)
                        .unwrap_or_else(|| why(&item.verdict, item.is_stuck).view())}
                </p>
                {view! { <TestChangeTags counts=item.test_changes /> }
                    .into_inner()
                    .map(|changes| view! { <p>{changes}</p> })}
                {claim}
                <div class="cluster">
                    {links(card, visit)}
                    {item
                        .worker_to_send_to(&visit.caller)
                        .map(|worker| view! { <SendFailureButton worker pr=&item.pr.id /> }.draw())}
                </div>
            </div>
            {causes(card)}
            {failing(card)}
            {conversation(card)}
            {details}
        </section>
    }
    .draw()
}

/// Its page opens on what changed since the caller's own review. Another reviewer's is a link of its own.
fn links(card: &Card, visit: &Visit) -> Markup {
    let pr = &card.item.pr;
    let page = format!("/prs/{}", pr.id);
    let reviews = pr
        .last_known()
        .into_iter()
        .flat_map(|status| status.reviews.iter().filter(|review| status.changed_since(review)));
    let (own, others): (Vec<_>, Vec<_>) =
        reviews.partition(|review| visit.caller.is_on_github(&review.author));
    let since = |review: &Review| {
        let href = link_to(&page, &[("since", review.commit.as_deref().unwrap_or_default())]);
        view! {
            <a class="button" href=href>
                {format!("Changes since {}’s review", review.author)}
            </a>
        }
    };
    view! {
        <a class="button primary" href=page.clone()>
            {if own.is_empty() { "Review the changes" } else { "Changes since your review" }}
        </a>
        {others.into_iter().take(2).map(since).collect_view()}
        {outward("button", pr.reference.url(), "Open on GitHub")}
    }
    .draw()
}

fn part(title: impl RenderHtml, body: impl RenderHtml) -> Markup {
    view! {
        <div class="card-body">
            <h3>{title}</h3>
            {body}
        </div>
    }
    .draw()
}

/// The first few, and a link for the rest.
fn list(rows: impl Iterator<Item = Markup>, all: u64, rest: String) -> Markup {
    let rows: Vec<_> = rows.take(LISTED).collect();
    let more = all.checked_sub(rows.len() as u64).filter(|more| *more > 0);
    view! {
        <ul class="points tight">
            {rows} {more.map(|more| view! { <li>{outward("", rest, format!("and {more} more"))}</li> })}
        </ul>
    }
    .draw()
}

fn causes(card: &Card) -> Option<Markup> {
    let is_current = card.item.pr.current().is_some();
    let title = if is_current { "What to fix" } else { "What was to fix" };
    Some(part(
        title,
        view! { <CauseList causes=card.causes.as_ref()? id="cause" is_current unfolded=1 /> }.into_inner()?,
    ))
}

/// Lists the failing checks that no cause stands for. Their names are no code, so everyone sees them.
fn failing(card: &Card) -> Option<Markup> {
    let has_cause =
        |check: &Check| card.causes.iter().flatten().any(|cause| cause.subjects.contains(&check.name));
    let failing: Vec<_> = card.failing.iter().filter(|check| !has_cause(check)).collect();
    if failing.is_empty() {
        return None;
    }
    let status = card.item.pr.last_known()?;
    let is_current = card.item.pr.current().is_some();
    let row = |check: &Check| {
        let state = if !is_current {
            State::new(Tone::Quiet, "unknown", check.name.clone())
        } else if status.checks.on_base.contains(&check.name) {
            State::new(Tone::Plain, "fail", format!("{}, also on {}", check.name, status.base))
        } else {
            State::new(Tone::Bad, "fail", check.name.clone())
        };
        let summary = check.absence.map(|absence| absence.words()).unwrap_or_default();
        let log = check.url.clone().map(|url| {
            outward(
                "push",
                url,
                view! {
                    "Log"
                    <span class="visually-hidden">{format!(" of {}", check.name)}</span>
                },
            )
        });
        view! {
            <li class="line">
                <span>{state.detail(summary).view()}</span>
                {log}
            </li>
        }
        .draw()
    };
    Some(part(
        if is_current { "Failing checks" } else { "Checks that were failing" },
        list(
            failing.iter().copied().map(row),
            failing.len() as u64,
            card.item.pr.reference.url() + "/checks",
        ),
    ))
}

fn conversation(card: &Card) -> Markup {
    if !card.is_shared {
        let words = format!("{} has not shared its evidence.", card.item.workers[0].owner);
        return view! { <p class="card-body">{State::new(Tone::Quiet, "lock", words).view()}</p> }.draw();
    }
    let words = |title, text: &Option<String>| {
        let text = &abridged(text.as_ref()?, WORDS_SHOWN);
        Some(part(title, view! { <Markdown text /> }.draw()))
    };
    (words("What it was asked", &card.asked), words("Its last answer", &card.answered)).draw()
}

fn unresolved(details: &Details, card: &Card) -> Option<Markup> {
    let count = details.unresolved.len() as u64;
    let files = card.item.pr.reference.url() + "/files";
    let row = |thread: &OpenThread| {
        let place =
            format!("{}{}", thread.path, thread.line.map(|line| format!(":{line}")).unwrap_or_default());
        view! {
            <li class="line">
                {outward("", files.clone(), view! { <code>{place}</code> })}
                {thread.outdated.then(|| view! { <Hint text="outdated" /> }.draw())}
            </li>
        }
        .draw()
    };
    (count > 0).then(|| {
        part(
            counted(count, "unresolved thread"),
            list(details.unresolved.iter().map(row), count, files.clone()),
        )
    })
}

fn files(details: &Details, card: &Card) -> Markup {
    let mut largest: Vec<_> = details.files.iter().collect();
    largest.sort_by_key(|(_, size)| std::cmp::Reverse(size.additions.saturating_add(size.deletions)));
    let rows = largest.into_iter().map(|(path, size)| {
        view! {
            <li class="line">
                <code>{path.clone()}</code>
                <span class="hint push">{lines(*size)}</span>
            </li>
        }
        .draw()
    });
    let title = view! {
        {counted(details.size.files, "file")}
        " "
        <Hint text=lines(details.size) />
    };
    part(title, list(rows, details.size.files, card.item.pr.reference.url() + "/files"))
}

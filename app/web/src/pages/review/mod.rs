//! The review queue: what to look at next.

mod card;
mod merging;
mod overview;
mod query;
mod rows;

use axum::response::Response;
use crewdeck_engine::review::Queue;
use crewdeck_model::person::Need;
use crewdeck_model::pr::{PrRef, Size};
use crewdeck_model::text::number;
use leptos::prelude::*;

use self::card::ReviewCard;
use self::merging::MergeOrder;
use self::overview::{QueueChart, QueueFigures, SharedFailures};
use self::query::ReviewQuery;
use self::rows::QueueTable;
use crate::markup::{Draw, FieldName, Markup};
use crate::parts::forms::{FilterSelect, Filters, Hidden, SearchBox, Select};
use crate::parts::{EmptyState, Icon, Pager};
use crate::shell::{Page, Section};
use crate::site::Visit;

const KEYS: &[(&str, &str)] = &[
    ("j k", "move"),
    ("r", "review"),
    ("g", "merge page"),
    ("c", "claim"),
    ("s", "snooze"),
    ("o", "GitHub"),
    ("/", "search"),
];

pub async fn review(visit: Visit) -> Response {
    let loaded = async {
        let query: ReviewQuery = visit.query()?;
        let shown = super::given(&query.pr).map(Into::into);
        Ok((
            visit
                .site
                .engine
                .review_queue(&visit.caller, &query.filter()?, query.page(), shown.as_ref())
                .await?,
            query,
        ))
    };
    visit.respond(Section::Review, loaded.await, |(queue, query)| {
        let content = view! {
            <QueueFigures queue=&queue query=&query />
            <SharedFailures failures=&queue.failures />
            <div class=if query.pr.is_empty() { "split wide review" } else { "split wide review has-choice" }>
                <div class="stack" id="queue">
                    {if queue.items.is_empty() {
                        nothing(&query, &visit)
                    } else {
                        view! { <QueueTable queue=&queue query=&query visit=&visit /> }.draw()
                    }}
                    <div class="cluster">
                        <Pager
                            page=queue.page
                            pages=queue.pages
                            link=|page| {
                                ReviewQuery {
                                    page: page.into(),
                                    pr: String::new(),
                                    ..query.clone()
                                }
                                    .link()
                            }
                        />
                        {snoozed(&queue, &query)}
                    </div>
                    <div class="two-cards">
                        <MergeOrder merges=&queue.merges />
                        <QueueChart queue=&queue />
                    </div>
                </div>
                {queue
                    .card
                    .as_ref()
                    .map(|shown| {
                        view! {
                            <ReviewCard
                                card=shown
                                stands_in=!query.pr.is_empty() && query.pr != shown.item.pr.id.as_str()
                                close=ReviewQuery {
                                    pr: String::new(),
                                    ..query.clone()
                                }
                                    .link()
                                visit=&visit
                            />
                        }
                            .draw()
                    })}
            </div>
        };
        Page { title: "Review".into(), top: top(&queue, &query), content: content.draw(), keys: KEYS }
    })
}

fn top(queue: &Queue, query: &ReviewQuery) -> Markup {
    let leads = queue.leads.iter().map(|(id, title)| (id.to_string(), title.clone()));
    let kept = [("turn", query.turn.as_str()), ("snoozed", &query.snoozed)];
    let controls = (
        view! { <SearchBox label="Title, branch or PR" value=&query.q /> }.draw(),
        view! {
            <Select
                name=FieldName::unchecked("mine")
                label="Whose"
                first="Everyone"
                options=vec![("1".to_owned(), "Mine".to_owned())]
                chosen=&query.mine
            />
        }
        .draw(),
        view! {
            <FilterSelect
                name="repo"
                label="Repository"
                first="All repos"
                values=queue.repos.iter().collect()
                chosen=&query.repo
            />
        }
        .draw(),
        (!queue.leads.is_empty() || !query.lead.is_empty()).then(|| {
            view! {
                <Select
                    name=FieldName::unchecked("lead")
                    label="Lead"
                    first="All leads"
                    options=leads.collect()
                    chosen=&query.lead
                />
            }
            .draw()
        }),
        kept.into_iter()
            .filter(|(_, value)| !value.is_empty())
            .map(|(name, value)| view! { <Hidden name=FieldName::unchecked(name) value /> })
            .collect_view(),
    );
    view! {
        <h1>"Review"</h1>
        <Filters path="/review">{controls}</Filters>
    }
    .draw()
}

fn nothing(query: &ReviewQuery, visit: &Visit) -> Markup {
    if query.is_narrowed() {
        view! {
            <EmptyState heading="No pull request matches">
                "Try fewer filters, or " <a href="/review">"show the whole queue"</a> "."
            </EmptyState>
        }
        .draw()
    } else {
        let add = visit.may(Need::Member).then(|| {
            view! {
                <a href="/threads/new">"Add one by its URL"</a>
                "."
            }
        });
        view! {
            <EmptyState heading="Nothing to review">
                "Each open pull request of a thread shows here. " {add}
            </EmptyState>
        }
        .draw()
    }
}

fn snoozed(queue: &Queue, query: &ReviewQuery) -> Option<Markup> {
    let (snoozed, words) = if query.snoozed.is_empty() {
        ("1", (queue.snoozed > 0).then(|| format!("Show the {} that you snoozed", number(queue.snoozed)))?)
    } else {
        ("", "Back to the queue".into())
    };
    Some(
        view! {
            <a
                class="push"
                href=ReviewQuery {
                    snoozed: snoozed.into(),
                    ..query.afresh()
                }
                    .link()
            >
                {words}
            </a>
        }
        .draw(),
    )
}

/// `shop #7`.
fn short(pr: &PrRef) -> String {
    format!("{} #{}", pr.repo.name, pr.number)
}

fn lines(size: Size) -> String {
    format!("+{} −{}", number(size.additions), number(size.deletions))
}

/// A link that opens beside the queue, which a reviewer keeps open.
fn outward(class: &'static str, url: String, words: impl RenderHtml) -> Markup {
    view! {
        <a class=class href=url target="_blank" rel="noreferrer">
            {words}
            {class.contains("button").then(|| view! { <Icon name="out" /> }.draw())}
        </a>
    }
    .draw()
}
